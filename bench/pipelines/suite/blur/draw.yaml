groups: [16, 16, 1]
constants: [0.0078125]
bindings:
  0: {size: 128, levels: 1}
  1: {size: 128, fill: zeros}
  2: {clamp: true}
full:
  groups: [512, 512, 1]
  constants: [0.000244140625]
  bindings:
    0: {size: 4096}
    1: {size: 4096}
