count: 3
constants: [48, 0.06]
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: lamps, format: rgba32f}
full: {size: [1280, 720]}
