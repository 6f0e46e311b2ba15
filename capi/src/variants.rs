//! The table of an emulator's translations, found by a shader's address.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use wavelift::vulkan::PipelineCache;
use wavelift::{AsGuest, Cache, HostProfile, Recipe, Role, Shader, Variant, Variants};

use crate::abi::{Growing, borrow, borrow_mut, create, fill, free, read};
use crate::cache::WaveliftCache;
use crate::device::{WaveliftDevice, WaveliftPipeline};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::guest::{LentDispatch, WaveliftDispatch, WaveliftRange};
use crate::host::WaveliftHost;
use crate::launch::WaveliftLaunch;
use crate::options::WaveliftOptions;
use crate::plan::WaveliftBindings;
use crate::shader::{WaveliftShader, read_cache, read_options};

/// Each shader's translations, with their pipelines. An address keeps its newest 64.
pub struct WaveliftVariants {
    table: Variants<WaveliftLaunch, Compiled>,
    host: HostProfile,
    cache: Cache,
    pipelines: Option<Arc<PipelineCache>>,
    setup: WaveliftVariantsSetup,
}

/// How a table makes its variants. It needs `device` or `host`, and all else may be null or 0.
#[repr(C)]
pub struct WaveliftVariantsSetup {
    pub struct_size: u32,
    /// Whether the cache keeps the recipe of each new variant, for `wavelift_cache_rebuild`. Recording one takes as long
    /// as a translation.
    pub keeps_recipes: u32,
    /// With a device, each compute shader gets a pipeline for the recorder, and `host` is ignored.
    pub device: *const WaveliftDevice,
    pub host: *const WaveliftHost,
    pub cache: *const WaveliftCache,
    /// The first argument of each callback. The table keeps all three until it and its variants are gone.
    pub user: *mut c_void,
    /// Makes something of your own for a new variant, such as a pipeline, and returns whether it could.
    pub compile: Option<
        unsafe extern "C" fn(user: *mut c_void, shader: *const WaveliftShader, compiled: *mut *mut c_void) -> u32,
    >,
    /// Is given that once the variant is gone, on the thread that let go of it last. Frames in flight may still use it.
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void, compiled: *mut c_void)>,
}

/// One translation. The bindings of the lookup keep it until their next lookup, or until they are freed.
#[repr(C)]
pub struct WaveliftVariant {
    pub struct_size: u32,
    pub reserved: u32,
    pub shader: *const WaveliftShader,
    /// It is null unless the table has a device and this is a compute shader.
    pub pipeline: *const WaveliftPipeline,
    /// What `compile` made.
    pub compiled: *mut c_void,
}

// SAFETY: it is integers and pointers that may be null, with no padding.
unsafe impl Growing for WaveliftVariantsSetup {}
// SAFETY: as above.
unsafe impl Growing for WaveliftVariant {}

pub type KeptVariant = Arc<Variant<WaveliftLaunch, Compiled>>;

pub struct Compiled {
    pipeline: Option<WaveliftPipeline>,
    own: *mut c_void,
    user: *mut c_void,
    destroy: Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>,
}

impl Drop for Compiled {
    fn drop(&mut self) {
        // SAFETY: the callback is valid for as long as a variant is.
        self.destroy.into_iter().for_each(|destroy| unsafe { destroy(self.user, self.own) });
    }
}

impl WaveliftVariants {
    fn compile(&self, shader: &Shader) -> Result<Compiled> {
        let pipelines = self.pipelines.as_ref().filter(|_| shader.role() == Role::Compute);
        let pipeline = pipelines.map(|pipelines| pipelines.compile(shader)).transpose()?.map(WaveliftPipeline::from);
        let (WaveliftVariantsSetup { user, compile, destroy, .. }, mut own) = (&self.setup, ptr::null_mut());
        // SAFETY: the callback is valid for as long as the table is.
        if compile.is_some_and(|compile| unsafe { compile(*user, WaveliftShader::lend(shader), &mut own) } == 0) {
            return Err(Failure::new(WaveliftStatus::Callback, "`compile` failed"));
        }
        Ok(Compiled { pipeline, own, user: *user, destroy: compile.and(*destroy) })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_variants_new(
    setup: *const WaveliftVariantsSetup,
    out: *mut *mut WaveliftVariants,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        create(out, || {
            let setup = read(setup, "setup")?;
            let (device, cache) = (setup.device.as_ref(), read_cache(setup.cache));
            let host = match device {
                Some(device) => device.device.profile().clone(),
                None => read(setup.host, "host")?.to_rust()?,
            };
            let pipelines = device.map(|device| device.pipelines.clone());
            Ok(WaveliftVariants { table: Variants::new(host.clone(), cache.clone()), host, cache, pipelines, setup })
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_variants_free(variants: *mut WaveliftVariants) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(variants) }
}

/// Finds the variant that serves a dispatch, with its plan evaluated into `bindings`, or gives
/// `WAVELIFT_STATUS_NOT_FOUND`. It compares launches by what they hold, and reads no code. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_variants_find(
    variants: *const WaveliftVariants,
    launch: *const WaveliftLaunch,
    dispatch: *const WaveliftDispatch,
    options: *const WaveliftOptions,
    bindings: *mut WaveliftBindings,
    out: *mut WaveliftVariant,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let (table, launch) = (&borrow(variants, "variants")?.table, borrow(launch, "launch")?);
        let (options, WaveliftBindings(own, rest)) = (read_options(options)?, borrow_mut(bindings, "bindings")?);
        LentDispatch::new(dispatch)?.for_plans(|dispatch| {
            rest.variant = table.find(launch, &options, dispatch, own);
            rest.mismatch = rest.variant.is_none().then(|| table.mismatch(launch, &options, dispatch)).flatten();
        });
        fill(out, describe(rest.variant.as_ref().ok_or(Failure::quiet(WaveliftStatus::NotFound))?))
    })
}

/// The same, but where there is none it translates, compiles and keeps one. `wavelift_bindings_mismatch` then says why
/// an earlier one did not serve. A refusal is not kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_variants_find_or_translate(
    variants: *const WaveliftVariants,
    launch: *const WaveliftLaunch,
    dispatch: *const WaveliftDispatch,
    options: *const WaveliftOptions,
    bindings: *mut WaveliftBindings,
    out: *mut WaveliftVariant,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    match unsafe { wavelift_variants_find(variants, launch, dispatch, options, bindings, out) } {
        // SAFETY: as above, and the lookup has refused null pointers.
        WaveliftStatus::NotFound => guard(|| unsafe {
            let (variants, launch, WaveliftBindings(own, rest)) = (&*variants, &*launch, &mut *bindings);
            let (lent, options) = (LentDispatch::new(dispatch)?, read_options(options)?);
            let (dispatch, compile) = (lent.get(), |shader: &Shader| variants.compile(shader));
            let variant = variants.table.find_or_translate(launch, &options, &dispatch, own, compile)?;
            if variants.setup.keeps_recipes != 0 {
                let recipe =
                    Recipe::of_shader(launch.as_guest(), &dispatch, &variants.host, variant.translated_with())?;
                variants.cache.keep(&recipe, [variant.shader()]);
            }
            fill(out, describe(rest.variant.insert(variant)))
        }),
        status => status,
    }
}

fn describe(variant: &KeptVariant) -> WaveliftVariant {
    let (shader, Compiled { pipeline, own, .. }) = (WaveliftShader::lend(variant.shader()), variant.compiled());
    let pipeline = pipeline.as_ref().map_or(ptr::null(), ptr::from_ref);
    WaveliftVariant { struct_size: 0, reserved: 0, shader, pipeline, compiled: *own }
}

/// Forgets each variant that has code in `range`. Call it once that has been overwritten or unmapped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_variants_invalidate(
    variants: *const WaveliftVariants,
    range: WaveliftRange,
) -> WaveliftStatus {
    guard(|| {
        // SAFETY: the caller keeps the header's rules.
        unsafe { borrow(variants, "variants") }?.table.invalidate(range.into());
        Ok(())
    })
}
