#version 460
// Blurs an image with 25 bilinear taps.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform texture2D source;
layout(binding = 1, rgba8) writeonly uniform image2D target;
layout(binding = 2) uniform sampler bilinear;
layout(push_constant) uniform Constants { float texel; };

void main() {
    vec2 centre = (vec2(gl_GlobalInvocationID.xy) + 0.5) * texel;
    vec4 sum = vec4(0);
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            float weight = float((3 - abs(x)) * (3 - abs(y))) / 81;
            sum += weight * textureLod(sampler2D(source, bilinear), centre + 1.5 * texel * vec2(x, y), 0);
        }
    }
    imageStore(target, ivec2(gl_GlobalInvocationID.xy), sum);
}
