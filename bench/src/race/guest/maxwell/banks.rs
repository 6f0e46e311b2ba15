//! Fills the constant banks and the pools of descriptors, as a driver would.

use std::ops::Range;

use wavelift::heap::HeapKey;
use wavelift::maxwell::Arguments;

use super::compiled::{Compiled, Place};
use super::descriptors;
use super::units::{Held, Units};
use crate::Result;
use crate::native::NativeBinding;
use crate::race::pipeline::Pipeline;
use crate::race::resources::Resources;
use crate::race::samples;
use crate::timing::words;

const MAX_BANK_BYTES: u64 = 1 << 16;
/// Enough for either driver's own bank.
const DRIVER_WORDS: usize = 0x1000 / 4;
/// In nouveau's facts of an image, the bytes of a texel.
const TEXEL_BYTES: usize = 0x30;

/// What the stages of a pipeline share.
pub struct Driver<'a> {
    pipeline: &'a Pipeline,
    units: &'a Units,
    /// The place in the pool of each binding's first header. Its sampler's place is the binding's own.
    headers: Vec<usize>,
    textures: Range<u64>,
    samplers: Range<u64>,
}

/// One stage's banks, by their numbers.
pub struct Banks(Vec<(usize, Range<u64>)>);

/// For each of 2 by 4 pixels, eight samples. A half has an axis's place and its offset from the centre, in sixteenths.
fn sample_table(samples: u32) -> Vec<u32> {
    let half = |place: u8| u32::from(place) << 12 | u32::from(place ^ 8) << 8;
    let mut pixel = Vec::from_iter(samples::places(samples).iter().map(|&[x, y]| half(x) | half(y) << 16));
    pixel.resize(8, 0);
    pixel.repeat(8)
}

impl<'a> Driver<'a> {
    pub fn new(pipeline: &'a Pipeline, units: &'a Units, resources: &mut Resources) -> Result<Self> {
        // Header 0 is null, so that a handle which was never set reads zeros.
        let (mut pool, mut headers) = (vec![[0; 8]], Vec::new());
        for (binding, elements) in pipeline.bindings.iter().zip(&resources.elements) {
            headers.push(pool.len());
            for element in elements {
                let header = match &element.held {
                    NativeBinding::UniformTexels(range, _) | NativeBinding::StorageTexels(range, _) => {
                        descriptors::texel_buffer(range, binding.format)?
                    }
                    NativeBinding::Texture(HeapKey::Image(header, _))
                    | NativeBinding::Combined(HeapKey::Image(header, _), _) => *header,
                    _ => continue,
                };
                let header =
                    if binding.sampler.compares { descriptors::as_depths(header, binding.format) } else { header };
                let is_rectangle = binding.entry.glsl_type.contains("Rect");
                pool.push(if is_rectangle { descriptors::as_rectangle(header) } else { header });
            }
        }
        let samplers = Vec::from_iter(pipeline.bindings.iter().map(|binding| descriptors::sampler(binding.sampler)));
        let (textures, samplers) = (resources.add(pool.as_flattened())?, resources.add(samplers.as_flattened())?);
        Ok(Self { pipeline, units, headers, textures, samplers })
    }

    fn handle(&self, binding: usize, element: usize, sampler: usize) -> u32 {
        (self.headers[binding] + element) as u32 | (sampler as u32) << 20
    }

    /// The bytes of a buffer. Those that only this guest has are added.
    fn buffer(&self, held: Held, resources: &mut Resources) -> Result<Range<u64>> {
        match held {
            Held::Element { binding, element, .. } => {
                let element =
                    resources.elements[binding].get(element).ok_or("an array is shorter than when it was compiled")?;
                Ok(element.range.clone())
            }
            Held::Constants => resources.add(&self.pipeline.constants),
            Held::Handles => {
                let count = self.pipeline.bindings.first().ok_or("there is no binding to take `handles` of")?.count;
                let handles = (0..count as usize).flat_map(|element| [self.handle(0, element, 0), 0, 0, 0]);
                resources.add(&Vec::from_iter(handles))
            }
        }
    }

    pub fn banks(&self, stage: &str, compiled: &Compiled, resources: &mut Resources) -> Result<Banks> {
        let (mut own, mut banks) = (compiled.driver_words.clone(), Vec::new());
        own.resize(DRIVER_WORDS, 0);
        let mut set = |offset: usize, words: &[u32]| {
            own.iter_mut().skip(offset / 4).zip(words).for_each(|(to, from)| *to = *from)
        };
        let description = &self.pipeline.description;
        match stage {
            "comp" => set(compiled.bases, &self.pipeline.groups()),
            "vert" => set(compiled.bases, &[description.first_vertex, description.first_instance, 0]),
            "frag" => set(compiled.samples, &sample_table(self.pipeline.samples())),
            _ => {}
        }
        for &(class, unit, place) in &compiled.places {
            let Some(held) = self.units.get(class, unit) else {
                return Err(format!("the {stage} shader uses OpenGL's binding {unit}, and Vulkan's does not").into());
            };
            if let (Place::Handle(offset, facts), Held::Element { binding, element, sampler }) = (place, held) {
                set(offset, &[self.handle(binding, element, sampler)]);
                let texel = self.pipeline.bindings[binding].format.bytes() as u32;
                facts.into_iter().for_each(|facts| set(facts + TEXEL_BYTES, &[texel]));
                continue;
            }
            let Range { start, end } = self.buffer(held, resources)?;
            let pointer = [start as u32, (start >> 32) as u32, (end - start) as u32];
            match place {
                Place::Bank(bank) => banks.push((bank, start..end.min(start + MAX_BANK_BYTES))),
                Place::Pointer(offset) => set(offset, &pointer[..2]),
                Place::SizedPointer(offset) | Place::Handle(offset, _) => set(offset, &pointer),
            }
        }
        banks.push((compiled.driver_bank, resources.add(&own)?));
        if let Some((bank, constants)) = &compiled.constants {
            banks.push((*bank, resources.add(&words(constants))?));
        }
        Ok(Banks(banks))
    }

    pub fn arguments(&self, Banks(banks): Banks) -> Arguments {
        Arguments::default().banks(banks).textures(self.textures.clone()).samplers(self.samplers.clone())
    }

    /// The same, as keys of a job file.
    pub fn job_keys(&self, Banks(banks): &Banks) -> String {
        let place = |range: &Range<u64>| format!("{{address: {:#x}, size: {}}}", range.start, range.end - range.start);
        let banks = Vec::from_iter(banks.iter().map(|(bank, range)| format!("{bank}: {}", place(range)))).join(", ");
        format!("banks: {{{banks}}}\ntextures: {}\nsamplers: {}\n", place(&self.textures), place(&self.samplers))
    }
}
