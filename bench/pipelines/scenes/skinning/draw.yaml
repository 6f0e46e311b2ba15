mesh: tentacles
first_vertex: 5
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: bones}
full: {size: [1280, 720]}
