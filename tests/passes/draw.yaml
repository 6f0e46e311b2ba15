# The job of a case with `guest: vertex` or `guest: pixel`. The case's code takes that shader's place.
isa: rdna2
targets:
  frame: {format: rgba32_float, size: [8, 8]}
draws:
  - vertex: {code: feeder.bin, wave: 32}
    colours: [frame]
    count: 3
    # A vertex of a list would have a primitive id.
    topology: triangle_strip
