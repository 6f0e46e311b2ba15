#version 460
#extension GL_GOOGLE_include_directive : require
// Spheres that cut into each other by the depth that they write.
#include "../common.glsl"
layout(location = 0) in vec2 corner;
layout(location = 1) flat in vec4 sphere;
layout(location = 0) out vec4 colour;

void main() {
    float inside = 1.0 - dot(corner, corner);
    if (inside < 0.02) discard;
    vec3 normal = vec3(corner, sqrt(inside));
    gl_FragDepth = (distance(frame.eye.xyz, sphere.xyz) - normal.z * sphere.w) / 16.0;
    colour = display(sunlit(palette(sphere.x * 0.2 + sphere.y * 0.3), normal, 1.0));
}
