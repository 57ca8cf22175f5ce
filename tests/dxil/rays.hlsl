// dxc -T lib_6_6 -Qstrip_reflect -Fo rays.dxil rays.hlsl

RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<uint> result : register(u0);

struct Payload { float2 where; uint path; uint64_t wide; };
struct Numbers { uint values[40]; };
struct Sphere { float3 normal; };

[shader("raygeneration")]
void Generate()
{
    uint id = DispatchRaysIndex().x;
    RayDesc ray = {float3(1 + id * 4, 2, 0), 0, float3(0, 0, 1), 100};
    Payload payload = {0, 0, 1, 0xffffffff};
    TraceRay(scene, RAY_FLAG_FORCE_NON_OPAQUE, 0xff, 0, 0, 0, ray, payload);
    result[id * 4] = payload.path;
    result[id * 4 + 1] = round(payload.where.x * 1000) + round(payload.where.y * 100) * 1000;
    result[id * 4 + 2] = uint(payload.wide >> 32);

    Numbers numbers;
    [loop] for (uint i = 0; i < 40; ++i) numbers.values[i] = i + id;
    CallShader(0, numbers);
    result[id * 4 + 3] = numbers.values[id];
}

[shader("anyhit")]
void SkipTheNearest(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes)
{
    if (PrimitiveIndex() == 0) IgnoreHit();
}

[shader("closesthit")]
void Hit(inout Payload payload, BuiltInTriangleIntersectionAttributes attributes)
{
    payload.where = attributes.barycentrics;
    payload.path = payload.path * 100 + InstanceID() * 10 + round(RayTCurrent() * ObjectToWorld3x4()[2][2]);
    payload.wide += DispatchRaysDimensions().x;
}

[shader("miss")]
void Miss(inout Payload payload)
{
    payload.path += WorldRayOrigin().x;
}

[shader("callable")]
void Reverse(inout Numbers numbers)
{
    uint id = DispatchRaysIndex().x;
    numbers.values[id] = numbers.values[39 - id] * 2 + id;
}

[shader("intersection")]
void Intersect()
{
    Sphere sphere = {-ObjectRayDirection()};
    ReportHit(RayTMin() + 1, 3, sphere);
}
