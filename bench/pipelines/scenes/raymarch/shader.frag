#version 460
#extension GL_GOOGLE_include_directive : require
// Sphere tracing of a distance field, with soft shadows, ambient occlusion and a reflected sky.
#include "../common.glsl"
layout(push_constant) uniform Constants { int steps; float time; };
layout(location = 0) out vec4 colour;

float blend(float a, float b, float radius) {
    float overlap = max(radius - abs(a - b), 0.0);
    return min(a, b) - overlap * overlap / (4.0 * radius);
}

float field(vec3 p) {
    float ring = length(vec2(length(p.xz) - 1.25, p.y - 0.3)) - 0.28;
    float ball = length(p - vec3(0.0, 1.0, 0.0)) - 0.75;
    float drops = min(length(p - vec3(1.05, 1.0 + 0.2 * time, 0.55)) - 0.36, length(p - vec3(-0.95, 0.85, 0.75)) - 0.3);
    vec3 box = abs(vec3(abs(p.x) - 2.4, p.y - 0.55, p.z + 0.9)) - vec3(0.3, 0.45, 0.3);
    return min(blend(blend(ring, ball, 0.4), drops, 0.45), length(max(box, 0.0)) - 0.1);
}

// How much of the pixel the field covers. Each step that comes closer adds to that, and to the mean distance and
// normal, so the picture has no edge that rounding could move.
float march(vec3 origin, vec3 ray, out float far, out vec3 normal) {
    float travelled = 0.05, covered = 0.0;
    far = 0.0;
    normal = vec3(0.0);
    for (int i = 0; i < steps && covered < 1.0 && travelled < 12.0; i++) {
        vec3 p = origin + ray * travelled;
        float room = field(p), more = 1.0 - smoothstep(2e-4, 2e-3, room / travelled) - covered;
        if (more > 0.0) {
            const vec2 e = vec2(0.01, -0.01);
            normal += more * (e.xyy * field(p + e.xyy) + e.yyx * field(p + e.yyx) + e.yxy * field(p + e.yxy) + e.xxx * field(p + e.xxx));
            far += more * travelled;
            covered += more;
        }
        travelled += room;
    }
    return covered;
}

float shadow(vec3 p) {
    float light = 1.0;
    for (int i = 1; i <= steps / 4 && light > 0.0; i++) {
        float travelled = 0.005 * float(i * i) + 0.05;
        light = min(light, 0.5 + 3.0 * field(p + frame.sun.xyz * travelled) / travelled);
    }
    return smoothstep(0.0, 1.0, light);
}

vec3 lit(vec3 p, vec3 normal, vec3 albedo) {
    float open = 1.0;
    for (int i = 1; i <= 4; i++)
        open -= max(0.15 * float(i) - field(p + normal * 0.15 * float(i)), 0.0) * 1.1 / float(i);
    return sunlit(albedo, normal, shadow(p)) * max(open, 0.0);
}

vec3 sky(vec3 ray) {
    float glow = pow(max(dot(ray, frame.sun.xyz), 0.0), 48.0);
    return mix(vec3(1.3, 0.95, 0.75), vec3(0.12, 0.3, 0.85), smoothstep(-0.02, 0.35, ray.y)) + 14.0 * glow;
}

void main() {
    vec2 screen = (2.0 * gl_FragCoord.xy - frame.size.xy) * frame.size.w;
    vec3 origin = frame.eye.xyz, forward = normalize(vec3(0.0, 0.7, 0.0) - origin), right = normalize(cross(forward, vec3(0.0, 1.0, 0.0)));
    vec3 ray = normalize(screen.x * right - screen.y * cross(right, forward) + 2.6 * forward), light = sky(ray);
    if (ray.y < -0.02) {
        float far = -origin.y / ray.y;
        vec3 p = origin + ray * far;
        vec2 wave = clamp(sin(p.xz * PI) * 90.0 / far, -1.0, 1.0);
        vec3 ground = lit(p, vec3(0.0, 1.0, 0.0), vec3(0.3, 0.29, 0.28) + 0.17 * wave.x * wave.y);
        light = mix(ground, light, smoothstep(5.0, 24.0, far));
    }
    float far;
    vec3 normal;
    float covered = march(origin, ray, far, normal);
    if (covered > 1e-4) {
        vec3 p = origin + ray * far / covered;
        normal = normalize(normal);
        float fresnel = 0.05 + 0.6 * pow(clamp(1.0 + dot(ray, normal), 0.0, 1.0), 4.0);
        vec3 albedo = palette(0.28 * p.y + 0.11 * p.x - 0.2);
        light = mix(light, mix(lit(p, normal, albedo * albedo * 0.8), sky(reflect(ray, normal)), fresnel), covered);
    }
    colour = display(light);
}
