//! A pipeline's modules and its description, with every default filled in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rspirv::spirv::ExecutionMode;
use wavelift::image::{ImageShape, Number, TexelType};
use wavelift::vulkan::ash::vk::{DescriptorType, ShaderStageFlags};

use super::description::{self, Compare, Description, Entry, Fill, Kind, Topology};
use super::format::Format;
use super::reflection::{Declaration, ImageType, Reflection, Resource};
use super::{rewrite, skip};
use crate::timing::{bytes, words};
use crate::{Result, tool};

/// In the order in which they run.
const STAGES: [&str; 7] = ["comp", "vert", "tesc", "tese", "geom", "mesh", "frag"];
const MAX_DESCRIPTORS: u32 = 1 << 12;
const MAX_SIDE: u32 = 1 << 14;
const MAX_PUSH_WORDS: usize = 64;

pub struct Module {
    /// One of the endings of GLSL's files.
    pub stage: &'static str,
    pub spirv: Vec<u32>,
    pub reflection: Reflection,
}

impl Module {
    pub fn host_stage(&self) -> ShaderStageFlags {
        match self.stage {
            "vert" => ShaderStageFlags::VERTEX,
            "tesc" => ShaderStageFlags::TESSELLATION_CONTROL,
            "tese" => ShaderStageFlags::TESSELLATION_EVALUATION,
            "geom" => ShaderStageFlags::GEOMETRY,
            "mesh" => ShaderStageFlags::MESH_EXT,
            "frag" => ShaderStageFlags::FRAGMENT,
            _ => ShaderStageFlags::COMPUTE,
        }
    }
}

pub struct Pipeline {
    /// Holds the modules, and what the guests' compilers made of them.
    pub folder: PathBuf,
    pub description: Description,
    pub modules: Vec<Module>,
    /// In the order of their sets and numbers.
    pub bindings: Vec<Binding>,
    pub attributes: Vec<Attribute>,
    pub colours: Vec<Option<Format>>,
    pub constants: Vec<u32>,
    /// Whether the guest's loads of vertices become the host's attributes.
    pub fetches_attributes: bool,
}

/// It lies in the one vertex buffer.
#[derive(Clone, Copy)]
pub struct Attribute {
    pub location: u32,
    pub format: Format,
    pub offset: u32,
}

pub struct Binding {
    pub set: u32,
    pub number: u32,
    pub ty: DescriptorType,
    pub count: u32,
    /// A lone sampler has none.
    pub store: Option<Store>,
    pub sampler: Sampler,
    /// Of a texel, or of a buffer's words.
    pub format: Format,
    pub entry: Entry,
}

/// The memory behind one descriptor.
#[derive(Clone, Copy)]
pub enum Store {
    Buffer { bytes: u32 },
    Image(Image),
}

#[derive(Clone, Copy)]
pub struct Image {
    pub shape: ImageShape,
    pub sides: [u32; 2],
    /// Its layers, six to a cube, or its depth.
    pub slices: u32,
    pub levels: u32,
    pub is_storage: bool,
}

#[derive(Clone, Copy)]
pub struct Sampler {
    pub filters: bool,
    pub clamps: bool,
    /// With `less_equal`.
    pub compares: bool,
    /// What it adds to the level of detail, in 256ths.
    pub bias: i32,
}

pub fn module_file(stage: &str) -> String {
    format!("shader.{stage}.spv")
}

pub fn is_pipeline(folder: &Path) -> bool {
    STAGES
        .iter()
        .any(|stage| folder.join(format!("shader.{stage}")).exists() || folder.join(module_file(stage)).exists())
}

/// The folder of a pipeline that has Maxwell code from deko3d's compiler.
pub const UAM: &str = "uam";

/// Replaces a file with a copy of another, or removes it if there is no other.
fn mirror(from: &Path, to: &Path) -> Result {
    if from.is_file() {
        fs::write(to, fs::read(from)?)?;
    } else if to.is_file() {
        fs::remove_file(to)?;
    }
    Ok(())
}

/// Writes a pipeline's description, its modules, their GLSL and any code that it comes with into another folder.
pub fn compile_sources(source: &Path, folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    mirror(&source.join(description::FILE), &folder.join(description::FILE))?;
    if folder.join(UAM).exists() {
        fs::remove_dir_all(folder.join(UAM))?;
    }
    if source.join(UAM).is_dir() {
        fs::create_dir(folder.join(UAM))?;
        for entry in fs::read_dir(source.join(UAM))? {
            let entry = entry?;
            mirror(&entry.path(), &folder.join(UAM).join(entry.file_name()))?;
        }
    }
    let has_mesh = ["shader.mesh", &module_file("mesh")].iter().any(|file| source.join(file).exists());
    let version = if has_mesh { "vulkan1.2" } else { "vulkan1.1" };
    for stage in STAGES {
        let (glsl, module) = (source.join(format!("shader.{stage}")), module_file(stage));
        mirror(&source.join(&module), &folder.join(&module))?;
        // GLSL that lies beside a module need not be its source.
        let is_source = !source.join(&module).exists();
        mirror(if is_source { &glsl } else { Path::new("") }, &folder.join(format!("shader.{stage}")))?;
        if source.join(&module).exists() {
            // Drivers trust their input.
            tool(Command::new("spirv-val").arg("--scalar-block-layout").arg(source.join(&module)))?;
        } else if glsl.exists() {
            tool(
                Command::new("glslangValidator")
                    .args(["--target-env", version, "-o"])
                    .args([folder.join(module), glsl]),
            )?;
        }
    }
    let pixel = folder.join(module_file("frag"));
    if pixel.exists() {
        fs::write(&pixel, bytes(&rewrite::copy_interpolants(&words(&fs::read(&pixel)?))?))?;
    }
    Ok(())
}

impl Image {
    pub fn is_multisampled(self) -> bool {
        matches!(self.shape, ImageShape::Multisampled | ImageShape::MultisampledArray)
    }

    fn new(shape: ImageShape, is_storage: bool, entry: &Entry) -> Result<Self> {
        let [width, height] = entry.size.map_or([32; 2], description::Size::sides);
        let (height, slices) = match shape {
            ImageShape::Line => (1, 1),
            ImageShape::LineArray => (1, 4),
            ImageShape::Plane | ImageShape::Multisampled => (height, 1),
            ImageShape::PlaneArray | ImageShape::MultisampledArray => (height, 4),
            ImageShape::Volume => (height, 8),
            ImageShape::Cube => (width, 6),
            ImageShape::CubeArray => (width, 24),
            _ => return Err(skip(format!("race makes no {shape:?} image"))),
        };
        if ![width, height].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return Err(format!("an image's side is from 1 to {MAX_SIDE}").into());
        }
        let levels = entry.levels.unwrap_or(if is_storage { 1 } else { 6 }).clamp(1, width.max(height).ilog2() + 1);
        Ok(Self { shape, sides: [width, height], slices, levels, is_storage })
    }
}

impl Binding {
    fn new((set, number): (u32, u32), declared: Declaration, entry: Entry) -> Result<Self> {
        let compares = declared.compares || entry.glsl_type.ends_with("Shadow");
        let (kind, ty, format, store) = match declared.resource {
            Resource::Buffer { is_storage, bytes, has_floats } => {
                let (kind, ty, usual) = match is_storage {
                    true => (Kind::StorageBuffer, DescriptorType::STORAGE_BUFFER, 32 << 10),
                    false => (Kind::UniformBuffer, DescriptorType::UNIFORM_BUFFER, 4 << 10),
                };
                let format =
                    entry.format.unwrap_or(if has_floats || !is_storage { Format::FLOAT } else { Format::UINT });
                (kind, ty, format, Some(Store::Buffer { bytes: entry.bytes.unwrap_or(bytes.max(usual)) }))
            }
            Resource::Image(ImageType { shape, texels, format, is_storage, has_sampler }) => {
                let format =
                    entry.format.or(format).unwrap_or(if compares { Format::FLOAT } else { Format::rgba(8, texels) });
                if format.texels() != texels {
                    return Err(format!("the shader's texels are {texels:?}, and its format's are not").into());
                }
                let ty = match (shape, is_storage) {
                    (None, true) => DescriptorType::STORAGE_TEXEL_BUFFER,
                    (None, false) => DescriptorType::UNIFORM_TEXEL_BUFFER,
                    (_, true) => DescriptorType::STORAGE_IMAGE,
                    _ if has_sampler => DescriptorType::COMBINED_IMAGE_SAMPLER,
                    _ => DescriptorType::SAMPLED_IMAGE,
                };
                let row = entry.size.map_or(1024, |size| size.sides()[0]).saturating_mul(format.bytes() as u32);
                let store = match shape {
                    Some(shape) => Store::Image(Image::new(shape, is_storage, &entry)?),
                    None => Store::Buffer { bytes: entry.bytes.unwrap_or(row) },
                };
                (if is_storage { Kind::Image } else { Kind::Texture }, ty, format, Some(store))
            }
            Resource::Sampler => (Kind::Sampler, DescriptorType::SAMPLER, Format::FLOAT, None),
        };
        let count = declared.count.or(entry.count).unwrap_or(4);
        if let Some(said) = entry.kind.filter(|&said| said != kind) {
            return Err(format!("it is described as {said:?}, and the shader declares {kind:?}").into());
        } else if matches!(store, Some(Store::Image(image)) if image.is_multisampled() && (image.is_storage || format.texels() != TexelType::Float))
        {
            return Err(skip("race makes multisampled images only as textures of floats"));
        } else if !(1..=MAX_DESCRIPTORS).contains(&count) {
            return Err(skip(format!("race makes arrays of 1 to {MAX_DESCRIPTORS} descriptors")));
        } else if matches!(store, Some(Store::Buffer { bytes }) if bytes == 0 || !bytes.is_multiple_of(4)) {
            return Err("a buffer has a whole number of words, and at least one".into());
        }
        let filters = !matches!(format.number, Number::Uint | Number::Sint);
        Ok(Self {
            set,
            number,
            ty,
            count,
            store,
            sampler: Sampler { filters, clamps: entry.clamp, compares, bias: 0 },
            format,
            entry,
        })
    }

    /// Its image, if that is multisampled.
    pub fn multisampled(&self) -> Option<Image> {
        if let Some(Store::Image(image)) = self.store { Some(image).filter(|it| it.is_multisampled()) } else { None }
    }

    /// The format whose random values it starts with, unless it starts as zeros.
    pub fn fill(&self) -> Option<Format> {
        match self.entry.fill {
            Some(Fill::Zeros) => None,
            Some(Fill::Words) => Some(Format::UINT),
            Some(Fill::Reals) if self.format == Format::UINT => Some(Format::FLOAT),
            _ => Some(self.format),
        }
    }

    /// The format by which its results are compared, and whether they must be equal. An input has none.
    pub fn comparison(&self) -> Option<(Format, bool)> {
        let is_written =
            [DescriptorType::STORAGE_BUFFER, DescriptorType::STORAGE_TEXEL_BUFFER, DescriptorType::STORAGE_IMAGE];
        match self.entry.compare {
            _ if !is_written.contains(&self.ty) => None,
            Some(Compare::None) => None,
            Some(Compare::Close) if self.format == Format::UINT => Some((Format::FLOAT, false)),
            Some(Compare::Exact) => Some((self.format, true)),
            _ => Some((self.format, matches!(self.format.number, Number::Uint | Number::Sint))),
        }
    }
}

impl Pipeline {
    /// Reads what [`compile_sources`] wrote.
    pub fn load(folder: &Path, is_full: bool) -> Result<Self> {
        let (description, mut modules, mut all) =
            (Description::read(folder, is_full)?, Vec::new(), Reflection::default());
        for stage in STAGES.into_iter().filter(|stage| folder.join(module_file(stage)).exists()) {
            let spirv = words(&fs::read(folder.join(module_file(stage)))?);
            let reflection = Reflection::of(&spirv)?;
            reflection.bindings.iter().for_each(|(&place, &declared)| all.declare(place, declared));
            all.push_bytes = all.push_bytes.max(reflection.push_bytes);
            modules.push(Module { stage, spirv, reflection });
        }
        let mut bindings = Vec::new();
        for (place @ (set, number), declared) in all.bindings {
            let binding = Binding::new(place, declared, description.bindings.get(&place).cloned().unwrap_or_default());
            bindings.push(binding.map_err(|error| super::within(&format!("binding {set}.{number}"), error))?);
        }
        let mut constants = Vec::from_iter(description.constants.iter().map(|word| word.bits()));
        let push_words = constants.len().max(all.push_bytes.div_ceil(4) as usize);
        if push_words > MAX_PUSH_WORDS {
            return Err(skip(format!("it has over {MAX_PUSH_WORDS} words of push constants")));
        }
        constants.resize(push_words, 0);

        let stage = |name| modules.iter().find(|module| module.stage == name).map(|module| &module.reflection);
        let declared = stage("vert").into_iter().flat_map(|vertex| &vertex.inputs);
        let (mut attributes, mut offset) = (Vec::new(), 0);
        for (&location, &texels) in declared {
            let given = description.attributes.as_ref().and_then(|formats| formats.get(location as usize).copied());
            let format = given.unwrap_or(Format::rgba(32, texels));
            attributes.push(Attribute { location, format, offset });
            offset += format.bytes().next_multiple_of(4) as u32;
        }
        let colours = description.colours.clone().unwrap_or_else(|| {
            let Some(Reflection { outputs, .. }) = stage("frag") else { return Vec::new() };
            let numbers = 0..outputs.keys().last().map_or(0, |last| last + 1);
            numbers.map(|number| outputs.get(&number).map(|&texels| Format::rgba(32, texels))).collect()
        });
        let pipeline = Self {
            folder: folder.into(),
            description,
            modules,
            bindings,
            attributes,
            colours,
            constants,
            fetches_attributes: false,
        };
        pipeline.check_stages()?;
        Ok(pipeline)
    }

    /// A driver may do anything with stages that do not suit one another or the topology.
    fn check_stages(&self) -> Result {
        use Topology::*;
        let (stages, topology) = (self.stages(), self.description.topology);
        let is_tessellated = match stages.strip_suffix(&["frag"]).unwrap_or(&stages) {
            ["comp"] if self.is_compute() => return Ok(()),
            ["mesh"] => return Ok(()),
            ["vert"] | ["vert", "geom"] => false,
            ["vert", "tesc", "tese"] | ["vert", "tesc", "tese", "geom"] => true,
            _ => return Err(format!("{} make no pipeline", stages.join(", ")).into()),
        };
        let input = match topology {
            _ if is_tessellated != (topology == Patches) => {
                return Err("tessellation and `topology: patches` go together".into());
            }
            Patches => return Ok(()),
            Points => ExecutionMode::InputPoints,
            Lines | LineStrip => ExecutionMode::InputLines,
            Triangles | TriangleStrip | TriangleFan => ExecutionMode::Triangles,
            LinesAdjacency | LineStripAdjacency => ExecutionMode::InputLinesAdjacency,
            TrianglesAdjacency | TriangleStripAdjacency => ExecutionMode::InputTrianglesAdjacency,
        };
        match self.module("geom") {
            Some(module) if !module.reflection.modes.contains_key(&input) => {
                Err("the geometry shader does not take the primitives of `topology`".into())
            }
            _ => Ok(()),
        }
    }

    pub fn module(&self, stage: &str) -> Option<&Module> {
        self.modules.iter().find(|module| module.stage == stage)
    }

    pub fn is_mesh(&self) -> bool {
        self.module("mesh").is_some()
    }

    /// How many clip distances and cull distances reach the rasteriser.
    pub fn distances(&self) -> [u32; 2] {
        let last = self.modules.iter().rfind(|module| module.stage != "frag");
        let [clip, cull] = last.map_or([0; 2], |module| module.reflection.distances);
        [self.description.clip_distances.unwrap_or(clip), self.description.cull_distances.unwrap_or(cull)]
    }

    /// The vertices of each patch that is drawn.
    pub fn patch(&self) -> u32 {
        self.description.patch.unwrap_or(3)
    }

    pub fn stages(&self) -> Vec<&'static str> {
        self.modules.iter().map(|module| module.stage).collect()
    }

    pub fn is_compute(&self) -> bool {
        self.stages() == ["comp"]
    }

    pub fn groups(&self) -> [u32; 3] {
        self.description.groups.unwrap_or([1; 3])
    }

    /// The bytes of one vertex.
    pub fn stride(&self) -> u32 {
        self.attributes.last().map_or(0, |last| last.offset + last.format.bytes().next_multiple_of(4) as u32)
    }

    /// The width and the height of the targets.
    pub fn size(&self) -> [u32; 2] {
        self.description.size.map_or([64; 2], description::Size::sides)
    }

    pub fn samples(&self) -> u32 {
        self.description.samples.unwrap_or(1)
    }

    /// A pass needs some target, so one with no colours has depths.
    pub fn has_depth(&self) -> bool {
        self.description.depth || self.colours.iter().all(Option::is_none)
    }
}
