//! The state that a vertex wave starts in.
//!
//! A plain vertex shader has its user data from s0, the vertex id in v0 and the instance id in v3. An NGG shader has
//! the group's counts in s2, the wave's in s3, its user data from s8, a primitive in v0 and v1, and the ids in v5 and v8.
//! Both have the primitive id in v2.

use wavelift_runtime::guest::{Guest, Sealed};
use wavelift_runtime::isa::Machine;
use wavelift_runtime::model::stage::{Slot, Stage, StageOp};
use wavelift_runtime::model::{Error, Input, Value};
use wavelift_runtime::{Op, Type};

use super::isa::{Rdna2, Rdna2State, ShaderStage};
use super::program::{CommonState, Start, program_methods, refusal};
use super::{Wave, bit, field, registers};

/// The vertices of the primitive that every NGG lane is given. The host assembles the real ones, so a shader must hand
/// these on as they are.
const PRIMITIVE: [u32; 3] = [5, 18, 27];
const PACKED_PRIMITIVE: u32 = PRIMITIVE[0] | PRIMITIVE[1] << 10 | PRIMITIVE[2] << 20;

/// Bits of `PA_CL_VS_OUT_CNTL`.
const POINT_SIZE: u32 = 16;
const LAYER: u32 = 18;
const VIEWPORT: u32 = 19;
const MISC_VECTOR: u32 = 21;
const DISTANCE_VECTORS: u32 = 22;

/// All that is fixed about an RDNA2 vertex shader besides its code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VertexLaunch {
    program: CommonState,
    ngg: bool,
    passthrough: bool,
    attributes: bool,
    /// As `PA_CL_VS_OUT_CNTL`.
    outputs: u32,
    /// The bits of a float.
    point_size: Option<u32>,
    /// Whether the hardware loads v2.
    has_primitive_id: bool,
    /// The vertices of each primitive, if the draw is a list with no indices.
    list: Option<u32>,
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

/// What a vertex shader exports besides its position and parameters. By default it is nothing.
///
/// The point size, the layer and the viewport share the second position export. Distances fill the next ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct VertexOutputs {
    /// Whether it gives the size of points.
    pub point_size: bool,
    /// Whether it picks the layer.
    pub layer: bool,
    /// Whether it picks the viewport.
    pub viewport: bool,
    /// A bit for each of the eight distances that clips.
    pub clip_distances: u8,
    /// A bit for each that culls.
    pub cull_distances: u8,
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
        };
        VertexLaunchBuilder(launch, Registers::default())
    }

    program_methods!(launch);

    /// An NGG lane's primitive is made up, so it has no id.
    fn primitive_id(&self, wave: &mut Start<'_>) -> Value {
        let Some(vertices) = self.list.filter(|_| !self.ngg) else { return wave.input(Slot::PrimitiveIndex) };
        let index = wave.input(Slot::VertexIndex);
        if vertices == 3 {
            let doubled = wave.with(Op::UMulHigh, index, 0xaaaa_aaab);
            wave.with(Op::LShr, doubled, 1)
        } else {
            wave.with(Op::LShr, index, vertices.ilog2())
        }
    }

    /// The wave is a group of its own, with as many primitives as vertices.
    fn enter_ngg(&self, wave: &mut Start<'_>) {
        for index in 0..2 {
            let half = wave.0.input(Input::Argument(self.program.user_data as u16 + index));
            wave.sgpr(index, half);
        }
        let count = wave.0.input(Input::LaneCount);
        let count = wave.0.as_constant(count).unwrap_or(0) as u32;
        let [a, b, c] = PRIMITIVE;
        let [group, own, first, second] = [
            count << 12 | count << 22,
            count | count << 8 | 1 << 28,
            if self.passthrough { PACKED_PRIMITIVE } else { a | b << 16 },
            c,
        ]
        .map(|bits| wave.word(bits));
        wave.sgpr(2, group);
        wave.sgpr(3, own);
        wave.vgpr(0, first);
        wave.vgpr(1, second);
        let counts = wave.word(count | count << 12);
        wave.0.write(Rdna2::NGG_COUNTS, counts);
    }
}

impl VertexLaunchBuilder {
    program_methods!(builder);
    program_methods!(stage_builder);

    /// Chooses whether it is an NGG shader, which must not cull. The two arguments after its user data go to s0 and s1.
    pub fn ngg(mut self, ngg: bool) -> Self {
        self.0.ngg = ngg;
        self
    }

    /// Chooses whether an NGG shader finds its primitive in v0, packed as it is exported.
    pub fn passthrough(mut self, passthrough: bool) -> Self {
        self.0.passthrough = passthrough;
        self
    }

    /// Chooses whether loads at the vertex's or the instance's index become Vulkan vertex attributes, as far as they can.
    pub fn fetch_attributes(mut self, attributes: bool) -> Self {
        self.0.attributes = attributes;
        self
    }

    /// Says what the position exports after the first hold.
    pub fn outputs(self, outputs: VertexOutputs) -> Self {
        let VertexOutputs { point_size, layer, viewport, clip_distances, cull_distances } = outputs;
        let distances = clip_distances | cull_distances;
        let flags = [
            (point_size, POINT_SIZE),
            (layer, LAYER),
            (viewport, VIEWPORT),
            (point_size || layer || viewport, MISC_VECTOR),
            (distances & 0x0f != 0, DISTANCE_VECTORS),
            (distances & 0xf0 != 0, DISTANCE_VECTORS + 1),
        ];
        let masks = u32::from(clip_distances) | u32::from(cull_distances) << 8;
        self.output_control(flags.into_iter().fold(masks, |word, (is_set, index)| word | u32::from(is_set) << index))
    }

    /// The same from `PA_CL_VS_OUT_CNTL`.
    pub fn output_control(mut self, register: u32) -> Self {
        self.0.outputs = register;
        self
    }

    /// Gives points this size unless the shader exports one. Vulkan needs a size to draw points.
    pub fn point_size(mut self, pixels: f32) -> Self {
        self.0.point_size = Some(pixels.to_bits());
        self
    }

    /// Says that the draw is a list of points, lines or triangles, of 1, 2 or 3 vertices, with no indices and a first
    /// vertex of 0. Only then does a plain vertex shader have a primitive id. Otherwise one that reads it is refused.
    pub fn list(mut self, vertices: u32) -> Self {
        self.0.list = Some(vertices);
        self
    }

    /// Takes MODE and the count of user data from `SPI_SHADER_PGM_RSRC1` and `RSRC2`, of the VS or for NGG of the GS.
    pub fn program_resources(mut self, rsrc1: u32, rsrc2: u32) -> Self {
        self.0.program.read_resources([rsrc1, rsrc2], 31);
        self.1.resources = Some([rsrc1, rsrc2]);
        self
    }

    /// Takes the kind of shader from `VGT_SHADER_STAGES_EN`. Other stages that it enables are refused by `build`.
    pub fn stages(mut self, register: u32) -> Self {
        self.1.stages = register;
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
        }
        launch.program.check()?;
        launch.program.set_state(Rdna2State {
            shader_stage: if launch.ngg { ShaderStage::Ngg } else { ShaderStage::Vertex },
            output_control: launch.outputs,
            ngg_primitive: if launch.ngg { PACKED_PRIMITIVE } else { 0 },
            ..Rdna2State::default()
        });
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

impl Sealed for VertexLaunch {}

impl Guest for VertexLaunch {
    program_methods!(guest);

    fn stage(&self) -> Stage {
        Stage::Vertex { attributes: self.attributes }
    }

    fn enter(&self, machine: &mut dyn Machine) {
        let wave = &mut Start(machine);
        let exists = wave.0.input(Input::LaneExists);
        let sgprs = if self.ngg { [8, 5] } else { [0, self.program.user_data as u16] };
        self.program.enter_graphics(wave, sgprs, exists);
        if self.ngg {
            self.enter_ngg(wave);
        }
        let first = if self.ngg { 5 } else { 0 };
        for (index, id) in [(first, Slot::VertexIndex), (first + 3, Slot::InstanceIndex)] {
            let id = wave.input(id);
            wave.vgpr(index, id);
        }
        if self.has_primitive_id {
            let id = self.primitive_id(wave);
            wave.vgpr(2, id);
        }
        if let Some(size) = self.point_size.filter(|_| !bit(self.outputs, POINT_SIZE)) {
            let (always, size) = (wave.0.constant(Type::Bool, 1), wave.word(size));
            wave.0.stage_op(always, StageOp::StoreOutput(Slot::PointSize, None, size));
        }
    }
}
