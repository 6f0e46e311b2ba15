#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require
// A scalarised light loop. Each tile has a sorted list of lights, and the wave takes the lowest that any lane still
// needs, so the light's data is uniform. A pixel sums its own list in order, however the pixels are grouped.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
#include "../lighting.glsl"
layout(binding = 1) uniform sampler2D bricks;
layout(binding = 2) readonly buffer Lights { Light lights[]; };
layout(binding = 3) readonly buffer Tiles { uint lists[]; }; // Where each of 16 by 16 tiles' lists starts, then the lists.
layout(location = 0) out vec4 colour;

void main() {
    vec4 material = texture(bricks, uv);
    vec3 normal = normalize(world_normal), view = normalize(frame.eye.xyz - world), sum = 0.02 * material.rgb;
    uvec2 cell = uvec2(clamp(world.xz * 2.0 + 8.0, 0.0, 15.0));
    uint next = lists[cell.y * 16 + cell.x], end = gl_HelperInvocation ? 0 : lists[cell.y * 16 + cell.x + 1];
    while (next < end) {
        uint wanted = lists[next], lowest = subgroupMin(wanted);
        Light light = lights[lowest];
        if (wanted == lowest) {
            sum += shade(light, world, normal, view, material.rgb, material.a);
            next++;
        }
    }
    colour = display(sum);
}
