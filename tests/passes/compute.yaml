# The job of a case with `guest: compute`, which is the default. Vertex and pixel cases get its memory and user data too.
isa: rdna2
code: code.bin
wave: 32
workgroup: [32, 1, 1]
groups: [1, 1, 1]
lds: 1024
memory:
  a: {address: 0x10000, size: 0x1000}
  b: {address: 0x20000, size: 0x1000}
  c: {address: 0x30000, size: 0x1000}
user_data: [
  0x10000, 0, 0x1000, 0x31016fac,                         # s[0:3] is a buffer descriptor of a,
  0x20000, 0, 0x1000, 0x31016fac,                         # and s[4:7] of b.
  0x10000, 0,                                             # s[8:9] points to a,
  0x20000, 0,                                             # and s[10:11] to b.
  0, 0, 0, 0,                                             # s[12:15] is a sampler.
  0x100, 0xc1600000, 0x8000c00f, 0x90000fac, 0, 0, 0, 0,  # s[16:23] is a linear image of 64 x 4 floats in a,
  0x300, 0xc1600000, 0x8000c00f, 0x90000fac, 0, 0, 0, 0,  # and s[24:31] one in c. The group ids follow, from s32.
]
