//! Gives each descriptor of an image access or a ray query a binding, or a slot of the heap.
//!
//! A descriptor that the dispatch decides is *bound*: `Image(Dispatch, ..)` becomes `Image(Binding(0), ..)`, and the
//! plan works out its words. One that the shader *picks* is looked up in the descriptor table. Here `%3` lists its
//! words:
//!
//! ```text
//! // before                                             // after
//! %5 = Load 4x4 Image(Heap, ..)[%4, %3, 0] if true      %5: b32 = Find 0x10000091, %3
//!                                                       %6: b1 = eq %5, 0xffffffff
//!                                                       %7: b1 = Miss %6, 0x10000091, %3
//!                                                       %8: b1 = Fault(MissingDescriptor) %6, 0, 0x2c
//!                                                       %9: b1 = not %6
//!                                                       %10 = Load 4x4 Image(Heap, ..)[%4, %5, 0] if %9
//! ```
//!
//! If the type of a picked image's texels is not known, the access is made once for each type, under a test of that
//! type. So it is for each size of a raw texel, on a host whose storage views must name their formats.

use super::{Lowering, demand};
use crate::analysis::Sharing;
use crate::host::{MAX_IMAGES, MAX_SAMPLERS};
use crate::ir::{Action, Address, Builder, FALSE, ImageOp, Kind, MemoryOp, ONES, Source, TRUE, UnitOp, ZERO, ZERO64};
use crate::model::image::{ImageShape, SamplerUse, TexelType, View, ViewFormat};
use crate::model::{
    ADDRESS_MASK, Cause, FaultKind, HeapKey, IMAGE_TAG, Ops, Pc, SAMPLER_TAG, SCENE_TAG, Value, WIDE_TAG,
};
use crate::shader::plan::Descriptor;
use crate::{Op, Type};

/// The most levels that an image has.
const MAX_LEVELS: u64 = 16;
/// The bytes that a texel of a raw view may have.
const RAW_SIZES: [u8; 5] = [1, 2, 4, 8, 16];

pub(super) fn lower(
    builder: &mut Builder<'_>,
    lowering: &mut Lowering<'_, '_>,
    old: Value,
    op: MemoryOp,
) -> [Value; 4] {
    let Some(mut image) = builder.ir.image_op(&op).copied() else {
        let has_rays = lowering.host.ray_queries && lowering.host.spirv_minor >= 4;
        require(lowering, op.pc, has_rays, "ray queries");
        let tag = builder.word(SCENE_TAG);
        let (offset, when) = find(builder, lowering, &op, (op.when, op.when), tag, op.offset);
        return builder.memory(MemoryOp { when, offset, ..op });
    };
    let address = Address::of(builder.ir, &op);
    let is_storage = op.writes() || lowering.traces.images.needs_storage(old);
    image.view.storage_level = is_storage.then_some(0);
    if image.view.format == ViewFormat::Raw64 && !(lowering.host.int64 && lowering.host.image_atomics64) {
        (image.view.format, image.texel_bytes) = (ViewFormat::Raw, Some(8));
    }
    // A host that must name a load's format makes it through a variable of its own.
    image.is_exposed = lowering.traces.images.meets_other_view(old)
        || !lowering.host.reads_unformatted()
        || op.access.coherent && lowering.lockstep.signals.is_unfenced(old);
    let level = if is_storage && !image.view.shape.is_multisampled() { address.level } else { ZERO };
    let mut op = MemoryOp { base: Address { texels: ZERO, texel_bytes: ZERO, ..address }.list(builder), ..op };
    op.access.coherent &= is_storage;
    // A quad's lanes sample together, active or not.
    let wanted = op.when;
    if image.filter.is_some_and(|filter| filter.from_quad) && wanted != FALSE {
        op.when = TRUE;
    }

    if image.filter.is_some_and(|filter| filter.sampler == Source::Heap) {
        let compares = image.view.format == ViewFormat::Depth;
        let integers = builder.op_with(Op::UMin, address.texels, 1);
        let integers = builder.op_with(Op::Shl, integers, 1);
        let width = if lowering.preview.routing.widths().has_wide_samplers() { WIDE_TAG } else { 0 };
        let bits = builder.op_with(Op::Or, integers, (SAMPLER_TAG | width | u32::from(compares)).into());
        (op.extent, op.when) = find(builder, lowering, &op, (wanted, op.when), bits, op.extent);
    }

    let mut parts = Vec::new();
    if image.image == Source::Heap {
        let texels = builder.op_with(Op::Shl, address.texels, View::TEXELS_SHIFT.into());
        let level = builder.op_with(Op::And, level, MAX_LEVELS - 1);
        let level = builder.op_with(Op::Shl, level, View::LEVEL_SHIFT.into());
        let bits = builder.or(texels, level);
        let bits = builder.op_with(Op::Or, bits, (IMAGE_TAG | image.view.to_bits()).into());
        (op.offset, op.when) = find(builder, lowering, &op, (wanted, op.when), bits, op.offset);
        for texels in TexelType::ALL {
            parts.push((builder.op_with(Op::Eq, address.texels, texels as u64), View { texels, ..image.view }));
        }
    } else {
        image.view.texels = TexelType::ALL[builder.as_constant(address.texels).unwrap_or(0).min(2) as usize];
        for number in levels(builder, lowering, &image, level) {
            let storage_level = is_storage.then_some(number as u32);
            parts.push((builder.op_with(Op::Eq, level, number), View { storage_level, ..image.view }));
        }
    }

    let mut results = [builder.constant(op.element_type(), 0); 4];
    for (is_taken, view) in parts.into_iter().filter(|part| part.0 != FALSE) {
        let image = ImageOp { view, ..image };
        if !is_served(builder, lowering, &op, &image) {
            let when = builder.and(wanted, is_taken);
            builder.fault(when, FaultKind::InvalidDescriptor, op.pc, ZERO64);
            continue;
        }
        let mut access = |builder: &mut Builder<'_>, is_taken, image| {
            check_host(lowering, &op, &image);
            let values = bound_access(builder, lowering, op, is_taken, image);
            results.iter_mut().zip(values).for_each(|(result, value)| *result = builder.or(*result, value));
        };
        if !is_storage || address.texel_bytes == ZERO {
            access(builder, is_taken, image);
            continue;
        }
        for bytes in RAW_SIZES {
            let has_size = builder.op_with(Op::Eq, address.texel_bytes, bytes.into());
            let is_taken = builder.and(is_taken, has_size);
            if is_taken != FALSE {
                access(builder, is_taken, ImageOp { texel_bytes: Some(bytes), ..image });
            }
        }
    }
    results
}

/// The levels that a bound access may take. Each is a storage view of its own, so the module is specialised on which
/// exist. The stub has checked that a lane's level does.
fn levels(builder: &mut Builder<'_>, lowering: &mut Lowering<'_, '_>, image: &ImageOp, level: Value) -> Vec<u64> {
    if level == ZERO {
        return vec![0];
    }
    let count = lowering.preview.value(builder.ir, image.levels).unwrap_or(0);
    lowering.guards.push((image.levels, count));
    let given = builder.ir[level].is_planned().then(|| lowering.preview.value(builder.ir, level)).flatten();
    let given = given.filter(|&number| {
        let is_that = builder.op_with(Op::Eq, level, number);
        demand(builder, lowering, is_that)
    });
    (0..count.min(MAX_LEVELS)).filter(|&number| given.is_none_or(|given| given == number)).collect()
}

fn sampler_use(view: View) -> SamplerUse {
    SamplerUse { compares: view.format == ViewFormat::Depth, integers: view.texels != TexelType::Float }
}

/// Whether the host has the view and the sampler that an access would bind.
fn is_served(builder: &Builder<'_>, lowering: &mut Lowering<'_, '_>, op: &MemoryOp, image: &ImageOp) -> bool {
    let (ir, preview, view) = (&*builder.ir, &mut *lowering.preview, image.view);
    let is_wide = preview.routing.widths().has_wide_samplers();
    let as_sampler = |words @ [a, b, c, d, ..]: [u32; 8]| match is_wide {
        true => HeapKey::WideSampler(words, sampler_use(view)),
        false => HeapKey::Sampler([a, b, c, d], sampler_use(view)),
    };
    (image.image != Source::Dispatch
        || preview.is_served(ir, ir.items(op.offset), |words| HeapKey::Image(words, view), op.pc))
        && (image.filter.is_none_or(|filter| filter.sampler != Source::Dispatch)
            || preview.is_served(ir, ir.items(op.extent), as_sampler, op.pc))
}

/// Reports an access to memory that the host keeps a tiled image's copy of, where that hides a write.
pub(super) fn watch(builder: &mut Builder<'_>, sharing: &Sharing, old: Value, op: &MemoryOp) {
    if sharing.clashing.binary_search(&old).is_ok() {
        builder.fault(op.when, FaultKind::SharedImage, op.pc, ZERO64);
    }
    let spans = sharing.watched(old);
    if spans.is_empty() {
        return;
    }
    let offset = builder.op(Op::Pack, &[op.offset, ZERO]);
    let address = builder.op(Op::Add, &[op.base, offset]);
    let address = builder.op_with(Op::And, address, ADDRESS_MASK & op.access.base_mask());
    let last = u64::from(op.access.bytes() - 1);
    let touches = spans.iter().fold(FALSE, |any, &[start, bytes]| {
        let (first, room) = (builder.op_with(Op::Sub, start, last), builder.op_with(Op::Add, bytes, last));
        let distance = builder.op(Op::Sub, &[address, first]);
        let is_inside = builder.op(Op::ULt, &[distance, room]);
        builder.or(any, is_inside)
    });
    let mut when = builder.and(op.when, touches);
    if op.window.is_some_and(|window| window.checked) {
        let in_range = builder.op(Op::ULt, &[op.offset, op.extent]);
        when = builder.and(when, in_range);
    }
    builder.fault(when, FaultKind::SharedImage, op.pc, ZERO64);
}

/// Binds what the dispatch decides, and makes the access. It gives zeros where it does not take place.
fn bound_access(
    builder: &mut Builder<'_>,
    lowering: &mut Lowering<'_, '_>,
    mut op: MemoryOp,
    is_taken: Value,
    mut image: ImageOp,
) -> [Value; 4] {
    let preview = &mut *lowering.preview;
    if image.image == Source::Dispatch {
        let index = Descriptor::add(&mut preview.images, builder.ir.items(op.offset), image.view.to_bits(), &op);
        (image.image, op.offset) = (Source::Binding(index), ZERO);
    }
    if let Some(filter) = &mut image.filter {
        if filter.sampler == Source::Dispatch {
            let usage = sampler_use(image.view);
            let index = Descriptor::add(&mut preview.samplers, builder.ir.items(op.extent), usage.to_bits(), &op);
            (filter.sampler, op.extent) = (Source::Binding(index), ZERO);
        }
        // Any coordinates are safe to sample, so a lane that takes no part spares the branch.
        if image.image != Source::Heap && filter.sampler != Source::Heap && !image.is_case {
            op.when = TRUE;
        }
    }
    let (max_images, max_samplers) =
        (lowering.host.max_images.min(MAX_IMAGES), lowering.host.max_samplers.min(MAX_SAMPLERS));
    for (count, limit, what) in
        [(preview.images.len(), max_images, "bound images"), (preview.samplers.len(), max_samplers, "bound samplers")]
    {
        if count > limit as usize {
            lowering.refusal.get_or_insert((op.pc, Cause::Limit { what, limit: limit.into() }));
        }
    }
    let (when, place) = (builder.and(op.when, is_taken), builder.ir.add_unit_op(UnitOp::Image(image)));
    // A robust host lets a lane that takes no part load anywhere, which spares the branch.
    let is_harmless = lowering.host.robust_images && op.action == Action::Load && image.filter.is_none();
    if is_harmless && !image.is_case && image.image != Source::Heap && when != FALSE && !builder.ir[when].is_planned() {
        return builder.memory(MemoryOp { when: TRUE, place, ..op }).map(|word| builder.select(when, word, ZERO));
    }
    builder.memory(MemoryOp { when, place, ..op })
}

/// Looks a descriptor up, and reports a miss `when` it is wanted. Returns its slot, and where `go_on` still holds.
fn find(
    builder: &mut Builder<'_>,
    lowering: &mut Lowering<'_, '_>,
    op: &MemoryOp,
    (when, go_on): (Value, Value),
    bits: Value,
    descriptor: Value,
) -> (Value, Value) {
    let has_heap = lowering.host.descriptor_heap.is_some() || lowering.host.descriptor_indexing;
    require(
        lowering,
        op.pc,
        has_heap,
        "descriptor heap or descriptor indexing, for a descriptor that the shader picks",
    );
    let slot = builder.pure(Kind::Find, Type::B32, [bits, descriptor, FALSE]);
    let is_missing = builder.op(Op::Eq, &[slot, ONES]);
    let misses = builder.and(when, is_missing);
    builder.emit(Kind::Miss, Type::Bool, [misses, bits, descriptor]);
    builder.fault(misses, FaultKind::MissingDescriptor, op.pc, ZERO64);
    (slot, builder.select(is_missing, FALSE, go_on))
}

fn check_host(lowering: &mut Lowering<'_, '_>, op: &MemoryOp, image: &ImageOp) {
    let (host, View { shape, storage_level, .. }) = (lowering.host, image.view);
    let (is_storage, lacks_format) = (storage_level.is_some(), storage_level.is_some() && image.texel_bytes.is_none());
    let needs = [
        (
            lacks_format && op.action == Action::Load,
            host.reads_unformatted(),
            "loads of storage images without a format",
        ),
        (lacks_format && op.action == Action::Store, host.storage_images, "stores to images without a format"),
        (is_storage && shape.is_multisampled(), host.multisampled_storage, "multisampled storage images"),
        (shape == ImageShape::CubeArray, host.cube_arrays, "cube arrays"),
        (image.filter.is_some_and(|filter| filter.has_min_lod), host.min_lod, "`shaderResourceMinLod`"),
    ];
    needs.into_iter().for_each(|(is_needed, is_there, what)| require(lowering, op.pc, !is_needed || is_there, what));
}

fn require(lowering: &mut Lowering<'_, '_>, pc: Pc, is_there: bool, what: &str) {
    if !is_there {
        lowering.refusal.get_or_insert_with(|| (pc, Cause::Host(format!("it has no {what}"))));
    }
}
