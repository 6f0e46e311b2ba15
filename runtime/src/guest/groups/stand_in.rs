//! Compute shaders that stand in for a vertex shader and a geometry shader which the host cannot run.
//!
//! Both run over the same groups, with a lane for each corner of each primitive and then for each invocation. A vertex
//! shader that a geometry shader follows leaves its records in the group's ring. The last of them fills the buffers that
//! the [outlet](super::outlet) draws. Each lane has a fixed part of those, so primitives keep their order.

use std::hash::{Hash, Hasher};

use super::feedback::buffer_argument;
use super::fetch::{Format, MAX_STRIDE, RANGE_ARGUMENTS};
use super::{Choices, Grouped};
use crate::guest::{Guest, Sealed, Shape};
use crate::isa::{Isa, Machine};
use crate::model::groups::{Assembly, Feed, GroupOutputs, GroupState, Outline, Row, Source, Task, Topology};
use crate::model::image::DescriptorFormat;
use crate::model::stage::{GeometryState, Primitive, Stage, VertexInterface, VertexSource};
use crate::model::{Cause, Error, Register};

/// The invocations that every host's workgroups have.
const MAX_LANES: u32 = 128;
const MAX_PRIMITIVES: u32 = 32;
/// A group takes fewer primitives if they may give more vertices than this.
const USUAL_VERTICES: u32 = 4096;

/// A vertex or geometry shader's launch state, as that of a compute shader.
#[derive(Clone)]
pub struct StandIn<'a> {
    pub(super) guest: &'a dyn Guest,
    pub(super) source: &'a VertexSource,
    /// The first of the vertex shader's arguments that say where its attributes lie. Its feedback buffers follow.
    pub(super) first_argument: u16,
    pub(super) feed: Feed,
    /// The record of a vertex in the ring. It is empty if there is no geometry shader.
    pub(super) ring_rows: Vec<Row>,
    /// What it leaves for the outlet, if it is the last.
    pub(super) outputs: Option<GroupOutputs>,
    /// How many cull distances it applies itself.
    pub(super) culls: u8,
}

fn refusal<T>(problem: String) -> Result<T, Error> {
    Err(Cause::Launch(format!("a compute shader must stand in for it on this host, and {problem}")).into())
}

/// Refuses a vertex shader that reads an attribute which it cannot fetch.
fn check_attributes(reads: &VertexInterface, source: &VertexSource, given: usize) -> Result<(), Error> {
    reads.inputs.iter().try_for_each(|input| {
        let location = input.location;
        refusal(match source.attribute(location) {
            None => format!("the vertex source lacks attribute {location}"),
            Some(_) if location as usize >= given => format!("its arguments do not say where attribute {location} is"),
            Some(it) if Format::numbered(it.format).is_none() => {
                format!("attribute {location} has the format {}, which is no vertex format", it.format)
            }
            Some(it) if it.stride > MAX_STRIDE => format!("attribute {location} has a stride over {MAX_STRIDE}"),
            Some(_) => return Ok(()),
        })
    })
}

fn outline(primitive: Primitive) -> Outline {
    match primitive.without_adjacency() {
        Primitive::Point => Outline::Point,
        Primitive::Line => Outline::Line,
        _ => Outline::Triangle,
    }
}

/// The most primitives that a lane of a geometry shader makes.
pub(super) fn most_primitives(state: GeometryState) -> u32 {
    (u32::from(state.max_vertices) + 1).saturating_sub(state.output.vertices()).max(1)
}

impl<'a> StandIn<'a> {
    /// One for a vertex shader, and one for any geometry shader. Each comes with what its own module would read and write.
    /// `arguments` counts those of the vertex shader.
    pub(crate) fn of(
        stages: &[(&'a dyn Guest, &VertexInterface)],
        (source, first_argument): (&'a VertexSource, u16),
        (arguments, most): (usize, u32),
        has_cull_distances: bool,
    ) -> Result<Vec<Self>, Error> {
        let ((_, first), (last, written)) = (stages[0], stages[stages.len() - 1]);
        let given = arguments.saturating_sub(first_argument.into());
        check_attributes(first, source, given / RANGE_ARGUMENTS)?;
        let topology = source.assembly.topology;
        if matches!(topology, Topology::Patches(_) | Topology::Rectangles | Topology::Quads | Topology::QuadStrip) {
            return refusal(format!("it takes no {topology:?}"));
        } else if let Some(buffer) = written.feedback_buffers.checked_ilog2() {
            if stages.len() > 1 {
                return refusal("that has no transform feedback from a geometry shader".into());
            } else if given < usize::from(buffer_argument(buffer + 1)) {
                return refusal(format!("its arguments do not say where buffer {buffer} of transform feedback is"));
            }
        }
        let mut feed = Feed::new(Source::Draw(source.assembly), MAX_PRIMITIVES.min(most));
        let mut outputs = VertexInterface { inputs: Vec::new(), feedback_buffers: 0, ..written.clone() };
        let (mut state, mut ring_rows, mut culls) = (GroupState::default(), Vec::new(), 0);
        let each = if let Stage::Geometry(geometry) = last.stage() {
            (feed.with_neighbours, feed.copies) = (true, geometry.invocations.into());
            let vertices = feed.copies * u32::from(geometry.max_vertices);
            if feed.corners() != geometry.input.vertices() {
                return refusal(format!("{topology:?} do not give the {:?} that it takes", geometry.input));
            } else if feed.copies > MAX_LANES || vertices > u16::MAX.into() {
                return refusal(format!("that has at most {MAX_LANES} invocations, and {} vertices", u16::MAX));
            }
            let fit = (MAX_LANES / feed.copies.max(feed.corners())).min(USUAL_VERTICES / vertices);
            feed.primitives = feed.primitives.min(fit).max(1);
            ring_rows = GroupOutputs { state, outputs: first.clone() }.rows(false);
            feed.ring_bytes = 16 * ring_rows.len() as u32 * feed.primitives * feed.corners();
            if !has_cull_distances {
                culls = std::mem::take(&mut outputs.cull_distances);
            }
            state.outline = outline(geometry.output);
            [vertices, feed.copies * most_primitives(geometry)]
        } else {
            state.outline = topology.outline();
            [feed.corners(), 1]
        };
        [state.vertices, state.primitives] = each.map(|count| (count * feed.primitives) as u16);
        outputs.point_size |= state.outline == Outline::Point;
        let own =
            |guest| Self { guest, source, first_argument, feed, ring_rows: ring_rows.clone(), outputs: None, culls };
        let last = Self { outputs: Some(GroupOutputs { state, outputs }), ..own(last) };
        Ok(stages[..stages.len() - 1].iter().map(|stage| own(stage.0)).chain([last]).collect())
    }

    /// The launch state that it stands in for.
    pub(crate) fn guest(&self) -> &'a dyn Guest {
        self.guest
    }

    /// What it leaves for the outlet, if it is the last.
    pub(crate) fn outputs(&self) -> Option<&GroupOutputs> {
        self.outputs.as_ref()
    }

    pub(super) fn geometry(&self) -> Option<GeometryState> {
        if let Stage::Geometry(state) = self.guest.stage() { Some(state) } else { None }
    }

    /// The lanes that a full group uses.
    pub(super) fn lanes(&self) -> u32 {
        self.feed.primitives * if self.geometry().is_some() { self.feed.copies } else { self.feed.corners() }
    }
}

impl Sealed for StandIn<'_> {}

impl Guest for StandIn<'_> {
    fn isa(&self) -> &dyn Isa {
        self.guest.isa()
    }

    fn shape(&self) -> Shape {
        let shape = self.guest.shape();
        Shape { workgroup: [self.lanes().next_multiple_of(shape.wave), 1, 1], ..shape }
    }

    fn enter(&self, machine: &mut dyn Machine) {
        self.guest.enter(machine);
    }

    fn leave(&self, machine: &mut dyn Machine) {
        self.guest.leave(machine);
    }

    fn may_skip_waves(&self) -> bool {
        true
    }

    fn callees_move(&self) -> bool {
        self.guest.callees_move()
    }

    fn stage(&self) -> Stage {
        Stage::StandIn
    }

    fn writers(&self) -> Option<Register> {
        self.guest.writers()
    }

    fn grouped(&self) -> Option<&dyn Grouped> {
        Some(self)
    }

    fn stand_in(&self) -> Option<&StandIn<'_>> {
        Some(self)
    }

    fn task(&self) -> Option<Task> {
        Some(Task::Groups(self.feed))
    }

    fn descriptors(&self) -> Option<DescriptorFormat> {
        self.guest.descriptors()
    }

    fn identify(&self, mut state: &mut dyn Hasher) {
        let Self { guest, source, first_argument, feed, ring_rows, outputs, culls } = self;
        let fetched = self.geometry().is_none().then_some((source, first_argument));
        ("stand-in", fetched, feed, ring_rows, outputs, culls).hash(&mut state);
        guest.identify(state);
    }
}

impl Grouped for StandIn<'_> {
    fn assembly(&self) -> Option<Assembly> {
        Some(self.source.assembly)
    }

    fn hands_on(&self) -> bool {
        self.outputs.is_none()
    }

    fn takes_over(&self) -> bool {
        self.geometry().is_some()
    }

    fn groups(&self, choices: Choices) -> Result<Vec<Box<dyn Guest + '_>>, Error> {
        match choices.is_mesh {
            true => Err(Cause::Host("a stand-in is no mesh shader".into()).into()),
            false => Ok(vec![Box::new(self.clone())]),
        }
    }
}
