#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#include "../attributes.glsl"
layout(location = 0) out vec2 perspective;
layout(location = 1) noperspective out vec2 linear;
layout(location = 2) flat out vec3 provoking;
layout(location = 3) flat out int index;
layout(location = 4) centroid out float height;

void main() {
    perspective = coordinates;
    linear = coordinates.yx * 0.5;
    provoking = 0.5 + 0.5 * normal;
    index = -gl_VertexIndex;
    height = position.y;
    gl_Position = transform(frame.view_projection, position);
}
