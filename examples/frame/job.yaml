# Draws a shadow map, and then a frame that samples it. The code is frame.vert and frame.frag, through glslang and then
# `aco-compile -w 64`, which is in tools/.
isa: rdna2
memory:
  shadow_map: {address: 0x10000000, size: 0x400000}
  # At 0, the T# of the shadow map. At 0x50, an S# that is bilinear and compares by "less".
  descriptors: {address: 0x800000001000, file: descriptors.bin}
targets:
  shadow: {format: d32_float, size: [1024, 1024], store: {address: 0x10000000, row_bytes: 4096}}
  frame: {format: rgba8_unorm, size: [1024, 512], samples: 4, clear: [0.075, 0.09, 0.14, 1]}
  depths: {format: d32_float, size: [1024, 512], samples: 4}
draws:
  # User data: the scratch base, the base vertex, the first instance, and `from_sun`.
  - vertex: {code: frame.vs.bin, wave: 64, user_data: [0, 0, 0, 1, 1]}
    depth: shadow
    depth_test: less
    count: 25920
    instances: 13
  - vertex: {code: frame.vs.bin, wave: 64, user_data: [0, 0, 0, 0, 0]}
    pixel:
      code: frame.ps.bin
      wave: 64
      user_data: [0, 0, 0x1000] # the scratch base, and the low half of the descriptors' address
      attributes: [{parameter: 0}, {parameter: 1}, {parameter: 2}, {parameter: 3, flat: true}]
      exports: [float16]
    colours: [frame]
    depth: depths
    depth_test: less
    count: 25920
    instances: 14
