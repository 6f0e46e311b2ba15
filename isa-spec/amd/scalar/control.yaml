# Branches, calls, traps and waits.
instructions:
  S_BRANCH:
    encoding: {SOPP: 0x02}
    operands: "simm16: u16"
    does: branch(relative_target(simm16));

  S_CBRANCH_{test}:
    for: {test: {SCC0: 0x04, SCC1: 0x05, VCCZ: 0x06, VCCNZ: 0x07, EXECZ: 0x08, EXECNZ: 0x09}}
    encoding: {SOPP: test}
    operands: "simm16: u16"
    does: |
      let taken = match test {
          SCC0 => !scc,
          SCC1 => scc,
          VCCZ => !any_lane(mask_bit(VCC)),
          VCCNZ => any_lane(mask_bit(VCC)),
          EXECZ => !any_lane(active),
          EXECNZ => any_lane(active),
      };
      if taken { branch(relative_target(simm16)) }

  # Only a debugger sets the flags that these test.
  S_CBRANCH_CDBG{flags}:
    for: {flags: {SYS: 0x17, USER: 0x18, SYS_OR_USER: 0x19, SYS_AND_USER: 0x1a}}
    encoding: {SOPP: flags}
    operands: "simm16: u16"
    does:

  S_GETPC_B64:
    encoding: {SOP1: 0x1f}
    operands: "sdst: Out<u64>"
    does: sdst = next_pc;

  S_SETPC_B64:
    encoding: {SOP1: 0x20}
    operands: "ssrc0: u64"
    does: branch(ssrc0);

  S_SWAPPC_B64:
    encoding: {SOP1: 0x21}
    operands: "sdst: Out<u64>, ssrc0: u64"
    does: |
      sdst = next_pc;
      call_or_jump(ssrc0);

  S_ENDPGM:
    encoding: {SOPP: 0x01}
    print: |
      mnemonic();
      if simm16 != 0 { print!(" {simm16}") }
    does: end();

  S_SETKILL:
    encoding: {SOPP: 0x0b}
    operands: "simm16: Small<u16>"
    does: if bit(simm16, 0) { end() }

  # With no handler, the trap is not taken.
  S_TRAP:
    encoding: {SOPP: 0x12}
    operands: "simm16: Small<u16>"
    does: |
      if trap_handler != 0 {
          fault(FaultKind::Trap);
          end();
      }

  S_BARRIER:
    encoding: {SOPP: 0x0a}
    does: |
      meet_clocks();
      barrier();

  S_WAITCNT:
    encoding: {SOPP: 0x0c}
    operands: "simm16: Counters<u16>"
    does:

  # Hints for the scheduler, the instruction cache and profilers. A shader cannot observe them.
  S_{hint}:
    for: {hint: {WAKEUP: 0x03, ICACHE_INV: 0x13, TTRACEDATA: 0x16, WAIT_IDLE: 0x22}}
    encoding: {SOPP: hint}
    generations: {Gcn: {where: hint == ICACHE_INV || hint == TTRACEDATA}}
    does:

  S_{counted_hint}:
    for: {counted_hint: {NOP: 0x00, INCPERFLEVEL: 0x14, DECPERFLEVEL: 0x15}}
    encoding: {SOPP: counted_hint}
    operands: "simm16: Small<u16>"
    does:

  S_SETHALT:
    encoding: {SOPP: 0x0d}
    operands: "simm16: Small<u16>"
    does: if bit(simm16, 0) { refuse("only a debugger can resume a halted wave") }

  S_SENDMSGHALT:
    encoding: {SOPP: 0x11}
    operands: "simm16: Message<u16>"
    refused: only a debugger can resume a halted wave

  S_RFE_B64:
    encoding: {SOP1: 0x22}
    operands: "ssrc0: u64"
    refused: it returns from a trap handler, and none ever runs

functions: |
  const fn relative_target(words: u16) -> Pc {
      next_pc + words as i16 as i64 * 4
  }

  /// With no register for the link, nothing comes back.
  fn call_or_jump<T>(target: T) {
      if sdst == NULL { branch(target) } else { call(target) }
  }
