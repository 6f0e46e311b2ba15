#version 460
#extension GL_GOOGLE_include_directive : require
// Passes each triangle on, and stands a blade on it unless it is edge on to the sun.
#include "../common.glsl"
layout(triangles) in;
layout(triangle_strip, max_vertices = 6) out;
layout(location = 0) in vec3 places[];
layout(location = 1) in vec3 normals[];
layout(location = 2) in vec2 uvs[];
#define VARYING out
#include "../surface.glsl"
layout(location = 3) out float height;

void emit(vec3 place, int corner, float up) {
    world = place;
    world_normal = normals[corner];
    uv = uvs[corner];
    height = up;
    gl_Position = transform(frame.view_projection, place);
    EmitVertex();
}

void main() {
    for (int corner = 0; corner < 3; corner++) emit(places[corner], corner, 0.0);
    EndPrimitive();
    if (abs(dot(normals[0], frame.sun.xyz)) > 0.25) {
        precise vec3 root = (places[0] + places[1]) * 0.5, tip = places[2] + normals[2] * 0.25;
        emit(places[0], 0, 0.0);
        emit(root, 1, 0.0);
        emit(tip, 2, 1.0);
    }
}
