groups: [4, 4, 1]
constants: [64, 1024]
bindings:
  0: {bytes: 16384, fill: reals}
  1: {bytes: 16384, fill: reals}
  2: {bytes: 16384, fill: zeros}
full:
  groups: [128, 128, 1]
  constants: [2048, 1024]
  bindings:
    0: {bytes: 16777216}
    2: {bytes: 16777216}
