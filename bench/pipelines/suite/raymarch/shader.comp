#version 460
// Marches a ray for each pixel through spheres and a torus above a floor, and shades what it meets.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Out { float shades[]; };
layout(push_constant) uniform Constants { uint side; };

float scene(vec3 p) {
    vec3 cell = vec3(mod(p.x, 2) - 1, p.y + 0.5, mod(p.z, 2) - 1);
    float torus = length(vec2(length(p.xy) - 1, p.z - 4)) - 0.25;
    return min(min(length(cell) - 0.4, torus), p.y + 1);
}

void main() {
    vec3 ray = normalize(vec3(vec2(gl_GlobalInvocationID.xy) * 2 / float(side) - 1, 1.5));
    float travelled = 0, shade = 0;
    for (int i = 0; i < 96 && travelled < 30; i++) {
        vec3 p = ray * travelled;
        float gap = scene(p);
        if (gap < 0.002) {
            vec2 e = vec2(0.05, 0);
            vec3 normal = normalize(vec3(scene(p + e.xyy), scene(p + e.yxy), scene(p + e.yyx)) - gap);
            shade = (0.2 + max(dot(normal, vec3(0.48, 0.8, -0.36)), 0)) * exp(-0.05 * travelled);
            break;
        }
        travelled += gap;
    }
    shades[gl_GlobalInvocationID.y * side + gl_GlobalInvocationID.x] = shade;
}
