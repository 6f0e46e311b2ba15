#version 460
#extension GL_GOOGLE_include_directive : require
// Trilinear sampling with implicit derivatives, with and without a bias. Each level of the tints has its own colour.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(binding = 1) uniform sampler2D bricks;
layout(binding = 2) uniform sampler2D tints;
layout(location = 0) out vec4 colour;

void main() {
    vec3 albedo = texture(bricks, uv).rgb * texture(tints, uv, 0.75).rgb;
    colour = display(sunlit(albedo, normalize(world_normal), 1.0));
}
