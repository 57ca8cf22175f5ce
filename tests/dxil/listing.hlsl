// dxc -T cs_6_0 -Qstrip_reflect -Fo listing.dxil listing.hlsl

RWStructuredBuffer<float> result : register(u2, space1);
groupshared float partial[8];
static const int steps[3] = {1, -2, 5};

[numthreads(8, 1, 1)]
void main(uint id : SV_GroupIndex)
{
    partial[id] = steps[id % 3] * 0.1;
    GroupMemoryBarrierWithGroupSync();
    float sum = 0.5;
    [loop] for (uint i = 0; i < id; ++i) sum += partial[i];
    result[id] = sqrt(sum);
}
