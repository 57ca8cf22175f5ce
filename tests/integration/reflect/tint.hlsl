// vkd3d-compiler -p ps_2_0 -b d3dbc -o tint.d3dbc tint.hlsl

float4 tint[2] : register(c3);
samplerCUBE sky : register(s1);

float4 main(float3 direction : TEXCOORD2) : COLOR
{
    return texCUBE(sky, direction) * tint[0] + tint[1];
}
