#version 460
#extension GL_GOOGLE_include_directive : require
// A post-process: depth of field from a spiral of samples, with a gather, a fetch and offsets.
#include "../common.glsl"
layout(location = 0) in vec2 uv;
layout(binding = 1) uniform sampler2D picture;
layout(push_constant) uniform Constants { int taps; float aperture; };
layout(location = 0) out vec4 colour;

void main() {
    float radius = aperture * smoothstep(0.1, 0.6, distance(uv, vec2(0.4, 0.5)));
    vec2 direction = vec2(1.0, 0.0);
    vec4 sum = vec4(0.0);
    for (int i = 0; i < taps; i++) {
        vec3 tap = textureLod(picture, uv + direction * radius * sqrt((float(i) + 0.5) / float(taps)), 0.0).rgb;
        sum += vec4(tap, 1.0) * (0.2 + dot(tap, tap));
        direction = mat2(-0.737369, 0.67549, -0.67549, -0.737369) * direction;
    }
    ivec2 size = textureSize(picture, 0), pixel = ivec2(gl_FragCoord.xy) % size;
    vec4 greens = textureGather(picture, (vec2(pixel) + 0.75) / vec2(size), 1);
    vec3 grain = texelFetch(picture, pixel, 0).rgb - textureOffset(picture, uv, ivec2(3, -2)).rgb;
    colour = display(2.0 * sum.rgb / sum.a + 0.05 * (abs(grain) + dot(greens, vec4(0.1, 0.2, 0.3, 0.4))));
}
