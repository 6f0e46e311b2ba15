#version 460
// Mixes four words for many rounds, and divides the hash into a bucket and a tag.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uvec4 keys[]; };
layout(binding = 1) writeonly buffer Out { uvec2 places[]; };
layout(push_constant) uniform Constants { uint rounds; uint buckets; };

uint rotate(uint x, uint by) { return x << by | x >> (32 - by); }

void main() {
    uvec4 s = keys[gl_GlobalInvocationID.x];
    for (uint i = 0; i < rounds; i++) {
        s.x += s.y; s.w = rotate(s.w ^ s.x, 16);
        s.z += s.w; s.y = rotate(s.y ^ s.z, 12);
        s.x += s.y; s.w = rotate(s.w ^ s.x, 8);
        s.z += s.w; s.y = rotate(s.y ^ s.z, 7) * 0x85ebca6b + i;
    }
    places[gl_GlobalInvocationID.x] = uvec2(s.x % buckets, s.y / buckets);
}
