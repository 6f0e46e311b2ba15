#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_quad : require
// Facets and grid lines from derivatives, and operations within a quad. Hosts may take coarse derivatives at any pixel
// of the quad, so they are taken of a value that is linear on the screen.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 3) noperspective in vec2 linear_uv;
layout(location = 0) out vec4 colour;

void main() {
    vec3 facet = normalize(cross(dFdyFine(world), dFdxFine(world)));
    vec2 lines = abs(fract(uv * 2.0) - 0.5) / (fwidthFine(uv * 2.0) + 0.01);
    float grid = clamp(min(lines.x, lines.y), 0.2, 1.0);
    float slope = length(dFdxCoarse(linear_uv)) + length(dFdyCoarse(linear_uv));
    float wave = 0.5 + 0.5 * sin(9.0 * world.x + 7.0 * world.z);
    float mixed = 0.5 * subgroupQuadSwapHorizontal(wave) + 0.3 * subgroupQuadSwapVertical(wave) + 0.2 * subgroupQuadSwapDiagonal(wave);
    vec3 albedo = vec3(mixed, 0.5 * subgroupQuadBroadcast(wave, 2), min(slope * frame.size.y / 40.0, 1.0));
    colour = display(sunlit(albedo * grid, facet, 1.0));
}
