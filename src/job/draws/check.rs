//! Compares a draw's shaders on a device with the same on the interpreter, at a grid of pixels.
//!
//! Each draw runs alone, into blank targets of 32-bit channels with one sample, and with no test or blending. So a pixel
//! holds just what the shader gave for the last triangle that covered it and was kept.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use serde::Serialize;

use super::format::Format;
use super::front::{Front, IN_WORKGROUPS};
use super::raster::Screen;
use super::run::Problem;
use super::{Draw, Drawing, Picture, Surface};
use crate::interpreter::{Invocations, Slot, Slots};
use crate::job::Error;
use crate::vulkan::ash::vk;
use crate::vulkan::{Clear, Device};
use crate::{AddressSpace, Options, Role};

/// The most pixels that are compared along an axis.
const GRID: u32 = 32;
/// The most triangles that are kept for one pixel, in case the later ones discard it.
const DEPTH: usize = 4;
/// The interpreter does not round as a device's rasteriser and its filters do. So floats may differ by this share, or by
/// this much below 1, and one pixel in so many by more.
const TOLERANCE: f32 = 1.0 / 128.0;
const OUTLIERS: usize = 100;

/// What came of comparing one draw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DrawCheck {
    /// Its number, from 1.
    pub draw: usize,
    /// Why it was not compared, if so.
    pub left_out: Option<&'static str>,
    /// How many of the pixels that were looked at either side drew.
    pub pixels: usize,
    /// How many of those differ.
    pub differing: usize,
    /// The first that does.
    pub first: Option<PixelDifference>,
}

/// An output of a pixel that the interpreter and a device give differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PixelDifference {
    /// Its column, its row and its layer.
    pub place: [u32; 3],
    /// `depth`, or a target's name and a channel.
    pub output: String,
    /// The interpreter's word.
    pub interpreter: u32,
    /// The device's.
    pub device: u32,
}

impl DrawCheck {
    /// Whether no more pixels differ than the edges of triangles account for.
    pub fn agrees(&self) -> bool {
        self.differing <= self.pixels / OUTLIERS
    }
}

impl fmt::Display for DrawCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { draw, left_out, pixels, differing, first } = self;
        if let Some(why) = left_out {
            return write!(f, "draw {draw} is not compared, since {why}");
        }
        write!(f, "draw {draw}: {} of {pixels} pixels agree", pixels - differing)?;
        if let Some(PixelDifference { place: [x, y, layer], output, interpreter, device }) =
            first.as_ref().filter(|_| !self.agrees())
        {
            write!(f, "; the first difference is at {x},{y} of layer {layer}, in {output}")?;
            for (name, word) in [("interpreter", interpreter), ("device", device)] {
                write!(f, "\n  {name:<12}{word:#010x}  {:>11}  {:?}", word.cast_signed(), f32::from_bits(*word))?;
            }
        }
        Ok(())
    }
}

/// The last triangles that cover a pixel, each as its depth and its quad.
#[derive(Default)]
struct Cover {
    triangles: VecDeque<(f32, Invocations)>,
    has_earlier: bool,
}

/// The pixels that are looked at along an axis.
fn grid(side: u32) -> impl Iterator<Item = u32> + Clone {
    // An odd step reaches every corner of a quad.
    let step = side.div_ceil(GRID) | 1;
    (step / 2..side).step_by(step as usize)
}

impl Drawing {
    /// A job of one draw, with no names in its memory.
    pub(super) fn with_only(&self, draw: Draw, targets: Vec<Surface>, memory: AddressSpace) -> Self {
        Self { targets, draws: vec![draw], float: self.float, memory, named: Vec::new(), cache: self.cache.clone() }
    }

    /// The job that shows just what a draw's shaders give. Its last target has the depths.
    fn bare(&self, original: &Draw, memory: AddressSpace) -> Self {
        let (mut draw, mut targets, size) = (original.clone(), Vec::new(), self.size_of(original));
        let mut add = |name: &str, format: Format| {
            let clear = format.clear(&[]).unwrap_or(Clear::Float([0.0; 4]));
            targets.push(Surface {
                name: name.into(),
                format,
                size,
                samples: 1,
                clear,
                store: None,
                scale: None,
                attach: None,
            });
            targets.len() - 1
        };
        for colour in draw.colours.iter_mut().flatten() {
            *colour = add(&self.targets[*colour].name, self.targets[*colour].format.widened());
        }
        (draw.depth, draw.feedback) = (Some(add("depth", Format::D32Float)), Vec::new());
        let state = &mut draw.state;
        (state.depth_test, state.depth_write, state.stencil) = (Some(vk::CompareOp::ALWAYS), true, None);
        (state.blends, state.alpha_to_coverage, state.rasterize) = (Vec::new(), false, true);
        // The tessellator's points do not say which instance they are of.
        if draw.place_of(Role::Evaluation).is_some() {
            draw.call.instances = draw.call.instances.min(1);
        }
        self.with_only(draw, targets, memory)
    }

    /// The outputs of each pixel of the grid that the job's one draw covers, by its layer, row and column. One whose
    /// triangles were not all kept has none.
    fn predict(
        &self,
        device: &Device,
        options: &Options,
        step_limit: u64,
    ) -> Result<BTreeMap<[u32; 3], Option<Slots>>, Problem> {
        let (draw, mut memory, [width, height, _]) = (&self.draws[0], self.memory.clone(), self.targets[0].size);
        let (screen, domains) =
            (Screen { state: &draw.state, size: [width, height], samples: 1 }, self.domains(device, options)?);
        let (mut front, mut covers) = (Front::new(draw, &mut memory, step_limit), BTreeMap::<_, Cover>::new());
        for instance in 0..draw.call.instances {
            front.triangles(instance, &domains, &mut |vertices, primitive| {
                let Some(triangle) = screen.place(vertices, primitive) else { return };
                let [columns, rows] = triangle.bounds();
                for y in grid(height).filter(|y| rows.contains(y)) {
                    for x in grid(width).filter(|x| columns.contains(x) && triangle.covers([*x, y])) {
                        let cover = covers.entry([triangle.layer(), y, x]).or_default();
                        cover.triangles.push_front((triangle.depth([x, y]), triangle.quad([x, y])));
                        cover.has_earlier |= cover.triangles.len() > DEPTH;
                        cover.triangles.truncate(DEPTH);
                    }
                }
            })?;
        }

        let (stage, mut predicted) = (draw.stage(Role::Pixel), BTreeMap::new());
        let any = covers.values().find_map(|cover| cover.triangles.front());
        let fed = stage.zip(any).and_then(|(stage, (_, quad))| stage.fed_by(quad));
        let mut shader = stage.map(|stage| {
            let launch = fed.as_deref().unwrap_or(&*stage.launch);
            (stage, stage.interpreter(launch, step_limit))
        });
        'pixels: for (place @ [_, y, x], Cover { triangles, has_earlier }) in covers {
            for (depth, mut quad) in triangles {
                if let Some((stage, interpreter)) = &mut shader {
                    interpreter.run(&mut quad, &mut memory, None).map_err(|error| Problem::of(stage, error))?;
                }
                let mut lane = quad.lanes.swap_remove((x % 2 + y % 2 * 2) as usize);
                if !lane.is_discarded && lane.outputs.get(&Slot::SampleMask).is_none_or(|mask| mask & 1 != 0) {
                    let depth = lane.outputs.get(&Slot::Depth).map_or(depth, |&bits| f32::from_bits(bits));
                    lane.outputs.insert(Slot::Depth, depth.clamp(0.0, 1.0).to_bits());
                    predicted.insert(place, Some(lane.outputs));
                    continue 'pixels;
                }
            }
            predicted.extend(has_earlier.then_some((place, None)));
        }
        Ok(predicted)
    }

    /// Each word of a pixel in the bare job's pictures, with its output, its name and the format of its real target.
    fn words_at<'a>(
        &self,
        draw: &Draw,
        pictures: &'a [Picture],
        [x, y, layer]: [u32; 3],
    ) -> Vec<(Slot, &'a str, Format, u32)> {
        let colours =
            draw.colours.iter().zip(0..).filter_map(|(target, number)| Some((self.targets[(*target)?].format, number)));
        let colours =
            colours.map(|(format, number)| (format, Vec::from_iter((4 * number..4 * number + 4).map(Slot::Colour))));
        // Early tests write the depth of a pixel that is then discarded.
        let is_early =
            draw.stage(Role::Pixel).and_then(|it| it.launch.stage().pixel_state()).is_some_and(|it| it.early_tests);
        let mut words = Vec::new();
        for ((format, slots), picture) in
            colours.chain((!is_early).then(|| (Format::D32Float, vec![Slot::Depth]))).zip(pictures)
        {
            let [width, height, _] = picture.size.map(|side| side as usize);
            let first = ((layer as usize * height + y as usize) * width + x as usize) * slots.len();
            let found = picture.bytes.as_chunks().0[first..].iter().copied().map(u32::from_le_bytes);
            words.extend(slots.into_iter().zip(found).map(|(slot, word)| (slot, &*picture.name, format, word)));
        }
        words
    }

    /// Compares a draw's shaders on `device` with the same on the interpreter. Draws are numbered from 1, and each stage
    /// may take `step_limit` instructions.
    ///
    /// It looks at up to 32 by 32 pixels of each layer, and leaves out blending, the depth and stencil tests, and what the
    /// shaders write to memory. Patches are cut up as the device cuts them, and only for the first instance.
    pub fn check(&self, draw: usize, device: &Device, options: &Options, step_limit: u64) -> Result<DrawCheck, Error> {
        let (original, mut check) = (self.draw(draw)?, DrawCheck { draw, ..DrawCheck::default() });
        let is_attached = self.targets.iter().any(|target| target.attach.is_some());
        check.left_out = original.lacks_triangles().or(is_attached.then_some("a target stands for an image"));
        if check.left_out.is_some() {
            return Ok(check);
        }
        let bare = self.bare(original, self.memory_before(draw, || Ok(device.clone()), options)?);
        let options = &options.clone().scaling(false);
        let renumber = |error| match error {
            Error::Draw { stage, error, .. } => Error::Draw { number: draw, stage, error },
            other => other,
        };
        let outcome = bare.run(device, options).map_err(renumber)?;
        if outcome.shaders().iter().any(|shader| matches!(shader.role(), Role::Compute | Role::Mesh)) {
            return Ok(DrawCheck { left_out: Some(IN_WORKGROUPS), ..check });
        }
        let predicted = bare.predict(device, options, step_limit).map_err(|problem| renumber(problem.at(0)))?;
        let [width, height, layers] = self.size_of(original);
        let places =
            (0..layers).flat_map(|layer| grid(height).flat_map(move |y| grid(width).map(move |x| [x, y, layer])));
        for place @ [x, y, layer] in places {
            let expected = |slot| match predicted.get(&[layer, y, x]) {
                None => Some(if slot == Slot::Depth { 1f32.to_bits() } else { 0 }),
                Some(outputs) => outputs.as_ref()?.get(&slot).copied(),
            };
            let difference = self.words_at(original, outcome.pictures(), place).into_iter().find_map(
                |(slot, name, format, device)| {
                    let interpreter = expected(slot).filter(|&word| !format.is_close(word, device, TOLERANCE))?;
                    let output = if let Slot::Colour(word) = slot {
                        format!("channel {} of `{name}`", word % 4)
                    } else {
                        name.into()
                    };
                    Some(PixelDifference { place, output, interpreter, device })
                },
            );
            check.pixels +=
                usize::from(difference.is_some() || predicted.get(&[layer, y, x]).is_some_and(Option::is_some));
            check.differing += usize::from(difference.is_some());
            check.first = check.first.or(difference);
        }
        Ok(check)
    }
}
