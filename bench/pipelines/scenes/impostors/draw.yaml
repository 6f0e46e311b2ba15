count: 6
instances: 60
first_instance: 3
colours: [rgba8_unorm]
depth: true
size: [256, 192]
outliers: 0
bindings:
  0: {stock: frame}
  1: {stock: spheres}
full: {size: [1280, 720]}
