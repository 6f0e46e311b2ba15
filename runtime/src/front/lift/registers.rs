//! The register file while it is lifted. A register becomes a variable when it is first written, so edges carry few.

use crate::Type;
use crate::ir::{Block, Builder, FALSE, ZERO};
use crate::isa::RegisterFile;
use crate::isa::probe::RegisterSet;
use crate::model::Value;

pub(super) struct Registers {
    /// Each register's variable. Those not yet written share variable 0, which holds [`ZERO`].
    variables: Vec<u32>,
    /// Each variable's register.
    owners: Vec<usize>,
    defs: Vec<Value>,
    /// The mode registers, which a loop is assumed to restore: the words that lie in no file with others.
    invariant: Vec<usize>,
}

impl Registers {
    /// The files' registers hold zeros, and so do `added` further words.
    pub fn new(files: &[RegisterFile], added: usize, assumes_modes: bool) -> Self {
        let count = files.iter().map(|file| usize::from(file.count)).sum::<usize>();
        let mut registers = Self {
            variables: vec![0; count + added],
            owners: Vec::with_capacity(128),
            defs: Vec::with_capacity(128),
            invariant: Vec::new(),
        };
        registers.add_variable(usize::MAX, ZERO);
        let mut first = 0;
        for file in files {
            let own = first..first + usize::from(file.count);
            first = own.end;
            if file.ty == Type::Bool {
                own.for_each(|register| registers.add_variable(register, FALSE));
            } else if assumes_modes && file.ty == Type::B32 && file.count == 1 {
                registers.invariant.push(own.start);
            }
        }
        registers
    }

    #[inline]
    pub fn get(&self, register: usize) -> Value {
        self.defs[self.variables[register] as usize]
    }

    #[inline]
    pub fn set(&mut self, register: usize, value: Value) {
        match self.variables[register] {
            0 => self.add_variable(register, value),
            variable => self.defs[variable as usize] = value,
        }
    }

    #[inline(never)]
    fn add_variable(&mut self, register: usize, value: Value) {
        self.claim_variable(register);
        self.defs.push(value);
    }

    fn claim_variable(&mut self, register: usize) {
        if let Some(variable) = self.variables.get_mut(register) {
            *variable = self.owners.len() as u32;
        }
        self.owners.push(register);
    }

    /// The registers that have variables, with their values.
    pub fn written(&self) -> impl Iterator<Item = (usize, Value)> {
        self.owners.iter().copied().zip(self.defs.iter().copied())
    }

    pub fn is_assumed_invariant(&self, register: usize) -> bool {
        self.invariant.contains(&register)
    }

    /// The register that a variable stands for.
    pub fn in_variable(&self, variable: usize) -> usize {
        self.owners[variable]
    }

    /// Opens a block, which may head a loop that writes `carried`. Returns whether any edge reaches it.
    pub fn begin(&mut self, builder: &mut Builder<'_>, block: Block, carried: &RegisterSet) -> bool {
        for register in carried.iter() {
            if self.variables.get(register) == Some(&0) {
                self.claim_variable(register);
            }
        }
        builder.width = self.owners.len();
        let varies = |register| carried.contains(register) && !self.is_assumed_invariant(register);
        let Some(defs) = builder.begin(block, |_, variable, _| varies(self.owners[variable])) else {
            return false;
        };
        if block != Block::ENTRY {
            self.defs = defs;
        }
        true
    }

    pub fn take_defs(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.defs)
    }
}
