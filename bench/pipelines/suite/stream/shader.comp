#version 460
// Blends two arrays of vectors.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer A { vec4 a[]; };
layout(binding = 1) readonly buffer B { vec4 b[]; };
layout(binding = 2) writeonly buffer Out { vec4 blended[]; };
layout(push_constant) uniform Constants { uint count; float weight; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) blended[i] = a[i] * weight + b[i];
}
