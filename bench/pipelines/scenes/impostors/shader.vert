#version 460
#extension GL_GOOGLE_include_directive : require
// A square that faces the eye for each sphere, with no vertex buffer.
#include "../common.glsl"
layout(binding = 1) readonly buffer Spheres { vec4 spheres[]; };
layout(location = 0) out vec2 corner;
layout(location = 1) flat out vec4 sphere;

void main() {
    const vec2 corners[6] = {{-1, -1}, {1, -1}, {1, 1}, {-1, -1}, {1, 1}, {-1, 1}};
    corner = corners[gl_VertexIndex];
    sphere = spheres[gl_InstanceIndex];
    precise vec4 clip = transform(frame.view_projection, sphere.xyz) + vec4(corner * sphere.w * vec2(frame.size.y * frame.size.z, -1.0) * 2.0, 0.0, 0.0);
    gl_Position = clip;
}
