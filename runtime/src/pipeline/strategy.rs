//! The choices that one run of the passes depends on, and the ways in which a run stops.

use rustc_hash::FxHashSet;

use crate::analysis::Poll;
use crate::front::cfg::ContextId;
use crate::front::lift::LateLoads;
use crate::host::{Options, WaveLowering};
use crate::model::stage::Stage;
use crate::model::{Cause, Error, Pc};
use crate::planning::Routes;
use crate::shader::Obstacle;

/// How a wave's lanes map to the host's invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Waves {
    /// One invocation runs one lane.
    LaneLocal,
    /// One subgroup runs one wave.
    Packed(Obstacle),
    /// The host picks the invocations, and those of a subgroup or a quad fill some of a wave's lanes.
    Partial(Obstacle),
}

impl Waves {
    /// The general path of a stage. The first obstacle is the one that is reported.
    pub fn blocked(self, stage: Stage, obstacle: Obstacle) -> Self {
        match self {
            Self::LaneLocal if stage.fills_waves() => Self::Packed(obstacle),
            Self::LaneLocal => Self::Partial(obstacle),
            general => general,
        }
    }

    pub fn obstacle(self) -> Option<Obstacle> {
        match self {
            Self::LaneLocal => None,
            Self::Packed(obstacle) | Self::Partial(obstacle) => Some(obstacle),
        }
    }

    pub fn is_packed(self) -> bool {
        matches!(self, Self::Packed(_))
    }

    pub fn is_partial(self) -> bool {
        matches!(self, Self::Partial(_))
    }
}

/// Packed waves that run as resumable segments around one barrier. That hides the loops in which they poll.
#[derive(Clone, Default)]
pub(super) struct Segments {
    /// The polls that only need to be coherent.
    pub polls: Vec<Poll>,
    /// The polls before which a wave lets the others run.
    pub pauses: FxHashSet<Pc>,
}

/// The first strategy is the most hopeful.
#[derive(Clone)]
pub(super) struct Strategy {
    /// The fastest way that may be tried.
    pub waves: Waves,
    pub segments: Option<Segments>,
    /// The contexts under which the lanes of a packed wave are scheduled, once they have been looked for.
    pub scheduled_contexts: Option<Vec<ContextId>>,
    /// Each loop is taken to leave the mode registers as it found them.
    pub assumes_modes: bool,
    /// A vertex or a quad runs all the lanes of its wave.
    pub whole_waves: bool,
    pub late_loads: LateLoads,
    pub routes: Routes,
    /// Each value knows its instruction, so that a pass can name it.
    pub keeps_origins: bool,
    /// No more values are planned than are sure to fit among the parameters.
    pub plans_sparingly: bool,
    /// Shared memory ends with the bytes that a spec keeps for itself.
    pub reserves_shared: bool,
}

impl Strategy {
    pub fn first(stage: Stage, options: &Options) -> Self {
        Self {
            waves: match options.waves {
                _ if stage.group_state().is_some() => Waves::Packed(Obstacle::Group),
                WaveLowering::Packed => Waves::LaneLocal.blocked(stage, Obstacle::Requested),
                _ => Waves::LaneLocal,
            },
            segments: None,
            scheduled_contexts: None,
            assumes_modes: true,
            whole_waves: false,
            late_loads: LateLoads::All,
            routes: Routes::default(),
            keeps_origins: options.debug_info,
            plans_sparingly: false,
            reserves_shared: false,
        }
    }

    /// Whether the graph has resumable segments or scheduled lanes, which hide where values come from.
    pub fn reshapes_graph(&self) -> bool {
        self.segments.is_some() || self.scheduled_contexts.iter().any(|contexts| !contexts.is_empty())
    }
}

/// Why a strategy did not do.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Reason {
    #[error("a loop changes a mode register")]
    ModeChanges,
    #[error("an instruction needs shared memory of its own")]
    ReservedMemory,
    #[error(transparent)]
    Waves(Obstacle),
    #[error("masks would rejoin lanes too early")]
    EarlyRejoin,
    #[error("the host has too few subgroups to give each wave its own")]
    FewSubgroups,
    #[error("the lanes that have no invocation cannot be worked out")]
    MissingLanes,
    #[error("an input may be missing where it is used")]
    MissingInput,
    #[error("the shader may write a word that the plan loads")]
    WrittenWord,
    #[error("an image shares memory with something that is written")]
    SharedImage,
    #[error("the planned values do not fit among the parameters")]
    ManyParameters,
}

pub(super) enum Stop {
    Retry(Box<Strategy>, Reason),
    Refuse(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refuse(error)
    }
}

impl From<Cause> for Stop {
    fn from(cause: Cause) -> Self {
        Self::Refuse(cause.into())
    }
}
