#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 0) out vec4 colour;

void main() {
    vec3 normal = normalize(world_normal);
    colour = display(gl_FrontFacing ? sunlit(palette(0.1 * uv.x + 0.1 * world.z), normal, 1.0) : sunlit(vec3(0.9, 0.1, 0.05), -normal, 1.0));
}
