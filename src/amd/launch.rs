//! The state that a compute wave starts in.
//!
//! SGPRs are filled from s0 with those of these that are enabled: the user data, the workgroup's ids x, y and z, the
//! TG_SIZE word, and the wave's scratch offset. Local ids fill v0 upward.

use wavelift_runtime::Op;
use wavelift_runtime::Type::B32;
use wavelift_runtime::guest::{Guest, Sealed};
use wavelift_runtime::isa::Machine;
use wavelift_runtime::model::{Error, Input, Register, Value};

use super::extent::Extent;
use super::isa::Wave;
use super::program::{CommonState, Start, program_methods, refusal};
use super::{Generation, MAX_USER_DATA, SpecState, bit, field, registers};
use crate::Extensions;
use crate::stored::{Fields, Source, StoredLaunch, visit};

/// All that is fixed about a compute shader besides its code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    pub(crate) program: CommonState,
    /// User data that is no argument of a dispatch, if any is. Each dispatch compares launch states.
    pub(crate) fixed: Option<Box<[Option<u32>; MAX_USER_DATA]>>,
    pub(crate) group_ids: [bool; 3],
    pub(crate) tg_size: bool,
    pub(crate) local_ids: u8,
    pub(crate) grid_in_threads: bool,
    pub(crate) lacks_apertures: bool,
}

/// Builds a [`Launch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LaunchBuilder(Launch, Option<String>);

impl Launch {
    program_methods!(launch);

    pub(crate) fn fixed_word(&self, index: usize) -> Option<u32> {
        self.fixed.as_ref()?[index]
    }

    /// The waves in the workgroup at bit 0, this wave's index at bit 6, and whether it is the first at bit 31.
    /// GFX10.3 has the index at bit 20 too.
    fn tg_size_word(&self, machine: &mut dyn Machine, waves: Value) -> Value {
        let again = if super::repeats_wave_index(self.program.isa.base.chip()) { 1 << 20 } else { 0 };
        let [zero, place, again, top] = [0, 1 << 6, again, 1 << 31].map(|bits| machine.constant(B32, bits));
        let (first, index) = (machine.op(Op::Or, &[waves, top]), machine.input(Input::WaveIndex));
        let is_first = machine.op(Op::Eq, &[index, zero]);
        let copies = [place, again].map(|place| machine.op(Op::Mul, &[index, place]));
        let fields = [machine.op(Op::Select, &[is_first, first, waves]), machine.op(Op::Or, &copies)];
        machine.op(Op::Or, &fields)
    }

    /// The workgroups that a grid of so many threads has. See [`LaunchBuilder::grid_in_threads`].
    pub fn groups(&self, threads: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| threads[axis].div_ceil(self.program.shape.workgroup[axis]))
    }
}

impl LaunchBuilder {
    pub(crate) fn new(wave: Wave, workgroup: [u32; 3]) -> Self {
        let mut program = CommonState::new(wave);
        program.shape.workgroup = workgroup;
        let launch = Launch {
            program,
            fixed: None,
            group_ids: [true; 3],
            tg_size: false,
            local_ids: 3,
            grid_in_threads: false,
            lacks_apertures: false,
        };
        Self(launch, None)
    }

    program_methods!(builder);

    /// Chooses which of the workgroup's ids x, y and z follow the user data.
    pub fn group_ids(self, group_ids: [bool; 3]) -> Self {
        Self(Launch { group_ids, ..self.0 }, self.1)
    }

    /// Chooses whether the TG_SIZE word follows the group ids.
    pub fn tg_size(self, tg_size: bool) -> Self {
        Self(Launch { tg_size, ..self.0 }, self.1)
    }

    /// Chooses whether the wave's offset into the scratch ring comes last. An access at that offset reaches the lane's
    /// own scratch, whatever the ring's base, and leaves the ring's memory as it is.
    pub fn scratch_offset(mut self, scratch_offset: bool) -> Self {
        self.0.program.scratch_offset = scratch_offset;
        self
    }

    /// Sets how many of the local ids x, y and z go to v0 upward: 1 to 3.
    pub fn local_ids(self, local_ids: u8) -> Self {
        Self(Launch { local_ids, ..self.0 }, self.1)
    }

    /// Chooses whether the grid is given in threads, as with `USE_THREAD_DIMENSIONS` or `PARTIAL_TG_EN`. The last
    /// workgroup along an axis then has only those that are left. The counts along x, y and z are the three arguments
    /// after the user data, and [`Launch::groups`] gives the workgroups to dispatch.
    pub fn grid_in_threads(self, grid_in_threads: bool) -> Self {
        Self(Launch { grid_in_threads, ..self.0 }, self.1)
    }

    /// Chooses whether a flat address can reach LDS and scratch, as it can by default. Without these apertures every
    /// flat address is one of guest memory, and its accesses cost less.
    pub fn apertures(self, apertures: bool) -> Self {
        Self(Launch { lacks_apertures: !apertures, ..self.0 }, self.1)
    }

    /// Sets the bytes of LDS for each workgroup.
    pub fn lds(mut self, bytes: u32) -> Self {
        self.0.program.shape.shared_bytes = bytes;
        self
    }

    /// Takes MODE, the LDS size, `TRAP_PRESENT` and all that says which registers are filled from `COMPUTE_PGM_RSRC1`
    /// and `RSRC2`. They do not hold the size of scratch. `build` refuses a field that cannot be honoured.
    pub fn program_resources(mut self, rsrc1: u32, rsrc2: u32) -> Self {
        self.1 = registers::RSRC1_COMPUTE.read(rsrc1).and(registers::RSRC2_COMPUTE.read(rsrc2)).err();
        self.0.program.read_mode(rsrc1, 26);
        self.0.program.mode |= field(rsrc2, 24, 7) << 12 | field(rsrc2, 13, 2) << 19;
        self.scratch_offset(bit(rsrc2, 0))
            .user_data(field(rsrc2, 1, 5) as usize)
            .trap_handler(bit(rsrc2, 6))
            .group_ids([7, 8, 9].map(|index| bit(rsrc2, index)))
            .tg_size(bit(rsrc2, 10))
            .local_ids(field(rsrc2, 11, 2) as u8 + 1)
            .lds(field(rsrc2, 15, 9) * registers::LDS_GRANULE)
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
    pub fn build(mut self) -> Result<Launch, Error> {
        self.1.map_or(Ok(()), |problem| Err(refusal(problem)))?;
        self.0.program.check()?;
        self.0.program.set_state(SpecState { lacks_apertures: self.0.lacks_apertures, ..SpecState::default() });
        match self.0.local_ids {
            1..=3 => Ok(self.0),
            count => Err(refusal(format!("a lane starts with 1 to 3 local ids, not {count}"))),
        }
    }
}

impl Source for LaunchBuilder {
    const KIND: [&'static str; 2] = [super::NAME, "compute"];
    type Launch = Launch;

    fn blank() -> Self {
        Self::new(Wave::Wave64, [1; 3])
    }

    fn visit(&mut self, fields: &mut Fields, offered: &Extensions) {
        let mut workgroup = self.0.program.shape.workgroup;
        fields.field("workgroup", &mut workgroup);
        self.0.program.visit(fields, offered);
        self.0.program.shape.workgroup = workgroup;
        visit!(fields, &mut self.0 => Launch { fixed group_ids tg_size local_ids grid_in_threads lacks_apertures; program });
    }

    fn launch(self) -> Result<Launch, Error> {
        self.build()
    }
}

impl Sealed for Launch {}

impl Guest for Launch {
    program_methods!(guest);

    fn stored(&self) -> Option<StoredLaunch> {
        LaunchBuilder(self.clone(), None).store()
    }

    fn may_skip_waves(&self) -> bool {
        self.grid_in_threads
    }

    fn enter(&self, machine: &mut dyn Machine) {
        let counts = self.grid_in_threads.then_some(self.program.user_data as u16);
        let extent = Extent::new(&mut Start(machine), self.program.shape, counts);
        let mut sgprs = (Generation::SGPR.0..).map(Register);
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
            let waves = extent.waves(&mut Start(machine));
            let word = self.tg_size_word(machine, waves);
            fill(machine, word);
        }
        if self.program.scratch_offset {
            let offset = self.program.ring_offset(&mut Start(machine));
            fill(machine, offset);
        }
        let wave = &mut Start(machine);
        extent.local_ids(wave, self.local_ids).zip(0..).for_each(|(id, index)| wave.vgpr(index, id));
        let exists = extent.admit(wave);
        self.program.activate(wave, exists);
    }
}
