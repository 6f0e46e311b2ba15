#version 460
#extension GL_GOOGLE_include_directive : require
// Alpha tests by `discard`, at the top level and in a loop in a branch, with sampling after them.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(binding = 1) uniform sampler2D leaves;
layout(binding = 2) uniform sampler2D bricks;
layout(push_constant) uniform Constants { float threshold; int holes; };
layout(location = 0) out vec4 colour;

void main() {
    vec2 across = dFdxFine(uv), down = dFdyFine(uv);
    if (texture(leaves, uv).a > threshold) discard;
    if (world.y < 0.1) {
        for (int i = 0; i < holes; i++)
            if (distance(world.xz, vec2(1.1 * float(i) - 2.2, 2.0)) < 0.2 + 0.06 * float(i)) discard;
    }
    colour = display(sunlit(textureGrad(bricks, uv, across, down).rgb, normalize(world_normal), 1.0));
}
