#version 460
#extension GL_GOOGLE_include_directive : require
// Parallax occlusion mapping with self-shadowing: loops that each pixel leaves in its own time, and that sample.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 3) in vec3 world_tangent;
layout(binding = 1) uniform sampler2D bricks;
layout(binding = 2) uniform sampler2D relief;
layout(push_constant) uniform Constants { int layers; float depth_scale; };
layout(location = 0) out vec4 colour;

void main() {
    vec3 up = normalize(world_normal), along = normalize(world_tangent);
    mat3 basis = mat3(along, cross(along, up), up);
    vec3 view = normalize(frame.eye.xyz - world) * basis, sun = frame.sun.xyz * basis;
    vec2 across = dFdxFine(uv), down = dFdyFine(uv), slant = view.xy / (abs(view.z) + 0.6) * depth_scale;
    float stride = 1.0 / float(layers), depth = 0.0, before = 0.0, gap = 1.0 - textureGrad(relief, uv, across, down).a;
    for (int i = 0; i < layers && gap > 0.0; i++) {
        depth += stride;
        before = gap;
        gap = 1.0 - textureGrad(relief, uv - slant * depth, across, down).a - depth;
    }
    if (depth > 0.0) depth += stride * gap / max(before - gap, 1e-4);
    vec2 at = uv - slant * depth;
    float lit = 1.0;
    for (float rise = stride; rise < depth + stride; rise += 2.0 * stride) {
        float above = textureGrad(relief, at + sun.xy * depth_scale * rise, across, down).a - (1.0 - depth + rise);
        if (above <= 0.0) continue;
        lit -= above;
        if (lit <= 0.0) break;
    }
    vec3 normal = normalize(basis * (textureGrad(relief, at, across, down).xyz * 2.0 - 1.0));
    colour = display(sunlit(textureGrad(bricks, at, across, down).rgb, normal, max(lit, 0.0)));
}
