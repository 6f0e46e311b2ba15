//! Chooses a module's float controls, one denormal mode and one rounding direction for each width.
//!
//! The denormal mode is the one that most operations ask for, if the host offers it. `floats` corrects the others.

use rspirv::spirv::{Capability, ExecutionMode};
use rustc_hash::FxHashMap;
use wavelift_primitives::Slot;

use super::rare::RarePaths;
use super::runs::Runs;
use super::visible::Visible;
use super::{Routine, is_zero_or_unit};
use crate::host::{Denormals, FloatControls, HostProfile};
use crate::ir::{Inst, Ir, Kind, Program};
use crate::spirv::module::{Id, Module, Scalar};
use crate::{Class, Op, Type};

/// The most f32 and f64 operations of a module that get code to keep denormals. Drivers take minutes to compile more.
const MAX_KEEPING: [u32; 2] = [2048, 1024];
/// Where only fmas need that code, the most that get it. In a module with more, a tiny fma is a product and a sum.
const MAX_KEEPING_FMAS: u32 = 384;

/// How the host's arithmetic of one width behaves in this module.
#[derive(Clone, Copy)]
pub(in crate::spirv) struct Environment {
    /// `Unknown`, `Flushed` or `Kept`.
    denormals: Denormals,
    /// Whether the module declares that.
    is_declared: bool,
    /// Whether a minimum, a maximum or a rounding to a whole number may keep what other operations flush.
    pub spares_selections: bool,
    /// Whether `Fma`, comparisons and magnitudes flush what other operations keep.
    pub flushes_fma: bool,
    /// Whether an fma that meets a denormal is computed unfused, so that it needs no branch.
    pub splits_tiny_fmas: bool,
    declares_nearest: bool,
    pub toward_zero: bool,
    /// Whether more operations keep denormals than `MAX_KEEPING`, so that they get the host's.
    is_over_limit: bool,
    pub controls: FloatControls,
}

impl Environment {
    fn choose(controls: FloatControls, wanted: Option<Denormals>, is_compute: bool) -> Self {
        let undeclared = match controls.denormals {
            Denormals::KeptInCompute if is_compute => Denormals::Kept,
            Denormals::KeptInCompute => Denormals::Unknown,
            Denormals::FlushedInArithmetic => Denormals::Flushed,
            denormals => denormals,
        };
        let declared = match wanted {
            Some(Denormals::Flushed) if controls.can_flush => wanted,
            Some(Denormals::Flushed) if undeclared == Denormals::Flushed => None,
            Some(_) if controls.can_preserve => Some(Denormals::Kept),
            _ => None,
        };
        let is_partial = declared.is_none() && controls.denormals == Denormals::FlushedInArithmetic;
        let flushes_fma = is_partial && controls.rounds_to_nearest && wanted == Some(Denormals::Kept);
        Self {
            denormals: if flushes_fma { Denormals::Kept } else { declared.unwrap_or(undeclared) },
            is_declared: declared.is_some(),
            spares_selections: is_partial && !flushes_fma,
            flushes_fma,
            splits_tiny_fmas: false,
            declares_nearest: controls.rounds_to_nearest && (!is_partial || flushes_fma),
            toward_zero: false,
            is_over_limit: false,
            controls,
        }
    }

    /// Whether its denormals serve for a control word.
    #[inline]
    pub fn matches(&self, control: u64) -> bool {
        if control & Op::FLUSH != 0 {
            self.denormals == Denormals::Flushed
        } else {
            self.denormals == Denormals::Kept || self.is_over_limit
        }
    }

    /// Whether a minimum or a maximum may leave its flush to the arithmetic that uses it.
    pub fn defers_flushes(&self, host: &HostProfile) -> bool {
        self.spares_selections && self.matches(Op::FLUSH) && host.orders_zeros
    }

    /// The same as `matches`, for this sum, difference, product or fma.
    #[inline]
    pub fn serves(&self, plain: Op, control: u64) -> bool {
        self.matches(control) && !(plain == Op::Fma && self.flushes_fma)
    }
}

/// For a primitive that obeys a control word: the host's primitive, and the word.
#[inline]
pub(in crate::spirv) fn control_of(ir: &Ir, op: Op, inst: &Inst) -> Option<(Op, u64)> {
    let (plain, control) = op.controlled()?;
    Some((plain, control.unwrap_or_else(|| ir[inst.operands[2]].max)))
}

/// What the back end knows of a module's floats.
pub(in crate::spirv) struct Floats {
    /// Of f32 and of f64.
    environments: [Environment; 2],
    pub routines: FxHashMap<(Routine, Type), Id>,
    pub rare: RarePaths,
    pub runs: Runs,
    pub visible: Visible,
}

impl Floats {
    pub fn new(ir: &Ir, program: &Program, host: &HostProfile) -> Self {
        // For each width, how many operations keep denormals and how many flush them.
        let (mut votes, mut truncates, mut has_rare_paths) = ([[0_u32; 2]; 2], [false; 2], false);
        let (mut keeping_fmas, mut has_extremes, mut has_composites) = ([0_u32; 2], false, false);
        // Interpolation and sampling round too.
        let mut rounds_to_nearest = ir.stage().is_drawn() || !ir.units.is_empty();
        for inst in program.live.all().map(|value| &ir[value]) {
            let Kind::Op(op) = inst.kind else { continue };
            if op.class() != Class::HostFloat {
                continue;
            }
            let width = usize::from(ir[inst.operands[0]].ty == Type::B64);
            match control_of(ir, op, inst) {
                Some((plain, control)) => {
                    votes[width][usize::from(control & Op::FLUSH != 0)] += 1;
                    keeping_fmas[width] += u32::from(plain == Op::Fma && control & Op::FLUSH == 0);
                    has_extremes |= matches!(plain, Op::FMin | Op::FMax);
                    let rounds = matches!(plain, Op::FAdd | Op::FSub | Op::FMul | Op::Fma);
                    truncates[width] |= rounds && control & Op::TOWARD_ZERO != 0;
                    rounds_to_nearest |= rounds && control & Op::TOWARD_ZERO == 0;
                }
                None if op == Op::Ftz => votes[width][1] += 1,
                None if matches!(op, Op::Log2NearOne | Op::TruncToF16) => {
                    (has_composites, rounds_to_nearest) = (true, true)
                }
                None if op == Op::Rarely => has_rare_paths = true,
                None if matches!(op, Op::FNeg | Op::FAbs | Op::IeeeNeg | Op::IeeeAbs) => {}
                None => rounds_to_nearest |= op.result() != Slot::Bool,
            }
        }
        let mut environments = [(0, host.singles), (1, host.double_controls())].map(|(width, controls)| {
            let wanted = match votes[width] {
                // f64 still gets a mode, since a device may tie it to that of f16.
                [0, 0] if width == 0 => None,
                [keeping, flushing] => Some(if keeping >= flushing { Denormals::Kept } else { Denormals::Flushed }),
            };
            let toward_zero = truncates[width] && !rounds_to_nearest && controls.rounds_toward_zero;
            Environment { toward_zero, ..Environment::choose(controls, wanted, !ir.stage().is_drawn()) }
        });
        // What a driver does unasked is not known under another direction: NVIDIA's then keeps some f32 denormals.
        if environments.iter().any(|environment| environment.toward_zero) {
            for environment in environments.iter_mut().filter(|environment| !environment.is_declared) {
                environment.denormals = Denormals::Unknown;
            }
        }
        for (environment, fmas) in environments.iter_mut().zip(keeping_fmas) {
            environment.splits_tiny_fmas = environment.flushes_fma && environment.matches(0) && fmas > MAX_KEEPING_FMAS;
        }
        // How many operations need a branch of their own to keep denormals.
        let unserved = [0, 1].map(|width| match environments[width] {
            environment if !environment.matches(0) => votes[width][0],
            environment if environment.flushes_fma && !environment.splits_tiny_fmas => keeping_fmas[width],
            _ => 0,
        });
        for (width, environment) in environments.iter_mut().enumerate() {
            environment.is_over_limit = unserved[width] > MAX_KEEPING[width];
        }
        let rare = if has_rare_paths { RarePaths::find(ir, program) } else { RarePaths::default() };
        let runs = Runs::find(
            ir,
            program,
            &rare,
            environments[0],
            if environments[0].is_over_limit { 0 } else { unserved[0] as usize },
        );
        let can_save = has_composites || has_extremes && environments[0].defers_flushes(host);
        let visible = if can_save { Visible::find(ir, program) } else { Visible::default() };
        Self { environments, routines: FxHashMap::default(), rare, runs, visible }
    }

    #[inline]
    pub fn environment(&self, ty: Type) -> Environment {
        self.environments[usize::from(ty == Type::B64)]
    }

    /// Whether some operations that keep denormals get the host's.
    pub fn is_over_limit(&self) -> bool {
        self.environments.iter().any(|environment| environment.is_over_limit)
    }

    /// The host's f32 sum, difference, product or fma, if that alone does what `op` asks.
    #[inline]
    pub fn plain_single(&self, ir: &Ir, op: Op, inst: &Inst) -> Option<Op> {
        let (plain, control) = control_of(ir, op, inst).map_or((op, None), |(plain, control)| (plain, Some(control)));
        if !matches!(plain, Op::FAdd | Op::FSub | Op::FMul | Op::Fma) || inst.ty != Type::B32 {
            return None;
        }
        let singles = &self.environments[0];
        let Some(control) = control else { return singles.controls.honours_zeros.then_some(plain) };
        let is_usual =
            control & Op::TOWARD_ZERO == 0 && singles.serves(plain, control) && singles.controls.honours_zeros;
        (is_usual && !inst.operands[..2].iter().any(|&operand| is_zero_or_unit(ir, operand))).then_some(plain)
    }

    /// Requires the capabilities of the module's controls, and returns their execution modes.
    pub fn declare(&self, module: &mut Module, host: &HostProfile) -> Vec<(ExecutionMode, &'static [u32])> {
        const SPECIAL: (Capability, ExecutionMode) =
            (Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve);
        const PRESERVE: (Capability, ExecutionMode) = (Capability::DenormPreserve, ExecutionMode::DenormPreserve);
        const FLUSH: (Capability, ExecutionMode) = (Capability::DenormFlushToZero, ExecutionMode::DenormFlushToZero);
        const NEAREST: (Capability, ExecutionMode) = (Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE);
        const TRUNCATE: (Capability, ExecutionMode) = (Capability::RoundingModeRTZ, ExecutionMode::RoundingModeRTZ);
        let controls = |environment: Environment, special: bool| {
            let nearest = environment.declares_nearest.then_some(NEAREST);
            [
                special.then_some(SPECIAL),
                environment.is_declared.then_some(if environment.matches(Op::FLUSH) { FLUSH } else { PRESERVE }),
                if environment.toward_zero { Some(TRUNCATE) } else { nearest },
            ]
        };
        let ([singles, doubles], special) = (self.environments, host.preserves_special_floats);
        let half = |control| (!host.implicit_half_controls).then_some(control);
        let widths: [(_, &'static [u32], _); 3] = [
            (Scalar::F16, &[16], [Some(SPECIAL), half(PRESERVE), half(NEAREST)]),
            (Scalar::F32, &[32], controls(singles, special)),
            (Scalar::F64, &[64], controls(doubles, special && host.float64 && !host.drops_special_doubles)),
        ];
        let mut modes = Vec::new();
        for (float, width, controls) in widths {
            if module.uses(float) {
                for (capability, mode) in controls.into_iter().flatten() {
                    module.require(capability);
                    modes.push((mode, width));
                }
            }
        }
        modes
    }
}
