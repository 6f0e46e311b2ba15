#version 460
#extension GL_GOOGLE_include_directive : require
// Each kind of interpolation, the position and the facing, in bands across the picture.
#include "../common.glsl"
layout(location = 0) in vec2 perspective;
layout(location = 1) noperspective in vec2 linear;
layout(location = 2) flat in vec3 provoking;
layout(location = 3) flat in int index;
layout(location = 4) centroid in float height;
layout(location = 0) out vec4 colour;

void main() {
    vec3 shown;
    switch (int(gl_FragCoord.x) / 16 % 5) {
    case 0: shown = vec3(0.5 + 0.5 * sin(perspective * 6.0), height * 0.5); break;
    case 1: shown = vec3(0.5 + 0.5 * sin(linear * 12.0), 0.2); break;
    case 2: shown = provoking; break;
    case 3: shown = vec3(ivec3(index, index >> 2, index >> 4) & 7) / 7.0; break;
    default: shown = vec3(gl_FragCoord.y * frame.size.w, gl_FragCoord.z, gl_FragCoord.w * 3.0);
    }
    colour = vec4(gl_FrontFacing ? shown : 1.0 - shown, 1.0);
}
