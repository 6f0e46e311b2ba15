// What a random kernel is built from. It compiles as OpenCL C for each guest, and as C for the host.
// Every function is defined for all of its arguments, and none shows the bits of a NaN.

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef _Float16 f16;
typedef float f32;
typedef double f64;

#define CALLED static __attribute__((noinline))

#ifdef __OPENCL_C_VERSION__
#include "guest.h"
#else
#include "host.h"
#endif

static CONSTANT u32 table[16] = {
    3, 0x80000000, 77, 0xffff, 0x12345678, 0, 0xfffffffe, 31, 0x7fffffff, 255, 0xdeadbeef, 1, 0x10000, 64, 0xff00ff00, 9,
};

// The input has 512 bytes, each lane owns 8 of the output, and a private array has 8 elements.
#define INPUT(T, index) (((GLOBAL const T *)in)[(index) % (512 / sizeof(T))])
#define OWN(T, index) (((GLOBAL T *)(out + lane))[(index) % (8 / sizeof(T))])

// These keep a compiler from seeing where a value came from, in places where it would then make wrong code.
// LLVM 19, for AMD: an unsigned division or an f16 comparison of sign-extended values, and `a | ~b` of a zero-extended `b`.
#ifdef __AMDGCN__
#define HIDE_FROM_LLVM(value) __asm__("" : "+v"(value))
#else
#define HIDE_FROM_LLVM(value) (void)0
#endif
// ptxas 12.9 converts a sign-extended `u32` to a float as if it were signed. The grid's depth is 1.
#ifdef __NVPTX__
#define HIDDEN_FROM_PTXAS(value) ((value) * __nvvm_read_ptx_sreg_nctaid_z())
#else
#define HIDDEN_FROM_PTXAS(value) (value)
#endif

#define INTEGER(T, U, BITS) \
    INLINE int divides_##T(T a, T b) { return b != 0 && !((T)-1 < 0 && b == (T)-1 && (U)a == (U)1 << (BITS - 1)); } \
    INLINE T dividend_##T(T a) { if ((T)-1 > 0 && BITS >= 32) HIDE_FROM_LLVM(a); return a; } \
    INLINE T div_##T(T a, T b) { return divides_##T(a, b) ? dividend_##T(a) / b : a; } \
    INLINE T rem_##T(T a, T b) { return divides_##T(a, b) ? dividend_##T(a) % b : a; } \
    INLINE T or_not_##T(T a, T b) { if (BITS == 64) HIDE_FROM_LLVM(b); return a | ~b; } \
    INLINE T min_##T(T a, T b) { return a < b ? a : b; } \
    INLINE T max_##T(T a, T b) { return a > b ? a : b; } \
    INLINE T distance_##T(T a, T b) { return a > b ? (U)a - (u64)(U)b : (U)b - (u64)(U)a; } \
    INLINE T rotate_##T(T a, T b) { return (u64)(U)a << (b & (BITS - 1)) | (U)a >> (-(U)b & (BITS - 1)); } \
    INLINE T add_or_keep_##T(T a, T b) { T sum; return __builtin_add_overflow(a, b, &sum) ? a : sum; } \
    INLINE T sub_or_zero_##T(T a, T b) { T rest; return __builtin_sub_overflow(a, b, &rest) ? 0 : rest; } \
    INLINE T mul_or_keep_##T(T a, T b) { T product; return __builtin_mul_overflow(a, b, &product) ? b : product; } \
    INLINE T abs_##T(T a) { return a < 0 ? -(U)a : (U)a; } \
    INLINE T count_##T(T a) { return __builtin_popcountl((U)a); } \
    INLINE T leading_##T(T a) { return a == 0 ? BITS : BITS < 64 ? __builtin_clz((U)a) : __builtin_clzl(a); } \
    INLINE T trailing_##T(T a) { return a == 0 ? -1 : BITS < 64 ? __builtin_ctz(a) : __builtin_ctzl(a); } \
    INLINE T swap_##T(T a) { return __builtin_bswap64(a) >> (64 - BITS); } \
    INLINE T from_f32_##T(f32 a) { return a > ((T)-1 < 0 ? -LIMIT(BITS) : -1) && a < LIMIT(BITS) ? (T)a : 1; } \
    INLINE T from_f64_##T(f64 a) { return a > ((T)-1 < 0 ? -LIMIT(BITS) : -1) && a < LIMIT(BITS) ? (T)a : 1; } \
    INLINE u64 bits_##T(T a) { return (U)a; }
#define LIMIT(BITS) ((f32)((u64)1 << (BITS - 1)))

INTEGER(i8, u8, 8)
INTEGER(u8, u8, 8)
INTEGER(i16, u16, 16)
INTEGER(u16, u16, 16)
INTEGER(i32, u32, 32)
INTEGER(u32, u32, 32)
INTEGER(i64, u64, 64)
INTEGER(u64, u64, 64)

// Operations on both halves of a word.
#define PAIR(name, T, result) \
    INLINE u32 name(u32 left, u32 right) { \
        typedef T __attribute__((vector_size(4))) Pair; \
        Pair a = (Pair)left, b = (Pair)right; \
        return (u32)(result); \
    }
#define NUMBER(bits) (((bits) & 0x7fff) > 0x7c00 ? 1 : (bits) & 0xffff)
INLINE u32 numbers(u32 pair) { return NUMBER(pair) | NUMBER(pair >> 16) << 16; }

PAIR(pair_add, u16, a + b)
PAIR(pair_sub, u16, a - b)
PAIR(pair_mul, u16, a * b + a)
PAIR(pair_shift, i16, a >> (b & 15))
PAIR(pair_scale, u16, a << (b & 15))
PAIR(half_add, f16, numbers((u32)(a + b)))
PAIR(half_mul, f16, numbers((u32)(a * -b)))
PAIR(crossed_less, f16, (a[0] < b[1]) + 2 * (a[1] <= b[0]))
INLINE u32 half_less(u32 a, u32 b) { HIDE_FROM_LLVM(a); HIDE_FROM_LLVM(b); return crossed_less(a, b); }

INLINE u64 bits_f32(f32 a) { return a != a ? 1 : (union { f32 number; u32 bits; }){a}.bits; }
INLINE u64 bits_f64(f64 a) { return a != a ? 1 : (union { f64 number; u64 bits; }){a}.bits; }
INLINE u32 mix(u32 hash, u64 bits) { return (hash * 33 + (u32)bits ^ hash >> 13) + 5 * (u32)(bits >> 32); }
