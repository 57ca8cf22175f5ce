// dxc -T cs_6_0 -Fo precision.dxil precision.hlsl

cbuffer Narrow { min16float2 scale; min16int offset; min16uint counts[2]; };
RWBuffer<min16float> result;

[numthreads(1, 1, 1)]
void main() { result[counts[1]] = scale.y + offset; }
