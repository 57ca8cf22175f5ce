// dxc -T cs_6_6 -Qstrip_reflect -D LANES=8 lanes.hlsl -Fo lanes8.dxil
// dxc -T cs_6_6 -Qstrip_reflect -D LANES=32 lanes.hlsl -Fo lanes32.dxil

RWByteAddressBuffer result : register(u0);

[WaveSize(LANES)]
[numthreads(32, 1, 1)]
void main()
{
    result.Store(0, WaveGetLaneCount());
}
