#version 460
// Moves each particle, bounces it off the floor, and counts it into a grid of 64 x 64 x 64.
layout(local_size_x = 128) in;
struct Particle { vec4 position; vec4 velocity; };
layout(binding = 0) readonly buffer In { Particle before[]; };
layout(binding = 1) writeonly buffer Out { Particle after[]; };
layout(binding = 2) buffer Grid { uint cells[]; };
layout(push_constant) uniform Constants { float step; };

void main() {
    Particle particle = before[gl_GlobalInvocationID.x];
    particle.velocity.y -= 8 * step;
    particle.position.xyz += step * particle.velocity.xyz;
    particle.position.w -= step;
    if (particle.position.y < 0) {
        particle.position.y = -particle.position.y;
        particle.velocity.y *= -0.5;
    }
    after[gl_GlobalInvocationID.x] = particle;
    if (particle.position.w > 0) {
        uvec3 cell = uvec3(particle.position.xyz * 64) & 63;
        atomicAdd(cells[(cell.z * 64 + cell.y) * 64 + cell.x], 1);
    }
}
