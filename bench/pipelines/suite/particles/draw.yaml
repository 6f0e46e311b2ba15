groups: [64, 1, 1]
constants: [0.0625]
bindings:
  0: {bytes: 262144, fill: reals}
  1: {bytes: 262144, fill: zeros}
  2: {bytes: 1048576, fill: zeros}
full:
  groups: [65536, 1, 1]
  bindings:
    0: {bytes: 268435456}
    1: {bytes: 268435456}
