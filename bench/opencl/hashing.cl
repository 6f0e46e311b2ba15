// Rounds of adding, rotating and exclusive or on a pair of words.
#include "prelude.h"

KERNEL hashing(__global const uint *in, __global uint *out, uint rounds) {
    uint i = get_global_id(0), a = in[i], b = i;
    for (uint round = 0; round < rounds; round++) {
        a += b ^ round;
        b = __builtin_rotateleft32(b, 13) ^ a;
        a = __builtin_rotateleft32(a, 7) + (b >> 3);
    }
    out[i] = a ^ b;
}
