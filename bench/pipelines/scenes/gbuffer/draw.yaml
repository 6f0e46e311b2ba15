mesh: still_life
first_vertex: 5
constants: [7]
colours: [rgba8_unorm, rgba8_unorm, rgba8_unorm, rgba32_uint]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: bricks}
  2: {stock: relief, format: rgba32f}
full: {size: [1280, 720]}
