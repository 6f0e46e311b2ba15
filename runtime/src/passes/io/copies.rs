//! Has the stage before a pixel shader fill its [supplies](crate::model::stage::link).
//!
//! ```text
//! store_output Parameter(2) <- %x    =>    store_output Parameter(2) <- %x
//!                                          store_output Parameter(4) <- %x
//! ```

use crate::ir::{Builder, Ir, Kind, OutputOp, Program, Rewrite, ValueMap, rebuild};
use crate::model::stage::Slot;
use crate::model::stage::link::Supply;
use crate::model::{Cause, Value};

struct Copying {
    map: ValueMap,
    /// Each with the output that it is stored along with.
    supplies: Vec<(Slot, Supply)>,
}

pub(crate) fn write_supplies(ir: &mut Ir, program: &Program, supplies: &[Supply]) -> Result<Program, Cause> {
    let (mut stored, mut pass) = (Vec::new(), Copying { map: ValueMap::new(&program.live), supplies: Vec::new() });
    for value in program.live.non_arithmetic() {
        match ir[value].kind {
            Kind::Output(OutputOp::Store(slot)) => stored.push(slot),
            Kind::Output(OutputOp::Load(slot) | OutputOp::LoadAt(slot))
                if supplies.iter().any(|&supply| displaces(supply, slot)) =>
            {
                return Err(Cause::Host("a pixel shader needs the place of an output that is read back".into()));
            }
            _ => {}
        }
    }
    for &supply in supplies {
        // A word that the guest never stores may hold anything, but the host wants every input to be an output.
        let stand_in = || stored.iter().copied().find(|slot| matches!(slot, Slot::Parameter(_)));
        let origin = supply.1.origin().filter(|origin| stored.contains(origin)).or_else(stand_in);
        pass.supplies.extend(origin.map(|origin| (origin, supply)));
    }
    let body = rebuild(ir, &program.body, &program.live, &mut pass);
    Ok(Program::new(ir, body))
}

/// Whether the guest's own store to an output must go.
fn displaces(Supply(word, source): Supply, slot: Slot) -> bool {
    slot == Slot::Parameter(word) || source.word().is_none() && source.origin() == Some(slot)
}

impl Rewrite for Copying {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let inst = builder.ir[old];
        let Kind::Output(OutputOp::Store(slot)) = inst.kind else { return self.map.copy(builder, old) };
        if !self.supplies.iter().any(|&(_, supply)| displaces(supply, slot)) {
            self.map.copy(builder, old);
        }
        let [when, word, vertex] = inst.operands.map(|operand| self.map.get(builder, operand));
        for &(_, Supply(place, source)) in self.supplies.iter().filter(|supply| supply.0 == slot) {
            let operands = [when, source.value(builder, word), vertex];
            builder.emit(Kind::Output(OutputOp::Store(Slot::Parameter(place))), inst.ty, operands);
        }
    }
}
