# What every spec starts with. A spec may use any of these names for its own, and the code here keeps its own
# definition, except that it calls the spec's version of a `#[replaceable]` function.
kinds:
  Number:
    parameters: "code: u64"
    print: print!("{}", resize::<T>(code))
    read: resize::<T>(code)
  Hex:
    parameters: "code: u64"
    print: print!("{:#x}", resize::<T::Bits>(code))
    read: resize::<T>(code)

functions: |
  enum Space { Global, Shared, Private, Persistent, Draw }

  enum AtomicOp {
      Exchange, CompareExchange, Add, Sub, ReverseSub, SaturatingSub, Wrap, Increment, Decrement, SMin, SMax, UMin,
      UMax, And, Or, Xor, MaskedOr, FAdd, FMin, FMax, FCompareExchange, FCompareExchangeFlushed,
      PackedHalfAdd, PackedHalfMin, PackedHalfMax,
  }

  enum FaultKind { Unmapped, Misaligned, BadJump, Trap, Unsupported }

  const CALL_TOKEN: u32 = 0;

  struct Location {
      space: Space, when: bool, base: u64, offset: u32, scalar: bool, coherent: bool, aligns: bool,
      windowed: bool, checked: bool, formatted: bool, constant: bool, extent: u32, descriptor: [u32; 4],
  }

  enum ImageUse { Sample, Load, Store }

  /// An image, and a place in it.
  struct Texels {
      when: bool,
      descriptor: [u32; IMAGE_DESCRIPTOR_WORDS],
      /// A number that all views of one image share.
      identity: u32,
      /// The index in `ImageShape::ALL` of the view's shape.
      shape: u32,
      /// 0 for floats, 1 for unsigned integers and 2 for signed ones.
      texels: u32,
      /// The levels in view.
      levels: u32,
      /// Whether a load or a store moves the texel's bits as they are.
      raw: bool,
      /// Whether a load may go through a storage view, and so see the shader's own stores.
      storable: bool,
      /// Whether a sample applies the descriptor's swizzle.
      swizzled: bool,
      coherent: bool,
      /// These three hold floats for a sample or a gather. A multisampled image's level is its sample.
      position: [u32; 3], layer: u32, level: u32,
  }

  struct Filtering {
      sampler: [u32; SAMPLER_DESCRIPTOR_WORDS], compares: bool, has_slopes: bool, has_min_lod: bool,
      /// The one that a gather takes.
      channel: u32,
      offset: [i32; 3], reference: f32, min_lod: f32,
      /// Three for each direction.
      slopes: [f32; 6],
      /// Whether they are those of the position across the quad, times 2 to the power of `bias`.
      from_quad: bool, bias: f32,
  }

  enum StageInput {
      Parameter, Position, VertexIndex, InstanceIndex, PrimitiveIndex, Covered, FrontFacing, SampleIndex, SampleMask, Layer,
      PointCoordinate, Centre, InvocationIndex, PatchSize, DomainPoint, TessLevel, Patch, BaseInstance, Attribute,
  }

  enum Output {
      Position, PointSize, Layer, Viewport, Clip, Cull, Parameter, Colour, Depth, Stencil, SampleMask, Index, TessLevel,
      Patch,
  }

  enum PixelSpot { Centre, Centroid, Sample }

  enum StageOperation {
      LoadInput, Interpolate, LoadOutput, StoreOutput, Discard, EmitVertex, EndPrimitive, SetMeshCounts, InterpolateAt,
      Derivative, Demote, JoinQuad, Recognise, HasLaunchTurn,
  }

  // Each of these calls `stage_operation(when, operation, kind, index, has_vertex, vertex, word)` itself, so that a spec's
  // own function of one of their names changes no other.
  fn load_input(when: bool, input: StageInput, index: u32) -> u32 {
      stage_operation(when, StageOperation::LoadInput, input as u32, index, false, 0, 0)
  }

  fn load_input_at(when: bool, input: StageInput, index: u32, vertex: u32) -> u32 {
      stage_operation(when, StageOperation::LoadInput, input as u32, index, true, vertex, 0)
  }

  fn vertex_value(when: bool, slot: u32, vertex: u32) -> u32 {
      stage_operation(when, StageOperation::LoadInput, StageInput::Parameter as u32, slot, true, vertex, 0)
  }

  fn interpolate(when: bool, slot: u32, linear: bool, spot: PixelSpot) -> f32 {
      f32::from_bits(stage_operation(when, StageOperation::Interpolate, 2 * spot as u32 + linear as u32, slot, false, 0, 0))
  }

  fn load_output(when: bool, output: Output, index: u32) -> u32 {
      stage_operation(when, StageOperation::LoadOutput, output as u32, index, false, 0, 0)
  }

  fn load_output_at(when: bool, output: Output, index: u32, vertex: u32) -> u32 {
      stage_operation(when, StageOperation::LoadOutput, output as u32, index, true, vertex, 0)
  }

  fn export(when: bool, output: Output, index: u32, word: u32) {
      stage_operation(when, StageOperation::StoreOutput, output as u32, index, false, 0, word);
  }

  fn export_at(when: bool, output: Output, index: u32, vertex: u32, word: u32) {
      stage_operation(when, StageOperation::StoreOutput, output as u32, index, true, vertex, word);
  }

  fn discard(when: bool) {
      stage_operation(when, StageOperation::Discard, 0, 0, false, 0, 0);
  }

  fn has_launch_turn() -> bool {
      stage_operation(true, StageOperation::HasLaunchTurn, 0, 0, false, 0, 0) != 0
  }

  fn emit_vertex(when: bool, stream: u32) {
      stage_operation(when, StageOperation::EmitVertex, 0, stream, false, 0, 0);
  }

  fn end_primitive(when: bool, stream: u32) {
      stage_operation(when, StageOperation::EndPrimitive, 0, stream, false, 0, 0);
  }

  fn set_mesh_counts(when: bool, vertices: u32, primitives: u32) {
      stage_operation(when, StageOperation::SetMeshCounts, 0, 0, false, vertices, primitives);
  }

  fn interpolate_at(when: bool, slot: u32, linear: bool, x: f32, y: f32) -> f32 {
      let (x, y) = (bitcast::<u32>(x), bitcast::<u32>(y));
      f32::from_bits(stage_operation(when, StageOperation::InterpolateAt, linear as u32, slot, false, x, y))
  }

  fn derivative(axis: u32, value: f32) -> f32 {
      f32::from_bits(stage_operation(true, StageOperation::Derivative, 0, axis, false, 0, bitcast::<u32>(value)))
  }

  fn demote(when: bool) {
      stage_operation(when, StageOperation::Demote, 0, 0, false, 0, 0);
  }

  fn join_quad(joins: bool) {
      stage_operation(true, StageOperation::JoinQuad, joins as u32, 0, false, 0, 0);
  }

  fn is_seen_as_reciprocal(a: f32, b: f32) -> bool {
      stage_operation(true, StageOperation::Recognise, 0, 0, false, bitcast::<u32>(a), bitcast::<u32>(b)) != 0
  }

  fn is_seen_as_neighbour(axis: u32, a: f32, b: f32) -> bool {
      stage_operation(true, StageOperation::Recognise, 1, axis, false, bitcast::<u32>(a), bitcast::<u32>(b)) != 0
  }

  struct Ray {
      when: bool, scene: [u32; 4], flags: u32, mask: u32, near: f32, far: f32, origin: [f32; 3], direction: [f32; 3],
  }

  enum HitField { Hit, Distance, U, V, Primitive, Geometry, Instance, CustomIndex, FrontFace }

  const fn to_bits<T>(x: T) -> T::Bits { bitcast::<T::Bits>(x) }

  const fn bit<T>(x: T, n: u32) -> bool { x >> n & 1 != 0 }

  const fn bits<T>(x: T, low: u32, width: u32) -> T {
      let spare = T::BITS - width;
      if T::SIGNED { x >> low << spare >> spare } else { x >> low & T::MAX >> spare }
  }

  const fn min<T>(a: T, b: T) -> T { if T::SIGNED { smin(a, b) } else { umin(a, b) } }

  const fn max<T>(a: T, b: T) -> T { if T::SIGNED { smax(a, b) } else { umax(a, b) } }

  const fn abs<T>(a: T) -> T { if T::SIGNED { smax(a, -a) } else { a } }

  #[replaceable]
  const fn float_add<T>(a: T, b: T) -> T { host_narrow::<T>(fadd(host_widen(a), host_widen(b))) }

  #[replaceable]
  const fn float_sub<T>(a: T, b: T) -> T { host_narrow::<T>(fsub(host_widen(a), host_widen(b))) }

  #[replaceable]
  const fn float_mul<T>(a: T, b: T) -> T { host_narrow::<T>(fmul(host_widen(a), host_widen(b))) }

  #[replaceable]
  const fn float_div<T>(a: T, b: T) -> T { host_narrow::<T>(fdiv(host_widen(a), host_widen(b))) }

  #[replaceable]
  const fn float_eq<T>(a: T, b: T) -> bool { feq(host_widen(a), host_widen(b)) }

  #[replaceable]
  const fn float_lt<T>(a: T, b: T) -> bool { flt(host_widen(a), host_widen(b)) }

  #[replaceable]
  const fn float_le<T>(a: T, b: T) -> bool { fle(host_widen(a), host_widen(b)) }

  const fn host_widen<T>(x: T) -> _ { if T == f16 { f16_to_f32(x) } else { x } }

  const fn host_narrow<T, W>(x: W) -> T { if T == f16 { resize::<f16>(f32_to_f16(x)) } else { x } }
