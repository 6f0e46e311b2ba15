//! Finds the wave of a draw that shades a vertex or a pixel, by interpreting the stages before it, and runs it.

use std::ops::ControlFlow;

use super::domain::Domains;
use super::front::{Front, missing};
use super::raster::Screen;
use super::run::Problem;
use super::{Draw, Drawing, Stage};
use crate::interpreter::{Invocations, Slot, TraceStep};
use crate::job::Error;
use crate::vulkan::DrawCall;
use crate::vulkan::ash::vk;
use crate::{AddressSpace, Guest, Role, StageInterface, VertexInterface};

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
        let fed = stage.fed_by(&lanes);
        let launch = fed.as_deref().unwrap_or(&*stage.launch);
        let mut interpreter = stage.interpreter(launch, step_limit);
        let ran = interpreter.run(&mut lanes, &mut memory, Some(&mut observer));
        ran.map_err(|error| Problem::of(stage, error).at(index))?;
        Ok(lanes)
    }
}

impl Stage {
    /// The launch state of a pixel shader that is told which parameters it is fed, as it is when the draw is translated.
    pub(super) fn fed_by(&self, lanes: &Invocations) -> Option<Box<dyn Guest + '_>> {
        let mut fed = VertexInterface::default();
        for slot in lanes.lanes.iter().flat_map(|lane| &lane.vertices).flat_map(|vertex| vertex.keys()) {
            fed.parameters |= if let Slot::Parameter(word) = slot { 1 << (word / 4) } else { 0 };
        }
        let modules = self.launch.modules(Some(&StageInterface::Vertex(fed)))?;
        modules.into_iter().find(|module| module.stage().interpolates())
    }
}

fn find_vertex(front: &Front<'_>, call: DrawCall, place: u32, instance: u32) -> Result<Found, Problem> {
    if place >= call.count || instance >= call.instances {
        return missing(format!("it has {} vertices and {} instances, numbered from 0", call.count, call.instances));
    }
    let (places, lanes) = front.wave(instance, place - place % front.width)?;
    match places.iter().position(|&other| other == place) {
        Some(lane) => Ok(Found { lanes, lane, instance, triangle: None }),
        None => missing(format!("index {place} restarts a strip, and is no vertex")),
    }
}

fn find_pixel(
    front: &mut Front<'_>,
    (draw, screen): (&Draw, &Screen<'_>),
    pixel @ [x, y]: [u32; 2],
    [only_instance, only_triangle]: [Option<u32>; 2],
) -> Result<Found, Problem> {
    let (state, [width, height]) = (screen.state, screen.size);
    if x >= width || y >= height {
        return missing(format!("its targets have {width} x {height} pixels, numbered from 0"));
    } else if let Some(why) = draw.lacks_triangles() {
        return missing(format!("{why}, and only a triangle's pixel can be traced"));
    } else if draw.place_of(Role::Evaluation).is_some() {
        return missing("only a device knows how its patches are cut up, so its pixels cannot be traced");
    }
    let (mut found, mut depth, all) = (None, 0.0, draw.call.instances);
    for instance in only_instance.map_or(0..all, |only| only..only.saturating_add(1).min(all)) {
        let mut triangles = 0..;
        front.triangles(instance, &Domains::default(), &mut |vertices, primitive| {
            let number = triangles.next().filter(|&number| only_triangle.is_none_or(|only| only == number));
            let Some(triangle) = number.and_then(|_| screen.place(vertices, primitive)).filter(|it| it.covers(pixel))
            else {
                return;
            };
            if found.is_none() || wins(state.depth_test.filter(|_| state.depth_write), triangle.depth(pixel), depth) {
                let lane = (x % 2 + y % 2 * 2) as usize;
                found = Some(Found { lanes: triangle.quad(pixel), lane, instance, triangle: number });
                depth = triangle.depth(pixel);
            }
        })?;
    }
    found.map_or_else(|| missing(format!("no such triangle covers the centre of pixel {x},{y}")), Ok)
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
        let (mut front, target) = (Front::new(draw, &mut memory, step_limit), &self.targets[draw.first_target()]);
        let found = match (subject, draw.stage(Role::Pixel)) {
            (Subject::Vertex { place, instance }, _) => {
                find_vertex(&front, draw.call, place, instance).map(|found| (&*draw.stages[0], found))
            }
            (Subject::Pixel { .. }, None) => missing("it has no pixel shader"),
            (Subject::Pixel { place, instance, triangle }, Some(stage)) => {
                let screen =
                    Screen { state: &draw.state, size: [target.size[0], target.size[1]], samples: target.samples };
                find_pixel(&mut front, (draw, &screen), place, [instance, triangle]).map(|found| (stage, found))
            }
        };
        let (stage, found) = found.map_err(|problem| problem.at(index))?;
        Ok(DrawWave { index, stage, found, memory, step_limit })
    }
}
