#version 460
// An inclusive prefix sum over each 256 words.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint words[]; };
layout(binding = 1) writeonly buffer Out { uint sums[]; };
shared uint partial[256];

void main() {
    uint lane = gl_LocalInvocationID.x, sum = words[gl_GlobalInvocationID.x];
    for (uint step = 1; step < 256; step <<= 1) {
        partial[lane] = sum;
        barrier();
        if (lane >= step) sum += partial[lane - step];
        barrier();
    }
    sums[gl_GlobalInvocationID.x] = sum;
}
