//! Loads and interpolates a stage's inputs.

use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, Op as Spv, StorageClass};

use super::{Port, Ports, Reading, array};
use crate::model::stage::{Interpolation, Slot, Spot};
use crate::model::{Cause, Input};
use crate::spirv::memory::Memory;
use crate::spirv::module::Scalar::{Bool, F32, U32};
use crate::spirv::module::{Id, Module, Scalar};

impl Ports {
    fn built_in(&mut self, module: &mut Module, built_in: BuiltIn, ty: Id, is_flat: bool) -> Id {
        self.variable(module, Port::BuiltIn(built_in, StorageClass::Input), |module, variable| {
            is_flat.then(|| module.decorate(variable, Decoration::Flat, &[]));
            ty
        })
    }

    fn parameter(&mut self, module: &mut Module, number: usize) -> (Id, Reading) {
        let (reading, location) = (self.readings[number].unwrap_or(Reading::Flat), self.locations[number].unwrap_or(0));
        let variable = self.variable(module, Port::Input(location), |module, variable| {
            let decorations = [
                (reading == Reading::Flat, Decoration::Flat),
                (reading == Reading::PerVertex, Decoration::PerVertexKHR),
                (matches!(reading, Reading::Interpolated(true, _)), Decoration::NoPerspective),
                (matches!(reading, Reading::Interpolated(_, Some(Spot::Centroid))), Decoration::Centroid),
                (matches!(reading, Reading::Interpolated(_, Some(Spot::Sample))), Decoration::Sample),
            ];
            decorations.into_iter().filter(|pair| pair.0).for_each(|pair| module.decorate(variable, pair.1, &[]));
            let quad = module.vector(F32, 4);
            if reading == Reading::PerVertex { array(module, quad, 3) } else { quad }
        });
        (variable, reading)
    }

    fn sample_index(&mut self, module: &mut Module) -> Id {
        module.require(Capability::SampleRateShading);
        let word = module.scalar(U32);
        let variable = self.built_in(module, BuiltIn::SampleId, word, true);
        module.typed(Spv::Load, word, &[variable])
    }

    /// One float of a vector that is declared at the pixel's centre, taken at a spot.
    fn at_spot(&mut self, module: &mut Module, (variable, ty): (Id, Id), spot: Spot, channel: u32) -> Id {
        let whole = match spot {
            Spot::Centre => module.typed(Spv::Load, ty, &[variable]),
            Spot::Centroid => module.glsl(Glsl::InterpolateAtCentroid, ty, &[variable]),
            Spot::Sample => {
                let sample = self.sample_index(module);
                module.glsl(Glsl::InterpolateAtSample, ty, &[variable, sample])
            }
        };
        (spot != Spot::Centre).then(|| module.require(Capability::InterpolationFunction));
        module.op(Spv::CompositeExtract, F32, &[whole, channel])
    }

    fn position(&mut self, module: &mut Module, axis: u8) -> Id {
        let ty = module.vector(F32, 4);
        let variable = self.built_in(module, BuiltIn::FragCoord, ty, false);
        element(module, variable, F32, &[axis.into()])
    }

    /// Moves a sample's position to the centre of its pixel. Each of its floats is linear on the screen.
    fn centre(&mut self, module: &mut Module, axis: u8) -> Id {
        let (float, own) = (module.scalar(F32), self.position(module, axis));
        let middle = |module: &mut Module, coordinate| {
            let corner = module.glsl(Glsl::Floor, float, &[coordinate]);
            module.op_with(Spv::FAdd, F32, corner, 0.5_f32.to_bits().into())
        };
        if axis < 2 {
            return middle(module, own);
        }
        [(0, Spv::DPdx), (1, Spv::DPdy)].into_iter().fold(own, |sum, (along, derivative)| {
            let coordinate = self.position(module, along);
            let ends = [middle(module, coordinate), coordinate];
            let terms = [module.op(Spv::FSub, F32, &ends), module.op(derivative, F32, &[own]), sum];
            module.glsl(Glsl::Fma, float, &terms)
        })
    }

    pub fn is_covered(&mut self, module: &mut Module) -> Id {
        let ty = module.scalar(Bool);
        let variable = self.built_in(module, BuiltIn::HelperInvocation, ty, false);
        let helps = module.typed(Spv::Load, ty, &[variable]);
        module.op(Spv::LogicalNot, Bool, &[helps])
    }

    fn interpolate(&mut self, module: &mut Module, word: u8, spot: Spot) -> Id {
        (spot == Spot::Sample).then(|| module.require(Capability::SampleRateShading));
        let ((variable, reading), ty) = (self.parameter(module, (word / 4).into()), module.vector(F32, 4));
        let is_declared_so = matches!(reading, Reading::Interpolated(_, Some(_)));
        self.at_spot(module, (variable, ty), if is_declared_so { Spot::Centre } else { spot }, (word % 4).into())
    }

    /// Loads or interpolates an input.
    pub fn load(&mut self, module: &mut Module, memory: &mut Memory<'_>, input: Input) -> Result<(Scalar, Id), Cause> {
        let unknown = || Err(Cause::Internal(format!("{input:?} reached the back end")));
        let (slot, vertex) = match input {
            Input::Stage(slot, vertex) => (slot, vertex.unwrap_or(0)),
            Input::Interpolated(word, how) => return Ok((F32, self.interpolate(module, word, how.spot))),
            _ => return unknown(),
        };
        let mut load = |module: &mut Module, built_in, scalar, is_flat| {
            let ty = module.scalar(scalar);
            let variable = self.built_in(module, built_in, ty, is_flat);
            (scalar, module.typed(Spv::Load, ty, &[variable]))
        };
        Ok(match slot {
            Slot::VertexIndex => (U32, memory.built_in(module, BuiltIn::VertexIndex, None)),
            Slot::InstanceIndex => load(module, BuiltIn::InstanceIndex, U32, false),
            Slot::FrontFacing => load(module, BuiltIn::FrontFacing, Bool, false),
            Slot::Covered => (Bool, self.is_covered(module)),
            Slot::Layer => {
                module.require(Capability::Geometry);
                load(module, BuiltIn::Layer, U32, true)
            }
            Slot::SampleIndex => (U32, self.sample_index(module)),
            Slot::SampleMask => {
                let word = module.scalar(U32);
                let ty = array(module, word, 1);
                let variable = self.built_in(module, BuiltIn::SampleMask, ty, true);
                (U32, element(module, variable, U32, &[0]))
            }
            Slot::Centre(axis) if self.shades_samples => (F32, self.centre(module, axis)),
            Slot::Position(axis) | Slot::Centre(axis) => (F32, self.position(module, axis)),
            Slot::PointCoordinate(axis) => {
                let ty = module.vector(F32, 2);
                let variable = self.built_in(module, BuiltIn::PointCoord, ty, false);
                (F32, element(module, variable, F32, &[axis.into()]))
            }
            Slot::Attribute(slot) => {
                let variable = self.variable(module, Port::Input((slot / 4).into()), |module, _| module.vector(U32, 4));
                (U32, element(module, variable, U32, &[(slot % 4).into()]))
            }
            Slot::Weight(Interpolation { linear, spot }, vertex) => {
                module.require(Capability::FragmentBarycentricKHR);
                let (ty, built_in) =
                    (module.vector(F32, 3), if linear { BuiltIn::BaryCoordNoPerspKHR } else { BuiltIn::BaryCoordKHR });
                let variable = self.built_in(module, built_in, ty, false);
                (F32, self.at_spot(module, (variable, ty), spot, vertex.into()))
            }
            Slot::Parameter(slot) => {
                let ((variable, reading), path) =
                    (self.parameter(module, (slot / 4).into()), [vertex, slot % 4].map(u32::from));
                (reading == Reading::PerVertex).then(|| module.require(Capability::FragmentBarycentricKHR));
                (F32, element(module, variable, F32, &path[usize::from(reading != Reading::PerVertex)..]))
            }
            _ => return unknown(),
        })
    }
}

/// Loads a scalar from inside an input.
fn element(module: &mut Module, variable: Id, scalar: Scalar, path: &[u32]) -> Id {
    let ty = module.scalar(scalar);
    let operands = Vec::from_iter([variable].into_iter().chain(path.iter().map(|&index| module.word(index))));
    let pointer = module.pointer(StorageClass::Input, ty);
    let pointer = module.typed(Spv::AccessChain, pointer, &operands);
    module.typed(Spv::Load, ty, &[pointer])
}
