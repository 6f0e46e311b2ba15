// Counts the top bytes of words: in LDS for each 4,096 words, and then in memory.
#include "prelude.h"

KERNEL histogram(__global const uint *in, __global uint *out) {
    __local uint bins[256];
    uint lane = get_local_id(0);
    bins[lane] = 0;
    SYNC();
    for (uint i = 0; i < 16; i++) atom_add(&bins[in[get_group_id(0) * 4096 + i * 256 + lane] >> 24], 1);
    SYNC();
    atom_add(&out[lane], bins[lane]);
}
