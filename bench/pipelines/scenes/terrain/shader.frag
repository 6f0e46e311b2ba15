#version 460
#extension GL_GOOGLE_include_directive : require
// Octaves of hashed noise colour the ground, and light it through a layer of cloud.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(push_constant) uniform Constants { int octaves; };
layout(location = 0) out vec4 colour;

float hash(ivec2 cell) {
    uint bits = uint(cell.x) * 0x85ebca6bu ^ uint(cell.y) * 0xc2b2ae35u;
    bits = (bits ^ bits >> 15) * 0x27d4eb2fu;
    return float(bits >> 8) / 16777216.0;
}

float noise(vec2 p) {
    float sum = 0.0, weight = 0.5;
    for (int i = 0; i < octaves; i++) {
        ivec2 cell = ivec2(floor(p));
        vec2 f = smoothstep(0.0, 1.0, p - floor(p));
        sum += weight * mix(mix(hash(cell), hash(cell + ivec2(1, 0)), f.x), mix(hash(cell + ivec2(0, 1)), hash(cell + 1), f.x), f.y);
        p = mat2(1.6, 1.2, -1.2, 1.6) * p;
        weight *= 0.5;
    }
    return sum;
}

void main() {
    vec3 normal = normalize(world_normal), albedo;
    float level = world.y + 0.5 * noise(uv * 3.0) - 0.25;
    if (level < 0.3)
        albedo = mix(vec3(0.02, 0.1, 0.3), vec3(0.1, 0.3, 0.05), smoothstep(0.1, 0.3, level));
    else
        albedo = mix(mix(vec3(0.1, 0.3, 0.05), vec3(0.4, 0.3, 0.2) * noise(world.xz * 6.0), smoothstep(0.3, 0.6, level)), vec3(0.9), smoothstep(0.8, 1.0, level));
    float clear = smoothstep(0.3, 0.6, noise(world.xz * 0.7 + frame.sun.xz * (3.0 - world.y)));
    colour = display(sunlit(albedo, normal, 0.3 + 0.7 * clear));
}
