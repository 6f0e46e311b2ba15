//! The IR as text. Live values are numbered afresh, so that the text does not depend on what was folded away.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::{Action, Exit, Ir, Kind, MemoryOp, OutputOp, Place, Program};
use crate::Type;
use crate::model::ids::Table;
use crate::model::stage::Interpolation;
use crate::model::{Input, Value};

struct Printer<'a> {
    ir: &'a Ir,
    names: FxHashMap<Value, String>,
}

/// The planned values that the body uses, as `$n`, and then its blocks. A value may have a comment.
pub(crate) fn print(ir: &Ir, Program { body, live }: &Program, comment: impl Fn(Value) -> Option<String>) -> String {
    let mut planned = Table::filled(false, ir.len());
    let mut note = |value: Value| planned[value] = ir[value].is_planned();
    for value in live.all() {
        match ir[value].kind {
            Kind::Param => body.incoming(ir, value).for_each(&mut note),
            _ => ir.for_each_operand(value, &mut note),
        }
    }
    for (_, data) in body.reached() {
        if let Exit::Branch(condition, _) = data.exit {
            note(condition);
        }
    }
    for value in planned.ids().rev() {
        if planned[value] {
            ir[value].operands.iter().for_each(|&operand| planned[operand] = true);
        }
    }
    let planned = planned.ids().filter(|&v| planned[v] && ir.as_constant(v).is_none());
    let planned: Vec<_> = planned.collect();
    let planned_names = planned.iter().enumerate().map(|(number, &value)| (value, format!("${number}")));
    let pinned_names = live.all().enumerate().map(|(number, value)| (value, format!("%{number}")));
    let printer = Printer { ir, names: planned_names.chain(pinned_names).collect() };

    let mut lines: Vec<_> = planned.iter().map(|&value| printer.definition(value)).collect();
    for (block, data) in body.reached() {
        let params = printer.list(body.params(block).iter().copied().filter(|&param| live.contains(param)));
        lines.push(format!("{} b{block}({params}):", if body.is_loop(block) { "loop" } else { "block" }));
        let values = live.values(block).filter(|&value| ir[value].kind != Kind::Param);
        lines.extend(values.map(|value| match comment(value) {
            Some(comment) => format!("    {}  // {comment}", printer.definition(value)),
            None => format!("    {}", printer.definition(value)),
        }));
        lines.push(match data.exit {
            Exit::Jump(to) => {
                let edge = super::Edge { body, live, from: block, to };
                format!("    jump b{to}({})", printer.list(edge.live_arguments().map(|(_, argument)| argument)))
            }
            Exit::Branch(condition, [a, b]) => format!("    branch {}, b{a}, b{b}", printer.name(condition)),
            Exit::Trap => "    trap".into(),
            Exit::Return | Exit::Unreached => "    return".into(),
        });
    }
    lines.join("\n") + "\n"
}

impl Printer<'_> {
    fn name(&self, value: Value) -> String {
        match (self.ir.as_constant(value), self.ir[value].ty) {
            (Some(bit), Type::Bool) => (bit != 0).to_string(),
            (Some(bits @ 0..10), _) => bits.to_string(),
            (Some(bits), _) => format!("{bits:#x}"),
            (None, _) => self.names.get(&value).cloned().unwrap_or_else(|| format!("dead{}", value.0)),
        }
    }

    fn list(&self, values: impl IntoIterator<Item = Value>) -> String {
        values.into_iter().map(|value| self.name(value)).collect::<Vec<_>>().join(", ")
    }

    fn definition(&self, value: Value) -> String {
        let inst = &self.ir[value];
        let (name, count) = match inst.kind {
            Kind::Memory(index) => {
                return format!("{} = {}", self.name(value), self.memory(&self.ir.memory[index]));
            }
            Kind::Op(op) => (op.name().to_owned(), op.operands().len()),
            Kind::Input(Input::Stage(slot, None)) => (format!("load_input {slot:?}"), 0),
            Kind::Input(Input::Stage(slot, Some(vertex))) => (format!("load_input {slot:?} at {vertex}"), 0),
            Kind::Input(Input::Interpolated(word, Interpolation { linear, spot })) => {
                (format!("interpolate Parameter({word}) at {spot:?}{}", if linear { ", linear" } else { "" }), 0)
            }
            Kind::Output(op) => {
                let (name, [when, word, _]) = (self.name(value), inst.operands.map(|operand| self.name(operand)));
                return match op {
                    OutputOp::Load(slot) => format!("{name}: b32 = load_output {slot:?} if {when}"),
                    OutputOp::Store(slot) => format!("{name} = store_output {slot:?} <- {word} if {when}"),
                    OutputOp::StoreOfLane(slot, lane) => {
                        format!("{name} = store_output {slot:?} of {lane} <- {word} if {when}")
                    }
                    OutputOp::Counts => format!("{name} = set_counts {word} if {when}"),
                    OutputOp::Discard => format!("{name} = discard if {when}"),
                    OutputOp::Keep => format!("{name} = keep if {when}"),
                    OutputOp::LoadAt(slot) => format!("{name}: b32 = load_output {slot:?} at {word} if {when}"),
                    OutputOp::PatchBarrier => format!("{name} = {op:?}"),
                    _ => format!("{name} = {op:?} if {when}"),
                };
            }
            Kind::InputAt(slot) => (format!("load_input {slot:?} at"), 1),
            Kind::Input(input) => (format!("{input:?}"), 0),
            kind => (format!("{kind:?}"), inst.operands.iter().rposition(|&v| v != super::FALSE).map_or(0, |n| n + 1)),
        };
        let operands = self.list(inst.operands[..count].iter().copied());
        format!("{}: b{} = {name} {operands}", self.name(value), inst.ty.bits()).trim_end().to_owned()
    }

    fn memory(&self, op: &MemoryOp) -> String {
        let place = match self.ir.unit_op(op) {
            Some(unit) => unit.to_string(),
            None if op.place == Place::Guest => format!("{:?}", op.access.space),
            None => format!("{:?}", op.place),
        };
        let address = self.list([op.base, op.offset, op.extent]);
        let mut text = format!("{:?} {}x{} {place}[{address}]", op.action, op.access.count, op.access.size);
        let data = match op.action {
            Action::Load => &[][..],
            Action::Store => &op.data[..op.access.count.into()],
            Action::Atomic(_) => &op.data[..2],
        };
        if !data.is_empty() {
            write!(text, " <- {}", self.list(data.iter().copied())).ok();
        }
        format!("{text} if {}  // pc {:#x}", self.name(op.when), op.pc.0)
    }
}
