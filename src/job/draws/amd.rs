//! The keys that the draws of AMD's generations share. It is compiled for each, against its `guest` and `keys_of`.

use std::path::Path;

use serde::Deserialize;

use super::guest::{
    Chip, ExportFormat, Extension, PixelAttribute, PixelInput, PixelLaunch, PixelLaunchBuilder, VertexOutputs,
};
use super::{guest, keys_of};
use crate::image::TexelType;
use crate::job::draws::Stage;
use crate::job::draws::file::DrawEntry;
use crate::job::draws::format::Format;
use crate::job::draws::guest::{DrawKeys, Loader, Setup};
use crate::job::extensions;
use crate::job::file::Word;
use crate::job::keys::{check_words, forbid, keys};
use crate::vulkan::ash::vk::PrimitiveTopology as Host;
use crate::{Assembly, Outline, Primitive, StageOptions, Topology};

/// What the shaders of a job share.
pub(super) struct Machine {
    pub chip: Chip,
    pub extensions: Vec<Extension>,
}

impl Machine {
    pub fn new(loader: &Loader<'_>) -> Result<Self, String> {
        let (names, offered) = loader.extensions;
        Ok(Self {
            chip: keys_of::chip(loader.chip)?,
            extensions: extensions::needed(names, keys_of::offered(offered))?,
        })
    }
}

pub(super) fn place(loader: &mut Loader<'_>, file: &Path, address: Option<u64>) -> Result<u64, String> {
    loader.place((file, address), 0, |code| check_words(file, code))
}

pub(super) fn assembly<G: DrawKeys>(entry: &DrawEntry<G>, setup: &Setup) -> Assembly {
    let mut assembly = setup.state.assembly(&setup.call);
    assembly.topology = entry.console_topology().unwrap_or(assembly.topology);
    assembly
}

/// The options of the last stage before the pixels.
pub(super) fn last_options(setup: &Setup) -> Option<StageOptions> {
    unless_plain(setup.options.of_feedback(setup.options.of_vertices(StageOptions::default())))
}

/// A stage with no options at all has faster paths.
fn unless_plain(options: StageOptions) -> Option<StageOptions> {
    (options != StageOptions::default()).then_some(options)
}

/// What the last stage before the rasteriser hands on.
fn primitive(outline: Outline, topology: Host) -> Primitive {
    match (outline, topology) {
        (Outline::Point, _) => Primitive::Point,
        (_, Host::LINE_LIST_WITH_ADJACENCY | Host::LINE_STRIP_WITH_ADJACENCY) => Primitive::LineAdjacency,
        (_, Host::TRIANGLE_LIST_WITH_ADJACENCY | Host::TRIANGLE_STRIP_WITH_ADJACENCY) => Primitive::TriangleAdjacency,
        (Outline::Line, _) => Primitive::Line,
        _ => Primitive::Triangle,
    }
}

pub(super) fn check_patch(assembly: Assembly, vgt_ls_hs_config: u32) -> Result<(), String> {
    match assembly.topology == Topology::Patches((vgt_ls_hs_config >> 8 & 63) as u8) {
        true => Ok(()),
        false => Err("it needs `topology: patches`, and the `patch` that `vgt_ls_hs_config` has".into()),
    }
}

/// Declares a stage's keys after those that all have, and a builder that has been given the latter.
macro_rules! stage {
    ($name:ident for $launch:ty, $builder:ty { $($(#[$meta:meta])* $key:ident: $ty:ty,)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a shader, with keys such as `code` and `user_data`")]
        pub(in crate::job::draws) struct $name {
            pub code: std::path::PathBuf,
            pub code_address: Option<u64>,
            border_table: Option<u64>,
            wave: Option<u32>,
            #[serde(default)]
            pub user_data: Vec<u32>,
            scratch: Option<u32>,
            mode: Option<u32>,
            rsrc1: Option<u32>,
            rsrc2: Option<u32>,
            $($(#[$meta])* $key: $ty,)*
        }

        impl $name {
            fn builder(&self, machine: &Machine, start: impl FnOnce(guest::isa::Wave) -> $builder) -> Result<$builder, String> {
                let launch = start(keys_of::wave(self.wave)?).chip(machine.chip).scratch(self.scratch.unwrap_or(0));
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

            fn with_borders(&self, arguments: Vec<u32>) -> Vec<u32> {
                self.border_table.map(|address| guest::with_border_table(&arguments, address)).unwrap_or(arguments)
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

pub(super) use stage;

pub(super) fn set_by(register: &str, keys: &[(&str, bool)]) -> Result<(), String> {
    forbid(keys, &format!("is set by `{register}`; give one or the other"))
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "outputs, such as {layer: true}")]
pub(super) struct Outputs {
    point_size: bool,
    layer: bool,
    viewport: bool,
    clip_distances: u8,
    cull_distances: u8,
}

impl Outputs {
    pub fn typed(self) -> VertexOutputs {
        let Self { point_size, layer, viewport, clip_distances, cull_distances } = self;
        VertexOutputs { point_size, layer, viewport, clip_distances, cull_distances }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "stream-out, such as {offsets: [0, 0, 0, 0], primitives: 100}")]
pub(super) struct StreamOut {
    #[serde(default)]
    offsets: [u32; 4],
    primitives: u32,
}

impl StreamOut {
    pub fn arguments(self) -> Vec<u32> {
        [&self.offsets[..], &[self.primitives]].concat()
    }
}

stage!(PixelEntry for PixelLaunch, PixelLaunchBuilder {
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
    pub(super) fn stage(
        &self,
        machine: &Machine,
        outline: Outline,
        setup: &mut Setup,
        loader: &mut Loader<'_>,
    ) -> Result<Stage, String> {
        let launch = self.launch(machine, primitive(outline, setup.state.topology), setup);
        let launch = Box::new(launch.map_err(|problem| format!("`pixel`: {problem}"))?);
        setup.state.alpha_to_coverage &= launch.allows_alpha_to_coverage();
        Ok(Stage {
            values: Default::default(),
            launch,
            entry: place(loader, &self.code, self.code_address)?,
            arguments: self.with_borders(self.user_data.clone()),
        })
    }

    /// Every parameter counts as fed, until the draw is translated.
    fn launch(&self, machine: &Machine, primitive: Primitive, setup: &Setup) -> Result<PixelLaunch, String> {
        let (options, alpha_to_coverage) =
            (setup.options.of_pixels(StageOptions::default()), setup.state.alpha_to_coverage);
        let mut launch = self
            .builder(machine, PixelLaunchBuilder::new)?
            .dual_source(setup.dual_source)
            .alpha_to_coverage(alpha_to_coverage);
        launch = unless_plain(options).into_iter().fold(launch, PixelLaunchBuilder::stage_options);
        launch = launch.integer_facing(self.integer_facing.unwrap_or(false));
        launch = launch.early_tests(self.early_tests.unwrap_or(false));
        launch = launch.point_sprites(self.sprites_rise).primitive(primitive);
        if self.rsrc2.is_some() {
            set_by("rsrc2", keys!(self: lds))?;
        }
        launch = self.lds.into_iter().fold(launch, PixelLaunchBuilder::lds);
        let mut normalised = 0;
        for (target, format) in setup.formats.iter().enumerate() {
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
