//! Launches an instruction set that [`isa!`](crate::isa) defined. `examples/toy_isa.rs` is a whole one.
//!
//! A wave starts with zeros in its registers. Then it gets those that [`LaunchBuilder::registers`] set, and then it runs
//! the spec's `launch` code, which sees them as constants.

use std::hash::{Hash, Hasher};

use wavelift_runtime::Type;
use wavelift_runtime::guest::{Guest, Sealed, Shape};
pub use wavelift_runtime::isa::Isa;
use wavelift_runtime::isa::Machine;
pub use wavelift_runtime::model::Register;
use wavelift_runtime::model::stage::{Stage, StageInterface, StageOptions};
use wavelift_runtime::model::{Cause, Error};

use crate::listing::listing;

/// All that is fixed about a shader of the instruction set `I`, besides its code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch<I> {
    isa: I,
    shape: Shape,
    stage: Stage,
    options: StageOptions,
    /// Runs of registers, each with its first one.
    presets: Vec<(Register, Vec<u32>)>,
}

/// Builds a [`Launch`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LaunchBuilder<I>(Launch<I>);

impl<I: Isa + Copy> Launch<I> {
    /// Starts with a compute shader in waves of 32 or 64 lanes, and no shared or private memory.
    pub fn builder(isa: I, wave: u32, workgroup: [u32; 3]) -> LaunchBuilder<I> {
        LaunchBuilder(Self {
            isa,
            shape: Shape { wave, workgroup, shared_bytes: 0, private_bytes: 0 },
            stage: Stage::Compute,
            options: StageOptions::default(),
            presets: vec![],
        })
    }

    /// Disassembles words from first to last. Each item is an instruction's words and its text. A word that starts no
    /// instruction is given as `.long`.
    pub fn disassemble<'a>(&self, code: &'a [u32]) -> impl Iterator<Item = (&'a [u32], String)> + use<'a, I> {
        listing(self.isa, code)
    }

    /// What a register holds, and how many registers its file has from it on.
    fn room(&self, register: Register) -> Option<(Type, usize)> {
        <dyn Isa>::locate(&self.isa, register).map(|(file, index)| (file.ty, usize::from(file.count - index)))
    }
}

impl<I: Isa + Copy> LaunchBuilder<I> {
    /// Chooses the stage. Where the host picks the invocations, the workgroup is one wave along x.
    pub fn stage(mut self, stage: Stage) -> Self {
        self.0.stage = stage;
        self
    }

    /// Gives the fixed-function state that is applied to the stage's inputs and outputs.
    pub fn stage_options(mut self, options: StageOptions) -> Self {
        self.0.options = options;
        self
    }

    /// Sets the bytes of shared memory for each workgroup.
    pub fn lds(mut self, bytes: u32) -> Self {
        self.0.shape.shared_bytes = bytes;
        self
    }

    /// Sets the bytes of private memory for each lane.
    pub fn scratch(mut self, bytes: u32) -> Self {
        self.0.shape.private_bytes = bytes;
        self
    }

    /// Starts registers, from `first` on, with these values. For a `bool`, anything but 0 is true.
    pub fn registers(mut self, first: Register, values: &[u32]) -> Self {
        self.0.presets.push((first, values.into()));
        self
    }

    /// Refuses sizes past the limits, and values past the end of a register file.
    pub fn build(self) -> Result<Launch<I>, Error> {
        let (stage, Shape { wave, workgroup, .. }) = (self.0.stage, self.0.shape);
        self.0.shape.check()?;
        stage.check(Some(&self.0.options))?;
        if !stage.picks_invocations() && workgroup != [wave, 1, 1] {
            return Err(
                Cause::Launch(format!("a {} shader's workgroup is one wave: [{wave}, 1, 1]", stage.name())).into()
            );
        }
        for (first, values) in &self.0.presets {
            let room = self.0.room(*first).map_or(0, |(_, count)| count);
            if values.len() > room {
                let (first, count) = (first.0, values.len());
                let problem =
                    format!("{count} values are given from register {first} on, and its file has room for {room}");
                return Err(Cause::Launch(problem).into());
            }
        }
        Ok(self.0)
    }
}

impl<I> Sealed for Launch<I> {}

impl<I: Isa + Copy + Hash> Guest for Launch<I> {
    fn isa(&self) -> &dyn Isa {
        &self.isa
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn stage(&self) -> Stage {
        self.stage
    }

    fn stage_options(&self) -> Option<&StageOptions> {
        Some(&self.options)
    }

    fn modules(&self, before: Option<&StageInterface>) -> Option<Vec<Box<dyn Guest + '_>>> {
        Some(vec![Box::new(Self { stage: self.stage.after(before?), ..self.clone() })])
    }

    fn identify(&self, mut state: &mut dyn Hasher) {
        (env!("WAVELIFT_SOURCE_VERSION"), self).hash(&mut state);
    }

    fn enter(&self, machine: &mut dyn Machine) {
        for (first, values) in &self.presets {
            let Some((ty, _)) = self.room(*first) else { continue };
            for (&word, register) in values.iter().zip(first.0..) {
                let value = machine.constant(ty, if ty == Type::Bool { word.min(1) } else { word }.into());
                machine.write(Register(register), value);
            }
        }
        self.isa.launch(machine);
    }
}
