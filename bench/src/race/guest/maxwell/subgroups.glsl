// Vulkan's names for the ids, and KHR_shader_subgroup, on what Mesa 22's OpenGL has. A subgroup is a warp.
#define gl_VertexIndex gl_VertexID
#define gl_InstanceIndex (gl_InstanceID + gl_BaseInstance)
#define gl_SubgroupSize 32u
#define gl_SubgroupInvocationID gl_SubGroupInvocationARB
#define gl_SubgroupID (gl_LocalInvocationIndex / 32u)
#define gl_NumSubgroups ((gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z + 31u) / 32u)
#define LANE gl_SubGroupInvocationARB
#define gl_SubgroupEqMask uvec4(1u << LANE, 0, 0, 0)
#define gl_SubgroupLtMask uvec4((1u << LANE) - 1u, 0, 0, 0)
#define gl_SubgroupLeMask uvec4((2u << LANE) - 1u, 0, 0, 0)
#define gl_SubgroupGeMask uvec4(~0u << LANE, 0, 0, 0)
#define gl_SubgroupGtMask uvec4(~1u << LANE, 0, 0, 0)

#define subgroupBarrier memoryBarrier
#define subgroupMemoryBarrier memoryBarrier
#define subgroupMemoryBarrierBuffer memoryBarrierBuffer
#define subgroupMemoryBarrierImage memoryBarrierImage
#define subgroupMemoryBarrierShared memoryBarrierShared

#define BALLOT(holds) unpackUint2x32(ballotARB(holds)).x
#define subgroupAny anyInvocationARB
#define subgroupAll allInvocationsARB
#define subgroupAllEqual(value) allInvocationsARB((value) == readFirstInvocationARB(value))
#define subgroupElect() (LANE == uint(findLSB(BALLOT(true))))
#define subgroupBallot(holds) uvec4(BALLOT(holds), 0, 0, 0)
#define subgroupBallotBitExtract(mask, lane) (((mask).x >> (lane) & 1u) != 0u)
#define subgroupInverseBallot(mask) subgroupBallotBitExtract(mask, LANE)
#define subgroupBallotBitCount(mask) uint(bitCount((mask).x))
#define subgroupBallotInclusiveBitCount(mask) subgroupBallotBitCount((mask) & gl_SubgroupLeMask)
#define subgroupBallotExclusiveBitCount(mask) subgroupBallotBitCount((mask) & gl_SubgroupLtMask)
#define subgroupBallotFindLSB(mask) uint(findLSB((mask).x))
#define subgroupBallotFindMSB(mask) uint(findMSB((mask).x))

#define subgroupBroadcastFirst readFirstInvocationARB
#define subgroupBroadcast readInvocationARB
#define subgroupShuffle readInvocationARB
#define subgroupShuffleXor(value, bits) readInvocationARB(value, LANE ^ (bits))
#define subgroupShuffleUp(value, steps) readInvocationARB(value, LANE - (steps))
#define subgroupShuffleDown(value, steps) readInvocationARB(value, LANE + (steps))
#define subgroupQuadBroadcast(value, corner) readInvocationARB(value, LANE & ~3u | (corner))
#define subgroupQuadSwapHorizontal(value) subgroupShuffleXor(value, 1u)
#define subgroupQuadSwapVertical(value) subgroupShuffleXor(value, 2u)
#define subgroupQuadSwapDiagonal(value) subgroupShuffleXor(value, 3u)

// A whole warp takes five shuffles. Any other visits its lanes one by one.
#define ARITHMETIC(T, Name, JOIN, NEUTRAL) \
    T over##Name(T value, uint wanted) { \
        T total = T(NEUTRAL); \
        for (uint left = BALLOT(true); left != 0u; left &= left - 1u) { \
            T other = readInvocationARB(value, uint(findLSB(left))); \
            total = (wanted & left & -left) != 0u ? JOIN(total, other) : total; \
        } \
        return total; \
    } \
    T subgroup##Name(T value) { \
        if (BALLOT(true) != ~0u) return over##Name(value, ~0u); \
        for (uint bit = 1u; bit < 32u; bit *= 2u) value = JOIN(value, subgroupShuffleXor(value, bit)); \
        return value; \
    } \
    T subgroupInclusive##Name(T value) { \
        if (BALLOT(true) != ~0u) return over##Name(value, gl_SubgroupLeMask.x); \
        for (uint steps = 1u; steps < 32u; steps *= 2u) { \
            T other = subgroupShuffleUp(value, steps); \
            value = LANE >= steps ? JOIN(value, other) : value; \
        } \
        return value; \
    } \
    T subgroupExclusive##Name(T value) { \
        if (BALLOT(true) != ~0u) return over##Name(value, gl_SubgroupLtMask.x); \
        T other = subgroupShuffleUp(subgroupInclusive##Name(value), 1u); \
        return LANE > 0u ? other : T(NEUTRAL); \
    }
#define ADD(a, b) ((a) + (b))
#define MUL(a, b) ((a) * (b))
#define AND(a, b) ((a) & (b))
#define OR(a, b) ((a) | (b))
#define XOR(a, b) ((a) ^ (b))
#define NUMBERS(T, LEAST, MOST) \
    ARITHMETIC(T, Add, ADD, 0) ARITHMETIC(T, Mul, MUL, 1) ARITHMETIC(T, Min, min, MOST) ARITHMETIC(T, Max, max, LEAST)
#define INTEGERS(T, LEAST, MOST) \
    NUMBERS(T, LEAST, MOST) ARITHMETIC(T, And, AND, ~0) ARITHMETIC(T, Or, OR, 0) ARITHMETIC(T, Xor, XOR, 0)
#define VECTORS(EACH, scalar, vector, LEAST, MOST) \
    EACH(scalar, LEAST, MOST) EACH(vector##2, LEAST, MOST) EACH(vector##3, LEAST, MOST) EACH(vector##4, LEAST, MOST)
VECTORS(NUMBERS, float, vec, uintBitsToFloat(0xff800000u), uintBitsToFloat(0x7f800000u))
VECTORS(INTEGERS, int, ivec, 0x80000000u, 0x7fffffff)
VECTORS(INTEGERS, uint, uvec, 0, ~0u)
