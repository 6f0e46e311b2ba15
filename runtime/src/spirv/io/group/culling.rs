//! Cull distances on a host that has none. A group drops each primitive that has some distance negative at all corners.

use rspirv::spirv::Op as Spv;

use super::Lane;
use crate::host::HostProfile;
use crate::ir::{Ir, Kind, Live, OutputOp};
use crate::model::stage::Slot;
use crate::spirv::Emitter;
use crate::spirv::module::Scalar::{Bool, F32, U32};

const MAX_DISTANCES: u8 = 8;

/// Whether a program of groups exports cull distances that the host cannot take.
pub(in crate::spirv) fn culls_by_itself(ir: &Ir, live: &Live, host: &HostProfile) -> bool {
    let is_distance = |value| matches!(ir[value].kind, Kind::Output(OutputOp::StoreOfLane(Slot::Cull(_), _)));
    !host.has_cull_distances() && live.non_arithmetic().any(is_distance)
}

impl Emitter<'_, '_> {
    pub(super) fn cull(&mut self, lanes: &mut [Lane]) {
        let zero = self.module.word(0);
        // For the exchange, each vertex gets one more row, with a bit for each distance that is negative.
        for (lane, number) in lanes.iter_mut().zip(0..) {
            let negatives = (0..MAX_DISTANCES).fold(zero, |negatives, index| {
                let word = self.exported(OutputOp::StoreOfLane(Slot::Cull(index), number));
                let (distance, bit) = (self.module.op(Spv::Bitcast, F32, &[word]), self.module.word(1 << index));
                let is_negative = self.module.compare(Spv::FOrdLessThan, F32, distance, 0);
                let own = self.module.op(Spv::Select, U32, &[is_negative, bit, zero]);
                self.module.op(Spv::BitwiseOr, U32, &[negatives, own])
            });
            lane.vertex.push([negatives, zero, zero, zero]);
        }
        let Some(first) = lanes.first() else { return };
        let rows = self.exchange(lanes, first.vertex.len() - 1, first.corners.len());
        for (lane, corners) in lanes.iter_mut().zip(rows) {
            let (module, every) = (&mut self.module, corners[0][0]);
            let common = corners[1..].iter().fold(every, |all, row| module.op(Spv::BitwiseAnd, U32, &[all, row[0]]));
            let is_seen = module.compare(Spv::IEqual, U32, common, 0);
            lane.is_used = module.op(Spv::LogicalAnd, Bool, &[lane.is_used, is_seen]);
            lane.corners.iter_mut().for_each(|corner| *corner = module.op(Spv::Select, U32, &[is_seen, *corner, zero]));
            lane.vertex.pop();
        }
    }
}
