// What most vertex shaders hand on. VARYING is `in` or `out`.
layout(location = 0) VARYING vec3 world;
layout(location = 1) VARYING vec3 world_normal;
layout(location = 2) VARYING vec2 uv;
