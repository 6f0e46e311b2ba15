//! What the launch states of all stages share.

use wavelift_runtime::Op;
use wavelift_runtime::Type::B32;
use wavelift_runtime::guest::Shape;
use wavelift_runtime::isa::{Extended, Machine};
use wavelift_runtime::model::stage::Slot;
use wavelift_runtime::model::{Cause, Error, Input, Register, Value};

use super::isa::{ShaderStage, Wave};
use super::{DEFAULT_CHIP, Generation, MAX_USER_DATA, SpecState, bit, field, registers};
use crate::Extensions;
use crate::stored::{Fields, visit};

/// MODE as console shaders have it: f32 denormals flushed, others kept, and DX10_CLAMP.
const DEFAULT_MODE: u32 = 0x1c0;
/// Every wave's offset into a scratch ring. The spec knows a scratch access by these two bits.
const RING_OFFSET: u32 = 1 << 30 | 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CommonState {
    pub isa: Extended<Generation>,
    pub shape: Shape,
    pub user_data: usize,
    pub mode: u32,
    pub trap_handler: bool,
    pub scratch_offset: bool,
    pub options: Option<wavelift_runtime::model::stage::StageOptions>,
}

impl CommonState {
    pub fn new(wave: Wave) -> Self {
        let lanes = super::lanes(wave);
        Self {
            isa: Extended::new(Generation::new(wave, DEFAULT_CHIP)),
            shape: Shape { wave: lanes, workgroup: [lanes, 1, 1], shared_bytes: 0, private_bytes: 0 },
            user_data: 0,
            mode: DEFAULT_MODE,
            trap_handler: false,
            scratch_offset: false,
            options: None,
        }
    }

    /// Lists its fields for a recipe. The workgroup is then one wave.
    pub fn visit(&mut self, fields: &mut Fields, offered: &Extensions) {
        let (mut wave, mut chip) = (self.isa.base.wave(), self.isa.base.chip());
        fields.choice("wave", &mut wave, &super::WAVES);
        fields.choice("chip", &mut chip, &super::CHIPS);
        fields.extensions(&mut self.isa.extensions, super::offered(offered));
        visit!(fields, &mut *self => Self { user_data mode trap_handler scratch_offset options; isa shape });
        visit!(fields, &mut self.shape => Shape { shared_bytes private_bytes; wave workgroup });
        let lanes = super::lanes(wave);
        (self.isa.base, self.shape.wave, self.shape.workgroup) = (Generation::new(wave, chip), lanes, [lanes, 1, 1]);
    }

    /// Takes MODE from `PGM_RSRC1`, in which the stages keep FP16_OVFL at different bits.
    pub fn read_mode(&mut self, rsrc1: u32, overflow_bit: u32) {
        let flags = [(21, 8), (23, 9), (overflow_bit, 23)].map(|(from, to)| field(rsrc1, from, 1) << to);
        self.mode = flags.into_iter().fold(field(rsrc1, 12, 8), |mode, flag| mode | flag);
    }

    /// Reads a graphics stage's `SPI_SHADER_PGM_RSRC1` and `RSRC2`.
    pub fn read_resources(&mut self, [rsrc1, rsrc2]: [u32; 2], overflow_bit: u32) {
        self.read_mode(rsrc1, overflow_bit);
        self.user_data = (field(rsrc2, 1, 5) | field(rsrc2, 27, 1) << 5) as usize;
        (self.scratch_offset, self.trap_handler) = (bit(rsrc2, 0), bit(rsrc2, 6));
    }

    pub fn check(&self) -> Result<(), Error> {
        self.shape.check()?;
        self.isa.check()?;
        registers::MODE.read(self.mode).map_err(refusal)?;
        if self.trap_handler && self.mode & registers::MODE_TRAPS != 0 {
            return Err(refusal("MODE.EXCP_EN or MODE.DEBUG asks for traps into a handler, which are not supported"));
        }
        match self.user_data {
            0..=MAX_USER_DATA => Ok(()),
            count => Err(refusal(format!("there are at most {MAX_USER_DATA} words of user data, not {count}"))),
        }
    }

    /// Hands the spec its state. `own` holds the stage and what only that stage has.
    pub fn set_state(&mut self, own: SpecState) {
        let (is_graphics, has_scratch) = (own.shader_stage != ShaderStage::Compute, self.shape.private_bytes != 0);
        let has_ring = self.scratch_offset || is_graphics && has_scratch;
        self.isa.base = self.isa.base.with_state(&SpecState {
            trap_handler: self.trap_handler.into(),
            lds_bytes: self.shape.shared_bytes,
            last_wave: self.shape.waves() - 1,
            lacks_scratch: is_graphics && !has_scratch,
            ring_offset: match (has_ring, has_scratch) {
                (false, _) => 0,
                (true, false) => u32::MAX,
                (true, true) => RING_OFFSET,
            },
            ..own
        });
    }

    /// The wave's offset into the scratch ring. With no scratch it is 0, and any use of a ring is reported.
    pub fn ring_offset(&self, wave: &mut Start<'_>) -> Value {
        wave.word(if self.shape.private_bytes == 0 { 0 } else { RING_OFFSET })
    }

    /// Starts a vertex or pixel wave, with its user data from SGPR `first` on, and any scratch offset in SGPR `ring`.
    pub fn enter_graphics(&self, wave: &mut Start<'_>, [first, ring]: [u16; 2], active: Value) {
        if self.scratch_offset || self.shape.private_bytes != 0 {
            let offset = self.ring_offset(wave);
            wave.sgpr(ring, offset);
        }
        for index in 0..self.user_data as u16 {
            let argument = wave.0.input(Input::Argument(index));
            wave.sgpr(first + index, argument);
        }
        self.activate(wave, active);
    }

    /// Writes MODE, and EXEC as the lanes in which `active` holds.
    pub fn activate(&self, wave: &mut Start<'_>, active: Value) {
        let halves = [(Generation::EXEC_LO, Op::BallotLow), (Generation::EXEC_HI, Op::BallotHigh)];
        for &(register, ballot) in &halves[..self.shape.wave as usize / 32] {
            let mask = wave.0.op(ballot, &[active]);
            wave.0.write(register, mask);
        }
        let mode = wave.word(self.mode);
        wave.0.write(Generation::MODE, mode);
    }
}

pub(super) fn refusal(problem: impl Into<String>) -> Error {
    Cause::Launch(problem.into()).into()
}

/// A wave whose registers are being filled.
pub(crate) struct Start<'a>(pub &'a mut dyn Machine);

impl Start<'_> {
    pub fn word(&mut self, bits: u32) -> Value {
        self.0.constant(B32, bits.into())
    }

    pub fn with(&mut self, op: Op, value: Value, bits: u32) -> Value {
        let constant = self.word(bits);
        self.0.op(op, &[value, constant])
    }

    pub fn input(&mut self, slot: Slot) -> Value {
        self.0.input(Input::Stage(slot, None))
    }

    pub fn sgpr(&mut self, index: u16, value: Value) {
        self.0.write(Register(Generation::SGPR.0 + index), value);
    }

    pub fn vgpr(&mut self, index: u16, value: Value) {
        self.0.write(Register(Generation::VGPR.0 + index), value);
    }
}

/// The setters and the parts of `Guest` that every stage has.
macro_rules! program_methods {
    (builder) => {
        /// Chooses the chip.
        pub fn chip(mut self, chip: super::Chip) -> Self {
            self.0.program.isa.base = super::Generation::new(self.0.program.isa.base.wave(), chip);
            self
        }

        /// Adds instructions, or overrides some. Two extensions of one launch cannot match the same word.
        pub fn extension(mut self, extension: super::Extension) -> Self {
            self.0.program.isa.add(extension);
            self
        }

        /// Sets how many of a `Dispatch`'s arguments are user data: at most 32 on RDNA2, and 16 on GCN.
        pub fn user_data(mut self, count: usize) -> Self {
            self.0.program.user_data = count;
            self
        }

        /// Sets the bytes of scratch for each lane. Without any, a vertex or pixel shader that uses scratch is refused.
        pub fn scratch(mut self, bytes: u32) -> Self {
            self.0.program.shape.private_bytes = bytes;
            self
        }

        /// Sets the MODE register.
        pub fn mode(mut self, mode: u32) -> Self {
            self.0.program.mode = mode;
            self
        }

        /// Says whether a trap handler is present, as `TRAP_PRESENT` does. With one, `s_trap` ends the wave and
        /// reports `FaultKind::Trap`. With none, the default, it does nothing.
        pub fn trap_handler(mut self, is_present: bool) -> Self {
            self.0.program.trap_handler = is_present;
            self
        }
    };
    (stage_builder) => {
        /// Gives the fixed-function state that is applied to the stage's inputs and outputs.
        pub fn stage_options(mut self, options: $crate::StageOptions) -> Self {
            self.0.program.options = Some(options);
            self
        }
    };
    (launch) => {
        /// How many words of user data a `Dispatch` gives as its arguments.
        pub fn user_data(&self) -> usize {
            self.program.user_data
        }

        /// As [`disassemble`](super::disassemble), with the launch's wave size, chip and extensions.
        pub fn disassemble<'a>(&self, code: &'a [u32]) -> impl Iterator<Item = (&'a [u32], String)> + use<'a> {
            crate::listing::listing(self.program.isa.clone(), code)
        }
    };
    (guest) => {
        fn isa(&self) -> &dyn wavelift_runtime::isa::Isa {
            &self.program.isa
        }

        fn shape(&self) -> wavelift_runtime::guest::Shape {
            self.program.shape
        }

        fn stage_options(&self) -> Option<&$crate::StageOptions> {
            self.program.options.as_ref()
        }

        fn identify(&self, mut state: &mut dyn std::hash::Hasher) {
            std::hash::Hash::hash(&(env!("WAVELIFT_SOURCE_VERSION"), self.stage(), self), &mut state);
        }
    };
}

pub(super) use program_methods;
