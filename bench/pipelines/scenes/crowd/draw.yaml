mesh: knot
instances: 16
constants: [4, 1.25]
cull: back
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
# 441 knots of 2,304 triangles make 1,016,064.
full: {size: [1280, 720], instances: 441, constants: [21, 0.625]}
