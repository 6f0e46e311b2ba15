#version 460
#extension GL_GOOGLE_include_directive : require
// Each instance takes its place and colour from a storage buffer.
#include "../common.glsl"
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"
struct Instance { mat4 model; vec4 tint; };
layout(binding = 1) readonly buffer Instances { Instance instances[]; };
layout(location = 3) flat out vec3 tint;

void main() {
    Instance instance = instances[gl_InstanceIndex];
    world = transform(instance.model, position).xyz;
    world_normal = mat3(instance.model) * normal;
    uv = coordinates;
    tint = instance.tint.rgb;
    gl_Position = transform(frame.view_projection, world);
}
