#version 460
// A bitonic sort of each 512 keys.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint unsorted[]; };
layout(binding = 1) writeonly buffer Out { uint sorted[]; };
shared uint keys[512];

void main() {
    uint lane = gl_LocalInvocationID.x, first = gl_WorkGroupID.x * 512;
    keys[lane] = unsorted[first + lane];
    keys[lane + 256] = unsorted[first + lane + 256];
    for (uint run = 2; run <= 512; run <<= 1) {
        for (uint step = run >> 1; step > 0; step >>= 1) {
            barrier();
            uint low = 2 * lane - (lane & (step - 1)), a = keys[low], b = keys[low + step];
            if ((a > b) == ((low & run) == 0)) {
                keys[low] = b;
                keys[low + step] = a;
            }
        }
    }
    barrier();
    sorted[first + lane] = keys[lane];
    sorted[first + lane + 256] = keys[lane + 256];
}
