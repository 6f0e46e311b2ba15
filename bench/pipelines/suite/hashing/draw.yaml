groups: [16, 1, 1]
constants: [64, 1000003]
bindings:
  0: {bytes: 65536, fill: words}
  1: {bytes: 32768, fill: zeros}
full:
  groups: [16384, 1, 1]
  bindings:
    0: {bytes: 67108864}
    1: {bytes: 33554432}
