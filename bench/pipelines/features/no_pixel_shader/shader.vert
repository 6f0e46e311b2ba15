#version 460
layout(location = 0) in vec4 position;
void main() {
    gl_Position = vec4(position.xy * 2.0 - 1.0, position.z, 1.0);
}
