// What every scene's shaders share.

layout(binding = 0) uniform Frame {
    mat4 view_projection;
    vec4 eye;
    vec4 sun;
    vec4 size; // The target's width and height, and their reciprocals.
} frame;

const float PI = 3.14159265;

// Positions are `precise`, as in a game with a depth pre-pass. Otherwise each compiler may round them in its own way,
// and a triangle would cover other pixels.
vec4 transform(mat4 matrix, vec3 point) {
    precise vec4 result = matrix[0] * point.x + matrix[1] * point.y + matrix[2] * point.z + matrix[3];
    return result;
}

vec3 palette(float t) {
    return 0.55 + 0.45 * cos(2.0 * PI * (t + vec3(0.0, 0.33, 0.67)));
}

vec3 sunlit(vec3 albedo, vec3 normal, float visibility) {
    vec3 sky = mix(vec3(0.10, 0.08, 0.07), vec3(0.20, 0.26, 0.38), 0.5 + 0.5 * normal.y);
    return albedo * (sky + vec3(1.7, 1.5, 1.2) * max(dot(normal, frame.sun.xyz), 0.0) * visibility);
}

// Tone mapping and gamma.
vec4 display(vec3 light) {
    return vec4(pow(1.0 - exp(-light) + 0.002, vec3(1.0 / 2.2)), 1.0);
}
