mesh: still_life
first_vertex: 5
clip_distances: 2
cull_distances: 1
constants: [0.1, -0.5, -0.8, 1.55, 0.3, -1.0, 0.1, 1.9, -1.0, 0.2, 0.3, 1.9]
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
full: {size: [1280, 720]}
