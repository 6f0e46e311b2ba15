#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 3) flat in vec3 tint;
layout(location = 0) out vec4 colour;

void main() {
    colour = display(sunlit(tint * (0.75 + 0.25 * uv.y), normalize(world_normal), 0.5 + 0.125 * world.y));
}
