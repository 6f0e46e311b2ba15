// The OpenCL C built-ins that the kernels use, from NVPTX intrinsics, so that no vendor library is needed.

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define KERNEL __kernel void
#define SYNC() __syncthreads()

#define REGISTER(name, d) ((uint)(d ? __nvvm_read_ptx_sreg_##name##_y() : __nvvm_read_ptx_sreg_##name##_x()))
#define get_local_id(d) REGISTER(tid, d)
#define get_group_id(d) REGISTER(ctaid, d)
#define get_global_id(d) (get_group_id(d) * REGISTER(ntid, d) + get_local_id(d))

#define atom_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_RELAXED)
