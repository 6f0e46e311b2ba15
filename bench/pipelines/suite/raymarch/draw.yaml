groups: [8, 8, 1]
constants: [64]
bindings:
  0: {bytes: 16384, fill: zeros}
full:
  groups: [256, 256, 1]
  constants: [2048]
  bindings:
    0: {bytes: 16777216}
