#version 460
#extension GL_GOOGLE_include_directive : require
// Four bones a vertex, from a uniform buffer.
#include "../common.glsl"
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"
layout(location = 4) in uvec4 joints;
layout(location = 5) in vec4 weights;
layout(binding = 1) uniform Bones { mat4 bones[16]; };

void main() {
    precise vec3 skinned = vec3(0.0);
    vec3 turned = vec3(0.0);
    for (int i = 0; i < 4; i++) {
        mat4 bone = bones[joints[i]];
        skinned += weights[i] * transform(bone, position).xyz;
        turned += weights[i] * (mat3(bone) * normal);
    }
    world = skinned;
    world_normal = normalize(turned);
    uv = coordinates;
    gl_Position = transform(frame.view_projection, skinned);
}
