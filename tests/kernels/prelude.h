// The OpenCL C built-ins that the kernels use, from AMDGCN intrinsics, so that no vendor library is needed.
// A kernel defines WORKGROUP as "x, y, z" before it includes this file. Otherwise sizes are hidden arguments.

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")

#define PICK(d, ...) PICK_##d(__VA_ARGS__)
#define PICK_0(x, y, z) x
#define PICK_1(x, y, z) y
#define PICK_2(x, y, z) z
#define AXIS(d, name) ((uint)PICK(d, name##x(), name##y(), name##z()))

#ifdef WORKGROUP
#define KERNEL __kernel __attribute__((reqd_work_group_size(WORKGROUP))) void
#define get_local_size(d) ((uint)PICK(d, WORKGROUP))
#else
#define KERNEL __kernel void
#define get_local_size(d) ((uint)((__constant ushort *)__builtin_amdgcn_implicitarg_ptr())[6 + d])
#endif
#define get_num_groups(d) (((__constant uint *)__builtin_amdgcn_implicitarg_ptr())[d])
#define get_local_id(d) AXIS(d, __builtin_amdgcn_workitem_id_)
#define get_group_id(d) AXIS(d, __builtin_amdgcn_workgroup_id_)
#define get_global_id(d) (get_group_id(d) * get_local_size(d) + get_local_id(d))

#define atom_add(p, v) __scoped_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)

#define SYNC() do { \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier(); \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); } while (0)
