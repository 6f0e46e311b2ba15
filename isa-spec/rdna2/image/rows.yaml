# Loads, stores and gathers of several texels of one row. LLVM has none but `image_gather4h`; their names and opcodes are
# those of AMD's machine-readable ISA.
instructions:
  # They read from x rounded down to a multiple of the count. They give zeros unless the texels from x itself all exist,
  # and fit one word together (measured).
  IMAGE_LOAD{mip}_{run}:
    for:
      mip: ["", _MIP]
      run, code, mip_step, count: {BY2: [0x42, 8, 2], BY4: [0x43, 8, 4], PCK2: [0x70, 3, 2], PCK4: [0x71, 3, 4]}
    encoding: {MIMG: code + mip * mip_step}
    values: {level: mip == _MIP}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    does: load_run(srsrc, level, count, code >= 0x70);

  # The `by` forms write from x itself, up to the end of its word (measured).
  IMAGE_STORE{mip}_{run}:
    for:
      mip: ["", _MIP]
      run, code, mip_step, count: {BY2: [0x52, 8, 2], BY4: [0x53, 8, 4], PCK2: [0x76, 3, 2], PCK4: [0x77, 3, 4]}
    encoding: {MIMG: code + mip * mip_step}
    values: {level: mip == _MIP}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    does: store_run(srsrc, level, count, code >= 0x70);

  # It takes one channel of the texels that `image_gather4h_pck` takes, under the S#'s address modes.
  IMAGE_GATHER4H:
    encoding: {MIMG: 0x61}
    values: {data: "ImageData::Gather", sampled: true}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    does: |
      sample_image(srsrc, ssamp, SampleForm { gathers: true, in_row: true, detail: Detail::Zero, .. });

  # The bits of the four texels around the position, one after another. They are clamped to the row whatever the S#
  # says. A row below the image, and texels of more than a word, give zeros (measured).
  IMAGE_GATHER4H_PCK:
    encoding: {MIMG: 0x62}
    values: {sampled: true}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    does: |
      let texture = open_texture(srsrc, true);
      refuse_if(texture.exists && texture.kind >= SHAPE_VOLUME, "it was measured only on 1D and 2D images");
      let (size, mut place) = (size_at(texture, 0), zero::<[f32; 2]>());
      for axis in 0..2 {
          if axis < coordinate_count() && axis <= texture.shape {
              let given = address_real(0, axis, a16, false);
              place[axis] = if counts_texels(texture, ssamp) { given } else { fmul(given, u32_to_f32(size[axis])) };
          }
      }
      let (anchor, row) = (floor(fsub(place[0], 0.5)), float_to_u32(fmin(fmax(place[1], 0.0), 65536.0)));
      let (at, width) = (as_raw(texture, texels_of(texture), false), 8 * element_bytes(image_element(texture)));
      let mut stream = [0u32; 4];
      for i in 0..4 {
          let x = fmin(fmax(fadd(anchor, i32_to_f32(i as i32 - 1)), 0.0), u32_to_f32(size[0] - 1));
          let when = at.when && row < size[1] && width <= 32;
          let texel = image_load(Texels { when, position: [float_to_u32(x), row, 0], ..at })[0];
          for word in 0..i + 1 { if i * width >> 5 == word { stream[word] |= texel << (i * width); } }
      }
      write_channels(texture, stream, dmask, 1);

  # It gave only zeros, for every mask and format that was measured.
  IMAGE_GATHER8H_PCK:
    encoding: {MIMG: 0x63}
    values: {sampled: true}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    does: write_channels(decode_texture(srsrc), [0; 4], dmask, 1);

functions: |
  fn load_run(words: [u32; 8], has_level: bool, count: u32, packed: bool) {
      let texture = open_texture(words, true);
      let at = above_min_lod(texture, run_at(texture, has_level, count, false));
      let element = image_element(texture);
      let (width, is_pair) = (8 * element_bytes(element), element.widths >> 8 != 0);
      let at = as_raw(texture, Texels { when: at.when && count * width <= 32, ..at }, !packed);
      refuse_if(texture.exists && !packed && count * width <= 32 && element.widths >> 16 != 0, "its image has over two channels");
      let mut channels = [0u32; 4];
      for i in 0..4 {
          if i < count {
              let texel = image_load(Texels { position: [at.position[0] & !(count - 1) | i, at.position[1], at.position[2]], ..at });
              if packed {
                  if dmask == 1 { channels[0] |= texel[0] << (i * width); }
              } else if at.when {
                  let [x, y] = [bits(selectors_of(texture), 0, 3), bits(selectors_of(texture), 3, 3)];
                  if !is_pair {
                      channels[i] = unpack_channel(element, texel, x);
                  } else if i < 2 {
                      channels[2 * i & 3] = unpack_channel(element, texel, x);
                      channels[2 * i + 1 & 3] = unpack_channel(element, texel, y);
                  }
              }
          }
      }
      write_channels(texture, channels, dmask, if packed { 1 } else { texel_type(texture.format) });
  }

  fn store_run(words: [u32; 8], has_level: bool, count: u32, packed: bool) {
      let texture = open_texture(words, true);
      let (at, element) = (as_raw(texture, texel_at(texture, has_level), !packed), image_element(texture));
      let (width, is_pair) = (8 * element_bytes(element), element.widths >> 8 != 0);
      let is_measured = count * width <= 32 && (packed || element.widths >> 16 == 0);
      refuse_if(texture.exists && !is_measured, "its texels do not fit one word, or have over two channels");
      let x = at.position[0];
      if packed && at.when && x & (count - 1) != 0 { refuse("its x is no multiple of its count of texels"); }
      let mut given = [0u32; 4];
      for i in 0..4 { if bit(dmask, i) { given[i] = stored_channel(element, i); } }
      for i in 0..4 {
          if i < count {
              let channels = if is_pair { [given[2 * i & 3], given[2 * i + 1 & 3], 0, 0] } else { [given[i], 0, 0, 0] };
              let texel = if packed { bits(given[0], i * width, width) } else { pack_channels(element, channels)[0] };
              let when = at.when && is_measured && x + i < size_at(texture, at.level)[0] && (x * width & 31) + i * width < 32;
              image_store(Texels { when, position: [x + i, at.position[1], at.position[2]], ..at }, [texel, 0, 0, 0]);
          }
      }
  }
