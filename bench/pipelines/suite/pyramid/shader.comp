#version 460
// Reduces each tile of 16 x 16 depths to the four levels of a depth pyramid, a quad at a time.
#extension GL_KHR_shader_subgroup_quad : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Depths { float depths[]; };
layout(binding = 1) writeonly buffer Out { float pyramid[]; };
layout(push_constant) uniform Constants { uint side; uint levels; };
shared float farthest[2][64];

float reduceQuad(float depth) {
    depth = max(depth, subgroupQuadSwapHorizontal(depth));
    return max(depth, subgroupQuadSwapVertical(depth));
}

uint evenBits(uint bits) { return bits & 1 | bits >> 1 & 2 | bits >> 2 & 4 | bits >> 3 & 8; }

void main() {
    uint lane = gl_LocalInvocationIndex, first = (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x) * 96;
    uvec2 pixel = gl_WorkGroupID.xy * 16 + uvec2(evenBits(lane), evenBits(lane >> 1));
    float depth = reduceQuad(depths[pixel.y * side + pixel.x]);
    if (lane % 4 == 0) pyramid[first + lane / 4] = farthest[0][lane / 4] = depth;
    // Each path counts for itself, so a compiler keeps the level in a vector register.
    for (uint level = 1; level < levels;) {
        barrier();
        uint count = 256 >> 2 * level;
        if (lane >= count) {
            level++;
            continue;
        }
        depth = reduceQuad(farthest[~level & 1][lane]);
        if (lane % 4 == 0) pyramid[first + (256 - count) / 3 + lane / 4] = farthest[level & 1][lane / 4] = depth;
        level++;
    }
}
