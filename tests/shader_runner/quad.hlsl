// The vertex shader of tests that have none. vkd3d-compiler made quad.d3dbc (vs_2_0) and quad.dxbc (vs_4_0) of it.
float4 main(float4 position : POSITION) : SV_Position
{
    return position;
}
