//! Loads and interpolates a stage's inputs.

use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, Op as Spv, StorageClass};

use super::outputs::number_type;
use super::{Port, Ports, Reading, array};
use crate::ir::{Kind, SubgroupOp};
use crate::model::image::TexelType;
use crate::model::stage::{Interpolation, Slot, Spot};
use crate::model::{Cause, Input, Value};
use crate::spirv::Emitter;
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
        let is_of_primitive = self.per_primitive >> number & 1 != 0;
        is_of_primitive.then(|| module.require(Capability::MeshShadingEXT));
        let variable = self.variable(module, Port::Input(location), |module, variable| {
            let decorations = [
                (is_of_primitive, Decoration::PerPrimitiveEXT),
                (reading == Reading::Flat, Decoration::Flat),
                (reading == Reading::PerVertex, Decoration::PerVertexKHR),
                (matches!(reading, Reading::Interpolated { linear: true, .. }), Decoration::NoPerspective),
                (matches!(reading, Reading::Interpolated { spot: Some(Spot::Centroid), .. }), Decoration::Centroid),
                (matches!(reading, Reading::Interpolated { spot: Some(Spot::Sample), .. }), Decoration::Sample),
            ];
            decorations.into_iter().filter(|pair| pair.0).for_each(|pair| module.decorate(variable, pair.1, &[]));
            let quad = module.vector(F32, 4);
            if reading == Reading::PerVertex { array(module, quad, 3) } else { quad }
        });
        (variable, reading)
    }

    pub(super) fn sample_index(&mut self, module: &mut Module) -> Id {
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
        let helps = if self.demotes {
            module.require(Capability::DemoteToHelperInvocation);
            module.typed(Spv::IsHelperInvocationEXT, ty, &[])
        } else {
            let variable = self.built_in(module, BuiltIn::HelperInvocation, ty, false);
            module.typed(Spv::Load, ty, &[variable])
        };
        module.op(Spv::LogicalNot, Bool, &[helps])
    }

    fn interpolate(&mut self, module: &mut Module, word: u8, spot: Spot) -> Id {
        (spot == Spot::Sample).then(|| module.require(Capability::SampleRateShading));
        let ((variable, reading), ty) = (self.parameter(module, (word / 4).into()), module.vector(F32, 4));
        let is_declared_so = matches!(reading, Reading::Interpolated { spot: Some(_), .. });
        self.at_spot(module, (variable, ty), if is_declared_so { Spot::Centre } else { spot }, (word % 4).into())
    }

    /// An attribute of raw words is read as unsigned integers.
    fn attribute(&mut self, module: &mut Module, word: u8) -> (Scalar, Id) {
        let location = u32::from(word / 4);
        let typed = self.vertex.inputs.iter().find(|input| input.location == location);
        let texels = typed.map_or(TexelType::Uint, |input| input.texels);
        let ty = number_type(module, texels);
        let variable =
            self.variable(module, Port::Input(location), |module, _| module.shared_type(Spv::TypeVector, &[ty, 4]));
        let channel = module.word((word % 4).into());
        let value = element_at(module, variable, ty, &[channel]);
        match texels {
            TexelType::Float => (F32, value),
            TexelType::Uint => (U32, value),
            TexelType::Sint => (U32, module.op(Spv::Bitcast, U32, &[value])),
        }
    }

    /// Loads or interpolates an input.
    pub fn load(&mut self, module: &mut Module, memory: &mut Memory<'_>, input: Input) -> Result<(Scalar, Id), Cause> {
        let unknown = || Err(Cause::Internal(format!("{input:?} reached the back end")));
        let (slot, vertex) = match input {
            Input::Stage(slot, Some(vertex)) if !self.is_pixel => {
                let vertex = module.word(vertex.into());
                return Ok((F32, self.load_at_vertex(module, slot, vertex)));
            }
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
            Slot::BaseInstance => {
                module.require(Capability::DrawParameters);
                load(module, BuiltIn::BaseInstance, U32, false)
            }
            Slot::InvocationIndex => (U32, memory.built_in(module, BuiltIn::InvocationId, None)),
            Slot::PrimitiveIndex => {
                self.is_pixel.then(|| module.require(Capability::Geometry));
                (U32, memory.built_in(module, BuiltIn::PrimitiveId, None))
            }
            Slot::PatchSize => load(module, BuiltIn::PatchVertices, U32, false),
            Slot::DomainPoint(axis) => {
                let ty = module.vector(F32, 3);
                let variable = self.built_in(module, BuiltIn::TessCoord, ty, false);
                (F32, element(module, variable, F32, &[axis.into()]))
            }
            Slot::TessLevel(_) | Slot::Patch(_) => {
                let pointer = self.patch_word(module, slot, StorageClass::Input);
                (F32, module.op(Spv::Load, F32, &[pointer]))
            }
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
            Slot::Attribute(word) => self.attribute(module, word),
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

impl Emitter<'_, '_> {
    /// A float that the host gives for run-time operands: a vertex's input, an interpolation or a derivative.
    pub(in crate::spirv) fn computed_input(&mut self, kind: Kind, [a, b]: [Value; 2]) -> Id {
        match kind {
            Kind::InputAt(slot) => {
                let vertex = self.bits(a);
                self.ports.load_at_vertex(&mut self.module, slot, vertex)
            }
            Kind::InterpolateAt(word, _) => {
                let (distances, module) = ([a, b].map(|distance| self.operand(distance, F32)), &mut self.module);
                module.require(Capability::InterpolationFunction);
                let ([pair, quad], (variable, _)) =
                    ([2, 4].map(|count| module.vector(F32, count)), self.ports.parameter(module, (word / 4).into()));
                let offset = module.typed(Spv::CompositeConstruct, pair, &distances);
                let whole = module.glsl(Glsl::InterpolateAtOffset, quad, &[variable, offset]);
                module.op(Spv::CompositeExtract, F32, &[whole, (word % 4).into()])
            }
            _ => {
                let value = self.operand(a, F32);
                self.module.require(Capability::DerivativeControl);
                let is_across = kind == Kind::Subgroup(SubgroupOp::Derivative(0));
                self.module.op(if is_across { Spv::DPdxFine } else { Spv::DPdyFine }, F32, &[value])
            }
        }
    }
}

/// Loads a scalar from inside an input.
fn element(module: &mut Module, variable: Id, scalar: Scalar, path: &[u32]) -> Id {
    let ty = module.scalar(scalar);
    let path = Vec::from_iter(path.iter().map(|&index| module.word(index)));
    element_at(module, variable, ty, &path)
}

/// The same for any type, and for indices that are ids.
pub(super) fn element_at(module: &mut Module, variable: Id, ty: Id, path: &[Id]) -> Id {
    let pointer = module.pointer(StorageClass::Input, ty);
    let pointer = module.typed(Spv::AccessChain, pointer, &[&[variable], path].concat());
    module.typed(Spv::Load, ty, &[pointer])
}
