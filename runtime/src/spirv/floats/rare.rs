//! [`Op::Rarely`]: what only its rare operand needs is emitted under a branch.

use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashMap;

use crate::ir::{Exit, FALSE, Ir, Kind, Program, TRUE};
use crate::model::ids::Table;
use crate::model::{Cause, Value};
use crate::spirv::Emitter;
use crate::spirv::module::Scalar;
use crate::{Class, Op};

/// The owners of a value that nothing has used yet, and of one that is emitted where it stands.
const UNUSED: Value = FALSE;
const IN_PLACE: Value = TRUE;

#[derive(Default)]
pub(in crate::spirv) struct RarePaths {
    /// For each value, the `Rarely` whose branch computes it. It is empty if there is none.
    owners: Table<Value, Value>,
    /// What each branch computes, last first.
    paths: FxHashMap<Value, Vec<(Value, Op)>>,
}

impl RarePaths {
    pub fn find(ir: &Ir, Program { body, live }: &Program) -> Self {
        let (mut owners, mut paths) = (Table::filled(UNUSED, ir.len()), FxHashMap::<_, Vec<_>>::default());
        for (block, data) in body.reached() {
            body.arguments(block).iter().for_each(|&argument| owners[argument] = IN_PLACE);
            if let Exit::Branch(condition, _) = data.exit {
                owners[condition] = IN_PLACE;
            }
        }
        for value in body.reached().rev().flat_map(|(block, _)| live.values(block).rev()) {
            let (inst, mut owner) = (&ir[value], owners[value]);
            match inst.kind {
                Kind::Op(op) if op.class() != Class::Wave && owner > IN_PLACE && ir[owner].block() == inst.block() => {
                    paths.entry(owner).or_default().push((value, op));
                }
                _ => owner = IN_PLACE,
            }
            owners[value] = owner;
            let mut add_user = |operand: Value, user| {
                let known = &mut owners[operand];
                *known = if *known == UNUSED || *known == user { user } else { IN_PLACE };
            };
            if inst.kind == Kind::Op(Op::Rarely) && owner == IN_PLACE {
                inst.operands
                    .into_iter()
                    .zip([owner, value, owner])
                    .for_each(|(operand, user)| add_user(operand, user));
            } else {
                ir.for_each_operand(value, |operand| add_user(operand, owner));
            }
        }
        Self { owners, paths }
    }

    #[inline]
    pub fn defers(&self, value: Value) -> bool {
        self.owners.get(value).is_some_and(|&owner| owner > IN_PLACE)
    }
}

impl Emitter<'_, '_> {
    pub(in crate::spirv) fn rarely(&mut self, value: Value) -> Result<(), Cause> {
        let ([usual, rare, condition], scalar) = (self.ir[value].operands, Scalar::bits_of(self.ir[value].ty));
        let (usual, condition) = (self.bits(usual), self.bits(condition));
        let id = if let Some(path) = self.floats.rare.paths.remove(&value) {
            let (before, arm, merge, scope) =
                (self.module.label, self.module.id(), self.module.id(), self.cached.len());
            self.module.split(condition, [arm, merge], merge);
            self.module.open(arm);
            path.into_iter().rev().try_for_each(|(value, op)| self.primitive(value, op))?;
            let incoming = [self.bits(rare), self.module.label, usual, before];
            self.forget_cached(scope);
            self.module.statement(Spv::Branch, &[merge]);
            self.module.open(merge);
            self.module.op(Spv::Phi, scalar, &incoming)
        } else {
            let rare = self.bits(rare);
            self.module.op(Spv::Select, scalar, &[condition, rare, usual])
        };
        self.define(value, scalar, id);
        Ok(())
    }
}
