//! Runs a shader on the CPU, one instruction at a time, with exact floats.
//!
//! It steps the guest's real pc and registers through the same stubs that the translator lifts, and uses none of the
//! translator's analyses, so it checks them all. Workgroups run one after another. Their waves take turns, so a wave
//! that spins on another's write gets it. A barrier opens once every wave has reached one or ended.
//!
//! [`run`] takes a dispatch. [`StageInterpreter`] takes a wave of any stage, whose inputs and outputs a [`StageIo`] has.

pub mod footprint;
mod invocations;
mod memory;
pub mod overlay;
mod paths;
mod sampling;
mod stage;
mod trace;
mod units;
mod values;
mod wave;

pub use self::invocations::{Emitted, Invocation, Invocations, Slots, StageIo};
use self::memory::Memory;
pub use self::memory::WritableMemory;
pub use self::stage::StageInterpreter;
use self::trace::Tracer;
pub use self::trace::{Observer, RegisterUse, TraceStep};
use self::values::Values;
use self::wave::{State, Step, Wave};

use crate::front::cfg::Recovery;
use crate::guest::{AddressSpace, Dispatch, DrawValues, Guest, Shape};
use crate::isa::Isa;
use crate::model::Register;
use crate::model::image::DescriptorFormat;
use crate::model::stage::{Stage, StageOptions};
use crate::model::{Cause, Error, Pc};
use crate::shader::plan::OwnCode;

/// Instructions in one wave's turn.
const TURN: u32 = 256;

/// Runs `groups` workgroups of the code at `entry`.
///
/// `persistent` is [`Space::Persistent`](crate::model::Space::Persistent). The run ends with [`Cause::Limit`] if the
/// waves together need more than `step_limit` instructions. After an error, memory holds what was written before it.
pub fn run(
    guest: &dyn Guest,
    entry: u64,
    arguments: &[u32],
    groups: [u32; 3],
    memory: &mut AddressSpace,
    persistent: &mut [u8],
    step_limit: u64,
) -> Result<(), Error> {
    run_observed(Run { guest, entry, arguments, groups, step_limit }, memory, persistent, None)
}

/// The arguments of [`run`] that it does not change.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Run<'a> {
    pub guest: &'a dyn Guest,
    pub entry: u64,
    pub arguments: &'a [u32],
    pub groups: [u32; 3],
    pub step_limit: u64,
}

/// As [`run`], on any memory. An observer is shown each instruction once it has run or failed.
pub fn run_observed<'a>(
    Run { guest, entry, arguments, groups, step_limit }: Run<'a>,
    memory: &'a mut dyn WritableMemory,
    persistent: &'a mut [u8],
    observer: Option<Observer<'a>>,
) -> Result<(), Error> {
    guest.shape().check()?;
    if guest.stage().is_drawn() {
        let problem =
            format!("a {} shader is not dispatched; a `StageInterpreter` runs its waves", guest.stage().name());
        return Err(Cause::Launch(problem).into());
    } else if groups.contains(&0) {
        return Ok(());
    }
    let code = own_code(guest, &Dispatch::new(entry, arguments, memory));
    let mut group = Workgroup::new(guest, (entry, code), arguments, (memory, persistent), observer);
    group.step_limit = step_limit;
    let mut waves = group.waves();
    for z in 0..groups[2] {
        for y in 0..groups[1] {
            for x in 0..groups[0] {
                group.id = [x, y, z];
                group.run(guest, &mut waves)?;
            }
        }
    }
    Ok(())
}

/// The code that direct branches reach, which the shader must not write.
fn own_code(guest: &dyn Guest, dispatch: &Dispatch<'_>) -> OwnCode {
    OwnCode::new(&Recovery::new(guest, dispatch).map(|recovery| recovery.code.runs()).unwrap_or_default())
}

/// All that the waves of the running workgroup share.
struct Workgroup<'a> {
    isa: &'a dyn Isa,
    descriptors: Option<DescriptorFormat>,
    stage: Stage,
    options: Option<&'a StageOptions>,
    /// See [`Guest::writers`].
    writers: Option<Register>,
    shape: Shape,
    /// How many lanes exist. They are the first.
    lanes: usize,
    /// A dispatch has none.
    io: Option<&'a mut dyn StageIo>,
    entry: u64,
    arguments: &'a [u32],
    id: [u32; 3],
    draw_values: &'a DrawValues,
    values: Values,
    memory: Memory<'a>,
    steps: u64,
    step_limit: u64,
    tracer: Option<Tracer<'a>>,
}

impl<'a> Workgroup<'a> {
    fn new(
        guest: &'a dyn Guest,
        (entry, code): (u64, OwnCode),
        arguments: &'a [u32],
        (global, persistent): (&'a mut dyn WritableMemory, &'a mut [u8]),
        observer: Option<Observer<'a>>,
    ) -> Self {
        let shape = guest.shape();
        Self {
            isa: guest.isa(),
            descriptors: guest.descriptors(),
            stage: guest.stage(),
            options: guest.stage_options(),
            writers: guest.writers(),
            shape,
            lanes: shape.lanes() as usize,
            io: None,
            entry,
            arguments,
            id: [0; 3],
            draw_values: &DrawValues::DEFAULT,
            values: Values::new(shape.wave as usize),
            memory: Memory::new(global, persistent, shape, (entry, code)),
            steps: 0,
            step_limit: 0,
            tracer: observer.map(Tracer::new),
        }
    }

    fn waves(&self) -> Vec<Wave> {
        (0..self.lanes.div_ceil(self.values.width())).map(|index| Wave::new(self.isa, index)).collect()
    }

    fn run(&mut self, guest: &dyn Guest, waves: &mut [Wave]) -> Result<(), Error> {
        self.memory.start_workgroup();
        for wave in waves.iter_mut() {
            wave.restart();
            Step::run(self, wave, |step| step.enter(guest))?;
            wave.drop_missing_lanes(self.lanes, self.values.width());
        }
        while waves.iter().any(|wave| wave.state != State::Ended) {
            let has_stopped = |wave: &Wave| matches!(wave.state, State::AtBarrier | State::Ended);
            let (barrier_opens, mut has_turn) = (waves.iter().all(has_stopped), true);
            for wave in waves.iter_mut() {
                if barrier_opens && wave.state == State::AtBarrier || has_turn && wave.state == State::AwaitsTurn {
                    wave.state = State::Running;
                }
                wave.has_turn = has_turn;
                let mut left = TURN;
                while left > 0 && wave.state == State::Running {
                    self.step(wave)?;
                    left -= 1;
                }
                has_turn &= has_stopped(wave);
            }
        }
        for wave in waves.iter_mut() {
            wave.drop_missing_lanes(self.lanes, self.values.width());
            Step::run(self, wave, |step| step.leave(guest))?;
        }
        Ok(())
    }

    fn dispatch(&self) -> Dispatch<'_> {
        Dispatch::new(self.entry, self.arguments, &*self.memory.global).with_values(self.draw_values)
    }

    fn step(&mut self, wave: &mut Wave) -> Result<(), Error> {
        let (isa, pc) = (self.isa, wave.pc);
        if self.steps == self.step_limit {
            let cause = Cause::Limit { what: "interpreted instructions", limit: self.step_limit };
            return Err(self.dispatch().error_at(isa, pc, cause));
        }
        self.steps += 1;
        let instruction = self.dispatch().fetch(isa, pc).map_err(|cause| {
            // Where there is no code, the instruction that led there is the one to name.
            let culprit = wave.previous.filter(|_| matches!(cause, Cause::NoCode { .. })).unwrap_or(pc);
            self.dispatch().error_at(isa, culprit, cause)
        })?;
        (wave.previous, wave.pc) = (Some(pc), Pc(pc.0 + 4 * i64::from(instruction.length)));
        let result = match self.tracer {
            None => Step::run(self, wave, |step| isa.execute(&instruction, pc, step)),
            Some(_) => self.traced_step(wave, &instruction, pc),
        };
        result.map_err(|cause| self.dispatch().error_at(isa, pc, cause))
    }
}
