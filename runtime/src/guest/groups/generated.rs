//! The launch states of modules that have no guest code. All of their work is done as they are entered.

use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use super::patches::{self, Tessellator};
use super::writer::write;
use super::{counts, outlet, restart};
use crate::Type;
use crate::guest::{Guest, Sealed, Shape};
use crate::isa::{DecodeError, Effects, Instruction, Isa, MAX_INSTRUCTION_WORDS, Machine, RegisterFile};
use crate::model::Pc;
use crate::model::groups::{Assembly, Feed, GroupOutputs, Patches, Task, sizes};
use crate::model::stage::{ControlState, FeedbackBuffer, Stage, StageOptions};

#[derive(Clone, Debug, Hash)]
pub(crate) enum Generated {
    SumIndices(Assembly),
    ListPrimitives(Assembly),
    Count(Assembly, Feed),
    PatchVertex(Tessellator, Patches),
    PatchControl(Tessellator),
    Capture(Tessellator),
    Split(Patches, Feed),
    /// With the options of the stage whose outputs it draws.
    Outlet(GroupOutputs, Option<StageOptions>),
}

/// Whatever lies at the entry point is an instruction that ends the wave.
struct NoCode;

impl Isa for NoCode {
    fn fingerprint(&self) -> u128 {
        0
    }

    fn registers(&self) -> &[RegisterFile] {
        &[]
    }

    fn decode(&self, _: &[u32], _: Pc) -> Result<Instruction, DecodeError> {
        Ok(Instruction { words: [0; MAX_INSTRUCTION_WORDS], id: 0, length: 1, extension: 0 })
    }

    fn disassemble(&self, _: &Instruction, _: Pc, out: &mut String) {
        out.push_str("(generated)");
    }

    fn effects(&self, _: &Instruction) -> Effects {
        Effects { control: true, ..Effects::default() }
    }

    fn execute(&self, _: &Instruction, _: Pc, machine: &mut dyn Machine) {
        let always = machine.constant(Type::Bool, 1);
        machine.end(always);
    }
}

static CAPTURE: LazyLock<StageOptions> = LazyLock::new(|| {
    StageOptions::default().feedback(
        0,
        FeedbackBuffer { stream: 0, stride: sizes::POINT_BYTES, words: patches::CAPTURED.map(Some).into() },
    )
});

impl Sealed for Generated {}

impl Guest for Generated {
    fn isa(&self) -> &dyn Isa {
        &NoCode
    }

    fn shape(&self) -> Shape {
        Shape { wave: sizes::LANES, workgroup: [sizes::LANES, 1, 1], shared_bytes: 0, private_bytes: 0 }
    }

    fn stage(&self) -> Stage {
        match self {
            Self::SumIndices(_) | Self::ListPrimitives(_) | Self::Count(..) | Self::Split(..) => Stage::Compute,
            Self::PatchVertex(..) | Self::Outlet(..) => Stage::Vertex { attributes: false },
            Self::PatchControl(_) => Stage::Control(ControlState { vertices: 1, ..ControlState::default() }),
            Self::Capture(tessellator) => tessellator.stage(),
        }
    }

    fn stage_options(&self) -> Option<&StageOptions> {
        match self {
            Self::Capture(_) => Some(&CAPTURE),
            Self::Outlet(_, options) => options.as_ref(),
            _ => None,
        }
    }

    fn task(&self) -> Option<Task> {
        Some(match *self {
            Self::SumIndices(_) => Task::SumIndices,
            Self::ListPrimitives(_) => Task::ListPrimitives,
            Self::Count(..) => Task::Count,
            Self::PatchVertex(_, patches) => Task::Patches(patches),
            Self::PatchControl(_) | Self::Capture(_) => return None,
            Self::Split(..) => Task::Split,
            Self::Outlet(..) => Task::Outlet,
        })
    }

    fn enter(&self, machine: &mut dyn Machine) {
        write(machine, |writer| match self {
            Self::SumIndices(assembly) => restart::sum_indices(writer, *assembly),
            Self::ListPrimitives(assembly) => restart::list_primitives(writer, *assembly),
            Self::Count(assembly, feed) => counts::count(writer, *assembly, feed),
            Self::PatchVertex(tessellator, patches) => tessellator.vertex(writer, patches),
            Self::PatchControl(tessellator) => tessellator.control(writer),
            Self::Capture(_) => patches::capture(writer),
            Self::Split(patches, feed) => patches::split(writer, patches, feed),
            Self::Outlet(outputs, _) => outlet::draw(writer, outputs),
        });
    }

    fn identify(&self, mut state: &mut dyn Hasher) {
        self.hash(&mut state);
    }
}
