# The graphics state as 48 words, which an extension may read as `pipeline[STAGE]`. The spec itself uses the named fields.
values:
  pipeline: pipeline_words()

functions: |
  const STAGE: u32 = 0;
  const OUTPUTS: u32 = 1;
  const COLOUR_FORMATS: u32 = 2;
  const COUNTS: u32 = 3;
  const PRIMITIVE: u32 = 4;
  const LACKS_SCRATCH: u32 = 5;
  const TARGETS: u32 = 8;
  const INPUTS: u32 = 16;

  const STAGE_NGG: u32 = ShaderStage::Ngg as u32;
  const STAGE_PIXEL: u32 = ShaderStage::Pixel as u32;

  const fn pipeline_words() -> [u32; 48] {
      let mut words = [0u32; 48];
      (words[STAGE], words[OUTPUTS]) = (shader_stage as u32, output_control | depth_control);
      (words[COUNTS], words[PRIMITIVE], words[LACKS_SCRATCH]) = (ngg_counts, ngg_primitive, lacks_scratch as u32);
      for i in 0..8 {
          let colour = colour_exports[i];
          words[COLOUR_FORMATS] |= colour.format << 4 * i;
          words[TARGETS + i] = colour.target << 8 | colour.taken << 12 | (colour.holds_integers as u32) << 16;
          for channel in 0..4 { words[TARGETS + i] |= colour.sources[channel] << 2 * channel; }
      }
      for i in 0..32 { words[INPUTS + i] = if shader_stage == ShaderStage::Pixel { input_controls[i] ^ i } else { 0 }; }
      words
  }
