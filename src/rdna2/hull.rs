//! The state that the waves of a merged LS and HS start in.
//!
//! SGPRs are as for an NGG shader, but s2 is the off-chip offset, s3 has the wave's lanes of each half and the group's
//! patches, and s4 is the offset of the factors. A control point has its patch's id in v0, and in v1 the patch's place in
//! the group and its own number. A vertex has its id in v2, its place in the group in v3, and its instance in v5.

use wavelift_runtime::Type;
use wavelift_runtime::guest::groups::{Choices, Grouped, Tessellator, Vertex, write};
use wavelift_runtime::guest::{Guest, Sealed};
use wavelift_runtime::isa::Machine;
use wavelift_runtime::model::Error;
use wavelift_runtime::model::groups::{Assembly, Feed, MAX_GROUP_LANES, Task, Topology};
use wavelift_runtime::model::stage::{ControlState, Stage};

use super::isa::{Rdna2State, ShaderStage};
use super::program::{CommonState, program_methods, refusal};
use super::rings::{self, OFF_CHIP_BYTES, RING_BASE};
use super::wave::Registers as WaveRegisters;
use super::{Wave, bit, field, registers};
use crate::Extensions;
use crate::stored::{Fields, Source, StoredLaunch, Unkeyed, visit};

/// All that is fixed about a merged LS and HS besides its code. It is the first stage of a draw that tessellates, and
/// the second is a [`VertexLaunch`](super::VertexLaunch) of the domain shader. Only `translate_draw` takes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HullLaunch {
    program: CommonState,
    assembly: Assembly,
    /// The most patches in a group.
    patches: u32,
    /// The control points that each leaves with.
    points: u32,
    tessellator: Option<Tessellator>,
    /// Set for the module that it becomes.
    feed: Option<Feed>,
    given: Unkeyed<Registers>,
}

/// Builds a [`HullLaunch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct HullLaunchBuilder(HullLaunch, Registers);

#[derive(Clone, Copy, Debug)]
struct Registers {
    resources: Option<[u32; 2]>,
    stages: u32,
    configuration: u32,
    parameters: u32,
    limits: [f32; 2],
}

impl HullLaunch {
    /// Starts from a gfx1030 with these values of `VGT_LS_HS_CONFIG` and `VGT_TF_PARAM`, a direct draw with no indices,
    /// levels up to 64, no user data, LDS or scratch, and a MODE of `0x1c0`.
    ///
    /// Four arguments may follow its user data: two for s0 and s1, and the address of its second half for s6 and s7.
    pub fn builder(wave: Wave, vgt_ls_hs_config: u32, vgt_tf_param: u32) -> HullLaunchBuilder {
        let (patches, points) = (field(vgt_ls_hs_config, 0, 8), field(vgt_ls_hs_config, 14, 6));
        let (program, assembly) = (CommonState::new(wave), Assembly::default());
        let registers = Registers {
            resources: None,
            stages: 0,
            configuration: vgt_ls_hs_config,
            parameters: vgt_tf_param,
            limits: [0.0, 64.0],
        };
        let given = Unkeyed(registers);
        HullLaunchBuilder(Self { program, assembly, patches, points, tessellator: None, feed: None, given }, registers)
    }

    program_methods!(launch);
}

impl HullLaunchBuilder {
    program_methods!(builder);

    /// Says how the draw is indexed, and whether it is indirect. Its topology is always the patches of `VGT_LS_HS_CONFIG`.
    pub fn assembly(mut self, assembly: Assembly) -> Self {
        self.0.assembly = assembly;
        self
    }

    /// Sets the bytes of LDS for each group.
    pub fn lds(mut self, bytes: u32) -> Self {
        self.0.program.shape.shared_bytes = bytes;
        self
    }

    /// Clamps the factors to `VGT_HOS_MIN_TESS_LEVEL` and `VGT_HOS_MAX_TESS_LEVEL`. A lower maximum saves scratch.
    pub fn levels(mut self, least: f32, greatest: f32) -> Self {
        self.1.limits = [least, greatest];
        self
    }

    /// Takes MODE, the size of LDS and the count of user data from `SPI_SHADER_PGM_RSRC1_HS` and `RSRC2_HS`.
    pub fn program_resources(mut self, rsrc1: u32, rsrc2: u32) -> Self {
        self.0.program.read_resources([rsrc1, rsrc2], 30);
        self.0.program.mode |= field(rsrc2, 9, 9) << 12;
        self.1.resources = Some([rsrc1, rsrc2]);
        self.lds(field(rsrc2, 18, 9) * registers::LDS_GRANULE)
    }

    /// Has `build` check `VGT_SHADER_STAGES_EN`.
    pub fn stages(mut self, register: u32) -> Self {
        self.1.stages = register;
        self
    }

    /// Refuses a state that the hardware cannot have, or that is not supported.
    pub fn build(self) -> Result<HullLaunch, Error> {
        let Self(mut launch, all @ Registers { resources, stages, configuration, parameters, limits }) = self;
        launch.given = Unkeyed(all);
        let words = resources.into_iter().flatten().zip([registers::RSRC1_HS, registers::RSRC2_HS]);
        let others = [(stages, registers::SHADER_STAGES_EN), (parameters, registers::TF_PARAM)];
        words.chain(others).try_for_each(|(word, table)| table.read(word).map(drop)).map_err(refusal)?;
        launch.program.check()?;
        let (_, [given, _]) = rings::patches(configuration).map_err(refusal)?;
        if bit(stages, 21) && launch.program.shape.wave != 32 {
            return Err(refusal("VGT_SHADER_STAGES_EN.HS_W32_EN asks for waves of 32, and the launch's are of 64"));
        }
        launch.assembly.topology = Topology::Patches(given as u8);
        launch.tessellator = Some(rings::tessellator(parameters, limits.map(f32::to_bits), 0).map_err(refusal)?);
        launch.program.set_state(Rdna2State { shader_stage: ShaderStage::Hull, ..Rdna2State::default() });
        Ok(launch)
    }
}

impl Grouped for HullLaunch {
    fn assembly(&self) -> Option<Assembly> {
        Some(self.assembly)
    }

    fn groups(&self, Choices { source, primitives, .. }: Choices) -> Result<Vec<Box<dyn Guest + '_>>, Error> {
        let lanes = source.corners(false).max(self.points);
        let mut feed = Feed::new(source, self.patches.min(primitives).min(MAX_GROUP_LANES / lanes));
        feed.copies = self.points;
        feed.ring_bytes = self.tessellator.map_or(0, |tessellator| rings::ring_bytes(&tessellator, feed.primitives));
        let mut module = Self { feed: Some(feed), ..self.clone() };
        module.program.shape.workgroup[0] = (feed.primitives * lanes).next_multiple_of(self.program.shape.wave);
        module.program.set_state(Rdna2State {
            shader_stage: ShaderStage::Hull,
            ring_bytes: feed.ring_bytes,
            ..Rdna2State::default()
        });
        Ok(vec![Box::new(module)])
    }

    fn tessellator(&self) -> Option<Tessellator> {
        self.tessellator
    }
}

impl Source for HullLaunchBuilder {
    const KIND: [&'static str; 2] = [super::NAME, "hull"];
    type Launch = HullLaunch;

    fn blank() -> Self {
        HullLaunch::builder(Wave::Wave64, 0, 0)
    }

    fn visit(&mut self, fields: &mut Fields, offered: &Extensions) {
        self.0.program.visit(fields, offered);
        visit!(fields, &mut self.0 => HullLaunch { assembly; program patches points tessellator feed given });
        visit!(fields, &mut self.1 => Registers { configuration parameters limits; resources stages });
        (self.0.patches, self.0.points) = (field(self.1.configuration, 0, 8), field(self.1.configuration, 14, 6));
    }

    fn launch(self) -> Result<HullLaunch, Error> {
        self.build()
    }
}

impl Sealed for HullLaunch {}

impl Guest for HullLaunch {
    program_methods!(guest);

    fn stored(&self) -> Option<StoredLaunch> {
        HullLaunchBuilder(self.clone(), self.given.0).store()
    }

    fn stage(&self) -> Stage {
        if self.feed.is_some() { Stage::Compute } else { Stage::Control(ControlState::default()) }
    }

    fn grouped(&self) -> Option<&dyn Grouped> {
        Some(self)
    }

    fn task(&self) -> Option<Task> {
        self.feed.map(Task::Groups)
    }

    fn enter(&self, machine: &mut dyn Machine) {
        let Some(feed) = self.feed else {
            return machine.refuse("a merged LS and HS runs only as a stage of a whole draw");
        };
        let always = machine.constant(Type::Bool, 1);
        write(machine, |writer| {
            let (group, wave) = (feed.assemble(writer), WaveRegisters::new(writer, &self.program));
            let (Vertex::Drawn([id, instance]) | Vertex::Tessellated([id, instance, ..])) = group.vertex;
            wave.start_merged(writer.wrap(always));
            wave.ring(group.ring);
            wave.sgpr(2, RING_BASE);
            wave.sgpr(
                3,
                wave.share(group.vertices)
                    | (wave.share(group.primitives * self.points) << 8)
                    | (group.primitives << 16),
            );
            wave.sgpr(4, RING_BASE + OFF_CHIP_BYTES);
            wave.vgprs(0, [group.primitive_id, group.primitive | (group.copy << 8), id, group.lane]);
            wave.vgprs(5, [instance]);
        });
    }
}
