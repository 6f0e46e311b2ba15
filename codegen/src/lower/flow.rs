//! Follows a field from where a body names it to what it is used for.
//!
//! A function records which of its variables each one is computed from, and which of them index a register file or
//! are compared with a constant. One pass backwards then gives each variable its best use. A call stands for its
//! callee's summary, and each of its results is taken to depend on all of its arguments.

use std::rc::Rc;

use super::Atom;
use crate::text::Text;

/// What a value is used for, from the least telling to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    Data,
    /// It is compared with a constant at decode time, or checked against a bound.
    Compared,
    /// It picks a register, or is tested for being a named one.
    Register,
}

/// A place where code names a field from which an operand is decoded.
#[derive(Clone)]
pub(super) struct Mention {
    pub field: Rc<str>,
    pub origin: Text,
    pub bytes: std::ops::Range<usize>,
    pub purpose: Purpose,
}

#[derive(Default)]
pub(super) struct Flow {
    /// A variable and one that it is computed from, in the order of the code.
    edges: Vec<(u32, u32)>,
    uses: Vec<(u32, Purpose)>,
    /// Each with the variable that holds the field, if any does.
    pub mentions: Vec<(Mention, Option<u32>)>,
}

/// What a caller needs to know of a function.
#[derive(Default)]
pub(super) struct Summary {
    /// The purpose of each scalar of the arguments.
    parameters: Vec<Purpose>,
    pub mentions: Vec<Mention>,
}

fn variable(atom: &Atom) -> Option<u32> {
    match *atom {
        Atom::Decode(number) | Atom::Run(number) => Some(number),
        _ => None,
    }
}

impl Flow {
    pub fn derive<'a>(&mut self, result: &Atom, inputs: impl IntoIterator<Item = &'a Atom>) {
        if let Some(result) = variable(result) {
            self.edges.extend(inputs.into_iter().filter_map(|input| Some((result, variable(input)?))));
        }
    }

    pub fn used(&mut self, atom: &Atom, purpose: Purpose) {
        self.uses.extend(variable(atom).map(|variable| (variable, purpose)));
    }

    pub fn mention(&mut self, mention: Mention, holder: &Atom) {
        self.mentions.push((mention, variable(holder)));
    }

    pub fn call(&mut self, callee: &Summary, arguments: &[&Atom], results: &[Atom]) {
        for (argument, &purpose) in arguments.iter().zip(&callee.parameters) {
            if purpose != Purpose::Data {
                self.used(argument, purpose);
            }
        }
        if let [first, others @ ..] = results {
            self.derive(first, arguments.iter().copied());
            others.iter().for_each(|other| self.derive(other, [first]));
        }
        let holder = results.first().and_then(variable);
        self.mentions.extend(callee.mentions.iter().map(|mention| (mention.clone(), holder)));
    }

    /// The function has `variables` in all, of which the first are its `parameters`.
    pub fn summary(&self, variables: u32, parameters: usize) -> Summary {
        let mut purposes = vec![Purpose::Data; variables as usize + 1];
        for &(variable, purpose) in &self.uses {
            purposes[variable as usize] = purposes[variable as usize].max(purpose);
        }
        if !self.uses.is_empty() {
            for &(result, input) in self.edges.iter().rev() {
                purposes[input as usize] = purposes[input as usize].max(purposes[result as usize]);
            }
        }
        let mut mentions: Vec<Mention> = Vec::new();
        for (mention, holder) in &self.mentions {
            let purpose = holder.map_or(mention.purpose, |holder| mention.purpose.max(purposes[holder as usize]));
            // A loop or a second call repeats a place, and need not use it each time.
            match mentions.iter_mut().find(|known| {
                (known.origin.span, &known.bytes) == (mention.origin.span, &mention.bytes)
                    && known.field == mention.field
            }) {
                Some(known) => known.purpose = known.purpose.max(purpose),
                None => mentions.push(Mention { purpose, ..mention.clone() }),
            }
        }
        Summary { parameters: purposes[1..=parameters].to_vec(), mentions }
    }
}
