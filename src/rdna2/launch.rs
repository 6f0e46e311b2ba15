//! The state that a compute wave starts in.
//!
//! SGPRs are filled from s0 with those of these that are enabled: the user data, the workgroup's ids x, y and z, the
//! TG_SIZE word, and the wave's scratch offset. Local ids fill v0 upward.

use std::hash::{Hash, Hasher};

use wavelift_runtime::Op;
use wavelift_runtime::Type::B32;
use wavelift_runtime::error::{Cause, Error};
use wavelift_runtime::extension::Extended;
use wavelift_runtime::guest::{Guest, Shape};
use wavelift_runtime::image::DescriptorFormat;
use wavelift_runtime::isa::Isa;
use wavelift_runtime::machine::{Input, Machine, Register, Value};

use super::Extension;
use super::isa::{Chip, Rdna2, Wave};
use crate::listing::listing;

pub(super) const MAX_USER_DATA: usize = 32;
/// MODE as console shaders have it: f32 denormals flushed, others kept, and DX10_CLAMP.
pub(super) const DEFAULT_MODE: u32 = 0x1c0;
/// The unit of `LDS_SIZE` in `COMPUTE_PGM_RSRC2`.
const LDS_GRANULE: u32 = 512;

/// All that is fixed about an RDNA2 compute shader besides its code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    isa: Extended<Rdna2>,
    shape: Shape,
    user_data: usize,
    /// User data that is no argument of a dispatch, if any is. Each dispatch compares launch states.
    fixed: Option<Box<[Option<u32>; MAX_USER_DATA]>>,
    group_ids: [bool; 3],
    tg_size: bool,
    scratch_offset: bool,
    local_ids: u8,
    mode: u32,
}

/// Builds a [`Launch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LaunchBuilder(Launch);

impl Launch {
    /// Starts from a gfx1030 with no user data, LDS or scratch, all group and local ids, and a MODE of `0x1c0`.
    pub fn builder(wave: Wave, workgroup: [u32; 3]) -> LaunchBuilder {
        let lanes = if wave == Wave::Wave32 { 32 } else { 64 };
        LaunchBuilder(Self {
            isa: Extended::new(Rdna2::new(wave, Chip::Gfx1030)),
            shape: Shape { wave: lanes, workgroup, shared_bytes: 0, private_bytes: 0 },
            user_data: 0,
            fixed: None,
            group_ids: [true; 3],
            tg_size: false,
            scratch_offset: false,
            local_ids: 3,
            mode: DEFAULT_MODE,
        })
    }

    /// How many words of user data a dispatch gives as its arguments.
    pub fn user_data(&self) -> usize {
        self.user_data
    }

    /// As [`disassemble`](super::disassemble), with the launch's wave size, chip and extensions.
    pub fn disassemble<'a>(&self, code: &'a [u32]) -> impl Iterator<Item = (&'a [u32], String)> + use<'a> {
        listing(self.isa.clone(), code)
    }

    fn fixed_word(&self, index: usize) -> Option<u32> {
        self.fixed.as_ref()?[index]
    }

    /// The waves in the workgroup at bit 0, this wave's index at bit 6, and whether it is the first at bit 31.
    /// GFX10.3 has the index at bit 20 too.
    fn tg_size_word(&self, machine: &mut dyn Machine) -> Value {
        let again = if self.isa.base.chip() == Chip::Gfx1030 { 1 << 20 } else { 0 };
        let waves = u64::from(self.shape.waves());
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
    /// Chooses the chip.
    pub fn chip(mut self, chip: Chip) -> Self {
        self.0.isa.base = Rdna2::new(self.0.isa.base.wave(), chip);
        self
    }

    /// Adds instructions, or overrides some. Two extensions of one launch cannot match the same word.
    pub fn extension(mut self, extension: Extension) -> Self {
        self.0.isa.add(extension);
        self
    }

    /// Sets how many of a dispatch's arguments go to s0 upward: 32 at most.
    pub fn user_data(self, count: usize) -> Self {
        Self(Launch { user_data: count, ..self.0 })
    }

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
        self.0.shape.shared_bytes = bytes;
        self
    }

    /// Sets the bytes of scratch for each lane.
    pub fn scratch(mut self, bytes: u32) -> Self {
        self.0.shape.private_bytes = bytes;
        self
    }

    /// Sets the MODE register.
    pub fn mode(self, mode: u32) -> Self {
        Self(Launch { mode, ..self.0 })
    }

    /// Takes MODE, the LDS size and all that says which registers are filled from `COMPUTE_PGM_RSRC1` and `RSRC2`.
    /// They do not hold the size of scratch.
    pub fn program_resources(self, rsrc1: u32, rsrc2: u32) -> Self {
        let field = |word: u32, low: u32, width: u32| word >> low & ((1 << width) - 1);
        let (float_mode, dx10_clamp) = (field(rsrc1, 12, 8), field(rsrc1, 21, 1));
        let (ieee, fp16_overflow) = (field(rsrc1, 23, 1), field(rsrc1, 26, 1));
        self.mode(float_mode | dx10_clamp << 8 | ieee << 9 | fp16_overflow << 23)
            .scratch_offset(field(rsrc2, 0, 1) == 1)
            .user_data(field(rsrc2, 1, 5) as usize)
            .group_ids([7, 8, 9].map(|bit| field(rsrc2, bit, 1) == 1))
            .tg_size(field(rsrc2, 10, 1) == 1)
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
        let Launch { shape, user_data, local_ids, .. } = self.0;
        shape.check()?;
        self.0.isa.check()?;
        let problem = if user_data > MAX_USER_DATA {
            format!("there are at most {MAX_USER_DATA} words of user data, not {user_data}")
        } else if !(1..=3).contains(&local_ids) {
            format!("a lane starts with 1 to 3 local ids, not {local_ids}")
        } else {
            return Ok(self.0);
        };
        Err(Cause::Launch(problem).into())
    }
}

impl Guest for Launch {
    fn isa(&self) -> &dyn Isa {
        &self.isa
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn descriptors(&self) -> Option<DescriptorFormat> {
        Some(super::image::descriptor_format(self.isa.base.chip()))
    }

    fn identify(&self, mut state: &mut dyn Hasher) {
        (env!("WAVELIFT_SOURCE_VERSION"), self).hash(&mut state);
    }

    fn enter(&self, machine: &mut dyn Machine) {
        let mut sgprs = (Rdna2::SGPR.0..).map(Register);
        let mut fill =
            |machine: &mut dyn Machine, value| sgprs.next().into_iter().for_each(|s| machine.write(s, value));
        for index in 0..self.user_data as u16 {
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
        let halves = [(Rdna2::EXEC_LO, Op::BallotLow), (Rdna2::EXEC_HI, Op::BallotHigh)];
        for &(register, ballot) in &halves[..self.shape.wave as usize / 32] {
            let mask = machine.op(ballot, &[exists]);
            machine.write(register, mask);
        }
        let mode = machine.constant(B32, self.mode.into());
        machine.write(Rdna2::MODE, mode);
    }
}

#[cfg(feature = "jobs")]
impl crate::job::Describe for Launch {
    fn word_bytes(&self) -> u64 {
        4
    }

    fn job_keys(&self, arguments: &[u32]) -> Result<String, String> {
        let Self { ref isa, shape, user_data, fixed: _, group_ids, tg_size, scratch_offset, local_ids, mode } = *self;
        let Shape { wave, shared_bytes, private_bytes, .. } = shape;
        let word =
            |index: usize| format!("{:#x}", self.fixed_word(index).or(arguments.get(index).copied()).unwrap_or(0));
        let user_data = Vec::from_iter((0..user_data).map(word)).join(", ");
        let chip = format!("{:?}", isa.base.chip()).to_lowercase();
        Ok(format!(
            "isa: rdna2\nchip: {chip}\nwave: {wave}\nuser_data: [{user_data}]\ngroup_ids: {group_ids:?}\n\
             tg_size: {tg_size}\nscratch_offset: {scratch_offset}\nlocal_ids: {local_ids}\nmode: {mode:#x}\n\
             lds: {shared_bytes}\nscratch: {private_bytes}\n"
        ))
    }

    fn extension_names(&self) -> Vec<&'static str> {
        self.isa.extensions.iter().map(Extension::name).collect()
    }
}
