#version 460
// Lists the lights that reach each tile of 16 x 16 pixels, with atomics in shared memory, and shades by that list.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer Depths { float depths[]; };
layout(binding = 1) readonly buffer Lights { vec4 lights[]; };
layout(binding = 2) writeonly buffer Out { float shades[]; };
layout(push_constant) uniform Constants { uint side; uint lightCount; };
shared uint listed, list[1024];

void main() {
    uint lane = gl_LocalInvocationIndex, pixel = gl_GlobalInvocationID.y * side + gl_GlobalInvocationID.x;
    if (lane == 0) listed = 0;
    barrier();
    vec2 low = vec2(gl_WorkGroupID.xy * 16) / float(side), high = low + 16 / float(side);
    for (uint i = lane; i < lightCount; i += 256) {
        vec4 light = lights[i];
        vec2 gap = light.xy - clamp(light.xy, low, high);
        if (dot(gap, gap) < 0.02 * light.w) list[atomicAdd(listed, 1)] = i;
    }
    barrier();
    vec3 position = vec3(vec2(gl_GlobalInvocationID.xy) / float(side), depths[pixel]);
    float shade = 0;
    for (uint i = 0; i < listed; i++) {
        vec4 light = lights[list[i]];
        vec3 gap = light.xyz - position;
        shade += max(0.02 * light.w - dot(gap.xy, gap.xy), 0) * 50 / (1 + gap.z * gap.z);
    }
    shades[pixel] = shade;
}
