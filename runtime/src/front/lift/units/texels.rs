//! Lifts the image accesses that take a [`Route`].
//!
//! One to a linear image that shares memory with a buffer, or with another image, becomes an access to guest memory.
//! Later passes then order it against the others as they do any buffer's.

use super::Lifter;
use crate::ir::{Action, FALSE, TRUE, ZERO};
use crate::isa::Machine;
use crate::model::image::access::Texels;
use crate::model::image::{ImageShape, Placement, Specializer};
use crate::model::{Access, Location, Ops, Space, Value, Window};
use crate::planning::Route;
use crate::{Op, Type};

/// The most written images that a picked one is compared with.
const MAX_COMPARED: usize = 32;

impl Specializer for Lifter<'_, '_> {
    fn settle(&mut self, value: Value) -> Value {
        self.specialize(value)
    }
}

impl Lifter<'_, '_> {
    /// What `image_by_texels` answers.
    pub(super) fn by_texels(&mut self, at: &Texels) -> Value {
        let (routing, pc) = (&self.preview.routing, self.site.pc);
        let compared = if routing.routes.has(pc, Route::ByTexelsIfStored) { &routing.stored[..] } else { &[] };
        if routing.routes.has(pc, Route::ByTexels) || compared.len() > MAX_COMPARED {
            return self.builder.word(1);
        }
        let is_stored = compared.iter().fold(FALSE, |any, &identity| {
            let is_same = self.builder.op(Op::Eq, &[at.identity, identity]);
            self.builder.or(any, is_same)
        });
        let is_in_memory = self.placement(at.descriptor, ZERO).map_or(FALSE, |placement| placement.is_addressable);
        let (holds, one) = (self.builder.or(is_stored, is_in_memory), self.builder.word(1));
        self.builder.select(holds, one, ZERO)
    }

    /// The placement of an image that the current instruction is to reach in guest memory where it can.
    pub(super) fn placement(&mut self, descriptor: [Value; 8], level: Value) -> Option<Placement> {
        let routing = &self.preview.routing;
        let format = routing.format.filter(|_| routing.routes.has(self.site.pc, Route::InMemory))?;
        let mut placement = format.place(self, descriptor, level)?;
        placement.is_addressable = self.specialize(placement.is_addressable);
        let (range, known) = ([placement.start, placement.bytes], &mut self.preview.routing.in_memory);
        let is_bound = placement.is_addressable == TRUE && range.iter().all(|&end| self.builder.ir[end].is_planned());
        known.extend((is_bound && !known.contains(&range)).then_some(range));
        Some(placement)
    }

    /// The size of a raw texel, if the host cannot make such an access to a storage view with no format. Otherwise 0.
    pub(super) fn texel_bytes(&mut self, at: &Texels, action: Action) -> Value {
        let is_needed = match action {
            Action::Load => !self.preview.host.reads_unformatted(),
            Action::Store => !self.preview.host.storage_images,
            Action::Atomic(_) => false,
        };
        let format = self.preview.routing.format.filter(|_| is_needed);
        let placement = format.and_then(|format| format.place(self, at.descriptor, ZERO));
        placement.map_or(ZERO, |placement| self.specialize(placement.texel_bytes))
    }

    /// Makes a raw access where the image is addressable. The results are zeros elsewhere.
    pub(super) fn texel_in_memory(
        &mut self,
        (at, shape): (&Texels, ImageShape),
        placement: &Placement,
        (action, data, size): (Action, [Value; 4], u8),
    ) -> [Value; 4] {
        let when = self.builder.and(at.when, placement.is_addressable);
        let bytes = self.specialize(placement.texel_bytes);
        let slice = if shape.is_array() { at.layer } else { at.position[2] };
        let steps = [(at.position[0], bytes), (at.position[1], placement.row_bytes), (slice, placement.slice_bytes)];
        let offset = steps.into_iter().fold(placement.level_offset, |sum, (index, step)| {
            let distance = self.op(Op::Mul, &[index, step]);
            self.op(Op::Add, &[sum, distance])
        });
        let extent = self.op(Op::Low, &[placement.bytes]);
        let window = Some(Window { extent, checked: true, formatted: true, constant: false, descriptor: [ZERO; 4] });
        let place = Location { when, base: placement.start, offset, window };
        let coherent = self.as_constant(at.coherent) == Some(1);
        let access = |size, count| Access { space: Space::Global, size, count, scalar: false, coherent, aligns: false };
        if let Action::Atomic(op) = action {
            let old = self.atomic(Access { coherent: false, ..access(size, 1) }, place, op, [data[0], data[1]]);
            let zero = self.constant(if size == 8 { Type::B64 } else { Type::B32 }, 0);
            return [self.builder.select(when, old, zero), zero, zero, zero];
        }
        let mut results = [ZERO; 4];
        for access in [access(1, 1), access(2, 1), access(4, 1), access(4, 2), access(4, 4)] {
            let is_taken = self.builder.op_with(Op::Eq, bytes, access.bytes().into());
            let (when, count) = (self.builder.and(when, is_taken), usize::from(access.count));
            if when == FALSE {
                continue;
            } else if action == Action::Store {
                self.store(access, Location { when, ..place }, &data[..count]);
                continue;
            }
            let words = self.load(access, Location { when, ..place });
            for (result, word) in results.iter_mut().zip(words).take(count) {
                *result = self.builder.select(when, word, *result);
            }
        }
        results
    }
}
