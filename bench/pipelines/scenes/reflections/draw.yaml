mesh: still_life
first_vertex: 5
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: surroundings, format: rgba32f}
  2: {stock: paints}
full: {size: [1280, 720]}
