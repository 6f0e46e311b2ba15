// Pointers chosen between buffers: by a lane's data, by a uniform argument, and swapped round a loop.
#define WORKGROUP 64, 1, 1
#include "prelude.h"

KERNEL pointer_select(__global const uint *a, __global const uint *b, __global uint *even, __global uint *odd,
                      __global uint *out, uint flip) {
    uint i = get_global_id(0), key = (flip ? b : a)[i], sum = 0;
    __global const uint *front = key & 4 ? a : b + 5, *back = key & 4 ? b : a + 9;
    _Pragma("nounroll") for (uint n = 0; n <= key >> 29; n++) {
        sum = sum * 7 + front[i + n];
        __global const uint *t = front;
        front = back, back = t;
    }
    (sum & 1 ? odd : even)[i] = sum;
    out[i] = front[key & 63];
}
