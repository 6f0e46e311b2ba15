//! What a stub asks of the texture and ray units. The generator passes each of the prelude's structs as its scalars in
//! order, so the fields here must keep the order of `codegen/src/prelude.yaml`, which says what they mean.

use super::description::{MAX_DESCRIPTOR_WORDS, Widths, padded};
use super::{Conversion, ImageUse};
use crate::model::{AtomicOp, Value};

/// A built-in function of the texture unit, the ray unit, the stage or the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the spec language documents each")]
pub enum UnitCall {
    ImageConversion,
    ImageByTexels,
    ImageGaps,
    NoteBuffer,
    ByCases,
    IsSeenOutside,
    LeavesOpen,
    ReservedLds,
    ImageLoad,
    ImageStore,
    ImageAtomic,
    ImageSample,
    ImageGather,
    TraceRay,
    StageOperation,
}

/// Takes scalars from the front of a call's operands.
pub(crate) struct Operands<'a> {
    pub rest: &'a [Value],
    pub widths: Widths,
    /// What pads a descriptor.
    pub zero: Value,
}

impl<'a> Operands<'a> {
    pub fn without_descriptors(rest: &'a [Value]) -> Self {
        Self { rest, widths: Widths::of(None), zero: Value::default() }
    }

    pub fn take<const N: usize>(&mut self) -> [Value; N] {
        let (first, rest) = self.rest.split_first_chunk().expect("the generator passes every scalar");
        self.rest = rest;
        *first
    }

    pub fn one(&mut self) -> Value {
        self.take::<1>()[0]
    }

    pub fn descriptor(&mut self, words: usize) -> [Value; MAX_DESCRIPTOR_WORDS] {
        padded(self.rest.split_off(..words).expect("the generator passes every scalar"), self.zero)
    }
}

/// The prelude's `Texels`.
#[derive(Clone, Copy)]
pub(crate) struct Texels {
    pub when: Value,
    pub descriptor: [Value; MAX_DESCRIPTOR_WORDS],
    pub identity: Value,
    pub shape: Value,
    pub texels: Value,
    pub levels: Value,
    pub raw: Value,
    pub storable: Value,
    pub swizzled: Value,
    pub coherent: Value,
    pub position: [Value; 3],
    pub layer: Value,
    pub level: Value,
}

impl Texels {
    pub fn take(operands: &mut Operands<'_>) -> Self {
        let (when, descriptor) = (operands.one(), operands.descriptor(operands.widths.image));
        let [identity, shape, texels, levels, raw, storable, swizzled, coherent] = operands.take();
        let (position, [layer, level]) = (operands.take(), operands.take());
        Self {
            when,
            descriptor,
            identity,
            shape,
            texels,
            levels,
            raw,
            storable,
            swizzled,
            coherent,
            position,
            layer,
            level,
        }
    }
}

/// The prelude's `Filtering`. By default all its values are false.
#[derive(Clone, Copy, Default)]
pub(crate) struct Filtering {
    pub sampler: [Value; MAX_DESCRIPTOR_WORDS],
    pub compares: Value,
    pub has_slopes: Value,
    pub has_min_lod: Value,
    pub channel: Value,
    pub offset: [Value; 3],
    pub reference: Value,
    pub min_lod: Value,
    pub slopes: [Value; 6],
    pub from_quad: Value,
    pub bias: Value,
}

impl Filtering {
    pub fn take(operands: &mut Operands<'_>) -> Self {
        let sampler = operands.descriptor(operands.widths.sampler);
        let [compares, has_slopes, has_min_lod, channel] = operands.take();
        let (offset, [reference, min_lod], slopes) = (operands.take(), operands.take(), operands.take());
        let [from_quad, bias] = operands.take();
        Self {
            sampler,
            compares,
            has_slopes,
            has_min_lod,
            channel,
            offset,
            reference,
            min_lod,
            slopes,
            from_quad,
            bias,
        }
    }
}

/// The offsets that every host takes as constants.
pub(crate) const OFFSETS: std::ops::RangeInclusive<i32> = -8..=7;

/// What `image_conversion` answers.
pub(crate) fn conversion_bits(conversion: Conversion, has_min_lod: bool, is_robust: bool) -> u64 {
    let flags = [conversion.swizzle, conversion.format, has_min_lod, is_robust, conversion.filter];
    flags.into_iter().rev().fold(0, |bits, flag| bits << 1 | u64::from(flag))
}

pub(crate) fn image_use(number: u64) -> ImageUse {
    [ImageUse::Sample, ImageUse::Load, ImageUse::Store][number.min(2) as usize]
}

pub(crate) fn atomic_op(number: u64) -> AtomicOp {
    use AtomicOp::*;
    #[rustfmt::skip]
    const ALL: [AtomicOp; 25] = [
        Exchange, CompareExchange, Add, Sub, ReverseSub, SaturatingSub, Wrap, Increment, Decrement, SMin, SMax, UMin,
        UMax, And, Or, Xor, MaskedOr, FAdd, FMin, FMax, FCompareExchange, FCompareExchangeFlushed,
        PackedHalfAdd, PackedHalfMin, PackedHalfMax,
    ];
    ALL[(number as usize).min(ALL.len() - 1)]
}

/// The prelude's `HitField`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HitField {
    Hit,
    Distance,
    U,
    V,
    Primitive,
    Geometry,
    Instance,
    CustomIndex,
    FrontFace,
}

impl HitField {
    pub fn from_number(number: u64) -> Self {
        use HitField::*;
        [Hit, Distance, U, V, Primitive, Geometry, Instance, CustomIndex, FrontFace][number.min(8) as usize]
    }
}
