#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require
// Lights as bit masks in a local array: the wave walks the union of its pixels' masks. Prefix sums give each pixel its
// count of lights back, however the pixels are grouped.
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
    vec3 normal = normalize(world_normal), view = normalize(frame.eye.xyz - world);
    uvec2 cell = uvec2(clamp(world.xz * 2.0 + 8.0, 0.0, 15.0));
    uint first = lists[cell.y * 16 + cell.x], end = lists[cell.y * 16 + cell.x + 1], masks[5] = {0, 0, 0, 0, 0};
    for (uint i = first; i < end; i++)
        masks[lists[i] / 32] |= 1u << lists[i] % 32;
    vec3 sum = material.rgb * 0.004 * float(subgroupInclusiveAdd(end - first) - subgroupExclusiveAdd(end - first));
    for (int word = 0; word < 5; word++) {
        for (uint left = gl_HelperInvocation ? 0 : subgroupOr(masks[word]); left != 0; left &= left - 1) {
            if ((masks[word] >> findLSB(left) & 1) != 0)
                sum += shade(lights[32 * word + findLSB(left)], world, normal, view, material.rgb, material.a);
        }
    }
    colour = display(sum);
}
