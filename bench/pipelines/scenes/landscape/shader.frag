#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 0) out vec4 colour;

void main() {
    vec3 albedo = mix(vec3(0.1, 0.3, 0.05) + 0.1 * vec3(uv, 0.0), vec3(0.8, 0.7, 0.6), smoothstep(0.3, 1.0, world.y));
    colour = display(sunlit(albedo, normalize(world_normal), 1.0));
}
