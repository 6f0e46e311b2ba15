groups: [4, 4, 1]
constants: [64]
bindings:
  0: {bytes: 16384, fill: reals}
  1: {bytes: 16384, fill: reals}
  2: {bytes: 16384, fill: zeros}
full:
  groups: [64, 64, 1]
  constants: [1024]
  bindings:
    0: {bytes: 4194304}
    1: {bytes: 4194304}
    2: {bytes: 4194304}
