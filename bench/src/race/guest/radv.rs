//! What Mesa 22.3's RADV puts in memory and in user data for the code that it compiles.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use rspirv::spirv::BuiltIn;
use wavelift::heap::HeapKey;
use wavelift::image::{ImageShape, SamplerUse};
use wavelift::vulkan::{DrawCall, DrawState};
use wavelift::{AddressSpace, Assembly};

use crate::native::NativeBinding;
use crate::race::format::Format;
use crate::race::pipeline::{Image, Pipeline, Sampler, module_file};
use crate::race::resources::Resources;
use crate::race::skip;
use crate::timing::bytes;
use crate::{Result, tool};

pub const SPI_PS_IN_CONTROL: u32 = 0x286d8;
pub const PA_CL_VS_OUT_CNTL: u32 = 0x2881c;
pub const VGT_SHADER_STAGES_EN: u32 = 0x28b54;
pub const VGT_LS_HS_CONFIG: u32 = 0x28b58;
pub const VGT_TF_PARAM: u32 = 0x28b6c;
pub const VGT_GS_OUT_PRIM_TYPE: u32 = 0x28a6c;

/// The file in a pipeline's folder that has its layout and its state.
pub const STATE: &str = "radv.state";

const SETS: usize = 8;
/// The standard places of 1, 2, 4 and 8 samples, in sixteenths of a pixel.
const SAMPLES: [[u8; 2]; 15] = [
    [8, 8],
    [12, 12],
    [4, 4],
    [6, 2],
    [14, 6],
    [2, 10],
    [10, 14],
    [9, 5],
    [7, 11],
    [13, 9],
    [5, 3],
    [3, 13],
    [1, 7],
    [11, 15],
    [15, 1],
];
/// The descriptors of rings that come before those places in their table.
const RINGS: usize = 11;

/// The lines that `aco-compile -l` wrote for one stage.
pub struct Facts(HashMap<String, u32>);

impl Facts {
    pub fn read(file: &Path) -> Result<Self> {
        let text = fs::read_to_string(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
        let fact =
            |line: &str| line.split_once(": ").and_then(|(name, value)| Some((name.into(), value.parse().ok()?)));
        Ok(Self(text.lines().filter_map(fact).collect()))
    }

    pub fn get(&self, name: &str) -> Result<u32> {
        Ok(*self.0.get(name).ok_or_else(|| format!("the driver gave no `{name}`"))?)
    }

    pub fn register(&self, address: u32) -> Result<u32> {
        self.get(&format!("{address:#x}"))
    }
}

/// How a generation of the hardware describes buffers.
pub trait Buffers {
    fn raw(&self, range: &Range<u64>) -> [u32; 4];
    fn vertices(&self, range: &Range<u64>, stride: u32) -> [u32; 4];
    fn texels(&self, range: &Range<u64>, format: Format) -> Result<[u32; 4]>;

    /// The code reaches its tables through 32-bit pointers, under this high half.
    fn high_half(&self) -> u32;

    /// Whether a compute shader is given the address of its grid's size, and not the size itself.
    fn points_to_grid(&self) -> bool {
        false
    }

    /// The first two words of the descriptor of scratch, which has no base.
    fn scratch(&self) -> [u32; 2] {
        [0; 2]
    }
}

/// DST_SEL, by which missing channels are 0, or 1 for alpha.
pub fn selectors(format: Format) -> u32 {
    [0x204, 0x22c, 0x3ac, 0xfac][format.channels().count() - 1]
}

pub fn buffer(range: &Range<u64>, stride: u32, last: u32) -> [u32; 4] {
    let records = (range.end - range.start) as u32 / stride.max(1);
    [range.start as u32, (range.start >> 32) as u32 | stride << 16, records, last]
}

/// A T#'s TYPE.
pub fn image_kind(image: Image) -> u32 {
    match image.shape {
        ImageShape::Line => 8,
        ImageShape::Plane => 9,
        ImageShape::Volume => 10,
        ImageShape::Cube | ImageShape::CubeArray if !image.is_storage => 11,
        ImageShape::LineArray => 12,
        ImageShape::Multisampled => 14,
        ImageShape::MultisampledArray => 15,
        _ => 13,
    }
}

pub fn sampler(Sampler { filters, clamps, compares, bias }: Sampler, usage: SamplerUse) -> HeapKey {
    let first = if clamps { 0x92 } else { 0 } | if compares { 3 << 12 } else { 0 };
    let third = if filters { 0x850_0000 } else { 0x400_0000 } | bias as u32 & 0x3fff;
    HeapKey::Sampler([first, 0xfff << 12, third, 0], usage)
}

/// The pointers to a pipeline's tables.
pub struct Tables {
    next: u64,
    rings: u32,
    scratch: [u32; 2],
    grid: Vec<u32>,
    sets: [u32; SETS],
    set_table: u32,
    constants: u32,
    vertex_buffers: u32,
}

fn key_words(key: &HeapKey) -> &[u32] {
    match key {
        HeapKey::Image(words, _) => words,
        HeapKey::Sampler(words, _) => words,
        _ => &[],
    }
}

/// A set's descriptors, in the order of their bindings. A sampled image has room for a second descriptor.
fn set_words(pipeline: &Pipeline, resources: &Resources, buffers: &dyn Buffers, set: u32) -> Result<Vec<u32>> {
    let mut words = Vec::new();
    for (binding, elements) in pipeline.bindings.iter().zip(&resources.elements).filter(|it| it.0.set == set) {
        for element in elements {
            let descriptor = match &element.held {
                NativeBinding::Uniform(range) | NativeBinding::Storage(range) => buffers.raw(range).into(),
                NativeBinding::UniformTexels(range, _) | NativeBinding::StorageTexels(range, _) => {
                    buffers.texels(range, binding.format)?.into()
                }
                NativeBinding::Texture(HeapKey::Image(words, view)) if view.storage_level.is_none() => {
                    [*words, [0; 8]].concat()
                }
                NativeBinding::Texture(key) => key_words(key).into(),
                NativeBinding::Combined(image, sampler) => [key_words(image), &[0; 12], key_words(sampler)].concat(),
            };
            words.resize(words.len().next_multiple_of(descriptor.len().min(8)), 0);
            words.extend(descriptor);
        }
    }
    Ok(words)
}

impl Tables {
    pub fn new(pipeline: &Pipeline, resources: &mut Resources, buffers: &dyn Buffers) -> Result<Self> {
        let (scratch, grid) = (buffers.scratch(), pipeline.groups());
        let mut own = Self {
            next: u64::from(buffers.high_half()) << 32,
            rings: 0,
            scratch,
            grid: grid.into(),
            sets: [0; SETS],
            set_table: 0,
            constants: 0,
            vertex_buffers: 0,
        };
        for set in 0..SETS {
            let words = set_words(pipeline, resources, buffers, set as u32)?;
            own.sets[set] = own.add(&mut resources.memory, &words)?;
        }
        let (memory, sets) = (&mut resources.memory, own.sets);
        own.set_table = own.add(memory, &sets)?;
        own.constants = own.add(memory, &pipeline.constants)?;
        if buffers.points_to_grid() {
            own.grid = vec![own.add(memory, &grid)?, buffers.high_half()];
        }
        if !pipeline.is_compute() {
            let places = SAMPLES.as_flattened().iter().map(|&place| (f32::from(place) / 16.0).to_bits());
            own.rings =
                own.add(memory, &Vec::from_iter(scratch.into_iter().chain([0; 4 * RINGS - 2]).chain(places)))?;
            own.vertex_buffers = own.add(memory, &buffers.vertices(&resources.vertices, pipeline.stride()))?;
        }
        Ok(own)
    }

    /// Maps a table, and returns its pointer. A scalar load may read past the words that it needs.
    fn add(&mut self, memory: &mut AddressSpace, words: &[u32]) -> Result<u32> {
        if words.is_empty() {
            return Ok(0);
        }
        let (address, mut table) = (self.next + (1 << 16), bytes(words));
        table.resize(table.len().next_multiple_of(64), 0);
        self.next = (address + table.len() as u64).next_multiple_of(1 << 16);
        memory.map(address, table)?;
        Ok(address as u32)
    }

    /// The address of the table of rings.
    pub fn rings(&self) -> [u32; 2] {
        [self.rings, (self.next >> 32) as u32]
    }

    /// The user data of a stage that takes `count` words.
    pub fn user_data(&self, pipeline: &Pipeline, facts: &Facts, count: usize) -> Result<Vec<u32>> {
        let mut user_data = vec![0; count];
        let mut pass = |first: Option<u32>, words: &[u32]| {
            let registers = user_data.iter_mut().skip(first.map_or(usize::MAX, |first| first as usize));
            registers.zip(words).for_each(|(register, &word)| *register = word);
        };
        let place = |name: &str| facts.get(name).ok();
        // A compute shader has the base of its scratch there. A merged one has other words, which follow.
        pass(Some(0), &if pipeline.is_compute() { self.scratch } else { self.rings() });
        pass(place("queries"), &[0]);
        // The table of rings starts with four empty descriptors.
        pass(place("stream buffers"), &[self.rings]);
        let (settings, viewport) = culling(pipeline);
        pass(place("culling"), &[settings]);
        pass(place("viewport"), &viewport.map(f32::to_bits));
        (0..SETS).for_each(|set| pass(place(&format!("set {set}")), &[self.sets[set]]));
        pass(place("set table"), &[self.set_table]);
        pass(place("push pointer"), &[self.constants]);
        let inlined = u64::from(facts.get("inlined high")?) << 32 | u64::from(facts.get("inlined")?);
        let pushed = pipeline.constants.iter().zip(0..).filter(|(_, index)| inlined >> index & 1 != 0);
        pass(place("push words"), &Vec::from_iter(pushed.map(|(&word, _)| word)));
        pass(place("grid"), &self.grid);
        pass(place("vertex buffers"), &[self.vertex_buffers]);
        // The draw's index, which is 0, and the first instance follow the first vertex if they are used.
        let (vertex, instance) = (pipeline.description.first_vertex, pipeline.description.first_instance);
        let has_index = pipeline.modules[0].reflection.built_ins.contains(&BuiltIn::DrawIndex);
        let [x, y, z] = pipeline.groups();
        match place("base count") {
            Some(count) if pipeline.is_mesh() => pass(place("bases"), &[0, x, y, z, 0][..count.min(5) as usize]),
            Some(3) => pass(place("bases"), &[vertex, 0, instance]),
            Some(2) if !has_index => pass(place("bases"), &[vertex, instance]),
            _ => pass(place("bases"), &[vertex]),
        }
        Ok(user_data)
    }
}

/// What a shader that culls is told: the faces and whether to drop small triangles, with the precision for that; and
/// the first viewport's scale and offset, in samples.
fn culling(pipeline: &Pipeline) -> (u32, [f32; 4]) {
    const FRONT_IS_COUNTER_CLOCKWISE: u32 = 4;
    const SMALL_TRIANGLES: u32 = 8;
    let (description, samples) = (&pipeline.description, pipeline.samples());
    let precision = samples.ilog2().wrapping_sub(8) << 24;
    let [width, height] = pipeline.size().map(|side| (side * samples) as f32 / 2.0);
    let width = width / description.viewports.unwrap_or(1) as f32;
    (description.cull as u32 | FRONT_IS_COUNTER_CLOCKWISE | SMALL_TRIANGLES | precision, [width, height, width, height])
}

/// The layout and the state, as `aco-compile -s` reads them.
pub fn state(pipeline: &Pipeline) -> String {
    let mut lines = Vec::from_iter(
        pipeline.bindings.iter().map(|it| format!("binding {} {} {} {}", it.set, it.number, it.ty.as_raw(), it.count)),
    );
    if !pipeline.is_compute() {
        let (description, attributes) = (&pipeline.description, pipeline.attributes.iter());
        lines.extend(
            attributes.map(|it| format!("attribute {} {} {}", it.location, it.format.host.as_raw(), it.offset)),
        );
        let formats = pipeline.colours.iter().map(|format| format.map_or(0, |format| format.host.as_raw()));
        lines.extend(formats.enumerate().map(|(number, format)| format!("target {number} {format}")));
        lines.extend([
            format!("stride {}", pipeline.stride()),
            format!("depth {}", if pipeline.has_depth() { crate::race::track::DEPTH.as_raw() } else { 0 }),
            format!("topology {}", description.topology.host().as_raw()),
            format!("samples {}", pipeline.samples()),
            format!("sample_shading {}", u32::from(description.sample_shading)),
            format!("dual_source {}", u32::from(description.blend.is_some())),
        ]);
        lines.extend(pipeline.stages().contains(&"tesc").then(|| format!("patch {}", pipeline.patch())));
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

/// A mesh shader is a draw of a point for each group.
pub fn assembly(pipeline: &Pipeline, call: &DrawCall) -> Assembly {
    let mut state = DrawState::default();
    (state.topology, state.patch) = (pipeline.description.topology.host(), pipeline.patch());
    if pipeline.is_mesh() { Assembly::new(wavelift::Topology::Points) } else { state.assembly(call) }
}

/// The code adds the first vertex and the first instance itself.
pub fn call(mut call: DrawCall) -> DrawCall {
    (call.first, call.vertex_offset, call.first_instance) = (0, 0, 0);
    call
}

/// Runs the compiler in a folder. Its files start with `prefix`.
pub fn run_aco(folder: &Path, flags: &[&str], prefix: &str, modules: &[String]) -> Result {
    let mut command = Command::new("aco-compile");
    command.env_remove("VK_DRIVER_FILES").env_remove("LD_LIBRARY_PATH").current_dir(folder).args(flags);
    tool(command.args(["-o", prefix]).args(modules))
}

/// Compiles all of a pipeline's stages, or skips it.
pub fn compile(pipeline: &Pipeline, flags: &[&str], prefix: &str) -> Result {
    fs::write(pipeline.folder.join(STATE), state(pipeline))?;
    let modules = Vec::from_iter(pipeline.stages().into_iter().map(module_file));
    run_aco(&pipeline.folder, &[&["-l", "-s", STATE], flags].concat(), prefix, &modules).map_err(|error| {
        // A compiler that is missing is no fault of the pipeline's.
        if error.to_string().starts_with("cannot run") { error } else { skip(error.to_string()) }
    })
}

/// Maps a stage's code at `entry`, and reads what the compiler says of it.
pub fn load(pipeline: &Pipeline, resources: &mut Resources, stage: &str, entry: u64) -> Result<Facts> {
    let file = |ending| pipeline.folder.join(format!("{stage}.{ending}"));
    let facts = Facts::read(&file("launch"))?;
    resources.memory.map(entry, fs::read(file("code"))?)?;
    Ok(facts)
}
