#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_nonuniform_qualifier : require
// Materials name their textures by index: one for each triangle, and one that changes within a quad.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 3) flat in uint material_index;
struct Material { vec4 tint; uint base; uint detail; float scale; };
layout(binding = 1) readonly buffer Materials { Material materials[]; };
layout(binding = 2) uniform sampler trilinear;
layout(binding = 3) uniform texture2D textures[8];
layout(location = 0) out vec4 colour;

void main() {
    Material material = materials[material_index];
    vec3 base = texture(nonuniformEXT(sampler2D(textures[material.base], trilinear)), uv * material.scale).rgb;
    uint stripe = (material.detail + uint(gl_FragCoord.x + gl_FragCoord.y) / 23u) % 8u;
    vec3 detail = textureLod(nonuniformEXT(sampler2D(textures[stripe], trilinear)), uv, 2.0).rgb;
    colour = display(sunlit(mix(base, detail, 0.25) * material.tint.rgb, normalize(world_normal), 1.0));
}
