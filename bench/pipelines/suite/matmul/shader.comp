#version 460
// Multiplies two square matrices, through tiles of 16 x 16 in shared memory.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer Out { float product[]; };
layout(push_constant) uniform Constants { uint side; };
shared float tileA[16][16], tileB[16][16];

void main() {
    uvec2 at = gl_GlobalInvocationID.xy, own = gl_LocalInvocationID.xy;
    float sum = 0;
    for (uint k = 0; k < side; k += 16) {
        tileA[own.y][own.x] = a[at.y * side + k + own.x];
        tileB[own.y][own.x] = b[(k + own.y) * side + at.x];
        barrier();
        for (uint i = 0; i < 16; i++) sum += tileA[own.y][i] * tileB[i][own.x];
        barrier();
    }
    product[at.y * side + at.x] = sum;
}
