// vkd3d-compiler -p ps_5_1 -b dxbc-tpf -o lights.dxbc lights.hlsl
// dxc -T ps_6_0 -Fo lights.dxil lights.hlsl

struct Light { float3 direction; float range; };

cbuffer Scene : register(b1, space2)
{
    float4x4 view;
    Light lights[2];
    uint count;
};

Texture2D<float> shadows : register(t4);
SamplerComparisonState nearer : register(s0);
RWBuffer<float2> hits : register(u3);

[RootSignature("CBV(b1, space = 2), DescriptorTable(SRV(t4, numDescriptors = 3), UAV(u3)), StaticSampler(s0)")]
float4 main(float4 position : SV_Position, float2 uv : TEXCOORD1) : SV_Target
{
    hits[count] = uv;
    return mul(view, position) * lights[1].range * shadows.SampleCmpLevelZero(nearer, uv, 0.5);
}
