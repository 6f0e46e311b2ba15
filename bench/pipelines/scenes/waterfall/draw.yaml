mesh: still_life
first_vertex: 5
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: bricks}
  2: {stock: many_lights}
  3: {stock: light_tiles}
full: {size: [1280, 720]}
