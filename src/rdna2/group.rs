//! The state that the waves of a group start in, for any stage that hands primitives to the rasteriser.
//!
//! An NGG shader has the group's number and counts in s2, and the wave's counts and its place in s3. With a geometry
//! shader, s2 counts the most vertices and primitives that may come out. A primitive has the slots of its vertices in v0,
//! v1 and v4, its id in v2 and its instance of the geometry shader in v3. A vertex has its ids in v5 and v8, or its
//! point of a patch from v5 on.
//!
//! A plain vertex shader is one wave, whose primitives are handed on as they came.

use wavelift_runtime::guest::groups::{Choices, Group, Term, Vertex, write};
use wavelift_runtime::guest::{Guest, Sealed};
use wavelift_runtime::isa::Machine;
use wavelift_runtime::model::groups::{Feed, GroupState, MAX_GROUP_LANES, Outline, Source, Task};
use wavelift_runtime::model::stage::{Slot, Stage};
use wavelift_runtime::model::{Error, Input};

use super::isa::{Rdna2State, ShaderStage};
use super::program::{CommonState, program_methods, refusal};
use super::rings::RING_BASE;
use super::wave::Registers;
use super::{VertexLaunch, bit, field, registers};

/// The registers that size an NGG shader's groups, and say what they hand on. Each is 0 by default, which stands for
/// groups of one wave, with slots that count vertices, and the draw's own kind of primitive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct GroupRegisters {
    /// The most vertices and primitives that a group takes.
    pub vgt_gs_onchip_cntl: u32,
    /// The same. The lower of the two counts.
    pub ge_cntl: u32,
    /// What each vertex's slot is multiplied by.
    pub vgt_esgs_ring_itemsize: u32,
    /// The most vertices that a group hands on.
    pub ge_max_output_per_subgroup: u32,
    /// The most primitives that a geometry shader makes of one, and the lanes of a fast launch.
    pub ge_ngg_subgrp_cntl: u32,
    /// The most vertices that it makes of one.
    pub vgt_gs_max_vert_out: u32,
    /// How many instances of it take each primitive.
    pub vgt_gs_instance_cnt: u32,
    /// The kind of primitive that it makes. Without one, only rectangles count.
    pub vgt_gs_out_prim_type: Option<u32>,
    /// Whether each primitive's provoking vertex must be its own.
    pub vgt_primitiveid_en: u32,
    /// Which parameters belong to primitives.
    pub spi_vs_out_config: u32,
    /// Whether a primitive's export has a second word, with its layer and its viewport.
    pub spi_shader_idx_format: u32,
}

impl GroupRegisters {
    pub(super) fn check(&self) -> Result<(), String> {
        let words = [
            (self.vgt_gs_onchip_cntl, registers::GS_ONCHIP_CNTL),
            (self.ge_cntl, registers::GE_CNTL),
            (self.vgt_esgs_ring_itemsize, registers::ESGS_RING_ITEMSIZE),
            (self.ge_max_output_per_subgroup, registers::MAX_OUTPUT_PER_SUBGROUP),
            (self.ge_ngg_subgrp_cntl, registers::NGG_SUBGRP_CNTL),
            (self.vgt_gs_max_vert_out, registers::GS_MAX_VERT_OUT),
            (self.vgt_gs_instance_cnt, registers::GS_INSTANCE_CNT),
            (self.vgt_gs_out_prim_type.unwrap_or(0), registers::GS_OUT_PRIM_TYPE),
            (self.vgt_primitiveid_en, registers::PRIMITIVEID_EN),
            (self.spi_vs_out_config, registers::VS_OUT_CONFIG),
            (self.spi_shader_idx_format, registers::SHADER_IDX_FORMAT),
        ];
        words.into_iter().try_for_each(|(word, table)| table.read(word).map(drop))?;
        match self.vgt_gs_out_prim_type.map(|word| field(word, 0, 6)) {
            Some(kind @ 5..) => Err(format!("VGT_GS_OUT_PRIM_TYPE {kind} is reserved")),
            _ => Ok(()),
        }
    }

    pub(super) fn item_size(&self) -> u32 {
        self.vgt_esgs_ring_itemsize.max(1)
    }

    pub(super) fn has_second_word(&self) -> bool {
        self.spi_shader_idx_format >= 2
    }

    pub(super) fn per_primitive(&self) -> u32 {
        let (first, count) = (field(self.spi_vs_out_config, 1, 5) + 1, field(self.spi_vs_out_config, 8, 5));
        ((1_u32 << count) - 1).unbounded_shl(first)
    }

    /// What is handed on of primitives that come in as `given`.
    pub(super) fn outline(&self, given: Outline, has_geometry: bool) -> Outline {
        match self.vgt_gs_out_prim_type.map(|word| field(word, 0, 6)) {
            Some(0) if has_geometry => Outline::Point,
            Some(1) if has_geometry => Outline::Line,
            Some(2) if has_geometry => Outline::Triangle,
            Some(3..) if has_geometry || given == Outline::Triangle => Outline::Rectangle,
            _ => given,
        }
    }
}

/// A [`VertexLaunch`] as a module of groups.
#[derive(Clone, Debug, Hash)]
pub(super) struct GroupLaunch {
    program: CommonState,
    stage: VertexLaunch,
    feed: Feed,
    state: GroupState,
    /// The most vertices and primitives that a geometry shader's lane makes.
    growth: Option<[u32; 2]>,
}

/// The lowest of some limits, of which 0 is none.
fn lowest<const N: usize>(limits: [u32; N]) -> Option<u32> {
    limits.into_iter().filter(|&limit| limit != 0).min()
}

/// How a launch's groups are fed, and how far a geometry shader's lane may grow.
fn feed(stage: &VertexLaunch, choices: Choices) -> Result<(Feed, Option<[u32; 2]>), String> {
    let (given, wave, mut feed) = (&stage.groups, stage.program.shape.wave, Feed::new(choices.source, 1));
    let (has_geometry, instancing) = (stage.has_geometry(), given.vgt_gs_instance_cnt);
    (feed.with_neighbours, feed.broadcasts) = (has_geometry, stage.is_fast_launch());
    feed.shares_vertices = stage.ngg && !bit(given.vgt_primitiveid_en, 2);
    let instances = if has_geometry && bit(instancing, 0) { field(instancing, 2, 7).max(1) } else { 1 };
    *(if bit(instancing, 31) { &mut feed.repeats } else { &mut feed.copies }) = instances;

    let limit = |limits| lowest(limits).filter(|_| stage.ngg).unwrap_or(wave).min(MAX_GROUP_LANES);
    let vertices = limit([field(given.vgt_gs_onchip_cntl, 0, 11), field(given.ge_cntl, 9, 9)]);
    let primitives = limit([field(given.vgt_gs_onchip_cntl, 11, 11), field(given.ge_cntl, 0, 9)]);
    let room = lowest([given.ge_max_output_per_subgroup, MAX_GROUP_LANES]).unwrap_or(MAX_GROUP_LANES);
    let mut most = choices.primitives.min(primitives).min(vertices / feed.corners());
    // A geometry shader whose growth is not given has a wave to each primitive.
    let growth = has_geometry.then(|| {
        let vertices = lowest([given.vgt_gs_max_vert_out]).unwrap_or(wave);
        [vertices, lowest([field(given.ge_ngg_subgrp_cntl, 0, 9)]).unwrap_or(vertices)]
    });
    if let Some([vertices, primitives]) = growth {
        let fit = (room / (feed.copies * vertices)).min(MAX_GROUP_LANES / (feed.copies * primitives));
        most = most.min(if given.vgt_gs_max_vert_out == 0 { 1 } else { fit });
        if feed.copies * vertices.max(primitives) > MAX_GROUP_LANES {
            return Err(format!("one primitive may grow past the {MAX_GROUP_LANES} lanes of a group"));
        }
    }
    if feed.broadcasts && feed.corners() != 1 {
        return Err("a fast launch takes a draw of points".into());
    }
    feed.primitives = if feed.broadcasts || feed.repeats > 1 { 1 } else { most.max(1) };
    Ok((feed, growth))
}

impl GroupLaunch {
    pub fn new(stage: &VertexLaunch, choices: Choices) -> Result<Self, Error> {
        let ((feed, growth), given) = (feed(stage, choices).map_err(refusal)?, &stage.groups);
        let (copies, corners) = (feed.primitives * feed.copies, feed.primitives * feed.corners());
        let grown = growth.map_or([corners, copies], |most| most.map(|most| copies * most));
        let asked = if feed.broadcasts { field(given.ge_ngg_subgrp_cntl, 9, 9).min(MAX_GROUP_LANES) } else { 0 };
        let mut program = stage.program.clone();
        // They go to the vertex shader that draws the buffers.
        program.options = None;
        let lanes =
            [corners, copies, asked].into_iter().chain(grown).fold(1, u32::max).next_multiple_of(program.shape.wave);
        program.shape.workgroup[0] = lanes;
        program.shape.shared_bytes = stage.lds.max(feed.shared_bytes());

        let mut state = GroupState::default();
        state.outline = given.outline(choices.source.outline(), stage.has_geometry());
        // With no registers to say otherwise, any lane may export.
        let is_sized = !stage.ngg || given.vgt_gs_onchip_cntl | given.ge_cntl | given.vgt_gs_max_vert_out != 0;
        let [vertices, primitives] = if is_sized { grown } else { [lanes; 2] };
        state.vertices =
            lowest([vertices, given.ge_max_output_per_subgroup * u32::from(growth.is_some())]).unwrap_or(1) as u16;
        (state.primitives, state.per_primitive) = (primitives as u16, given.per_primitive());
        (state.primitive_layers, state.layers, state.is_mesh) =
            (given.has_second_word(), stage.layers, choices.is_mesh);

        program.set_state(Rdna2State {
            shader_stage: if stage.ngg { ShaderStage::Group } else { ShaderStage::Vertex },
            output_control: stage.outputs,
            primitive_corners: state.outline.corners(),
            primitive_layers: state.primitive_layers,
            ring_bytes: if let Source::Patches(patches) = choices.source { patches.ring_bytes } else { 0 },
            ..Rdna2State::default()
        });
        Ok(Self { program, stage: stage.clone(), feed, state, growth })
    }

    fn enter_ngg<'w>(&self, wave: &Registers<'w, '_>, group: &Group<'w>) {
        let (writer, copies, waves) = (wave.writer, group.primitives * self.feed.copies, self.program.shape.waves());
        wave.start_merged(writer.flag(true));
        let [vertices, primitives] =
            self.growth.map_or([group.vertices, copies], |most| most.map(|most| copies * most));
        wave.sgpr(2, (group.number & 0xfff) | (vertices << 12) | (primitives << 22));
        let place = (writer.input(Input::WaveIndex) << 24) | (waves << 28);
        wave.sgpr(3, wave.share(group.vertices) | (wave.share(copies) << 8) | place);
        let [first, second, third] = self.stage.primitive_words(writer, &group.corners);
        wave.vgprs(0, [first, second, group.primitive_id, group.copy, third]);
        match group.vertex {
            Vertex::Drawn([id, instance]) => {
                [(5, id), (8, instance)].into_iter().for_each(|(at, id)| wave.vgprs(at, [id]))
            }
            Vertex::Tessellated(point) => {
                wave.sgpr(4, RING_BASE);
                wave.vgprs(5, point);
            }
        }
    }

    fn enter_plain<'w>(&self, wave: &Registers<'w, '_>, group: &Group<'w>) {
        self.stage.as_plain().enter_group(wave, group);
        let words: [Term<'w>; 4] = match group.vertex {
            Vertex::Drawn([id, instance]) => [id, wave.writer.word(0), group.owner, instance],
            Vertex::Tessellated(point) => point,
        };
        wave.vgprs(0, words);
    }
}

impl Sealed for GroupLaunch {}

impl Guest for GroupLaunch {
    program_methods!(guest);

    fn stage(&self) -> Stage {
        Stage::Group(self.state)
    }

    fn task(&self) -> Option<Task> {
        Some(Task::Groups(self.feed))
    }

    /// Only a run of captured primitives can be empty.
    fn may_skip_waves(&self) -> bool {
        matches!(self.feed.source, Source::Patches(_))
    }

    fn enter(&self, machine: &mut dyn Machine) {
        write(machine, |writer| {
            let (group, wave) = (self.feed.assemble(writer), Registers::new(writer, &self.program));
            if self.stage.ngg {
                self.enter_ngg(&wave, &group)
            } else {
                self.enter_plain(&wave, &group)
            }
            wave.ring(group.ring);
            if self.state.outline == Outline::Point {
                writer.export(Slot::PointSize, writer.word(self.stage.point_size.unwrap_or(1.0_f32.to_bits())));
            }
            if self.may_skip_waves() {
                let is_empty = group.primitives.is(0);
                writer.with(|machine| machine.end(is_empty.value));
            }
        });
    }
}
