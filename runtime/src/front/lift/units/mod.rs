//! Lifts the calls of the texture and ray units.

mod gaps;
mod texels;

use super::Lifter;
use crate::guest::RESERVED_SHARED_BYTES;
use crate::guest::refusal::UNKNOWN_FORM;
use crate::host::Looseness;
use crate::ir::{Action, Address, FALSE, FilterOp, ImageOp, MemoryOp, Place, Source, TRUE, UnitOp, ZERO};
use crate::isa::Machine;
use crate::model::image::access::{
    Filtering, HitField, OFFSETS, Operands, Texels, UnitCall, atomic_op, conversion_bits, image_use,
};
use crate::model::image::{ImageShape, ImageUse, View, ViewFormat};
use crate::model::stage::StageOp;
use crate::model::{Access, Ops, Space, Value};
use crate::shader::plan::Asked;
use crate::{Op, Type};

impl Lifter<'_, '_> {
    pub(super) fn unit_call(&mut self, call: UnitCall, operands: &[Value]) -> [Value; 4] {
        let when = if call == UnitCall::ImageConversion { TRUE } else { operands[0] };
        let operands = &mut Operands { rest: operands, widths: self.preview.routing.widths(), zero: ZERO };
        let results = match call {
            UnitCall::ImageConversion => self.conversion(operands),
            UnitCall::ImageByTexels => Some([self.by_texels(&Texels::take(operands)); 4]),
            UnitCall::ImageGaps => Some([self.gaps(&Texels::take(operands), &Filtering::take(operands)); 4]),
            UnitCall::ReservedLds => {
                // The shape has room for it only once the pipeline has heard of this.
                self.preview.reserves_shared = true;
                let start = self.builder.ir.shape().shared_bytes.saturating_sub(RESERVED_SHARED_BYTES);
                Some([self.builder.word(start); 4])
            }
            UnitCall::NoteBuffer => {
                let [_, address, size] = operands.take();
                let is_new = |known: &[[Value; 2]]| known.iter().all(|buffer| buffer[0] != address);
                if [address, size].iter().all(|&value| self.builder.ir[value].is_planned())
                    && is_new(&self.preview.buffers)
                {
                    self.preview.buffers.push([address, size]);
                }
                Some([ZERO; 4])
            }
            UnitCall::LeavesOpen => Some([self.leaves_open(operands.take()); 4]),
            UnitCall::ByCases => Some([self.by_cases(operands.take::<2>()[1]); 4]),
            UnitCall::IsSeenOutside => {
                let is_outside = self.is_seen_outside(operands.take()) == Some(true);
                Some([self.builder.word(is_outside.into()); 4])
            }
            UnitCall::StageOperation => {
                let (when, arguments) = (operands.one(), operands.take());
                Some([self.operate(when, StageOp::decode(arguments, |value| self.as_constant(value))); 4])
            }
            _ if self.builder.resolve(when) == FALSE => Some([ZERO; 4]),
            UnitCall::TraceRay => self.ray(operands),
            _ => self.image(call, operands),
        };
        results.unwrap_or_else(|| {
            self.refuse_when(when, UNKNOWN_FORM);
            [ZERO; 4]
        })
    }

    /// What the module leaves open of a buffer's descriptor. The words that it is specialised on instead are noted.
    fn leaves_open(&mut self, [_, stride, checks]: [Value; 3]) -> Value {
        let (open, loose) = (self.settings.open, &mut self.preview.loose);
        for word in [(stride, Looseness::Stride), (checks, Looseness::Null)] {
            let inst = &self.builder.ir[word.0];
            let is_guarded = open < Some(word.1) && inst.is_planned() && !inst.is_constant();
            loose.extend((is_guarded && !loose.iter().rev().take(8).any(|&known| known == word)).then_some(word));
        }
        self.builder.word(open.map_or(0, |open| open as u32))
    }

    /// The bits of a descriptor that the dispatch decides. Past the budget for planned values, what the stub derived
    /// from it may not be planned, so it counts as unknown.
    fn preview<const N: usize>(&mut self, words: [Value; N]) -> Option<[u32; N]> {
        let (ir, mut bits) = (&*self.builder.ir, [0; N]);
        for (bits, word) in bits.iter_mut().zip(words) {
            *bits = self.preview.value(ir, Some(word).filter(|&word| ir[word].is_planned() && ir.can_plan())?)? as u32;
        }
        Some(bits)
    }

    fn conversion(&mut self, operands: &mut Operands<'_>) -> Option<[Value; 4]> {
        let words = operands.descriptor(operands.widths.image);
        let usage = image_use(self.as_constant(operands.one())?);
        let descriptor = self.preview(words);
        let answer = self.preview.dispatch.conversion(descriptor.as_ref(), usage);
        let asked = Asked { descriptor: descriptor.map(|_| words), usage, answer };
        if !self.preview.asked.iter().rev().take(32).any(|earlier| *earlier == asked) {
            self.preview.asked.push(asked);
        }
        // Only a raw view can name its format.
        let (mut answer, host) = (answer, self.preview.host);
        answer.format |= match usage {
            ImageUse::Sample => false,
            ImageUse::Load => !host.reads_unformatted(),
            ImageUse::Store => !host.storage_images,
        };
        // The host would check a texel against its own image's size.
        let is_robust = host.robust_images && !self.settings.scaling;
        Some([self.constant(Type::B32, conversion_bits(answer, host.min_lod, is_robust)); 4])
    }

    fn flag(&self, value: Value) -> Option<bool> {
        self.as_constant(value).map(|bit| bit != 0)
    }

    fn unit_memory_op(
        &self,
        action: Action,
        when: Value,
        place: Place,
        [base, offset, extent]: [Value; 3],
    ) -> MemoryOp {
        MemoryOp {
            action,
            access: Access { space: Space::Image, size: 4, count: 4, scalar: false, coherent: false, aligns: false },
            place,
            window: None,
            wide: false,
            pc: self.site.pc,
            when: self.builder.resolve(when),
            base,
            offset,
            extent,
            data: [ZERO; 4],
            descriptor: [ZERO; 4],
        }
    }

    fn filter(&mut self, call: UnitCall, shape: ImageShape, how: &Filtering) -> Option<FilterOp> {
        let mut offset = [0; 3];
        for (offset, value) in offset.iter_mut().zip(how.offset).take(shape.axes()) {
            *offset = Some(self.as_constant(value)? as i32).filter(|offset| OFFSETS.contains(offset))? as i8;
        }
        let gathers = if call == UnitCall::ImageGather { Some(self.as_constant(how.channel)? as u8 & 3) } else { None };
        let has_slopes = self.flag(how.has_slopes)? && gathers.is_none();
        let is_impossible = shape.is_multisampled()
            || shape.is_cube() && offset != [0; 3]
            || shape == ImageShape::Volume && self.flag(how.compares)?
            || gathers.is_some() && !(shape.axes() == 2 || shape.is_cube());
        let sampler = if self.preview(how.sampler).is_some() { Source::Dispatch } else { Source::Heap };
        let has_min_lod = has_slopes && self.flag(how.has_min_lod)?;
        // The lanes of a quad may take different cases.
        let has_quads = self.builder.ir.stage().has_quads() && !self.cases.are_open();
        let from_quad = has_slopes && has_quads && self.flag(how.from_quad)?;
        let has_slopes = has_slopes && !from_quad;
        (!is_impossible).then_some(FilterOp { sampler, gathers, has_slopes, from_quad, has_min_lod, offset })
    }

    fn image(&mut self, call: UnitCall, operands: &mut Operands<'_>) -> Option<[Value; 4]> {
        let at = Texels::take(operands);
        let shape = ImageShape::from_number(self.as_constant(at.shape)?);
        let is_filtered = matches!(call, UnitCall::ImageSample | UnitCall::ImageGather);
        let how = if is_filtered { Filtering::take(operands) } else { Filtering::default() };
        let filter = if is_filtered { Some(self.filter(call, shape, &how)?) } else { None };
        if shape.is_cube() && !is_filtered {
            return None;
        }
        let (action, data, size) = match call {
            UnitCall::ImageStore => (Action::Store, operands.take(), 4),
            UnitCall::ImageAtomic => {
                let [operation, is_long, a, b] = operands.take();
                let is_long = self.flag(is_long)?;
                let [a, b] = [a, b].map(|long| if is_long { long } else { self.op(Op::Low, &[long]) });
                (Action::Atomic(atomic_op(self.as_constant(operation)?)), [a, b, a, b], if is_long { 8 } else { 4 })
            }
            _ => (Action::Load, [ZERO; 4], 4),
        };
        let is_atomic = matches!(action, Action::Atomic(_));
        let format = match size {
            8 => ViewFormat::Raw64,
            _ if self.flag(how.compares)? => ViewFormat::Depth,
            _ if is_atomic || !is_filtered && self.flag(at.raw)? => ViewFormat::Raw,
            _ => ViewFormat::Native,
        };
        let texels = match format {
            ViewFormat::Native => at.texels,
            ViewFormat::Depth => ZERO,
            ViewFormat::Raw | ViewFormat::Raw64 => self.builder.word(1),
        };
        let in_memory = matches!(format, ViewFormat::Raw | ViewFormat::Raw64)
            .then(|| self.placement(at.descriptor, at.level))
            .flatten()
            .map(|placement| (placement, self.texel_in_memory((&at, shape), &placement, (action, data, size))));
        let when =
            in_memory.map_or(at.when, |(placement, _)| self.builder.select(placement.is_addressable, FALSE, at.when));
        let is_given = self.preview(at.descriptor).is_some()
            && self.as_constant(texels).is_some()
            && [at.identity, at.levels].iter().all(|&value| self.builder.ir[value].is_planned());
        if action != Action::Load {
            self.note_write(Space::Global);
            let stored = &mut self.preview.routing.stored;
            stored.extend((is_given && !stored.contains(&at.identity)).then_some(at.identity));
        }
        let image = ImageOp {
            view: View { shape, format, swizzled: is_filtered && self.flag(at.swizzled)?, ..View::default() },
            image: if is_given { Source::Dispatch } else { Source::Heap },
            identity: is_given.then_some(at.identity),
            levels: if is_given { at.levels } else { ZERO },
            storable: !is_filtered && self.flag(at.storable)?,
            is_exposed: true,
            is_case: self.cases.are_open(),
            filter,
            texel_bytes: None,
        };

        // What the access does not read must not stay alive.
        let only = |is_read: bool, value| if is_read { value } else { ZERO };
        let (has_slopes, has_min_lod) = filter.map_or((false, false), |filter| (filter.has_slopes, filter.has_min_lod));
        let address = Address {
            position: std::array::from_fn(|axis| only(axis < shape.axes(), at.position[axis])),
            layer: only(shape.is_array(), at.layer),
            level: match filter {
                Some(FilterOp { from_quad: true, .. }) => how.bias,
                _ => only(!has_slopes && call != UnitCall::ImageGather, at.level),
            },
            texels,
            reference: only(format == ViewFormat::Depth, how.reference),
            min_lod: only(has_min_lod, how.min_lod),
            slopes: std::array::from_fn(|index| only(has_slopes && index % 3 < shape.axes(), how.slopes[index])),
            texel_bytes: if format == ViewFormat::Raw { self.texel_bytes(&at, action) } else { ZERO },
            scaling: self.image_scaling(&at, shape, action, filter),
        };
        let builder = &mut self.builder;
        let sampler = how.sampler.map(|word| only(is_filtered, word));
        let lists = [address.list(builder), builder.list(&at.descriptor), builder.list(&sampler)];
        let place = builder.ir.add_unit_op(UnitOp::Image(image));
        let mut op = MemoryOp { data, ..self.unit_memory_op(action, when, place, lists) };
        op.access.coherent = !is_filtered && !is_atomic && image.storable && self.flag(at.coherent)?;
        (op.access.size, op.access.count) = (size, if is_atomic { 1 } else { 4 });
        let mut results = self.builder.memory(op);
        if let Some((_, words)) = in_memory {
            results = std::array::from_fn(|index| self.builder.or(results[index], words[index]));
        }
        if is_atomic && size == 4 {
            results[0] = self.op(Op::Pack, &[results[0], ZERO]);
        }
        Some(results)
    }

    fn ray(&mut self, operands: &mut Operands<'_>) -> Option<[Value; 4]> {
        let (when, scene, ray) = (operands.one(), operands.take::<4>(), operands.take::<10>());
        let [a, b, c, d] = operands.take().map(|field| self.as_constant(field).map(HitField::from_number));
        let place = self.builder.ir.add_unit_op(UnitOp::Ray([a?, b?, c?, d?]));
        let lists = [self.builder.list(&ray), self.builder.list(&scene), ZERO];
        Some(self.builder.memory(self.unit_memory_op(Action::Load, when, place, lists)))
    }
}
