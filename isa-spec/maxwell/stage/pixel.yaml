# A pixel's inputs, its samples, and killing it.
#
# The hardware interpolates every attribute linearly on the screen, and a perspective one arrives divided by w. So the
# shader multiplies it by the reciprocal of a[0x7c], which is 1/w. Where the translator sees that, the two cancel.
state:
  # Two bits for each word: `FLAT`, `PERSPECTIVE` or `LINEAR`.
  input_modes: "[u32; 16]"
  flat_shading: bool
  two_sided: bool
  sprites_rise: bool
  per_sample: bool
  samples: u32
  # Whether the header asks for a ticket for fragment shader interlock.
  takes_ticket: bool

registers:
  # For z and then for 1/w: the value at the pixel's centre, and its slopes along x and y.
  depth_planes: "[u32; 6]"

encodings:
  INTERPOLATE:
    extends: PLAIN
    fields:
      {rb: 20..=27, offset: 28..=37, indexed: 38, rc: 39..=46, pc_in: 47..=50, sat: 51, sample: 52..=53, mode: 54..=55}
    valid: sample != 3 && (indexed || ra == RZ)
    values: {slot_b: 0}
    operands:
      attribute: InterpolatedAttribute
      b: "Gpr { code: rb }"
      c: "Gpr { code: rc, optional: true }"
      pc_in: "Predicate { code: pc_in, optional: !indexed }"

kinds:
  InterpolatedAttribute:
    print: |
      print!("a[");
      if indexed { print_register(ra) } else { print!("{offset:#x}") }
      print!("]");
    read: if indexed { r[ra] } else { offset }

instructions:
  # `b` is the multiplier, and `c` the offset from the pixel's centre.
  IPA:
    encoding: {INTERPOLATE: 0xe000}
    operands: "d: Out<f32>, attribute: u32, b: u32, c: u32, pc_in: bool"
    print: |
      let (modes, samples) = ([".PASS", "", ".CONSTANT", ".SC"], ["", ".CENTROID", ".OFFSET"]);
      syntax([on(indexed, ".IDX"), modes[mode], samples[sample], on(sat, ".SAT")])
    does: |
      if program_stage != ProgramStage::Pixel { refuse(NO_PIXEL); }
      if !pc_in { refuse("the meaning of its predicate is not known"); }
      d = f32::from_bits(access_attribute(Access::Interpolate, mode | sample << 2, attribute, 0, b, c));

  # `address` names a sample. With no mode it gives their number.
  PIXLD:
    encoding: {MEMORY: 0xefe8}
    fields: {offset: 20..=27 as i32, mode: 31..=33, extra: 45..=47}
    values: {offset_bits: 8}
    valid: mode < 6
    operands: "d: Out<u32>, extra: Out<bool>, address: u32"
    print: syntax([["", ".COVMASK", ".COVERED", ".OFFSET", ".CENTROID_OFFSET", ".MY_INDEX"][mode]])
    does: |
      if program_stage != ProgramStage::Pixel { refuse(NO_PIXEL); }
      let coverage = load_input(true, StageInput::SampleMask, 0);
      let own = if per_sample { load_input(true, StageInput::SampleIndex, 0) } else { 0 };
      let is_whole = coverage == 0 || bit_count(coverage) == samples;
      extra = mode == 2 && bit(coverage, address);
      d = match mode {
          0 => samples,
          1 => coverage,
          2 => 0 - extra as u32,
          3 => sample_offset(address),
          4 => if is_whole { 0 } else { sample_offset(find_lsb(coverage)) },
          _ => own,
      };

  # The thread goes on as a helper.
  KIL:
    encoding: {LEAVE: 0xe330}
    fields: {_unused: 51}
    operands: "test: bool"
    does: |
      demote(test);
      alive = alive & !test;

functions: |
  const NO_PIXEL: &str = "it belongs to a pixel shader";

  const FLAT: u32 = 1;
  const PERSPECTIVE: u32 = 2;
  const LINEAR: u32 = 3;

  /// The slopes are taken here, where every quad is whole.
  fn start_pixel() {
      alive = load_input(true, StageInput::Covered, 0) != 0;
      for i in 0..2 {
          let own = f32::from_bits(load_input(true, StageInput::Position, 2 + i));
          depth_planes[3 * i] = load_input(true, StageInput::Centre, 2 + i);
          for axis in 0..2 { depth_planes[3 * i + 1 + axis] = derivative(axis, own).to_bits(); }
      }
  }

  /// The low 12 bits of each half of an offset are signed, and count 4,096ths of a pixel. nouveau's table of samples keeps
  /// something else above them, and its code gives those words to `IPA` as they are.
  fn distance(offset: u32, axis: u32) -> f32 {
      fmul(i32_to_f32(bits(offset as i32, 16 * axis, 12)), 0.000244140625)
  }

  /// From Vulkan's standard sample locations, with a digit for each sample, in 16ths of a pixel from its corner.
  fn sample_offset(index: u32) -> u32 {
      let (across, down) = match samples {
          2 => (0x4cu64, 0x4cu64),
          4 => (0xa2e6u64, 0xea62u64),
          8 => (0xfb13_5d79u64, 0x1f7d_39b5u64),
          16 => (0x1ef0_2486_bda3_c579u64, 0x0f48_c21e_3bd6_7a59u64),
          _ => (8u64, 8u64),
      };
      let shift = 4 * (index & samples - 1);
      let (x, y) = (low(across >> shift) & 15, low(down >> shift) & 15);
      (x - 8 << 8) & 0xffff | y - 8 << 24
  }

  /// A host has no position at the centroid, so that of the centre stands for it, or that of the sample that is shaded.
  fn pixel_position(axis: u32, is_offset: bool, offset: u32) -> f32 {
      let first = 3 * (axis - 2);
      if !is_offset {
          f32::from_bits(load_input(true, StageInput::Position, axis))
      } else if axis < 2 {
          fadd(f32::from_bits(load_input(true, StageInput::Centre, axis)), distance(offset, axis))
      } else {
          let across = fma(f32::from_bits(depth_planes[first + 1]), distance(offset, 0), f32::from_bits(depth_planes[first]));
          fma(f32::from_bits(depth_planes[first + 2]), distance(offset, 1), across)
      }
  }

  /// With sample shading, the centroid is the sample.
  fn parameter_value(word: u32, mode: u32, sample: u32, offset: u32) -> f32 {
      let (slot, linear) = (input_place(word) - 1, mode == LINEAR);
      let spot = if sample == 0 { PixelSpot::Centre } else if per_sample { PixelSpot::Sample } else { PixelSpot::Centroid };
      if input_place(word) == 0 {
          f32::from_bits(default_word(word))
      } else if mode == FLAT {
          f32::from_bits(vertex_value(true, slot, 0))
      } else if sample == 2 {
          interpolate_at(true, slot, linear, distance(offset, 0), distance(offset, 1))
      } else {
          interpolate(true, slot, linear, spot)
      }
  }

  /// `how` holds the instruction's mode, and above that its sample. `.SC` follows the shade model.
  fn interpolate_word(word: u32, how: u32, multiplier: f32, offset: u32) -> f32 {
      let (operation, sample) = (how & 3, how >> 2);
      let is_constant = operation == 2 || operation == 3 && flat_shading;
      let multiplies = operation & 1 == 1 && !is_constant;
      let is_sprite = is_in_run(word, POINT_COORDINATES, 2);
      let is_given = is_sprite || word == FRONT_FACE || is_in_run(word, POSITION, 4) || word == PRIMITIVE_ID && input_place(word) == 0;
      let mode = if is_constant || is_given { FLAT } else { bits(input_modes[word / 16], 2 * (word % 16), 2) };
      let faces_front = load_input(true, StageInput::FrontFacing, 0);
      let value = if !is_given {
          let has_back = two_sided && is_in_run(word, COLOURS, 8);
          let front = parameter_value(word, mode, sample, offset);
          if has_back && faces_front == 0 { parameter_value(word + BACK_COLOURS - COLOURS, mode, sample, offset) } else { front }
      } else if is_sprite {
          let coordinate = f32::from_bits(load_input(true, StageInput::PointCoordinate, word - POINT_COORDINATES));
          if word != POINT_COORDINATES && sprites_rise { fsub(1.0, coordinate) } else { coordinate }
      } else if word == FRONT_FACE {
          f32::from_bits(0 - faces_front)
      } else if word == PRIMITIVE_ID {
          f32::from_bits(primitive_id())
      } else {
          pixel_position(word - POSITION, sample == 2, offset)
      };
      let is_divided = mode != FLAT && mode != LINEAR;
      let inverse_w = pixel_position(3, sample == 2, offset);
      if is_divided && multiplies && is_seen_as_reciprocal(multiplier, inverse_w) {
          value
      } else {
          let linear = if is_divided { fmul(value, inverse_w) } else { value };
          if multiplies { fmul(linear, multiplier) } else { linear }
      }
  }

  /// NVN's interlock waits on a counter until it shows the warp's ticket, and then adds to it. The host orders the
  /// pixels here, so every ticket is 0, and its counter stays 0. Bank 0 has that counter's address.
  fn is_ticket_counter(address: u64) -> bool {
      takes_ticket && address == read_constant::<u64>(0, 0x650)
  }
