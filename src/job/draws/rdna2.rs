//! Turns the keys of an RDNA2 draw's shaders into their launch states. A register stands in for the keys that it holds.

#[path = "amd.rs"]
mod amd;

use std::path::PathBuf;

use serde::Deserialize;

use self::amd::{Machine, Outputs, PixelEntry, StreamOut, set_by, stage};
use super::Stage;
use super::file::DrawEntry;
use super::guest::{DrawKeys, Lacking, Loader, Setup};
use crate::job::keys::{forbid, keys};
use crate::job::rdna2 as keys_of;
use crate::rdna2::{self as guest, GroupRegisters, HullLaunch, HullLaunchBuilder, VertexLaunch, VertexLaunchBuilder};
use crate::vulkan::ash::vk::PrimitiveTopology as Topology;
use crate::{Assembly, Outline, StageOptions};

pub(super) struct Rdna2;

impl DrawKeys for Rdna2 {
    type Vertex = VertexEntry;
    type Control = HullEntry;
    type Evaluation = VertexEntry;
    type Geometry = Lacking;
    type Mesh = Lacking;
    type Pixel = PixelEntry;
    type State = Lacking;

    fn stages(entry: &DrawEntry<Self>, setup: &mut Setup, loader: &mut Loader<'_>) -> Result<Vec<Stage>, String> {
        let (machine, Setup { state, call, .. }) = (Machine::new(loader)?, &*setup);
        let mut place = |file: &PathBuf, address| amd::place(loader, file, address);
        let (key, vertex) = match (&entry.vertex, &entry.control, &entry.evaluation) {
            (Some(vertex), None, None) => ("vertex", vertex),
            (None, Some(_), Some(evaluation)) => ("evaluation", evaluation),
            (None, None, None) => return Err("`vertex` is missing".into()),
            _ => return Err("`control` and `evaluation` go together, in place of `vertex`".into()),
        };
        let assembly = amd::assembly(entry, setup);
        let list = match state.topology {
            _ if call.indices.is_some() || call.first != 0 || call.indirect.is_some() => None,
            Topology::POINT_LIST => Some(1),
            Topology::LINE_LIST => Some(2),
            Topology::TRIANGLE_LIST => Some(3),
            _ => None,
        };
        let mut stages = Vec::new();
        let mut place_halves = |(code, address), mut arguments: Vec<u32>, second: &Option<SecondHalf>| {
            let entry = place(code, address)?;
            if let Some(SecondHalf { code, code_address }) = second {
                let address = place(code, *code_address)?;
                arguments.extend([address as u32, (address >> 32) as u32]);
            }
            Ok::<_, String>((entry, arguments))
        };
        if let Some(hull) = &entry.control {
            let launch = hull.launch(&machine, assembly).map_err(|problem| format!("`control`: {problem}"))?;
            let arguments = hull.user_data.iter().copied().chain(hull.ngg_data.unwrap_or_default()).collect();
            let (entry, arguments) = place_halves((&hull.code, hull.code_address), arguments, &hull.second_half)?;
            stages.push(Stage {
                values: Default::default(),
                launch: Box::new(launch),
                entry,
                arguments: hull.with_borders(arguments),
            });
        }
        let feed = Feed { assembly, list, layers: setup.layers, is_domain: entry.control.is_some() };
        let launch =
            vertex.launch(&machine, feed, amd::last_options(setup)).map_err(|problem| format!("`{key}`: {problem}"))?;
        let outline =
            launch.outline(if entry.control.is_some() { Outline::Triangle } else { assembly.topology.outline() });
        let (start, mut arguments) =
            place_halves((&vertex.code, vertex.code_address), vertex.arguments(), &vertex.second_half)?;
        if vertex.is_ngg() && vertex.second_half.is_none() {
            arguments.extend(empty_half(loader, key, start)?.into_iter().flatten());
        }
        stages.push(Stage {
            values: Default::default(),
            launch: Box::new(launch),
            entry: start,
            arguments: vertex.with_borders(arguments),
        });
        stages.extend(entry.pixel.as_ref().map(|pixel| pixel.stage(&machine, outline, setup, loader)).transpose()?);
        Ok(stages)
    }
}

/// If the code at `start` may jump to a second half, places one that ends at once, and gives the words of its address.
fn empty_half(loader: &mut Loader<'_>, key: &str, start: u64) -> Result<Option<[u32; 2]>, String> {
    const SETPC_S6: [u8; 4] = 0xbe80_2006_u32.to_le_bytes();
    const ENDPGM: [u8; 4] = 0xbf81_0000_u32.to_le_bytes();
    let code = loader.layout.memory.iter().find(|region| region.0 == start);
    if !code.is_some_and(|(_, bytes)| bytes.chunks(4).any(|word| word == SETPC_S6)) {
        return Ok(None);
    }
    loader.warnings.push(format!(
        "`{key}` has `s_setpc_b64 s[6:7]` and no second half, so a wave that jumps to that half ends there: \
         add `second_half: {{code: FILE}}` to `{key}`"
    ));
    let address = loader.layout.place("an empty second half", None, ENDPGM.into())?;
    Ok(Some([address as u32, (address >> 32) as u32]))
}

stage!(VertexEntry for VertexLaunch, VertexLaunchBuilder {
    ngg: Option<bool>,
    passthrough: Option<bool>,
    ngg_data: Option<[u32; 2]>,
    vgt_shader_stages_en: Option<u32>,
    outputs: Option<Outputs>,
    pa_cl_vs_out_cntl: Option<u32>,
    point_size: Option<f32>,
    #[serde(default)]
    fetch_attributes: bool,
    second_half: Option<SecondHalf>,
    lds: Option<u32>,
    stream_out: Option<StreamOut>,
    #[serde(default)]
    vgt_gs_onchip_cntl: u32,
    #[serde(default)]
    ge_cntl: u32,
    #[serde(default)]
    vgt_esgs_ring_itemsize: u32,
    #[serde(default)]
    ge_max_output_per_subgroup: u32,
    #[serde(default)]
    ge_ngg_subgrp_cntl: u32,
    #[serde(default)]
    vgt_gs_max_vert_out: u32,
    #[serde(default)]
    vgt_gs_instance_cnt: u32,
    #[serde(default)]
    vgt_primitiveid_en: u32,
    #[serde(default)]
    spi_vs_out_config: u32,
    #[serde(default)]
    spi_shader_idx_format: u32,
    vgt_gs_out_prim_type: Option<u32>,
});

stage!(HullEntry for HullLaunch, HullLaunchBuilder {
    vgt_ls_hs_config: u32,
    vgt_tf_param: u32,
    ngg_data: Option<[u32; 2]>,
    second_half: Option<SecondHalf>,
    lds: Option<u32>,
    levels: Option<[f32; 2]>,
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a second half, such as {code: gs.bin}")]
struct SecondHalf {
    code: PathBuf,
    code_address: Option<u64>,
}

/// What a draw's other keys say of the stage that feeds its rasteriser.
struct Feed {
    assembly: Assembly,
    /// The vertices of each primitive, for a list with no indices.
    list: Option<u32>,
    layers: u32,
    is_domain: bool,
}

impl HullEntry {
    fn launch(&self, machine: &Machine, assembly: Assembly) -> Result<HullLaunch, String> {
        amd::check_patch(assembly, self.vgt_ls_hs_config)?;
        if self.rsrc2.is_some() {
            set_by("rsrc2", keys!(self: lds))?;
        }
        let launch =
            self.builder(machine, |wave| HullLaunch::builder(wave, self.vgt_ls_hs_config, self.vgt_tf_param))?;
        let launch = self.lds.into_iter().fold(launch.assembly(assembly), HullLaunchBuilder::lds);
        self.build(self.levels.into_iter().fold(launch, |launch, [least, greatest]| launch.levels(least, greatest)))
    }
}

impl VertexEntry {
    fn is_ngg(&self) -> bool {
        self.vgt_shader_stages_en.map_or(self.ngg == Some(true), |register| register >> 13 & 1 != 0)
    }

    /// All but the address of a second half.
    fn arguments(&self) -> Vec<u32> {
        let streamed = self.stream_out.map(StreamOut::arguments);
        [self.user_data.clone(), streamed.unwrap_or_else(|| self.ngg_data.unwrap_or_default().into())].concat()
    }

    fn group_registers(&self) -> GroupRegisters {
        let mut registers = GroupRegisters::default();
        macro_rules! copy {
            ($($key:ident)*) => { $(registers.$key = self.$key;)* };
        }
        copy!(vgt_gs_onchip_cntl ge_cntl vgt_esgs_ring_itemsize ge_max_output_per_subgroup ge_ngg_subgrp_cntl);
        copy!(vgt_gs_max_vert_out vgt_gs_instance_cnt vgt_gs_out_prim_type vgt_primitiveid_en);
        copy!(spi_vs_out_config spi_shader_idx_format);
        registers
    }

    fn launch(
        &self,
        machine: &Machine,
        Feed { assembly, list, layers, is_domain }: Feed,
        options: Option<StageOptions>,
    ) -> Result<VertexLaunch, String> {
        if self.rsrc2.is_some() {
            set_by("rsrc2", keys!(self: lds))?;
        }
        match self.is_ngg() {
            true => forbid(keys!(self: stream_out), "is not for an NGG shader")?,
            false => forbid(keys!(self: second_half lds), "is only for an NGG shader")?,
        }
        let mut launch = self
            .builder(machine, VertexLaunch::builder)?
            .outputs(self.outputs.unwrap_or_default().typed())
            .fetch_attributes(self.fetch_attributes);
        launch = options.into_iter().fold(launch, VertexLaunchBuilder::stage_options);
        launch = launch.ngg(self.ngg.unwrap_or(false)).passthrough(self.passthrough.unwrap_or(false));
        if let Some(register) = self.vgt_shader_stages_en {
            set_by("vgt_shader_stages_en", keys!(self: ngg passthrough))?;
            launch = launch.stages(register);
        }
        if let Some(register) = self.pa_cl_vs_out_cntl {
            set_by("pa_cl_vs_out_cntl", keys!(self: outputs))?;
            launch = launch.output_control(register);
        }
        launch = launch
            .group_registers(self.group_registers())
            .lds(self.lds.unwrap_or(0))
            .layers(layers.min(u16::MAX.into()) as u16);
        launch = if is_domain { launch.domain_shader() } else { launch.assembly(assembly) };
        if let Some(pixels) = self.point_size.or((assembly.topology == crate::Topology::Points).then_some(1.0)) {
            launch = launch.point_size(pixels);
        }
        self.build(list.into_iter().fold(launch, VertexLaunchBuilder::list))
    }
}
