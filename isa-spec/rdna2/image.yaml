# Image instructions decode and print, and do not run.
instructions:
  IMAGE_{access}:
    for:
      access, code, mip:
        LOAD: [0x00, false]
        LOAD_MIP: [0x01, true]
        LOAD_PCK: [0x02, false]
        LOAD_PCK_SGN: [0x03, false]
        LOAD_MIP_PCK: [0x04, true]
        LOAD_MIP_PCK_SGN: [0x05, true]
        STORE: [0x08, false]
        STORE_MIP: [0x09, true]
        STORE_PCK: [0x0a, false]
        STORE_MIP_PCK: [0x0b, true]
        MSAA_LOAD: [0x80, false]
    encoding: {MIMG: code}
    values: {level: mip}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    refused: images are not supported

  IMAGE_GET_RESINFO:
    encoding: {MIMG: 0x0e}
    values: {coordinates: false, level: true}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    refused: images are not supported

  IMAGE_ATOMIC_{update}:
    for:
      update:
        {SWAP: 0x0f, CMPSWAP: 0x10, ADD: 0x11, SUB: 0x12, SMIN: 0x14, UMIN: 0x15, SMAX: 0x16, UMAX: 0x17, AND: 0x18,
         OR: 0x19, XOR: 0x1a, INC: 0x1b, DEC: 0x1c, FCMPSWAP: 0x1d, FMIN: 0x1e, FMAX: 0x1f}
    encoding: {MIMG: update}
    values:
      data: match update { CMPSWAP | FCMPSWAP => ImageData::Swap, _ => ImageData::Atomic }
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8]"
    refused: images are not supported

  IMAGE_{fetch}{compare}{lod}{offset}:
    for:
      fetch: {SAMPLE: 0x20, GATHER4: 0x40}
      compare: {"": 0, _C: 8}
      lod: {"": 0, _CL: 1, _L: 4, _B: 5, _B_CL: 6, _LZ: 7}
      offset: {"": 0, _O: 0x10}
    encoding: {MIMG: fetch + compare + lod + offset}
    values:
      extras: compare / 8 + offset / 0x10 + (lod == _B || lod == _B_CL) as u32
      sampled: true
      level: lod == _CL || lod == _L || lod == _B_CL
      data: if fetch == GATHER4 { ImageData::Gather } else { ImageData::Texel }
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    refused: images are not supported

  IMAGE_SAMPLE{compare}_{slopes}{clamp}{offset}{precision}:
    for:
      compare: ["", _C]
      slopes, first, compare_step, offset_step: {D: [0x22, 8, 0x10], CD: [0x68, 2, 4]}
      clamp: ["", _CL]
      offset: ["", _O]
      precision: {"": 0, _G16: 0x80}
    encoding: {MIMG: first + compare * compare_step + clamp + offset * offset_step + precision}
    values:
      extras: compare + offset
      gradients: if precision == _G16 { Gradients::Halves } else { Gradients::Words }
      sampled: true
      level: clamp == _CL
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    refused: images are not supported

  IMAGE_{query}:
    for:
      query, code, result: {GET_LOD: [0x60, "ImageData::Texel"], GATHER4H: [0x61, "ImageData::Gather"]}
    encoding: {MIMG: code}
    values: {data: result, sampled: true}
    operands: "vdata: u32, vaddr: u32, srsrc: [u32; 8], ssamp: [u32; 4]"
    refused: images are not supported

  IMAGE_BVH{pointer}_INTERSECT_RAY:
    for: {pointer: ["", 64]}
    encoding: {MIMG: 0xe6 + pointer}
    values: {extras: 1 + pointer}
    operands: "vdata: VectorReg<[u32; 4]>, vaddr: RayAddress<u32>, srsrc: [u32; 4]"
    print: |
      mnemonic();
      operands();
      print_flag(a16, "a16");
    refused: it walks a tree in the hardware's own node format
