#version 460
#extension GL_GOOGLE_include_directive : require
// Heights come from a texture.
#include "../common.glsl"
layout(triangles, equal_spacing, ccw) in;
layout(location = 0) in vec3 places[];
layout(location = 1) in vec2 uvs[];
#define VARYING out
#include "../surface.glsl"
layout(binding = 1) uniform sampler2D heights;

float height(vec2 at) {
    return textureLod(heights, at, 0.0).r;
}

void main() {
    // The third weight is worked out, as a guest must.
    precise vec3 weights = vec3(gl_TessCoord.xy, 1.0 - (gl_TessCoord.x + gl_TessCoord.y));
    precise vec2 at = weights.x * uvs[0] + weights.y * uvs[1] + weights.z * uvs[2];
    precise vec3 raised = weights.x * places[0] + weights.y * places[1] + weights.z * places[2];
    raised.y = 2.0 * height(at) - 0.5;
    vec2 slope = vec2(height(at + vec2(1.0 / 32.0, 0.0)), height(at + vec2(0.0, 1.0 / 32.0))) - height(at);
    world = raised;
    world_normal = vec3(-slope.x, 0.125, -slope.y);
    uv = at;
    gl_Position = transform(frame.view_projection, raised);
}
