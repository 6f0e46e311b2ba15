#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 3) flat in vec3 tint;
layout(location = 0) out vec4 colour;

void main() {
    vec3 normal = normalize(world_normal), view = normalize(frame.eye.xyz - world);
    float highlight = pow(max(dot(reflect(-view, normal), frame.sun.xyz), 0.0), 24.0);
    colour = display(sunlit(tint, normal, 1.0) + highlight);
}
