# What a graphics stage knows of its pipeline, how it ends, and the instructions that move no attribute.
state:
  program_stage: ProgramStage
  # Whether the vertices that it makes are drawn.
  feeds_rasteriser: bool
  y_negate: bool
  quads_as_triangles: bool

  # Program A ends by going to program B, which lies this far from it. It is 0 if there is only one.
  second_program: i32

  # A geometry shader's input vertices, with their neighbours.
  input_vertices: u32
  # A passthrough shader emits `passed_vertices` of them as it ends, from `first_passed` on and `passed_step` apart.
  passed_vertices: u32
  first_passed: u32
  passed_step: u32
  # Such a shader that writes a viewport mask has an invocation for each viewport.
  runs_per_viewport: bool

registers:
  # False in a helper and in a killed pixel, whose writes to memory the hardware drops.
  alive: bool
  viewport_mask: u32

launch: |
  if program_stage == ProgramStage::Pixel {
      start_pixel();
  } else {
      alive = !runs_per_viewport || load_input(true, StageInput::InvocationIndex, 0) == 0;
  }

instructions:
  # The result is a handle for the next vertex's stores. A host has only one such vertex.
  OUT:
    encoding: {REG: 0xfbe0, CONST: 0xebe0, IMM: 0xf6e0}
    fields: {action: 39..=40}
    values: {slot_b: 0}
    valid: action != 0
    operands: "d: Out<u32>, a: u32, b: u32"
    print: syntax([["", ".EMIT", ".CUT", ".EMIT_THEN_CUT"][action]])
    does: |
      for stream in 0..4 {
          if b & 3 == stream {
              if action & 1 != 0 { emit_vertex(true, stream); }
              if action & 2 != 0 { end_primitive(true, stream); }
          }
      }
      d = a;

  # It feeds the test for primitives that lie outside the view, which `clip_state_holds` never claims to know.
  VOTE.VTG:
    encoding: {PLAIN: 0x50e0}
    fields: {state: 20..=47 as Hex, mode: 48..=49}
    valid: mode != 3
    operands: "state: u32"
    print: syntax([[".R", ".A", ".RA"][mode]])
    does: if program_stage == ProgramStage::Compute { refuse(NO_STAGE); }

  # They wake the rest of each active lane's quad, and undo that.
  "{quads}":
    for: {quads: {SAM: 0xe370, RAM: 0xe380}}
    encoding: {UNGUARDED: quads}
    fields: {_unused: 51}
    does: join_quad(quads == SAM);

functions: |
  enum ProgramStage { Compute, Vertex, Control, Evaluation, Geometry, Pixel }

  const NO_STAGE: &str = "it belongs to a graphics stage";
  const ONE: u32 = 0x3f80_0000;

  /// Each program's code lies on its own side of where the later one starts.
  fn is_in_first_program() -> bool {
      let here = position() as i32;
      if second_program > 0 { here < second_program } else { second_program != 0 && here >= 0 }
  }

  const fn exit() {
      if is_in_first_program() {
          branch(pc + (second_program - position() as i32) as u64);
      } else {
          if passed_vertices != 0 { pass_primitive(); }
          end();
      }
  }

  fn pass_primitive() {
      let viewport = load_input(true, StageInput::InvocationIndex, 0);
      if runs_per_viewport { export(true, Output::Viewport, 0, viewport); }
      if !runs_per_viewport || bit(viewport_mask, viewport) {
          for corner in 0..3 {
              if corner < passed_vertices {
                  pass_attributes(first_passed + corner * passed_step);
                  emit_vertex(true, 0);
              }
          }
      }
  }

  /// Of "all inside", "all outside" and "mixed", the last is always safe: the host then clips the primitives itself.
  fn clip_state_holds(test: u32) -> bool {
      if program_stage == ProgramStage::Compute { refuse("the clip state belongs to the graphics stages"); }
      test == 26 || test == 29
  }

  fn primitive_id() -> u32 {
      load_input(true, StageInput::PrimitiveIndex, 0) >> quads_as_triangles as u32
  }

  fn given_vertices() -> u32 {
      match program_stage {
          ProgramStage::Control | ProgramStage::Evaluation => load_input(true, StageInput::PatchSize, 0),
          _ => input_vertices,
      }
  }

  fn invocation_id() -> u32 {
      let has_one = program_stage == ProgramStage::Control || program_stage == ProgramStage::Geometry && !runs_per_viewport;
      if has_one { load_input(true, StageInput::InvocationIndex, 0) } else { 0 }
  }

  /// A warp holds one patch from its first lane on. Its primitive is the warp's first, so a vertex's place among the
  /// warp's inputs is its number in the primitive. Multi-resolution shading is off, so w is scaled by 1.
  fn stage_register(code: u32) -> u32 {
      if program_stage == ProgramStage::Compute { refuse("this special register has no meaning in a compute shader"); }
      match code {
          16 => given_vertices() << 8,
          17 => invocation_id(),
          18 => ONE | (y_negate as u32) << 31,
          19 => if program_stage == ProgramStage::Pixel { 0 - !alive as u32 } else { 0 },
          29 => given_vertices() << 16,
          30 | 31 => ONE,
          _ => {
              refuse("this special register has no known meaning");
              0
          }
      }
  }
