#version 460
// Sums 2,048 words for each workgroup, by a tree in shared memory.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint words[]; };
layout(binding = 1) writeonly buffer Out { uint sums[]; };
shared uint partial[256];

void main() {
    uint lane = gl_LocalInvocationID.x, sum = 0;
    for (uint i = 0; i < 8; i++) sum += words[gl_WorkGroupID.x * 2048 + i * 256 + lane];
    partial[lane] = sum;
    for (uint step = 128; step > 0; step >>= 1) {
        barrier();
        if (lane < step) partial[lane] += partial[lane + step];
    }
    if (lane == 0) sums[gl_WorkGroupID.x] = partial[0];
}
