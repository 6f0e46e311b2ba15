# A T#'s pair of a data format and a number format, as a code of `FORMAT_RUNS`.
functions: |
  const IMAGE_DATA: DescriptorField = field_part(T_SHARP.format, 0, 6);
  const IMAGE_NUMBER: DescriptorField = field_part(T_SHARP.format, 6, 4);
  const PAIRED_FLOAT: u32 = 7;
  const PAIRED_SRGB: u32 = 9;

  /// A byte for each layout of a buffer, from the second: the code of its UNORM, and a bit for each number that it has.
  const PLAIN_PAIRS: [[u64; 2]; 2] = {
      let mut tables = [[0u64; 2]; 2];
      for i in 0..BUFFER_RUNS {
          let (first, last, _, _, number) = FORMAT_RUNS[i];
          let row = [first - number as u32, (2u32 << last - first) - 1 << number as u32];
          for column in 0..2 { tables[column][(i + 1) / 8] |= (row[column] as u64) << 8 * (i + 1); }
      }
      tables
  };

  /// It is 0 for a pair that has no code.
  fn image_format(words: [u32; 8]) -> u32 {
      let (data, paired) = (field_of(words, IMAGE_DATA), field_of(words, IMAGE_NUMBER));
      if specialize(data < 16 && paired <= PAIRED_FLOAT) {
          let number = paired ^ (paired >= NUMBER_FLOAT) as u32;
          let [origin, numbers] = [plain_pair(0, data), plain_pair(1, data)];
          if bit(numbers, number) { origin + number } else { 0 }
      } else {
          image_only_format(specialize(data), specialize(paired))
      }
  }

  const fn plain_pair(column: u32, data: u32) -> u32 {
      low((if data < 8 { PLAIN_PAIRS[column][0] } else { PLAIN_PAIRS[column][1] }) >> 8 * data) & 0xff
  }

  /// sRGB, packed texels of 16 and 8 bits, depths with stencils, the shared exponent, BC1 to BC7, and FMASK.
  fn image_only_format(data: u32, number: u32) -> u32 {
      let second = if data - 38 < 3 { NUMBER_SNORM } else { PAIRED_SRGB };
      match data {
          1 | 3 | 10 if number == PAIRED_SRGB => 127 + find_msb(data + 1),
          16..=19 if number == 0 => data + 117,
          20..=22 => 101 + 2 * data + (number == if data == 22 { PAIRED_FLOAT } else { NUMBER_UINT }) as u32,
          34 => 132,
          35..=41 if number == 0 || number == second => 99 + 2 * data + (number != 0) as u32,
          44..=56 => data + 112,
          57 if number == 0 => 137,
          _ => 0,
      }
  }

  const fn with_srgb(word: u32) -> u32 {
      word & !IMAGE_NUMBER.mask | PAIRED_SRGB << IMAGE_NUMBER.low
  }
