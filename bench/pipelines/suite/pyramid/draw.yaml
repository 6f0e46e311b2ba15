groups: [8, 8, 1]
constants: [128, 4]
bindings:
  0: {bytes: 65536, fill: reals}
  1: {bytes: 24576, fill: zeros}
full:
  groups: [256, 256, 1]
  constants: [4096, 4]
  bindings:
    0: {bytes: 67108864}
    1: {bytes: 25165824}
