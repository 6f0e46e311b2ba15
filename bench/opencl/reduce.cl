// The sum of each 2,048 words, by a tree in LDS.
#include "prelude.h"

KERNEL reduce(__global const uint *in, __global uint *out) {
    __local uint part[256];
    uint lane = get_local_id(0), sum = 0;
    UNROLL for (uint i = 0; i < 8; i++) sum += in[get_group_id(0) * 2048 + i * 256 + lane];
    part[lane] = sum;
    for (uint step = 128; step; step >>= 1) {
        SYNC();
        if (lane < step) part[lane] += part[lane + step];
    }
    if (lane == 0) out[get_group_id(0)] = part[0];
}
