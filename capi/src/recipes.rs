//! Recipes, and building all that a cache keeps at boot.

use std::ffi::{c_char, c_void};
use std::ops::ControlFlow;
use std::ptr;

use wavelift::{AsGuest, DrawShader, Progress, Recipe};

use crate::abi::{Growing, WaveliftBytes, borrow, borrow_mut, c_string, create, free, give, items, read};
use crate::cache::WaveliftCache;
use crate::draw::{WaveliftDraw, with_stages};
use crate::error::{Failure, WaveliftStatus, guard};
use crate::extensions::offered;
use crate::guest::{WaveliftDispatch, with_dispatch};
use crate::host::WaveliftHost;
use crate::launch::WaveliftLaunch;
use crate::options::WaveliftOptions;
use crate::shader::{WaveliftShader, read_settings};

/// All that the translation of a shader or a draw reads. Any thread can translate it with no guest memory, and so can a
/// later release and another GPU. It holds the game's code.
pub struct WaveliftRecipe(Recipe);

/// A recipe that has been translated at boot. The pointers last until the callback returns.
#[repr(C)]
pub struct WaveliftRebuilt {
    pub struct_size: u32,
    pub reserved: u32,
    /// One of these two is null, as the recipe is of a shader or of a draw.
    pub shader: *const WaveliftShader,
    pub draw: *const WaveliftDraw,
    /// The bytes of your own that the recipe was given.
    pub state: *const u8,
    pub state_size: usize,
}

/// How to build at boot. Each callback may be null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct WaveliftRebuild {
    pub struct_size: u32,
    /// With 0, there is one for each core.
    pub threads: u32,
    /// The first argument of each callback.
    pub user: *mut c_void,
    /// Compiles one recipe's pipeline, and returns whether it could. It runs on several threads at once.
    pub compile: Option<unsafe extern "C" fn(user: *mut c_void, rebuilt: *const WaveliftRebuilt) -> u32>,
    /// Runs on the calling thread, at the start and after each recipe, and returns whether to go on. `failure` is null,
    /// or says why that recipe could not be built.
    pub progress: Option<unsafe extern "C" fn(user: *mut c_void, done: u32, total: u32, failure: *const c_char) -> u32>,
}

// SAFETY: it is integers and pointers that may be null, with no padding.
unsafe impl Growing for WaveliftRebuild {}
// SAFETY: the caller promises that `compile` may run on several threads.
unsafe impl Sync for WaveliftRebuild {}

impl WaveliftRebuild {
    fn compile(&self, recipe: &Recipe, modules: &[DrawShader]) -> bool {
        let Some(compile) = self.compile else { return true };
        let (draw, state) = (recipe.is_draw().then(|| WaveliftDraw(modules.into())), recipe.state());
        let rebuilt = WaveliftRebuilt {
            struct_size: size_of::<WaveliftRebuilt>() as u32,
            reserved: 0,
            shader: if draw.is_some() { ptr::null() } else { WaveliftShader::lend(&modules[0].shader) },
            draw: draw.as_ref().map_or(ptr::null(), ptr::from_ref),
            state: state.as_ptr(),
            state_size: state.len(),
        };
        // SAFETY: the callback is valid.
        unsafe { compile(self.user, &rebuilt) != 0 }
    }

    fn goes_on(&self, progress: &Progress, failure: Option<&String>) -> bool {
        let (done, total, failure) = (progress.done as u32, progress.total as u32, failure.map(|it| c_string(it)));
        let failure = failure.as_ref().map_or(ptr::null(), |text| text.as_ptr());
        // SAFETY: the callback is valid.
        self.progress.is_none_or(|tell| unsafe { tell(self.user, done, total, failure) } != 0)
    }
}

/// Records what `wavelift_translate` reads, which takes as long as a translation. A shader that is refused is recorded
/// too. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recipe_of_shader(
    launch: *const WaveliftLaunch,
    dispatch: *const WaveliftDispatch,
    host: *const WaveliftHost,
    options: *const WaveliftOptions,
    out: *mut *mut WaveliftRecipe,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        create(out, || {
            let (guest, (host, options, _)) =
                (borrow(launch, "launch")?.as_guest(), read_settings(host, options, ptr::null())?);
            with_dispatch(dispatch, |dispatch| Ok(WaveliftRecipe(Recipe::of_shader(guest, dispatch, &host, &options)?)))
        })
    })
}

/// The same for `wavelift_translate_draw`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recipe_of_draw(
    launches: *const *const WaveliftLaunch,
    dispatches: *const *const WaveliftDispatch,
    count: usize,
    host: *const WaveliftHost,
    options: *const WaveliftOptions,
    out: *mut *mut WaveliftRecipe,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        create(out, || {
            let (host, options, _) = read_settings(host, options, ptr::null())?;
            with_stages(launches, dispatches, count, |stages| {
                Ok(WaveliftRecipe(Recipe::of_draw(stages, &host, &options)?))
            })
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recipe_free(recipe: *mut WaveliftRecipe) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(recipe) }
}

/// Gives a recipe bytes of your own, such as the fixed-function state that its pipeline needs at boot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recipe_set_state(
    recipe: *mut WaveliftRecipe,
    state: *const u8,
    size: usize,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let WaveliftRecipe(recipe) = borrow_mut(recipe, "recipe")?;
        *recipe = recipe.clone().with_state(items(state, size, "state")?);
        Ok(())
    })
}

/// Translates a recipe. That of one shader gives one module. Unless `cache` is null, it keeps the recipe for
/// `wavelift_cache_rebuild`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recipe_translate(
    recipe: *const WaveliftRecipe,
    host: *const WaveliftHost,
    cache: *const WaveliftCache,
    out: *mut *mut WaveliftDraw,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        create(out, || {
            let (recipe, (host, _, cache)) = (&borrow(recipe, "recipe")?.0, read_settings(host, ptr::null(), cache)?);
            let modules = recipe.translate(&cache, &host, &offered())?;
            cache.keep(recipe, modules.iter().map(|module| &module.shader));
            Ok(WaveliftDraw(modules))
        })
    })
}

/// The whole recipe, in a form that this release and every later one can open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recipe_to_bytes(
    recipe: *const WaveliftRecipe,
    out: *mut WaveliftBytes,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { give(out, || Ok(borrow(recipe, "recipe")?.0.to_bytes())) })
}

/// Opens what `wavelift_recipe_to_bytes` gave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recipe_from_bytes(
    data: *const u8,
    size: usize,
    out: *mut *mut WaveliftRecipe,
) -> WaveliftStatus {
    let open = |bytes| Recipe::from_bytes(bytes).map_err(|error| Failure::new(WaveliftStatus::Format, error));
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || open(items(data, size, "data")?).map(WaveliftRecipe)) })
}

/// Translates every recipe that a cache keeps, and hands each to `compile`. The modules go into the cache too. It works
/// after an upgrade of the library and on another GPU. A recipe that fails is only reported to `progress`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_cache_rebuild(
    cache: *const WaveliftCache,
    host: *const WaveliftHost,
    rebuild: *const WaveliftRebuild,
) -> WaveliftStatus {
    guard(|| {
        // SAFETY: the caller keeps the header's rules.
        let (cache, host, rebuild) =
            unsafe { (&borrow(cache, "cache")?.0, read(host, "host")?.to_rust()?, &read(rebuild, "rebuild")?) };
        let mut reported = 0;
        let progress = |progress: &Progress| {
            let failure = progress.failures.get(std::mem::replace(&mut reported, progress.failures.len()));
            if rebuild.goes_on(progress, failure) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let compile = |recipe: &Recipe, modules: &[DrawShader]| {
            rebuild.compile(recipe, modules).then_some(()).ok_or_else(|| "`compile` failed".into())
        };
        cache.rebuild(&host, &offered(), rebuild.threads as usize, compile, progress);
        Ok(())
    })
}
