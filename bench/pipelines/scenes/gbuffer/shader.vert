#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"
layout(location = 4) in uvec4 ids;
layout(location = 3) out vec3 world_tangent;
layout(location = 4) flat out uvec2 object;
layout(push_constant) uniform Constants { uint first_object; };

void main() {
    world = position;
    world_normal = normal;
    uv = coordinates;
    world_tangent = tangent;
    object = uvec2(first_object + ids.x, gl_VertexIndex);
    gl_Position = transform(frame.view_projection, position);
}
