#version 460
#extension GL_GOOGLE_include_directive : require
// Heights come from a texture.
#include "../common.glsl"
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"
layout(binding = 1) uniform sampler2D heights;

float height(ivec2 at) {
    return texelFetch(heights, at & 63, 0).r;
}

void main() {
    ivec2 at = ivec2(position.xz * 8.0 + 32.5);
    precise vec3 raised = vec3(position.x, 2.0 * height(at) - 0.5, position.z);
    world = raised;
    world_normal = vec3(height(at - ivec2(1, 0)) - height(at + ivec2(1, 0)), 0.125, height(at - ivec2(0, 1)) - height(at + ivec2(0, 1)));
    uv = coordinates + textureLod(heights, coordinates * 0.25, 1.0).gb;
    gl_Position = transform(frame.view_projection, raised);
}
