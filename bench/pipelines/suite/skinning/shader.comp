#version 460
// Moves each vertex and its normal by four of 256 bones.
layout(local_size_x = 64) in;
struct Vertex { vec3 position; uint bones; vec3 normal; uint weights; };
layout(binding = 0) readonly buffer In { Vertex vertices[]; };
layout(binding = 1) readonly buffer Bones { mat3x4 bones[]; };
layout(binding = 2) writeonly buffer Out { vec4 skinned[]; };
layout(push_constant) uniform Constants { uint count; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    Vertex vertex = vertices[i];
    vec4 weights = unpackUnorm4x8(vertex.weights);
    mat3x4 blend = mat3x4(0);
    for (int n = 0; n < 4; n++) blend += weights[n] * bones[(vertex.bones >> (8 * n)) & 0xff];
    skinned[2 * i] = vec4(vec4(vertex.position, 1) * blend, 1);
    skinned[2 * i + 1] = vec4(normalize(vec4(vertex.normal, 0) * blend), 0);
}
