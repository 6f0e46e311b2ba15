#version 460
#extension GL_GOOGLE_include_directive : require
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 3) in float height;
layout(binding = 1) uniform sampler2D bricks;
layout(location = 0) out vec4 colour;

void main() {
    vec3 albedo = mix(textureLod(bricks, uv, 2.0).rgb, palette(0.2 * world.x), height);
    colour = display(sunlit(albedo, normalize(world_normal), 1.0));
}
