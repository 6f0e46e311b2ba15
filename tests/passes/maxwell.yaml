# The job of a case with `guest: maxwell`.
isa: maxwell
code: code.bin
workgroup: [32, 1, 1]
groups: [1, 1, 1]
lds: 1024
memory:
  constants: {address: 0x10000, size: 0x100}
banks: {1: constants}
