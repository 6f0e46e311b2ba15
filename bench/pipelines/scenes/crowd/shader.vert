#version 460
#extension GL_GOOGLE_include_directive : require
// A square of small knots. Half of their triangles face away, and many are out of view or cover no pixel.
#include "../common.glsl"
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"
layout(push_constant) uniform Constants { int side; float spacing; };
layout(location = 3) flat out vec3 tint;

void main() {
    int row = gl_InstanceIndex / side, column = gl_InstanceIndex - row * side;
    vec3 cell = vec3(2 * column - side + 1, 1 + (row + column & 1), 2 * row - side + 1);
    precise vec3 placed = (cell + position * 0.875) * (0.5 * spacing);
    world = placed;
    world_normal = normal;
    uv = coordinates;
    tint = palette(0.13 * float(gl_InstanceIndex & 31));
    gl_Position = transform(frame.view_projection, placed);
}
