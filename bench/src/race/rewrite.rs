//! Two small changes to a source's valid SPIR-V.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{GlslStd450Op as Glsl, Op, StorageClass};

use crate::Result;

/// A module, and its instructions by their results as they were at first.
struct Editor {
    module: dr::Module,
    definitions: HashMap<u32, Instruction>,
}

fn id_at(instruction: &Instruction, index: usize) -> u32 {
    instruction.operands.get(index).and_then(Operand::id_ref_any).unwrap_or(0)
}

impl Editor {
    fn new(spirv: &[u32]) -> Result<Self> {
        let module = dr::load_words(spirv).map_err(|error| error.to_string())?;
        let definitions = module.all_inst_iter().filter_map(|it| Some((it.result_id?, it.clone()))).collect();
        Ok(Self { module, definitions })
    }

    fn type_of(&self, id: u32) -> &Instruction {
        &self.definitions[&self.definitions[&id].result_type.unwrap_or(0)]
    }

    /// An instruction with a new result, and that result.
    fn make(&mut self, op: Op, ty: Option<u32>, operands: Vec<Operand>) -> (Instruction, u32) {
        let header = self.module.header.as_mut().expect("a module that was read has a header");
        header.bound += 1;
        (Instruction::new(op, ty, Some(header.bound - 1), operands), header.bound - 1)
    }

    fn declare(&mut self, op: Op, ty: Option<u32>, operands: Vec<Operand>) -> u32 {
        let (instruction, id) = self.make(op, ty, operands);
        self.module.types_global_values.push(instruction);
        id
    }

    fn private_pointer(&mut self, to: u32) -> u32 {
        self.declare(Op::TypePointer, None, vec![Operand::StorageClass(StorageClass::Private), Operand::IdRef(to)])
    }

    /// The variable that a pointer leads into, and the indices on the way.
    fn path(&self, pointer: u32) -> (u32, Vec<Operand>) {
        match self.definitions.get(&pointer) {
            Some(chain) if matches!(chain.class.opcode, Op::AccessChain | Op::InBoundsAccessChain) => {
                let (variable, indices) = self.path(id_at(chain, 0));
                (variable, [indices, chain.operands[1..].into()].concat())
            }
            _ => (pointer, Vec::new()),
        }
    }

    /// Lets `change` alter each instruction of the functions, and give one to put before it.
    fn edit(&mut self, mut change: impl FnMut(&mut Self, &mut Instruction) -> Option<Instruction>) {
        let mut functions = mem::take(&mut self.module.functions);
        for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
            for mut instruction in mem::take(&mut block.instructions) {
                block.instructions.extend(change(self, &mut instruction));
                block.instructions.push(instruction);
            }
        }
        self.module.functions = functions;
    }
}

/// Has each query of a level of detail find one that is higher by `levels`. Those of cubes stay as they are.
pub fn shift_queried_levels(spirv: &[u32], levels: f32) -> Result<Vec<u32>> {
    let mut editor = Editor::new(spirv)?;
    editor.edit(|editor, query| {
        let coordinate = (query.class.opcode == Op::ImageQueryLod).then(|| id_at(query, 1))?;
        let ty = editor.type_of(coordinate).clone();
        let (op, float) = match ty.class.opcode {
            Op::TypeVector => (Op::VectorTimesScalar, Some(id_at(&ty, 0))),
            _ => (Op::FMul, ty.result_id),
        };
        let factor = editor.declare(Op::Constant, float, vec![Operand::LiteralBit32(levels.exp2().to_bits())]);
        let (product, scaled) = editor.make(op, ty.result_id, [coordinate, factor].map(Operand::IdRef).into());
        query.operands[1] = Operand::IdRef(scaled);
        Some(product)
    });
    Ok(editor.module.assemble())
}

/// Has plain loads of an input that `interpolateAt*` also reads take a copy that is made on entry.
///
/// In Mesa 22.3, a load that follows such a call finds the call's result, and not the input.
pub fn copy_interpolants(spirv: &[u32]) -> Result<Vec<u32>> {
    let mut editor = Editor::new(spirv)?;
    let calls = [Glsl::InterpolateAtCentroid, Glsl::InterpolateAtSample, Glsl::InterpolateAtOffset];
    let calls = calls.map(|call| Operand::LiteralExtInstInteger(call as u32));
    let interpolations = editor.definitions.values().filter(|it| {
        it.class.opcode == Op::ExtInst
            && calls.contains(&it.operands[1])
            && editor.definitions[&id_at(it, 0)].operands[0] == Operand::from("GLSL.std.450")
    });
    let inputs = BTreeSet::from_iter(interpolations.map(|it| editor.path(id_at(it, 2)).0));
    if inputs.is_empty() {
        return Ok(spirv.into());
    }
    let (mut copies, mut on_entry) = (HashMap::new(), Vec::new());
    for input in inputs {
        let ty = id_at(editor.type_of(input), 1);
        let pointer = editor.private_pointer(ty);
        let copy = editor.declare(Op::Variable, Some(pointer), vec![Operand::StorageClass(StorageClass::Private)]);
        let (load, value) = editor.make(Op::Load, Some(ty), vec![Operand::IdRef(input)]);
        on_entry.extend([load, Instruction::new(Op::Store, None, None, [copy, value].map(Operand::IdRef).into())]);
        copies.insert(input, copy);
        if editor.module.header.as_ref().is_some_and(|header| header.version() >= (1, 4)) {
            editor.module.entry_points[0].operands.push(Operand::IdRef(copy));
        }
    }
    editor.edit(|editor, load| {
        let (input, indices) = (load.class.opcode == Op::Load).then(|| editor.path(id_at(load, 0)))?;
        let operands = [vec![Operand::IdRef(*copies.get(&input)?)], indices].concat();
        let pointer = editor.private_pointer(load.result_type?);
        let (chain, id) = editor.make(Op::AccessChain, Some(pointer), operands);
        load.operands[0] = Operand::IdRef(id);
        Some(chain)
    });
    let main = id_at(&editor.module.entry_points[0], 1);
    for function in editor.module.functions.iter_mut().filter(|function| function.def_id() == Some(main)) {
        let first = &mut function.blocks[0].instructions;
        let start = first.iter().rposition(|it| it.class.opcode == Op::Variable).map_or(0, |last| last + 1);
        first.splice(start..start, mem::take(&mut on_entry));
    }
    Ok(editor.module.assemble())
}
