# The state of a wave. Each generation adds the settings `wave` and `chip`.
registers:
  # Numbered as operands are, so that VCC, M0 and EXEC lie among the SGPRs. Number 125 is never written: it is `null`.
  sgpr: "[u32; 128]"
  vgpr: "[u32; 256]"
  scc: bool
  mode: u32
  vcc_lo: sgpr[106]
  vcc_hi: sgpr[107]
  m0: sgpr[124]
  exec_lo: sgpr[126]
  exec_hi: sgpr[127]

# Each stage's own state is in `graphics.yaml`.
state:
  shader_stage: ShaderStage
  # 1 if a trap handler is present, as STATUS shows it.
  trap_handler: u32
  lds_bytes: u32
  # The waves in the workgroup, less one.
  last_wave: u32
  # A vertex or pixel launch has no scratch. No hardware register holds its size, so it is easily forgotten.
  lacks_scratch: bool
  # The wave's offset into a scratch ring, if the launch gives one. It is all ones for a ring of no size.
  ring_offset: u32
  # The shader cannot know the apertures, so every flat address is one of guest memory.
  lacks_apertures: bool

values:
  # This lane's bit of EXEC.
  active: mask_bit(EXEC)

functions: |
  /// `Ngg` is an NGG shader whose primitives the host assembles, and `Group` one that runs as a whole group.
  /// GCN's LS counts as `Hull`, and its ES and GS as `Export`.
  enum ShaderStage { Compute, Vertex, Ngg, Pixel, Group, Hull, Export }

  const SGPR_COUNT: u32 = 106;
  const VCC: u32 = 106;
  const M0: u32 = 124;
  const NULL: u32 = 125;
  const EXEC: u32 = 126;
  const LITERAL: u32 = 255;
  /// The source code of v0.
  const V0: u32 = 256;

  /// The high words of flat addresses that reach LDS and scratch, as on a PS5.
  const SHARED_APERTURE: u32 = 0x8000_0000;
  const PRIVATE_APERTURE: u32 = 0x7000_0000;

  /// Whether the chip computes on 16 bits, and has SDWA and DPP.
  const fn has_halves() -> bool {
      generation == Rdna2 || chip == Ps4Pro
  }

  fn lane_count() -> u32 {
      if wave == Wave64 { 64 } else { 32 }
  }

  /// This lane's bit of the mask that starts at an SGPR.
  fn mask_bit(code: u32) -> bool {
      if wave == Wave64 { lane_bit(sgpr[code & !1], sgpr[code | 1]) } else { lane_bit(sgpr[code], 0) }
  }

  /// Stores a mask of the active lanes in which `hit` holds.
  fn write_mask(code: u32, hit: bool) {
      let hit = active & hit;
      if code != NULL {
          if wave == Wave64 {
              sgpr[code & !1] = ballot_low(hit);
              sgpr[code | 1] = ballot_high(hit);
          } else {
              sgpr[code] = ballot_low(hit);
          }
      }
  }

  /// EXEC as a number. Its high word is 0 in wave32.
  fn exec_mask() -> u64 {
      pack(exec_lo, if wave == Wave64 { exec_hi } else { 0 })
  }

  /// A pixel shader asks the lane itself, which within a quad needs no ballot.
  fn lane_is_active(lane: u32) -> bool {
      if shader_stage == ShaderStage::Pixel {
          shuffle(active as u32, lane) != 0
      } else if wave == Wave64 { bit(exec_mask(), lane) } else { bit(exec_lo, lane) }
  }

  /// The lowest active lane, or lane 0 if there is none.
  fn first_active_lane() -> u32 {
      if exec_lo != 0 {
          find_lsb(exec_lo)
      } else if wave == Wave64 && exec_hi != 0 {
          32 + find_lsb(exec_hi)
      } else {
          0
      }
  }
