mesh: inside_out
first_vertex: 5
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
full: {size: [1280, 720]}
