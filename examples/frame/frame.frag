#version 460
// Glossy paint under a sun with a soft shadow, and a sky that it reflects.

layout(binding = 0) uniform sampler2DShadow shadow_map;
layout(location = 0) in vec3 world;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 shadow_position;
layout(location = 3) in vec2 uv;
layout(location = 4) flat in int object;
layout(location = 0) out vec4 colour;

const vec3 EYE = vec3(0.0, 2.7, 8.6), SUN = vec3(-0.6, 0.64, 0.48), HAZE = vec3(0.075, 0.09, 0.14);

vec3 paint(float hue) {
    return pow(0.55 + 0.45 * cos(6.2831853 * (hue + vec3(0.0, 0.33, 0.67))), vec3(2.5));
}

float sunlight() {
    vec2 direction = vec2(0.005, 0.0);
    float sum = 0.0;
    for (int i = 0; i < 32; i++) {
        vec2 at = 0.5 + 0.5 * shadow_position.xy + direction * sqrt(float(i) / 32.0);
        sum += textureLod(shadow_map, vec3(at, shadow_position.z - 0.001), 0.0);
        direction = mat2(-0.737369, 0.67549, -0.67549, -0.737369) * direction;
    }
    return any(greaterThan(abs(shadow_position.xy), vec2(0.98))) ? 1.0 : sum / 32.0;
}

void main() {
    vec3 up = normalize(normal), view = normalize(EYE - world), mirrored = reflect(-view, up);
    vec2 edge = clamp((abs(fract(0.5 * world.xz) - 0.5) - 0.25) / fwidth(0.5 * world.xz), -1.0, 1.0);
    vec3 albedo = object == 0 ? vec3(0.2, 0.2, 0.22) + 0.06 * edge.x * edge.y : paint(object == 1 ? uv.x : 0.29 * float(object));

    float lit = sunlight(), gloss = object == 0 ? 0.05 : 1.0;
    vec3 sky = mix(vec3(0.1), vec3(0.9, 1.1, 1.6), smoothstep(-0.1, 0.3, mirrored.y));
    sky += vec3(5.0, 3.0, 2.0) * smoothstep(0.88, 0.93, dot(mirrored, vec3(0.8, 0.36, -0.48)));
    sky += 50.0 * lit * smoothstep(0.965, 0.995, dot(mirrored, SUN));
    float fresnel = gloss * (0.03 + 0.7 * pow(clamp(1.0 - dot(up, view), 0.0, 1.0), 4.0));
    vec3 light = albedo * (vec3(0.13, 0.17, 0.26) * (1.2 + 0.7 * up.y) + vec3(2.3, 2.0, 1.6) * lit * max(dot(up, SUN), 0.0));
    light = pow(1.0 - exp(-mix(light, sky, fresnel)), vec3(1.0 / 2.2));
    colour = vec4(mix(light, HAZE, smoothstep(2.5, 11.0, length(world.xz))), 1.0);
}
