#version 460
#extension GL_GOOGLE_include_directive : require
// Each instance is a shell above the one before.
#include "../attributes.glsl"
#define VARYING out
#include "../surface.glsl"

void main() {
    precise vec3 raised = position + normal * (float(gl_InstanceIndex) / 512.0);
    world = raised;
    world_normal = normal;
    uv = coordinates;
}
