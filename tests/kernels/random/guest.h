// A workgroup of a guest.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

typedef long i64;
typedef unsigned long u64;

#define INLINE static inline __attribute__((always_inline))
#define GLOBAL __global
#define CONSTANT __constant

#ifdef __NVPTX__
#define LANE __nvvm_read_ptx_sreg_tid_x()
#define SYNC() __syncthreads()
#else
#define LANE __builtin_amdgcn_workitem_id_x()
#define SYNC() \
    (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
     __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#endif

#define KERNEL(name, LANES) \
    __kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) void name(GLOBAL const u64 *in, GLOBAL u64 *out) { \
        __local u64 lds[LANES]; \
        const u32 lane = LANE, lanes = LANES;

// LDS has 8 bytes for each lane. The whole workgroup sets them to a value, or to a sum of those sent to the lane.
#define SHARED(T, index) (((__local T *)lds)[(index) % (lanes * 8 / sizeof(T))])
#define PUBLISH(value) do { u64 sent = value; SYNC(); lds[lane] = sent; SYNC(); } while (0)
#define SEND(target, value) \
    do { \
        u32 to = (target) % lanes, part = value; \
        PUBLISH(0); \
        __sync_fetch_and_add((__local u32 *)(lds + to), part); \
        SYNC(); \
    } while (0)
