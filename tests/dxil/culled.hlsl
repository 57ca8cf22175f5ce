// dxc -T ms_6_5 -E cull -Qstrip_reflect -Fo culled.dxil culled.hlsl
struct Vertex { float4 position : SV_Position; };
struct Face { bool hidden : SV_CullPrimitive; };

[numthreads(1, 1, 1)]
[outputtopology("triangle")]
void cull(uint group : SV_GroupID, out vertices Vertex corners[1], out indices uint3 faces[1], out primitives Face rest[1])
{
    SetMeshOutputCounts(1, 1);
    corners[0].position = 1;
    faces[0] = 0;
    rest[0].hidden = group != 0;
}
