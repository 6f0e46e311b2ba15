//! The list of modules that a guest's draw translates to.

use wavelift::schedule::{drawn_topology, first_drawn};
use wavelift::{AsGuest, Dispatch, DrawShader, Guest, Interface, Topology};

use crate::abi::{Growing, borrow, borrow_mut, create, fill, free, items, pick};
use crate::cache::WaveliftCache;
use crate::error::{Result, WaveliftStatus, guard};
use crate::guest::{LentDispatch, WaveliftDispatch};
use crate::host::WaveliftHost;
use crate::launch::WaveliftLaunch;
use crate::options::WaveliftOptions;
use crate::plan::WaveliftBindings;
use crate::shader::{WaveliftShader, read_settings};
use crate::stages::WaveliftStage;

/// The modules of a draw, in the pipeline's order.
pub struct WaveliftDraw(pub Vec<DrawShader>);

impl WaveliftDraw {
    pub fn interfaces(&self) -> Vec<&Interface> {
        self.0.iter().map(|module| module.shader.interface()).collect()
    }
}

/// What a draw translated to.
#[repr(C)]
pub struct WaveliftDrawInfo {
    pub struct_size: u32,
    /// For `wavelift_draw_module`.
    pub module_count: u32,
    /// The first module of the pipeline that draws. Each compute shader before it is a pipeline, and so are a vertex
    /// shader and the next two, which capture patches.
    pub first_drawn: u32,
    /// Whether that pipeline has `topology` in place of the draw's own, with no restart and with patches of one vertex.
    pub has_topology: u32,
    /// A `VkPrimitiveTopology`.
    pub topology: u32,
}

/// One of a draw's modules.
#[repr(C)]
pub struct WaveliftDrawModule {
    pub struct_size: u32,
    /// The `WaveliftStage` that it is in the host's pipeline.
    pub stage: u32,
    /// An ordinary shader. It lasts as long as the draw, which frees it.
    pub shader: *const WaveliftShader,
    /// The index of the launch that it comes from. Evaluate its plan with that launch's dispatch.
    pub source: u32,
    pub reserved: u32,
}

// SAFETY: it is words, with no padding.
unsafe impl Growing for WaveliftDrawInfo {}
// SAFETY: it is integers and a pointer, with no padding.
unsafe impl Growing for WaveliftDrawModule {}

/// Lends the stages of a caller's draw to `body`.
pub unsafe fn with_stages<T>(
    launches: *const *const WaveliftLaunch,
    dispatches: *const *const WaveliftDispatch,
    count: usize,
    body: impl FnOnce(&[(&dyn Guest, Dispatch<'_>)]) -> Result<T>,
) -> Result<T> {
    // SAFETY: the caller keeps the header's rules.
    let given = unsafe {
        let given = items(launches, count, "launches")?.iter().zip(items(dispatches, count, "dispatches")?);
        let given = given.map(|(&launch, &dispatch)| Ok((borrow(launch, "launch")?, LentDispatch::new(dispatch)?)));
        given.collect::<Result<Vec<_>>>()?
    };
    body(&Vec::from_iter(given.iter().map(|(launch, lent)| (launch.as_guest(), lent.get()))))
}

/// Translates the `count` stages of a guest's draw, each a launch and a dispatch, in the pipeline's order. A stage may
/// become several modules. Each is told what the one before it exports, and has the sets and push constants that
/// `wavelift_options_for_stage` gives, in place of those of `options`. `options` and `cache` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_translate_draw(
    launches: *const *const WaveliftLaunch,
    dispatches: *const *const WaveliftDispatch,
    count: usize,
    host: *const WaveliftHost,
    options: *const WaveliftOptions,
    cache: *const WaveliftCache,
    out: *mut *mut WaveliftDraw,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        create(out, || {
            let (host, options, cache) = read_settings(host, options, cache)?;
            with_stages(launches, dispatches, count, |stages| {
                Ok(WaveliftDraw(cache.translate_draw(stages, &host, &options)?))
            })
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_draw_free(draw: *mut WaveliftDraw) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(draw) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_draw_info(draw: *const WaveliftDraw, out: *mut WaveliftDrawInfo) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let shaders = borrow(draw, "draw")?.interfaces();
        let (module_count, first_drawn) =
            (shaders.len() as u32, first_drawn(shaders.iter().map(|it| it.stage.role())) as u32);
        let topology =
            drawn_topology(&shaders).and_then(|own| (0..).find(|&number| Topology::numbered(number, 1) == Some(own)));
        let (has_topology, topology) = (topology.is_some().into(), topology.unwrap_or(0));
        fill(out, WaveliftDrawInfo { struct_size: 0, module_count, first_drawn, has_topology, topology })
    })
}

/// One of a draw's modules, in the pipeline's order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_draw_module(
    draw: *const WaveliftDraw,
    index: u32,
    out: *mut WaveliftDrawModule,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let DrawShader { stage: source, shader, .. } = pick(&borrow(draw, "draw")?.0, index, "module")?;
        let (stage, shader) = (WaveliftStage::of(shader.role()) as u32, WaveliftShader::lend(shader));
        fill(out, WaveliftDrawModule { struct_size: 0, stage, shader, source: *source as u32, reserved: 0 })
    })
}

/// Evaluates the plan of every module, given the dispatches of the draw's `count` stages, or gives
/// `WAVELIFT_STATUS_MISMATCH`. `wavelift_bindings_module` then has each module's bindings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_draw_evaluate(
    draw: *const WaveliftDraw,
    dispatches: *const *const WaveliftDispatch,
    count: usize,
    bindings: *mut WaveliftBindings,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let (modules, dispatches) = (&borrow(draw, "draw")?.0, items(dispatches, count, "dispatches")?);
        let (findings, mut mismatch) = (&mut borrow_mut(bindings, "bindings")?.1, None);
        for (module, WaveliftBindings(own, _)) in modules.iter().zip(findings.resize_modules(modules.len())) {
            let lent = LentDispatch::new(*pick(dispatches, module.stage as u32, "dispatch")?)?;
            mismatch = mismatch.or_else(|| lent.for_plans(|it| module.shader.plan().evaluate_into(it, own)).err());
        }
        findings.note(mismatch)
    })
}
