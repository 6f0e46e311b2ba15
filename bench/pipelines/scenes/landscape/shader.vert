#version 460
#extension GL_GOOGLE_include_directive : require
#include "../attributes.glsl"
layout(location = 0) out vec3 place;
layout(location = 1) out vec2 uv;

void main() {
    place = position;
    uv = coordinates * 0.25;
}
