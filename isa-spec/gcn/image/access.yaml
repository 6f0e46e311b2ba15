# Which registers are an image instruction's coordinates. GCN has no DIM: the T#'s type gives the axes, and DA says
# whether a layer follows them. Where the shader picks its T#, the instruction is translated once for each kind of image.
registers:
  # The first is what RDNA2's DIM would be. A register on its own would count as a mode, which loops must not change.
  image_shape: "[u32; 2]"

instructions:
  # shadPS4 gives these names and numbers, and runs none of them.
  IMAGE_{fetch}_G16:
    for:
      fetch: [
        SAMPLE, SAMPLE_CL, SAMPLE_D, SAMPLE_D_CL, SAMPLE_L, SAMPLE_B, SAMPLE_B_CL, SAMPLE_LZ,
        SAMPLE_C, SAMPLE_C_CL, SAMPLE_C_D, SAMPLE_C_D_CL, SAMPLE_C_L, SAMPLE_C_B, SAMPLE_C_B_CL, SAMPLE_C_LZ,
        SAMPLE_O, SAMPLE_CL_O, SAMPLE_D_O, SAMPLE_D_CL_O, SAMPLE_L_O, SAMPLE_B_O, SAMPLE_B_CL_O, SAMPLE_LZ_O,
        SAMPLE_C_O, SAMPLE_C_CL_O, SAMPLE_C_D_O, SAMPLE_C_D_CL_O, SAMPLE_C_L_O, SAMPLE_C_B_O, SAMPLE_C_B_CL_O, SAMPLE_C_LZ_O,
        GATHER4, GATHER4_CL,
      ]
    encoding: {MIMG: 0xa0 + fetch + (fetch >= 20) as u32}
    only: Ps4Pro
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    refused: no source says what it does

functions: |
  /// A T#'s type without its layers. One that is no image's counts as a plane's.
  fn shape_family(kind: u32) -> u32 {
      if kind < 8 { SHAPE_PLANE } else { bits(0x6610_3210u32, 4 * (kind & 7), 4) }
  }

  const fn with_layers(shape: u32) -> u32 {
      if da { [SHAPE_LINE_ARRAY, SHAPE_PLANE_ARRAY, SHAPE_VOLUME, SHAPE_CUBE, 0, 0, SHAPE_MULTISAMPLED + 1][shape] } else { shape }
  }

  /// The address registers that the text shows, which are those of a 2D image.
  fn plane_address_words() -> u32 {
      let position = if coordinates { 2 + da as u32 } else { 0 } + level as u32;
      extras + if gradients == Gradients::None { 0 } else { 4 } + if a16 { (position + 1) / 2 } else { position }
  }

  /// A gather of integers starts from the texel that a point filter takes, half a texel late. Mesa's shaders make up for that.
  fn gathered_place(texture: Texture, place: Place, level: u32) -> Place {
      let (steps, mut position) = (texel_steps(texture, level), place.position);
      if texel_type(texture.format) != 0 {
          for axis in 0..2 { position[axis] = fadd(position[axis], fmul(steps[axis], 0.5)); }
      }
      Place { position, ..place }
  }
