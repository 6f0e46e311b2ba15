#version 460
#extension GL_GOOGLE_include_directive : require
// Two planes cut the meshes open, and a third culls whole triangles.
#include "../common.glsl"
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"
layout(push_constant) uniform Constants { vec4 planes[3]; };
out float gl_ClipDistance[2];
out float gl_CullDistance[1];

float side(vec4 plane) {
    precise float result = plane.x * position.x + plane.y * position.y + plane.z * position.z + plane.w;
    return result;
}

void main() {
    world = position;
    world_normal = normal;
    uv = coordinates;
    gl_ClipDistance[0] = side(planes[0]);
    gl_ClipDistance[1] = side(planes[1]);
    gl_CullDistance[0] = side(planes[2]);
    gl_Position = transform(frame.view_projection, position);
}
