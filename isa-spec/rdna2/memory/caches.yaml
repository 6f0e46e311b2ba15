# Control of RDNA2's caches.
instructions:
  # The waves of a workgroup already agree on memory at a barrier, which is where compilers put this.
  BUFFER_GL0_INV:
    encoding: {MUBUF: 0x71}
    does:

  BUFFER_GL1_INV:
    encoding: {MUBUF: 0x72}
    does: fence();

  # These only warm the address translation cache.
  S_ATC_{probe}:
    for:
      probe, code, Base: {PROBE: [0x26, u64], PROBE_BUFFER: [0x27, "[u32; 4]"]}
    encoding: {SMEM: code}
    fields: {probe_mode: 6..=12, sdata: ~}
    operands: "probe_mode: Small<u32>, sbase: Base, soffset: u32"
    does:
