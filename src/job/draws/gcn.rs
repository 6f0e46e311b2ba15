//! Turns the keys of a GCN draw's shaders into their launch states. Which of them it has says which hardware stages they are.

#[allow(clippy::duplicate_mod)]
#[path = "amd.rs"]
mod amd;

use serde::Deserialize;

use self::amd::{Machine, Outputs, PixelEntry, StreamOut, set_by, stage};
use super::Stage;
use super::file::DrawEntry;
use super::guest::{DrawKeys, Lacking, Loader, Setup};
use crate::gcn::HardwareStage::{self, Es, Gs, Hs, Ls, Vs};
use crate::gcn::{self as guest, StageRegisters, VertexLaunch, VertexLaunchBuilder};
use crate::job::gcn as keys_of;
use crate::job::keys::{forbid, keys};
use crate::{Assembly, Topology};

pub(super) struct Gcn;

stage!(VertexEntry for VertexLaunch, VertexLaunchBuilder {
    outputs: Option<Outputs>,
    pa_cl_vs_out_cntl: Option<u32>,
    point_size: Option<f32>,
    fetch_attributes: Option<bool>,
    stream_out: Option<StreamOut>,
    copy: Option<Box<VertexEntry>>,
});

macro_rules! state {
    ($($key:ident)*) => {
        #[derive(Clone, Copy, Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "registers, such as {vgt_gs_max_vert_out: 4}")]
        pub(super) struct State { $($key: Option<u32>),* }

        impl State {
            fn over(self, mut registers: StageRegisters) -> StageRegisters {
                $(registers.$key = self.$key.unwrap_or(registers.$key);)*
                registers
            }
        }
    };
}

state!(
    vgt_shader_stages_en vgt_instance_step_rate_0 vgt_instance_step_rate_1 vgt_primitiveid_en
    spi_shader_pgm_rsrc2_ls vgt_ls_hs_config vgt_tf_param vgt_hos_min_tess_level vgt_hos_max_tess_level
    vgt_gs_mode vgt_esgs_ring_itemsize vgt_gsvs_ring_itemsize vgt_gs_vert_itemsize vgt_gs_max_vert_out vgt_gs_instance_cnt
    vgt_gs_out_prim_type
);

impl DrawKeys for Gcn {
    type Vertex = VertexEntry;
    type Control = VertexEntry;
    type Evaluation = VertexEntry;
    type Geometry = VertexEntry;
    type Mesh = Lacking;
    type Pixel = PixelEntry;
    type State = State;

    fn stages(entry: &DrawEntry<Self>, setup: &mut Setup, loader: &mut Loader<'_>) -> Result<Vec<Stage>, String> {
        let (machine, vertex) = (Machine::new(loader)?, entry.vertex.as_ref().ok_or("`vertex` is missing")?);
        let last = if entry.geometry.is_some() { Es } else { Vs };
        let mut shaders = match (&entry.control, &entry.evaluation) {
            (None, None) => vec![("vertex", last, vertex)],
            (Some(hull), Some(domain)) => {
                vec![("vertex", Ls, vertex), ("control", Hs, hull), ("evaluation", last, domain)]
            }
            _ => return Err("`control` and `evaluation` go together".into()),
        };
        if let Some(geometry) = &entry.geometry {
            let copy = geometry.copy.as_deref().ok_or("`geometry` needs its `copy` shader")?;
            shaders.extend([("geometry", Gs, geometry), ("copy", Vs, copy)]);
        }
        let implied = StageRegisters {
            vgt_shader_stages_en: StageRegisters::stages_for(entry.control.is_some(), entry.geometry.is_some()),
            spi_shader_pgm_rsrc2_ls: vertex.rsrc2.unwrap_or(0),
            ..StageRegisters::default()
        };
        let (registers, assembly) = (entry.state.unwrap_or_default().over(implied), amd::assembly(entry, setup));
        if (registers.vgt_shader_stages_en ^ implied.vgt_shader_stages_en) & 0xff != 0 {
            return Err("`vgt_shader_stages_en` enables other stages than the draw has".into());
        } else if entry.control.is_some() {
            amd::check_patch(assembly, registers.vgt_ls_hs_config)?;
        }
        let (mut stages, mut outline) = (Vec::new(), assembly.topology.outline());
        for (key, stage, shader) in shaders {
            let launch = shader.launch(&machine, stage, registers, (assembly, setup));
            let launch = Box::new(launch.map_err(|problem| format!("`{key}`: {problem}"))?);
            outline = launch.outline(outline);
            let streamed = shader.stream_out.into_iter().flat_map(StreamOut::arguments);
            let arguments = shader.with_borders(shader.user_data.iter().copied().chain(streamed).collect());
            stages.push(Stage {
                values: Default::default(),
                launch,
                entry: amd::place(loader, &shader.code, shader.code_address)?,
                arguments,
            });
        }
        stages.extend(entry.pixel.as_ref().map(|pixel| pixel.stage(&machine, outline, setup, loader)).transpose()?);
        Ok(stages)
    }
}

impl VertexEntry {
    fn launch(
        &self,
        machine: &Machine,
        stage: HardwareStage,
        registers: StageRegisters,
        (assembly, setup): (Assembly, &Setup),
    ) -> Result<VertexLaunch, String> {
        if stage != Gs {
            forbid(keys!(self: copy), "belongs to `geometry`")?;
        }
        if stage != Vs {
            let exports = keys!(self: outputs pa_cl_vs_out_cntl point_size fetch_attributes stream_out);
            forbid(exports, "belongs to the last stage before the pixels")?;
        }
        let launch = self.builder(machine, |_| VertexLaunch::builder(stage))?.registers(registers).assembly(assembly);
        let mut launch =
            launch.outputs(self.outputs.unwrap_or_default().typed()).layers(setup.layers.try_into().unwrap_or(0));
        launch = amd::last_options(setup)
            .filter(|_| stage == Vs)
            .into_iter()
            .fold(launch, VertexLaunchBuilder::stage_options);
        if let Some(register) = self.pa_cl_vs_out_cntl {
            set_by("pa_cl_vs_out_cntl", keys!(self: outputs))?;
            launch = launch.output_control(register);
        }
        if let Some(pixels) = self.point_size.or((assembly.topology == Topology::Points).then_some(1.0)) {
            launch = launch.point_size(pixels);
        }
        self.build(launch.fetch_attributes(self.fetch_attributes == Some(true)))
    }
}
