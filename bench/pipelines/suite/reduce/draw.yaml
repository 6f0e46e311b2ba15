groups: [48, 1, 1]
bindings:
  0: {bytes: 393216, fill: words}
  1: {bytes: 192, fill: zeros}
full:
  groups: [49152, 1, 1]
  bindings:
    0: {bytes: 402653184}
    1: {bytes: 196608}
