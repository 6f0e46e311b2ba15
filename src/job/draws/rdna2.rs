//! Turns the keys of an RDNA2 draw's shaders into their launch states. A register stands in for the keys that it holds.

use std::path::PathBuf;

use serde::Deserialize;

use super::Stage;
use super::file::DrawEntry;
use super::format::Format;
use super::guest::{DrawKeys, Lacking, Loader, Setup};
use crate::image::TexelType;
use crate::job::extensions;
use crate::job::file::Word;
use crate::job::keys::check_words;
use crate::job::keys::{forbid, keys};
use crate::job::rdna2::{chip, wave};
use crate::rdna2::{
    Chip, ExportFormat, Extension, GroupRegisters, HullLaunch, HullLaunchBuilder, PixelAttribute, PixelInput,
    PixelLaunch, PixelLaunchBuilder, VertexLaunch, VertexOutputs,
};
use crate::vulkan::ash::vk::PrimitiveTopology as Topology;
use crate::{Assembly, Outline, Primitive, StageOptions};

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
        let ((names, offered), Setup { state, call, options, .. }) = (loader.extensions, &*setup);
        let machine = Machine { chip: chip(loader.chip)?, extensions: extensions::needed(names, &offered.rdna2)? };
        let mut place = |file: &PathBuf, address| loader.place((file, address), 0, |code| check_words(file, code));
        let (key, vertex) = match (&entry.vertex, &entry.control, &entry.evaluation) {
            (Some(vertex), None, None) => ("vertex", vertex),
            (None, Some(_), Some(evaluation)) => ("evaluation", evaluation),
            (None, None, None) => return Err("`vertex` is missing".into()),
            _ => return Err("`control` and `evaluation` go together, in place of `vertex`".into()),
        };
        let mut assembly = state.assembly(call);
        assembly.topology = entry.console_topology().unwrap_or(assembly.topology);
        let list = match state.topology {
            _ if call.indices.is_some() || call.first != 0 || call.indirect.is_some() => None,
            Topology::POINT_LIST => Some(1),
            Topology::LINE_LIST => Some(2),
            Topology::TRIANGLE_LIST => Some(3),
            _ => None,
        };
        let mut stages = Vec::new();
        let mut add = |launch, (code, address), mut arguments: Vec<u32>, second: &Option<SecondHalf>, table| {
            let entry = place(code, address)?;
            if let Some(SecondHalf { code, code_address }) = second {
                let address = place(code, *code_address)?;
                arguments.extend([address as u32, (address >> 32) as u32]);
            }
            stages.push(Stage { launch, entry, arguments: with_borders(arguments, table) });
            Ok::<_, String>(())
        };
        if let Some(hull) = &entry.control {
            let launch = hull.launch(&machine, assembly).map_err(|problem| format!("`control`: {problem}"))?;
            let arguments = hull.user_data.iter().copied().chain(hull.ngg_data.unwrap_or_default()).collect();
            add(Box::new(launch), (&hull.code, hull.code_address), arguments, &hull.second_half, hull.border_table)?;
        }
        let feed = Feed { assembly, list, layers: setup.layers, is_domain: entry.control.is_some() };
        let last = options.of_feedback(options.of_vertices(StageOptions::default()));
        let launch = vertex.launch(&machine, feed, last).map_err(|problem| format!("`{key}`: {problem}"))?;
        let given = if entry.control.is_some() { Outline::Triangle } else { assembly.topology.outline() };
        let primitive = primitive(launch.outline(given), state.topology);
        add(
            Box::new(launch),
            (&vertex.code, vertex.code_address),
            vertex.arguments(),
            &vertex.second_half,
            vertex.border_table,
        )?;
        if let Some(pixel) = &entry.pixel {
            let formats = setup.formats.iter().copied();
            let launch = pixel.launch(
                &machine,
                formats,
                primitive,
                setup.dual_source,
                setup.state.alpha_to_coverage,
                options.of_pixels(StageOptions::default()),
            );
            let launch = Box::new(launch.map_err(|problem| format!("`pixel`: {problem}"))?);
            setup.state.alpha_to_coverage &= launch.allows_alpha_to_coverage();
            let entry = place(&pixel.code, pixel.code_address)?;
            stages.push(Stage { launch, entry, arguments: with_borders(pixel.user_data.clone(), pixel.border_table) });
        }
        Ok(stages)
    }
}

fn with_borders(arguments: Vec<u32>, table: Option<u64>) -> Vec<u32> {
    table.map(|address| crate::rdna2::with_border_table(&arguments, address)).unwrap_or(arguments)
}

/// What the last stage before the rasteriser hands on.
fn primitive(outline: Outline, topology: Topology) -> Primitive {
    match (outline, topology) {
        (Outline::Point, _) => Primitive::Point,
        (_, Topology::LINE_LIST_WITH_ADJACENCY | Topology::LINE_STRIP_WITH_ADJACENCY) => Primitive::LineAdjacency,
        (_, Topology::TRIANGLE_LIST_WITH_ADJACENCY | Topology::TRIANGLE_STRIP_WITH_ADJACENCY) => {
            Primitive::TriangleAdjacency
        }
        (Outline::Line, _) => Primitive::Line,
        _ => Primitive::Triangle,
    }
}

/// What the shaders of a job share.
pub(super) struct Machine {
    pub chip: Chip,
    pub extensions: Vec<Extension>,
}

/// Declares a stage's keys after those that both have, and a builder that has been given the latter.
macro_rules! stage {
    ($name:ident for $launch:ident ($($given:ident),*) -> $builder:ty { $($(#[$meta:meta])* $key:ident: $ty:ty,)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a shader, with keys such as `code` and `user_data`")]
        pub(super) struct $name {
            pub code: PathBuf,
            pub code_address: Option<u64>,
            wave: Option<u32>,
            #[serde(default)]
            pub user_data: Vec<u32>,
            scratch: Option<u32>,
            mode: Option<u32>,
            rsrc1: Option<u32>,
            rsrc2: Option<u32>,
            border_table: Option<u64>,
            $($(#[$meta])* $key: $ty,)*
        }

        impl $name {
            fn builder(&self, machine: &Machine) -> Result<$builder, String> {
                let launch = $launch::builder(wave(self.wave)? $(, self.$given)*).chip(machine.chip).scratch(self.scratch.unwrap_or(0));
                let launch = machine.extensions.iter().cloned().fold(launch, <$builder>::extension);
                let given = self.user_data.len();
                match (self.rsrc1, self.rsrc2) {
                    (None, None) => Ok(self.mode.into_iter().fold(launch.user_data(given), <$builder>::mode)),
                    (Some(rsrc1), Some(rsrc2)) => {
                        set_by("rsrc1", keys!(self: mode))?;
                        Ok(launch.program_resources(rsrc1, rsrc2))
                    }
                    _ => Err("`rsrc1` and `rsrc2` go together".into()),
                }
            }

            fn build(&self, builder: $builder) -> Result<$launch, String> {
                let (launch, given) = (builder.build().map_err(|error| error.to_string())?, self.user_data.len());
                match launch.user_data() {
                    taken if taken == given => Ok(launch),
                    taken => Err(format!("`rsrc2` takes {taken} words of user data, and `user_data` has {given}")),
                }
            }
        }
    };
}

/// A stage with no options at all has faster paths.
fn unless_plain(options: StageOptions) -> Option<StageOptions> {
    (options != StageOptions::default()).then_some(options)
}

fn set_by(register: &str, keys: &[(&str, bool)]) -> Result<(), String> {
    forbid(keys, &format!("is set by `{register}`; give one or the other"))
}

stage!(VertexEntry for VertexLaunch() -> crate::rdna2::VertexLaunchBuilder {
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

stage!(HullEntry for HullLaunch(vgt_ls_hs_config, vgt_tf_param) -> HullLaunchBuilder {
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

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "stream-out, such as {offsets: [0, 0, 0, 0], primitives: 100}")]
struct StreamOut {
    #[serde(default)]
    offsets: [u32; 4],
    primitives: u32,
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
        if assembly.topology != crate::Topology::Patches((self.vgt_ls_hs_config >> 8 & 63) as u8) {
            return Err("it needs `topology: patches`, and the `patch` that `vgt_ls_hs_config` has".into());
        } else if self.rsrc2.is_some() {
            set_by("rsrc2", keys!(self: lds))?;
        }
        let launch = self.lds.into_iter().fold(self.builder(machine)?.assembly(assembly), HullLaunchBuilder::lds);
        self.build(self.levels.into_iter().fold(launch, |launch, [least, greatest]| launch.levels(least, greatest)))
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "outputs, such as {layer: true}")]
struct Outputs {
    point_size: bool,
    layer: bool,
    viewport: bool,
    clip_distances: u8,
    cull_distances: u8,
}

impl VertexEntry {
    /// All but the address of a second half.
    fn arguments(&self) -> Vec<u32> {
        let streamed = self.stream_out.map(|StreamOut { offsets, primitives }| [&offsets[..], &[primitives]].concat());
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
        options: StageOptions,
    ) -> Result<VertexLaunch, String> {
        if self.rsrc2.is_some() {
            set_by("rsrc2", keys!(self: lds))?;
        }
        let is_ngg = self.vgt_shader_stages_en.map_or(self.ngg == Some(true), |register| register >> 13 & 1 != 0);
        match is_ngg {
            true => forbid(keys!(self: stream_out), "is not for an NGG shader")?,
            false => forbid(keys!(self: second_half lds), "is only for an NGG shader")?,
        }
        let (Outputs { point_size, layer, viewport, clip_distances, cull_distances }, mut outputs) =
            (self.outputs.unwrap_or_default(), VertexOutputs::default());
        (outputs.point_size, outputs.layer, outputs.viewport) = (point_size, layer, viewport);
        (outputs.clip_distances, outputs.cull_distances) = (clip_distances, cull_distances);
        let mut launch = self.builder(machine)?.outputs(outputs).fetch_attributes(self.fetch_attributes);
        launch = unless_plain(options).into_iter().fold(launch, crate::rdna2::VertexLaunchBuilder::stage_options);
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
        self.build(list.into_iter().fold(launch, crate::rdna2::VertexLaunchBuilder::list))
    }
}

stage!(PixelEntry for PixelLaunch() -> PixelLaunchBuilder {
    inputs: Option<Vec<Word<Input>>>,
    spi_ps_input_ena: Option<u32>,
    spi_ps_input_addr: Option<u32>,
    integer_facing: Option<bool>,
    spi_baryc_cntl: Option<u32>,
    attributes: Option<Vec<Attribute>>,
    spi_ps_input_cntl: Option<Vec<u32>>,
    exports: Option<Vec<Word<Export>>>,
    spi_shader_col_format: Option<u32>,
    cb_shader_mask: Option<u32>,
    #[serde(default)]
    swizzles: Vec<[u8; 4]>,
    early_tests: Option<bool>,
    db_shader_control: Option<u32>,
    lds: Option<u32>,
    #[serde(default)]
    sprites_rise: bool,
});

/// Declares the names of a launch state's enum.
macro_rules! names {
    ($name:ident for $typed:ident: $($variant:ident)*) => {
        #[derive(Clone, Copy, Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum $name { $($variant),* }

        impl $name {
            fn typed(words: &[Word<Self>]) -> Vec<$typed> {
                words.iter().map(|word| match word.0 { $(Self::$variant => $typed::$variant),* }).collect()
            }
        }
    };
}

names!(Input for PixelInput:
    PerspectiveSample PerspectiveCentre PerspectiveCentroid PullModel LinearSample LinearCentre LinearCentroid X Y Z W
    FrontFace Ancillary SampleCoverage FixedPosition);
names!(Export for ExportFormat: Zero R32 Rg32 Ra32 Float16 Unorm16 Snorm16 Uint16 Sint16 Rgba32);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an attribute, such as {parameter: 0, flat: true}")]
struct Attribute {
    parameter: Option<u8>,
    #[serde(default)]
    flat: bool,
    #[serde(default)]
    per_vertex: bool,
    #[serde(default)]
    sprite: bool,
    #[serde(default)]
    default: [u8; 4],
}

impl Attribute {
    fn typed(&self) -> Result<PixelAttribute, String> {
        let attribute = match self.parameter {
            Some(number @ 32..) => return Err(format!("a `parameter` is from 0 to 31, not {number}")),
            number => number.map_or(PixelAttribute::unfed(), PixelAttribute::parameter),
        };
        let ([0, 0, 0, w @ 0..=1] | [1, 1, 1, w @ 0..=1]) = self.default else {
            return Err("a `default` is [0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 0] or [1, 1, 1, 1]".into());
        };
        let attribute = attribute.default_ones(self.default[0] == 1, w == 1);
        let attribute = if self.sprite { attribute.sprite() } else { attribute };
        Ok(match self {
            Self { per_vertex: true, parameter: Some(_), .. } => attribute.per_vertex(),
            Self { flat: true, .. } => attribute.flat(),
            _ => attribute,
        })
    }
}

impl PixelEntry {
    /// Every parameter counts as fed, until the draw is translated.
    pub fn launch(
        &self,
        machine: &Machine,
        targets: impl Iterator<Item = Option<Format>>,
        primitive: Primitive,
        dual_source: bool,
        alpha_to_coverage: bool,
        options: StageOptions,
    ) -> Result<PixelLaunch, String> {
        let mut launch = self.builder(machine)?.dual_source(dual_source).alpha_to_coverage(alpha_to_coverage);
        launch = unless_plain(options).into_iter().fold(launch, PixelLaunchBuilder::stage_options);
        launch = launch.integer_facing(self.integer_facing.unwrap_or(false));
        launch = launch.early_tests(self.early_tests.unwrap_or(false));
        launch = launch.point_sprites(self.sprites_rise).primitive(primitive);
        if self.rsrc2.is_some() {
            set_by("rsrc2", keys!(self: lds))?;
        }
        launch = self.lds.into_iter().fold(launch, PixelLaunchBuilder::lds);
        let mut normalised = 0;
        for (target, format) in targets.enumerate() {
            launch = launch.target_type(target, format.map_or(TexelType::Float, Format::texels));
            normalised |= u8::from(format.is_some_and(Format::is_short_normalised)).unbounded_shl(target as u32);
        }
        launch = launch.normalised_targets(normalised);
        launch = self.swizzles.iter().enumerate().fold(launch, |launch, (target, &from)| launch.swizzle(target, from));
        if let Some(inputs) = &self.inputs {
            launch = launch.inputs(&Input::typed(inputs));
        }
        if let Some(attributes) = &self.attributes {
            launch = launch.attributes(&attributes.iter().map(Attribute::typed).collect::<Result<Vec<_>, _>>()?);
        }
        if let Some(exports) = &self.exports {
            launch = launch.colours(&Export::typed(exports));
        }

        if let Some(enabled) = self.spi_ps_input_ena {
            set_by("spi_ps_input_ena", keys!(self: inputs))?;
            launch = launch.input_enable(enabled, self.spi_ps_input_addr.unwrap_or(enabled));
        } else {
            forbid(keys!(self: spi_ps_input_addr), "needs `spi_ps_input_ena`")?;
        }
        if let Some(registers) = &self.spi_ps_input_cntl {
            set_by("spi_ps_input_cntl", keys!(self: attributes))?;
            launch = launch.input_control(registers);
        }
        if let Some(register) = self.spi_baryc_cntl {
            set_by("spi_baryc_cntl", keys!(self: integer_facing))?;
            launch = launch.barycentric_control(register);
        }
        if let Some(register) = self.spi_shader_col_format {
            set_by("spi_shader_col_format", keys!(self: exports))?;
            launch = launch.colour_formats(register);
        }
        if let Some(register) = self.db_shader_control {
            set_by("db_shader_control", keys!(self: early_tests))?;
            launch = launch.depth_control(register);
        }
        self.build(self.cb_shader_mask.into_iter().fold(launch, PixelLaunchBuilder::shader_mask))
    }
}
