// dxc -T ms_6_5 -Vd -Qstrip_reflect -Fo overfull.dxil overfull.hlsl
struct Vertex { float4 position : SV_Position; };

[numthreads(1, 1, 1)]
[outputtopology("triangle")]
void main(out vertices Vertex corners[3], out indices uint3 faces[1])
{
    SetMeshOutputCounts(3, 2);
    corners[0].position = 1;
    faces[0] = 0;
}
