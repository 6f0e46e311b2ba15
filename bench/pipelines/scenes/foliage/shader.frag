#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_demote_to_helper_invocation : require
// An alpha test whose dead pixels stay as helpers, since the sample after it takes implicit derivatives.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(binding = 1) uniform sampler2D leaves;
layout(binding = 2) uniform sampler2D tints;
layout(location = 0) out vec4 colour;

void main() {
    vec4 leaf = texture(leaves, uv);
    if (leaf.a < 0.5) demote;
    vec3 tint = texture(tints, uv * 1.5 + 0.1 * leaf.rg).rgb;
    colour = display(sunlit(leaf.rgb * tint, normalize(gl_FrontFacing ? world_normal : -world_normal), 1.0));
}
