groups: [256, 1, 1]
bindings:
  0: {bytes: 262144, fill: words}
  1: {bytes: 4096, fill: zeros}
full:
  groups: [262144, 1, 1]
  bindings:
    0: {bytes: 268435456}
    1: {bytes: 4194304}
