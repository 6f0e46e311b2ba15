//! Vertex attributes that the host reads and converts, for a guest whose hardware does the same.

use std::ops::Range;

use ash::vk;

use crate::model::Usage;
use crate::model::image::TexelType;
use crate::vulkan::commands::Commands;
use crate::vulkan::draw::bind_attribute;
use crate::vulkan::recorder::resolve;
use crate::vulkan::{Device, Error, GuestBuffers};

/// What every device with step rates allows.
const MAX_STEP_RATE: u32 = 0xffff;

/// A vertex attribute in guest memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VertexStream {
    /// The vertex shader's input that it feeds.
    pub location: u32,
    /// A colour format of core Vulkan whose channels have at most 32 bits.
    pub format: vk::Format,
    /// The bytes from its first element on. They lie in one region.
    pub bytes: Range<u64>,
    /// The bytes from one element to the next.
    pub stride: u32,
    /// Whether there is an element for each instance, and not for each vertex.
    pub per_instance: bool,
    /// How many instances share each of those elements, counted from the draw's first instance. The default is 1.
    pub step_rate: u32,
}

impl VertexStream {
    /// One with an element for each vertex.
    pub fn new(location: u32, format: vk::Format, bytes: Range<u64>, stride: u32) -> Self {
        Self { location, format, bytes, stride, per_instance: false, step_rate: 1 }
    }

    /// What an element's address is a multiple of, and what a shader reads it as. Vulkan numbers the formats of one
    /// layout in a run.
    pub(super) fn describe(&self) -> Option<(u64, TexelType)> {
        let (alignment, past_unsigned) = match self.format.as_raw() {
            raw @ 9..=50 => (1, (raw - 9) % 7 - 4),
            raw @ 51..=57 => (4, raw - 55),
            raw @ 58..=69 => (4, (raw - 58) % 6 - 4),
            raw @ 70..=97 => (2, (raw - 70) % 7 - 4),
            raw @ 98..=109 => (4, (raw - 98) % 3),
            122 => (4, -1),
            _ => return None,
        };
        let integers = [TexelType::Uint, TexelType::Sint].into_iter().nth(past_unsigned as usize);
        Some((alignment, integers.unwrap_or(TexelType::Float)))
    }

    fn check(&self, device: &Device) -> Result<(), Error> {
        let (Self { location, format, stride, step_rate, .. }, limits) = (self, &device.shared.adapter.limits);
        let is_offered = |_: &_| {
            // SAFETY: the physical device comes from the instance, and the format is one of core Vulkan.
            let offer = unsafe { device.instance().get_physical_device_format_properties(device.physical(), *format) };
            offer.buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER)
        };
        let most = limits.max_vertex_input_attributes.min(limits.max_vertex_input_bindings);
        let problem = match self.describe().filter(is_offered) {
            None => format!("the device reads no vertices of {format:?}"),
            Some(_) if *location >= most => format!("the device has {most} attributes"),
            Some(_) if *stride > limits.max_vertex_input_binding_stride => {
                format!("the device has no stride of {stride}")
            }
            Some((alignment, _)) if !(self.bytes.start | u64::from(*stride)).is_multiple_of(alignment) => {
                format!("its address and its stride must be multiples of {alignment}")
            }
            Some(_) if !(1..=MAX_STEP_RATE).contains(step_rate) || *step_rate != 1 && !self.per_instance => {
                format!("a step rate is 1 to {MAX_STEP_RATE}, and only for an element for each instance")
            }
            Some(_) if *step_rate != 1 && !device.shared.adapter.drawing.step_rates => {
                "the device has no instance step rates".into()
            }
            Some(_) if self.bytes.is_empty() => "it has no bytes".into(),
            Some(_) => return Ok(()),
        };
        Err(Error::Unsupported(format!("vertex attribute {location}: {problem}")))
    }
}

/// Checks some attributes. Each has a binding of its own, numbered by its place in the list.
pub(super) fn input_state(
    device: &Device,
    streams: &[VertexStream],
) -> Result<(Vec<vk::VertexInputBindingDescription>, Vec<vk::VertexInputAttributeDescription>), Error> {
    let each = streams.iter().zip(0..).map(|(stream, binding)| {
        let &VertexStream { location, format, stride, per_instance, .. } = stream;
        stream.check(device)?;
        if streams[..binding as usize].iter().any(|other| other.location == location) {
            return Err(Error::Invalid(format!("vertex attribute {location} is given twice")));
        }
        let input_rate = if per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
        let buffer = vk::VertexInputBindingDescription { binding, stride, input_rate };
        Ok((buffer, vk::VertexInputAttributeDescription { location, binding, format, offset: 0 }))
    });
    each.collect()
}

/// The step rates other than 1, for the same bindings.
pub(super) fn divisors(streams: &[VertexStream]) -> Vec<vk::VertexInputBindingDivisorDescriptionEXT> {
    let stepped = streams.iter().zip(0..).filter(|(stream, _)| stream.step_rate != 1);
    stepped
        .map(|(it, binding)| vk::VertexInputBindingDivisorDescriptionEXT { binding, divisor: it.step_rate })
        .collect()
}

pub(super) fn bind(
    commands: Commands<'_>,
    streams: &[VertexStream],
    memory: &mut dyn GuestBuffers,
) -> Result<(), Error> {
    streams.iter().zip(0..).try_for_each(|(stream, binding)| {
        let span = resolve(memory, &stream.bytes, 0, Usage { read: true, ..Usage::default() });
        span.map(|span| bind_attribute(commands, binding, span))
    })
}
