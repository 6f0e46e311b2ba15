#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
// tests/kernels/mandelbrot.cl in GLSL.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Out { uint counts[]; };
layout(push_constant) uniform Arguments { int left, top, step; uint width, limit; };

int times(int a, int b) { return int(int64_t(a) * b >> 24); }

void main() {
    int px = int(gl_GlobalInvocationID.x), py = int(gl_GlobalInvocationID.y);
    int cx = left + px * step, cy = top + py * step, x = 0, y = 0;
    uint n = 0;
    while (n < limit && times(x, x) + times(y, y) <= 4 << 24) {
        int next = times(x, x) - times(y, y) + cx;
        y = 2 * times(x, y) + cy;
        x = next;
        n++;
    }
    counts[py * width + px] = n;
}
