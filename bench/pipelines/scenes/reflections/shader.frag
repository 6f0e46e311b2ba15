#version 460
#extension GL_GOOGLE_include_directive : require
// A cube map, with implicit derivatives and at a chosen level, and an array of textures.
#include "../common.glsl"
#define VARYING in
#include "../surface.glsl"
layout(binding = 1) uniform samplerCube surroundings;
layout(binding = 2) uniform sampler2DArray paints;
layout(location = 0) out vec4 colour;

void main() {
    vec3 normal = normalize(world_normal), view = normalize(frame.eye.xyz - world);
    vec3 paint = texture(paints, vec3(uv, int(gl_FragCoord.y) / 32 % 4)).rgb;
    // RDNA2 samples a point on a face. A host's level of detail may depend on the direction's length too, so it ends there.
    vec3 away = reflect(-view, normal), on_face = away / max(abs(away.x), max(abs(away.y), abs(away.z)));
    vec3 mirrored = texture(surroundings, on_face).rgb, diffuse = textureLod(surroundings, normal, 3.5).rgb;
    colour = display(2.0 * mix(paint * diffuse, mirrored, 0.3 + 0.7 * pow(clamp(1.0 - dot(normal, view), 0.0, 1.0), 3.0)));
}
