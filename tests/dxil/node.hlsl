// dxc -T lib_6_8 -Qstrip_reflect -Fo node.dxil node.hlsl

RWStructuredBuffer<uint> result;

[Shader("node")]
[NodeLaunch("thread")]
void Mark() { result[0] = 1; }
