#version 460
#extension GL_GOOGLE_include_directive : require
// Percentage-closer filtering: 25 filtered depth comparisons.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 3) in vec3 shadow_position;
layout(binding = 2) uniform sampler2DShadow shadow_map;
layout(binding = 3) uniform sampler2D bricks;
layout(location = 0) out vec4 colour;

void main() {
    vec2 texel = 1.0 / vec2(textureSize(shadow_map, 0));
    float lit = 0.0, total = 0.0;
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            float weight = float((3 - abs(x)) * (3 - abs(y)));
            lit += weight * texture(shadow_map, vec3(shadow_position.xy + vec2(x, y) * texel, shadow_position.z));
            total += weight;
        }
    }
    colour = display(sunlit(texture(bricks, uv).rgb, normalize(world_normal), lit / total));
}
