//! Commands of the caller's own in a batch, such as a dispatch of a module that was never translated.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::{Batch, Memory, Pass};
use crate::model::image::{ImageBinding, SamplerBinding};
use crate::model::{HeapKey, Usage};
use crate::shader::Interface;
use crate::shader::plan::{Bindings, Resource};
use crate::vulkan::commands::Commands;
use crate::vulkan::{Error, GuestBuffers};

impl Batch<'_> {
    /// Lets `commands` write into the batch's command buffer, inside `pass` if there is one. They are ordered and timed
    /// as one dispatch is, and have a [`Finished`](super::Finished) unless they return an error.
    ///
    /// They get the buffers of guest memory, of which they may write the ranges in `written`. They also get the
    /// `textures`, and may write those that are storage images.
    pub fn record(
        &mut self,
        pass: Option<&Pass>,
        written: &[Range<u64>],
        textures: &[HeapKey],
        commands: impl FnOnce(vk::CommandBuffer, &mut dyn GuestBuffers) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let stages = [(&Interface::default(), &bindings(written, textures)?)];
        let record = |raw: Commands<'_>, Memory { recorder, guest, .. }: &mut Memory| {
            commands(raw.buffer, guest)?;
            recorder.frame.number();
            Ok(())
        };
        match pass {
            Some(pass) => self.render(pass, &stages, record),
            None => self.run(&stages, |submission, memory| record(submission.commands(), memory)),
        }
    }

    /// Keeps what such commands use until the batch has run, or is dropped.
    pub fn retain(&mut self, objects: Arc<dyn Any + Send + Sync>) {
        self.kept.push(objects);
    }
}

/// What a plan would list for commands that use these.
fn bindings(written: &[Range<u64>], textures: &[HeapKey]) -> Result<Bindings, Error> {
    let usage = |written| Usage { read: true, written, ..Usage::default() };
    let resource =
        |range: &Range<u64>| Resource { range: range.clone(), padding: 0, usage: usage(true), descriptor: None };
    let mut bindings = Bindings::default();
    let Bindings { resources, images, samplers, .. } = &mut bindings;
    resources.extend(written.iter().map(resource));
    for &key in textures {
        match key {
            HeapKey::Image(descriptor, view) => {
                images.push(ImageBinding { descriptor, view, usage: usage(view.storage_level.is_some()), offset: 0 });
            }
            HeapKey::Sampler(descriptor, usage) => {
                samplers.push(SamplerBinding { descriptor, wide: None, usage, offset: 0 })
            }
            HeapKey::WideSampler(words @ [a, b, c, d, ..], usage) => {
                samplers.push(SamplerBinding { descriptor: [a, b, c, d], wide: Some(words), usage, offset: 0 });
            }
            HeapKey::Scene(_) => return Err(Error::Invalid("guest memory holds no acceleration structure".into())),
        }
    }
    Ok(bindings)
}
