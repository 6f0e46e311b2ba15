mesh: ground
first_vertex: 5
constants: [7]
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: heights}
full: {size: [1280, 720]}
