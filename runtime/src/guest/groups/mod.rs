//! What a guest needs to run a stage as groups, and the modules that are generated around its own.
//!
//! Group `g` of a batch takes the `g`th run of its primitives, and finds their vertices by arithmetic. So no pass is
//! needed to form groups, and their order is the draw's. Three things cannot be worked out that way, and generated
//! modules leave them in the draw's scratch: an indirect draw's counts, the primitives of indices that restart, and the
//! primitives that the host's tessellator makes.

mod assemble;
mod counts;
mod feedback;
mod fetch;
mod generated;
mod outlet;
mod patches;
mod restart;
mod sharing;
mod stand_in;
mod stand_in_lane;
mod writer;

pub use self::assemble::{Group, Vertex};
pub use self::fetch::RANGE_ARGUMENTS;
pub(crate) use self::generated::Generated;
pub use self::patches::{PatchPoint, Tessellator};
pub use self::stand_in::StandIn;
pub(crate) use self::stand_in_lane::{CHANGING_REGISTERS, Lane};
pub use self::writer::{Operand, Term, Writer, write};
use super::Guest;
use crate::model::Error;
use crate::model::groups::{Assembly, Source};

/// What translation chooses for a stage's groups.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Choices {
    /// Where their primitives come from.
    pub source: Source,
    /// The most that each may take.
    pub primitives: u32,
    /// Whether those that hand primitives on are mesh shaders.
    pub is_mesh: bool,
}

/// A stage that can run as groups.
pub trait Grouped {
    /// How the draw's primitives are put together, if its launch state says.
    fn assembly(&self) -> Option<Assembly>;

    /// Whether its vertices are points in patches.
    fn follows_patches(&self) -> bool {
        false
    }

    /// Whether the next stage runs over the same groups, and finds its results in their rings.
    fn hands_on(&self) -> bool {
        false
    }

    /// Whether it is such a next stage.
    fn takes_over(&self) -> bool {
        false
    }

    /// The same stage as a host's vertex or evaluation shader, if it is worth trying. Translation refuses it unless it
    /// does what its groups would. `tessellator` is that of the stage before, if it leaves patches.
    fn plain(&self, tessellator: Option<&Tessellator>) -> Option<Box<dyn Guest + '_>> {
        let _ = tessellator;
        None
    }

    /// Its modules in their order. All have a task of [groups](crate::model::groups::Task::Groups), with as many
    /// primitives, repeats and bytes of ring. The last is a [`Stage::Group`](crate::model::stage::Stage::Group), unless
    /// the stage leaves patches or hands on.
    fn groups(&self, choices: Choices) -> Result<Vec<Box<dyn Guest + '_>>, Error>;

    /// What is done with the patches that it leaves, if it leaves any.
    fn tessellator(&self) -> Option<Tessellator> {
        None
    }
}
