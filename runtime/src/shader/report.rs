//! The paths that a translation took, and why.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::FetchObstacle;
use crate::host::Pass;

/// The paths that a translation took, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Report {
    /// The guest instructions translated, with each copy of a callee counted.
    pub instructions: usize,
    /// Why waves were packed, or `None` if the shader runs lane-local. A vertex or pixel shader's are partly filled.
    pub packed: Option<Obstacle>,
    /// Every obstacle, in the order of the code, if [the options](crate::host::Options::list_obstacles) ask for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<ObstacleReport>,
    /// Whether waves run as resumable segments, because they may not all meet at the same barriers or because the host
    /// has too few subgroups to give each its own.
    pub resumable: bool,
    /// Whether a loop with several entries was given a dispatching header.
    pub irreducible: bool,
    /// Whether denormals that the guest keeps may be flushed, because the code to keep them would be too long.
    /// [`FloatMode::Strict`](crate::host::FloatMode::Strict) keeps them in a shader of any size.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub host_denormals: bool,
    /// Whether an access to unmapped memory, a trap or an endless loop would go unreported, because the host has no
    /// stores in this stage.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreported_faults: bool,
    /// Where shared memory went, if the shader uses any.
    pub shared: Option<SharedPath>,
    /// The bytes of private memory that stayed an array.
    pub private_bytes: u32,
    /// Each access to guest memory that the shader makes itself. Scalar loads that the plan makes are not among them.
    pub accesses: Vec<AccessReport>,
    /// The IR as it went to the back end, or after some pass, if the options asked for it.
    pub ir: Option<String>,
    /// The time that each pass took, over all retries, if the options asked for it. It is not stored.
    #[serde(skip)]
    pub pass_times: Vec<(Pass, Duration)>,
}

/// Why a shader cannot run lane-local.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Obstacle {
    /// The options ask for packing.
    #[error("the options ask for it")]
    Requested,
    /// The host has no workgroup of this shape.
    #[error("the host has no workgroup of this shape")]
    Shape,
    /// A lane reads another lane's value.
    #[error("a lane reads another lane's value")]
    CrossLane,
    /// A mask is read as a number, or tested other than by a branch.
    #[error("a mask is read as a number, or tested other than by a branch")]
    MaskAsNumber,
    /// The mask may take in lanes past the workgroup's end.
    #[error("the mask may take in lanes past the workgroup's end")]
    AbsentLanes,
    /// A mask test skips an effect of inactive lanes.
    #[error("a mask test skips an effect of inactive lanes")]
    SkippedEffect,
    /// A mask test skips a write that an inactive lane can see later.
    #[error("a mask test skips a write that an inactive lane can see later")]
    SkippedValue,
    /// Not every lane of a workgroup is sure to reach a barrier.
    #[error("not every lane of a workgroup is sure to reach a barrier")]
    Barrier,
    /// Lanes may talk through the accesses at these distances from the entry point.
    #[error("lanes may talk through the accesses at entry {:+#x} and {:+#x}", .0[0], .0[1])]
    Lockstep([i64; 2]),
    /// The proof ran out of its budget.
    #[error("the proof ran out of its budget")]
    TooComplex,
    /// The lanes of a quad may not all reach a derivative.
    #[error("the lanes of a quad may not all reach a derivative")]
    Quad,
    /// A wave may wait for another's write, with no barrier.
    #[error("a wave may wait for another's write, with no barrier")]
    Poll,
    /// It is a group, whose waves are always packed.
    #[error("a group's waves are always packed")]
    Group,
    /// Its waves take turns in the order of their launch, so one subgroup runs them all.
    #[error("its waves take turns in the order of their launch")]
    LaunchOrder,
}

/// An obstacle, and where it lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ObstacleReport {
    /// What is in the way.
    pub obstacle: Obstacle,
    /// Its instruction's distance from the entry point, in bytes, unless it is the whole shader's.
    pub offset: Option<i64>,
}

/// Where shared memory went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SharedPath {
    /// Its size, with the words that translation adds.
    pub bytes: u32,
    /// Whether it lies in a storage buffer and not in workgroup memory.
    pub spilled: bool,
    /// Whether views of several widths alias it.
    pub typed: bool,
}

/// One access to guest memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AccessReport {
    /// Its instruction's distance from the entry point, in bytes.
    pub offset: i64,
    /// Whether it is a store or an atomic.
    pub writes: bool,
    /// How it reaches memory.
    pub path: AccessPath,
    /// The resources that it was traced to.
    pub resources: Vec<u32>,
    /// Whether it became a vertex attribute. Its path is then that of a record outside the vertex buffer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub attribute: bool,
    /// Why a load did not, if the launch asks for attributes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fetch_obstacle: Option<FetchObstacle>,
}

/// How an access reaches guest memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AccessPath {
    /// Through a storage buffer that it cannot leave.
    Proved,
    /// Through a storage buffer, or the page table where it misses.
    Traced,
    /// Through the page table.
    Untraced,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "instructions: {}", self.instructions)?;
        match self.packed {
            Some(obstacle) => writeln!(f, "waves: packed, because {obstacle}")?,
            None => writeln!(f, "waves: lane-local, because no lane can tell how lanes are grouped")?,
        }
        for ObstacleReport { obstacle, offset } in &self.obstacles {
            match offset {
                Some(offset) => writeln!(f, "obstacle at entry {offset:+#x}: {obstacle}")?,
                None => writeln!(f, "obstacle: {obstacle}")?,
            }
        }
        if self.resumable {
            let why = match self.packed {
                Some(Obstacle::Barrier) => "waves may not all meet at the same barriers",
                Some(Obstacle::Poll | Obstacle::LaunchOrder) => "waves that wait for each other must take turns",
                _ => "waves may not all meet at the same barriers, or must share subgroups",
            };
            writeln!(f, "barriers: resumable segments, because {why}")?;
        }
        if self.irreducible {
            writeln!(f, "control flow: a dispatching header, because a loop has several entries")?;
        }
        if self.unreported_faults {
            writeln!(f, "faults: none is reported, because the host has no stores in this stage")?;
        }
        if self.host_denormals {
            writeln!(
                f,
                "floats: the host may flush denormals, because too many operations would need code to keep them"
            )?;
        }
        if let Some(SharedPath { bytes, spilled, typed }) = self.shared {
            let place = if spilled { "a storage buffer" } else { "workgroup memory" };
            writeln!(f, "lds: {bytes} bytes in {place}, as {}", if typed { "typed views" } else { "words" })?;
        }
        if self.private_bytes > 0 {
            writeln!(f, "private memory: an array of {} bytes", self.private_bytes)?;
        }
        for AccessReport { offset, writes, path, resources, attribute, fetch_obstacle } in &self.accesses {
            write!(f, "{} at entry {offset:+#x}: ", if *writes { "write" } else { "read" })?;
            match path {
                AccessPath::Proved => write!(f, "proved inside resources {resources:?}")?,
                AccessPath::Traced => write!(f, "traced to resources {resources:?}")?,
                AccessPath::Untraced => write!(f, "untraced")?,
            }
            match fetch_obstacle {
                Some(obstacle) => writeln!(f, "; no vertex attribute, because {obstacle}")?,
                None => writeln!(f, "{}", if *attribute { "; a vertex attribute" } else { "" })?,
            }
        }
        Ok(())
    }
}
