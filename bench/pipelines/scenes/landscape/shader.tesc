#version 460
#extension GL_GOOGLE_include_directive : require
// Edges that are nearer the eye are cut more finely.
layout(vertices = 3) out;
layout(push_constant) uniform Constants { int detail; };
layout(location = 0) in vec3 places[];
layout(location = 1) in vec2 uvs[];
layout(location = 0) out vec3 place[];
layout(location = 1) out vec2 uv[];

void main() {
    place[gl_InvocationID] = places[gl_InvocationID];
    uv[gl_InvocationID] = uvs[gl_InvocationID];
    float nearness = places[(gl_InvocationID + 1) % 3].z + places[(gl_InvocationID + 2) % 3].z;
    gl_TessLevelOuter[gl_InvocationID] = float(detail) * (1.0 + nearness / 16.0);
    if (gl_InvocationID == 0) gl_TessLevelInner[0] = float(detail) * (1.0 + places[0].z / 8.0);
}
