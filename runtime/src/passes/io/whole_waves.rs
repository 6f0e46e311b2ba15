//! Runs every lane of a wave in one invocation or one quad, for a shader whose missing lanes cannot be worked out.
//!
//! The wave is packed as if that were the whole subgroup. So each invocation has many slots, of which only the first is a
//! vertex or a pixel. The others run as the guest's missing lanes do: they start inactive, and whole-wave code may enable
//! them. That is exact, and it multiplies the work of such code by the number of slots.

use crate::Op;
use crate::host::HostProfile;
use crate::ir::{Builder, FALSE, Ir, Kind, Program, Rewrite, SubgroupOp, ValueMap, ZERO, rebuild};
use crate::model::{Cause, Input, Space, Value};
use crate::passes::waves::pack::pack_in_group;
use crate::passes::{Group, write_for_helpers};

/// Slots have no private memory of their own before accesses are lowered.
pub(crate) fn can_run_whole_waves(ir: &Ir, program: &Program) -> bool {
    let mut accesses = program.live.non_arithmetic().filter_map(|value| ir.memory_op(value));
    accesses.all(|op| op.access.space != Space::Private)
}

pub(crate) fn run_whole_waves(ir: &mut Ir, program: &Program, host: &HostProfile) -> Result<Program, Cause> {
    let (group, size) = if ir.stage().has_quads() { (Group::Quad, 4) } else { (Group::Lane, 1) };
    let packed = pack_in_group(ir, program, size)?;
    let packed = write_for_helpers(ir, &packed, host).unwrap_or(packed);
    let body = rebuild(ir, &packed.body, &packed.live, &mut Narrowing { map: ValueMap::new(&packed.live), group });
    Ok(Program::new(ir, body))
}

/// Keeps the subgroup's operations within the group.
struct Narrowing {
    map: ValueMap,
    group: Group,
}

impl Rewrite for Narrowing {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let inst = builder.ir[old];
        let [a, b, _] = inst.operands.map(|operand| self.map.get(builder, operand));
        let new = match inst.kind {
            Kind::Subgroup(SubgroupOp::Invocation) | Kind::Input(Input::LaneIndex) => self.group.own_lane(builder),
            Kind::Subgroup(SubgroupOp::Ballot(half)) => self.group.ballot(builder, a, half),
            Kind::Subgroup(SubgroupOp::Any) => self.group.any(builder, a),
            Kind::Subgroup(SubgroupOp::Shuffle) | Kind::Op(Op::Shuffle) => self.group.exchange(builder, a, b),
            Kind::Subgroup(SubgroupOp::Across(bits)) => {
                builder.subgroup_op(SubgroupOp::Quad(0b11_10_01_00 ^ (bits * 0x55)), a, FALSE)
            }
            Kind::Subgroup(SubgroupOp::First) => self.group.exchange(builder, a, ZERO),
            _ => return self.map.copy(builder, old),
        };
        self.map.set(old, new);
    }
}
