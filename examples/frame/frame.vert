#version 460
// Makes every object from its ids alone. Instance 0 is the floor, 1 is the knot, and the rest are spheres.

#ifdef VULKAN
layout(push_constant) uniform Constants { uint from_sun; };
#else
layout(binding = 0) uniform Constants { uint from_sun; };
#define gl_VertexIndex gl_VertexID
#define gl_InstanceIndex (gl_InstanceID + gl_BaseInstance)
#endif
layout(location = 0) out vec3 world;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec3 shadow_position;
layout(location = 3) out vec2 uv;
layout(location = 4) flat out int object;

const float TAU = 6.2831853;
const ivec2 CELLS = ivec2(180, 24);
const vec3 EYE = vec3(0.0, 2.7, 8.6), SUN = vec3(-0.6, 0.64, 0.48);

// The knot winds around a ring, at the distance `away`.
vec3 curve(float t, float away) {
    float reach = 1.15 + away * cos(5.0 * t);
    vec3 flat_knot = vec3(reach * sin(2.0 * t), reach * cos(2.0 * t), away * sin(5.0 * t));
    return vec3(0.0, 1.75, 0.0) + mat3(0.92, 0.0, 0.39, 0.0, 1.0, 0.0, -0.39, 0.0, 0.92) * flat_knot;
}

// A point as seen from `eye`: right, down and ahead.
vec3 look(vec3 eye, vec3 point) {
    vec3 ahead = normalize(vec3(0.0, 1.3, 0.0) - eye), right = normalize(cross(ahead, vec3(0.0, 1.0, 0.0)));
    return (point - eye) * mat3(right, cross(ahead, right), ahead);
}

void main() {
    int cell = gl_VertexIndex / 6, corner = gl_VertexIndex % 6;
    uv = vec2(cell / CELLS.y + (0x16 >> corner & 1), cell % CELLS.y + (0x34 >> corner & 1)) / vec2(CELLS);
    object = gl_InstanceIndex;
    vec2 turn = TAU * uv;
    if (object == 0) {
        normal = vec3(0.0, 1.0, 0.0);
        world = vec3(80.0 * uv.x - 40.0, 0.0, 5.0 - 45.0 * uv.y);
    } else if (object == 1) {
        vec3 along = normalize(curve(turn.x + 0.01, 0.42) - curve(turn.x - 0.01, 0.42)), centre = curve(turn.x, 0.42);
        vec3 side = normalize(centre - curve(turn.x, 0.0));
        normal = side * sin(turn.y) + cross(side, along) * cos(turn.y);
        world = centre + 0.25 * normal;
    } else {
        float angle = 2.4 * float(object), radius = 0.22 + 0.42 * fract(0.43 * float(object));
        normal = vec3(sin(turn.x) * sin(0.5 * turn.y), cos(0.5 * turn.y), cos(turn.x) * sin(0.5 * turn.y));
        world = vec3(1.15 * sin(angle), 0.0, 0.74 * cos(angle)) * (2.1 + 0.11 * float(object)) + radius * (normal + vec3(0.0, 1.0, 0.0));
    }
    const vec3 SUN_SCALE = vec3(1.0 / 6.0, 1.0 / 6.0, 1.0 / 40.0);
    shadow_position = look(20.0 * SUN, world + 0.07 * normal) * SUN_SCALE;
    vec3 seen = look(EYE, world);
    gl_Position = from_sun != 0 ? vec4(look(20.0 * SUN, world) * SUN_SCALE, 1.0) : vec4(seen.xy * vec2(1.7, 3.4), seen.z - 1.0, seen.z);
}
