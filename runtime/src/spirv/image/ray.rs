//! Ray queries. Every triangle counts as opaque, and procedural geometry is never hit.

use rspirv::spirv::{Capability, Op as Spv, RayFlags, RayQueryIntersection, StorageClass};

use crate::ir::MemoryOp;
use crate::model::BindingKind;
use crate::model::image::access::HitField;
use crate::spirv::Emitter;
use crate::spirv::module::Scalar::{Bool, F32, U32};
use crate::spirv::module::{Id, Module};

/// The flags that a guest may set: to end at the first hit, and to cull back or front faces.
const GUEST_FLAGS: RayFlags = RayFlags::TERMINATE_ON_FIRST_HIT_KHR
    .union(RayFlags::CULL_BACK_FACING_TRIANGLES_KHR)
    .union(RayFlags::CULL_FRONT_FACING_TRIANGLES_KHR);

impl Module {
    pub fn scene_type(&mut self) -> Id {
        self.require(Capability::RayQueryKHR);
        self.shared_type(Spv::TypeAccelerationStructureKHR, &[])
    }
}

impl Emitter<'_, '_> {
    /// Returns the fields, which are zeros where nothing was hit.
    pub(in crate::spirv) fn trace_ray(&mut self, op: &MemoryOp, fields: [HitField; 4]) -> [Id; 4] {
        let [flags, mask, near, far, x, y, z, dx, dy, dz] = self.ir.items(op.base);
        let [origin, direction] = [[x, y, z], [dx, dy, dz]].map(|vector| self.vector(F32, &vector));
        let ([near, far], [flags, mask, slot]) =
            ([near, far].map(|bound| self.operand(bound, F32)), [flags, mask, op.offset].map(|word| self.bits(word)));
        let when = self.condition(op.when);
        let Self { module, memory, .. } = self;
        let (scene_type, quad) = (module.scene_type(), module.vector(U32, 4));
        let (query, query_type) = (module.id(), module.shared_type(Spv::TypeRayQueryKHR, &[]));
        module.variable(query, StorageClass::Private, query_type);
        let words = module.when_else_zero(when, quad, |module| {
            let scene = memory.handle(module, BindingKind::SceneArray, scene_type, slot).load(module);
            let flags = module.op_with(Spv::BitwiseAnd, U32, flags, GUEST_FLAGS.bits().into());
            let flags = module.op_with(Spv::BitwiseOr, U32, flags, RayFlags::OPAQUE_KHR.bits().into());
            module.statement(Spv::RayQueryInitializeKHR, &[query, scene, flags, mask, origin, near, direction, far]);
            module.repeat([], |module, []| ([], module.op(Spv::RayQueryProceedKHR, Bool, &[query])));
            let committed = [query, module.word(RayQueryIntersection::RayQueryCommittedIntersectionKHR as u32)];
            let kind = module.op(Spv::RayQueryGetIntersectionTypeKHR, U32, &committed);
            let is_hit = module.compare(Spv::INotEqual, U32, kind, 0);
            module.when_else_zero(Some(is_hit), quad, |module| {
                let words = fields.map(|field| hit_field(module, field, &committed));
                module.typed(Spv::CompositeConstruct, quad, &words)
            })
        });
        [0, 1, 2, 3].map(|index| module.op(Spv::CompositeExtract, U32, &[words, index]))
    }
}

fn hit_field(module: &mut Module, field: HitField, committed: &[Id]) -> Id {
    let real = match field {
        HitField::Hit => return module.word(1),
        HitField::Primitive => return module.op(Spv::RayQueryGetIntersectionPrimitiveIndexKHR, U32, committed),
        HitField::Geometry => return module.op(Spv::RayQueryGetIntersectionGeometryIndexKHR, U32, committed),
        HitField::Instance => return module.op(Spv::RayQueryGetIntersectionInstanceIdKHR, U32, committed),
        HitField::CustomIndex => return module.op(Spv::RayQueryGetIntersectionInstanceCustomIndexKHR, U32, committed),
        HitField::FrontFace => {
            let is_front = module.op(Spv::RayQueryGetIntersectionFrontFaceKHR, Bool, committed);
            let [one, zero] = [1, 0].map(|bit| module.word(bit));
            return module.op(Spv::Select, U32, &[is_front, one, zero]);
        }
        HitField::Distance => module.op(Spv::RayQueryGetIntersectionTKHR, F32, committed),
        HitField::U | HitField::V => {
            let pair = module.vector(F32, 2);
            let weights = module.typed(Spv::RayQueryGetIntersectionBarycentricsKHR, pair, committed);
            module.op(Spv::CompositeExtract, F32, &[weights, u32::from(field == HitField::V)])
        }
    };
    module.op(Spv::Bitcast, U32, &[real])
}
