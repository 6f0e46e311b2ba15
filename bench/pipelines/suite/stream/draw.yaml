groups: [32, 1, 1]
constants: [8192, 0.75]
bindings:
  0: {bytes: 131072, fill: reals}
  1: {bytes: 131072, fill: reals}
  2: {bytes: 131072, fill: zeros}
full:
  groups: [32768, 1, 1]
  constants: [8388608, 0.75]
  bindings:
    0: {bytes: 134217728}
    1: {bytes: 134217728}
    2: {bytes: 134217728}
