groups: [3, 2, 1]
colours: [rgba32_float]
bindings:
  0: {kind: uniform_buffer}
