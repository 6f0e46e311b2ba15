groups: [128, 1, 1]
bindings:
  0: {bytes: 131072, fill: words}
  1: {bytes: 131072, fill: zeros}
full:
  groups: [131072, 1, 1]
  bindings:
    0: {bytes: 134217728}
    1: {bytes: 134217728}
