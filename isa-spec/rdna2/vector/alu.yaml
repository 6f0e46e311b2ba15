# Vector arithmetic that GCN lacks. Its sums always carry, and its short multiply-adds are not fused.
instructions:
  V_ILLEGAL:
    encoding: {VOP2: 0x00}
    without: [E64, SDWA, DPP]
    valid: word(0) == 0
    does: fault(FaultKind::Trap);

  V_{operation}_NC_U32:
    for: {operation: {ADD: 0x25, SUB: 0x26, SUBREV: 0x27}}
    encoding: {VOP2: operation}
    operands: "vdst: Out<u32>, src0: u32, src1: u32"
    does: |
      vdst = match operation {
          ADD => clamped_sum(src0, src1),
          SUB => clamped_difference(src0, src1),
          SUBREV => clamped_difference(src1, src0),
      };

  # Unlike other 16-bit results, this one clears the high half (measured).
  V_SAT_PK_U8_I16:
    encoding: {VOP1: 0x62}
    operands: "vdst: Out<u32>, src0: i32"
    does: vdst = saturate::<u8, i32>(bits(src0, 0, 16)) as u32 | (saturate::<u8, i32>(src0 >> 16) as u32) << 8;

  V_FMAC_{ty}:
    for: {ty: {F32: 0x2b, F16: 0x36}}
    encoding: {VOP2: ty}
    without: [SDWA]
    operands: "vdst: InOut<ty>, src0: ty, src1: ty"
    does: vdst = fused(src0, src1, vdst);

  V_FMAMK_{ty}:
    for: {ty: {F32: 0x2c, F16: 0x37}}
    encoding: {VOP2: ty}
    operands: "vdst: Out<ty>, src0: ty, k: ty, src1: ty"
    does: vdst = fused(src0, k, src1);

  V_FMAAK_{ty}:
    for: {ty: {F32: 0x2d, F16: 0x38}}
    encoding: {VOP2: ty}
    operands: "vdst: Out<ty>, src0: ty, src1: ty, k: ty"
    does: vdst = fused(src0, src1, k);

  V_FMA_LEGACY_F32:
    encoding: {VOP3: 0x140}
    only: Gfx1030
    operands: "vdst: Out<f32>, src0: f32, src1: f32, src2: f32"
    does: |
      let (a, b) = legacy_factors(src0, src1);
      vdst = fused(a, b, src2);

  V_FMAC_LEGACY_F32:
    encoding: {VOP2: 0x06}
    only: Gfx1030
    without: [SDWA]
    operands: "vdst: InOut<f32>, src0: f32, src1: f32"
    does: |
      let (a, b) = legacy_factors(src0, src1);
      vdst = fused(a, b, vdst);

  V_PK_FMAC_F16:
    encoding: {VOP2: 0x3c}
    without: [E64, SDWA]
    operands: "vdst: InOut<[f16; 2]>, src0: [f16; 2], src1: [f16; 2]"
    does: vdst = fused_pair(src0, src1, vdst);
    examples:
      # 1 * 1 + 1, and 2 * 3 + 1.
      - text: v_pk_fmac_f16_dpp v8, v0, v2 quad_perm:[0,1,2,3] row_mask:0xf bank_mask:0xf
        form: VOP2_DPP16
        floats: [fast, guest, strict]
        given: {src0: [0x3c00, 0x4000], src1: [0x3c00, 0x4200], vdst: [0x3c00, 0x3c00]}
        gives: {vdst: [0x4000, 0x4700]}
