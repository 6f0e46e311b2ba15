# PTX's scalar video instructions. Each takes a byte, a half or all of `a` and `b`, computes exactly, and may saturate.
# A second stage then merges the result into `c`, or adds it to `c`, or compares it with `c`.
encodings:
  VIDEO:
    extends: PLAIN
    fields: {immediate: 20..=35, select_a: 36..=38, signed_a: 48, has_register: 50}
    values:
      rb: immediate & 0xff
      rc: bits(word(1), 7, 8)
      select_b: if has_register { bits(immediate, 8, 3) } else { 4 }
      signed_b: bit(word(1), 17)
      part_a: VIDEO_PARTS[select_a]
      part_b: VIDEO_PARTS[select_b]
    valid: select_a != 7 && select_b != 7
    operands:
      b: VideoSource
      c: "Gpr { code: rc, neg: minus_c, reused: reuse_c }"

  VIDEO_SHIFT:
    extends: VIDEO
    fields: {wraps: 49}
    values: {signed_b: false}

  # With a 32-bit factor it runs in the multiplier, which has no reuse cache.
  VMAD:
    extends: VIDEO
    values: {slot_b: "if select_a == 6 || select_b == 6 { 0 } else { 2 }"}

kinds:
  VideoSource:
    print: |
      if has_register {
          print!("{}", on(minus_b, "-"));
          print_register(rb);
          print!("{part_b}{}", on(reuse_b, ".reuse"));
      } else if has_plus_one {
          print_signed(if minus_b { -(immediate as i32) } else { immediate as i32 });
      } else {
          print_signed(extract(immediate, 0, 16, signed_b) as i32);
      }
    read: if has_register { r[rb] } else { immediate }

  # Four bytes of `b:a`. The selector numbers them from the highest.
  Quartet:
    parameters: "code: u32"
    print: |
      print_register(ra);
      let names = [
          ".0000", ".1111", ".2222", ".3333", "", ".4321", ".5432", ".6543", ".3201", ".3012", ".0213", ".3120",
          ".1230",
          ".2310",
      ];
      print!("{}{}", names[code], on(reuse_a, ".reuse"));
    valid: code < 14
    read: |
      [0u32, 0x1111, 0x2222, 0x3333, 0x3210, 0x4321, 0x5432, 0x6543, 0x3201, 0x3012, 0x0213, 0x3120, 0x1230,
          0x2310][code]

  SecondQuartet:
    parameters: "code: u32"
    print: |
      let names = [".4444", ".5555", ".6666", ".7777", "", ".6543", ".5432", ".4321", ".4567", ".6745", ".5476"];
      if code == 15 {
          print_signed(extract(rb, 0, 8, signed_b) as i32);
      } else {
          print_register(rb);
          print!("{}{}", names[code], on(reuse_b, ".reuse"));
      }
    valid: code < 11 || code == 15
    read: "[0x4444u32, 0x5555, 0x6666, 0x7777, 0x7654, 0x6543, 0x5432, 0x4321, 0x4567, 0x6745, 0x5476][code]"

instructions:
  VADD:
    encoding: {VIDEO: 0x2000}
    fields: {cc: 47, second: 51..=53, signed_d: 54, sat: 55, neg_b: 56, neg_a: 57}
    values: {has_plus_one: true}
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    print: video_syntax(on(!signed_d, ".UD"), on(plus_one, ".PO"))
    does: |
      let (a, b) = video_sources(a, b);
      d = second_stage((if minus_a { -a } else { a }) + (if minus_b { -b } else { b }) + plus_one as i64, c);

  VABSDIFF:
    encoding: {VIDEO: 0x5400}
    fields: {cc: 47, second: 51..=53, signed_d: 54, sat: 55}
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    print: video_syntax(on(signed_d, ".SD"), "")
    does: |
      let (a, b) = video_sources(a, b);
      d = second_stage(abs(a - b), c);

  VMNMX:
    encoding: {VIDEO: 0x3a00}
    fields: {cc: 47, second: 51..=53, signed_d: 54, sat: 55, greater: 56}
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    print: video_syntax(on(!signed_d, ".UD"), on(greater, ".MX"))
    does: |
      let (a, b) = video_sources(a, b);
      d = second_stage(if greater { max(a, b) } else { min(a, b) }, c);
    examples:
      # The second stage sees the unsigned maximum as negative.
      - text: VMNMX.U32.U32.MX.MIN R8, R0, R2, R4
        fields: {select_a: 6, 28..=30: 6, has_register: true, signed_d: true, greater: true, second: 5}
        given: {a: 0x80000000, b: 1, c: 5}
        gives: {d: 0x80000000}

  # An intermediate result has 34 bits.
  VSH{way}:
    for: {way: {R: 0x5600, L: 0x5700}}
    encoding: {VIDEO_SHIFT: way}
    fields: {cc: 47, second: 51..=53, signed_d: 54, sat: 55}
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    print: |
      head([on(!signed_d, ".UD")]);
      print_video_types(true);
      print!("{}{}{}", on(wraps, ".W"), on(sat, ".SAT"), SECOND_STAGES[second]);
      operands();
    does: |
      let (a, b) = video_sources(a, b);
      let count = if wraps { b as u32 & 31 } else { min(b as u32, 32) };
      d = second_stage(if way == L { a << count << 30 >> 30 } else { a >> count }, c);

  VSET:
    encoding: {VIDEO: 0x4000}
    fields: {cc: 47, second: 51..=53, relation: 54..=56}
    values: {signed_d: false}
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    print: video_syntax(INTEGER_RELATIONS[relation], "")
    does: |
      let (a, b) = video_sources(a, b);
      d = second_stage(related(relation, a < b, a == b) as i64, c);

  VSETP:
    encoding: {VIDEO: 0x50f0}
    fields: {pe: 0..=2, pd: 3..=5, pc_in: 39..=42, relation: [43..=44, 47], join: 45..=46}
    valid: join != 3
    operands: "pd: Out<bool>, pe: Out<bool>, a: u32, b: u32, pc_in: bool"
    print: |
      head([INTEGER_RELATIONS[relation]]);
      print_video_types(false);
      print!("{}", LOGIC[join]);
      operands();
    does: |
      let (a, b) = video_sources(a, b);
      (pd, pe) = both_ways(related(relation, a < b, a == b), pc_in);

  VMAD:
    encoding: {VMAD: 0x5f00}
    fields: {cc: 47, scale: 51..=52, neg_c: 53, neg_a: 54, sat: 55}
    values: {has_plus_one: true}
    valid: scale != 3
    operands: "d: Out<u32>, a: u32, b: u32, c: u32"
    print: |
      head([""]);
      print_video_types(false);
      print!("{}{}{}", on(plus_one, ".PO"), ["", ".SHR_7", ".SHR_15"][scale], on(sat, ".SAT"));
      operands();
    does: |
      let (a, b) = video_sources(a, b);
      let signed = signed_a || signed_b || minus_a || minus_c;
      let c = widened(c, signed);
      let sum = (if minus_a { -(a * b) } else { a * b }) + (if minus_c { -c } else { c }) + plus_one as i64;
      let count = [0u32, 7, 15][scale];
      d = if !sat {
          (sum >> count) as u32
      } else if signed {
          clamped(sum >> count, 32, true) as u32
      } else {
          min(sum as u64 >> count, 0xffff_ffff) as u32
      };

  VABSDIFF4:
    encoding: {REG: 0x5000}
    fields:
      second: 28..=31 as SecondQuartet
      first: 32..=35 as Quartet
      written: [51..=52, 36..=37]
      signed_d: 38
      cc: 47
      signed_a: 48
      signed_b: 49
      sat: 50
      accumulates: 53..=54
    valid: accumulates < 2 && written != 0
    operands: "d: Out<u32>, first: u32, second: u32, c: u32"
    print: |
      head([on(signed_d, ".SD"), [".U8.U8", ".S8.U8", ".U8.S8", ""][signed_a as u32 + 2 * signed_b as u32]]);
      print!("{}{}", on(sat, ".SAT"), on(accumulates == 1, ".ACC"));
      if written != 15 {
          print!(".");
          for i in 0..4 { print!("{}", on(bit(written, i), ["X", "Y", "Z", "W"][i])); }
      }
      operands();
    does: |
      let mut result = c;
      for i in 0..4 {
          let a = quartet_byte(bits(first, 4 * i, 4), signed_a);
          let b = if second == 0 {
              extract(rb, 0, 8, signed_b) as i32
          } else {
              quartet_byte(bits(second, 4 * i, 4), signed_b)
          };
          let distance = min(abs(a - b) as u32, if !sat { u32::MAX } else if signed_d { 127 } else { 255 });
          if bit(written, i) {
              result = if accumulates == 1 { result + distance } else { merged(result, distance, 8 * i, 8) };
          }
      }
      d = result;

functions: |
  const VIDEO_PARTS: [&str; 7] = ["", ".B1", ".B2", ".B3", "", ".H1", ""];
  const SECOND_STAGES: [&str; 8] = [".MRG_16H", ".MRG_16L", ".MRG_8B0", ".MRG_8B2", ".ACC", ".MIN", ".MAX", ""];

  const fn video_syntax(before: &str, after: &str) {
      head([before]);
      print_video_types(false);
      print!("{after}{}{}", on(sat, ".SAT"), SECOND_STAGES[second]);
      operands();
  }

  /// The usual types are left out.
  fn print_video_types(is_shift: bool) {
      let usual_b = (signed_b || is_shift) && select_b == if has_register { 6 } else { 4 };
      if !(signed_a && select_a == 6 && usual_b) {
          print!(".{}{}", if signed_a { "S" } else { "U" }, video_width(select_a));
          print!(".{}{}", if signed_b { "S" } else { "U" }, video_width(select_b));
      }
  }

  fn video_width(part: u32) -> u32 {
      match part { 0..=3 => 8, 4 | 5 => 16, _ => 32 }
  }

  fn widened(value: u32, signed: bool) -> i64 {
      if signed { value as i32 as i64 } else { value as i64 }
  }

  fn video_source(value: u32, part: u32, signed: bool) -> i64 {
      widened(extract(value, (part & 3) * video_width(part) & 31, video_width(part), signed), signed)
  }

  fn video_sources(a: u32, b: u32) -> (i64, i64) {
      (video_source(a, select_a, signed_a), video_source(b, select_b, signed_b))
  }

  fn quartet_byte(index: u32, signed: bool) -> i32 {
      extract(r[if index < 4 { ra } else { rb }], 8 * (index & 3), 8, signed) as i32
  }

  fn clamped(value: i64, width: u32, signed: bool) -> i64 {
      let most = (1i64 << width - signed as u32) - 1;
      min(max(value, if signed { !most } else { 0 }), most)
  }

  fn merged(into: u32, value: u32, low: u32, width: u32) -> u32 {
      let mask = low_bits(width) << low;
      into & !mask | value << low & mask
  }

  /// A comparison with `c` sees only the low word of the value.
  fn second_stage(value: i64, c: u32) -> u32 {
      let width = match second { 0 | 1 => 16, 2 | 3 => 8, _ => 32 };
      let value = if sat { clamped(value, width, signed_d) } else { value };
      match second {
          0 | 3 => merged(c, value as u32, 16, width),
          1 | 2 => merged(c, value as u32, 0, width),
          4 => value as u32 + c,
          5 | 6 => if less_than(value as u32, c, signed_d) == (second == 5) { value as u32 } else { c },
          _ => value as u32,
      }
  }
