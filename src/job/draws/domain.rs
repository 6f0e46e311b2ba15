//! Asks a device how its tessellator cuts up a draw's patches, since Vulkan leaves much of that to it.
//!
//! The draw runs up to its evaluation shader. In that one's place, a stage with no guest code hands each point of the
//! domain to transform feedback.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::sync::Arc;

use wavelift_runtime::Type;
use wavelift_runtime::guest::{Sealed, Shape};
use wavelift_runtime::isa::{Isa, Machine};
use wavelift_runtime::model::stage::StageOp;

use super::{Drawing, Stage};
use crate::interpreter::Slot;
use crate::job::{Error, JobMemory};
use crate::vulkan::Device;
use crate::{FeedbackBuffer, Guest, GuestMemory, Options, Role, StageInterface, StageOptions};

/// The most points, counted once in each primitive.
const MAX_POINTS: usize = 1 << 20;
/// A point is u, v, its patch's number, and a mark that it was written.
const POINT_BYTES: usize = 16;

/// For each patch by its number, the bits of u and v at each vertex of each primitive.
#[derive(Default)]
pub(super) struct Domains(BTreeMap<u32, Vec<[u32; 2]>>);

impl Domains {
    pub fn points(&self, patch: u32) -> &[[u32; 2]] {
        self.0.get(&patch).map_or(&[], Vec::as_slice)
    }
}

struct Probe {
    evaluation: Arc<Stage>,
    options: StageOptions,
}

impl Probe {
    fn new(evaluation: Arc<Stage>) -> Self {
        let words = (0..4).map(|axis| Some(Slot::Position(axis))).collect();
        let layout = FeedbackBuffer { stream: 0, stride: POINT_BYTES as u32, words };
        Self { evaluation, options: StageOptions::default().feedback(0, layout) }
    }
}

impl Sealed for Probe {}

impl Guest for Probe {
    fn isa(&self) -> &dyn Isa {
        self.evaluation.launch.isa()
    }

    fn shape(&self) -> Shape {
        self.evaluation.launch.shape()
    }

    fn stage(&self) -> crate::Stage {
        self.evaluation.launch.stage()
    }

    fn stage_options(&self) -> Option<&StageOptions> {
        Some(&self.options)
    }

    /// The guest may put a control shader of its own first.
    fn modules(&self, before: Option<&StageInterface>) -> Option<Vec<Box<dyn Guest + '_>>> {
        let mut modules = self.evaluation.launch.modules(before)?;
        modules.retain(|module| module.stage().role() == Some(Role::Control));
        modules.push(Box::new(Self::new(self.evaluation.clone())));
        Some(modules)
    }

    fn may_skip_waves(&self) -> bool {
        true
    }

    fn enter(&self, machine: &mut dyn Machine) {
        let (always, mark) = (machine.constant(Type::Bool, 1), machine.constant(Type::B32, 1f32.to_bits().into()));
        let [u, v, patch] = [Slot::DomainPoint(0), Slot::DomainPoint(1), Slot::PrimitiveIndex]
            .map(|slot| machine.stage_op(always, StageOp::LoadInput(slot, None)));
        for (word, axis) in [u, v, patch, mark].into_iter().zip(0..) {
            machine.stage_op(always, StageOp::StoreOutput(Slot::Position(axis), None, word));
        }
        machine.end(always);
    }

    fn identify(&self, state: &mut dyn Hasher) {
        state.write(b"domain");
        self.evaluation.launch.identify(state);
    }
}

impl Drawing {
    /// Those of the job's one draw, which has one instance.
    pub(super) fn domains(&self, device: &Device, options: &Options) -> Result<Domains, Error> {
        let (mut draw, mut domains) = (self.draws[0].clone(), Domains::default());
        let Some(place) = draw.place_of(Role::Evaluation) else { return Ok(domains) };
        let evaluation = draw.stages.split_off(place).swap_remove(0);
        let (entry, arguments) = (evaluation.entry, evaluation.arguments.clone());
        draw.stages.push(Arc::new(Stage {
            values: Default::default(),
            launch: Box::new(Probe::new(evaluation)),
            entry,
            arguments,
        }));

        let (mut layout, mut points) = (JobMemory::default(), vec![0; MAX_POINTS * POINT_BYTES]);
        layout.memory = self.memory.clone();
        let start = layout.place("the tessellator's points", None, points.clone()).map_err(Error::Missing)?;
        let buffer = start..start + points.len() as u64;
        draw.feedback = vec![buffer];
        draw.state.rasterize = false;
        let outcome = self.with_only(draw, self.targets.clone(), layout.memory).run(device, options)?;
        outcome.memory().read(start, &mut points);
        let points = points.as_chunks::<4>().0.as_chunks::<4>().0.iter().map(|point| point.map(u32::from_le_bytes));
        for (count, [u, v, patch, _]) in points.take_while(|point| point[3] != 0).enumerate() {
            // Only whole primitives are written, so a full buffer may have room for two more points.
            if count + 3 >= MAX_POINTS {
                return Err(Error::Missing(format!("its patches make over {} vertices", MAX_POINTS - 3)));
            }
            domains.0.entry(patch).or_default().push([u, v]);
        }
        Ok(domains)
    }
}
