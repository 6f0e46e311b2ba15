//! Transform feedback as plain stores, for a compute shader that stands in for a vertex shader.

use super::fetch::{RANGE_ARGUMENTS, locate};
use super::writer::{Term, Writer};
use crate::model::stage::{MAX_PARAMETERS, StageOptions};
use crate::model::{Access, Input, Space};

/// Where a buffer's arguments lie, from those of the first attribute on.
pub(super) fn buffer_argument(buffer: u32) -> u16 {
    ((MAX_PARAMETERS + buffer as usize) * RANGE_ARGUMENTS) as u16
}

pub(super) struct Feedback<'a, 'w> {
    pub writer: Writer<'w>,
    pub options: &'a StageOptions,
    /// The first of the arguments that say where the attributes lie.
    pub first_argument: u16,
    /// The vertices of each primitive.
    pub corners: u32,
}

impl<'w> Feedback<'_, 'w> {
    /// Stores a captured word of a corner of the draw's primitive, if every buffer has room for that whole primitive.
    pub fn store(&self, when: Term<'w>, [primitive, corner]: [Term<'w>; 2], number: u8, word: Term<'w>) {
        let Self { writer, options, first_argument, corners } = *self;
        let Some(capture) = options.captures().nth(number.into()) else { return };
        let filled = options.feedback.iter().filter(|(_, layout)| layout.words.iter().any(Option::is_some));
        let when = filled.fold(when, |when, (&buffer, layout)| {
            let size = writer.input(Input::Argument(first_argument + buffer_argument(buffer as u32) + 2));
            when & primitive.below(size.divide(layout.stride)[0].divide(corners)[0])
        });
        let offset = (primitive * corners + corner) * capture.stride + capture.offset;
        let at = locate(writer, first_argument + buffer_argument(capture.buffer), when, offset);
        let access = Access { space: Space::Global, size: 4, count: 1, scalar: false, coherent: false, aligns: false };
        writer.with(|machine| machine.store(access, at, &[word.value]));
    }
}
