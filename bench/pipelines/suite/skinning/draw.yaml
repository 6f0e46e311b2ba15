groups: [64, 1, 1]
constants: [4096]
bindings:
  0: {bytes: 131072, fill: reals, words_every: 4}
  1: {bytes: 12288, fill: reals}
  2: {bytes: 131072, fill: zeros}
full:
  groups: [65536, 1, 1]
  constants: [4194304]
  bindings:
    0: {bytes: 134217728}
    2: {bytes: 134217728}
