# Counts the Collatz steps of 1 to 64. code.bin is code.s, assembled.
isa: rdna2
code: code.bin
wave: 64
workgroup: [64, 1, 1]
groups: [1, 1, 1]
user_data: [0x0, 0x1, 256, 0x31016fac] # a buffer descriptor: 256 bytes at 0x100000000
memory:
  steps: {address: 0x100000000, size: 256}
