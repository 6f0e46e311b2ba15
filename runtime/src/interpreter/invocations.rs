//! What lies around a stage: where its inputs come from, and where its outputs go.

use std::collections::BTreeMap;

use crate::model::Cause;
use crate::model::stage::{Interpolation, Slot};

/// The most that [`Invocations`] lets one lane emit, and the most vertices and primitives of its mesh.
const MAX_VERTICES: u32 = 1024;

/// The interpreter's side of the operations on a stage's inputs and outputs.
///
/// It is called for each lane that takes part, in order, and only with what the stage has. A `lane` counts through the
/// workgroup. A boolean is 0 or 1, and a float is its bits. An error ends the run at that instruction.
pub trait StageIo {
    /// How many lanes exist. They are the first.
    fn lanes(&self) -> usize;

    /// The workgroup's id, in a stage that has one.
    fn group(&self) -> [u32; 3];

    /// An input of the lane, or of a vertex of its primitive.
    fn load_input(&self, lane: usize, slot: Slot, vertex: Option<u32>) -> u32;

    /// A word of the parameters at a pixel. By default it is worked out from the three vertices and the weights.
    fn interpolate(&self, lane: usize, word: u8, how: Interpolation) -> f32 {
        let real = |slot, vertex| f32::from_bits(self.load_input(lane, slot, vertex));
        let first = real(Slot::Parameter(word), Some(0));
        (1..3).fold(first, |sum, vertex| {
            let rise = real(Slot::Parameter(word), Some(vertex.into())) - first;
            rise.mul_add(real(Slot::Weight(how, vertex), None), sum)
        })
    }

    /// An output of the lane, or of a vertex or a primitive of the mesh.
    fn load_output(&self, lane: usize, slot: Slot, vertex: Option<u32>) -> u32;

    /// Writes such an output.
    fn store_output(&mut self, lane: usize, slot: Slot, vertex: Option<u32>, word: u32) -> Result<(), Cause>;

    /// Drops a pixel. Its lane runs on.
    fn discard(&mut self, lane: usize);

    /// Adds a vertex with the lane's present outputs to a stream.
    fn emit_vertex(&mut self, lane: usize, stream: u8) -> Result<(), Cause>;

    /// Ends the lane's strip on a stream.
    fn end_primitive(&mut self, lane: usize, stream: u8);

    /// Sets how many vertices and primitives the mesh has.
    fn set_mesh_counts(&mut self, vertices: u32, primitives: u32);
}

/// Words by their slots. One that is not there reads as 0.
pub type Slots = BTreeMap<Slot, u32>;

/// What one lane is given, and what it leaves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invocation {
    /// Its own inputs.
    pub inputs: Slots,
    /// The outputs of each vertex of its primitive.
    pub vertices: Vec<Slots>,
    /// What it stored.
    pub outputs: Slots,
    /// Whether it discarded its pixel.
    pub is_discarded: bool,
    /// The vertices that it emitted, in order: 1,024 at most.
    pub emitted: Vec<Emitted>,
}

/// A vertex that a geometry shader emitted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Emitted {
    /// Its stream.
    pub stream: u8,
    /// The lane's outputs at the time.
    pub outputs: Slots,
    /// Whether the shader ended the strip after it.
    pub ends_strip: bool,
}

impl Invocation {
    /// A lane with these inputs, and no primitive.
    pub fn new(inputs: impl IntoIterator<Item = (Slot, u32)>) -> Self {
        Self { inputs: inputs.into_iter().collect(), ..Self::default() }
    }
}

/// A [`StageIo`] that holds its inputs, and keeps all that the shader makes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invocations {
    /// The lanes that exist.
    pub lanes: Vec<Invocation>,
    /// The workgroup's id.
    pub group: [u32; 3],
    /// The levels and parameters of the patch, which a control shader writes and an evaluation shader reads.
    pub patch: Slots,
    /// What a mesh shader stored, by the number of the vertex or the primitive, which is below 1,024.
    pub mesh: BTreeMap<u32, Slots>,
    /// The counts of vertices and of primitives that it set.
    pub mesh_counts: Option<[u32; 2]>,
}

impl FromIterator<Invocation> for Invocations {
    fn from_iter<I: IntoIterator<Item = Invocation>>(lanes: I) -> Self {
        Self { lanes: lanes.into_iter().collect(), ..Self::default() }
    }
}

fn word_of(slots: Option<&Slots>, slot: Slot) -> u32 {
    slots.and_then(|slots| slots.get(&slot)).copied().unwrap_or(0)
}

fn check_room(number: usize, what: &'static str) -> Result<(), Cause> {
    if number < MAX_VERTICES as usize { Ok(()) } else { Err(Cause::Limit { what, limit: MAX_VERTICES.into() }) }
}

impl StageIo for Invocations {
    fn lanes(&self) -> usize {
        self.lanes.len()
    }

    fn group(&self) -> [u32; 3] {
        self.group
    }

    fn load_input(&self, lane: usize, slot: Slot, vertex: Option<u32>) -> u32 {
        let Invocation { inputs, vertices, .. } = &self.lanes[lane];
        let own = if slot.is_of_patch() { &self.patch } else { inputs };
        word_of(vertex.map_or(Some(own), |vertex| vertices.get(vertex as usize)), slot)
    }

    fn load_output(&self, lane: usize, slot: Slot, vertex: Option<u32>) -> u32 {
        let own = if slot.is_of_patch() { &self.patch } else { &self.lanes[lane].outputs };
        word_of(vertex.map_or(Some(own), |vertex| self.mesh.get(&vertex)), slot)
    }

    fn store_output(&mut self, lane: usize, slot: Slot, vertex: Option<u32>, word: u32) -> Result<(), Cause> {
        let outputs = match vertex {
            None if slot.is_of_patch() => &mut self.patch,
            None => &mut self.lanes[lane].outputs,
            Some(vertex) => {
                check_room(vertex as usize, "vertices or primitives in a mesh")?;
                self.mesh.entry(vertex).or_default()
            }
        };
        outputs.insert(slot, word);
        Ok(())
    }

    fn discard(&mut self, lane: usize) {
        self.lanes[lane].is_discarded = true;
    }

    fn emit_vertex(&mut self, lane: usize, stream: u8) -> Result<(), Cause> {
        let Invocation { outputs, emitted, .. } = &mut self.lanes[lane];
        check_room(emitted.len(), "vertices that one lane emits")?;
        emitted.push(Emitted { stream, outputs: outputs.clone(), ends_strip: false });
        Ok(())
    }

    fn end_primitive(&mut self, lane: usize, stream: u8) {
        if let Some(last) = self.lanes[lane].emitted.iter_mut().rfind(|vertex| vertex.stream == stream) {
            last.ends_strip = true;
        }
    }

    fn set_mesh_counts(&mut self, vertices: u32, primitives: u32) {
        self.mesh_counts = Some([vertices, primitives]);
    }
}
