mesh: still_life
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: bricks}
full: {size: [1280, 720], instances: 24}
