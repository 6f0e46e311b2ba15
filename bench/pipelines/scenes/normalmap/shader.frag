#version 460
#extension GL_GOOGLE_include_directive : require
// A tangent-space normal map under several lights.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
#include "../lighting.glsl"
layout(location = 3) in vec3 world_tangent;
layout(binding = 1) uniform sampler2D bricks;
layout(binding = 2) uniform sampler2D relief;
layout(binding = 3) uniform Lights { Light lights[16]; };
layout(push_constant) uniform Constants { uint light_count; float ambient; };
layout(location = 0) out vec4 colour;

void main() {
    vec4 material = texture(bricks, uv);
    vec3 up = normalize(world_normal), along = normalize(world_tangent - up * dot(up, world_tangent));
    vec3 normal = normalize(mat3(along, cross(along, up), up) * (texture(relief, uv).xyz * 2.0 - 1.0));
    vec3 view = normalize(frame.eye.xyz - world), sum = material.rgb * ambient * (0.6 + 0.4 * normal.y);
    for (uint i = 0; i < light_count; i++)
        sum += shade(lights[i], world, normal, view, material.rgb, material.a);
    colour = display(sum);
}
