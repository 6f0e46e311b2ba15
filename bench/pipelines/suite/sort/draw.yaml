groups: [16, 1, 1]
bindings:
  0: {bytes: 32768, fill: words}
  1: {bytes: 32768, fill: zeros}
full:
  groups: [16384, 1, 1]
  bindings:
    0: {bytes: 33554432}
    1: {bytes: 33554432}
