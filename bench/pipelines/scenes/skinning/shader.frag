#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 0) out vec4 colour;

void main() {
    vec3 normal = normalize(world_normal), view = normalize(frame.eye.xyz - world);
    float band = smoothstep(0.2, 0.3, abs(fract(uv.y * 6.0 + uv.x) - 0.5));
    float rim = pow(clamp(1.0 - dot(normal, view), 0.0, 1.0), 3.0);
    colour = display(sunlit(palette(uv.y * 0.4) * (0.3 + 0.7 * band), normal, 1.0) + 0.4 * rim);
}
