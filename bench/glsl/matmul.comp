#version 450
#extension GL_EXT_control_flow_attributes : require
// tests/kernels/matmul.cl in GLSL.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Arguments { uint columns, depth; };
shared float tile_a[16][16], tile_b[16][16];

void main() {
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    uint column = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y;
    float sum = 0;
    for (uint k = 0; k < depth; k += 16) {
        tile_a[y][x] = a[row * depth + k + x];
        tile_b[y][x] = b[(k + y) * columns + column];
        barrier();
        [[unroll]] for (uint j = 0; j < 16; j++) sum += tile_a[y][j] * tile_b[j][x];
        barrier();
    }
    c[row * columns + column] = sum;
}
