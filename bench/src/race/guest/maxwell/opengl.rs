//! Turns a Vulkan module into OpenGL's GLSL, through spirv-cross.
//!
//! Sets and bindings become units, push constants become a buffer, and each texture is joined to its samplers.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::units::{Class, Held, Units};
use crate::race::pipeline::{Module, Pipeline};
use crate::timing::bytes;
use crate::{Result, tool};

/// It is not `shader`, which would make the folder a pipeline.
pub const STEM: &str = "opengl";
const SUBGROUPS: &str = include_str!("subgroups.glsl");
const SUBGROUP_EXTENSIONS: &str = "#extension GL_ARB_gpu_shader_int64 : require\n\
                                   #extension GL_ARB_shader_ballot : require\n\
                                   #extension GL_ARB_shader_group_vote : require\n";
/// spirv-cross names a joined texture and sampler by this and their own names.
const JOINED: &str = "SPIRV_Cross_Combined";
/// The name of a lone texture or sampler has its binding's place between two of these.
const MARK: &str = "Lone";

fn decorate(id: u32, decoration: Decoration, number: u32) -> Instruction {
    let operands = vec![Operand::IdRef(id), Operand::Decoration(decoration), Operand::LiteralBit32(number)];
    Instruction::new(Op::Decorate, None, None, operands)
}

/// The numbers that a decoration gives to ids. The decorations are removed.
fn take(module: &mut dr::Module, wanted: Decoration) -> HashMap<u32, u32> {
    let taken = module.annotations.extract_if(.., |it| it.operands.get(1) == Some(&Operand::Decoration(wanted)));
    let pairs = taken.filter_map(|it| match it.operands[..] {
        [Operand::IdRef(id), _, Operand::LiteralBit32(number)] => Some((id, number)),
        _ => None,
    });
    pairs.collect()
}

/// Specialisation constants keep their defaults. Maxwell needs no promise that an index is uniform.
fn drop_vulkan_features(module: &mut dr::Module) {
    take(module, Decoration::SpecId);
    take(module, Decoration::NonUniform);
    module.capabilities.retain(|it| {
        let capability = it.operands[0].unwrap_capability();
        capability != Capability::RuntimeDescriptorArray
            && !format!("{capability:?}").contains("NonUniformIndexing")
            && capability != Capability::ShaderNonUniform
    });
    for instruction in &mut module.types_global_values {
        let plain = match instruction.class.opcode {
            Op::SpecConstant => Op::Constant,
            Op::SpecConstantTrue => Op::ConstantTrue,
            Op::SpecConstantFalse => Op::ConstantFalse,
            _ => continue,
        };
        instruction.class = Instruction::new(plain, None, None, Vec::new()).class;
    }
}

/// Gives a length to a variable that is an array without one.
fn set_length(module: &mut dr::Module, variable: u32, length: u32) -> Option<()> {
    let (globals, header) = (&mut module.types_global_values, module.header.as_mut()?);
    let find = |id| globals.iter().position(|it| it.result_id == Some(id));
    let pointer = find(globals[find(variable)?].result_type?)?;
    let array = find(globals[pointer].operands[1].id_ref_any()?)?;
    (globals[array].class.opcode == Op::TypeRuntimeArray).then_some(())?;
    let (ty, constant) = (header.bound, header.bound + 1);
    header.bound += 2;
    let operands = vec![globals[array].operands[0].clone(), Operand::IdRef(constant)];
    // spirv-cross does not mind a second declaration of a type.
    let sized = [
        Instruction::new(Op::TypeInt, None, Some(ty), [32, 0].map(Operand::LiteralBit32).into()),
        Instruction::new(Op::Constant, Some(ty), Some(constant), vec![Operand::LiteralBit32(length)]),
        Instruction::new(Op::TypeArray, None, globals[array].result_id, operands),
    ];
    globals.splice(array..=array, sized);
    Some(())
}

fn rebind(module: &mut dr::Module, pipeline: &Pipeline, constants: Class, units: &mut Units) {
    let (sets, numbers) = (take(module, Decoration::DescriptorSet), take(module, Decoration::Binding));
    let ids = Vec::from_iter(module.types_global_values.iter().filter_map(|it| it.result_id));
    for id in ids {
        let place = (sets.get(&id).copied().unwrap_or(0), numbers.get(&id).copied());
        let Some(index) = pipeline.bindings.iter().position(|it| (it.set, Some(it.number)) == place) else { continue };
        set_length(module, id, pipeline.bindings[index].count);
        if let Some(class) = Class::of(&pipeline.bindings[index]) {
            let unit = units.allot_binding(class, pipeline, index, index);
            module.annotations.push(decorate(id, Decoration::Binding, unit));
        } else {
            let name = vec![Operand::IdRef(id), Operand::LiteralString(format!("{MARK}{index}{MARK}"))];
            module.debug_names.push(Instruction::new(Op::Name, None, None, name));
        }
    }
    let class = if constants == Class::UniformBuffer { StorageClass::Uniform } else { StorageClass::StorageBuffer };
    for instruction in &mut module.types_global_values {
        if let Some(Operand::StorageClass(own @ StorageClass::PushConstant)) = instruction.operands.first_mut() {
            *own = class;
            if let (Op::Variable, Some(id)) = (instruction.class.opcode, instruction.result_id) {
                module.annotations.push(decorate(id, Decoration::Binding, units.allot(constants, [Held::Constants])));
            }
        }
    }
}

/// Gives units to the declaration of a joined texture. One that is only fetched from has no sampler of the pipeline's.
fn bind_joined(line: &str, pipeline: &Pipeline, units: &mut Units) -> Option<String> {
    let (_, names) = line.strip_prefix("uniform ")?.split_once(JOINED)?;
    let mut places = names.split(MARK).skip(1).step_by(2).map_while(|place| place.parse().ok());
    let texture = places.next()?;
    let unit = units.allot_binding(Class::Texture, pipeline, texture, places.next().unwrap_or(texture));
    Some(format!("layout(binding = {unit}) {line}"))
}

/// Writes the file [`STEM`]`.STAGE` into a folder. The push constants become a buffer of the class `constants`.
pub fn write(pipeline: &Pipeline, module: &Module, constants: Class, units: &mut Units, folder: &Path) -> Result {
    let mut parsed = dr::load_words(&module.spirv).map_err(|error| error.to_string())?;
    drop_vulkan_features(&mut parsed);
    rebind(&mut parsed, pipeline, constants, units);
    let [spirv, glsl] = ["rebound", STEM].map(|stem| folder.join(format!("{stem}.{}", module.stage)));
    fs::write(&spirv, bytes(&parsed.assemble()))?;

    // spirv-cross writes these only for Vulkan, and then joins no textures.
    let needs_vulkan = module.reflection.capabilities.iter().any(|&capability| {
        capability == Capability::DemoteToHelperInvocation || format!("{capability:?}").starts_with("GroupNonUniform")
    });
    let mut command = Command::new("spirv-cross");
    command.arg(&spirv).args(["--no-es", "--version", "460", "--output"]).arg(&glsl);
    tool(command.args(needs_vulkan.then_some("--vulkan-semantics")))?;

    let (written, mut text, mut prelude) =
        (fs::read_to_string(&glsl)?, String::new(), needs_vulkan.then_some(SUBGROUPS));
    for line in written.lines().filter(|line| !line.starts_with("#extension GL_KHR_shader_subgroup")) {
        text += &bind_joined(line, pipeline, units).unwrap_or_else(|| line.replace("layout(set = 0, ", "layout("));
        text += "\n";
        if needs_vulkan && line.starts_with("#version") {
            text += SUBGROUP_EXTENSIONS;
        } else if line.is_empty() {
            // The directives end here.
            text += prelude.take().unwrap_or_default();
        }
    }
    Ok(fs::write(glsl, text)?)
}
