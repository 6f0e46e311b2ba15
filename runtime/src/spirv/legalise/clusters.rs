//! Runs packed waves on a host whose subgroups may be wider than the module was made for.
//!
//! Each aligned run of `size` invocations is a *cluster*, and stands for a subgroup. The clusters of one subgroup run
//! different waves and branch apart, so each operation takes only its own cluster's part of the result:
//!
//! | before | after |
//! | --- | --- |
//! | `SubgroupId` | `LocalInvocationIndex / size` |
//! | `SubgroupLocalInvocationId` | The same, modulo `size`. The rest of it is the cluster's `start`. |
//! | `ballot(x)` | `size` bits of it, from `start` on. |
//! | `any(x)` | Whether one of those bits is set. |
//! | `shuffle(x, i)` | `shuffle(x, start + i)` |
//! | `broadcast_first(x)` | A shuffle from the cluster's first active invocation. |

use rspirv::spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl, Op as Spv, Scope, StorageClass};

use super::instructions;
use crate::spirv::module::Scalar::{Bool, U32};
use crate::spirv::module::{Id, Module};

struct Clusters {
    /// At most 32.
    size: u32,
    /// The variable of `SubgroupLocalInvocationId`.
    invocation: Id,
}

fn find(module: &Module, built_in: BuiltIn) -> Option<Id> {
    let wanted = [Decoration::BuiltIn as u32, built_in as u32];
    let mut annotations = instructions(&module.annotations);
    annotations.find(|(op, operands)| *op == Spv::Decorate && operands[1..] == wanted).map(|(_, operands)| operands[0])
}

fn find_or_declare(module: &mut Module, built_in: BuiltIn) -> Id {
    find(module, built_in).unwrap_or_else(|| {
        let (variable, word) = (module.id(), module.scalar(U32));
        module.variable(variable, StorageClass::Input, word);
        module.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        variable
    })
}

impl Clusters {
    fn start(&self, module: &mut Module) -> Id {
        let own = module.op(Spv::Load, U32, &[self.invocation]);
        module.op_with(Spv::BitwiseAnd, U32, own, (!(self.size - 1)).into())
    }

    fn ballot(&self, module: &mut Module, condition: Id) -> Id {
        module.require(Capability::GroupNonUniformBallot);
        let (quad, scope, start) = (module.vector(U32, 4), module.scope(Scope::Subgroup), self.start(module));
        let whole = module.typed(Spv::GroupNonUniformBallot, quad, &[scope, condition]);
        let index = module.op_with(Spv::ShiftRightLogical, U32, start, 5);
        let word = module.op(Spv::VectorExtractDynamic, U32, &[whole, index]);
        let count = module.op_with(Spv::BitwiseAnd, U32, start, 31);
        let shifted = module.op(Spv::ShiftRightLogical, U32, &[word, count]);
        module.op_with(Spv::BitwiseAnd, U32, shifted, (1 << self.size) - 1)
    }

    fn shuffle(&self, module: &mut Module, [ty, result, scope, value]: [Id; 4], index: Id) {
        module.require(Capability::GroupNonUniformShuffle);
        let start = self.start(module);
        let source = module.op(Spv::IAdd, U32, &[start, index]);
        module.statement(Spv::GroupNonUniformShuffle, &[ty, result, scope, value, source]);
    }
}

pub(super) fn lower(module: &mut Module, size: u32) {
    module.require(Capability::GroupNonUniform);
    let subgroup = find(module, BuiltIn::SubgroupId);
    let [invocation, index] =
        [BuiltIn::SubgroupLocalInvocationId, BuiltIn::LocalInvocationIndex].map(|it| find_or_declare(module, it));
    let clusters = Clusters { size, invocation };
    let [zero, mask, shift] = [0, size - 1, size.ilog2()].map(|bits| module.word(bits));
    module.rewrite(|module, op, operands| {
        match (op, operands) {
            (Spv::Load, &[ty, result, variable]) if Some(variable) == subgroup => {
                let own = module.op(Spv::Load, U32, &[index]);
                module.statement(Spv::ShiftRightLogical, &[ty, result, own, shift]);
            }
            (Spv::Load, &[ty, result, variable]) if variable == invocation => {
                let own = module.op(Spv::Load, U32, &[invocation]);
                module.statement(Spv::BitwiseAnd, &[ty, result, own, mask]);
            }
            (Spv::GroupNonUniformBallot, &[ty, result, _, condition]) => {
                let bits = clusters.ballot(module, condition);
                module.statement(Spv::CompositeConstruct, &[ty, result, bits, zero, zero, zero]);
            }
            (Spv::GroupNonUniformAny, &[ty, result, _, condition]) => {
                let bits = clusters.ballot(module, condition);
                module.statement(Spv::INotEqual, &[ty, result, bits, zero]);
            }
            (Spv::GroupNonUniformShuffle, &[ty, result, scope, value, source]) => {
                clusters.shuffle(module, [ty, result, scope, value], source)
            }
            (Spv::GroupNonUniformBroadcastFirst, &[ty, result, scope, value]) => {
                let (always, word) = (module.constant(Bool, 1), module.scalar(U32));
                let active = clusters.ballot(module, always);
                let first = module.glsl(Glsl::FindILsb, word, &[active]);
                clusters.shuffle(module, [ty, result, scope, value], first);
            }
            _ => return None,
        }
        Some(())
    });
}
