groups: [8, 8, 1]
constants: [128, 1024]
# Floats decide which bits are set.
outliers: 0.002
bindings:
  0: {bytes: 65536, fill: reals}
  1: {bytes: 16384, fill: reals}
  2: {bytes: 8192, fill: zeros}
full:
  groups: [256, 256, 1]
  constants: [4096, 1024]
  bindings:
    0: {bytes: 67108864}
    2: {bytes: 8388608}
