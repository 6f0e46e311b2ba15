//! Evaluated resource plans, and the page table.

use std::ffi::c_void;
use std::sync::Arc;

use wavelift::{Bindings, Mismatch, PageTable, PageTableSnapshot, Usage};

use crate::abi::{Growing, WaveliftBytes, borrow, borrow_mut, create, fill, free, give, items, pick, put};
use crate::error::{Failure, WaveliftStatus, guard};
use crate::guest::{LentDispatch, WaveliftDispatch, WaveliftRange};
use crate::shader::WaveliftShader;
use crate::variants::KeptVariant;

/// An evaluated plan: what to bind for one dispatch, or for each module of a draw. Its storage is used again for the next.
#[derive(Default)]
pub struct WaveliftBindings(pub Bindings, pub Findings);

/// What else the last evaluation or lookup found.
#[derive(Default)]
pub struct Findings {
    pub mismatch: Option<Mismatch>,
    pub variant: Option<KeptVariant>,
    /// Those of a draw's modules, and spare ones after them.
    modules: Vec<WaveliftBindings>,
    module_count: usize,
}

impl Findings {
    pub fn modules(&self) -> &[WaveliftBindings] {
        &self.modules[..self.module_count]
    }

    pub fn resize_modules(&mut self, count: usize) -> &mut [WaveliftBindings] {
        self.modules.resize_with(self.modules.len().max(count), WaveliftBindings::default);
        self.module_count = count;
        &mut self.modules[..count]
    }

    /// Notes what an evaluation answered.
    pub fn note(&mut self, mismatch: Option<Mismatch>) -> crate::error::Result {
        self.mismatch = mismatch;
        mismatch.map_or(Ok(()), |_| Err(Failure::quiet(WaveliftStatus::Mismatch)))
    }
}

/// What an evaluated plan holds. The pointers last until its next evaluation.
#[repr(C)]
pub struct WaveliftBindingsInfo {
    pub struct_size: u32,
    pub buffer_count: u32,
    pub image_count: u32,
    pub sampler_count: u32,
    /// Whether the shader has writes that were not traced, and so may write any mapped address.
    pub untraced_writes: u32,
    pub push_constant_words: u32,
    /// A multiple of 4.
    pub parameter_words: u32,
    pub reserved: u32,
    pub push_constants: *const u32,
    /// The contents of `WAVELIFT_BINDING_KIND_PARAMETERS`.
    pub parameters: *const u32,
}

/// Flags for what a shader does with a buffer or an image.
#[repr(u32)]
pub enum WaveliftUsage {
    Read = 1,
    Written = 2,
    Atomic = 4,
    /// It converts a format.
    Formatted = 8,
}

pub fn usage_flags(usage: Usage) -> u32 {
    use WaveliftUsage::{Atomic, Formatted, Read, Written};
    let flags = [(usage.read, Read), (usage.written, Written), (usage.atomic, Atomic), (usage.formatted, Formatted)];
    flags.into_iter().map(|(is_set, flag)| u32::from(is_set) * flag as u32).sum()
}

/// A range of guest memory to bind.
#[repr(C)]
pub struct WaveliftBuffer {
    pub struct_size: u32,
    /// `WaveliftUsage` flags.
    pub usage: u32,
    /// It lies in one region. If it is empty, bind any buffer of 16 bytes or more.
    pub range: WaveliftRange,
    /// The binding starts this many bytes before the range, so that its offset in the host buffer is aligned.
    pub padding: u32,
    /// Whether it comes from `descriptor`, and not from a bare pointer.
    pub has_descriptor: u32,
    pub descriptor: [u32; 4],
}

// SAFETY: it is integers and pointers, with no padding.
unsafe impl Growing for WaveliftBindingsInfo {}
// SAFETY: it is integers, with no padding.
unsafe impl Growing for WaveliftBuffer {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_bindings_new(out: *mut *mut WaveliftBindings) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || Ok(WaveliftBindings::default())) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_bindings_free(bindings: *mut WaveliftBindings) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(bindings) }
}

/// Evaluates the shader's plan for a dispatch, or gives `WAVELIFT_STATUS_MISMATCH`. It reads no code, and allocates
/// nothing once `bindings` has grown to the plan's size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_evaluate(
    shader: *const WaveliftShader,
    dispatch: *const WaveliftDispatch,
    bindings: *mut WaveliftBindings,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let (plan, WaveliftBindings(own, rest)) =
            (borrow(shader, "shader")?.0.plan(), borrow_mut(bindings, "bindings")?);
        rest.note(LentDispatch::new(dispatch)?.for_plans(|dispatch| plan.evaluate_into(dispatch, own)).err())
    })
}

/// Says what changed, as text with no terminator, if the last evaluation or lookup met a shader that did not serve its
/// dispatch. Otherwise it gives `WAVELIFT_STATUS_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_bindings_mismatch(
    bindings: *const WaveliftBindings,
    out: *mut WaveliftBytes,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        give(out, || {
            let mismatch = borrow(bindings, "bindings")?.1.mismatch.ok_or(Failure::quiet(WaveliftStatus::NotFound))?;
            Ok(mismatch.change.to_string().into())
        })
    })
}

/// The bindings of one module, among those that `wavelift_draw_evaluate` gave. They last until its next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_bindings_module(
    bindings: *const WaveliftBindings,
    index: u32,
    out: *mut *const WaveliftBindings,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { put(out, pick(borrow(bindings, "bindings")?.1.modules(), index, "module")?) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_bindings_info(
    bindings: *const WaveliftBindings,
    out: *mut WaveliftBindingsInfo,
) -> WaveliftStatus {
    let describe = |WaveliftBindings(bindings, _): &_| WaveliftBindingsInfo {
        struct_size: 0,
        buffer_count: bindings.resources.len() as u32,
        image_count: bindings.images.len() as u32,
        sampler_count: bindings.samplers.len() as u32,
        untraced_writes: bindings.untraced_writes.into(),
        push_constant_words: bindings.push_constants.len() as u32,
        parameter_words: bindings.parameters.len() as u32,
        reserved: 0,
        push_constants: bindings.push_constants.as_ptr(),
        parameters: bindings.parameters.as_ptr(),
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, describe(borrow(bindings, "bindings")?)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_bindings_buffer(
    bindings: *const WaveliftBindings,
    index: u32,
    out: *mut WaveliftBuffer,
) -> WaveliftStatus {
    let describe = |resource: &wavelift::Resource| WaveliftBuffer {
        struct_size: 0,
        usage: usage_flags(resource.usage),
        range: resource.range.clone().into(),
        padding: resource.padding,
        has_descriptor: resource.descriptor.is_some().into(),
        descriptor: resource.descriptor.unwrap_or_default(),
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, describe(pick(&borrow(bindings, "bindings")?.0.resources, index, "buffer")?)) })
}

/// Where guest memory lies on the device, for accesses that were not traced. It never changes.
pub struct WaveliftPageTable(Arc<PageTableSnapshot>);

/// A guest region and the device address of its first byte. All three numbers are multiples of 4.
#[repr(C)]
pub struct WaveliftMapping {
    pub range: WaveliftRange,
    pub device_address: u64,
}

/// What to upload for a page table.
#[repr(C)]
pub struct WaveliftPageTableInfo {
    pub struct_size: u32,
    pub reserved: u32,
    /// They last as long as the table.
    pub words: *const u32,
    pub word_count: usize,
    /// The size of the `WAVELIFT_BINDING_KIND_WRITTEN_PAGES` that goes with it.
    pub bitmap_words: usize,
}

// SAFETY: it is integers and a pointer, with no padding.
unsafe impl Growing for WaveliftPageTableInfo {}

/// Builds the table of some mappings. Where two overlap, the later one holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_page_table_new(
    mappings: *const WaveliftMapping,
    count: usize,
    out: *mut *mut WaveliftPageTable,
) -> WaveliftStatus {
    let build = |mappings: &[WaveliftMapping]| {
        let mut table = PageTable::new();
        for mapping in mappings {
            table.map(mapping.range.into(), mapping.device_address).map_err(Failure::invalid)?;
        }
        Ok(WaveliftPageTable(table.snapshot().clone()))
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || build(items(mappings, count, "mappings")?)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_page_table_free(table: *mut WaveliftPageTable) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(table) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_page_table_info(
    table: *const WaveliftPageTable,
    out: *mut WaveliftPageTableInfo,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let table = &borrow(table, "table")?.0;
        let (words, word_count, bitmap_words) = (table.words().as_ptr(), table.words().len(), table.bitmap_words());
        fill(out, WaveliftPageTableInfo { struct_size: 0, reserved: 0, words, word_count, bitmap_words })
    })
}

/// Calls `visit` for each page that the table's bitmap marks, in order, cut to its region.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_page_table_written(
    table: *const WaveliftPageTable,
    bitmap: *const u32,
    bitmap_words: usize,
    visit: Option<unsafe extern "C" fn(user: *mut c_void, address: u64, size: u64)>,
    user: *mut c_void,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let (table, visit) = (&borrow(table, "table")?.0, visit.ok_or_else(|| Failure::invalid("`visit` is null"))?);
        let pages = table.written(items(bitmap, bitmap_words, "bitmap")?);
        pages.for_each(|page| visit(user, page.start, page.end - page.start));
        Ok(())
    })
}
