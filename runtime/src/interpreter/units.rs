//! The texture unit, lane by lane, on linear images in guest memory. Loads and stores are always raw where the stub
//! can convert them.

use super::Workgroup;
use super::sampling::{Lookup, Sampling};
use super::values::MAX_LANES;
use crate::Type;
use crate::ir::expand::atomics;
use crate::model::image::access::{Filtering, Operands, Texels, UnitCall, atomic_op, conversion_bits};
use crate::model::image::{Conversion, Image, ImageShape};
use crate::model::{Cause, FaultKind, Ops, Value};

pub(super) fn unmapped(address: u64) -> Cause {
    Cause::Fault { kind: FaultKind::Unmapped, address: Some(address) }
}

impl Workgroup<'_> {
    pub(super) fn unit_call(&mut self, call: UnitCall, operands: &[Value]) -> Result<[Value; 4], Cause> {
        if call == UnitCall::ImageConversion {
            let bits = conversion_bits(Conversion::FORMAT.with_filter(true), true, false);
            return Ok([self.values.constant(Type::B32, bits); 4]);
        }
        if call == UnitCall::ByCases {
            return Ok([operands[1]; 4]);
        }
        if call == UnitCall::ReservedLds {
            let reserved = self.shape.reserved_shared();
            self.memory.extend_shared(reserved.end);
            return Ok([self.values.constant(Type::B32, reserved.start.into()); 4]);
        }
        if let UnitCall::ImageByTexels
        | UnitCall::ImageGaps
        | UnitCall::NoteBuffer
        | UnitCall::IsSeenOutside
        | UnitCall::LeavesOpen = call
        {
            return Ok([self.values.constant(Type::B32, 0); 4]);
        }
        let (mut lanes, mut rows) = (self.values.ballot(operands[0]), [[0; MAX_LANES]; 4]);
        let (mut decoded, zero) = (None::<([u32; 8], Image)>, self.values.constant(Type::B32, 0));
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            lanes &= lanes - 1;
            let Some(format) = self.descriptors.filter(|_| call != UnitCall::TraceRay) else {
                return Err(Cause::Refused("only a host has the image or the acceleration structure that it needs"));
            };
            let operands = &mut Operands { rest: operands, widths: format.decoders.widths, zero };
            let at = Texels::take(operands);
            let words = at.descriptor.map(|word| self.word(word, lane));
            if decoded.as_ref().is_none_or(|decoded| decoded.0 != words) {
                self.memory.global.note_image(words);
                let is_linear = |address| self.memory.global.holds_linear_texels(address);
                decoded = format.served_image(&words, is_linear).map(|image| (words, image));
            }
            let Some((_, image)) = &decoded else { continue };
            image.linear().map_err(Cause::Image)?;
            if !image.format.is_decodable() {
                return Err(Cause::Image(format!("only a host decodes the format {:?}", image.format)));
            }
            let results = if let UnitCall::ImageSample | UnitCall::ImageGather = call {
                let how = Filtering::take(operands);
                let sampler = format.sampler(&how.sampler.map(|word| self.word(word, lane)));
                let sampler = sampler.ok_or(Cause::Refused("its spec describes no sampler"))?;
                sampler.check_border().map_err(Cause::Image)?;
                let lookup = self.lookup(&at, &how, lane);
                let sampling = Sampling { image, sampler, memory: &*self.memory.global, lookup };
                let channel = self.word(how.channel, lane) as usize & 3;
                if call == UnitCall::ImageSample { sampling.sample()? } else { sampling.gather(channel)? }
                    .map(u64::from)
            } else {
                self.texel_access(call, image, &at, operands, lane)?
            };
            rows.iter_mut().zip(results).for_each(|(row, result)| row[lane] = result);
        }
        let ty = if call == UnitCall::ImageAtomic { Type::B64 } else { Type::B32 };
        Ok(rows.map(|row| self.values.row(ty, &row)))
    }

    fn word(&self, value: Value, lane: usize) -> u32 {
        self.values.lane(value, lane) as u32
    }

    fn lookup(&self, at: &Texels, how: &Filtering, lane: usize) -> Lookup {
        let (real, flag) = (|value| f32::from_bits(self.word(value, lane)), |value| self.word(value, lane) != 0);
        let [a, b, c, d, e, f] = how.slopes.map(real);
        Lookup {
            shape: ImageShape::from_number(self.word(at.shape, lane).into()),
            swizzled: flag(at.swizzled),
            position: at.position.map(real),
            layer: real(at.layer),
            lod: real(at.level),
            gradients: flag(how.has_slopes).then_some([[a, b, c], [d, e, f]]),
            min_lod: flag(how.has_min_lod).then(|| real(how.min_lod)),
            reference: flag(how.compares).then(|| real(how.reference)),
            offset: how.offset.map(|offset| self.word(offset, lane) as i32),
        }
    }

    /// A load, a store or an atomic. One outside the image does nothing.
    fn texel_access(
        &mut self,
        call: UnitCall,
        image: &Image,
        at: &Texels,
        operands: &mut Operands<'_>,
        lane: usize,
    ) -> Result<[u64; 4], Cause> {
        let shape = ImageShape::from_number(self.word(at.shape, lane).into());
        let [x, y, z] = [0, 1, 2].map(|axis| if axis < shape.axes() { self.word(at.position[axis], lane) } else { 0 });
        let given = self.word(at.level, lane);
        let (level, sample) = if shape.is_multisampled() { (0, given) } else { (given, 0) };
        let level = image.levels.start.saturating_add(level);
        let layer = image.layers.start.saturating_add(if shape.is_array() { self.word(at.layer, lane) } else { 0 });
        let is_inside = [x, y, z].into_iter().zip(image.size_of(level)).all(|(place, size)| place < size);
        if !is_inside || level >= image.levels.end || layer >= image.layers.end || sample >= image.samples.max(1) {
            return Ok([0; 4]);
        }
        let [x, y] = image.sample_position([x, y], sample);
        let address = image.element_address(level, [x, y, z + layer]).map_err(Cause::Image)?;
        let element = image.read_element(address, |at, bytes| self.memory.global.read(at, bytes)).map_err(unmapped)?;
        let (bits, is_raw) = (u128::from_le_bytes(element), self.word(at.raw, lane) != 0);
        let (new, results) = match call {
            UnitCall::ImageLoad if is_raw => return Ok([0, 32, 64, 96].map(|first| ((bits >> first) as u32).into())),
            UnitCall::ImageLoad => return Ok(image.format.decode(element, [x, y]).map(u64::from)),
            UnitCall::ImageAtomic => {
                let [operation, is_long, a, b] = operands.take().map(|operand| self.values.lane(operand, lane));
                let ty = if is_long != 0 { Type::B64 } else { Type::B32 };
                let [old, a, b] = [bits as u64, a, b].map(|bits| self.values.constant(ty, bits));
                let new = atomics::update(&mut self.values, atomic_op(operation), ty, old, [a, b]);
                (self.values.lane(new, 0).into(), [self.values.lane(old, 0); 4])
            }
            _ if is_raw => {
                let words = operands.take::<4>().map(|word| self.word(word, lane));
                (words.into_iter().rfold(0, |bits: u128, word| bits << 32 | u128::from(word)), [0; 4])
            }
            _ => return Err(Cause::Refused("only a host converts the format of a store")),
        };
        let (_, bytes, _) = image.linear().map_err(Cause::Image)?;
        let (entry, code) = &self.memory.code;
        if code.room(*entry, address) < bytes.into() {
            return Err(Cause::Fault { kind: FaultKind::CodeWrite, address: Some(address) });
        }
        self.memory.global.write(address, &new.to_le_bytes()[..bytes as usize]);
        Ok(results)
    }
}
