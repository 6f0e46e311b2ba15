mesh: still_life
first_vertex: 5
constants: [32, 0.06]
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: bricks}
  2: {stock: relief, format: rgba32f}
full: {size: [1280, 720]}
