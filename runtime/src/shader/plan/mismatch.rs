//! Says which condition of a plan a dispatch breaks, in the guest's terms.

use std::fmt;

use super::{Broken, Plan, Step, StepId};
use crate::host::{Looseness, Options};
use crate::model::ADDRESS_MASK;
use crate::model::ids::{Id, Table};

/// How many steps are followed to find where a value comes from.
const MAX_FOLLOWED: u32 = 64;

/// The dispatch differs from what the shader was specialised for, and needs a translation of its own.
///
/// That is also the answer of a shader that was translated while some descriptor was unmapped or not final, once it
/// can be read. The new translation is faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this translation does not fit the dispatch: {change}")]
#[non_exhaustive]
pub struct Mismatch {
    /// The first difference that the plan found.
    pub change: Change,
    loose: Option<Looseness>,
}

/// How many variants may differ in a stride or a null descriptor before the next one leaves that open.
const SPECIALISED_VARIANTS: usize = 2;

impl Mismatch {
    /// The options for a new variant, given why each of the shader's others does not fit. Once two of them differ from
    /// the dispatch in a buffer's stride or in a null descriptor, they [leave that open](Options::open_strides).
    pub fn next_options<'a>(mismatches: impl IntoIterator<Item = &'a Self>, options: &Options) -> Options {
        let loose = mismatches.into_iter().filter_map(|mismatch| mismatch.loose);
        let (count, most) = loose.fold((0, None), |(count, most), loose| (count + 1, most.max(Some(loose))));
        match most.filter(|_| count >= SPECIALISED_VARIANTS) {
            None => options.clone(),
            Some(Looseness::Stride) => options.clone().open_strides(true),
            Some(Looseness::Null) => options.clone().open_nulls(true),
        }
    }
}

/// How a dispatch differs from the one that a shader was translated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// A value that the module relies on is another. It may be some bits of a descriptor, or 1 for a condition that holds.
    Value {
        /// What it was.
        expected: u64,
        /// What it is.
        found: u64,
        /// The first of the words that it is made from.
        origins: [Option<Origin>; 3],
    },
    /// The word at this address, which the plan reads, is unmapped or not final.
    Unreadable(u64),
    /// The word at this address was unmapped or not final, and can now be read.
    Readable(u64),
    /// The resources with these indices were apart, and now overlap.
    Overlap([u32; 2]),
    /// The shader may now write a word that the plan reads for it.
    WrittenWord,
    /// Guest memory now serves other images or samplers, or the image policy gives another answer.
    Images,
}

/// Where a value of a plan comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The dispatch's argument with this index.
    Argument(u16),
    /// The word at this guest address.
    Word(u64),
    /// The address of the shader.
    Entry,
    /// How the resource with this index lies in its region.
    Resource(u32),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(index) => write!(f, "argument {index}"),
            Self::Word(address) => write!(f, "the word at {address:#x}"),
            Self::Entry => f.write_str("the shader's address"),
            Self::Resource(index) => write!(f, "the binding of resource {index}"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value { expected, found, origins } => {
                f.write_str("a value")?;
                for (origin, word) in origins.iter().flatten().zip(["from", "and", "and"]) {
                    write!(f, " {word} {origin}")?;
                }
                write!(f, " was {expected:#x}, and is now {found:#x}")
            }
            Self::Unreadable(address) => write!(f, "the word at {address:#x} is now unmapped or not final"),
            Self::Readable(address) => write!(f, "the word at {address:#x} can now be read"),
            Self::Overlap([a, b]) => write!(f, "resources {a} and {b} now overlap"),
            Self::WrittenWord => f.write_str("the shader may now write a word that the plan reads"),
            Self::Images => f.write_str("an image or a sampler is now served or viewed in another way"),
        }
    }
}

impl Plan {
    /// `values` has the results of the steps that ran.
    #[cold]
    pub(super) fn mismatch(&self, broken: Broken, values: &Table<StepId, u64>) -> Mismatch {
        let address = |step: StepId| values[step] & ADDRESS_MASK;
        let value = |step: StepId, expected| {
            let (mut origins, mut budget) = ([None; 3], MAX_FOLLOWED);
            self.find_origins(step, values, &mut origins, &mut budget);
            Change::Value { expected, found: values[step], origins }
        };
        let change = match broken {
            Broken::Guard(index) => {
                let (step, expected) = self.guards[index as usize];
                match self.steps[step] {
                    Step::IsReadable(word) if expected == 0 => Change::Readable(address(word)),
                    _ => value(step, expected),
                }
            }
            Broken::Step(step) => match self.steps[step] {
                Step::Load { address: word, .. } => Change::Unreadable(address(word)),
                _ => value(step, 0),
            },
            Broken::WrittenWord => Change::WrittenWord,
            Broken::Overlap(index) => Change::Overlap(self.disjoint[index as usize].map(u32::from)),
            Broken::Images => Change::Images,
        };
        let loose = match broken {
            Broken::Guard(index) => self.loose.iter().rfind(|loose| loose.0 == self.guards[index as usize].0),
            _ => None,
        };
        Mismatch { change, loose: loose.map(|loose| loose.1) }
    }

    fn find_origins(&self, step: StepId, values: &Table<StepId, u64>, found: &mut [Option<Origin>], budget: &mut u32) {
        let Some(left) = budget.checked_sub(1) else { return };
        *budget = left;
        let origin = match self.steps[step] {
            Step::Constant(_) => return,
            Step::Op(_, _, operands) => {
                return operands.into_iter().for_each(|operand| self.find_origins(operand, values, found, budget));
            }
            Step::Argument(index) => Origin::Argument(index),
            Step::EntryAddress => Origin::Entry,
            Step::Load { address, .. } | Step::IsReadable(address) => Origin::Word(values[address] & ADDRESS_MASK),
            Step::Padding(resource) => Origin::Resource(resource.into()),
            Step::Bind { .. } => {
                let earlier = self.steps.iter().take(step.to_index()).filter(|it| matches!(it, Step::Bind { .. }));
                Origin::Resource(earlier.count() as u32)
            }
        };
        if let Some(place) = found.iter_mut().find(|place| place.is_none_or(|known| known == origin)) {
            *place = Some(origin);
        }
    }
}
