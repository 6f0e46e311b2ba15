//! Writes a draw from an emulator as a job folder.
//!
//! The launch states go into a recipe. The memory is what the modules' plans name, since no interpreter runs every draw.

use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;
use wavelift_runtime::interpreter::overlay::Overlay;

use super::Stage;
use super::file::{Compare, Cull, Factor, Front, Operation, Stencil, Topology};
use super::format::Format;
use super::guest::Loader;
use super::options::OptionsEntry;
use crate::job::capture::{self, Captured, Planned};
use crate::job::shape::Shape;
use crate::job::{Error, MAX_CODE_BYTES, Texels, file, layout};
use crate::vulkan::ash::vk;
use crate::vulkan::{DrawCall, DrawState};
use crate::{Cache, Dispatch, FloatMode, Guest, HostProfile, Options, Recipe};

const RECIPE_FILE: &str = "draw.recipe";
/// The size of the larger of Vulkan's two indirect commands.
const COMMAND_BYTES: u64 = 20;

/// Writes a draw of any stages as a job folder, with the guest memory that it needs. The job's targets start cleared.
///
/// ```no_run
/// # use wavelift::{job::DrawCapture, vulkan::{ash::vk, DrawState}, Dispatch, DrawCall, Guest};
/// # fn example(stages: &[(&dyn Guest, Dispatch<'_>)], state: &DrawState) -> Result<(), wavelift::job::Error> {
/// let capture = DrawCapture::new(stages, DrawCall::new(36), state, [1280, 720]);
/// capture.colours(&[vk::Format::R8G8B8A8_UNORM]).write("dumps/frame12-draw3")?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct DrawCapture<'a> {
    stages: &'a [(&'a dyn Guest, Dispatch<'a>)],
    call: DrawCall,
    state: &'a DrawState,
    size: [u32; 2],
    layers: u32,
    samples: u32,
    colours: &'a [vk::Format],
    depth: Option<vk::Format>,
    feedback: &'a [Range<u64>],
    images: &'a [Texels<'a>],
    memory: &'a [Range<u64>],
    float: FloatMode,
}

/// The name in jobs of a Vulkan enumeration's value.
fn name<T: DeserializeOwned>(number: i32) -> Result<&'static str, String> {
    let name = usize::try_from(number).ok().and_then(|number| names::<T>().get(number));
    name.copied().ok_or_else(|| format!("its state has the value {number}, which core Vulkan lacks"))
}

fn names<T: DeserializeOwned>() -> &'static [&'static str] {
    if let Shape::Names(names) = Shape::of::<T>() { names } else { &[] }
}

/// Depths that not every device has become floats.
fn format_name(format: vk::Format) -> Result<&'static str, String> {
    let host = match format {
        vk::Format::D16_UNORM_S8_UINT | vk::Format::D24_UNORM_S8_UINT => vk::Format::D32_SFLOAT_S8_UINT,
        vk::Format::X8_D24_UNORM_PACK32 => vk::Format::D32_SFLOAT,
        _ => format,
    };
    let is_it = |name: &&str| file::parse::<Format>(name.as_bytes()).is_ok_and(|own| own.host() == host);
    names::<Format>().iter().copied().find(is_it).ok_or_else(|| format!("jobs lack the format {format:?}"))
}

fn place(range: &Range<u64>) -> String {
    format!("{{address: {:#x}, size: {}}}", range.start, range.end.saturating_sub(range.start))
}

fn list(items: impl Iterator<Item = Result<String, String>>) -> Result<String, String> {
    Ok(format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(", ")))
}

fn stencil(face: vk::StencilOpState) -> Result<String, String> {
    let [pass, fail, depth_fail] =
        [face.pass_op, face.fail_op, face.depth_fail_op].map(|it| name::<Stencil>(it.as_raw()));
    let [reference, test_mask, write_mask] = [face.reference, face.compare_mask, face.write_mask].map(|it| it as u8);
    Ok(format!(
        "{{test: {}, pass: {}, fail: {}, depth_fail: {}, reference: {reference}, test_mask: {test_mask:#x}, \
         write_mask: {write_mask:#x}}}",
        name::<Compare>(face.compare_op.as_raw())?,
        pass?,
        fail?,
        depth_fail?
    ))
}

fn blend(it: &vk::PipelineColorBlendAttachmentState) -> Result<String, String> {
    let equation = |source: vk::BlendFactor, operation: vk::BlendOp, target: vk::BlendFactor| {
        let [source, target] = [source, target].map(|factor| name::<Factor>(factor.as_raw()));
        Ok::<_, String>(format!("[{}, {}, {}]", source?, name::<Operation>(operation.as_raw())?, target?))
    };
    let write = [0, 1, 2, 3].map(|channel| it.color_write_mask.as_raw() >> channel & 1 != 0);
    if it.blend_enable == vk::FALSE {
        return Ok(format!("{{write: {write:?}}}"));
    }
    let colour = equation(it.src_color_blend_factor, it.color_blend_op, it.dst_color_blend_factor)?;
    let alpha = equation(it.src_alpha_blend_factor, it.alpha_blend_op, it.dst_alpha_blend_factor)?;
    Ok(format!("{{colour: {colour}, alpha: {alpha}, write: {write:?}}}"))
}

impl<'a> DrawCapture<'a> {
    /// `stages` are those that [`Cache::translate_draw`] takes. `size` is the width and height of the targets.
    /// It and the state are in the guest's pixels, since the job is not scaled.
    pub fn new(
        stages: &'a [(&'a dyn Guest, Dispatch<'a>)],
        call: DrawCall,
        state: &'a DrawState,
        size: [u32; 2],
    ) -> Self {
        let (colours, feedback, images, memory, float) = Default::default();
        Self { stages, call, state, size, layers: 1, samples: 1, colours, depth: None, feedback, images, memory, float }
    }

    /// Gives the formats of the colour targets, with `UNDEFINED` for a gap.
    pub fn colours(self, colours: &'a [vk::Format]) -> Self {
        Self { colours, ..self }
    }

    /// Gives the format of the depth target. It starts at 1, or at 0 under a test that passes greater depths.
    pub fn depth(self, format: vk::Format) -> Self {
        Self { depth: Some(format), ..self }
    }

    /// Sets the layers of the targets. The default is 1.
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Sets their samples. The default is 1.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// Gives the guest memory of each buffer of transform feedback.
    pub fn feedback(self, feedback: &'a [Range<u64>]) -> Self {
        Self { feedback, ..self }
    }

    /// As [`Capture::images`](crate::job::Capture::images). Give those that a shader picks as it runs here too.
    pub fn images(self, images: &'a [Texels<'a>]) -> Self {
        Self { images, ..self }
    }

    /// Adds guest memory that no plan names. See [`Captured::may_lack_memory`].
    pub fn memory(self, memory: &'a [Range<u64>]) -> Self {
        Self { memory, ..self }
    }

    /// Sets the job's float mode.
    pub fn float(self, float: FloatMode) -> Self {
        Self { float, ..self }
    }

    /// Writes `job.yaml` and its files into `folder`. Call it before the draw runs, while nothing changes guest memory.
    /// A draw that is refused is captured too. All stages must have the same memory.
    pub fn write(self, folder: impl AsRef<Path>) -> Result<Captured, Error> {
        self.write_into(folder.as_ref()).map_err(Error::Capture)
    }

    fn write_into(&self, folder: &Path) -> Result<Captured, String> {
        let (guest, first) = self.stages.first().ok_or("a draw has a stage or more")?;
        let memory = &Overlay::new(first.memory, guest.descriptors(), self.images)?;
        let stages = self.stages.iter().map(|&(guest, it)| (guest, Dispatch::new(it.entry, it.arguments, memory)));
        let (stages, host, options) =
            (Vec::from_iter(stages), HostProfile::default(), Options::default().float(self.float));
        let recipe = Recipe::of_draw(&stages, &host, &options).map_err(|error| error.to_string())?;
        let modules = Cache::off().translate_draw(&stages, &host, &options);
        let mut planned = Planned::new(&recipe, memory)?;
        for module in modules.iter().flatten() {
            planned.add(&module.shader, &stages[module.stage], memory)?;
        }
        let DrawCall { count, first, indices, indirect, .. } = self.call;
        let indices = indices.map(|it| it.layout()).map(|(start, bytes)| {
            start..start.saturating_add((u64::from(first) + u64::from(count)) * u64::from(bytes))
        });
        let ranges = (planned.ranges.into_iter().chain(memory.ranges()).chain(indices))
            .chain(indirect.map(|start| start..start.saturating_add(COMMAND_BYTES)))
            .chain(self.state.attributes.iter().map(|stream| stream.bytes.clone()))
            .chain(self.feedback.iter().chain(self.memory).cloned());
        let regions =
            capture::regions(ranges.flat_map(|range| capture::mapped(memory, range)).collect(), memory, &(0..0))?;

        let isa = recipe.stages().next().map_or("", |stage| stage.isa);
        let (targets, mut keys) = self.keys()?;
        keys.extend(OptionsEntry::text_of(self.stages[0].1.values()));
        let text = format!(
            "isa: {isa}\nfloat: {}\ntargets:\n{targets}draws:\n  - recipe: {RECIPE_FILE}\n    {}\n",
            capture::float_name(self.float),
            keys.join("\n    ")
        );
        let path = capture::store(folder, text, (memory, &regions), &[(RECIPE_FILE, &recipe.to_bytes())])?;
        let stopped = modules.err().map(|refusal| refusal.error);
        Ok(Captured { path, may_lack_memory: planned.is_partial || stopped.is_some(), stopped })
    }

    /// The lines of the targets, and the draw's keys.
    fn keys(&self) -> Result<(String, Vec<String>), String> {
        let Self { state, call, size, layers, samples, .. } = *self;
        let (mut targets, mut keys) = (String::new(), Vec::new());
        let mut target = |name: &str, format, rest: &str| {
            let format = format_name(format)?;
            targets += &format!(
                "  {name}: {{format: {format}, size: {size:?}, layers: {layers}, samples: {samples}{rest}}}\n"
            );
            Ok::<_, String>(name.to_owned())
        };
        let colour = |(number, &format): (usize, &vk::Format)| match format {
            vk::Format::UNDEFINED => Ok("~".into()),
            _ => target(&format!("colour{number}"), format, ""),
        };
        keys.push(format!("colours: {}", list(self.colours.iter().enumerate().map(colour))?));
        if let Some(format) = self.depth {
            let is_reversed =
                matches!(state.depth_test, Some(vk::CompareOp::GREATER | vk::CompareOp::GREATER_OR_EQUAL));
            keys.push(format!("depth: {}", target("depth", format, if is_reversed { ", clear: [0]" } else { "" })?));
            keys.push(format!("depth_write: {}", state.depth_write));
            if let Some(test) = state.depth_test {
                keys.push(format!("depth_test: {}", name::<Compare>(test.as_raw())?));
            }
            if let Some([front, back]) = state.stencil {
                keys.extend([format!("stencil: {}", stencil(front)?), format!("stencil_back: {}", stencil(back)?)]);
            }
        } else if self.colours.iter().all(|&format| format == vk::Format::UNDEFINED) {
            // A job's draw needs a target, which gives its size.
            keys.push(format!("depth: {}", target("depth", vk::Format::D32_SFLOAT, "")?));
        }

        keys.extend([format!("count: {}", call.count), format!("instances: {}", call.instances)]);
        match call.indirect {
            Some(address) => keys.push(format!("indirect: {address:#x}")),
            None => keys.extend([format!("first: {}", call.first), format!("first_instance: {}", call.first_instance)]),
        }
        if let Some((address, bytes)) = call.indices.map(|indices| indices.layout()) {
            keys.push(format!("indices: {{address: {address:#x}, bits: {}}}", 8 * bytes));
            keys.extend(call.indirect.is_none().then(|| format!("vertex_offset: {}", call.vertex_offset)));
        }
        keys.extend((state.topology == vk::PrimitiveTopology::PATCH_LIST).then(|| format!("patch: {}", state.patch)));
        let attributes = state.attributes.iter().map(|it| {
            let (location, format, buffer) = (it.location, format_name(it.format)?, place(&it.bytes));
            let step = format!("stride: {}, per_instance: {}, step_rate: {}", it.stride, it.per_instance, it.step_rate);
            Ok(format!("{{location: {location}, format: {format}, buffer: {buffer}, {step}}}"))
        });
        let viewports = state.viewports.iter().map(|it| {
            Ok(format!("{{area: {:?}, depths: {:?}}}", [it.x, it.y, it.width, it.height], [it.min_depth, it.max_depth]))
        });
        let scissors = state.scissors.iter().map(|vk::Rect2D { offset, extent }| {
            let sides = [offset.x.max(0) as u32, offset.y.max(0) as u32, extent.width, extent.height];
            Ok(format!("{:?}", sides.map(|side| side.min(u16::MAX.into()))))
        });
        let values: [(&str, String); 13] = [
            ("topology", name::<Topology>(state.topology.as_raw())?.into()),
            ("restart", state.primitive_restart.to_string()),
            ("attributes", list(attributes)?),
            ("feedback", list(self.feedback.iter().map(|range| Ok(format!("{{buffer: {}}}", place(range)))))?),
            ("rasterize", state.rasterize.to_string()),
            ("depth_clamp", state.depth_clamp.to_string()),
            ("cull", name::<Cull>(state.cull.as_raw() as i32)?.into()),
            ("front", name::<Front>(state.front_face.as_raw())?.into()),
            ("viewports", list(viewports)?),
            ("scissors", list(scissors)?),
            ("blends", list(state.blends.iter().map(blend))?),
            ("blend_constants", format!("{:?}", state.blend_constants)),
            ("alpha_to_coverage", state.alpha_to_coverage.to_string()),
        ];
        keys.extend(values.iter().filter(|(_, value)| value != "[]").map(|(key, value)| format!("{key}: {value}")));
        Ok((targets, keys))
    }
}

/// The stages of a recipe's draw. Their code lies in the job's regions.
pub(super) fn stages(file: &Path, loader: &mut Loader<'_>) -> Result<Vec<Stage>, String> {
    let within = |problem: String| format!("{}: {problem}", file.display());
    let bytes = layout::read(&loader.folder.join(file), MAX_CODE_BYTES)?;
    loader.code_bytes += bytes.len() as u64;
    if loader.code_bytes > MAX_CODE_BYTES {
        return Err(format!("the shaders pass the limit of {MAX_CODE_BYTES} bytes of code"));
    }
    let (recipe, mut stages) = (Recipe::from_bytes(&bytes).map_err(|error| within(error.to_string()))?, Vec::new());
    for stage in recipe.stages() {
        let launch = stage.launch(loader.extensions.1).map_err(|error| within(error.to_string()))?;
        if !launch.stage().is_drawn() || stages.is_empty() && launch.stage().interpolates() {
            return Err(within("it is not the recipe of a whole draw".into()));
        }
        stages.push(Stage {
            values: Default::default(),
            launch,
            entry: stage.dispatch.entry,
            arguments: stage.dispatch.arguments.into(),
        });
    }
    Ok(stages)
}
