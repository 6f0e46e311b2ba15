//! The register file while it is lifted. A register gets a column when it is first written, so rows stay short.

use crate::Type;
use crate::cfg::RegisterSet;
use crate::ir::{Block, Builder, FALSE, ZERO};
use crate::isa::RegisterFile;
use crate::machine::Value;

pub(super) struct Registers {
    /// Each register's column. Those not yet written share column 0, which holds [`ZERO`].
    columns: Vec<u32>,
    /// Each column's register.
    owners: Vec<usize>,
    row: Vec<Value>,
    /// The mode registers, which a loop is guessed to restore: the words that lie in no file with others.
    guessed: Vec<usize>,
}

impl Registers {
    /// The files' registers hold zeros, and so do `added` further words.
    pub fn new(files: &[RegisterFile], added: usize, guesses_modes: bool) -> Self {
        let count = files.iter().map(|file| usize::from(file.count)).sum::<usize>();
        let mut registers = Self {
            columns: vec![0; count + added],
            owners: Vec::with_capacity(128),
            row: Vec::with_capacity(128),
            guessed: Vec::new(),
        };
        registers.add_column(usize::MAX, ZERO);
        let mut first = 0;
        for file in files {
            let own = first..first + usize::from(file.count);
            first = own.end;
            if file.ty == Type::Bool {
                own.for_each(|register| registers.add_column(register, FALSE));
            } else if guesses_modes && file.ty == Type::B32 && file.count == 1 {
                registers.guessed.push(own.start);
            }
        }
        registers
    }

    #[inline]
    pub fn get(&self, register: usize) -> Value {
        self.row[self.columns[register] as usize]
    }

    #[inline]
    pub fn set(&mut self, register: usize, value: Value) {
        match self.columns[register] {
            0 => self.add_column(register, value),
            column => self.row[column as usize] = value,
        }
    }

    #[inline(never)]
    fn add_column(&mut self, register: usize, value: Value) {
        self.claim_column(register);
        self.row.push(value);
    }

    fn claim_column(&mut self, register: usize) {
        if let Some(column) = self.columns.get_mut(register) {
            *column = self.owners.len() as u32;
        }
        self.owners.push(register);
    }

    pub fn is_guessed(&self, register: usize) -> bool {
        self.guessed.contains(&register)
    }

    /// The register that a column holds.
    pub fn in_column(&self, column: usize) -> usize {
        self.owners[column]
    }

    /// Opens a block, which may head a loop that writes `carried`. Returns whether any edge reaches it.
    pub fn begin(&mut self, builder: &mut Builder<'_>, block: Block, carried: &RegisterSet) -> bool {
        for register in carried.iter() {
            if self.columns.get(register) == Some(&0) {
                self.claim_column(register);
            }
        }
        builder.width = self.owners.len();
        let varies = |register| carried.contains(register) && !self.is_guessed(register);
        let Some(row) = builder.begin(block, |_, column, _| varies(self.owners[column])) else {
            return false;
        };
        if block != 0 {
            self.row = row;
        }
        true
    }

    pub fn take_row(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.row)
    }
}
