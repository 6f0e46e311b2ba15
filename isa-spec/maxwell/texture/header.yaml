# Handles, and the texture headers (TIC) that they name. The layout is that of NVIDIA's `clb197tex.h`.
#
# A handle has an index into the pool of headers in bits 0 to 19, and one into the pool of samplers above them.
# A rule marked "measured" is what ReinUsesLisp's nxgpucatch expects of a Switch.
include: ../../images

state:
  # The constant bank that holds the handles of bound textures and surfaces.
  handle_bank: u32
  # Whether a handle's first index serves both pools.
  links_samplers: bool

descriptors:
  TIC:
    words: 8
    fields:
      format: 0..=6
      # Three bits for each of four channels.
      numbers: 7..=18
      sources: 19..=30
      address: 32..=63
      address_high: 64..=79
      layout: 85..=87
      # A block's size, a pitch in units of 32 bytes, or the high half of a buffer's width.
      tiling: 96..=111
      last_level: 124..=127
      # Sizes are one less than they are. `depth` also counts layers and cubes.
      width: 128..=143
      is_srgb: 150
      kind: 151..=154
      height: 160..=175
      depth: 176..=189
      is_normalised: 191
      # Levels of detail count 256ths. The least counts from the first level in view.
      lod_bias: 198..=210
      first_in_view: 224..=227
      last_in_view: 228..=231
      sample_mode: 232..=235
      min_lod: 236..=247
    image: describe_image(words)
    placement: place_image(words)
    size: size_at(texture_of(words), level)

functions: |
  /// Each pool is three of the dispatch's arguments: the two words of its guest address, and its number of entries.
  const TEXTURE_POOL: u32 = 3 * BANKS;
  const SAMPLER_POOL: u32 = TEXTURE_POOL + 3;
  const INDEX_BITS: u32 = 20;

  const LAYOUT_BUFFER: u32 = 0;
  const LAYOUT_BLOCKS: u32 = 3;
  const MAX_BUFFER_TEXELS: u32 = 1 << 27;

  /// What `kind_of` gives in place of a shape.
  const KIND_MALFORMED: u32 = 14;
  const KIND_NULL: u32 = 15;

  struct Texture {
      words: [u32; 8],
      /// Whether the header is an image's, and the instruction can reach it.
      exists: bool,
      /// The image's own shape, and that of the view.
      kind: u32, shape: u32,
      /// The size of level 0.
      size: [u32; 3],
      first_level: u32, levels: u32, layers: u32,
      /// Whether a read takes raw texels, which the shader decodes.
      by_texels: bool,
  }

  /// A register as the lanes that run this instruction have it, or the word that a bound instruction names.
  fn handle_of(is_bound: bool, index: u32, register: u32) -> u32 {
      if is_bound { constant_word(handle_bank, 4 * index) } else { guarded(r[register]) }
  }

  const fn pool_entry(pool: u32, index: u32, why_not: &str) -> [u32; 8] {
      let count = argument(pool + 2);
      let at = Location {
          space: Space::Global, when: true, base: pack(argument(pool), argument(pool + 1)), offset: index << 5,
          windowed: true, constant: true, extent: count << 5, ..
      };
      if specialize(index < count) {
          bitcast::<[u32; 8]>([load::<[u32; 4]>(at), load::<[u32; 4]>(Location { offset: at.offset + 16, ..at })])
      } else {
          refuse(why_not);
          [0; 8]
      }
  }

  const fn is_in_blocks(words: [u32; 8]) -> bool { field_of(words, TIC.layout) >= LAYOUT_BLOCKS }

  /// The logarithms of the samples of a texel along x, and from bit 2 along y.
  const fn sample_grid(words: [u32; 8]) -> u32 { low(0x0000_6655_0a16_6510u64 >> 4 * field_of(words, TIC.sample_mode)) & 15 }

  /// Four bits for each sample: its x in the texel's grid, and from bit 2 its y. Direct3D's modes have their own order,
  /// which is measured for eight samples.
  const fn sample_cells(words: [u32; 8]) -> u64 {
      match field_of(words, TIC.sample_mode) { 4 => 0x3604_1752u64, 5 => 0x01, _ => 0xfeba_dc98_7632_5410 }
  }

  const fn sample_count(words: [u32; 8]) -> u32 { 1 << (sample_grid(words) & 3) + (sample_grid(words) >> 2) }

  /// Only a block-linear image has levels, and only if it has one sample and its type allows them.
  fn last_level_of(words: [u32; 8]) -> u32 {
      let has_levels = is_in_blocks(words) & (field_of(words, TIC.kind) != 7) & (field_of(words, TIC.sample_mode) == 0);
      if has_levels { field_of(words, TIC.last_level) } else { 0 }
  }

  /// The shape of the header's image. A header with no format or no address is null.
  fn kind_of(words: [u32; 8]) -> u32 {
      let (layout, code, samples) = (field_of(words, TIC.layout), field_of(words, TIC.kind), field_of(words, TIC.sample_mode));
      let plain = low(0xeeee_eee8_1e54_3210u64 >> 4 * code) & 15;
      // Only planes have samples, and only a line or a plane has a pitch.
      let shape = if samples == 0 { plain } else if plain & 11 == SHAPE_PLANE { SHAPE_MULTISAMPLED + (plain >> 2) } else { KIND_MALFORMED };
      let is_sound = bit(0x0f7fu32, samples) & (layout <= 4) & (is_in_blocks(words) | (shape <= SHAPE_PLANE))
          & (field_of(words, TIC.first_in_view) <= min(field_of(words, TIC.last_in_view), last_level_of(words)));
      if (field_of(words, TIC.format) == 0) | (field_of(words, TIC.address) | field_of(words, TIC.address_high) == 0) {
          KIND_NULL
      } else if layout == LAYOUT_BUFFER {
          if field_of(words, TIC.tiling) < MAX_BUFFER_TEXELS >> 16 { SHAPE_BUFFER } else { KIND_MALFORMED }
      } else if is_sound {
          shape
      } else {
          KIND_MALFORMED
      }
  }

  /// A shape and its array share a family: 0 to 3 for lines, planes, volumes and cubes, and 4 for all else.
  const fn family_of(kind: u32) -> u32 { low(0x4444_4443_1110_3210u64 >> 4 * kind) & 15 }

  const fn has_samples(kind: u32) -> bool { kind >> 1 == SHAPE_MULTISAMPLED >> 1 }

  fn texture_of(words: [u32; 8]) -> Texture {
      let kind = specialize(kind_of(words));
      let (is_buffer, depth) = (kind == SHAPE_BUFFER, field_of(words, TIC.depth) + 1);
      let width = field_of(words, TIC.width) + 1 + if is_buffer { field_of(words, TIC.tiling) << 16 } else { 0 };
      let height = if family_of(kind) & 3 == 0 { 1 } else { field_of(words, TIC.height) + 1 };
      let first_level = if is_buffer { 0 } else { field_of(words, TIC.first_in_view) };
      Texture {
          words,
          exists: kind < KIND_MALFORMED,
          kind,
          shape: kind,
          size: [width, height, if kind == SHAPE_VOLUME { depth } else { 1 }],
          first_level,
          levels: min(field_of(words, TIC.last_in_view), last_level_of(words)) + 1 - first_level,
          layers: match kind {
              SHAPE_CUBE => 6,
              SHAPE_CUBE_ARRAY => 6 * depth,
              SHAPE_LINE_ARRAY | SHAPE_PLANE_ARRAY | SHAPE_MULTISAMPLED_ARRAY => depth,
              _ => 1,
          },
          by_texels: false,
      }
  }

  /// A stale header may hold anything, so it is refused only for the lanes that use it.
  fn open_texture(handle: u32) -> Texture {
      let texture = texture_of(pool_entry(TEXTURE_POOL, bits(handle, 0, INDEX_BITS), "its handle lies past the end of the pool of textures"));
      if texture.kind == KIND_MALFORMED { refuse("its texture header is malformed: no image has that layout, type, levels and samples"); }
      texture
  }

  /// The texture as an instruction reaches it, through a view of some shape.
  fn viewed_as(texture: Texture, shape: u32, is_reached: bool) -> Texture {
      let texture = Texture { exists: texture.exists && is_reached, shape, ..texture };
      Texture { by_texels: image_by_texels(texels_of(texture)) != 0 && specialize(is_decodable(texture)), ..texture }
  }

  fn texels_of(texture: Texture) -> Texels {
      let words = texture.words;
      Texels {
          when: texture.exists,
          descriptor: words,
          identity: field_of(words, TIC.address) >> 5 ^ word_with(words, TIC.address_high) << 27,
          shape: texture.shape,
          levels: texture.levels,
          ..
      }
  }

  fn size_at(texture: Texture, level: u32) -> [u32; 3] {
      let mut size = texture.size;
      for axis in 0..3 { size[axis] = max(size[axis] >> (texture.first_level + level), 1); }
      size
  }

  /// Registers from `first` on take the channels that `mask` names, one after another.
  fn write_channels(first: u32, channels: [u32; 4], mask: u32) {
      for i in 0..4 { if bit(mask, i) { r[first + bit_count(mask & (1 << i) - 1)] = channels[i]; } }
  }
