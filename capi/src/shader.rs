//! Translation, and what a shader's pipeline needs.

use wavelift::{AsGuest, BindingKind, Cache, Extent, HostProfile, Options, Shader};

use crate::abi::{Growing, WaveliftBytes, borrow, create, fill, free, give, items, pick, put, read};
use crate::cache::WaveliftCache;
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::guest::{WaveliftDispatch, WaveliftRange, with_dispatch};
use crate::host::WaveliftHost;
use crate::launch::WaveliftLaunch;
use crate::options::WaveliftOptions;
use crate::stages::WaveliftStage;

/// A translated shader, with its resource plan.
// cbindgen does not look inside `cfg_attr`, so the type stays opaque.
#[cfg_attr(true, repr(transparent))]
pub struct WaveliftShader(pub Shader);

impl WaveliftShader {
    /// A handle to a shader that something else owns.
    pub fn lend(shader: &Shader) -> *const Self {
        std::ptr::from_ref(shader).cast()
    }
}

/// What a shader's pipeline needs.
#[repr(C)]
pub struct WaveliftShaderInfo {
    pub struct_size: u32,
    pub spirv_words: u32,
    /// The module, whose entry point is `main`. It lasts as long as the shader.
    pub spirv: *const u32,
    /// For `wavelift_shader_binding`.
    pub binding_count: u32,
    /// For `wavelift_shader_code_range`.
    pub code_range_count: u32,
    /// The bytes of push constants that it declares.
    pub push_constant_offset: u32,
    pub push_constant_size: u32,
    /// Unless 0, the pipeline needs full subgroups of this size.
    pub subgroup_size: u32,
    /// Whether it can write through the page table, and so outside its written buffers.
    pub paged_writes: u32,
    /// Unless 0, shared memory lies in a buffer, with a slice of this size for each host workgroup. Three words then
    /// steer the shader: its first push constants or, if it has none, its first parameters.
    pub spill_slice_bytes: u32,
    /// If 0, those words are added to the workgroup id, so that a grid can run in parts. If 1, any number of workgroups
    /// along x take the guest's in turn, and the first word is the index of the counts in their buffer.
    pub spill_pooled: u32,
    /// Whether it indexes the heaps of `VK_EXT_descriptor_heap`.
    pub uses_heap: u32,
    /// With `heap_stride`, its heap layout, as `wavelift_heap_stride` takes it.
    pub heap_acceleration_structures: u32,
    pub heap_stride: u32,
    /// A `WaveliftStage`.
    pub stage: u32,
    /// Whether a grid past the host's limits can run in parts. The shader then adds `first_group_words` words, for x, y
    /// and z, to its workgroup's id: its first push constants or, if it has none, its first parameters.
    pub runs_in_parts: u32,
    pub first_group_words: u32,
    /// Whether its atomics on buffers take a lock that only its own dispatch knows. A barrier must then part it from
    /// other dispatches with atomics on the same words.
    pub locks_atomics: u32,
    /// Whether it is a compute or pixel shader that can change nothing. A null descriptor often makes one.
    pub has_no_effect: u32,
}

/// What a binding holds. A later release adds a kind only for shaders that this one refuses, or under a new option.
#[repr(u32)]
pub enum WaveliftBindingKind {
    /// The plan's buffer of this index.
    Buffer = 0,
    /// The plan's image of this index.
    Image = 1,
    /// The plan's sampler of this index.
    Sampler = 2,
    /// The plan's parameters.
    Parameters = 3,
    /// `WAVELIFT_FAULT_WORDS` zeros, for `wavelift_check_faults` afterwards.
    Faults = 4,
    /// The words of a `WaveliftPageTable`.
    PageTable = 5,
    /// Its bitmap, which starts as zeros, for `wavelift_page_table_written` afterwards.
    WrittenPages = 6,
    /// `WAVELIFT_PERSISTENT_BYTES` of GDS, which the caller keeps between dispatches.
    Persistent = 7,
    /// The slices of spilled shared memory.
    SharedSlices = 8,
    /// The three group counts of a pooled shader.
    GroupCounts = 9,
    /// What `wavelift_descriptor_table` gave.
    DescriptorTable = 10,
    /// `WAVELIFT_MISS_WORDS` zeros, where the shader lists the keys that the table lacks.
    Misses = 11,
    /// With descriptor indexing, an array of the heap's descriptors of one type, by slot.
    Array = 12,
    /// The scratch of a draw that runs as groups.
    DrawScratch = 13,
    /// The indices that such a draw's schedule gives.
    DrawIndices = 14,
}

/// The bytes of GDS.
pub const WAVELIFT_PERSISTENT_BYTES: u32 = 65536;
const _: () = assert!(WAVELIFT_PERSISTENT_BYTES == wavelift::PERSISTENT_BYTES);

/// One binding that a module declares.
#[repr(C)]
pub struct WaveliftBinding {
    pub struct_size: u32,
    pub set: u32,
    pub binding: u32,
    /// A `VkDescriptorType`.
    pub descriptor_type: u32,
    /// A `WaveliftBindingKind`.
    pub kind: u32,
    /// Which of the plan's buffers, images or samplers it is.
    pub index: u32,
}

/// How far a shader reaches into one of the plan's buffers.
#[repr(C)]
pub struct WaveliftExtent {
    pub struct_size: u32,
    /// Whether translation proves that no access ends past `bytes` from the buffer's start.
    pub is_bounded: u32,
    pub bytes: u32,
    /// The furthest that an access ends, counting only the constant in its offset. Where the rest is an index times a
    /// stride, that is how much of a record the shader uses.
    pub record_bytes: u32,
}

// SAFETY: it is words, with no padding.
unsafe impl Growing for WaveliftExtent {}
// SAFETY: it is integers and a pointer, with no padding.
unsafe impl Growing for WaveliftShaderInfo {}
// SAFETY: it is words, with no padding.
unsafe impl Growing for WaveliftBinding {}

fn classify(kind: BindingKind) -> Result<(WaveliftBindingKind, u32)> {
    use WaveliftBindingKind as Kind;
    Ok(match kind {
        BindingKind::Resource(index) | BindingKind::Constants(index) => (Kind::Buffer, index),
        BindingKind::SampledImage(index) | BindingKind::StorageImage(index) => (Kind::Image, index),
        BindingKind::Sampler(index) => (Kind::Sampler, index),
        BindingKind::Parameters => (Kind::Parameters, 0),
        BindingKind::Faults => (Kind::Faults, 0),
        BindingKind::PageTable => (Kind::PageTable, 0),
        BindingKind::WrittenPages => (Kind::WrittenPages, 0),
        BindingKind::Persistent => (Kind::Persistent, 0),
        BindingKind::SharedSlices => (Kind::SharedSlices, 0),
        BindingKind::GroupCounts => (Kind::GroupCounts, 0),
        BindingKind::DescriptorTable => (Kind::DescriptorTable, 0),
        BindingKind::Misses => (Kind::Misses, 0),
        BindingKind::DrawScratch => (Kind::DrawScratch, 0),
        BindingKind::DrawIndices => (Kind::DrawIndices, 0),
        _ if kind.is_array() => (Kind::Array, 0),
        _ => return Err(Failure::new(WaveliftStatus::Internal, format!("the C API has no name for {kind:?}"))),
    })
}

/// Reads what every translation is given. `options` and `cache` may be null.
pub unsafe fn read_settings(
    host: *const WaveliftHost,
    options: *const WaveliftOptions,
    cache: *const WaveliftCache,
) -> Result<(HostProfile, Options, Cache)> {
    // SAFETY: the caller keeps the header's rules.
    unsafe { Ok((read(host, "host")?.to_rust()?, read_options(options)?, read_cache(cache))) }
}

pub unsafe fn read_options(options: *const WaveliftOptions) -> Result<Options> {
    // SAFETY: the caller keeps the header's rules.
    if options.is_null() { Ok(Options::default()) } else { unsafe { read(options, "options") }?.to_rust() }
}

pub unsafe fn read_cache(cache: *const WaveliftCache) -> Cache {
    // SAFETY: the caller keeps the header's rules.
    unsafe { cache.as_ref() }.map_or_else(Cache::off, |cache| cache.0.clone())
}

/// Translates the shader at `dispatch->entry`. The result serves this dispatch, and every other at the same code for
/// which `wavelift_shader_evaluate` succeeds. `options` may be null for the defaults, and `cache` for none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_translate(
    launch: *const WaveliftLaunch,
    dispatch: *const WaveliftDispatch,
    host: *const WaveliftHost,
    options: *const WaveliftOptions,
    cache: *const WaveliftCache,
    out: *mut *mut WaveliftShader,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        create(out, || {
            let (launch, (host, options, cache)) = (borrow(launch, "launch")?, read_settings(host, options, cache)?);
            with_dispatch(dispatch, |dispatch| {
                Ok(WaveliftShader(cache.translate(launch.as_guest(), dispatch, &host, &options)?))
            })
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_free(shader: *mut WaveliftShader) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(shader) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_info(
    shader: *const WaveliftShader,
    out: *mut WaveliftShaderInfo,
) -> WaveliftStatus {
    let describe = |WaveliftShader(shader): &_| {
        let interface = shader.interface();
        WaveliftShaderInfo {
            struct_size: 0,
            spirv_words: shader.spirv().len() as u32,
            spirv: shader.spirv().as_ptr(),
            binding_count: interface.bindings.len() as u32,
            code_range_count: shader.code_ranges(0).count() as u32,
            push_constant_offset: interface.push_constants.start,
            push_constant_size: interface.push_constants.len() as u32,
            subgroup_size: interface.subgroup_size.unwrap_or(0),
            paged_writes: interface.paged_writes.into(),
            spill_slice_bytes: interface.spill.map_or(0, |spill| spill.slice_bytes),
            spill_pooled: interface.spill.is_some_and(|spill| spill.pooled).into(),
            uses_heap: interface.heap.is_some().into(),
            heap_acceleration_structures: interface.heap.is_some_and(|heap| heap.acceleration_structures).into(),
            heap_stride: interface.heap.and_then(|heap| heap.explicit_stride).unwrap_or(0),
            stage: WaveliftStage::of(shader.role()) as u32,
            locks_atomics: interface.locks_atomics.into(),
            has_no_effect: shader.has_no_effect().into(),
            runs_in_parts: interface.first_group_words.is_some().into(),
            first_group_words: interface.first_group_words.unwrap_or(0),
        }
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, describe(borrow(shader, "shader")?)) })
}

/// One of the bindings that the module declares, hidden ones too, in order of set and number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_binding(
    shader: *const WaveliftShader,
    index: u32,
    out: *mut WaveliftBinding,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let found = pick(&borrow(shader, "shader")?.0.interface().bindings, index, "binding")?;
        let ((kind, index), descriptor_type) = (classify(found.kind)?, found.kind.descriptor_type() as u32);
        let (set, binding) = (found.set, found.binding);
        fill(out, WaveliftBinding { struct_size: 0, set, binding, descriptor_type, kind: kind as u32, index })
    })
}

/// The extent of the plan's buffer with this index. A shader that the first release stored has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_extent(
    shader: *const WaveliftShader,
    index: u32,
    out: *mut WaveliftExtent,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let Extent { bytes, record_bytes, .. } =
            *pick(&borrow(shader, "shader")?.0.interface().extents, index, "extent")?;
        let (is_bounded, bytes) = (bytes.is_some().into(), bytes.unwrap_or(0));
        fill(out, WaveliftExtent { struct_size: 0, is_bounded, bytes, record_bytes })
    })
}

/// One run of the guest code that was translated, if the shader starts at `entry`. Free the shader when any changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_code_range(
    shader: *const WaveliftShader,
    entry: u64,
    index: u32,
    out: *mut WaveliftRange,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { put(out, pick(borrow(shader, "shader")?.0.code_ranges(entry), index, "code range")?.into()) })
}

/// The paths that translation took and why, as lines of text with no terminator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_report(
    shader: *const WaveliftShader,
    out: *mut WaveliftBytes,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { give(out, || Ok(borrow(shader, "shader")?.0.report().to_string().into())) })
}

/// The whole shader, in a form that this release and every later one can open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_to_bytes(
    shader: *const WaveliftShader,
    out: *mut WaveliftBytes,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { give(out, || Ok(borrow(shader, "shader")?.0.to_bytes())) })
}

/// Opens what `wavelift_shader_to_bytes` gave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_shader_from_bytes(
    data: *const u8,
    size: usize,
    out: *mut *mut WaveliftShader,
) -> WaveliftStatus {
    let open = |bytes| Shader::from_bytes(bytes).map_err(|error| Failure::new(WaveliftStatus::Format, error));
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || open(items(data, size, "data")?).map(WaveliftShader)) })
}
