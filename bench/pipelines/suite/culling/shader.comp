#version 460
// Finds the lights that reach each tile of 16 x 16 depths, as a mask of 1,024 bits.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer Depths { float depths[]; };
layout(binding = 1) readonly buffer Lights { vec4 lights[]; };
layout(binding = 2) writeonly buffer Out { uint masks[]; };
layout(push_constant) uniform Constants { uint side; uint lightCount; };
shared uint nearest, farthest, mask[32];

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane == 0) nearest = 0xffffffff, farthest = 0;
    if (lane < 32) mask[lane] = 0;
    barrier();
    vec2 pixel = vec2(gl_GlobalInvocationID.xy) / float(side);
    uint depth = floatBitsToUint(0.5 * pixel.y + 0.1 * depths[gl_GlobalInvocationID.y * side + gl_GlobalInvocationID.x]);
    atomicMin(nearest, depth);
    atomicMax(farthest, depth);
    barrier();
    vec3 low = vec3(vec2(gl_WorkGroupID.xy * 16) / float(side), uintBitsToFloat(nearest));
    vec3 high = vec3(low.xy + 16 / float(side), uintBitsToFloat(farthest));
    for (uint i = lane; i < lightCount; i += 256) {
        vec4 light = lights[i];
        vec3 gap = light.xyz - clamp(light.xyz, low, high);
        if (dot(gap, gap) < 0.04 * light.w * light.w) atomicOr(mask[i / 32], 1u << (i % 32));
    }
    barrier();
    if (lane < 32) masks[(gl_WorkGroupID.y * (side / 16) + gl_WorkGroupID.x) * 32 + lane] = mask[lane];
}
