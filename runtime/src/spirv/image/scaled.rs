//! Accesses to a plane whose size on the host may not be the guest's.
//!
//! The module asks the host's image for its size. Where that is the guest's, each access is exactly the unscaled one.

use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op as Spv};

use super::super::Emitter;
use super::super::memory::Memory;
use super::super::module::Scalar::{Bool, F32, U32};
use super::super::module::{Id, Module, Scalar};
use super::Operands;
use crate::ir::{Address, ImageOp, Scaling};

/// A store covers the host's texels whose centres it covers. A centre on the edge goes to one side, however it rounds.
const TO_CENTRE: f32 = 0.49;

/// The ids of a [`Scaling`].
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    size: [Id; 2],
    level: Id,
    within: [Id; 2],
    reach: Id,
}

/// One axis of an access.
#[derive(Clone, Copy)]
struct Axis {
    /// The guest's coordinate.
    given: Id,
    /// The sizes, as floats.
    guest: Id,
    host: Id,
    host_texels: Id,
    is_scaled: Id,
    within: Id,
}

impl Emitter<'_, '_> {
    pub(super) fn scaled(&mut self, address: &Address) -> Option<Scaled> {
        let Scaling { size, level, within, reach } = Some(address.scaling).filter(|&it| it != Scaling::NONE)?;
        let (size, level) = (size.map(|side| self.bits(side)), self.bits(level));
        Some(Scaled { size, level, within: within.map(|it| self.operand(it, F32)), reach: self.operand(reach, F32) })
    }
}

fn real(module: &mut Module, value: f32) -> Id {
    module.constant(F32, value.to_bits().into())
}

fn glsl(module: &mut Module, op: Glsl, scalar: Scalar, operands: &[Id]) -> Id {
    let ty = module.scalar(scalar);
    module.glsl(op, ty, operands)
}

impl Axis {
    /// The point that it aims at, moved by `shift` of the guest's texels, in the host's texels.
    fn aim(self, module: &mut Module, shift: Option<Id>) -> Id {
        let corner = module.op(Spv::ConvertUToF, F32, &[self.given]);
        let within = shift.map_or(self.within, |shift| module.op(Spv::FAdd, F32, &[self.within, shift]));
        let factors =
            [module.op(Spv::FAdd, F32, &[corner, within]), module.op(Spv::FDiv, F32, &[self.host, self.guest])];
        module.op(Spv::FMul, F32, &factors)
    }

    /// The host's texel that holds that point.
    fn texel(self, module: &mut Module) -> Id {
        let aim = self.aim(module, None);
        let ends = [module.op(Spv::ConvertFToU, U32, &[aim]), module.op_with(Spv::ISub, U32, self.host_texels, 1)];
        let texel = glsl(module, Glsl::UMin, U32, &ends);
        module.op(Spv::Select, U32, &[self.is_scaled, texel, self.given])
    }

    /// The first of the host's texels that a store covers, and how many there are. There is at least one.
    fn span(self, module: &mut Module, reach: Id) -> [Id; 2] {
        let [start, end] = [module.op(Spv::FNegate, F32, &[reach]), reach].map(|shift| {
            let terms = [self.aim(module, Some(shift)), real(module, TO_CENTRE)];
            let operands = [module.op(Spv::FAdd, F32, &terms), real(module, 0.0), self.host];
            let edge = glsl(module, Glsl::FClamp, F32, &operands);
            module.op(Spv::ConvertFToU, U32, &[edge])
        });
        let has_texels = module.op(Spv::ULessThan, Bool, &[start, end]);
        let covers = module.op(Spv::LogicalAnd, Bool, &[self.is_scaled, has_texels]);
        let choices = [[start, self.texel(module)], [module.op(Spv::ISub, U32, &[end, start]), module.word(1)]];
        choices.map(|[covered, single]| module.op(Spv::Select, U32, &[covers, covered, single]))
    }

    /// The normalised coordinate at which a step of so many host texels ends where as many of the guest's would.
    fn stepping(self, module: &mut Module, texels: f32) -> Id {
        let texels = real(module, texels);
        let steps = [self.guest, self.host].map(|size| module.op(Spv::FDiv, F32, &[texels, size]));
        let excess = module.op(Spv::FSub, F32, &steps);
        let moved = module.op(Spv::FAdd, F32, &[self.given, excess]);
        module.op(Spv::Select, F32, &[self.is_scaled, moved, self.given])
    }
}

impl Operands {
    /// The same operands at another x and y.
    fn moved(&self, module: &mut Module, image: &ImageOp, place: [Id; 2]) -> Self {
        let scalar = if image.filter.is_some() { F32 } else { U32 };
        let ty = module.vector(scalar, 2 + u32::from(image.view.shape.is_array()));
        let insert = |all, (word, axis)| module.typed(Spv::CompositeInsert, ty, &[word, all, axis]);
        Self { coordinates: place.into_iter().zip(0..).fold(self.coordinates, insert), ..self.clone() }
    }
}

impl Memory<'_> {
    fn axes(&mut self, module: &mut Module, image: &ImageOp, at: (&Operands, Scaled), is_atomic: bool) -> [Axis; 2] {
        let ((operands, scaled), view) = (at, image.view);
        module.require(Capability::ImageQuery);
        let source = self.image_handle(module, image, operands.slots[0], is_atomic).load(module);
        let ty = module.vector(U32, 2 + u32::from(view.shape.is_array()));
        let has_levels = view.storage_level.is_none() && !view.shape.is_multisampled();
        let first = module.word(0);
        let sizes = match has_levels {
            true => module.typed(Spv::ImageQuerySizeLod, ty, &[source, first]),
            false => module.typed(Spv::ImageQuerySize, ty, &[source]),
        };
        [0, 1].map(|axis| {
            let mut host_texels = module.op(Spv::CompositeExtract, U32, &[sizes, axis]);
            if has_levels {
                let ends = [module.op(Spv::ShiftRightLogical, U32, &[host_texels, scaled.level]), module.word(1)];
                host_texels = glsl(module, Glsl::UMax, U32, &ends);
            }
            let sizes = [scaled.size[axis as usize], host_texels];
            let [guest, host] = sizes.map(|size| module.op(Spv::ConvertUToF, F32, &[size]));
            let scalar = if image.filter.is_some() { F32 } else { U32 };
            let given = module.op(Spv::CompositeExtract, scalar, &[operands.coordinates, axis]);
            let is_scaled = module.op(Spv::INotEqual, Bool, &sizes);
            Axis { given, guest, host, host_texels, is_scaled, within: scaled.within[axis as usize] }
        })
    }

    /// The operands of a load or an atomic, at one of the host's texels.
    pub(super) fn at_host_texel(
        &mut self,
        module: &mut Module,
        image: &ImageOp,
        operands: Operands,
        is_atomic: bool,
    ) -> Operands {
        let Some(scaled) = operands.scaled else { return operands };
        let place = self.axes(module, image, (&operands, scaled), is_atomic).map(|axis| axis.texel(module));
        operands.moved(module, image, place)
    }

    pub(super) fn write_scaled(&mut self, module: &mut Module, image: &ImageOp, operands: &Operands, scaled: Scaled) {
        let axes = self.axes(module, image, (operands, scaled), false);
        let [[left, width], [top, height]] = axes.map(|axis| axis.span(module, scaled.reach));
        let (count, start) = (module.op(Spv::IMul, U32, &[width, height]), (module.scalar(U32), module.word(0)));
        module.repeat([start], |module, [index]| {
            let place = [(Spv::UMod, left), (Spv::UDiv, top)].map(|(op, first)| {
                let distance = module.op(op, U32, &[index, width]);
                module.op(Spv::IAdd, U32, &[first, distance])
            });
            let operands = operands.moved(module, image, place);
            self.write_texel(module, image, &operands);
            let next = module.op_with(Spv::IAdd, U32, index, 1);
            ([next], module.op(Spv::ULessThan, Bool, &[next, count]))
        });
    }

    pub(super) fn read_scaled(
        &mut self,
        module: &mut Module,
        image: &ImageOp,
        operands: Operands,
        scaled: Scaled,
    ) -> Id {
        let Some(filter) = image.filter else {
            let operands = self.at_host_texel(module, image, operands, false);
            return self.read_texel(module, image, &operands);
        };
        let axes = self.axes(module, image, (&operands, scaled), false);
        let mut read = |module: &mut Module, corner: [f32; 2]| {
            let place = [0, 1].map(|axis| axes[axis].stepping(module, f32::from(filter.offset[axis]) + corner[axis]));
            let operands = operands.moved(module, image, place);
            self.read_texel(module, image, &operands)
        };
        if filter.gathers.is_none() {
            return read(module, [0.0; 2]);
        }
        // The four texels lie one of the guest's apart, so each takes a gather of its own.
        let (ty, channel) = (module.texel_type(image.view), module.channel_type(image.view));
        let (is_scaled, [apart, together, merge]) =
            (module.op(Spv::LogicalOr, Bool, &axes.map(|axis| axis.is_scaled)), [(); 3].map(|()| module.id()));
        module.split(is_scaled, [apart, together], merge);
        module.open(apart);
        let corners = [[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]];
        let channels = Vec::from_iter(corners.into_iter().zip(0..).map(|(corner, index)| {
            let gathered = read(module, corner);
            module.typed(Spv::CompositeExtract, channel, &[gathered, index])
        }));
        let spread = module.typed(Spv::CompositeConstruct, ty, &channels);
        module.statement(Spv::Branch, &[merge]);
        module.open(together);
        let plain = self.read_texel(module, image, &operands);
        module.statement(Spv::Branch, &[merge]);
        module.open(merge);
        module.typed(Spv::Phi, ty, &[spread, apart, plain, together])
    }
}
