//! Hands on what a group has exported.
//!
//! A guest's waves export in any order, and only one of them says how many vertices and primitives there are. A mesh
//! shader must set its counts first. So exports are kept in private words until the guest's code has ended. The waves
//! then learn the counts through shared memory, and each lane writes its vertex and its primitive to the [`Sink`].

mod culling;
mod rectangles;
mod sink;

use rspirv::spirv::{BuiltIn, Op as Spv, Scope};
use rustc_hash::FxHashMap;

pub(in crate::spirv) use self::culling::culls_by_itself;
use self::sink::Sink;
pub(in crate::spirv) use self::sink::{check_mesh, mesh_modes};
use crate::host::HostProfile;
use crate::ir::{Ir, Kind, Live, OutputOp, Place};
use crate::model::Value;
use crate::model::groups::{GroupOutputs, Outline, Row};
use crate::model::stage::{Slot, VertexInterface};
use crate::shader::Spill;
use crate::spirv::Emitter;
use crate::spirv::memory::WORD;
use crate::spirv::module::Id;
use crate::spirv::module::Scalar::{Bool, U32};

/// The private word of each export of each of an invocation's lanes. Indices are kept inverted, so that a primitive
/// which was never exported has none in range.
pub(in crate::spirv) type Exports = FxHashMap<OutputOp, Id>;

/// The words of some rows.
type Record = Vec<[Id; 4]>;

/// One of an invocation's lanes, with what it has exported.
struct Lane {
    /// Its index in the group.
    index: Id,
    is_vertex: Id,
    vertex: Record,
    /// Whether its primitive is allocated, and has only allocated vertices.
    is_used: Id,
    /// They are 0 unless it is used.
    corners: Vec<Id>,
    primitive: Record,
}

/// What a program of groups hands on, if it is one.
pub(in crate::spirv) fn outputs_of(ir: &Ir, live: &Live, host: &HostProfile) -> Option<GroupOutputs> {
    let (state, mut outputs) = (ir.stage().group_state()?, VertexInterface::default());
    for value in live.non_arithmetic() {
        let Kind::Output(OutputOp::StoreOfLane(slot, _)) = ir[value].kind else { continue };
        match slot {
            Slot::Parameter(word) => outputs.parameters |= 1 << (word / 4),
            Slot::Clip(index) => outputs.clip_distances = outputs.clip_distances.max(index + 1),
            Slot::Cull(index) if host.has_cull_distances() => {
                outputs.cull_distances = outputs.cull_distances.max(index + 1)
            }
            Slot::PointSize => outputs.point_size = true,
            Slot::Layer => outputs.layer = true,
            Slot::Viewport => outputs.viewport = true,
            _ => {}
        }
    }
    Some(GroupOutputs { state, outputs })
}

/// Whether vertices pick what a mesh takes from its primitives.
fn moves_layers(GroupOutputs { state, outputs }: &GroupOutputs) -> bool {
    state.is_mesh && !state.primitive_layers && (outputs.layer || outputs.viewport)
}

/// The words at the start of shared memory through which primitives read their vertices, once the guest has ended.
pub(in crate::spirv) fn exchange_words(outputs: &GroupOutputs, culls: bool) -> u32 {
    let exchanges = culls || outputs.state.outline == Outline::Rectangle || moves_layers(outputs);
    if exchanges { 4 * u32::from(outputs.state.vertices) } else { 0 }
}

impl Emitter<'_, '_> {
    fn export_home(&mut self, export: OutputOp) -> Id {
        *self.exports.entry(export).or_insert_with(|| self.module.zeroed_word())
    }

    pub(in crate::spirv) fn keep_export(&mut self, export: OutputOp, when: Value, word: Value) {
        let (home, when, mut word) = (self.export_home(export), self.condition(when), self.bits(word));
        if let OutputOp::StoreOfLane(Slot::Index(_), _) = export {
            word = self.module.op(Spv::Not, U32, &[word]);
        }
        if let Some(when) = when {
            let held = self.module.op(Spv::Load, U32, &[home]);
            word = self.module.op(Spv::Select, U32, &[when, word, held]);
        }
        self.module.statement(Spv::Store, &[home, word]);
    }

    fn exported(&mut self, export: OutputOp) -> Id {
        match self.exports.get(&export) {
            Some(&home) => self.module.op(Spv::Load, U32, &[home]),
            None => self.module.word(0),
        }
    }

    fn record(&mut self, rows: &[Row], number: u8) -> Record {
        let mut word = |slot: Option<Slot>| match slot {
            Some(slot) => self.exported(OutputOp::StoreOfLane(slot, number)),
            None => self.module.word(0),
        };
        rows.iter().map(|row| row.map(&mut word)).collect()
    }

    fn meet(&mut self) {
        self.memory.barrier(&mut self.module, Some(Scope::Workgroup), Scope::Workgroup);
    }

    fn shared_word(&mut self, first: Id, offset: u32) -> crate::spirv::memory::Pointer {
        let index = self.module.op_with(Spv::IAdd, U32, first, offset.into());
        self.memory.element(&mut self.module, self.memory.storage(Place::Shared), WORD, index)
    }

    /// The vertices and the primitives that some wave has allocated. With several waves, all have then ended.
    fn allocated(&mut self, outputs: &GroupOutputs, invocation: Id) -> [Id; 2] {
        let mut counts = self.exported(OutputOp::Counts);
        if let Some(first) = self.memory.placement.wave_counts {
            let (wave, is_first) = (self.wave_index(), self.module.compare(Spv::IEqual, U32, invocation, 0));
            let own = self.shared_word(wave, first);
            self.module.when(Some(is_first), |module| self.memory.write(module, own, counts, false));
            self.meet();
            let first = self.module.word(first);
            counts = (0..self.ir.shape().waves()).fold(self.module.word(0), |all, wave| {
                let pointer = self.shared_word(first, wave);
                let theirs = self.memory.read(&mut self.module, pointer, false);
                self.module.op(Spv::BitwiseOr, U32, &[all, theirs])
            });
        } else if outputs.state.is_mesh {
            // Lavapipe 26 crashes on a mesh that it can prove empty. This adds 0, since groups are drawn along x.
            let row = self.memory.built_in(&mut self.module, BuiltIn::WorkgroupId, Some(1));
            let both = self.module.op_with(Spv::IMul, U32, row, 0x1_0001);
            counts = self.module.op(Spv::IAdd, U32, &[counts, both]);
        }
        let module = &mut self.module;
        let given = [
            module.op_with(Spv::BitwiseAnd, U32, counts, 0xffff),
            module.op_with(Spv::ShiftRightLogical, U32, counts, 16),
        ];
        let has_vertices = module.compare(Spv::INotEqual, U32, given[0], 0);
        let (zero, most) = (module.word(0), [outputs.state.vertices, outputs.state.primitives]);
        [0, 1].map(|kind| {
            let most = module.word(most[kind].into());
            let fits = module.op(Spv::ULessThan, Bool, &[given[kind], most]);
            let count = module.op(Spv::Select, U32, &[fits, given[kind], most]);
            module.op(Spv::Select, U32, &[has_vertices, count, zero])
        })
    }

    fn lane(&mut self, outputs: &GroupOutputs, number: u8, invocation: Id, [vertices, primitives]: [Id; 2]) -> Lane {
        let (wave, width, subgroup) = (self.wave_index(), self.ir.shape().wave, self.memory.host.subgroup_size);
        let first = self.module.op_with(Spv::IMul, U32, wave, width.into());
        let in_wave = self.module.op_with(Spv::IAdd, U32, invocation, u64::from(number) * u64::from(subgroup));
        let mut index = self.module.op(Spv::IAdd, U32, &[first, in_wave]);
        if subgroup > width {
            let (exists, none) =
                (self.module.compare(Spv::ULessThan, U32, in_wave, width.into()), self.module.word(1 << 16));
            index = self.module.op(Spv::Select, U32, &[exists, index, none]);
        }
        let corners = (0..outputs.state.outline.corners() as u8).map(|corner| {
            let inverted = self.exported(OutputOp::StoreOfLane(Slot::Index(corner), number));
            self.module.op(Spv::Not, U32, &[inverted])
        });
        let (corners, [vertex, primitive]) =
            (Vec::from_iter(corners), [false, true].map(|kind| self.record(&outputs.rows(kind), number)));
        let (module, zero) = {
            let zero = self.module.word(0);
            (&mut self.module, zero)
        };
        let [is_vertex, is_primitive] =
            [vertices, primitives].map(|count| module.op(Spv::ULessThan, Bool, &[index, count]));
        let is_used = corners.iter().fold(is_primitive, |all, &corner| {
            let exists = module.op(Spv::ULessThan, Bool, &[corner, vertices]);
            module.op(Spv::LogicalAnd, Bool, &[all, exists])
        });
        let corners = corners.into_iter().map(|corner| module.op(Spv::Select, U32, &[is_used, corner, zero])).collect();
        Lane { index, is_vertex, vertex, is_used, corners, primitive }
    }

    /// For each lane, one row of the records of its primitive's first so many vertices.
    fn exchange(&mut self, lanes: &[Lane], row: usize, corners: usize) -> Vec<Record> {
        self.meet();
        for lane in lanes {
            let first = self.module.op_with(Spv::IMul, U32, lane.index, 4);
            let zero = self.module.word(0);
            let first = self.module.op(Spv::Select, U32, &[lane.is_vertex, first, zero]);
            let pointers = [0, 1, 2, 3].map(|word| self.shared_word(first, word));
            self.module.when(Some(lane.is_vertex), |module| {
                pointers
                    .into_iter()
                    .zip(lane.vertex[row])
                    .for_each(|(to, word)| self.memory.write(module, to, word, false));
            });
        }
        self.meet();
        let mut read = |&corner: &Id| {
            let first = self.module.op_with(Spv::IMul, U32, corner, 4);
            [0, 1, 2, 3].map(|word| {
                let pointer = self.shared_word(first, word);
                self.memory.read(&mut self.module, pointer, false)
            })
        };
        lanes.iter().map(|lane| lane.corners[..corners].iter().map(&mut read).collect()).collect()
    }

    /// A function that calls `guest`, with the same parameters, and then hands on what its group has exported.
    pub(in crate::spirv) fn hand_on(&mut self, guest: Id, spill: Option<Spill>, outputs: &GroupOutputs) -> Id {
        let (void, word) = (self.module.shared_type(Spv::TypeVoid, &[]), self.module.scalar(U32));
        let pooled = spill.is_some_and(|spill| spill.pooled);
        let (suspended, function, group) = self.module.open_function(void, &[word; 3][..if pooled { 3 } else { 0 }]);
        if pooled {
            let (zero, mut homes) = (self.module.word(0), Vec::from_iter(self.exports.values().copied()));
            homes.sort_unstable();
            homes.into_iter().for_each(|home| self.module.statement(Spv::Store, &[home, zero]));
        }
        self.module.typed(Spv::FunctionCall, void, &[&[guest], &group[..]].concat());
        self.find_slice(spill, group);

        self.module.require(rspirv::spirv::Capability::GroupNonUniform);
        let invocation = self.memory.built_in(&mut self.module, BuiltIn::SubgroupLocalInvocationId, None);
        let (counts, subgroup) = (self.allocated(outputs, invocation), self.memory.host.subgroup_size);
        let most = u32::from(outputs.state.vertices.max(outputs.state.primitives)).min(self.ir.shape().wave);
        let mut lanes = Vec::from_iter(
            (0..most.div_ceil(subgroup) as u8).map(|number| self.lane(outputs, number, invocation, counts)),
        );
        if culls_by_itself(self.ir, &self.program.live, self.memory.host) {
            self.cull(&mut lanes);
        }
        let mut rows = [false, true].map(|kind| outputs.rows(kind));
        if moves_layers(outputs) {
            // They lie in the row after the position.
            let provoking = self.exchange(&lanes, 1, 1);
            lanes.iter_mut().zip(provoking).for_each(|(lane, record)| lane.primitive.extend(record));
            let [size, layer, viewport, _] = rows[0][1];
            rows[0][1] = [size, None, None, None];
            rows[1].push([None, layer, viewport, None]);
        }
        let mut sink = Sink::new(self, outputs, rows, counts);
        for lane in &lanes {
            sink.vertex(self, lane.is_vertex, lane.index, &lane.vertex);
        }
        if outputs.state.outline == Outline::Rectangle {
            self.complete_rectangles(&mut sink, &lanes, counts[0]);
        } else {
            lanes.iter().for_each(|lane| sink.primitive(self, lane, lane.index, &lane.corners));
        }
        self.module.statement(Spv::Return, &[]);
        self.module.close_function(suspended);
        function
    }
}
