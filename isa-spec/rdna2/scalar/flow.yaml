# Calls, loops, waits and changes of mode that GCN lacks.
instructions:
  S_CALL_B64:
    encoding: {SOPK: 0x16}
    operands: "sdst: Out<u64>, simm16: u16"
    does: |
      sdst = next_pc;
      call_or_jump(relative_target(simm16));

  # The loop runs once for each half of a wave64 that has active lanes; `sdst` holds the other half of EXEC.
  S_SUBVECTOR_LOOP_BEGIN:
    encoding: {SOPK: 0x1b}
    operands: "sdst: InOut<u32>, simm16: u16"
    does: |
      if exec_lo | exec_hi == 0 {
          branch(relative_target(simm16));
      } else if exec_lo == 0 {
          sdst = 0;
      } else {
          (sdst, exec_hi) = (exec_hi, 0);
      }

  S_SUBVECTOR_LOOP_END:
    encoding: {SOPK: 0x1c}
    operands: "sdst: InOut<u32>, simm16: u16"
    does: |
      if exec_hi != 0 {
          exec_lo = sdst;
      } else if sdst != 0 {
          (exec_hi, sdst, exec_lo) = (sdst, exec_lo, 0);
          branch(relative_target(simm16));
      }

  S_ENDPGM_{cause}:
    for: {cause: {SAVED: 0x1b, ORDERED_PS_DONE: 0x1e}}
    encoding: {SOPP: cause}
    does: end();

  # Padding, which raises an exception if it runs.
  S_CODE_END:
    encoding: {SOPP: 0x1f}
    does: |
      fault(FaultKind::Trap);
      end();

  # Every access is complete when its instruction ends. Waiting for stores is how a release is written.
  S_WAITCNT_{counter}:
    for: {counter: {VSCNT: 0x17, VMCNT: 0x18, EXPCNT: 0x19, LGKMCNT: 0x1a}}
    encoding: {SOPK: counter}
    operands: "sdst: u32, simm16: Hex<u16>"
    does: if counter == VSCNT { fence() }

  S_WAITCNT_DEPCTR:
    encoding: {SOPP: 0x23}
    operands: "simm16: Dependencies<u16>"
    does:

  S_{coded_hint}:
    for: {coded_hint: {INST_PREFETCH: 0x20, CLAUSE: 0x21}}
    encoding: {SOPP: coded_hint}
    operands: "simm16: Hex<u16>"
    does:

  S_TTRACEDATA_IMM:
    encoding: {SOPP: 0x28}
    operands: "simm16: Hex<u16>"
    does:

  S_VERSION:
    encoding: {SOPK: 0x01}
    operands: "simm16: Version<u16>"
    does:

  S_ROUND_MODE:
    encoding: {SOPP: 0x24}
    operands: "simm16: Hex<u16>"
    does: mode = mode & !0x0f | simm16 as u32 & 0xf;

  S_DENORM_MODE:
    encoding: {SOPP: 0x25}
    operands: "simm16: Small<u16>"
    does: mode = mode & !0xf0 | (simm16 as u32 & 0xf) << 4;
