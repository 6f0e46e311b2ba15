groups: [32, 1, 1]
constants: [4096]
bindings:
  0: {bytes: 65536, fill: reals}
  1: {bytes: 16384, fill: reals}
  2: {bytes: 8192, fill: zeros}
full:
  groups: [32768, 1, 1]
  bindings:
    1: {bytes: 16777216}
    2: {bytes: 8388608}
