//! What the stage before a pixel shader does for it, where the host's inputs fall short of the guest's.
//!
//! A guest's pixel shader has each parameter's value at every vertex, and may read each word in any way. A host reads a
//! whole parameter in one way, and may have no barycentrics. So the pixel shader asks for *supplies*: words that the guest
//! leaves free, which the stage before it fills. Those that take a whole primitive come from a *relay*, a geometry
//! shader that is generated for the purpose.

use serde::{Deserialize, Serialize};

use super::{MAX_PARAMETERS, Primitive, Slot};
use crate::model::{Ops, Value};
use crate::{Op, Type};

/// What a supply holds at each vertex. A number alone is a word of the guest's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Word(u8),
    /// The word's [`fingerprint`].
    Fingerprint(u8),
    /// The word as this vertex of the primitive has it.
    AtVertex(u8, u8),
    /// 1.0 at this vertex of the primitive, and 0.0 at the others.
    Weight(u8),
    /// This and the rest are outputs that a relay cannot read.
    Layer,
    Viewport,
    Clip(u8),
    Cull(u8),
}

/// A word of the parameters, and what it is filled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Supply(pub u8, pub Source);

/// What a module of a draw knows of its neighbour.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Link {
    /// Nothing. It neither asks for supplies nor gives any.
    #[default]
    Alone,
    /// A pixel shader may ask for supplies.
    Reader {
        /// The components that the stage before it has for parameters.
        room: u32,
        has_relay: bool,
        /// What the rasteriser is given, if that is known.
        primitive: Option<Primitive>,
    },
    /// The stage before a pixel shader gives these.
    Writer(Vec<Supply>),
}

impl Source {
    /// The output that a vertex makes it from, unless it takes a whole primitive.
    pub fn origin(self) -> Option<Slot> {
        match self {
            Self::Word(word) | Self::Fingerprint(word) => Some(Slot::Parameter(word)),
            Self::Layer => Some(Slot::Layer),
            Self::Viewport => Some(Slot::Viewport),
            Self::Clip(index) => Some(Slot::Clip(index)),
            Self::Cull(index) => Some(Slot::Cull(index)),
            Self::AtVertex(..) | Self::Weight(_) => None,
        }
    }

    /// The guest's word that it is made from.
    pub fn word(self) -> Option<u8> {
        if let Self::Word(word) | Self::Fingerprint(word) | Self::AtVertex(word, _) = self { Some(word) } else { None }
    }

    /// What it holds, given its origin.
    pub fn value(self, ops: &mut (impl Ops + ?Sized), origin: Value) -> Value {
        if matches!(self, Self::Fingerprint(_)) { fingerprint(ops, origin) } else { origin }
    }
}

impl Supply {
    /// Whether its words exist. One from a stored shader may hold anything.
    pub fn is_valid(self) -> bool {
        usize::from(self.0.max(self.1.word().unwrap_or(0))) < 4 * MAX_PARAMETERS
    }
}

/// A float of either sign, between 2^-63 and 2, that lies far from that of any similar word. So it interpolates to its
/// own value only where the word is the same at all vertices.
pub(crate) fn fingerprint(ops: &mut (impl Ops + ?Sized), word: Value) -> Value {
    let count = ops.constant(Type::B32, 15);
    let shifted = ops.op(Op::LShr, &[word, count]);
    let mixed = ops.op(Op::Xor, &[word, shifted]);
    [(Op::Mul, 0x9e37_79b1), (Op::And, 0x9fff_ffff), (Op::Or, 0x2000_0000)].into_iter().fold(
        mixed,
        |value, (op, bits)| {
            let bits = ops.constant(Type::B32, bits);
            ops.op(op, &[value, bits])
        },
    )
}
