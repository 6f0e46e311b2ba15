//! Finds the wave of a draw that shades a vertex or a pixel, by interpreting the vertex shader, and runs it.

use std::ops::ControlFlow;

use super::raster::{Assembler, Screen};
use super::run::Problem;
use super::{Draw, Drawing, Stage};
use crate::interpreter::{Invocation, Invocations, Slot, StageInterpreter, TraceStep};
use crate::job::Error;
use crate::vulkan::Indices;
use crate::vulkan::ash::vk;
use crate::{AddressSpace, GuestMemory, StageInterface, VertexInterface};

/// The vertex or the pixel of a draw that is to be traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// A vertex. Its wave has the vertices around it.
    Vertex {
        /// Its place in the draw, from 0. With indices, that is the place of its index.
        place: u32,
        /// Its instance.
        instance: u32,
    },
    /// A pixel. Its wave is its quad. Of several triangles that cover it, the one that wins the draw's depth test is
    /// taken, or else the last.
    Pixel {
        /// Its column and its row.
        place: [u32; 2],
        /// Takes only the triangles of this instance.
        instance: Option<u32>,
        /// Takes only the triangle of this number, from 0 in each instance.
        triangle: Option<u32>,
    },
}

/// One wave of a draw, with its inputs, ready to be traced.
pub struct DrawWave<'a> {
    index: usize,
    stage: &'a Stage,
    found: Found,
    memory: AddressSpace,
    step_limit: u64,
}

struct Found {
    lanes: Invocations,
    lane: usize,
    instance: u32,
    triangle: Option<u32>,
}

impl DrawWave<'_> {
    /// Its lanes, with their inputs.
    pub fn lanes(&self) -> &Invocations {
        &self.found.lanes
    }

    /// The lane of the subject.
    pub fn lane(&self) -> usize {
        self.found.lane
    }

    /// Its instance.
    pub fn instance(&self) -> u32 {
        self.found.instance
    }

    /// For a pixel, the number of its triangle in that instance.
    pub fn triangle(&self) -> Option<u32> {
        self.found.triangle
    }

    /// Runs it, and shows `observer` each instruction once it has run or failed. It returns the lanes with their outputs.
    ///
    /// A break ends the run with [`Cause::Forced`](crate::Cause::Forced).
    pub fn trace(self, mut observer: impl FnMut(&TraceStep<'_>) -> ControlFlow<()>) -> Result<Invocations, Error> {
        let Self { index, stage, found: Found { mut lanes, .. }, mut memory, step_limit } = self;
        // A stage is told which parameters it is fed, as it is when the draw is translated.
        let mut fed = VertexInterface::default();
        for slot in lanes.lanes.iter().flat_map(|lane| &lane.vertices).flat_map(|vertex| vertex.keys()) {
            fed.parameters |= if let Slot::Parameter(word) = slot { 1 << (word / 4) } else { 0 };
        }
        let modules = stage.launch.modules(Some(&StageInterface::Vertex(fed))).unwrap_or_default();
        let launch = modules.first().map_or(&*stage.launch as _, |launch| &**launch);
        let mut interpreter = StageInterpreter::new(launch, stage.entry, &stage.arguments, step_limit);
        let ran = interpreter.run(&mut lanes, &mut memory, Some(&mut observer));
        ran.map_err(|error| Problem::of(stage, error).at(index))?;
        Ok(lanes)
    }
}

fn missing<T>(what: impl Into<String>) -> Result<T, Problem> {
    Err(Error::Missing(what.into()).into())
}

/// Runs a draw's vertex shader, on waves of vertices that follow one another in an instance.
struct Vertices<'a> {
    draw: &'a Draw,
    interpreter: StageInterpreter<'a>,
    memory: &'a mut AddressSpace,
    width: u32,
}

impl Vertices<'_> {
    /// The instance and the first place of each wave, in one instance or in all.
    fn waves(&self, only: Option<u32>) -> impl Iterator<Item = (u32, u32)> + use<> {
        let (call, width) = (self.draw.call, self.width as usize);
        let instances = only.map_or(0..call.instances, |only| only..only.saturating_add(1).min(call.instances));
        instances.flat_map(move |instance| (0..call.count).step_by(width).map(move |first| (instance, first)))
    }

    /// The index at a place, unless it restarts a strip.
    fn index(&self, place: u32) -> Result<Option<u32>, Problem> {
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

    /// The index at each place of a wave, and a lane for each that is a vertex.
    fn wave(&self, (instance, first): (u32, u32)) -> Result<(Vec<Option<u32>>, Invocations), Problem> {
        let places = (first..self.draw.call.count).take(self.width as usize);
        let indices = places.map(|place| self.index(place)).collect::<Result<Vec<_>, _>>()?;
        let instance = self.draw.call.first_instance + instance;
        let lane = |&index| Invocation::new([(Slot::VertexIndex, index), (Slot::InstanceIndex, instance)]);
        let lanes = indices.iter().flatten().map(lane).collect();
        Ok((indices, lanes))
    }

    fn run(&mut self, mut lanes: Invocations) -> Result<Vec<Invocation>, Problem> {
        if !lanes.lanes.is_empty() {
            let ran = self.interpreter.run(&mut lanes, self.memory, None);
            ran.map_err(|error| Problem::of(&self.draw.stages[0], error))?;
        }
        Ok(lanes.lanes)
    }

    fn find_vertex(&self, place: u32, instance: u32) -> Result<Found, Problem> {
        let (call, own) = (self.draw.call, (instance, place - place % self.width));
        if place >= call.count || instance >= call.instances {
            return missing(format!(
                "it has {} vertices and {} instances, numbered from 0",
                call.count, call.instances
            ));
        } else if self.index(place)?.is_none() {
            return missing(format!("index {place} restarts a strip, and is no vertex"));
        }
        let (indices, lanes) = self.wave(own)?;
        let lane = indices[..(place - own.1) as usize].iter().flatten().count();
        Ok(Found { lanes, lane, instance, triangle: None })
    }

    fn find_pixel(
        &mut self,
        screen: &Screen<'_>,
        pixel @ [x, y]: [u32; 2],
        [only_instance, only_triangle]: [Option<u32>; 2],
    ) -> Result<Found, Problem> {
        let (state, [width, height]) = (screen.state, screen.size);
        if x >= width || y >= height {
            return missing(format!("its targets have {width} x {height} pixels, numbered from 0"));
        }
        let Some(mut assembler) = Assembler::new(state.topology) else {
            return missing("it draws points or lines, and only a triangle's pixel can be traced");
        };
        let (mut found, mut depth, mut triangles) = (None, 0.0, 0..);
        for wave @ (instance, first) in self.waves(only_instance) {
            if first == 0 {
                assembler.restart();
                triangles = 0..;
            }
            let (indices, lanes) = self.wave(wave)?;
            let mut shaded = self.run(lanes)?.into_iter();
            for index in indices {
                let Some(vertex) = index.and_then(|_| shaded.next()) else {
                    assembler.restart();
                    continue;
                };
                let Some(vertices) = assembler.push(vertex.outputs) else { continue };
                let number = triangles.next().filter(|&number| only_triangle.is_none_or(|only| only == number));
                let Some(triangle) = number.and_then(|_| screen.place(vertices)).filter(|it| it.covers(pixel)) else {
                    continue;
                };
                if found.is_none() || wins(state.depth_test.filter(|_| state.depth_write), triangle.depth(pixel), depth)
                {
                    let quad = (0..4).map(|lane| triangle.invocation([x & !1 | lane & 1, y & !1 | lane >> 1]));
                    let lane = (x % 2 + y % 2 * 2) as usize;
                    found = Some(Found { lanes: quad.collect(), lane, instance, triangle: number });
                    depth = triangle.depth(pixel);
                }
            }
        }
        found.map_or_else(|| missing(format!("no such triangle covers the centre of pixel {x},{y}")), Ok)
    }
}

/// Whether a depth replaces the one that is there. The low bits of a test stand for less, equal and greater.
fn wins(test: Option<vk::CompareOp>, new: f32, old: f32) -> bool {
    test.is_none_or(|test| test.as_raw() >> (new.total_cmp(&old) as i32 + 1) & 1 != 0)
}

impl Drawing {
    /// Finds the wave of a draw that shades a vertex or a pixel. Draws are numbered from 1, and `memory` is what
    /// [`memory_before`](Self::memory_before) gives.
    ///
    /// For a pixel it interprets the vertices of the instance that is asked for, or of all, in at most `step_limit`
    /// instructions. The wave then has as many again.
    pub fn wave(
        &self,
        draw: usize,
        subject: Subject,
        mut memory: AddressSpace,
        step_limit: u64,
    ) -> Result<DrawWave<'_>, Error> {
        let (draw, index) = (self.draw(draw)?, draw.wrapping_sub(1));
        let first @ Stage { launch, entry, arguments } = &draw.stages[0];
        let interpreter = StageInterpreter::new(&**launch, *entry, arguments, step_limit);
        let mut vertices = Vertices { draw, interpreter, memory: &mut memory, width: launch.shape().wave };
        let target = draw.colours.iter().flatten().chain(&draw.depth).next().map(|&target| &self.targets[target]);
        let found = match (subject, draw.stages.iter().find(|stage| stage.launch.stage().interpolates()).zip(target)) {
            (Subject::Vertex { place, instance }, _) => {
                vertices.find_vertex(place, instance).map(|found| (first, found))
            }
            (Subject::Pixel { .. }, None) => missing("it has no pixel shader"),
            (Subject::Pixel { place, instance, triangle }, Some((stage, target))) => {
                let screen =
                    Screen { state: &draw.state, size: [target.size[0], target.size[1]], samples: target.samples };
                vertices.find_pixel(&screen, place, [instance, triangle]).map(|found| (stage, found))
            }
        };
        let (stage, found) = found.map_err(|problem| problem.at(index))?;
        Ok(DrawWave { index, stage, found, memory, step_limit })
    }
}
