groups: [4, 1, 1]
colours: [rgba32_float]
bindings:
  0: {kind: storage_buffer, fill: words}
  1: {kind: storage_buffer, fill: zeros}
