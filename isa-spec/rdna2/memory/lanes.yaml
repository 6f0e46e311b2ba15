# Accesses at the lane's own index, and permutations of lanes.
instructions:
  DS_READ_ADDTID_B32:
    encoding: {DS: 0xb1}
    operands: "vdst: Out<u32>"
    does: vdst = share_load::<u32>(lane_share_address());

  DS_WRITE_ADDTID_B32:
    encoding: {DS: 0xb0}
    operands: "data0: u32"
    does: share_store(lane_share_address(), data0);

  GLOBAL_LOAD_DWORD_ADDTID:
    encoding: {GLOBAL: 0x16}
    only: Gfx1030
    operands: "vdst: Out<u32>, saddr: u64"
    does: |
      let loaded = load::<u32>(global_location(saddr, lane_index() * 4));
      if lds { deliver_to_lds(loaded); } else { vdst = loaded; }

  GLOBAL_STORE_DWORD_ADDTID:
    encoding: {GLOBAL: 0x17}
    only: Gfx1030
    operands: "data: u32, saddr: u64"
    does: store(global_location(saddr, lane_index() * 4), data);

  DS_BPERMUTE_B32:
    encoding: {DS: 0xb3}
    operands: "vdst: Out<u32>, addr: u32, data0: u32"
    does: vdst = pull_within_half(data0, (addr + offset) >> 2);

  # A lane finds those that push to it from one ballot for each bit of their targets. The highest of them wins.
  DS_PERMUTE_B32:
    encoding: {DS: 0xb2}
    operands: "vdst: Out<u32>, addr: u32, data0: u32"
    does: |
      let mut pushers = ballot_of_half(active);
      for i in 0..5 {
          let ones = ballot_of_half(active & bit(addr + offset, 2 + i));
          pushers &= if bit(lane_index(), i) { ones } else { !ones };
      }
      let pushed = pull_within_half(data0, find_msb(pushers));
      vdst = if pushers == 0 { 0 } else { pushed };

functions: |
  fn lane_share_address() -> u32 {
      (m0 & 0xffff) + offset + lane_index() * 4
  }

  fn ballot_of_half(hit: bool) -> u32 {
      if wave == Wave64 { select(lane_index() < 32, ballot_low(hit), ballot_high(hit)) } else { ballot_low(hit) }
  }
