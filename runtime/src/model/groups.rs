//! Draws that run as *groups*: workgroups that each take a run of the draw's primitives, with their vertices.

use serde::{Deserialize, Serialize};

use super::stage::{Slot, VertexInterface};

/// The most lanes, vertices or primitives in a group.
pub const MAX_GROUP_LANES: u32 = 256;

/// How a draw's vertices make primitives. Their order in each is Vulkan's, in which the first provokes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topology {
    /// Each vertex is a point.
    Points,
    /// Each two are a line.
    Lines,
    /// Each vertex adds a line.
    LineStrip,
    /// Each three are a triangle.
    #[default]
    Triangles,
    /// Each vertex adds a triangle to the last two.
    TriangleStrip,
    /// Each vertex adds a triangle to the first and the last.
    TriangleFan,
    /// Each four are a line and its neighbours.
    LinesAdjacency,
    /// A strip of those.
    LineStripAdjacency,
    /// Each six are a triangle and its neighbours.
    TrianglesAdjacency,
    /// A strip of those.
    TriangleStripAdjacency,
    /// Each so many, from 1 to 32, are a patch.
    Patches(u8),
    /// Each three are corners of a rectangle. The fourth lies across its longest side, in the plane of all outputs.
    Rectangles,
    /// Each four go round a quad, which is two triangles.
    Quads,
    /// Each two add a quad.
    QuadStrip,
}

impl Topology {
    /// The one of this number: Vulkan's for its own, and then 11 to 13 for the last three. Only patches take `points`.
    pub fn numbered(number: u32, points: u8) -> Option<Self> {
        use Topology::*;
        let all = [
            Points,
            Lines,
            LineStrip,
            Triangles,
            TriangleStrip,
            TriangleFan,
            LinesAdjacency,
            LineStripAdjacency,
            TrianglesAdjacency,
            TriangleStripAdjacency,
            Patches(points),
            Rectangles,
            Quads,
            QuadStrip,
        ];
        all.get(number as usize).copied()
    }

    /// The vertices before a first primitive is whole, those that each step adds, and the primitives that it adds.
    pub(crate) fn rhythm(self) -> [u32; 3] {
        match self {
            Self::Points => [1, 1, 1],
            Self::Lines => [2, 2, 1],
            Self::LineStrip => [2, 1, 1],
            Self::Triangles | Self::Rectangles => [3, 3, 1],
            Self::TriangleStrip | Self::TriangleFan => [3, 1, 1],
            Self::LinesAdjacency => [4, 4, 1],
            Self::LineStripAdjacency => [4, 1, 1],
            Self::TrianglesAdjacency => [6, 6, 1],
            Self::TriangleStripAdjacency => [6, 2, 1],
            Self::Patches(points) => [points.max(1).into(), points.max(1).into(), 1],
            Self::Quads => [4, 4, 2],
            Self::QuadStrip => [4, 2, 2],
        }
    }

    /// The primitives that so many vertices make. A quad counts as two.
    pub fn primitives(self, vertices: u32) -> u32 {
        let [first, step, each] = self.rhythm();
        vertices.checked_sub(first).map_or(0, |rest| (rest / step + 1) * each)
    }

    /// What its primitives are drawn as. Patches count as points.
    pub fn outline(self) -> Outline {
        match self {
            Self::Points | Self::Patches(_) => Outline::Point,
            Self::Lines | Self::LineStrip | Self::LinesAdjacency | Self::LineStripAdjacency => Outline::Line,
            Self::Rectangles => Outline::Rectangle,
            _ => Outline::Triangle,
        }
    }

    /// Whether each primitive has vertices that no other has.
    pub fn is_list(self) -> bool {
        matches!(self.rhythm(), [first, step, 1] if first == step)
    }

    pub(crate) fn has_neighbours(self) -> bool {
        use Topology::*;
        matches!(self, LinesAdjacency | LineStripAdjacency | TrianglesAdjacency | TriangleStripAdjacency)
    }
}

/// A kind of primitive that a group hands to the rasteriser.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outline {
    /// One vertex.
    Point,
    /// Two.
    Line,
    /// Three.
    #[default]
    Triangle,
    /// Three, as for [`Topology::Rectangles`]. The host draws two triangles.
    Rectangle,
}

impl Outline {
    /// How many vertices it has.
    pub fn corners(self) -> u32 {
        match self {
            Self::Point => 1,
            Self::Line => 2,
            Self::Triangle | Self::Rectangle => 3,
        }
    }
}

/// What is fixed about how a draw's primitives are put together. It is part of a launch state, so each is a variant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Assembly {
    /// How vertices make primitives.
    pub topology: Topology,
    /// The bytes in an index: 2 or 4, or 0 for a draw with none.
    pub index_bytes: u8,
    /// Whether an index of all ones starts afresh.
    pub restart: bool,
    /// Whether the draw's counts lie in GPU memory.
    pub indirect: bool,
}

impl Assembly {
    /// For a direct draw with no indices.
    pub fn new(topology: Topology) -> Self {
        Self { topology, ..Self::default() }
    }

    /// The same with indices of 2 or 4 bytes, which may restart.
    pub fn indexed(self, index_bytes: u8, restart: bool) -> Self {
        Self { index_bytes, restart, ..self }
    }

    /// The same with counts that lie in GPU memory, or not.
    pub fn indirect(self, indirect: bool) -> Self {
        Self { indirect, ..self }
    }

    /// Whether only the device can tell how many primitives there are.
    pub(crate) fn is_counted_late(&self) -> bool {
        self.indirect || self.restart
    }

    /// Whether any host's own assembly does the same.
    pub(crate) fn suits_host(&self) -> bool {
        use Topology::*;
        match self.topology {
            Points | Lines | Triangles => !self.restart,
            topology => matches!(topology, LineStrip | TriangleStrip | TriangleFan),
        }
    }
}

/// How the primitives that groups make reach the rasteriser.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outlet {
    /// As a plain vertex or evaluation shader where that is proved to do the same, and else as `Mesh`. A host with
    /// `slow_mesh_shaders` takes `Buffers` instead.
    #[default]
    Auto,
    /// From a mesh shader, where the host has one that is large enough, and else as `Buffers`.
    Mesh,
    /// From buffers, which a compute shader fills and a generated vertex shader reads.
    Buffers,
}

/// What a group of [`Stage::Group`](super::stage::Stage::Group) may hand on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GroupState {
    /// The kind of its primitives.
    pub outline: Outline,
    /// The most vertices.
    pub vertices: u16,
    /// The most primitives.
    pub primitives: u16,
    /// A bit for each parameter that belongs to primitives, and not to vertices.
    pub per_primitive: u32,
    /// Whether the layer and the viewport do.
    pub primitive_layers: bool,
    /// The most layers that the targets have, or 0 if that is not known.
    pub layers: u16,
    /// Whether it is a mesh shader. If not, it is a compute shader that fills buffers.
    pub is_mesh: bool,
}

impl GroupState {
    /// The most vertices and primitives that the host is given.
    pub(crate) fn host_counts(&self) -> [u32; 2] {
        let [vertices, primitives] = [self.vertices, self.primitives].map(u32::from);
        if self.outline == Outline::Rectangle {
            [vertices + primitives, 2 * primitives]
        } else {
            [vertices, primitives]
        }
    }

    fn is_of_primitive(&self, slot: Slot) -> bool {
        match slot {
            Slot::Parameter(word) => self.per_primitive >> (word / 4) & 1 != 0,
            Slot::Layer | Slot::Viewport => self.primitive_layers,
            _ => false,
        }
    }
}

/// Four words of a record, of which some may be unused.
pub(crate) type Row = [Option<Slot>; 4];

/// What the groups of a draw hand on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GroupOutputs {
    /// Their sizes, and which outputs belong to primitives.
    pub state: GroupState,
    /// The outputs of vertices and primitives together.
    pub outputs: VertexInterface,
}

impl GroupOutputs {
    /// The rows of a vertex's record, which start with its position, or those of a primitive's.
    pub(crate) fn rows(&self, of_primitive: bool) -> Vec<Row> {
        let VertexInterface { parameters, clip_distances, cull_distances, point_size, layer, viewport, .. } =
            self.outputs;
        let row = |slot: fn(u8) -> Slot, first: u8, end: u8| -> Row {
            [0, 1, 2, 3].map(|word| (first + word < end).then(|| slot(first + word)))
        };
        let others = [
            point_size.then_some(Slot::PointSize),
            layer.then_some(Slot::Layer),
            viewport.then_some(Slot::Viewport),
            None,
        ];
        let distances =
            [0, 4].map(|first| [row(Slot::Clip, first, clip_distances), row(Slot::Cull, first, cull_distances)]);
        let parameters = (0..32).filter(|number| parameters >> number & 1 != 0);
        let all = [row(Slot::Position, 0, 4), others].into_iter().chain(distances.into_iter().flatten());
        let all = all.chain(parameters.map(|number| row(Slot::Parameter, 4 * number, u8::MAX)));
        let own = all.map(|row| row.map(|slot| slot.filter(|&slot| self.state.is_of_primitive(slot) == of_primitive)));
        own.filter(|row| *row != [None; 4]).collect()
    }

    /// The indices in each group's part of the buffers.
    pub(crate) fn indices(&self) -> u32 {
        self.state.host_counts()[1] * self.state.outline.corners()
    }
}

/// Where the primitives of a module's groups come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The draw's own vertices.
    Draw(Assembly),
    /// The host's tessellator.
    Patches(Patches),
}

/// The patches that a draw tessellates, and what comes of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Patches {
    /// How many each group of patches has.
    pub per_group: u32,
    /// The bytes of each such group's ring.
    pub ring_bytes: u32,
    /// What the tessellator makes.
    pub outline: Outline,
    /// The most of those that one patch gives.
    pub most_primitives: u32,
    /// The draw that they come from.
    pub assembly: Assembly,
}

impl Source {
    /// What its primitives are drawn as.
    pub fn outline(&self) -> Outline {
        match self {
            Self::Draw(assembly) => assembly.topology.outline(),
            Self::Patches(patches) => patches.outline,
        }
    }

    /// The vertices of each primitive, with or without any neighbours.
    pub fn corners(&self, with_neighbours: bool) -> u32 {
        match self {
            Self::Draw(Assembly { topology: Topology::Patches(points), .. }) => u32::from(*points).max(1),
            Self::Draw(assembly) if with_neighbours && assembly.topology.has_neighbours() => 2 * self.corners(false),
            _ => self.outline().corners(),
        }
    }
}

/// How a module's groups are given their primitives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Feed {
    /// Where they come from.
    pub source: Source,
    /// How many a group takes.
    pub primitives: u32,
    /// The lanes that each has, such as one for each instance of a geometry shader.
    pub copies: u32,
    /// The groups that take each in turn. With several, a group takes one primitive.
    pub repeats: u32,
    /// Whether primitives may share a vertex's lane.
    pub shares_vertices: bool,
    /// Whether a primitive's neighbouring vertices come with it.
    pub with_neighbours: bool,
    /// Whether every lane is given the group's first vertex.
    pub broadcasts: bool,
    /// The bytes of scratch that each group has for itself and for the groups that follow from it: its *ring*.
    pub ring_bytes: u32,
}

impl Feed {
    /// So many primitives for each group, with a lane for each and for each of their corners, and no ring.
    pub fn new(source: Source, primitives: u32) -> Self {
        let (shares_vertices, with_neighbours, broadcasts) = (false, false, false);
        Self { source, primitives, copies: 1, repeats: 1, shares_vertices, with_neighbours, broadcasts, ring_bytes: 0 }
    }

    /// The vertices of each primitive.
    pub fn corners(&self) -> u32 {
        self.source.corners(self.with_neighbours)
    }
}

/// What a module does in a draw that runs as groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Task {
    /// It sums up runs of indices, as a step to finding where they restart.
    SumIndices,
    /// It lists the primitives of indices that restart.
    ListPrimitives,
    /// It works out the counts that only the device can know.
    Count,
    /// It is the guest's code, over groups.
    Groups(Feed),
    /// It is the vertex shader that hands each patch to the tessellator.
    Patches(Patches),
    /// It splits the tessellator's captured primitives into groups.
    Split,
    /// It is the vertex shader that reads the buffers which groups have filled.
    Outlet,
}

/// A module's part in a draw that runs as groups. A [`Schedule`](crate::shader::schedule::Schedule) runs such modules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Step {
    /// What it does.
    pub task: Task,
    /// A bit for each [`DrawWord`] that it reads.
    pub(crate) words: u32,
    /// Where those start among its push constants.
    pub(crate) first_word: u32,
    /// What it hands on, if it is the last to run over groups.
    pub outputs: Option<GroupOutputs>,
}

/// A word that the host gives the modules of one batch. Primitives are numbered through all of the draw's instances.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DrawWord {
    /// The batch's first primitive, and the one after its last.
    First,
    End,
    /// The primitives in an instance, and `u32::MAX` divided by that.
    Primitives,
    Reciprocal,
    /// The draw's own arguments. The first two are bounds if it is indirect.
    Count,
    Instances,
    FirstIndex,
    VertexOffset,
    FirstInstance,
    /// Where index 0 lies in its binding.
    IndexStart,
    /// The level of the sums to make.
    Level,
    /// The batch's first run of captured primitives, and how many runs it has room for.
    FirstRun,
    Runs,
    /// How many indices each group writes.
    GroupIndices,
    /// Where each area starts in the scratch.
    Sums,
    Listed,
    Rings,
    LateRings,
    Captured,
    RunList,
    OutIndices,
    OutVertices,
    OutPrimitives,
}

impl DrawWord {
    pub(crate) const COUNT: usize = Self::OutPrimitives as usize + 1;
}

/// Where the scratch starts with what the device works out, in bytes.
pub(crate) mod head {
    /// A copy of an indirect draw's arguments.
    pub const ARGUMENTS: u32 = 0;
    /// What the [`DrawWord`](super::DrawWord)s `Primitives`, `Reciprocal` and `End` would hold.
    pub const PRIMITIVES: u32 = 32;
    /// The bytes that the host captured.
    pub const CAPTURED_BYTES: u32 = 44;
    /// The primitives that it captured in earlier batches, and then those of this one.
    pub const CAPTURED_BEFORE: u32 = 48;
    /// Indirect commands: the groups of the draw's primitives, those of captured ones, the patches, and the outlet.
    pub const DRAW_GROUPS: u32 = 64;
    pub const CAPTURED_GROUPS: u32 = 80;
    pub const PATCH_DRAW: u32 = 96;
    pub const OUTLET_DRAW: u32 = 112;
    pub const BYTES: u32 = 256;
}

/// The sizes that generated modules and their schedule agree on.
pub(crate) mod sizes {
    /// The lanes in a generated compute module's workgroup, and so the indices or sums that make one sum.
    pub const LANES: u32 = 64;
    /// The levels of sums above the indices.
    pub const LEVELS: u32 = 3;
    pub const SUM_BYTES: u32 = 16;
    pub const LISTED_BYTES: u32 = 8;
    /// A captured vertex is its two coordinates and its patch.
    pub const POINT_BYTES: u32 = 12;
    pub const RUN_BYTES: u32 = 16;
    /// The most groups of patches in a batch.
    pub const MAX_PATCH_GROUPS: u32 = 1024;

    /// The room for the sums of a level, from 1, in whole workgroups.
    pub fn sums(indices: u32, level: u32) -> u32 {
        ((indices >> (LANES.ilog2() * level)) | (LANES - 1)) + 1
    }
}
