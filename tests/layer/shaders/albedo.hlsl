// vkd3d-compiler -x hlsl -b dxbc-tpf -p ps_5_0 albedo.hlsl -o albedo.dxbc

Texture2D gAlbedo : register(t3);
SamplerState gSampler : register(s0);

float4 main() : SV_Target
{
    return gAlbedo.Sample(gSampler, float2(0.5, 0.5));
}
