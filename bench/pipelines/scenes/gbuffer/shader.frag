#version 460
#extension GL_GOOGLE_include_directive : require
// Three colour targets and an integer one.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(location = 3) in vec3 world_tangent;
layout(location = 4) flat in uvec2 object;
layout(binding = 1) uniform sampler2D bricks;
layout(binding = 2) uniform sampler2D relief;
layout(location = 0) out vec4 albedo;
layout(location = 1) out vec4 normal;
layout(location = 2) out vec4 place;
layout(location = 3) out uvec4 ids;

void main() {
    vec4 material = texture(bricks, uv), bump = texture(relief, uv);
    vec3 up = normalize(world_normal), along = normalize(world_tangent);
    albedo = vec4(material.rgb * palette(0.17 * float(object.x)), 1.0);
    normal = vec4(0.5 + 0.5 * normalize(mat3(along, cross(along, up), up) * (bump.xyz * 2.0 - 1.0)), material.a);
    place = vec4(0.5 + world / 8.0, bump.a);
    uvec2 pixel = uvec2(gl_FragCoord.xy);
    ids = uvec4(object, pixel.x << 16 | pixel.y, (object.x + object.y) * 0x9e3779b9u);
}
