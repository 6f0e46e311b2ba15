//! Turns the keys of a Maxwell draw's shaders into their launch states. Each file of code starts with its header.

use std::array;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Stage;
use super::file::DrawEntry;
use super::format::Format;
use super::guest::{DrawKeys, Lacking, Loader, Setup};
use crate::image::TexelType;
use crate::interpreter::Slot;
use crate::job::file::{Bank, StorageBuffers, Word, banks};
use crate::job::keys::{forbid, keys};
use crate::job::maxwell::resources;
use crate::job::{JobMemory, extensions};
use crate::maxwell::{self, Arguments, Header, PipelineState, ProgramA, StageLaunch, StreamOut};
use crate::{AttributeType, Domain, FeedbackBuffer, GuestMemory, Role, Spacing, StageOptions, Tessellation};

/// Code comes in groups of a scheduling word and three instructions, and starts at a multiple of their size.
const GROUP_BYTES: u64 = 32;
const HEADER_BYTES: u64 = Header::BYTES as u64;
const ATTRIBUTES: usize = 32;

pub(super) struct Maxwell;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a shader, with keys such as `code` and `banks`")]
pub(super) struct ShaderEntry {
    code: PathBuf,
    code_address: Option<u64>,
    #[serde(default, deserialize_with = "banks")]
    banks: Option<BTreeMap<usize, Bank>>,
    storage_buffers: Option<StorageBuffers>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "the state, with keys such as `textures` and `early_tests`")]
pub(super) struct StateEntry {
    textures: Option<Bank>,
    samplers: Option<Bank>,
    handle_bank: Option<u32>,
    linked_samplers: Option<bool>,
    code_segment: Option<u64>,
    program_a: Option<PathBuf>,
    tessellation: Option<TessellationEntry>,
    tessellation_mode: Option<u32>,
    default_levels: Option<[f32; 6]>,
    passthrough_mask: [u32; 8],
    early_tests: bool,
    per_sample: bool,
    y_negate: bool,
    flat_shading: bool,
    two_sided: bool,
    sprites_rise: bool,
    quads_as_triangles: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a tessellation, such as {domain: quads}")]
struct TessellationEntry {
    domain: Word<Domain>,
    spacing: Option<Word<Spacing>>,
    #[serde(default)]
    clockwise: bool,
    #[serde(default)]
    points: bool,
}

impl StateEntry {
    fn arguments(&self, shader: &ShaderEntry, arguments: Arguments, layout: &JobMemory) -> Result<Vec<u32>, String> {
        let pool = |place: &Option<Bank>, what| place.as_ref().map_or(Ok(0..0), |place| layout.range(place, what));
        let banks = shader
            .banks
            .iter()
            .flatten()
            .map(|(&bank, place)| Ok((bank, layout.range(place, &format!("bank {bank}"))?)));
        let arguments = arguments.banks(banks.collect::<Result<Vec<_>, String>>()?);
        let arguments =
            arguments.textures(pool(&self.textures, "`textures`")?).samplers(pool(&self.samplers, "`samplers`")?);
        self.code_segment
            .into_iter()
            .fold(arguments, Arguments::code_segment)
            .to_words()
            .map_err(|error| error.to_string())
    }

    fn tessellation(&self) -> Result<Option<Tessellation>, String> {
        if let Some(register) = self.tessellation_mode {
            forbid(keys!(self: tessellation), "is set by `tessellation_mode`; give one or the other")?;
            return maxwell::tessellation_mode(register).map(Some).map_err(|error| error.to_string());
        }
        Ok(self.tessellation.map(|TessellationEntry { domain: Word(domain), spacing, clockwise, points }| {
            Tessellation { domain, spacing: spacing.map_or(Spacing::Equal, |Word(spacing)| spacing), clockwise, points }
        }))
    }
}

/// Places a file, and returns its header and the address of its code.
fn load(loader: &mut Loader<'_>, file: &Path, address: Option<u64>, role: Role) -> Result<(Header, u64), String> {
    let (name, lead) = (file.display(), HEADER_BYTES.next_multiple_of(GROUP_BYTES) - HEADER_BYTES);
    if address.is_some_and(|address| address % GROUP_BYTES != lead) {
        return Err(format!(
            "`code_address` is that of the header, which lies {lead} bytes past a multiple of {GROUP_BYTES}"
        ));
    }
    let start = loader.place((file, address), lead, |bytes| match bytes.len() {
        size if size > Header::BYTES && size.is_multiple_of(8) => Ok(()),
        size => Err(format!(
            "a shader is a header of {HEADER_BYTES} bytes and then 64-bit words, and {name} has {size} bytes"
        )),
    })?;
    let mut bytes = [0; Header::BYTES];
    loader.layout.memory.read(start, &mut bytes);
    match Header::parse(&bytes).map_err(|error| format!("{name}: {error}"))? {
        header if header.role() == role => Ok((header, start + HEADER_BYTES)),
        header => Err(format!("the header of {name} is that of a {} shader", header.role().name())),
    }
}

/// What a compute shader needs to stand in for the vertex shader.
fn vertex_arguments(setup: &Setup) -> Arguments {
    let attributes = setup.state.attributes.iter().map(|stream| (stream.location as usize, stream.bytes.clone()));
    let arguments = Arguments::default().attributes(attributes.filter(|&(location, _)| location < ATTRIBUTES));
    arguments.feedback(setup.feedback.iter().cloned().enumerate())
}

/// An attribute that the draw does not give reads as zeros.
fn options(entry: &DrawEntry<Maxwell>, setup: &Setup) -> StageOptions {
    let absent = (0..ATTRIBUTES).map(|location| (location, AttributeType::Absent));
    let given = setup.state.attributes.iter().zip(&entry.attributes).map(|(stream, attribute)| {
        let ty = match attribute.format.0.texels() {
            TexelType::Uint => AttributeType::Uint,
            TexelType::Sint => AttributeType::Sint,
            _ => AttributeType::Float,
        };
        (stream.location as usize, ty)
    });
    let options =
        absent.chain(given).fold(StageOptions::default(), |options, (location, ty)| options.attribute(location, ty));
    setup.options.of_pixels(setup.options.of_vertices(options))
}

/// Maxwell names each output by its attribute's address over 4. Its eight distances serve both to clip and to cull.
fn stream_out(FeedbackBuffer { stream, stride, words }: &FeedbackBuffer) -> StreamOut {
    let attribute = |slot: &Option<Slot>| match *slot {
        Some(Slot::Layer) => 0x64 / 4,
        Some(Slot::Viewport) => 0x68 / 4,
        Some(Slot::PointSize) => 0x6c / 4,
        Some(Slot::Position(axis)) => 0x70 / 4 + axis,
        Some(Slot::Parameter(word)) => 0x80 / 4 + word,
        Some(Slot::Clip(number) | Slot::Cull(number)) => (0x2c0 / 4) as u8 + number,
        _ => u8::MAX,
    };
    StreamOut { stream: *stream, stride: *stride, attributes: words.iter().map(attribute).collect() }
}

fn pipeline_state(entry: &DrawEntry<Maxwell>, keys: &StateEntry, setup: &Setup) -> Result<PipelineState, String> {
    let (mut state, tessellation) = (PipelineState::default(), keys.tessellation()?);
    if tessellation.is_some() != entry.evaluation.is_some() {
        return Err("an `evaluation` shader and the state's `tessellation` or `tessellation_mode` go together".into());
    }
    state.options = options(entry, setup);
    state.feedback = array::from_fn(|buffer| setup.options.feedback.get(buffer).map(stream_out));
    state.tessellation = tessellation.unwrap_or_default();
    state.primitive = tessellation.map(Tessellation::primitive).or(setup.state.primitive()).unwrap_or_default();
    let narrow = |number: usize| u8::try_from(number).unwrap_or(u8::MAX);
    (state.patch_vertices, state.samples) = (narrow(setup.state.patch as usize), narrow(setup.samples as usize));
    state.default_levels = keys.default_levels.unwrap_or(state.default_levels);
    state.vertex_source = Some(setup.state.vertex_source(&setup.call));
    state.passthrough_mask = keys.passthrough_mask;
    for (texels, format) in state.targets.iter_mut().zip(&setup.formats) {
        *texels = format.map_or(TexelType::Float, Format::texels);
    }
    (state.target_count, state.dual_source) = (narrow(setup.formats.len()), setup.dual_source);
    (state.early_tests, state.per_sample, state.y_negate) = (keys.early_tests, keys.per_sample, keys.y_negate);
    (state.flat_shading, state.two_sided) = (keys.flat_shading, keys.two_sided);
    (state.sprites_rise, state.quads_as_triangles) = (keys.sprites_rise, keys.quads_as_triangles);
    Ok(state)
}

impl DrawKeys for Maxwell {
    type Vertex = ShaderEntry;
    type Control = ShaderEntry;
    type Evaluation = ShaderEntry;
    type Geometry = ShaderEntry;
    type Mesh = Lacking;
    type Pixel = ShaderEntry;
    type State = StateEntry;

    fn stages(entry: &DrawEntry<Self>, setup: &mut Setup, loader: &mut Loader<'_>) -> Result<Vec<Stage>, String> {
        forbid(keys!(loader: chip), "is for RDNA2")?;
        let (plain, (names, offered)) = (StateEntry::default(), loader.extensions);
        let keys = entry.state.as_ref().unwrap_or(&plain);
        let (mut state, extensions) =
            (pipeline_state(entry, keys, setup)?, extensions::needed(names, &offered.maxwell)?);
        entry.vertex.as_ref().ok_or("`vertex` is missing")?;
        let roles = [Role::Vertex, Role::Control, Role::Evaluation, Role::Geometry, Role::Pixel];
        let shaders = [&entry.vertex, &entry.control, &entry.evaluation, &entry.geometry, &entry.pixel];
        let shaders =
            Vec::from_iter(roles.into_iter().zip(shaders).filter_map(|(role, it)| Some((role, it.as_ref()?))));
        let within = |role: Role, problem: String| format!("`{}`: {problem}", role.name());

        let (mut headers, mut entries) = (Vec::new(), Vec::new());
        for &(role, shader) in &shaders {
            let (header, entry) =
                load(loader, &shader.code, shader.code_address, role).map_err(|it| within(role, it))?;
            headers.push(header);
            entries.push(entry);
        }
        if let Some(file) = &keys.program_a {
            let (header, entry) = load(loader, file, None, Role::Vertex).map_err(|it| format!("`program_a`: {it}"))?;
            let distance = (entries[0] as i64 - entry as i64).try_into();
            let distance = distance.map_err(|_| "with `program_a`, the vertex shader takes no `code_address`")?;
            (state.program_a, entries[0]) = (Some(ProgramA { header, distance }), entry);
        }
        state.extensions = extensions;
        let launches = StageLaunch::pipeline(&headers, &state).map_err(|error| error.to_string())?;
        let stage = |((&(role, shader), launch), entry): ((&(Role, &ShaderEntry), StageLaunch), u64)| {
            let resources = resources(keys.handle_bank, keys.linked_samplers, shader.storage_buffers);
            let launch = launch.with_resources(resources).map_err(|error| within(role, error.to_string()))?;
            let own = if role == Role::Vertex { vertex_arguments(setup) } else { Arguments::default() };
            let arguments = keys.arguments(shader, own, &loader.layout).map_err(|problem| within(role, problem))?;
            Ok(Stage { values: Default::default(), launch: Box::new(launch), entry, arguments })
        };
        shaders.iter().zip(launches).zip(entries).map(stage).collect()
    }
}
