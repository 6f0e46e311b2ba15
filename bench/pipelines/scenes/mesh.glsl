#include "common.glsl"
#include "attributes.glsl"
#define VARYING out
#include "surface.glsl"
layout(location = 3) out vec3 world_tangent;

void main() {
    world = position;
    world_normal = normal;
    uv = coordinates;
    world_tangent = tangent;
    gl_Position = transform(frame.view_projection, position);
}
