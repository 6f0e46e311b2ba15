#version 460
// An edge-aware filter of 5 x 5 taps, over a tile in shared memory whose halo a strided loop fills.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) writeonly buffer Out { float filtered[]; };
layout(push_constant) uniform Constants { uint side; };
const int HALO = 2, WIDTH = 16 + 2 * HALO;
shared float tile[WIDTH * WIDTH];

void main() {
    ivec2 corner = ivec2(gl_WorkGroupID.xy) * 16 - HALO;
    for (uint i = gl_LocalInvocationIndex; i < WIDTH * WIDTH; i += 256) {
        ivec2 at = clamp(corner + ivec2(i % WIDTH, i / WIDTH), 0, int(side) - 1);
        tile[i] = source[at.y * side + at.x];
    }
    barrier();
    int own = (int(gl_LocalInvocationID.y) + HALO) * WIDTH + int(gl_LocalInvocationID.x) + HALO;
    float centre = tile[own], sum = 0, total = 0;
    for (int y = -HALO; y <= HALO; y++) {
        for (int x = -HALO; x <= HALO; x++) {
            float tap = tile[own + y * WIDTH + x], weight = max(1 - 2 * abs(tap - centre), 0);
            sum += weight * tap;
            total += weight;
        }
    }
    filtered[gl_GlobalInvocationID.y * side + gl_GlobalInvocationID.x] = sum / total;
}
