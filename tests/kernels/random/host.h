// A workgroup on the host, with no threads. The lanes run one after another, and what each publishes in a round goes
// to that round's row. Pass `n` gets row `n` right, so the pass after the last round gives the results.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int64_t i64;
typedef uint64_t u64;

#define INLINE static inline
#define GLOBAL
#define CONSTANT const

enum { MAX_LANES = 128, MAX_ROUNDS = 64 };
static u64 seen[MAX_ROUNDS][MAX_LANES], written[MAX_ROUNDS][MAX_LANES];
static u32 rounds;

#define KERNEL(name, LANES) \
    static void name(const u64 *in, u64 *out, u32 lane) { \
        const u64 *lds = 0; \
        const u32 lanes = LANES;

#define SHARED(T, index) (((const T *)lds)[(index) % (lanes * 8 / sizeof(T))])
#define PUBLISH(value) do { written[rounds][lane] = value; lds = seen[rounds++]; } while (0)
#define SEND(target, value) \
    do { \
        u64 *sum = &written[rounds][(target) % lanes]; \
        *sum = (u32)(*sum + (value)); \
        lds = seen[rounds++]; \
    } while (0)

// Writes the kernel's output to a file.
static int run(void (*kernel)(const u64 *, u64 *, u32), u32 lanes, const char *path) {
    u64 in[64], out[MAX_LANES];
    FILE *file = fopen("in.bin", "rb");
    if (!file || fread(in, sizeof in, 1, file) != 1 || fclose(file)) return 1;
    for (u32 pass = 0; pass <= rounds; pass++) {
        memcpy(seen, written, sizeof seen);
        memset(written, 0, sizeof written);
        memset(out, 0, sizeof out);
        for (u32 lane = 0; lane < lanes; lane++) rounds = 0, kernel(in, out, lane);
    }
    file = fopen(path, "wb");
    return !file || fwrite(out, 8, lanes, file) != lanes || fclose(file);
}
