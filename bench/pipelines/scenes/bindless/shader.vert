#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"
layout(location = 4) in uvec4 ids;
layout(location = 3) flat out uint material_index;

void main() {
    world = position;
    world_normal = normal;
    uv = coordinates;
    material_index = ids.x;
    gl_Position = transform(frame.view_projection, position);
}
