// dxc -T as_6_5 -E launch -Qstrip_reflect -Fo named.dxil named.hlsl
struct Payload { uint group; };
groupshared Payload payload;

[numthreads(1, 1, 1)]
void launch(uint group : SV_GroupID)
{
    payload.group = group;
    DispatchMesh(1, 1, 1, payload);
}
