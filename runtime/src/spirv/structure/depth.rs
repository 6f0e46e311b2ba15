//! How deep a driver may nest the statements.
//!
//! Mesa's compiler moves all that follows an early return into the other arm of its if, and may do the same after a
//! break. So a run of early exits that is flat in the module is as deep as it is long.

use super::Statement;

#[derive(Clone, Copy, Default)]
struct Construct {
    /// The depth of ifs at which it starts.
    depth: usize,
    returns: bool,
    breaks: bool,
}

/// The most ifs around any statement.
pub(super) fn depth(statements: &[Statement]) -> usize {
    let (mut open, mut current) = (smallvec::SmallVec::<[Construct; 16]>::new(), Construct::default());
    let (mut ifs, mut deepest) = (0, 0);
    for statement in statements {
        match statement {
            Statement::If(_) | Statement::Guard(_) | Statement::Loop(_) => {
                open.push(std::mem::replace(&mut current, Construct { depth: ifs, ..Construct::default() }));
                ifs += usize::from(!matches!(statement, Statement::Loop(_)));
            }
            Statement::Else => ifs = current.depth + 1,
            Statement::EndIf | Statement::EndLoop(_) => {
                let closed = std::mem::replace(&mut current, open.pop().unwrap_or_default());
                let breaks = closed.breaks && matches!(statement, Statement::EndIf);
                ifs = closed.depth + usize::from(closed.returns || breaks);
                current.returns |= closed.returns;
                current.breaks |= breaks;
            }
            Statement::MayReturn(_) => (current.returns, ifs) = (true, ifs + 1),
            Statement::Break => current.breaks = true,
            Statement::Return => current.returns = true,
            Statement::Run(_)
            | Statement::Take(_)
            | Statement::Goto(_)
            | Statement::Spill(_)
            | Statement::Reload(_) => {}
        }
        deepest = deepest.max(ifs);
    }
    deepest
}
