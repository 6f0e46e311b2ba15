//! Interprets the stages of a draw that come before the rasteriser, and gives their triangles.

use std::collections::BTreeMap;

use super::assembly::primitives;
use super::domain::Domains;
use super::run::Problem;
use super::{Draw, Stage};
use crate::interpreter::{Invocation, Invocations, Slot, Slots, StageInterpreter};
use crate::job::Error;
use crate::vulkan::Indices;
use crate::{AddressSpace, GuestMemory, Primitive, Role};

pub(super) const IN_WORKGROUPS: &str = "its vertices are shaded in workgroups";

pub(super) fn missing<T>(what: impl Into<String>) -> Result<T, Problem> {
    Err(Error::Missing(what.into()).into())
}

/// Is shown each triangle's vertices, and the index that its pixels get.
type Visit<'a> = &'a mut dyn FnMut([&Slots; 3], u32);

/// The vertex shader runs on waves of vertices that follow one another in an instance.
pub(super) struct Front<'a> {
    draw: &'a Draw,
    /// One for each stage.
    interpreters: Vec<StageInterpreter<'a>>,
    memory: &'a mut AddressSpace,
    /// The lanes of the vertex shader's waves.
    pub width: u32,
}

impl Draw {
    /// The place of the stage that has a role.
    pub(super) fn place_of(&self, role: Role) -> Option<usize> {
        self.stages.iter().position(|stage| stage.launch.stage().role() == Some(role))
    }

    pub(super) fn stage(&self, role: Role) -> Option<&Stage> {
        self.place_of(role).map(|place| &*self.stages[place])
    }

    /// What its geometry shader is given, or else its rasteriser.
    fn primitive(&self) -> Option<Primitive> {
        match self.stage(Role::Evaluation).map(|stage| stage.launch.stage()) {
            Some(crate::Stage::Evaluation(state)) => Some(state.tessellation.primitive()),
            _ => self.state.primitive(),
        }
    }

    /// Why the interpreter cannot find its triangles, if so.
    pub(super) fn lacks_triangles(&self) -> Option<&'static str> {
        let drawn = match self.stage(Role::Geometry).map(|stage| stage.launch.stage()) {
            Some(crate::Stage::Geometry(state)) => Some(state.output),
            _ => self.primitive().map(Primitive::without_adjacency),
        };
        let hands_on = |stage: &Stage| stage.launch.grouped().is_some_and(|grouped| grouped.hands_on());
        let is_plain = |stage: &Stage| !stage.launch.stage().picks_invocations() && !hands_on(stage);
        if self.place_of(Role::Vertex) != Some(0) || !self.stages.iter().all(|stage| is_plain(stage)) {
            Some(IN_WORKGROUPS)
        } else if self.has_own_topology {
            Some("it draws rectangles or quads")
        } else if self.call.indirect.is_some() {
            Some("it is indirect")
        } else {
            (drawn != Some(Primitive::Triangle)).then_some("it draws points or lines")
        }
    }
}

impl<'a> Front<'a> {
    /// Each stage may take `step_limit` instructions.
    pub fn new(draw: &'a Draw, memory: &'a mut AddressSpace, step_limit: u64) -> Self {
        let interpreter = |stage: &'a Stage| stage.interpreter(&*stage.launch, step_limit);
        let interpreters = draw.stages.iter().map(|stage| interpreter(stage)).collect();
        Self { draw, interpreters, memory, width: draw.stages[0].launch.shape().wave }
    }

    fn run(&mut self, stage: usize, mut lanes: Invocations) -> Result<Invocations, Problem> {
        let ran = self.interpreters[stage].run(&mut lanes, self.memory, None);
        ran.map(|()| lanes).map_err(|error| Problem::of(&self.draw.stages[stage], error))
    }

    /// The index at a place, unless it restarts a strip.
    pub fn index(&self, place: u32) -> Result<Option<u32>, Problem> {
        let (call, place) = (self.draw.call, self.draw.call.first + place);
        let (address, size) = match call.indices {
            Some(Indices::U16(address)) => (address, 2),
            Some(Indices::U32(address)) => (address, 4),
            _ => return Ok(Some(place)),
        };
        let (address, mut bytes) = (address.saturating_add(u64::from(place) * size as u64), [0; 4]);
        if self.memory.read(address, &mut bytes[..size]) < size {
            return missing(format!("the index at {address:#x} is not in mapped guest memory"));
        }
        let restarts = self.draw.state.primitive_restart && bytes[..size].iter().all(|&byte| byte == 0xff);
        Ok((!restarts).then_some(u32::from_le_bytes(bytes).wrapping_add_signed(call.vertex_offset)))
    }

    /// The inputs of a vertex. Memory that is not mapped gives its attributes zeros.
    fn vertex(&self, index: u32, instance: u32) -> Invocation {
        let (first, instance) = (self.draw.call.first_instance, self.draw.call.first_instance + instance);
        let mut lane =
            Invocation::new([(Slot::VertexIndex, index), (Slot::InstanceIndex, instance), (Slot::BaseInstance, first)]);
        for (stream, format) in self.draw.state.attributes.iter().zip(&self.draw.attributes) {
            let stepped = first + (instance - first) / stream.step_rate.max(1);
            let offset = u64::from(if stream.per_instance { stepped } else { index }) * u64::from(stream.stride);
            let mut bytes = vec![0; format.texel_bytes() as usize];
            self.memory.read(stream.bytes.start.saturating_add(offset), &mut bytes);
            let slots = (0..4).map_while(|channel| u8::try_from(4 * u64::from(stream.location) + channel).ok());
            lane.inputs.extend(slots.map(Slot::Attribute).zip(format.decode(&bytes)));
        }
        lane
    }

    /// The places of the wave that starts at `first` which hold vertices, and their lanes.
    pub fn wave(&self, instance: u32, first: u32) -> Result<(Vec<u32>, Invocations), Problem> {
        let (mut places, mut lanes) = (Vec::new(), Invocations::default());
        for place in (first..self.draw.call.count).take(self.width as usize) {
            if let Some(index) = self.index(place)? {
                places.push(place);
                lanes.lanes.push(self.vertex(index, instance));
            }
        }
        Ok((places, lanes))
    }

    /// Shows `visit` each triangle of an instance. `domains` has the tessellator's work on its patches.
    pub fn triangles(&mut self, instance: u32, domains: &Domains, visit: Visit<'_>) -> Result<(), Problem> {
        let (Draw { state, call, .. }, width) = (self.draw, self.width);
        let (mut shaded, mut start, mut numbers, mut pieces) = (BTreeMap::new(), 0, 0.., 0..);
        while start < call.count {
            let mut end = if state.primitive_restart { start } else { call.count };
            while end < call.count && self.index(end)?.is_some() {
                end += 1;
            }
            for (places, number) in primitives(state, end - start).zip(&mut numbers) {
                let places = Vec::from_iter(places.into_iter().map(|place| start + place));
                for &place in &places {
                    if !shaded.contains_key(&place) {
                        let (held, lanes) = self.wave(instance, place - place % width)?;
                        shaded.extend(
                            held.into_iter().zip(self.run(0, lanes)?.lanes.into_iter().map(|lane| lane.outputs)),
                        );
                        shaded.retain(|held, _| places.iter().any(|place| place / width == held / width));
                    }
                }
                let vertices = Vec::from_iter(places.iter().map(|place| &shaded[place]));
                match self.draw.place_of(Role::Evaluation) {
                    None => self.finish(&vertices, [number; 2], visit)?,
                    Some(stage) => {
                        let points = self.tessellate(stage, &vertices, number, domains.points(number))?;
                        let size = self.draw.primitive().map_or(1, Primitive::vertices) as usize;
                        for (piece, own) in points.chunks_exact(size).zip(&mut pieces) {
                            self.finish(&Vec::from_iter(piece), [own, number], visit)?;
                        }
                    }
                }
            }
            start = end.saturating_add(1);
        }
        Ok(())
    }

    /// Runs the control shader on a patch, and the evaluation shader at some points of its domain.
    fn tessellate(
        &mut self,
        stage: usize,
        given: &[&Slots],
        number: u32,
        points: &[[u32; 2]],
    ) -> Result<Vec<Slots>, Problem> {
        let lane = |vertices: &[Slots]| {
            let mut lane = Invocation::new([(Slot::PrimitiveIndex, number), (Slot::PatchSize, vertices.len() as u32)]);
            lane.vertices = vertices.into();
            lane
        };
        let (mut vertices, mut patch) = (Vec::from_iter(given.iter().copied().cloned()), Slots::new());
        if let Some(control) = self.draw.place_of(Role::Control) {
            let lanes = 0..self.draw.stages[control].launch.stage().patch_lanes().unwrap_or(1);
            let done = self.run(control, lanes.map(|_| lane(&vertices)).collect())?;
            (vertices, patch) = (done.lanes.into_iter().map(|lane| lane.outputs).collect(), done.patch);
        }
        let mut shaded = Vec::new();
        for points in points.chunks(self.draw.stages[stage].launch.shape().wave as usize) {
            let mut lanes = Invocations::from_iter(points.iter().map(|_| lane(&vertices)));
            for (lane, &[u, v]) in lanes.lanes.iter_mut().zip(points) {
                lane.inputs.extend([(Slot::DomainPoint(0), u), (Slot::DomainPoint(1), v)]);
            }
            lanes.patch.clone_from(&patch);
            shaded.extend(self.run(stage, lanes)?.lanes.into_iter().map(|lane| lane.outputs));
        }
        Ok(shaded)
    }

    /// Takes a primitive through any geometry shader. Without one, its pixels get the number of what was `drawn`.
    fn finish(&mut self, vertices: &[&Slots], [own, drawn]: [u32; 2], visit: Visit<'_>) -> Result<(), Problem> {
        let geometry = self.draw.place_of(Role::Geometry).map(|stage| (stage, self.draw.stages[stage].launch.stage()));
        let Some((stage, crate::Stage::Geometry(state))) = geometry else {
            if let &[a, b, c] | &[a, _, b, _, c, _] = vertices {
                visit([a, b, c], drawn);
            }
            return Ok(());
        };
        for invocation in 0..state.invocations {
            let mut lane = Invocation::new([(Slot::PrimitiveIndex, own), (Slot::InvocationIndex, invocation.into())]);
            lane.vertices = vertices.iter().copied().cloned().collect();
            let mut emitted = self.run(stage, Invocations::from_iter([lane]))?.lanes.swap_remove(0).emitted;
            emitted.truncate(state.max_vertices.into());
            emitted.retain(|vertex| vertex.stream == 0);
            for strip in emitted.split_inclusive(|vertex| vertex.ends_strip) {
                for (number, [a, b, c]) in strip.array_windows().enumerate() {
                    let corners = if number % 2 == 0 { [a, b, c] } else { [a, c, b] }.map(|vertex| &vertex.outputs);
                    visit(corners, corners[0].get(&Slot::PrimitiveIndex).copied().unwrap_or(0));
                }
            }
        }
        Ok(())
    }
}
