#version 460
// Walks a binary tree of intervals for each query, with a stack in shared memory that has one column for each lane.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Nodes { vec4 nodes[]; };
layout(binding = 1) readonly buffer Queries { vec2 queries[]; };
layout(binding = 2) writeonly buffer Out { uint found[]; };
layout(push_constant) uniform Constants { uint firstLeaf; };
shared uint stack[16][64];

void main() {
    uint lane = gl_LocalInvocationID.x, depth = 0, hits = 0;
    vec2 query = queries[gl_GlobalInvocationID.x];
    stack[depth++][lane] = 1;
    while (depth > 0) {
        uint node = stack[--depth][lane];
        if (node >= firstLeaf) {
            hits = hits * 31 + node;
            continue;
        }
        vec4 children = nodes[node];
        float along = (findMSB(node) & 1) == 0 ? query.x : query.y;
        if (along >= children.x - 0.25 * children.y) stack[depth++][lane] = 2 * node + 1;
        if (along <= children.x + 0.25 * children.z) stack[depth++][lane] = 2 * node;
    }
    found[gl_GlobalInvocationID.x] = hits;
}
