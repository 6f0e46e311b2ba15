mesh: field
topology: patches
patch: 3
constants: [3]
colours: [rgba8_unorm]
depth: true
size: [256, 192]
bindings:
  0: {stock: frame}
  1: {stock: heights}
full: {size: [1280, 720], constants: [24]}
