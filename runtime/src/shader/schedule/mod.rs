//! The commands that run a draw's modules, in batches that each fit the scratch.
//!
//! A schedule is plain data, so a caller with Vulkan code of its own can follow it as the recorder does.

mod room;

use std::ops::Range;

use self::room::{Modules, Room};
use super::Interface;
use super::plan::Resource;
use crate::guest::{DrawCall, GuestMemory};
use crate::host::HostProfile;
use crate::model::groups::{DrawWord, Outline, Task, Topology, head, sizes};
use crate::model::stage::Role;
use crate::model::{Cause, Error, Usage};

/// How one draw runs. For each batch in turn, record [`prepare`](Self::prepare) outside the render pass and then
/// [`draw`](Self::draw) inside it, all with the same scratch.
#[derive(Clone, Debug)]
pub struct Schedule {
    call: DrawCall,
    /// The role and any task of each module.
    parts: Vec<(Role, Option<Task>)>,
    /// A draw that the host assembles has none.
    grouped: Option<(Modules, Room)>,
    words: [u32; DrawWord::COUNT],
    indices: Option<Resource>,
}

/// A count that is known now, or an indirect command that the device writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// This many. A draw has one instance, and starts at 0.
    Direct(u32),
    /// The command at this byte of the scratch.
    Indirect(u32),
}

/// What a [`Command`] does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Orders all earlier commands and their writes before all later ones.
    Barrier,
    /// Copies this guest memory to the start of the scratch.
    Copy(Range<u64>),
    /// Dispatches workgroups along x.
    Dispatch(Count),
    /// Draws patches of one vertex with the rasteriser off, in a render pass of its own, under transform feedback.
    Capture {
        /// How many.
        patches: Count,
        /// The bytes of the scratch that are feedback buffer 0.
        buffer: Range<u32>,
        /// The byte of the scratch that takes its counter at the end.
        counter: u32,
    },
    /// Draws the workgroups of a mesh shader, along x.
    DrawMesh(Count),
    /// Draws vertices.
    Draw(Count),
    /// Draws with 32-bit indices that start at this byte of the scratch.
    DrawIndexed(Count, u32),
    /// Draws as the call itself says. If it is indirect, its command is at the start of the scratch.
    DrawCall,
}

/// One command of a schedule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command {
    /// What it does.
    pub action: Action,
    /// The places in the draw's list of the shaders that make its pipeline.
    pub shaders: Range<usize>,
    words: [u32; DrawWord::COUNT],
}

impl Command {
    /// Fills in those of a shader's push constants that its plan leaves to the command.
    pub fn fill(&self, interface: &Interface, push_constants: &mut [u32]) {
        let Some(step) = &interface.step else { return };
        let words = self.words.iter().zip(0..).filter(|(_, number)| step.words >> number & 1 != 0);
        push_constants.iter_mut().skip(step.first_word as usize).zip(words).for_each(|(to, (&word, _))| *to = word);
    }

    fn with(mut self, word: DrawWord, value: u32) -> Self {
        self.words[word as usize] = value;
        self
    }
}

fn invalid(problem: impl Into<String>) -> Error {
    Cause::Launch(problem.into()).into()
}

/// Where the pipeline that draws starts in a list of modules. Those before it prepare.
pub fn first_drawn(mut roles: impl DoubleEndedIterator<Item = Role> + ExactSizeIterator) -> usize {
    roles.rposition(|role| matches!(role, Role::Vertex | Role::Mesh)).unwrap_or(0)
}

/// What the host assembles, with no restart, for the last pipeline of a list of modules. It is `None` where that is the
/// draw's own topology.
pub fn drawn_topology(shaders: &[&Interface]) -> Option<Topology> {
    let steps = || shaders.iter().rev().filter_map(|shader| shader.step.as_ref());
    match steps().next()?.task {
        Task::Patches(_) => Some(Topology::Patches(1)),
        _ => Some(match steps().find_map(|step| step.outputs.as_ref())?.state.outline {
            Outline::Point => Topology::Points,
            Outline::Line => Topology::Lines,
            Outline::Triangle | Outline::Rectangle => Topology::Triangles,
        }),
    }
}

/// The binding of a draw's indices, and where the first lies in it.
fn index_binding(call: &DrawCall, memory: &dyn GuestMemory, alignment: u32) -> Result<Option<(Resource, u32)>, Error> {
    let Some((address, bytes)) = call.indices.filter(|_| call.count > 0).map(|indices| indices.layout()) else {
        return Ok(None);
    };
    let (skipped, bytes) = (if call.indirect.is_some() { 0 } else { call.first }, u64::from(bytes));
    let start = address.saturating_add(u64::from(skipped) * bytes);
    let end = start.saturating_add(u64::from(call.count) * bytes);
    let region = memory.region(start).filter(|region| end <= region.range.end && start.is_multiple_of(bytes));
    let region =
        region.ok_or_else(|| invalid(format!("the indices at {start:#x} are not aligned in one mapped region")))?;
    let range = start & !3..end.next_multiple_of(4);
    let padding = ((region.buffer_offset + (range.start - region.range.start)) % u64::from(alignment)) as u32;
    let usage = Usage { read: true, ..Usage::default() };
    Ok(Some((Resource { range, padding, usage, descriptor: None }, padding + (start & 3) as u32)))
}

impl Schedule {
    /// The most scratch that a draw takes unless the caller says otherwise: 256 MiB.
    pub const DEFAULT_BUDGET: u64 = 256 << 20;

    /// Plans a draw with the modules that [`translate_draw`](crate::cache::Cache::translate_draw) gave, in their order.
    /// It takes no more scratch than `budget` bytes, nor than the host can bind.
    pub fn new(
        shaders: &[&Interface],
        call: &DrawCall,
        memory: &dyn GuestMemory,
        host: &HostProfile,
        budget: u64,
    ) -> Result<Self, Error> {
        let parts = shaders.iter().map(|shader| (shader.stage.role(), shader.step.as_ref().map(|step| step.task)));
        let mut own =
            Self { call: *call, parts: parts.collect(), grouped: None, words: [0; DrawWord::COUNT], indices: None };
        let Some(modules) = Modules::of(shaders)? else {
            return match own.scratch_bytes() {
                bytes if bytes > budget => {
                    Err(invalid(format!("the draw takes {bytes} bytes of scratch, and the budget is {budget}")))
                }
                _ => Ok(own),
            };
        };
        let (assembly, index_bytes) = (modules.assembly, call.indices.map_or(0, |indices| indices.layout().1));
        if (index_bytes, call.indirect.is_some()) != (assembly.index_bytes, assembly.indirect) {
            return Err(invalid(
                "the draw's indices, or whether it is indirect, differ from its launch state's assembly",
            ));
        }
        let primitives = assembly.topology.primitives(call.count.min(i32::MAX as u32));
        let total = primitives.checked_mul(call.instances).filter(|&total| total.max(call.count) < i32::MAX as u32);
        let total = total.ok_or(Cause::Limit { what: "primitives in a draw", limit: i32::MAX as u64 - 1 })?;
        let room = Room::new(&modules, (call.count, total), host.max_groups, budget.min(host.max_buffer_range.into()))?;
        let binding = index_binding(call, memory, host.buffer_alignment.max(1))?;
        let given = [
            (DrawWord::Primitives, primitives),
            (DrawWord::Reciprocal, u32::MAX / primitives.max(1)),
            (DrawWord::Count, call.count),
            (DrawWord::Instances, call.instances),
            (DrawWord::FirstIndex, call.first),
            (DrawWord::VertexOffset, call.vertex_offset as u32),
            (DrawWord::FirstInstance, call.first_instance),
            (DrawWord::IndexStart, binding.as_ref().map_or(0, |binding| binding.1)),
            (DrawWord::Runs, room.runs),
            (DrawWord::GroupIndices, modules.buffers.map_or(0, |buffers| buffers.indices)),
        ];
        given.into_iter().chain(room.areas).for_each(|(word, value)| own.words[word as usize] = value);
        Ok(Self { grouped: Some((modules, room)), indices: binding.map(|binding| binding.0), ..own })
    }

    /// The draw that it runs.
    pub fn call(&self) -> &DrawCall {
        &self.call
    }

    /// The bytes of scratch that it needs, with no initial value. If they are 0, there is nothing to prepare.
    pub fn scratch_bytes(&self) -> u64 {
        match &self.grouped {
            Some((_, room)) => room.bytes.into(),
            None => self.call.indirect.map_or(0, |_| head::BYTES.into()),
        }
    }

    /// How many batches it has. An empty draw may have none.
    pub fn batches(&self) -> u32 {
        self.grouped.as_ref().map_or(1, |(_, room)| room.batches)
    }

    /// What to bind as [`DrawIndices`](crate::model::BindingKind::DrawIndices).
    pub fn indices(&self) -> Option<&Resource> {
        self.indices.as_ref()
    }

    /// A command about the primitives of one part of the draw.
    fn command(&self, part: u32, action: Action, shaders: Range<usize>) -> Command {
        let command = Command { action, shaders, words: self.words };
        let Some((_, room)) = &self.grouped else { return command };
        let primitives = room.part(part);
        command.with(DrawWord::First, primitives.start).with(DrawWord::End, primitives.end)
    }

    /// The groups, the patches or the indices of a part, as `direct` works them out or as the device has.
    fn count(&self, part: u32, indirect: u32, direct: impl FnOnce(u32) -> u32) -> Count {
        match &self.grouped {
            Some((modules, room)) if !modules.assembly.is_counted_late() => {
                Count::Direct(direct(room.part(part).len() as u32))
            }
            _ => Count::Indirect(indirect),
        }
    }

    /// The commands that come before a batch, outside the render pass. They start with a barrier if they write what an
    /// earlier batch reads, and end with one.
    pub fn prepare(&self, batch: u32) -> Vec<Command> {
        let barrier = self.command(0, Action::Barrier, 0..0);
        let mut work = Vec::from_iter(self.call.indirect.filter(|_| batch == 0).map(|address| {
            let bytes = if self.call.indices.is_some() { 20 } else { 16 };
            self.command(0, Action::Copy(address..address.saturating_add(bytes)), 0..0)
        }));
        let follows = batch > 0 || !work.is_empty();
        if let Some((modules, room)) = self.grouped.as_ref().filter(|_| batch < self.batches()) {
            (0..self.first_drawn()).for_each(|place| self.add_work(place, (modules, room), batch, &mut work));
        }
        let first = (follows && !work.is_empty()).then(|| barrier.clone());
        first.into_iter().chain(work.into_iter().flat_map(|command| [command, barrier.clone()])).collect()
    }

    fn first_drawn(&self) -> usize {
        first_drawn(self.parts.iter().map(|part| part.0))
    }

    /// Adds what one of the modules that prepare does for a batch.
    fn add_work(&self, place: usize, (modules, room): (&Modules, &Room), batch: u32, work: &mut Vec<Command>) {
        let (part, window) = (batch / room.windows, batch % room.windows);
        let dispatch = |groups| self.command(part, Action::Dispatch(groups), place..place + 1);
        let over = |items: u32| dispatch(Count::Direct(items.div_ceil(sizes::LANES)));
        match self.parts[place].1 {
            Some(Task::SumIndices) if batch == 0 && self.call.count > sizes::LANES => {
                let items = (0..=sizes::LEVELS).map(|level| (level, self.call.count.div_ceil(sizes::LANES.pow(level))));
                work.extend(
                    items.filter(|level| level.1 > 1).map(|(level, items)| over(items).with(DrawWord::Level, level)),
                );
            }
            Some(Task::ListPrimitives) if batch == 0 => work.push(over(self.call.count)),
            Some(Task::Count) if window == 0 => work.push(over(1)),
            Some(Task::Groups(feed)) if feed.source != modules.feed.source => {
                work.push(dispatch(Count::Indirect(head::CAPTURED_GROUPS)));
            }
            Some(Task::Groups(_)) if window == 0 => {
                work.push(dispatch(self.count(part, head::DRAW_GROUPS, |primitives| modules.groups(primitives))));
            }
            Some(Task::Patches(_)) if window == 0 => {
                let (patches, start) =
                    (self.count(part, head::PATCH_DRAW, |all| all), self.words[DrawWord::Captured as usize]);
                let buffer = start..self.words[DrawWord::RunList as usize];
                work.push(self.command(
                    part,
                    Action::Capture { patches, buffer, counter: head::CAPTURED_BYTES },
                    place..place + 3,
                ));
            }
            Some(Task::Split) => work.push(over(room.runs).with(DrawWord::FirstRun, window * room.runs)),
            _ => {}
        }
    }

    /// The commands that draw a batch, inside the render pass. None is a barrier.
    pub fn draw(&self, batch: u32) -> Vec<Command> {
        let shaders = self.first_drawn()..self.parts.len();
        let Some((modules, room)) = &self.grouped else { return vec![self.command(0, Action::DrawCall, shaders)] };
        let parts = match room.bytes {
            _ if batch >= room.batches => 0..0,
            0 => 0..room.parts,
            _ => batch / room.windows..batch / room.windows + 1,
        };
        let action = |part| match (modules.buffers, modules.captured) {
            (None, None) if modules.patches.is_some() => Action::Draw(self.count(part, head::PATCH_DRAW, |all| all)),
            (None, None) => {
                Action::DrawMesh(self.count(part, head::DRAW_GROUPS, |primitives| modules.groups(primitives)))
            }
            (None, Some(_)) => Action::DrawMesh(Count::Indirect(head::CAPTURED_GROUPS)),
            (Some(buffers), captured) => {
                let count = match captured {
                    Some(_) => Count::Indirect(head::OUTLET_DRAW),
                    None => {
                        self.count(part, head::OUTLET_DRAW, |primitives| modules.groups(primitives) * buffers.indices)
                    }
                };
                match buffers.primitive_bytes {
                    0 => Action::DrawIndexed(count, self.words[DrawWord::OutIndices as usize]),
                    _ => Action::Draw(count),
                }
            }
        };
        parts.map(|part| self.command(part, action(part), shaders.clone())).collect()
    }
}
