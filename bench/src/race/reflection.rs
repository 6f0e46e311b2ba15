//! What a SPIR-V module says of its own interface.

use std::collections::{BTreeMap, HashMap, HashSet};

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, ExecutionMode, ImageFormat, Op, StorageClass};
use wavelift::image::{ImageShape, TexelType};

use super::format::Format;
use super::skip;
use crate::Result;

/// The most locations that a stage's inputs or outputs can have.
const LOCATIONS: u32 = 32;

#[derive(Clone, Copy)]
pub enum Resource {
    /// `bytes` leaves out an array of no fixed length.
    Buffer {
        is_storage: bool,
        bytes: u32,
        has_floats: bool,
    },
    Image(ImageType),
    Sampler,
}

#[derive(Clone, Copy)]
pub struct ImageType {
    /// A texel buffer has none.
    pub shape: Option<ImageShape>,
    pub texels: TexelType,
    pub format: Option<Format>,
    pub is_storage: bool,
    pub has_sampler: bool,
}

#[derive(Clone, Copy)]
pub struct Declaration {
    pub resource: Resource,
    /// An array of no fixed length has none.
    pub count: Option<u32>,
    /// Whether depths are compared through it.
    pub compares: bool,
}

#[derive(Default)]
pub struct Reflection {
    /// By set and number.
    pub bindings: BTreeMap<(u32, u32), Declaration>,
    /// By location.
    pub inputs: BTreeMap<u32, TexelType>,
    pub outputs: BTreeMap<u32, TexelType>,
    pub push_bytes: u32,
    pub built_ins: HashSet<BuiltIn>,
    pub capabilities: HashSet<Capability>,
    /// How many clip distances and cull distances it writes.
    pub distances: [u32; 2],
    /// Whether it asks for a level of detail.
    pub queries_levels: bool,
    /// Each execution mode, with its numbers.
    pub modes: HashMap<ExecutionMode, Vec<u32>>,
}

struct Module<'a> {
    definitions: HashMap<u32, &'a Instruction>,
    /// Each with its number, by the id and the member that it decorates.
    decorations: HashMap<(u32, Option<u32>, Decoration), u32>,
}

fn number(operand: Option<&Operand>) -> u32 {
    match operand {
        Some(&Operand::LiteralBit32(number) | &Operand::IdRef(number)) => number,
        Some(&Operand::BuiltIn(built_in)) => built_in as u32,
        _ => 0,
    }
}

impl<'a> Module<'a> {
    fn definition(&self, id: u32) -> Result<&'a Instruction> {
        Ok(self.definitions.get(&id).ok_or_else(|| format!("the module does not define %{id}"))?)
    }

    /// The definition of one of an instruction's operands.
    fn operand(&self, instruction: &Instruction, index: usize) -> Result<&'a Instruction> {
        self.definition(number(instruction.operands.get(index)))
    }

    fn decoration(&self, of: &Instruction, member: Option<u32>, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(of.result_id?, member, decoration)).copied()
    }

    fn length(&self, array: &Instruction) -> Result<u32> {
        match self.operand(array, 1)? {
            length if length.class.opcode == Op::SpecConstantOp => Err(skip("an array's length is an expression")),
            length => Ok(number(length.operands.first())),
        }
    }

    /// The bytes of a type in a block, and whether any are floats.
    fn extent(&self, ty: &Instruction, matrix_stride: u32) -> Result<(u32, bool)> {
        let (count, element) = (number(ty.operands.get(1)), || self.extent(self.operand(ty, 0)?, matrix_stride));
        let stride = self.decoration(ty, None, Decoration::ArrayStride).unwrap_or(0);
        Ok(match ty.class.opcode {
            kind @ (Op::TypeInt | Op::TypeFloat) => (number(ty.operands.first()) / 8, kind == Op::TypeFloat),
            Op::TypeVector => element().map(|(bytes, floats)| (bytes.saturating_mul(count), floats))?,
            // It may lie in rows or in columns.
            Op::TypeMatrix => (matrix_stride.saturating_mul(4), true),
            Op::TypeArray => (stride.saturating_mul(self.length(ty)?), element()?.1),
            Op::TypeRuntimeArray => (0, element()?.1),
            Op::TypeStruct => (0..ty.operands.len()).try_fold((0, false), |(end, any), member| -> Result<_> {
                let decoration = |which| self.decoration(ty, Some(member as u32), which).unwrap_or(0);
                let (bytes, floats) = self.extent(self.operand(ty, member)?, decoration(Decoration::MatrixStride))?;
                Ok((decoration(Decoration::Offset).saturating_add(bytes).max(end), any || floats))
            })?,
            _ => (8, false),
        })
    }

    /// The type of the numbers in an input or an output, and how many locations it has.
    fn locations(&self, ty: &Instruction) -> Result<(TexelType, u32)> {
        let count = match (ty.class.opcode, number(ty.operands.get(1))) {
            (Op::TypeInt, 0) => return Ok((TexelType::Uint, 1)),
            (Op::TypeInt, _) => return Ok((TexelType::Sint, 1)),
            (Op::TypeVector, _) => 1,
            (Op::TypeMatrix, columns) => columns,
            (Op::TypeArray, _) => self.length(ty)?,
            _ => return Ok((TexelType::Float, 1)),
        };
        self.locations(self.operand(ty, 0)?).map(|(texels, each)| (texels, each.saturating_mul(count)))
    }

    fn image(&self, ty: &Instruction, has_sampler: bool) -> Result<Resource> {
        let [is_array, has_samples] = [3, 4].map(|index| number(ty.operands.get(index)) == 1);
        let shape = match (ty.operands.get(1), is_array) {
            (Some(Operand::Dim(Dim::DimBuffer)), _) => None,
            (_, false) if has_samples => Some(ImageShape::Multisampled),
            (_, true) if has_samples => Some(ImageShape::MultisampledArray),
            (Some(Operand::Dim(Dim::Dim1D)), false) => Some(ImageShape::Line),
            (Some(Operand::Dim(Dim::Dim1D)), true) => Some(ImageShape::LineArray),
            (Some(Operand::Dim(Dim::Dim2D)), false) => Some(ImageShape::Plane),
            (Some(Operand::Dim(Dim::Dim2D)), true) => Some(ImageShape::PlaneArray),
            (Some(Operand::Dim(Dim::Dim3D)), _) => Some(ImageShape::Volume),
            (Some(Operand::Dim(Dim::DimCube)), false) => Some(ImageShape::Cube),
            (Some(Operand::Dim(Dim::DimCube)), true) => Some(ImageShape::CubeArray),
            _ => return Err(skip("race makes no input attachments")),
        };
        let format = match ty.operands.get(6) {
            Some(Operand::ImageFormat(format)) if *format != ImageFormat::Unknown => {
                Some(Format::try_from(format!("{format:?}")).map_err(skip)?)
            }
            _ => None,
        };
        let (texels, is_storage) = (self.locations(self.operand(ty, 0)?)?.0, number(ty.operands.get(5)) == 2);
        Ok(Resource::Image(ImageType {
            shape,
            texels,
            format,
            is_storage,
            has_sampler: has_sampler && shape.is_some(),
        }))
    }

    fn declaration(&self, mut ty: &'a Instruction, class: StorageClass, mut compares: bool) -> Result<Declaration> {
        let mut count = Some(1u32);
        while let kind @ (Op::TypeArray | Op::TypeRuntimeArray) = ty.class.opcode {
            let length = (kind == Op::TypeArray).then(|| self.length(ty)).transpose()?;
            (count, ty) = (count.zip(length).map(|(a, b)| a.saturating_mul(b)), self.operand(ty, 0)?);
        }
        let resource = match ty.class.opcode {
            Op::TypeStruct => {
                let is_storage = self.decoration(ty, None, Decoration::BufferBlock).is_some();
                let (bytes, has_floats) = self.extent(ty, 0)?;
                Resource::Buffer { is_storage: is_storage || class == StorageClass::StorageBuffer, bytes, has_floats }
            }
            Op::TypeSampler => Resource::Sampler,
            Op::TypeImage => self.image(ty, false)?,
            Op::TypeSampledImage => {
                let image = self.operand(ty, 0)?;
                compares |= number(image.operands.get(2)) == 1;
                self.image(image, true)?
            }
            other => return Err(skip(format!("race makes no descriptors for Op{other:?}"))),
        };
        Ok(Declaration { resource, count, compares })
    }

    /// The length of a built-in array that an output is, or has as a member.
    fn built_in_length(&self, variable: &Instruction, ty: &Instruction, built_in: BuiltIn) -> Result<Option<u32>> {
        let is_it = |of, member| self.decoration(of, member, Decoration::BuiltIn) == Some(built_in as u32);
        match (0..ty.operands.len()).find(|&member| is_it(ty, Some(member as u32))) {
            Some(member) => self.length(self.operand(ty, member)?).map(Some),
            None => is_it(variable, None).then(|| self.length(ty)).transpose(),
        }
    }

    /// The variables that depth comparisons load their images and samplers from.
    fn comparing(&self) -> HashSet<u32> {
        let uses = self.definitions.values().filter(|instruction| instruction.class.opname.contains("Dref"));
        let mut pending = Vec::from_iter(uses.map(|instruction| number(instruction.operands.first())));
        let mut reached = HashSet::new();
        while let Some(id) = pending.pop() {
            let Some(definition) = self.definitions.get(&id).filter(|_| reached.insert(id)) else { continue };
            let followed = match definition.class.opcode {
                Op::SampledImage => 2,
                Op::Load | Op::AccessChain | Op::CopyObject => 1,
                _ => 0,
            };
            pending.extend((0..followed).map(|index| number(definition.operands.get(index))));
        }
        reached
    }
}

impl Reflection {
    /// The module is valid.
    pub fn of(spirv: &[u32]) -> Result<Self> {
        let (parsed, mut found) = (dr::load_words(spirv).map_err(|error| error.to_string())?, Self::default());
        let definitions = parsed.all_inst_iter().filter_map(|it| Some((it.result_id?, it))).collect();
        let mut module = Module { definitions, decorations: HashMap::new() };
        for instruction in parsed.annotations.iter().chain(&parsed.capabilities) {
            let (id, member, decoration, rest) = match &instruction.operands[..] {
                [Operand::IdRef(id), Operand::Decoration(which), rest @ ..] => (id, None, which, rest),
                [Operand::IdRef(id), member, Operand::Decoration(which), rest @ ..] => (id, Some(member), which, rest),
                &[Operand::Capability(capability)] => {
                    found.capabilities.insert(capability);
                    continue;
                }
                _ => continue,
            };
            found.built_ins.extend(if let [Operand::BuiltIn(built_in)] = rest { Some(*built_in) } else { None });
            module.decorations.insert((*id, member.map(|it| number(Some(it))), *decoration), number(rest.first()));
        }
        for instruction in &parsed.execution_modes {
            if let [_, Operand::ExecutionMode(mode), rest @ ..] = &instruction.operands[..] {
                found.modes.insert(*mode, rest.iter().map(|it| number(Some(it))).collect());
            }
        }
        found.queries_levels = parsed.all_inst_iter().any(|it| it.class.opcode == Op::ImageQueryLod);
        let comparing = module.comparing();
        for variable in parsed.types_global_values.iter().filter(|it| it.class.opcode == Op::Variable) {
            let Some(&Operand::StorageClass(class)) = variable.operands.first() else { continue };
            let ty = module.operand(module.definition(variable.result_type.unwrap_or(0))?, 1)?;
            let decoration = |which| module.decoration(variable, None, which);
            if let Some(binding) = decoration(Decoration::Binding) {
                let compares = variable.result_id.is_some_and(|id| comparing.contains(&id));
                let place = (decoration(Decoration::DescriptorSet).unwrap_or(0), binding);
                found.declare(place, module.declaration(ty, class, compares)?);
            } else if let Some(first) = decoration(Decoration::Location) {
                let (texels, count) = module.locations(ty)?;
                let side = if class == StorageClass::Input { &mut found.inputs } else { &mut found.outputs };
                side.extend((first..first.saturating_add(count).min(LOCATIONS)).map(|location| (location, texels)));
            } else if class == StorageClass::PushConstant {
                found.push_bytes = module.extent(ty, 0)?.0;
            } else if class == StorageClass::Output {
                // A block declares both arrays even if neither is used.
                let kinds = [
                    (BuiltIn::ClipDistance, Capability::ClipDistance),
                    (BuiltIn::CullDistance, Capability::CullDistance),
                ];
                for (count, (built_in, capability)) in found.distances.iter_mut().zip(kinds) {
                    let length = module.built_in_length(variable, ty, built_in)?;
                    *count = length.filter(|_| found.capabilities.contains(&capability)).unwrap_or(*count);
                }
            }
        }
        Ok(found)
    }

    /// Adds a binding, which another variable or another stage may have declared too.
    pub fn declare(&mut self, place: (u32, u32), new: Declaration) {
        let known = self.bindings.entry(place).or_insert(new);
        known.compares |= new.compares;
        if let (Resource::Buffer { bytes, has_floats, .. }, Resource::Buffer { bytes: more, has_floats: too, .. }) =
            (&mut known.resource, new.resource)
        {
            (*bytes, *has_floats) = (more.max(*bytes), *has_floats || too);
        }
    }
}
