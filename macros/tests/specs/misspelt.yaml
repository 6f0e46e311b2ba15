instructions:
  SUB:
    encoding: {REGISTER: 4}
    operands: "rd: Out<u32>, ra: u32, b: u32"
    does: |
      let difference = ra - b;
      rd = diference;
