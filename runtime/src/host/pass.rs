//! The names of the translator's passes.

use std::fmt;
use std::str::FromStr;

macro_rules! passes {
    ($($(#[$doc:meta])* $pass:ident = $name:literal,)*) => {
        /// A step of translation: one that rewrites the IR, or one that proves something about it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Pass {
            $($(#[$doc])* $pass,)*
        }

        impl Pass {
            /// Every pass, in the order that they run.
            pub const ALL: &[Self] = &[$(Self::$pass),*];

            /// Its name on the command line.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$pass => $name,)*
                }
            }
        }
    };
}

passes! {
    /// Recovers control flow, and builds SSA.
    Lift = "lift",
    /// Turns words of private memory into values.
    PromotePrivate = "promote-private",
    /// Turns masks into booleans.
    RecoverMasks = "recover-masks",
    /// Merges masked writes of one value to one register.
    MergeWrites = "merge-writes",
    /// Turns the words of LDS that a vertex or a pixel keeps to itself into values.
    SplitLds = "split-lds",
    /// Finds the reads of one lane that read a uniform value.
    LaneReads = "lane-reads",
    /// Turns a loop that serves the lanes one value at a time into one trip that serves all.
    Waterfalls = "waterfalls",
    /// Has a covered pixel make the writes that its quad's helpers depend on.
    HelperWrites = "helper-writes",
    /// Finds the reads by which a wave waits for another, and makes them coherent.
    Polls = "polls",
    /// Finds how widely each value is shared, and proves that barriers are reached by the whole workgroup.
    Uniformity = "uniformity",
    /// Has each lane run alone, if no lane can tell.
    LaneLocal = "lane-local",
    /// Finds the code in which masks would rejoin lanes too early.
    Rejoins = "rejoins",
    /// Turns the branches of single lanes into masks.
    Linearise = "linearise",
    /// Runs a wave that the host's invocations fill only in part.
    PartialWave = "partial-wave",
    /// Adds the barriers that stand in for the lockstep of a control shader's lanes.
    PatchBarriers = "patch-barriers",
    /// Drops the costly inputs that a shader is given and does not read.
    UnreadInputs = "unread-inputs",
    /// Chooses between the host's interpolation and arithmetic on the vertices' values.
    Interpolate = "interpolate",
    /// Finds the uses of inputs that the host does not have.
    MissingInputs = "missing-inputs",
    /// Has the stage before a pixel shader supply what the host's inputs lack.
    Supplies = "supplies",
    /// Traces accesses to the dispatch's buffers, and proves which stay inside them.
    Trace = "trace",
    /// Finds the accesses that rely on a wave's lanes running in lockstep.
    Lockstep = "lockstep",
    /// Finds the buffers that nothing writes, and whether barriers need to order buffers.
    BufferUsage = "buffer-usage",
    /// Finds the images that share memory with other resources.
    Sharing = "sharing",
    /// Turns the guest's accesses into the host's.
    LowerMemory = "lower-memory",
    /// Spreads each wave over a subgroup.
    Pack = "pack",
    /// Writes the module and its plan.
    Emit = "emit",
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that no [`Pass`] has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no pass `{0}`; the passes are {names}", names = Vec::from_iter(Pass::ALL.iter().map(|pass| pass.name())).join(", "))]
pub struct UnknownPass(String);

impl FromStr for Pass {
    type Err = UnknownPass;

    fn from_str(name: &str) -> Result<Self, UnknownPass> {
        let pass = Self::ALL.iter().find(|pass| pass.name().eq_ignore_ascii_case(name));
        pass.copied().ok_or_else(|| UnknownPass(name.into()))
    }
}
