# The state of one Maxwell (SM 5.3) thread. NVIDIA publishes no manual: encodings and syntax are nvdisasm's, and
# meanings are those under which ptxas's output does what its PTX says.
name: Maxwell
branches: per_lane

settings:
  # Cuda: the first words of bank 0 are the launch values that CUDA's driver puts there.
  driver: [Other, Cuda]

registers:
  # R255 is RZ and P7 is PT, so neither is in its file.
  r: "[u32; 255]"
  p: "[bool; 7]"
  zero_flag: bool
  sign_flag: bool
  carry_flag: bool
  overflow_flag: bool

  # A reducing barrier's progress, the word of shared memory that it has borrowed, and its result.
  reduction_step: u32
  reduction_start: u32
  reduction_count: u32
  reduction_vote: bool

  # Whether the warp has arrived at a barrier with a count, and how often that had opened by then.
  barrier_is_waiting: bool
  barrier_openings: u32

  # The time since the thread started, in steps of 1,021 ticks or nanoseconds.
  clock: u32

state:
  group_size: "[u32; 3]"
  shared_bytes: u32
  local_bytes: u32
  shared_window: u32
  local_window: u32
  # The bytes of a bank that list storage buffers, 16 apart: an address, and then a size.
  storage_bank: u32
  storage_offsets: "[u32; 2]"

functions: |
  const RZ: u32 = 255;
  const PT: u32 = 7;
  const WARP_SIZE: u32 = 32;

  /// A window opens 16 MiB of generic addresses.
  const WINDOW_MASK: u32 = 0x00ff_ffff;

  fn read_registers<T>(first: u32) -> T {
      let mut words = [0u32; T::WORDS];
      for i in 0..T::WORDS { words[i] = r[first + i]; }
      resize::<T>(words)
  }

  fn write_registers<T>(first: u32, value: T) {
      let words = resize::<[u32; T::WORDS]>(value);
      for i in 0..T::WORDS { r[first + i] = words[i]; }
  }

  /// A predicate, from three bits that name it and one that negates it.
  fn predicate(code: u32) -> bool {
      let value = if code & PT == PT { true } else { p[code & PT] };
      if code > PT { !value } else { value }
  }

  fn set_carries(carried: bool, overflowed: bool) {
      carry_flag = carried;
      overflow_flag = overflowed;
  }

  /// A result that extends a wider one is zero only if all of that is. A NaN is both zero and negative.
  fn set_result_flags<T>(value: T, extends: bool) {
      if T::FLOAT {
          let is_zero = magnitude(value) == 0;
          zero_flag = is_zero | not_a_number(value);
          sign_flag = (sign_of(value) != 0) & !is_zero | not_a_number(value);
      } else {
          zero_flag = if extends { zero_flag & (value == 0) } else { value == 0 };
          sign_flag = (value as T::Signed) < 0;
      }
  }

  const ALWAYS: u32 = 15;
  const FLAG_TESTS: [&str; 32] = [
      ".F", ".LT", ".EQ", ".LE", ".GT", ".NE", ".GE", ".NUM", ".NAN", ".LTU", ".EQU", ".LEU", ".GTU", ".NEU", ".GEU",
      ".T", ".OFF", ".LO", ".SFF", ".LS", ".HI", ".SFT", ".HS", ".OFT", ".CSM_TA", ".CSM_TR", ".CSM_MX", ".FCSM_TA",
      ".FCSM_TR", ".FCSM_MX", ".RLE", ".RGT",
  ];

  fn flags_hold(test: u32) -> bool {
      let (z, s, o) = (zero_flag, sign_flag, overflow_flag);
      match test {
          0 => false,
          1 => (s & !z) ^ o,
          2 => !s & z,
          3 => s ^ (z | o),
          4 => (!s ^ o) & !z,
          5 => !z,
          6 => !(s ^ o),
          7 => !(s & z),
          8 => s & z,
          9 => s ^ o,
          10 => z,
          11 => (s ^ o) | z,
          12 => !s ^ (z | o),
          13 => s | !z,
          14 => (!s | z) ^ o,
          15 => true,
          16 => !o,
          17 => !carry_flag,
          18 => !s,
          19 => z | !carry_flag,
          20 => carry_flag & !z,
          21 => s,
          22 => carry_flag,
          23 => o,
          30 => s | z,
          31 => !(s | z),
          _ => clip_state_holds(test),
      }
  }

  /// Each bank is three of the dispatch's arguments: the two words of its guest address, and its size.
  const BANKS: u32 = 18;

  fn bank_location(bank: u32, offset: u32) -> Location {
      Location {
          space: Space::Global, when: true, base: pack(argument(3 * bank), argument(3 * bank + 1)), offset,
          windowed: true, checked: true, constant: true, extent: argument(3 * bank + 2), ..
      }
  }

  fn bank_word(bank: u32, offset: u32) -> u32 {
      load::<u32>(Location { scalar: true, ..bank_location(bank, offset) })
  }

  /// Launch values are taken from the launch, where translation can fold them.
  fn constant_word(bank: u32, offset: u32) -> u32 {
      let place = offset - storage_offsets[0];
      if bank == storage_bank && place < storage_offsets[1] - storage_offsets[0] && place % 16 == 0 {
          note_buffer(true, pack(bank_word(bank, offset), bank_word(bank, offset + 4)), bank_word(bank, offset + 8));
      }
      match if driver == Cuda && bank == 0 { offset } else { u32::MAX } {
          0x00 => shared_window,
          0x04 => local_window,
          0x08 | 0x0c | 0x10 => group_size[offset / 4 - 2],
          0x20 => local_bytes,
          _ => bank_word(bank, offset),
      }
  }

  fn read_constant<T>(bank: u32, offset: u32) -> T {
      let mut words = [0u32; T::WORDS];
      for i in 0..T::WORDS { words[i] = constant_word(bank, offset + 4 * i); }
      resize::<T>(words)
  }
