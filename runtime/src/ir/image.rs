//! Image accesses and ray queries in the IR.
//!
//! Each is a [`MemoryOp`] in [`Space::Image`](crate::model::Space::Image), so the passes that only care that it reads
//! or writes need know no more. What is fixed about it is a [`UnitOp`]. Its operands are *lists*: `base` holds its
//! [`Address`] or its ray, `offset` its image's or scene's descriptor, and `extent` its sampler's. Lowering replaces
//! each descriptor by its slot in the heap, or by 0 where it has a binding.

use std::fmt;

use super::{Builder, Ir, Kind, MemoryOp, Place, ZERO};
use crate::Type;
use crate::model::Value;
use crate::model::image::View;
use crate::model::image::access::HitField;

/// What is fixed about an operation of the texture or ray unit.
#[derive(Clone, Copy, Debug)]
pub(crate) enum UnitOp {
    Image(ImageOp),
    /// With what its four results are.
    Ray([HitField; 4]),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageOp {
    /// Until lowering, its texel type and its storage level are in the [`Address`].
    pub view: View,
    pub image: Source,
    /// A planned value that all views of the image share, if the dispatch decides the descriptor.
    pub identity: Option<Value>,
    /// The levels in view: planned along with the identity.
    pub levels: Value,
    /// Whether a load may go through a storage view.
    pub storable: bool,
    /// Whether no barrier or fence serves to make it available or visible. Lowering finds that out.
    pub is_exposed: bool,
    /// It is one of several accesses of which a lane makes one, so it is worth a branch.
    pub is_case: bool,
    pub filter: Option<FilterOp>,
    /// After lowering, the size of a raw storage view's texels, if the module must name its format.
    pub texel_bytes: Option<u8>,
}

/// What is fixed about a sample or a gather. The view says whether it compares.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FilterOp {
    pub sampler: Source,
    /// The channel that a gather takes.
    pub gathers: Option<u8>,
    pub has_slopes: bool,
    /// The host takes the slopes from the quad, and the address holds a bias for its level.
    pub from_quad: bool,
    pub has_min_lod: bool,
    pub offset: [i8; 3],
}

/// Where a descriptor comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// The dispatch decides it. It has yet to get its binding.
    Dispatch,
    Binding(u16),
    Heap,
}

/// The operands of an image access, with the rarest last.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub position: [Value; 3],
    pub layer: Value,
    /// A level, a level of detail, or a sample.
    pub level: Value,
    pub texels: Value,
    pub reference: Value,
    pub min_lod: Value,
    pub slopes: [Value; 6],
    /// Until lowering, the size of a raw texel, on a host that needs to know it.
    pub texel_bytes: Value,
    pub scaling: Scaling,
}

/// What an access to a plane needs where the host's image may be of another size than the guest's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Scaling {
    /// The guest's width and height at `level`.
    pub size: [Value; 2],
    pub level: Value,
    /// Where in the guest's texel it aims, as floats between 0 and 1.
    pub within: [Value; 2],
    /// How far to each side of that a store goes.
    pub reach: Value,
}

impl Scaling {
    pub const NONE: Self = Self { size: [ZERO; 2], level: ZERO, within: [ZERO; 2], reach: ZERO };
}

impl Address {
    pub fn of(ir: &Ir, op: &MemoryOp) -> Self {
        let [
            x,
            y,
            z,
            layer,
            level,
            texels,
            reference,
            min_lod,
            slopes @ ..,
            texel_bytes,
            width,
            height,
            scaled_level,
            across,
            down,
            reach,
        ] = ir.items::<21>(op.base);
        let scaling = Scaling { size: [width, height], level: scaled_level, within: [across, down], reach };
        Self { position: [x, y, z], layer, level, texels, reference, min_lod, slopes, texel_bytes, scaling }
    }

    pub fn list(&self, builder: &mut Builder<'_>) -> Value {
        let Self {
            position: [x, y, z],
            layer,
            level,
            texels,
            reference,
            min_lod,
            slopes: [a, b, c, d, e, f],
            texel_bytes,
            scaling: Scaling { size: [width, height], level: scaled_level, within: [across, down], reach },
        } = *self;
        #[rustfmt::skip]
        let items = [
            x, y, z, layer, level, texels, reference, min_lod, a, b, c, d, e, f, texel_bytes,
            width, height, scaled_level, across, down, reach,
        ];
        builder.list(&items)
    }
}

impl fmt::Display for UnitOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ImageOp { view, image, filter, .. } = match self {
            Self::Image(image) => image,
            Self::Ray(fields) => return write!(f, "Ray{fields:?}"),
        };
        write!(f, "Image({image:?}, {:?} of {:?} as {:?}", view.shape, view.texels, view.format)?;
        view.storage_level.iter().try_for_each(|level| write!(f, ", storage level {level}"))?;
        filter.iter().try_for_each(|filter| write!(f, ", {filter:?}"))?;
        f.write_str(")")
    }
}

impl Ir {
    pub fn unit_op(&self, op: &MemoryOp) -> Option<&UnitOp> {
        match op.place {
            Place::Unit(index) => Some(&self.units[index]),
            _ => None,
        }
    }

    pub fn image_op(&self, op: &MemoryOp) -> Option<&ImageOp> {
        match self.unit_op(op)? {
            UnitOp::Image(image) => Some(image),
            UnitOp::Ray(_) => None,
        }
    }

    pub fn add_unit_op(&mut self, op: UnitOp) -> Place {
        Place::Unit(self.units.push(op))
    }

    /// The items of a list, and zeros after its end.
    pub fn items<const N: usize>(&self, mut list: Value) -> [Value; N] {
        let mut items = [ZERO; N];
        for pair in items.chunks_mut(2) {
            if self[list].kind == Kind::List {
                pair.copy_from_slice(&self[list].operands[..pair.len()]);
                list = self[list].operands[2];
            }
        }
        items
    }
}

impl Builder<'_> {
    /// Links 32-bit values, two to a node. Zeros at the end take no room.
    pub fn list(&mut self, items: &[Value]) -> Value {
        items.chunks(2).rev().fold(ZERO, |rest, pair| self.list_node([pair[0], *pair.get(1).unwrap_or(&ZERO), rest]))
    }

    pub(super) fn list_node(&mut self, operands: [Value; 3]) -> Value {
        match operands {
            [ZERO, ZERO, ZERO] => ZERO,
            // Turning branches into masks passes values between blocks as parameters, which a list cannot be.
            _ if self.ir.per_lane() => self.emit(Kind::List, Type::B32, operands),
            _ => self.pure(Kind::List, Type::B32, operands),
        }
    }
}
