#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_vote : require
// Another scalarised light loop: the wave takes its pixels' tiles one at a time. A vote skips lights that reach no lane.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
#include "../lighting.glsl"
layout(binding = 1) uniform sampler2D bricks;
layout(binding = 2) readonly buffer Lights { Light lights[]; };
layout(binding = 3) readonly buffer Tiles { uint lists[]; };
layout(location = 0) out vec4 colour;

void main() {
    vec4 material = texture(bricks, uv);
    vec3 normal = normalize(world_normal), view = normalize(frame.eye.xyz - world), sum = 0.02 * material.rgb;
    uvec2 cell = uvec2(clamp(world.xz * 2.0 + 8.0, 0.0, 15.0));
    uint tile = cell.y * 16 + cell.x;
    for (bool done = gl_HelperInvocation; !done;) {
        uint first = subgroupBroadcastFirst(tile);
        if (first == tile) {
            for (uint i = lists[first]; i < lists[first + 1]; i++) {
                Light light = lights[lists[i]];
                if (subgroupAny(distance(light.position.xyz, world) < light.position.w))
                    sum += shade(light, world, normal, view, material.rgb, material.a);
            }
            done = true;
        }
    }
    colour = display(sum);
}
