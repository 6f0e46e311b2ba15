#version 460
// Each workgroup's sum, greatest word and count of odd words, by wave operations.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint words[]; };
layout(binding = 1) writeonly buffer Out { uvec4 totals[]; };
shared uint sum, greatest, odd;

void main() {
    if (gl_LocalInvocationID.x == 0) sum = 0, greatest = 0, odd = 0;
    barrier();
    uint word = words[gl_GlobalInvocationID.x];
    uvec3 ofWave = uvec3(subgroupAdd(word), subgroupMax(word), subgroupBallotBitCount(subgroupBallot((word & 1) != 0)));
    if (subgroupElect()) {
        atomicAdd(sum, ofWave.x);
        atomicMax(greatest, ofWave.y);
        atomicAdd(odd, ofWave.z);
    }
    barrier();
    if (gl_LocalInvocationID.x == 0) totals[gl_WorkGroupID.x] = uvec4(sum, greatest, odd, 0);
}
