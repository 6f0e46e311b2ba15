//! The state that a compute wave starts in.
//!
//! SGPRs are filled from s0 with those of these that are enabled: the user data, the workgroup's ids x, y and z, the
//! TG_SIZE word, and the wave's scratch offset. Local ids fill v0 upward.

use wavelift_runtime::Op;
use wavelift_runtime::Type::B32;
use wavelift_runtime::error::Error;
use wavelift_runtime::guest::Guest;
use wavelift_runtime::machine::{Input, Machine, Register, Value};

use super::isa::{Chip, Rdna2, Wave};
use super::program::{MAX_USER_DATA, Program, Start, program_methods, refusal};
use super::{bit, field};

/// The unit of `LDS_SIZE` in `COMPUTE_PGM_RSRC2`.
const LDS_GRANULE: u32 = 512;

/// All that is fixed about an RDNA2 compute shader besides its code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    program: Program,
    /// User data that is no argument of a dispatch, if any is. Each dispatch compares launch states.
    fixed: Option<Box<[Option<u32>; MAX_USER_DATA]>>,
    group_ids: [bool; 3],
    tg_size: bool,
    scratch_offset: bool,
    local_ids: u8,
}

/// Builds a [`Launch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LaunchBuilder(Launch);

impl Launch {
    /// Starts from a gfx1030 with no user data, LDS or scratch, all group and local ids, and a MODE of `0x1c0`.
    pub fn builder(wave: Wave, workgroup: [u32; 3]) -> LaunchBuilder {
        let mut program = Program::new(wave);
        program.shape.workgroup = workgroup;
        LaunchBuilder(Self {
            program,
            fixed: None,
            group_ids: [true; 3],
            tg_size: false,
            scratch_offset: false,
            local_ids: 3,
        })
    }

    program_methods!(launch);

    fn fixed_word(&self, index: usize) -> Option<u32> {
        self.fixed.as_ref()?[index]
    }

    /// The waves in the workgroup at bit 0, this wave's index at bit 6, and whether it is the first at bit 31.
    /// GFX10.3 has the index at bit 20 too.
    fn tg_size_word(&self, machine: &mut dyn Machine) -> Value {
        let again = if self.program.isa.base.chip() == Chip::Gfx1030 { 1 << 20 } else { 0 };
        let waves = u64::from(self.program.shape.waves());
        let [zero, place, again, first, later] =
            [0, 1 << 6, again, waves | 1 << 31, waves].map(|bits| machine.constant(B32, bits));
        let index = machine.input(Input::WaveIndex);
        let is_first = machine.op(Op::Eq, &[index, zero]);
        let copies = [place, again].map(|place| machine.op(Op::Mul, &[index, place]));
        let fields = [machine.op(Op::Select, &[is_first, first, later]), machine.op(Op::Or, &copies)];
        machine.op(Op::Or, &fields)
    }
}

impl LaunchBuilder {
    program_methods!(builder);

    /// Chooses which of the workgroup's ids x, y and z follow the user data.
    pub fn group_ids(self, group_ids: [bool; 3]) -> Self {
        Self(Launch { group_ids, ..self.0 })
    }

    /// Chooses whether the TG_SIZE word follows the group ids.
    pub fn tg_size(self, tg_size: bool) -> Self {
        Self(Launch { tg_size, ..self.0 })
    }

    /// Chooses whether the wave's scratch offset comes last. It is 0, since every wave has scratch of its own.
    pub fn scratch_offset(self, scratch_offset: bool) -> Self {
        Self(Launch { scratch_offset, ..self.0 })
    }

    /// Sets how many of the local ids x, y and z go to v0 upward: 1 to 3.
    pub fn local_ids(self, local_ids: u8) -> Self {
        Self(Launch { local_ids, ..self.0 })
    }

    /// Sets the bytes of LDS for each workgroup.
    pub fn lds(mut self, bytes: u32) -> Self {
        self.0.program.shape.shared_bytes = bytes;
        self
    }

    /// Takes MODE, the LDS size, `TRAP_PRESENT` and all that says which registers are filled from `COMPUTE_PGM_RSRC1`
    /// and `RSRC2`. They do not hold the size of scratch.
    pub fn program_resources(mut self, rsrc1: u32, rsrc2: u32) -> Self {
        self.0.program.read_mode(rsrc1, 26);
        self.scratch_offset(bit(rsrc2, 0))
            .user_data(field(rsrc2, 1, 5) as usize)
            .trap_handler(bit(rsrc2, 6))
            .group_ids([7, 8, 9].map(|index| bit(rsrc2, index)))
            .tg_size(bit(rsrc2, 10))
            .local_ids(field(rsrc2, 11, 2) as u8 + 1)
            .lds(field(rsrc2, 15, 9) * LDS_GRANULE)
    }

    /// Makes some user data constant, so that translation can fold it. A dispatch's arguments there are ignored.
    #[cfg(feature = "jobs")]
    pub(crate) fn fixed_user_data(mut self, first: usize, words: &[u32]) -> Self {
        self.0
            .fixed
            .get_or_insert_default()
            .iter_mut()
            .skip(first)
            .zip(words)
            .for_each(|(fixed, &word)| *fixed = Some(word));
        self
    }

    /// Refuses a state that the hardware cannot have.
    pub fn build(self) -> Result<Launch, Error> {
        self.0.program.check()?;
        match self.0.local_ids {
            1..=3 => Ok(self.0),
            count => Err(refusal(format!("a lane starts with 1 to 3 local ids, not {count}"))),
        }
    }
}

impl Guest for Launch {
    program_methods!(guest);

    fn enter(&self, machine: &mut dyn Machine) {
        let mut sgprs = (Rdna2::SGPR.0..).map(Register);
        let mut fill =
            |machine: &mut dyn Machine, value| sgprs.next().into_iter().for_each(|s| machine.write(s, value));
        for index in 0..self.program.user_data as u16 {
            let value = match self.fixed_word(index.into()) {
                Some(word) => machine.constant(B32, word.into()),
                None => machine.input(Input::Argument(index)),
            };
            fill(machine, value);
        }
        for axis in (0..3).filter(|&axis| self.group_ids[usize::from(axis)]) {
            let id = machine.input(Input::GroupId(axis));
            fill(machine, id);
        }
        if self.tg_size {
            let word = self.tg_size_word(machine);
            fill(machine, word);
        }
        if self.scratch_offset {
            let zero = machine.constant(B32, 0);
            fill(machine, zero);
        }
        for axis in 0..self.local_ids {
            let id = machine.input(Input::LocalId(axis));
            machine.write(Register(Rdna2::VGPR.0 + u16::from(axis)), id);
        }

        let exists = machine.input(Input::LaneExists);
        self.program.activate(&mut Start(machine), exists);
    }
}

#[cfg(feature = "jobs")]
impl crate::job::Describe for Launch {
    fn word_bytes(&self) -> u64 {
        4
    }

    fn job_keys(&self, arguments: &[u32]) -> Result<String, String> {
        let Self { ref program, fixed: _, group_ids, tg_size, scratch_offset, local_ids } = *self;
        let Program { ref isa, shape, user_data, mode, trap_handler } = *program;
        let wavelift_runtime::guest::Shape { wave, shared_bytes, private_bytes, .. } = shape;
        let word =
            |index: usize| format!("{:#x}", self.fixed_word(index).or(arguments.get(index).copied()).unwrap_or(0));
        let user_data = Vec::from_iter((0..user_data).map(word)).join(", ");
        let chip = format!("{:?}", isa.base.chip()).to_lowercase();
        Ok(format!(
            "isa: rdna2\nchip: {chip}\nwave: {wave}\nuser_data: [{user_data}]\ngroup_ids: {group_ids:?}\n\
             tg_size: {tg_size}\nscratch_offset: {scratch_offset}\nlocal_ids: {local_ids}\nmode: {mode:#x}\n\
             lds: {shared_bytes}\nscratch: {private_bytes}\ntrap_handler: {trap_handler}\n"
        ))
    }

    fn extension_names(&self) -> Vec<&'static str> {
        self.program.isa.extensions.iter().map(super::Extension::name).collect()
    }
}
