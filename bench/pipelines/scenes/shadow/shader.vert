#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"
layout(binding = 1) uniform Sun { mat4 to_shadow_map; };
layout(location = 3) out vec3 shadow_position;

void main() {
    world = position;
    world_normal = normal;
    uv = coordinates;
    shadow_position = transform(to_shadow_map, position + normal * 0.125).xyz;
    gl_Position = transform(frame.view_projection, position);
}
