//! Makes the launch of one Maxwell graphics stage, or those of a draw, from any words.

use wavelift::maxwell::{self, Header, PipelineState, ProgramA, StageLaunch, StreamOut};
use wavelift::{
    Assembly, AttributeLayout, AttributeType, Comparison, DrawCall, Indices, Options, Primitive, StageOptions,
    Topology, VertexSource,
};

use crate::groups::Draw;
use crate::shader::Choices;
use crate::{check_error, to_bytes};

/// Each stage's header is another window of `words`. Unless `is_raw`, it is given a stage and counts that it can have.
fn header(words: &[u32], stage: u32, is_raw: bool) -> Option<Header> {
    let mut words = words[2 * stage as usize..][..Header::BYTES / 4].to_vec();
    if !is_raw {
        words[0] = words[0] & !0x3c1f | stage << 10 | (1 + u32::from(stage == 5));
        words[1] &= 0x7f00_0ffc;
        words[2] = words[2] & 0x1f00_0000 | 1 << 24;
        words[3] = [1, 6, 7, 7][words[3] as usize % 4] << 24;
        words[4] &= 0xff0f_f3ff;
    }
    Header::parse(&to_bytes(&words)).inspect_err(check_error).ok()
}

/// `words` has at least 32.
pub fn launch(mut choose: Choices, mut more: Choices, words: &[u32]) -> Option<StageLaunch> {
    use Primitive::{Line, LineAdjacency, Point, Triangle, TriangleAdjacency};
    let (stage, is_raw) = (choose.of([5, 1, 2, 3, 4, 5, 1, 4]), choose.of([false, false, false, true]));
    let has_control = choose.flag() && stage == 3 || stage == 2;
    let is_there = [true, has_control, matches!(stage, 2 | 3), stage == 4, true];
    let stages = Vec::from_iter((1..=5).filter(|&stage| is_there[stage as usize - 1]));
    let headers = stages.iter().map(|&stage| header(words, stage, is_raw)).collect::<Option<Vec<_>>>()?;

    let mut state = PipelineState::default();
    state.primitive = choose.of([Triangle, Point, Line, LineAdjacency, TriangleAdjacency]);
    state.tessellation = maxwell::tessellation_mode(choose.of([0x201, 0x312, 0x120, 0x001])).ok()?;
    state.program_a =
        choose.of([None, None, Some(32), Some(-64)]).map(|distance| ProgramA { header: headers[0], distance });
    state.passthrough_mask = std::array::from_fn(|index| words[24 + index]);
    (state.samples, state.target_count) = (choose.of([1, 4, 16, 3]), choose.of([1, 8, 0, 9]));
    if choose.flag() {
        let (stream, stride) = (choose.of([0, 0, 3, 4]), choose.of([32, 32, 0, 34]));
        state.feedback[1] = Some(StreamOut { stream, stride, attributes: to_bytes(&words[30..32]) });
    }
    for flag in [
        &mut state.quads_as_triangles,
        &mut state.y_negate,
        &mut state.flat_shading,
        &mut state.two_sided,
        &mut state.dual_source,
        &mut state.early_tests,
        &mut state.per_sample,
    ] {
        *flag = choose.flag();
    }
    let types = [AttributeType::Float, AttributeType::Sint, AttributeType::UnsignedScaled, AttributeType::Absent];
    state.options = StageOptions::default()
        .attribute(0, more.of(types))
        .symmetric_depth(more.flag())
        .flip_y(more.flag())
        .alpha_test(more.of([Comparison::Always, Comparison::Less, Comparison::NotEqual, Comparison::Never]), 0.5)
        .distances((more.0 >> 8) as u8, (more.0 >> 16) as u8);
    let launches = StageLaunch::pipeline(&headers, &state).inspect_err(check_error).ok()?;
    launches.into_iter().nth(stages.iter().position(|&own| own == stage)?)
}

/// A vertex shader and perhaps a geometry shader, for which compute shaders can stand in. `words` has at least 32.
/// `address` is mapped, and holds any indices and indirect command.
pub fn draw(mut choose: Choices, words: &[u32], address: u64, options: &Options) -> Option<Draw> {
    use Primitive::{Line, LineAdjacency, Point, Triangle, TriangleAdjacency};
    let stages = choose.of([&[1, 4][..], &[1]]);
    let headers = stages.iter().map(|&stage| header(words, stage, false)).collect::<Option<Vec<_>>>()?;
    let (topology, primitive) = choose.of([
        (Topology::Triangles, Triangle),
        (Topology::Points, Point),
        (Topology::LineStrip, Line),
        (Topology::TriangleFan, Triangle),
        (Topology::LinesAdjacency, LineAdjacency),
        (Topology::TriangleStripAdjacency, TriangleAdjacency),
        (Topology::Quads, Triangle),
        (Topology::Lines, Point),
    ]);
    let (bytes, is_indirect) = (choose.of([0, 2, 4]), choose.flag());
    let assembly = Assembly::new(topology).indexed(bytes, choose.flag() && bytes != 0).indirect(is_indirect);
    let attributes = words.iter().zip(0..32).map(|(&word, location)| {
        let layout = AttributeLayout::new(location, 9 + (word & 0xff) % 115, word >> 8 & 0x1_00ff);
        if word >> 31 == 0 { layout } else { layout.per_instance(word >> 26 & 31) }
    });
    let mut state = PipelineState::default();
    (state.primitive, state.vertex_source) = (primitive, Some(VertexSource::new(assembly, attributes)));
    state.options = StageOptions::default().flip_y(choose.flag()).distances(choose.of([0, 3]), choose.of([0, 0xf0]));
    if choose.flag() {
        let stride = choose.of([32, 8, u32::MAX - 3, 0]);
        state.feedback[1] = Some(StreamOut { stream: 0, stride, attributes: to_bytes(&words[28..30]) });
    }
    let launches = StageLaunch::pipeline(&headers, &state).inspect_err(check_error).ok()?;

    let mut call = DrawCall::new(words[30] >> choose.of([24, 12, 0]));
    (call.instances, call.indirect) = (words[31] >> choose.of([30, 16, 0]), is_indirect.then_some(address));
    call.indices = [None, Some(Indices::U16(address)), Some(Indices::U32(address))][usize::from(bytes / 2)];
    let stages = launches.into_iter().map(|launch| Box::new(launch) as _).collect();
    let options = options.clone().group_primitives(choose.of([256, 1, 7, 64]));
    Some(Draw { stages, call, budget: choose.of([256 << 20, 1 << 20, 0, u64::MAX]), options })
}
