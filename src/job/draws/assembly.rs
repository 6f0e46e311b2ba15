//! Which vertices make each primitive, in Vulkan's order. The provoking vertex comes first.

use crate::Primitive;
use crate::vulkan::DrawState;
use crate::vulkan::ash::vk::PrimitiveTopology as Topology;

/// The places of the vertices of each primitive of a run of `count`.
pub(super) fn primitives(state: &DrawState, count: u32) -> impl Iterator<Item = Vec<u32>> + use<> {
    let (topology, size) = (state.topology, state.primitive().map_or(state.patch.max(1), Primitive::vertices));
    let step = match topology {
        Topology::LINE_STRIP
        | Topology::TRIANGLE_STRIP
        | Topology::TRIANGLE_FAN
        | Topology::LINE_STRIP_WITH_ADJACENCY => 1,
        Topology::TRIANGLE_STRIP_WITH_ADJACENCY => 2,
        _ => size,
    };
    let total = count.checked_sub(size).map_or(0, |rest| rest / step + 1);
    (0..total).map(move |number| {
        let (at, is_odd) = (number * step, number % 2 == 1);
        match topology {
            Topology::TRIANGLE_STRIP if is_odd => vec![at, at + 2, at + 1],
            Topology::TRIANGLE_FAN => vec![at + 1, at + 2, 0],
            Topology::TRIANGLE_STRIP_WITH_ADJACENCY => {
                let (behind, ahead) = (at.checked_sub(2).unwrap_or(1), at + 5 + u32::from(number + 1 < total));
                if is_odd {
                    vec![at, at + 3, at + 4, ahead, at + 2, behind]
                } else {
                    vec![at, behind, at + 2, ahead, at + 4, at + 3]
                }
            }
            _ => (at..at + size).collect(),
        }
    })
}
