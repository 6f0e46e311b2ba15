# Operands of images and of interpolation. The image kinds read as the number of their first register.
kinds:
  ImageRegisters:
    parameters: "code: u32"
    print: print_range("v", code, if generation == Gcn { image_data_words() } else { image_shape().0 })
    read: code

  ImageAddress:
    parameters: "code: u32"
    print: if generation == Gcn { print_range("v", code, plane_address_words()) } else { print_image_address(image_shape().1) }
    read: code

  RayAddress:
    parameters: "code: u32"
    valid: if nsa == 0 { code + ray_address_words() <= 256 } else { ray_address_words() <= 1 + 4 * nsa }
    print: print_image_address(ray_address_words())
    read: code

  Attribute:
    parameters: "attr: u32, channel: u32"
    print: print!("attr{attr}.{}", ["x", "y", "z", "w"][channel])
    read: attr * 4 + channel

  Parameter:
    parameters: "code: u32"
    print: if code < 3 { print!("{}", ["p10", "p20", "p0"][code]) } else { print!("invalid_param_{code}") }
    read: code

functions: |
  enum Gradients { None, Words, Halves }

  enum ImageData { Texel, Gather, Atomic, Swap }

  fn image_data_words() -> u32 {
      let channels = if data == ImageData::Gather { 4 } else { max(bit_count(dmask), 1) };
      (if d16 { (channels + 1) / 2 } else { channels }) + tfe as u32
  }

  fn image_address_words() -> u32 {
      let position = if coordinates { coordinate_count() } else { 0 } + level as u32;
      let axes = slope_axes();
      let slopes = match gradients {
          Gradients::None => 0,
          Gradients::Words => 2 * axes,
          Gradients::Halves => (axes + 1) & !1,
      };
      extras + slopes + if a16 { (position + 1) / 2 } else { position }
  }

  /// The registers of data and of address that the text shows. Where the fields ask for a number that the opcode
  /// cannot have, LLVM shows the fewest of data, and the fewest of address or else all that the NSA words hold.
  fn image_shape() -> (u32, u32) {
      let (data_words, address_words) = (image_data_words(), image_address_words());
      let (fewest_data, possible_data) = match data {
          ImageData::Texel => (1, true),
          ImageData::Gather => (4, data_words != 3),
          ImageData::Atomic => (1, data_words <= 2 || data_words == 4),
          ImageData::Swap => (2, data_words == 2 || data_words == 4),
      };
      let shown_data = if data == ImageData::Atomic && data_words == 4 { 5 } else { data_words };
      let (fewest, most) = image_address_range();
      let (otherwise, possible_address) = if nsa == 0 {
          (fewest, (address_words <= most || address_words == if most < 4 { 4 } else if most > 4 { 8 } else { 0 }) && vaddr + address_words <= 256)
      } else {
          (min(most, 1 + 4 * nsa), address_words >= 2 && address_words <= min(most, 1 + 4 * nsa))
      };
      if possible_data && possible_address && vdata + shown_data <= 256 {
          (shown_data, address_words)
      } else {
          (fewest_data, otherwise)
      }
  }

  const fn image_address_range() -> (u32, u32) {
      let slopes = match gradients { Gradients::None => 0, Gradients::Words => 6, Gradients::Halves => 4 };
      (extras + 1 + (slopes != 0) as u32, if sampled { extras + slopes + 3 + level as u32 } else { 4 })
  }

  /// A node pointer, an extent, an origin, a direction and its inverse.
  fn ray_address_words() -> u32 {
      extras + if a16 { 7 } else { 10 }
  }

  /// With NSA, each register after the first has a byte of the words that follow.
  fn print_image_address(words: u32) {
      if nsa == 0 {
          print_range("v", vaddr, words);
      } else {
          print!("[v{vaddr}");
          for i in 0..12 {
              if i + 1 < words { print!(", v{}", bits(word(2 + i / 4), i % 4 * 8, 8)) }
          }
          print!("]");
      }
  }
