//! The launch state of a stage before the rasteriser.
//!
//! Each has its user data from s0. A vertex has its id in v0, and its instance in v3. Between them lie the instance over the
//! two step rates, but an LS has its place in the group and then the first of those. A domain shader has its point of a
//! patch in v0 to v3.
//!
//! A VS with no GS is the host's vertex or evaluation shader where it can be. All else runs as [groups](super::group).

use wavelift_runtime::guest::groups::{Choices, Grouped, PatchPoint, Term, Tessellator, Writer, write};
use wavelift_runtime::guest::{Guest, Sealed};
use wavelift_runtime::isa::Machine;
use wavelift_runtime::model::groups::{Assembly, Outline, Topology};
use wavelift_runtime::model::stage::{Slot, Stage};
use wavelift_runtime::model::{Error, Input};

use super::HardwareStage::{self, Es, Gs, Hs, Ls, Vs};
use super::group::GroupLaunch;
use super::isa::{GcnState, ShaderStage};
use super::plain::{POINT_SIZE, Plain, VertexOutputs};
use super::program::{CommonState, program_methods, refusal};
use super::rings::{self, RING_BASE};
use super::stages::{Geometry, Patches, StageRegisters};
use super::wave::Registers;
use super::{Wave, bit, field, registers};
use crate::Extensions;
use crate::stored::{Fields, Source, StoredLaunch, Unkeyed, visit};

/// All that is fixed about one of GCN's stages before the rasteriser, besides its code. `translate_draw` takes them in
/// their order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VertexLaunch {
    pub(super) program: CommonState,
    pub(super) stage: HardwareStage,
    pub(super) patches: Option<Patches>,
    pub(super) geometry: Option<Geometry>,
    pub(super) plain: Plain,
    assembly: Option<Assembly>,
    step_rates: [u32; 2],
    has_primitive_id: bool,
    attributes: bool,
    /// As `PA_CL_VS_OUT_CNTL`.
    outputs: u32,
    /// The bits of a float.
    pub(super) point_size: Option<u32>,
    pub(super) layers: u16,
    /// Set once it stands in a draw as the host's evaluation shader.
    is_evaluation: bool,
    given: Unkeyed<(StageRegisters, Option<[u32; 2]>)>,
}

/// Builds a [`VertexLaunch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct VertexLaunchBuilder(VertexLaunch, StageRegisters, Option<[u32; 2]>);

impl VertexLaunch {
    /// Starts from a PS4 with no user data or scratch, and a MODE of `0x1c0`. All but a lone VS need
    /// [`registers`](VertexLaunchBuilder::registers).
    pub fn builder(stage: HardwareStage) -> VertexLaunchBuilder {
        let launch = Self {
            program: CommonState::new(Wave::Wave64),
            stage,
            patches: None,
            geometry: None,
            plain: Plain::default(),
            assembly: None,
            step_rates: [0; 2],
            has_primitive_id: false,
            attributes: false,
            outputs: 0,
            point_size: None,
            layers: 0,
            is_evaluation: false,
            given: Unkeyed::default(),
        };
        VertexLaunchBuilder(launch, StageRegisters::default(), None)
    }

    program_methods!(launch);

    /// The kind of primitive that its draw hands to the rasteriser, if it is given these.
    pub fn outline(&self, given: Outline) -> Outline {
        let tessellated = self.patches.map(|patches| patches.tessellator.outline());
        self.geometry.map(|geometry| geometry.outline).or(tessellated).unwrap_or(given)
    }

    fn suits_host(&self) -> bool {
        self.stage == Vs && self.geometry.is_none() && self.plain.streams == 0
    }

    /// What the spec is told, but for the rings of a GS.
    pub(super) fn spec_state(&self) -> GcnState {
        let patches = self.patches.filter(|_| self.follows_patches() || matches!(self.stage, Ls | Hs));
        GcnState {
            shader_stage: match self.stage {
                Ls | Hs => ShaderStage::Hull,
                Es | Gs => ShaderStage::Export,
                Vs => ShaderStage::Vertex,
            },
            output_control: self.outputs,
            ring_lds_bytes: patches.map_or(0, |patches| patches.lds_bytes),
            ring_bytes: patches
                .filter(|_| self.plain.off_chip.is_some())
                .map_or(0, |it| rings::ring_bytes(&it.tessellator, 0)),
            ..GcnState::default()
        }
    }

    /// What a vertex starts with in v0 to v3. `other` gives an LS's place in its group, or the primitive id.
    pub(super) fn ids<'w>(
        &self,
        writer: Writer<'w>,
        [id, instance]: [Term<'w>; 2],
        other: impl FnOnce() -> Term<'w>,
    ) -> [Term<'w>; 4] {
        let [first, second] = self.step_rates.map(|rate| match rate {
            0 => writer.word(0),
            1 => instance,
            _ => instance.divide(rate)[0],
        });
        match self.stage {
            Ls => [id, other(), first, instance],
            _ if self.has_primitive_id => [id, first, other(), instance],
            _ => [id, first, second, instance],
        }
    }
}

impl VertexLaunchBuilder {
    program_methods!(builder);
    program_methods!(stage_builder);

    /// Gives the registers that the draw's stages share.
    pub fn registers(mut self, registers: StageRegisters) -> Self {
        self.1 = registers;
        self
    }

    /// Says how the draw's primitives are put together. Only its first stage heeds that, and an LS takes its topology
    /// from `VGT_LS_HS_CONFIG`. A lone VS needs it only for rectangles, quads, stream-out and the primitive id.
    pub fn assembly(mut self, assembly: Assembly) -> Self {
        self.0.assembly = Some(assembly);
        self
    }

    /// Takes MODE, the count of user data and the other SGPRs from the stage's `SPI_SHADER_PGM_RSRC1` and `RSRC2`.
    ///
    /// With stream-out, five arguments follow a VS's user data: the offset in words at which each of the four buffers goes
    /// on, and how many more primitives fit in all of them.
    pub fn program_resources(mut self, rsrc1: u32, rsrc2: u32) -> Self {
        self.2 = Some([rsrc1, rsrc2]);
        self
    }

    super::plain::vertex_methods!();

    /// Refuses a state that the hardware cannot have, or that is not supported.
    pub fn build(self) -> Result<VertexLaunch, Error> {
        let Self(mut launch, shared, resources) = self;
        launch.given = Unkeyed((shared, resources));
        (launch.patches, launch.geometry) = shared.read().map_err(refusal)?;
        let (tables, exceptions, is_enabled) = match launch.stage {
            Ls => ([registers::RSRC1_LS, registers::RSRC2_LS], 16, launch.patches.is_some()),
            Hs => ([registers::RSRC1_HS, registers::RSRC2_HS], 9, launch.patches.is_some()),
            Es => ([registers::RSRC1_ES, registers::RSRC2_ES], 8, launch.geometry.is_some()),
            Gs => ([registers::RSRC1_GS, registers::RSRC2_GS], 7, launch.geometry.is_some()),
            Vs => ([registers::RSRC1_VS, registers::RSRC2_VS], 13, true),
        };
        let (mut loaded_vgprs, mut is_off_chip) = (3, shared.has_dynamic_hull());
        if let Some([rsrc1, rsrc2]) = resources {
            let [rsrc1, rsrc2] = [tables[0].read(rsrc1).map_err(refusal)?, tables[1].read(rsrc2).map_err(refusal)?];
            launch.program.read_resources([rsrc1, rsrc2], 31);
            launch.program.mode |= field(rsrc2, exceptions, 9) << 12;
            (loaded_vgprs, is_off_chip) = (field(rsrc1, 24, 2), bit(rsrc2, 7));
            launch.plain.streams = if launch.stage == Vs { field(rsrc2, 8, 5) } else { 0 };
            if launch.stage == Ls && field(rsrc2 ^ shared.spi_shader_pgm_rsrc2_ls, 7, 9) != 0 {
                return Err(refusal("the LS's own RSRC2 and `spi_shader_pgm_rsrc2_ls` differ in LDS_SIZE"));
            }
        }
        let has_block = is_off_chip && (launch.stage == Hs || launch.follows_patches());
        launch.plain.off_chip = launch.patches.filter(|_| has_block).map(|patches| RING_BASE + patches.lds_bytes);
        launch.outputs = registers::VS_OUT_CNTL.read(launch.outputs).map_err(refusal)?;

        // What a stage does not depend on stays out of its key.
        if launch.takes_over() || launch.follows_patches() {
            launch.assembly = None;
        } else {
            let first = 1 + u32::from(launch.stage == Ls);
            let rates = [(shared.vgt_instance_step_rate_0, first), (shared.vgt_instance_step_rate_1, first + 1)];
            launch.step_rates = rates.map(|(rate, vgpr)| if vgpr <= loaded_vgprs.min(2) { rate } else { 0 });
            launch.has_primitive_id = launch.stage == Vs && bit(shared.vgt_primitiveid_en, 0) && loaded_vgprs >= 2;
        }
        if let (Ls, Some(patches)) = (launch.stage, launch.patches) {
            launch.assembly.get_or_insert_default().topology = Topology::Patches(patches.points[0] as u8);
        }
        launch.program.check()?;
        launch.program.set_state(launch.spec_state());
        let lacks_assembly = launch.assembly.is_none() && !launch.takes_over() && !launch.follows_patches();
        let problems = [
            (!is_enabled, "VGT_SHADER_STAGES_EN does not enable the stage"),
            (
                launch.geometry.is_some() && launch.plain.streams != 0,
                "stream-out after a geometry shader is not supported",
            ),
            (
                lacks_assembly && !launch.suits_host(),
                "the stage runs as groups, and the launch does not give the draw's assembly",
            ),
        ];
        problems.into_iter().find(|problem| problem.0).map_or(Ok(launch), |problem| Err(refusal(problem.1)))
    }
}

impl Grouped for VertexLaunch {
    fn assembly(&self) -> Option<Assembly> {
        self.assembly
    }

    fn follows_patches(&self) -> bool {
        self.patches.is_some() && self.stage == if self.geometry.is_some() { Es } else { Vs }
    }

    fn hands_on(&self) -> bool {
        matches!(self.stage, Ls | Es | Gs)
    }

    fn takes_over(&self) -> bool {
        matches!(self.stage, Hs | Gs) || self.stage == Vs && self.geometry.is_some()
    }

    fn plain(&self, tessellator: Option<&Tessellator>) -> Option<Box<dyn Guest + '_>> {
        let outline = self.outline(self.assembly.unwrap_or_default().topology.outline());
        let point_size = self.point_size.or((outline == Outline::Point).then_some(1.0_f32.to_bits()));
        let module =
            Self { assembly: None, layers: 0, point_size, is_evaluation: tessellator.is_some(), ..self.clone() };
        (self.suits_host() && tessellator == self.patches.as_ref().map(|it| &it.tessellator))
            .then(|| Box::new(module) as _)
    }

    fn groups(&self, choices: Choices) -> Result<Vec<Box<dyn Guest + '_>>, Error> {
        Ok(vec![Box::new(GroupLaunch::new(self, choices)?)])
    }

    fn tessellator(&self) -> Option<Tessellator> {
        self.patches.filter(|_| matches!(self.stage, Ls | Hs)).map(|patches| patches.tessellator)
    }
}

impl Source for VertexLaunchBuilder {
    const KIND: [&'static str; 2] = [super::NAME, "vertex"];
    type Launch = VertexLaunch;

    fn blank() -> Self {
        VertexLaunch::builder(Vs)
    }

    fn visit(&mut self, fields: &mut Fields, offered: &Extensions) {
        self.0.program.visit(fields, offered);
        fields.choice("stage", &mut self.0.stage, &[Ls, Hs, Es, Gs, Vs]);
        fields.field("resources", &mut self.2);
        visit!(fields, &mut self.0 => VertexLaunch {
            assembly attributes outputs point_size layers;
            program stage patches geometry plain step_rates has_primitive_id is_evaluation given
        });
        visit!(fields, &mut self.1 => StageRegisters {
            vgt_shader_stages_en vgt_instance_step_rate_0 vgt_instance_step_rate_1 vgt_primitiveid_en
            spi_shader_pgm_rsrc2_ls vgt_ls_hs_config vgt_tf_param vgt_hos_min_tess_level vgt_hos_max_tess_level
            vgt_gs_mode vgt_esgs_ring_itemsize vgt_gsvs_ring_itemsize vgt_gs_vert_itemsize vgt_gs_max_vert_out
            vgt_gs_instance_cnt vgt_gs_out_prim_type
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
        let Unkeyed((shared, resources)) = self.given;
        VertexLaunchBuilder(self.clone(), shared, resources).store()
    }

    fn stage(&self) -> Stage {
        match self.patches {
            Some(patches) if self.is_evaluation => patches.tessellator.stage(),
            _ => Stage::Vertex { attributes: self.attributes },
        }
    }

    fn grouped(&self) -> Option<&dyn Grouped> {
        Some(self)
    }

    fn callees_move(&self) -> bool {
        true
    }

    fn enter(&self, machine: &mut dyn Machine) {
        if !self.suits_host() || self.patches.is_some() && !self.is_evaluation {
            return machine.refuse("this stage runs only as part of a whole draw");
        }
        write(machine, |writer| {
            let (wave, given) = (Registers::new(writer, &self.program), |slot| writer.input(Input::Stage(slot, None)));
            self.plain.start(&wave, writer.input(Input::LaneExists), || [writer.word(0); 2]);
            if self.is_evaluation {
                let point = PatchPoint::read(writer);
                wave.vgprs(0, point.vertex);
                wave.ring(point.ring);
            } else {
                wave.vgprs(
                    0,
                    self.ids(writer, [Slot::VertexIndex, Slot::InstanceIndex].map(given), || {
                        given(Slot::PrimitiveIndex)
                    }),
                );
            }
            if let Some(size) = self.point_size.filter(|_| !bit(self.outputs, POINT_SIZE)) {
                writer.export(Slot::PointSize, writer.word(size));
            }
        });
    }
}
