//! The state that a vertex wave starts in.
//!
//! A plain vertex shader has its user data from s0, the vertex id in v0 and the instance id in v3. An NGG shader has
//! the group's counts in s2, the wave's in s3, its user data from s8, a primitive in v0 and v1, and the ids in v5 and v8.
//! Both have the primitive id in v2. A domain shader has its point of a patch where the ids would be.
//!
//! Here the host makes an invocation for each vertex, and assembles the primitives. An NGG wave is told that it is a full
//! group, and each lane is given a primitive of unknown vertices. Translation must prove that it hands on just that.
//! Any other shader runs as a [group](super::group).

use wavelift_runtime::Op;
use wavelift_runtime::guest::groups::{Choices, Grouped, PatchPoint, Term, Tessellator, Writer, write};
use wavelift_runtime::guest::{Guest, Sealed};
use wavelift_runtime::isa::Machine;
use wavelift_runtime::model::groups::{Assembly, Outline, Topology};
use wavelift_runtime::model::stage::{Slot, Stage};
use wavelift_runtime::model::{Error, Input};

use super::group::{GroupLaunch, GroupRegisters};
use super::isa::{Rdna2, Rdna2State, ShaderStage};
use super::plain::{POINT_SIZE, Plain, VertexOutputs};
use super::program::{CommonState, program_methods, refusal};
use super::rings::{self, RING_BASE};
use super::wave::Registers as WaveRegisters;
use super::{Wave, bit, field, registers};
use crate::Extensions;
use crate::stored::{Fields, Source, StoredLaunch, visit};

/// The slots of a primitive's vertices wherever they need values: on the interpreter, and in a wave of one lane.
const PRIMITIVE: [u32; 3] = [5, 18, 27];

/// Fields of `VGT_SHADER_STAGES_EN`.
const DOMAIN_SHADER: u32 = 1 << 3 | 1 << 6;
const GEOMETRY_SHADER: u32 = 1 << 5;
const FAST_LAUNCH: u32 = 1 << 19;

/// All that is fixed about the RDNA2 stage that feeds the rasteriser, besides its code. That is a vertex or a domain
/// shader, with any geometry shader that is merged into it, or a mesh shader.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VertexLaunch {
    pub(super) program: CommonState,
    pub(super) ngg: bool,
    passthrough: bool,
    attributes: bool,
    /// As `PA_CL_VS_OUT_CNTL`.
    pub(super) outputs: u32,
    /// The bits of a float.
    pub(super) point_size: Option<u32>,
    /// Whether the hardware loads v2.
    has_primitive_id: bool,
    /// The vertices of each primitive, if the draw is a list with no indices.
    list: Option<u32>,
    /// The bits of `VGT_SHADER_STAGES_EN` that make it more than a vertex shader.
    kind: u32,
    /// As bits 8 to 12 of `SPI_SHADER_PGM_RSRC2_VS`.
    streams: u32,
    assembly: Option<Assembly>,
    pub(super) groups: GroupRegisters,
    /// Only a group has it.
    pub(super) lds: u32,
    pub(super) layers: u16,
    /// Set where groups would run if this were refused, so that nothing is left to a check as it runs.
    is_trial: bool,
    /// The vertices of the primitives that the host assembles.
    corners: u32,
    /// What makes its vertices, if it is the host's evaluation shader.
    tessellator: Option<Tessellator>,
}

/// Builds a [`VertexLaunch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct VertexLaunchBuilder(VertexLaunch, Registers);

/// The registers that `build` checks. What some hold depends on whether the shader is NGG.
#[derive(Clone, Copy, Debug, Default)]
struct Registers {
    resources: Option<[u32; 2]>,
    stages: u32,
}

impl VertexLaunch {
    /// Starts from a plain vertex shader of a gfx1030, with no user data or scratch, and a MODE of `0x1c0`.
    pub fn builder(wave: Wave) -> VertexLaunchBuilder {
        let program = CommonState::new(wave);
        let launch = Self {
            program,
            ngg: false,
            passthrough: false,
            attributes: false,
            outputs: 0,
            point_size: None,
            has_primitive_id: true,
            list: None,
            kind: 0,
            streams: 0,
            assembly: None,
            groups: GroupRegisters::default(),
            lds: 0,
            layers: 0,
            is_trial: false,
            corners: 3,
            tessellator: None,
        };
        VertexLaunchBuilder(launch, Registers::default())
    }

    program_methods!(launch);

    /// The kind of primitive that it hands to the rasteriser, if it is given these.
    pub fn outline(&self, given: Outline) -> Outline {
        self.groups.outline(given, self.has_geometry())
    }

    pub(super) fn has_geometry(&self) -> bool {
        self.kind & (GEOMETRY_SHADER | FAST_LAUNCH) != 0
    }

    pub(super) fn is_fast_launch(&self) -> bool {
        self.kind & FAST_LAUNCH != 0
    }

    /// What it has that no host's vertex or evaluation shader can do.
    fn group_feature(&self) -> Option<&'static str> {
        let features = [
            (self.is_fast_launch(), "VGT_SHADER_STAGES_EN.GS_FAST_LAUNCH asks for a mesh shader"),
            (self.has_geometry(), "VGT_SHADER_STAGES_EN.GS_EN asks for a geometry shader"),
            (self.streams != 0, "SPI_SHADER_PGM_RSRC2_VS.SO_EN or SO_BASE_EN asks for stream-out"),
            (self.outline(Outline::Triangle) == Outline::Rectangle, "VGT_GS_OUT_PRIM_TYPE asks for rectangles"),
            (self.groups.per_primitive() != 0, "SPI_VS_OUT_CONFIG asks for parameters of primitives"),
            (self.groups.has_second_word(), "SPI_SHADER_IDX_FORMAT asks for layers of primitives"),
        ];
        features.into_iter().find_map(|(is_set, feature)| is_set.then_some(feature))
    }

    fn set_state(&mut self) {
        self.program.set_state(Rdna2State {
            shader_stage: if self.ngg { ShaderStage::Ngg } else { ShaderStage::Vertex },
            output_control: self.outputs,
            ngg_primitive: if self.ngg { PRIMITIVE[0] | PRIMITIVE[1] << 10 | PRIMITIVE[2] << 20 } else { 0 },
            primitive_corners: self.corners,
            ring_bytes: self.tessellator.map_or(0, |tessellator| rings::ring_bytes(&tessellator, 0)),
            ..Rdna2State::default()
        });
    }

    /// What an NGG shader finds in v0, v1 and v4, for a primitive with its vertices in these lanes.
    pub(super) fn primitive_words<'w>(&self, writer: Writer<'w>, lanes: &[Term<'w>]) -> [Term<'w>; 3] {
        let slot = |corner: usize| lanes.get(corner).map_or(writer.word(0), |&lane| lane * self.groups.item_size());
        let [first, second, third] = [0, 2, 4].map(|corner| slot(corner) | (slot(corner + 1) << 16));
        [if self.passthrough { exported(writer, lanes) } else { first }, second, third]
    }

    pub(super) fn as_plain(&self) -> Plain {
        Plain { streams: self.streams, off_chip: self.follows_patches().then_some(RING_BASE) }
    }

    /// An NGG lane's primitive is unknown, so it has no id.
    fn primitive_id<'w>(&self, writer: Writer<'w>) -> Term<'w> {
        let [index, id] =
            [Slot::VertexIndex, Slot::PrimitiveIndex].map(|slot| move || writer.input(Input::Stage(slot, None)));
        match self.list.filter(|_| !self.ngg) {
            None => id(),
            Some(3) => index().op(Op::UMulHigh, 0xaaaa_aaab) >> 1,
            Some(vertices) => index() >> vertices.ilog2(),
        }
    }

    /// The wave is a group of its own, with as many primitives as vertices.
    fn enter_ngg(&self, wave: &WaveRegisters<'_, '_>) {
        let (writer, count) = (wave.writer, wave.writer.input(Input::LaneCount));
        let count = writer.with(|machine| machine.as_constant(count.value)).unwrap_or(0) as u32;
        let unknown = if count == 1 { writer.word(0) } else { writer.input(Input::UNKNOWN_PRIMITIVE) };
        let lanes = [0, 1, 2].map(|corner| ((unknown >> (8 * corner)) & 0xff) ^ PRIMITIVE[corner as usize]);
        let lanes = &lanes[..self.corners as usize];
        wave.sgpr(2, count << 12 | count << 22);
        wave.sgpr(3, count | count << 8 | 1 << 28);
        wave.vgprs(0, self.primitive_words(writer, lanes).into_iter().take(2));
        let kept =
            [(Rdna2::NGG_COUNTS, writer.word(count | count << 12)), (Rdna2::GIVEN_PRIMITIVE, exported(writer, lanes))];
        kept.into_iter().for_each(|(register, word)| writer.with(|machine| machine.write(register, word.value)));
    }
}

/// A primitive as it is exported.
fn exported<'w>(writer: Writer<'w>, lanes: &[Term<'w>]) -> Term<'w> {
    lanes.iter().zip([0, 10, 20]).fold(writer.word(0), |word, (&lane, shift)| word | (lane << shift))
}

impl VertexLaunchBuilder {
    program_methods!(builder);
    program_methods!(stage_builder);

    /// Chooses whether it is an NGG shader. Of the arguments after its user data, two go to s0 and s1, and the next two
    /// are the address of any second half, for s6 and s7.
    pub fn ngg(mut self, ngg: bool) -> Self {
        self.0.ngg = ngg;
        self
    }

    /// Chooses whether an NGG shader finds its primitive in v0, packed as it is exported.
    pub fn passthrough(mut self, passthrough: bool) -> Self {
        self.0.passthrough = passthrough;
        self
    }

    /// Says how the draw's primitives are put together. `translate_draw` then runs the stage as groups, unless a host's
    /// vertex shader is proved to do the same. Without it, what needs groups is refused. A domain shader needs none.
    pub fn assembly(mut self, assembly: Assembly) -> Self {
        self.0.assembly = Some(assembly);
        self
    }

    /// Says that it is a domain shader, which follows a [`HullLaunch`](super::HullLaunch). `stages` says so too.
    pub fn domain_shader(mut self) -> Self {
        self.0.kind |= DOMAIN_SHADER;
        self
    }

    /// Gives the registers that size an NGG shader's groups.
    pub fn group_registers(mut self, registers: GroupRegisters) -> Self {
        self.0.groups = registers;
        self
    }

    /// Sets the bytes of LDS for each group of an NGG shader.
    pub fn lds(mut self, bytes: u32) -> Self {
        self.0.lds = bytes;
        self
    }

    super::plain::vertex_methods!();

    /// Says that the draw is a list of points, lines or triangles, of 1, 2 or 3 vertices, with no indices and a first
    /// vertex of 0. Only then does a plain vertex shader have a primitive id. Otherwise one that reads it is refused.
    pub fn list(mut self, vertices: u32) -> Self {
        self.0.list = Some(vertices);
        self
    }

    /// Takes MODE, the count of user data and the size of any LDS from `SPI_SHADER_PGM_RSRC1` and `RSRC2`, of the VS or
    /// for NGG of the GS.
    ///
    /// With stream-out, five arguments follow a plain shader's user data: the offset in words at which each of the four
    /// buffers goes on, and how many more primitives fit in all of them.
    pub fn program_resources(mut self, rsrc1: u32, rsrc2: u32) -> Self {
        self.0.program.read_resources([rsrc1, rsrc2], 31);
        self.1.resources = Some([rsrc1, rsrc2]);
        self
    }

    /// Takes the kind of shader from `VGT_SHADER_STAGES_EN`.
    pub fn stages(mut self, register: u32) -> Self {
        self.1.stages = register;
        self.0.kind |= register & (DOMAIN_SHADER | GEOMETRY_SHADER | FAST_LAUNCH);
        self.ngg(bit(register, 13)).passthrough(bit(register, 25))
    }

    /// Refuses a state that the hardware cannot have, or that is not supported.
    pub fn build(self) -> Result<VertexLaunch, Error> {
        let Self(mut launch, Registers { resources, stages }) = self;
        registers::SHADER_STAGES_EN.read(stages).map_err(refusal)?;
        launch.outputs = registers::VS_OUT_CNTL.read(launch.outputs).map_err(refusal)?;
        let (tables, loaded_vgprs, (wave32, name)) = match launch.ngg {
            true => ([registers::RSRC1_GS, registers::RSRC2_GS], 29, (22, "GS_W32_EN")),
            false => ([registers::RSRC1_VS, registers::RSRC2_VS], 24, (23, "VS_W32_EN")),
        };
        if let Some(words) = resources {
            tables.iter().zip(words).try_for_each(|(table, word)| table.read(word).map(drop)).map_err(refusal)?;
            launch.has_primitive_id = field(words[0], loaded_vgprs, 2) >= 2;
            launch.program.mode |= field(words[1], if launch.ngg { 7 } else { 13 }, 9) << 12;
            match launch.ngg {
                true => launch.lds = launch.lds.max(field(words[1], 19, 8) * registers::LDS_GRANULE),
                false => launch.streams = field(words[1], 8, 5),
            }
            if bit(words[1], if launch.ngg { 18 } else { 7 }) {
                launch.kind |= DOMAIN_SHADER;
            }
        }
        launch.program.check()?;
        launch.groups.check().map_err(refusal)?;
        launch.corners = launch.list.unwrap_or(3).clamp(1, 3);
        launch.set_state();
        if launch.has_geometry() && !launch.ngg {
            return Err(refusal(
                "VGT_SHADER_STAGES_EN.GS_EN asks for a geometry shader without NGG, which is not supported",
            ));
        } else if let Some(feature) =
            launch.group_feature().filter(|_| launch.assembly.is_none() && !launch.follows_patches())
        {
            return Err(refusal(format!("{feature}, and the launch does not give the draw's assembly")));
        }
        if bit(stages, wave32) && launch.program.shape.wave != 32 {
            return Err(refusal(format!(
                "VGT_SHADER_STAGES_EN.{name} asks for waves of 32, and the launch's are of 64"
            )));
        }
        match launch.list {
            Some(count @ (0 | 4..)) => Err(refusal(format!("a list's primitives have 1 to 3 vertices, not {count}"))),
            _ => Ok(launch),
        }
    }
}

impl Grouped for VertexLaunch {
    fn assembly(&self) -> Option<Assembly> {
        self.assembly
    }

    fn follows_patches(&self) -> bool {
        self.kind & DOMAIN_SHADER != 0
    }

    fn plain(&self, tessellator: Option<&Tessellator>) -> Option<Box<dyn Guest + '_>> {
        let topology = self.assembly.map_or(Topology::Triangles, |assembly| assembly.topology);
        let outline = tessellator.map_or(topology.outline(), Tessellator::outline);
        // What the module does not depend on stays out of its key.
        let mut module = Self {
            assembly: None,
            lds: 0,
            layers: 0,
            is_trial: true,
            tessellator: tessellator.copied(),
            ..self.clone()
        };
        module.corners = if self.ngg { outline.corners() } else { 3 };
        module.point_size = self.point_size.or((outline == Outline::Point).then_some(1.0_f32.to_bits()));
        module.set_state();
        self.group_feature().is_none().then(|| Box::new(module) as _)
    }

    fn groups(&self, choices: Choices) -> Result<Vec<Box<dyn Guest + '_>>, Error> {
        Ok(vec![Box::new(GroupLaunch::new(self, choices)?)])
    }
}

impl Source for VertexLaunchBuilder {
    const KIND: [&'static str; 2] = [super::NAME, "vertex"];
    type Launch = VertexLaunch;

    fn blank() -> Self {
        VertexLaunch::builder(Wave::Wave64)
    }

    fn visit(&mut self, fields: &mut Fields, offered: &Extensions) {
        self.0.program.visit(fields, offered);
        visit!(fields, &mut self.0 => VertexLaunch {
            ngg passthrough attributes outputs point_size has_primitive_id list kind streams assembly lds layers;
            program groups is_trial corners tessellator
        });
        visit!(fields, &mut self.0.groups => GroupRegisters {
            vgt_gs_onchip_cntl ge_cntl vgt_esgs_ring_itemsize ge_max_output_per_subgroup ge_ngg_subgrp_cntl
            vgt_gs_max_vert_out vgt_gs_instance_cnt vgt_gs_out_prim_type vgt_primitiveid_en spi_vs_out_config
            spi_shader_idx_format
        });
    }

    fn launch(self) -> Result<VertexLaunch, Error> {
        self.build()
    }
}

impl Sealed for VertexLaunch {}

impl Guest for VertexLaunch {
    program_methods!(guest);

    fn stored(&self) -> Option<StoredLaunch> {
        VertexLaunchBuilder(self.clone(), Registers::default()).store()
    }

    fn stage(&self) -> Stage {
        self.tessellator.map_or(Stage::Vertex { attributes: self.attributes }, |tessellator| tessellator.stage())
    }

    fn grouped(&self) -> Option<&dyn Grouped> {
        Some(self)
    }

    fn stands_for_groups(&self) -> bool {
        self.is_trial && self.ngg
    }

    fn enter(&self, machine: &mut dyn Machine) {
        if self.group_feature().is_some() || self.follows_patches() && self.tessellator.is_none() {
            return machine.refuse("this stage runs only as part of a whole draw");
        }
        write(machine, |writer| {
            let (wave, exists) = (WaveRegisters::new(writer, &self.program), writer.input(Input::LaneExists));
            if self.ngg {
                wave.start_merged(exists);
                self.enter_ngg(&wave);
            } else {
                self.as_plain().start(&wave, exists, || [writer.word(0); 2]);
            }
            if self.has_primitive_id {
                wave.vgprs(2, [self.primitive_id(writer)]);
            }
            let first = if self.ngg { 5 } else { 0 };
            if self.tessellator.is_some() {
                let point = PatchPoint::read(writer);
                wave.vgprs(first, point.vertex);
                wave.ring(point.ring);
                self.ngg.then(|| wave.sgpr(4, RING_BASE));
            } else {
                for (index, id) in [(first, Slot::VertexIndex), (first + 3, Slot::InstanceIndex)] {
                    wave.vgprs(index, [writer.input(Input::Stage(id, None))]);
                }
            }
            if let Some(size) = self.point_size.filter(|_| !bit(self.outputs, POINT_SIZE)) {
                writer.export(Slot::PointSize, writer.word(size));
            }
        });
    }

    fn leave(&self, machine: &mut dyn Machine) {
        if self.stands_for_groups() {
            let sent = machine.read(Rdna2::NGG_SENT);
            write(machine, |writer| {
                let lacks = !writer.wrap(sent).is(3);
                writer.with(|machine| {
                    machine.refuse_when(lacks.value, "it may end before it has handed on its primitives")
                });
            });
        }
    }
}
