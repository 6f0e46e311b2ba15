mesh: still_life
first_vertex: 5
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: to_shadow_map}
  2: {stock: shadow_map, clamp: true}
  3: {stock: bricks}
full: {size: [1280, 720]}
