# Image instructions that name a texel. One outside the image loads as zeros before DST_SEL, and is not written.
instructions:
  IMAGE_LOAD{mip}{packing}:
    for:
      mip: ["", _MIP]
      packing, code, mip_step: {"": [0, 1], _PCK: [2, 2], _PCK_SGN: [3, 2]}
    encoding: {MIMG: code + mip * mip_step}
    values: {level: mip == _MIP}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    does: |
      if code == 0 { load_image(srsrc, level) } else { load_packed_image(srsrc, level, packing == _PCK_SGN) }

  # It takes one channel of four samples. No measurement says which four, unless the first is a multiple of 4.
  IMAGE_MSAA_LOAD:
    encoding: {MIMG: 0x80}
    generations: {Gcn: ~}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    does: |
      let texture = open_texture(srsrc, true);
      refuse_if(texture.exists && texture.kind < SHAPE_MULTISAMPLED, "its image has no samples");
      let at = texel_at(texture, false);
      if at.when && at.level & 3 != 0 { refuse("its first sample is no multiple of 4"); }
      let mut samples = [0u32; 4];
      for i in 0..4 {
          let when = at.when && at.level + i < texture.samples;
          if bit(dmask, i) { samples[i] = load_texel(texture, Texels { when, level: at.level + i, ..at })[0]; }
      }
      write_channels(texture, samples, dmask, texel_type(texture.format));

  IMAGE_STORE{mip}{packing}:
    for:
      mip: ["", _MIP]
      packing: {"": 8, _PCK: 10}
    encoding: {MIMG: packing + mip}
    values: {level: mip == _MIP}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    does: store_image(srsrc, level, packing == _PCK);

  # A cube counts its faces as layers. Past the last level, every size is 0. With a DIM that has no layers, only a volume
  # has a third size (measured).
  IMAGE_GET_RESINFO:
    encoding: {MIMG: 0x0e}
    values: {coordinates: false, level: true}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    does: |
      let texture = decode_texture(srsrc);
      let mip = address_item(0, 0, a16, false);
      let mut size = size_at(texture, mip);
      if texture.kind == SHAPE_LINE_ARRAY {
          size[1] = texture.layers;
      } else if has_layers(texture.kind) {
          size[2] = texture.layers;
      }
      if texture.kind == SHAPE_VOLUME {
          size[2] -= min(size[2], texture.first_slice);
      } else if dim != SHAPE_VOLUME && !has_layers(dim) {
          size[2] = 0;
      }
      if !texture.exists || mip >= texture.levels { size = [0; 3]; }
      write_channels(texture, [size[0], size[1], size[2], if texture.exists { texture.levels } else { 0 }], dmask, 1);

  IMAGE_ATOMIC_{update}:
    for:
      update, code, operation:
        SWAP: [0x0f, "AtomicOp::Exchange"]
        CMPSWAP: [0x10, "AtomicOp::CompareExchange"]
        ADD: [0x11, "AtomicOp::Add"]
        SUB: [0x12, "AtomicOp::Sub"]
        RSUB: [0x13, "AtomicOp::ReverseSub"]
        SMIN: [0x14, "AtomicOp::SMin"]
        UMIN: [0x15, "AtomicOp::UMin"]
        SMAX: [0x16, "AtomicOp::SMax"]
        UMAX: [0x17, "AtomicOp::UMax"]
        AND: [0x18, "AtomicOp::And"]
        OR: [0x19, "AtomicOp::Or"]
        XOR: [0x1a, "AtomicOp::Xor"]
        INC: [0x1b, "AtomicOp::Increment"]
        DEC: [0x1c, "AtomicOp::Decrement"]
        FCMPSWAP: [0x1d, "AtomicOp::FCompareExchange"]
        FMIN: [0x1e, "AtomicOp::FMin"]
        FMAX: [0x1f, "AtomicOp::FMax"]
    where: update != RSUB || generation == Gcn
    encoding: {MIMG: code}
    values:
      data: match update { CMPSWAP | FCMPSWAP => ImageData::Swap, _ => ImageData::Atomic }
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    does: update_image(srsrc, operation, data == ImageData::Swap);

functions: |
  /// An sRGB channel is read as UNORM, and a fraction under a shared exponent as USCALED.
  fn image_element(texture: Texture) -> ElementFormat {
      let format = specialize(texture.format);
      let mut is_own = [false; PLAIN_RUNS];
      for i in BUFFER_RUNS..PLAIN_RUNS { is_own[i] = format == FORMAT_RUNS[i].0; }
      let mut element = element_layout(format);
      for from_last in 0..PLAIN_RUNS - BUFFER_RUNS {
          let i = PLAIN_RUNS - 1 - from_last;
          let (_, _, _, widths, number) = FORMAT_RUNS[i];
          if is_own[i] { element = ElementFormat { widths, number: if number == TexelNumber::Srgb { 0 } else { number as u32 } }; }
      }
      element
  }

  fn decode_texel(texture: Texture, words: [u32; 4]) -> [u32; 4] {
      let format = specialize(texture.format);
      decode_channels(image_element(texture), is_plain_srgb(format), has_shared_exponent(format), words)
  }

  /// The texel that the address registers name, for the lanes in which it exists.
  fn texel_at(texture: Texture, has_level: bool) -> Texels {
      run_at(texture, has_level, 1, false)
  }

  /// Whether the host keeps a load or a store inside the width, the height and the layers, so the shader need not.
  fn host_checks_range(texture: Texture, usage: ImageUse) -> bool {
      surely(bit(image_conversion(texture.words, usage), 3) && !texture.by_texels)
  }

  /// As `texel_at`, if the `length` texels of its row from there all exist.
  ///
  /// An image with no layers has only slice 0, and a line ignores y (measured).
  fn run_at(texture: Texture, has_level: bool, length: u32, host_checks: bool) -> Texels {
      let has_sample = dim >= SHAPE_MULTISAMPLED;
      let count = coordinate_count() - has_sample as u32;
      let mut given = [0u32; 3];
      for i in 0..3 { if i < count { given[i] = address_item(0, i, a16, false); } }
      let shape = texture.shape;
      let position = [given[0], if shape & 3 == 0 { 0 } else { given[1] }, if shape == SHAPE_VOLUME { given[2] } else { 0 }];
      let is_second = shape == SHAPE_LINE_ARRAY || shape == 0 && dim == SHAPE_LINE_ARRAY;
      let layer = if is_second { given[1] } else if shape == SHAPE_VOLUME { 0 } else { given[2] };
      let multisampled = shape >= SHAPE_MULTISAMPLED;
      let level = if has_level && !multisampled { address_item(0, coordinate_count(), a16, false) } else { 0 };
      let sample = if has_sample && multisampled { address_item(0, count, a16, false) } else { 0 };
      let size = size_at(texture, level);
      let room = [size[0] - min(size[0], length - 1), size[1], size[2] - min(size[2], texture.first_slice)];
      let in_row = host_checks || position[0] < room[0];
      let in_plane = host_checks || position[1] < room[1];
      let in_volume = surely(shape != SHAPE_VOLUME && texture.first_slice == 0) || position[2] < room[2];
      let in_array = host_checks && surely(has_layers(shape)) || layer < texture.layers;
      let in_chain = if surely(level == 0) { specialize(texture.levels != 0) } else { level < texture.levels };
      let is_inside = in_row & in_plane & in_volume & (in_array & in_chain & (sample < texture.samples));
      let (at, position) = (texels_of(texture), [position[0], position[1], position[2] + texture.first_slice]);
      Texels { when: at.when & is_inside, position, layer, level: level | sample, ..at }
  }

  fn load_texel(texture: Texture, at: Texels) -> [u32; 4] {
      load_unchecked_texel(texture, at, true)
  }

  /// Outside the image, a host that checks the range gives 1 for a fourth channel that the format lacks.
  fn load_unchecked_texel(texture: Texture, at: Texels, is_inside: bool) -> [u32; 4] {
      let (wants_raw, selectors) = (bit(image_conversion(texture.words, ImageUse::Load), 1), selectors_of(texture));
      let mut channels = [0u32; 4];
      let is_plain = specialize(is_convertible(texture.format));
      if (wants_raw || texture.by_texels) && is_plain {
          let (words, element) = (image_load(Texels { raw: true, storable: true, ..at }), image_element(texture));
          for i in 0..4 { channels[i] = unpack_channel(element, words, bits(selectors, 3 * i, 3)); }
      } else if texture.by_texels || surely(lacks_view(texture.format)) {
          channels = swizzle_texel(decode_texel(texture, image_load(Texels { raw: true, storable: true, ..at })), selectors, 0);
      } else {
          let (texels, storable) = (texel_type(texture.format), !wants_raw && !surely(!is_plain));
          channels = image_load(Texels { texels, storable, ..at });
          if !surely(is_plain && image_element(texture).widths >> 24 != 0) && !is_inside { channels[3] = 0; }
          channels = swizzle_texel(channels, selectors, texels);
      }
      channels
  }

  fn load_image(words: [u32; 8], has_level: bool) {
      let texture = open_texture(words, true);
      let host_checks = host_checks_range(texture, ImageUse::Load);
      let at = above_min_lod(texture, run_at(texture, has_level, 1, host_checks));
      let is_inside = !host_checks || texel_at(texture, has_level).when;
      write_channels(texture, load_unchecked_texel(texture, at, is_inside), dmask, texel_type(texture.format));
  }

  /// A load finds no texel in a level below the T#'s MIN_LOD, as under `VK_EXT_image_view_min_lod`.
  fn above_min_lod(texture: Texture, at: Texels) -> Texels {
      let least = field_of(texture.words, field_part(T_SHARP.min_lod, 8, 4));
      let is_clamped = specialize(texture.shape < SHAPE_MULTISAMPLED && least > texture.first_level);
      Texels { when: at.when && !(is_clamped && at.level < least - texture.first_level), ..at }
  }

  /// The texel for an instruction that needs its bits.
  fn as_raw(texture: Texture, at: Texels, converts: bool) -> Texels {
      let is_possible = specialize(if converts { is_convertible(texture.format) } else { is_decodable(texture.format) });
      refuse_if(texture.exists && !is_possible, "the texels of its image's format can only be sampled, or loaded converted");
      Texels { when: at.when & is_possible, raw: true, storable: true, ..at }
  }

  fn load_packed_image(words: [u32; 8], has_level: bool, signed: bool) {
      let texture = open_texture(words, true);
      let at = as_raw(texture, above_min_lod(texture, texel_at(texture, has_level)), false);
      let (mut texel, bytes) = (image_load(at), element_bytes(image_element(texture)));
      if signed && bytes < 4 { texel[0] = bits(texel[0] as i32, 0, 8 * bytes) as u32; }
      for i in 1..4 { if 4 * i >= bytes { texel[i] = 0; } }
      write_channels(texture, texel, dmask, 1);
  }

  /// The data of a store for one bit of DMASK.
  fn stored_channel(element: ElementFormat, index: u32) -> u32 {
      let place = bit_count(dmask & ((1 << index) - 1));
      let register = read_vgpr(vdata + if d16 { place / 2 } else { place }, false, Addressing::Direct);
      if d16 { channel_from_half(element, (register >> (place % 2 * 16)) as u16) } else { register }
  }

  /// A channel in memory takes the first register that would load it, and is 0 if there is none. But the second of two
  /// channels takes the register that selects W, if there is one (measured).
  fn store_image(words: [u32; 8], has_level: bool, packed: bool) {
      let texture = open_texture(words, true);
      let at = run_at(texture, has_level, 1, host_checks_range(texture, ImageUse::Store));
      let (at, element) = (as_raw(texture, at, !packed), image_element(texture));
      let selectors = if packed { CHANNELS_IN_ORDER } else { specialize(field_of(texture.words, T_SHARP.dst_sel)) };
      let (mut channels, mut has_w) = ([0u32; 4], false);
      for from_last in 0..4 {
          let i = 3 - from_last;
          if bit(dmask, i) {
              let value = stored_channel(element, i);
              has_w = has_w || bits(selectors, 3 * i, 3) == 7;
              for channel in 0..4 {
                  if bits(selectors, 3 * i, 3) == 4 + channel { channels[channel] = value; }
              }
          }
      }
      if !packed && has_w && (element.widths >> 8) - 1 < 0xff { channels[1] = channels[3]; }
      if packed {
          let bytes = element_bytes(element);
          if bytes < 4 { channels[0] = bits(channels[0], 0, 8 * bytes); }
          image_store(at, channels);
      } else if bit(image_conversion(texture.words, ImageUse::Store), 1) || texture.by_texels {
          image_store(at, pack_channels(element, channels));
      } else {
          image_store(Texels { raw: false, texels: texel_type(texture.format), ..at }, saturated_channels(element, channels));
      }
  }

  /// DMASK counts the words of data, and so says whether the texel has 32 or 64 bits.
  fn update_image(words: [u32; 8], operation: AtomicOp, compares: bool) {
      let texture = open_texture(words, true);
      let is_long = dmask == if compares { 15 } else { 3 };
      if !is_long && dmask != if compares { 3 } else { 1 } { refuse("its DMASK is not that of an atomic"); }
      let at = as_raw(texture, texel_at(texture, false), false);
      let fits = element_bytes(image_element(texture)) == if is_long { 8 } else { 4 };
      refuse_if(texture.exists && !fits, "its image's texels are not of the atomic's size");
      let at = Texels { when: at.when & fits, ..at };
      let denormals = bits(mode, if is_long { 6 } else { 4 }, 2);
      let a = atomic_operand(vdata, is_long);
      let b = if compares { atomic_operand(vdata + 1 + is_long as u32, is_long) } else { denormals as u64 };
      let old = if operation == AtomicOp::FCompareExchange && !bit(denormals, 0) {
          image_atomic(at, AtomicOp::FCompareExchangeFlushed, is_long, a, b)
      } else {
          image_atomic(at, operation, is_long, a, b)
      };
      if glc { write_channels(texture, [low(old), high(old), 0, 0], if is_long { 3 } else { 1 }, 1); }
  }

  fn atomic_operand(number: u32, is_long: bool) -> u64 {
      let upper = if is_long { read_vgpr(number + 1, false, Addressing::Direct) } else { 0 };
      pack(read_vgpr(number, false, Addressing::Direct), upper)
  }
