// dxc -T lib_6_3 -Qstrip_reflect rays.hlsl -Fo rays.dxil

RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<float> distances : register(u0);

struct Payload { float distance; };

[shader("raygeneration")]
void shoot()
{
    uint index = DispatchRaysIndex().x;
    RayDesc ray = { float3(index * 10.0, 0.0, 0.0), 0.0, float3(0.0, 0.0, 1.0), 100.0 };
    Payload payload = { 0.0 };
    TraceRay(scene, RAY_FLAG_NONE, 1, 0, 0, 0, ray, payload);
    distances[index] = payload.distance;
}

[shader("miss")]
void sky(inout Payload payload)
{
    payload.distance = -1.0;
}

[shader("closesthit")]
void surface(inout Payload payload, BuiltInTriangleIntersectionAttributes hit)
{
    payload.distance = RayTCurrent();
}
