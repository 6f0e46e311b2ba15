#version 460
#extension GL_EXT_mesh_shader : require
layout(location = 0) in vec2 uv;
layout(location = 1) perprimitiveEXT flat in vec4 tint;
layout(location = 0) out vec4 result;
layout(location = 1) out uvec4 id;
void main() {
    result = tint + vec4(uv * 0.25, 0.0, 0.0);
    id = uvec4(gl_PrimitiveID, 255 - gl_PrimitiveID, 64, 1);
}
