// A lantern over a lake at dusk, ray-marched in one pixel shader.
//
//   vkd3d-compiler -x hlsl -b dxbc-tpf -p vs_5_0 -e vs_main -o scene.vs.dxbc scene.hlsl
//   vkd3d-compiler -x hlsl -b dxbc-tpf -p ps_5_0 -e ps_main -o scene.ps.dxbc scene.hlsl
//   dxc -T vs_6_0 -E vs_main -Fo scene.vs.dxil scene.hlsl
//   dxc -T ps_6_0 -E ps_main -Fo scene.ps.dxil scene.hlsl

cbuffer Frame : register(b0)
{
    float2 resolution;
};

static const float3 SUN = float3(0.4693, 0.0698, 0.8803);
static const float3 LANTERN = float3(0, 1.5, 0);
static const float3 FLAME = float3(1.0, 0.36, 0.08);

float hash(float2 cell)
{
    uint2 bits = (uint2)(int2)cell * uint2(1597334677u, 2246822519u);
    uint mixed = (bits.x ^ bits.y) * 747796405u;
    return (float)(((mixed ^ (mixed >> 15)) * 2891336453u) >> 8) / 16777216.0;
}

float noise(float2 p)
{
    float2 cell = floor(p), t = smoothstep(0.0, 1.0, p - cell);
    return lerp(lerp(hash(cell), hash(cell + float2(1, 0)), t.x),
                lerp(hash(cell + float2(0, 1)), hash(cell + float2(1, 1)), t.x), t.y);
}

float fractal(float2 p)
{
    float sum = 0, weight = 0.5;
    [loop] for (int octave = 0; octave < 6; octave++)
    {
        sum += weight * noise(p);
        p = float2(1.7 * p.x + 1.1 * p.y, 1.7 * p.y - 1.1 * p.x) + 7.3;
        weight *= 0.5;
    }
    return sum;
}

// Sky, clouds and mountains: all that is too far away to march to.
float3 backdrop(float3 ray)
{
    float height = abs(ray.y), sun = saturate(dot(ray, SUN));
    float3 horizon = lerp(float3(0.42, 0.17, 0.27), float3(1.5, 0.48, 0.12), pow(sun, 5));
    float3 color = lerp(float3(0.008, 0.025, 0.10), horizon, exp(-7.5 * height));
    color += float3(1.0, 0.45, 0.15) * pow(sun, 180) + float3(12, 7, 3) * smoothstep(0.99955, 0.9997, sun);

    float cloud = smoothstep(0.48, 0.8, fractal(ray.xz / (height + 0.1) * float2(0.9, 1.7) + 11));
    float3 lit = lerp(float3(0.30, 0.11, 0.20), float3(1.7, 0.58, 0.24), pow(sun, 7)) * exp(-2.2 * height);
    color = lerp(color, lit, 0.85 * cloud * smoothstep(0.03, 0.14, height));

    float bearing = ray.x / (abs(ray.z) + 0.3);
    [loop] for (int ridge = 0; ridge < 4; ridge++)
    {
        float valley = 0.3 + 1.1 * smoothstep(0.0, 0.9, abs(bearing - 0.36));
        float top = fractal(float2(bearing * (5 + ridge), 9.1 * ridge + 3)) * valley * (0.25 - 0.055 * ridge);
        float haze = (0.5 - 0.15 * ridge) * (0.55 + 0.45 * exp(-22 * height));
        if (height < top)
            color = lerp(float3(0.006, 0.011, 0.035), horizon, haze * haze * 1.9);
    }
    return color;
}

// The distance to the lantern: a hollow sphere, cut to a lattice by a gyroid.
float lantern(float3 p)
{
    p -= LANTERN;
    float3 q = 7.5 * float3(0.8 * p.x + 0.6 * p.y, 0.8 * p.y - 0.6 * p.x, p.z);
    return 0.7 * (length(float2(dot(sin(q), cos(q.yzx)) / 13, length(p) - 0.95)) - 0.036);
}

float3 above_water(float3 eye, float3 ray)
{
    float nearest = dot(LANTERN - eye, ray);
    float miss = distance(eye + nearest * ray, LANTERN);
    float t = nearest - 1;
    bool hit = false;
    [loop] for (int i = 0; i < 90 && miss < 1 && t < nearest + 1 && !hit; i++)
    {
        float gap = lantern(eye + t * ray);
        hit = gap < 0.001;
        t += gap;
    }

    float3 p = eye + t * ray, normal = 0;
    if (hit)
    {
        float2 e = float2(0.002, 0);
        normal = normalize(float3(lantern(p + e.xyy), lantern(p + e.yxy), lantern(p + e.yyx)) - lantern(p));
    }
    float3 color = backdrop(reflect(ray, normal));
    if (hit)
    {
        float3 brass = float3(0.95, 0.66, 0.32);
        float inside = saturate(dot(normal, normalize(LANTERN - p)) * 0.65 + 0.35);
        float key = saturate(dot(reflect(ray, normal), float3(-0.5, 0.7, -0.51)));
        color = brass * (0.55 * color + 1.9 * FLAME * inside * inside * inside);
        color += float3(0.35, 0.42, 0.6) * (0.03 * key + 0.9 * pow(key, 24));
    }

    // The flame's glow, gathered along the part of the ray that the lattice does not hide.
    float seen = hit ? 0.5 + 0.49 * clamp(2 * (t - nearest), -1, 1) : 1;
    float glow = 0.05 / (miss * miss + 0.004) + 0.06 * exp(-1.5 * miss);
    return color + FLAME * glow * seen * seen;
}

float ripples(float2 p)
{
    return noise(p * float2(0.9, 2.6)) + 0.35 * noise(p * float2(2.7, 6.5)) + 0.12 * sin(9 * length(p)) * exp(-0.5 * length(p));
}

float3 scene(float2 pixel)
{
    float2 uv = (2 * pixel - resolution) / resolution.y;
    // The eye is lower than the lantern, so a ray that goes down meets the water first.
    float3 eye = float3(0, 0.48, -5.6), ray = normalize(float3(uv.x, 0.2 - uv.y, 2.2));
    float3 tint = 1, depths = 0;
    float t = -eye.y / min(ray.y, -1e-5);
    float3 p = eye + t * ray;
    if (ray.y < 0)
    {
        float2 e = float2(0.02, 0);
        float2 slope = (float2(ripples(p.xz + e.xy), ripples(p.xz + e.yx)) - ripples(p.xz)) / (1 + 0.05 * t);
        float3 normal = normalize(float3(-slope.x, 1.5, -slope.y));
        float3 bounced = reflect(ray, normal);
        tint = (0.3 + 0.65 * pow(1 - saturate(-dot(ray, normal)), 5)) * float3(0.85, 0.9, 1);
        depths = float3(0.001, 0.006, 0.014);
        eye = p;
        ray = bounced;
    }
    return depths + tint * above_water(eye, ray);
}

float4 vs_main(uint vertex : SV_VertexID) : SV_Position
{
    return float4(float2(vertex & 2, (vertex << 1) & 2) * 2 - 1, 0, 1);
}

float4 ps_main(float4 position : SV_Position) : SV_Target
{
    float3 color = 0;
    [loop] for (int i = 0; i < 4; i++)
        color += 1 - exp(-1.5 * scene(position.xy + float2(i - 1.5, ((i * 2 + i / 2) & 3) - 1.5) / 4));
    float2 edge = position.xy / resolution - 0.5;
    return float4(color / 4 * (1 - 0.8 * dot(edge, edge)), 1);
}
