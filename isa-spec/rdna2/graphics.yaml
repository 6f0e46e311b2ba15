# Instructions of the graphics stages, which decode and print, and do not run.
instructions:
  V_INTERP_{step}_F32:
    for: {step: [P1, P2]}
    encoding: {VINTRP: step}
    operands: "vdst: Out<f32>, src1: f32, attribute: u32"
    refused: only a pixel shader has attributes

  V_INTERP_MOV_F32:
    encoding: {VINTRP: 2}
    operands: "vdst: Out<f32>, parameter: u32, attribute: u32"
    refused: only a pixel shader has attributes

  V_INTERP_P1LL_F16:
    encoding: {VINTRP_E64: 0x342}
    values: {halves: true}
    operands: "vdst: Out<f32>, src1: f32, attribute: u32"
    refused: only a pixel shader has attributes

  V_INTERP_{step}_F16:
    for:
      step, code, Addend: {P1LV: [0x343, f16], P2: [0x35a, f32]}
    encoding: {VINTRP_E64: code}
    values: {halves: true}
    operands: "vdst: Out<f32>, src1: f32, attribute: u32, src2: Addend"
    refused: only a pixel shader has attributes

  EXP:
    encoding: {EXP: 0}
    refused: only a graphics stage has targets to export to
