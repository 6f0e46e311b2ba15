#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"
layout(location = 3) noperspective out vec2 linear_uv;

void main() {
    world = position;
    world_normal = normal;
    uv = coordinates;
    linear_uv = position.xz;
    gl_Position = transform(frame.view_projection, position);
}
