//! The SSA form that every pass reads and writes.
//!
//! All values of one translation lie in one arena, [`Ir`]. A [`Body`] is one version of the program: a pass reads a
//! body and builds the next into the same arena, over the same [`Nest`]s, so blocks keep their numbers.
//! Only `linearise` gives the program new blocks.
//!
//! Invariants, which `verify` checks:
//! - The graph is reducible. Blocks are in reverse postorder, and each loop is a run of blocks that its header opens.
//! - A two-way branch leads to blocks of its own loop that have no other predecessor. Only jumps carry arguments.
//! - A value is used only where it dominates, and only inside the loop that defines it.
//! - A *planned* value belongs to no block: it is a constant, or the host can work it out from the dispatch.

mod body;
mod bounds;
mod builder;
pub(crate) mod expand;
mod fold;
mod image;
mod live;
mod memory;
mod numbering;
mod origins;
mod print;
mod rebuild;
mod verify;

use std::ops::Index;

use rustc_hash::FxHashSet;

pub(crate) use self::body::{Block, BlockData, Body, Exit, Nest, Nests};
pub(crate) use self::bounds::refine_bounds;
pub(crate) use self::builder::Builder;
pub(crate) use self::fold::logic::{consequences, implies};
use self::fold::signatures;
pub(crate) use self::image::{Address, FilterOp, ImageOp, Scaling, Source, UnitOp};
pub(crate) use self::live::{Live, Program};
pub(crate) use self::memory::{Action, MemoryId, MemoryOp, Place, UnitId, WindowKind};
use self::numbering::Numbering;
use self::origins::Origins;
pub(crate) use self::print::print;
pub(crate) use self::rebuild::{Edge, Rewrite, ValueMap, rebuild};
pub(crate) use self::verify::verify;

use crate::guest::Shape;
use crate::model::ids::{Id, IdRange, Table, id};
use crate::model::stage::{Slot, Stage};
use crate::model::{FaultKind, Input, Value};
use crate::shader::plan::ResourceId;
use crate::{Op, Type};

pub(crate) const FALSE: Value = Value(0);
pub(crate) const TRUE: Value = Value(1);
pub(crate) const ZERO: Value = Value(2);
pub(crate) const ONES: Value = Value(3);
pub(crate) const ZERO64: Value = Value(4);

id! {
    /// A planned value's place in [`Ir::planned_values`].
    pub(crate) struct Rank(u32);
}

/// The most values that lifting or packing may make.
pub(crate) const MAX_VALUES: usize = 1 << 23;

/// Marks the `block` of a planned value. The other bits count the planned values before it.
const PLANNED: u32 = 1 << 31;

/// The words below this have their values at hand.
const SMALL_WORDS: usize = 65;

/// Those that have not been made are [`FALSE`].
struct SmallWords([Value; SMALL_WORDS]);

impl Default for SmallWords {
    fn default() -> Self {
        Self([FALSE; SMALL_WORDS])
    }
}

/// Planned values become words of a uniform buffer, which has room for 4,096 on every host.
pub(crate) const PLANNED_WORDS: u32 = 3000;
/// Most serve only to work out others, such as those that decode a descriptor. So a first attempt makes this many.
const GENEROUS_PLANNED_WORDS: u32 = 1 << 16;

/// What computes a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub(crate) enum Kind {
    Constant,
    Input(Input),
    Op(Op),
    /// A block's parameter: a phi.
    Param,
    /// A word that the host reads from guest memory. Operands: whether to read it, and its address.
    PlanLoad {
        /// The shader may have stored something by the time it loads this word.
        after_store: bool,
    },
    /// Whether the host can read the word at this address.
    IsReadable,
    /// The bytes of a resource that are bound, from its base.
    ResourceSize(ResourceId),
    /// The offset of a resource's base in its binding.
    ResourcePadding(ResourceId),
    /// A load, a store or an atomic. Its results are `Element`s.
    Memory(MemoryId),
    Element(u8),
    /// A workgroup barrier. Its operand is true if it need not order buffers and images.
    Barrier,
    /// A barrier among the lanes of a packed wave.
    WaveBarrier,
    Fence,
    /// A workgroup barrier that also answers whether every wave has ended. Operands: whether this one has, and whether it
    /// pauses.
    Rendezvous,
    /// A workgroup barrier that also answers whether a condition holds in any lane of the workgroup. Operands: the
    /// condition, and a constant that numbers it among its kind. It lies in no loop.
    AnyInGroup,
    /// Whether some wave paused at the latest rendezvous.
    Paused,
    /// Pays for a trip round a loop of a resumable shader, and answers whether the loop budget is spent.
    Spend,
    /// Operands: the condition, an address, and the pc as a constant.
    Fault(FaultKind),
    /// Whether a lane is in this block, for a guest whose lanes branch one by one.
    Converged,
    /// Stands for a result that depends on other lanes, while a body is tried lane by lane.
    CrossLane(Op),
    Subgroup(SubgroupOp),
    /// Two items of a list, and the rest of it.
    List,
    /// The heap slot of a key, or all ones. Operands: the key's first word, and the list of its others.
    Find,
    /// Reports that the descriptor table lacks a key. Operands: the condition, and the key.
    Miss,
    /// Its first operand is a condition.
    Output(OutputOp),
    /// An input of the vertex that its operand names.
    InputAt(Slot),
    /// A word of the parameters, with whether it has no perspective. Operands: the distances from the pixel's centre.
    InterpolateAt(u8, bool),
}

/// What is done with a stage's outputs. Its inputs are pure, so they are [`Input`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum OutputOp {
    Load(Slot),
    /// The second operand is the word.
    Store(Slot),
    /// Marks the pixel as discarded. Its lane runs on.
    Discard,
    /// Ends a pixel shader. The pixel is kept if the condition holds and nothing has marked it.
    Keep,
    /// Loads an output of the patch's vertex that the second operand names.
    LoadAt(Slot),
    /// Discards the pixel at once. Its lane may run on as a helper.
    Demote,
    /// What follows needs the whole quad.
    JoinQuad,
    EmitVertex(u8),
    EndPrimitive(u8),
    /// Waits for the lanes of the patch, and makes their outputs visible.
    PatchBarrier,
    /// Sets a group's vertices in the low half of the second operand, and its primitives in the high half.
    Counts,
    /// A store by one of the lanes that an invocation of a packed group holds.
    StoreOfLane(Slot, u8),
}

impl OutputOp {
    pub fn slot(self) -> Option<Slot> {
        match self {
            Self::Load(slot) | Self::LoadAt(slot) | Self::Store(slot) => Some(slot),
            _ => None,
        }
    }
}

/// The host operations that packed waves are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SubgroupOp {
    Invocation,
    /// One word of the ballot.
    Ballot(u8),
    Any,
    Shuffle,
    /// Reads the invocation whose index differs in these bits.
    Across(u8),
    First,
    /// Combines the values of invocations.
    Reduce(Op, Reach),
    /// Reads the lane of its quad that two of these bits name, for each lane.
    Quad(u8),
    /// The difference of a float across the quad, along an axis.
    Derivative(u8),
}

/// Whose values a reduction gives each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    All,
    /// Its own, and those of the lanes before it.
    Inclusive,
    /// Only the latter.
    Exclusive,
}

/// A value, and what is known of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inst {
    pub kind: Kind,
    pub ty: Type,
    /// This many low bits are zero.
    pub zeros: u8,
    /// Some branch has decided this boolean.
    is_decided: bool,
    block: u32,
    /// Unused operands are [`FALSE`].
    pub operands: [Value; 3],
    /// The low word of a 64-bit sum, so that the halves of a carry chain find each other again.
    low: Value,
    /// An unsigned upper bound; for a constant, its bits.
    pub max: u64,
    /// For a boolean, see `signatures`.
    signature: u64,
}

impl Inst {
    #[inline]
    pub fn is_planned(&self) -> bool {
        self.block & PLANNED != 0
    }

    #[inline]
    pub fn is_constant(&self) -> bool {
        matches!(self.kind, Kind::Constant)
    }

    #[inline]
    pub fn is_param(&self) -> bool {
        matches!(self.kind, Kind::Param)
    }

    #[inline]
    pub fn rank(&self) -> Rank {
        Rank(self.block & !PLANNED)
    }

    #[inline]
    pub fn block(&self) -> Option<Block> {
        (!self.is_planned()).then_some(self.own_block())
    }

    /// The block of a value that is not planned.
    #[inline(always)]
    fn own_block(&self) -> Block {
        Block::from_index(self.block as usize)
    }
}

/// What holds for all that is built in an arena.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mode {
    pub shape: Shape,
    /// The shape's shared memory ends with [reserved](Shape::reserved_shared) bytes.
    pub reserves_shared: bool,
    pub stage: Stage,
    /// Each lane takes its own branches, so what a branch decides holds for some of the wave's lanes only.
    pub per_lane: bool,
    /// Waves may have lanes that do not exist, because the host picks the invocations.
    pub is_partial: bool,
    pub keeps_origins: bool,
    /// No more values are planned than are sure to fit among the parameters.
    pub plans_sparingly: bool,
    /// Nothing is derived from the arguments in the plan, so there is nothing to specialise on.
    pub plans_nothing: bool,
}

/// The arena of one run of the passes. The default holds nothing, not even the first constants.
#[derive(Default)]
pub(crate) struct Ir {
    mode: Mode,
    nests: Nests,
    pub memory: Table<MemoryId, MemoryOp>,
    pub units: Table<UnitId, UnitOp>,
    origins: Option<Origins>,
    insts: Table<Value, Inst>,
    /// In order, constants included.
    pub planned_values: Table<Rank, Value>,
    planned: Numbering,
    reloaded: FxHashSet<Value>,
    small_words: SmallWords,
    signatures: signatures::Seen,
    /// Whether some instruction waits for the waves that were launched before its own.
    pub keeps_launch_order: bool,
    /// Words left for planned values. Once they run out, the shader computes such values itself.
    planned_words: u32,
}

impl Index<Value> for Ir {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl Ir {
    /// Drops every value, and keeps the memory that they took.
    pub fn restart(&mut self, mode: Mode, nests: &Nests, expected_values: usize) {
        fn empty<T>(list: &mut Vec<T>, room: usize) {
            list.clear();
            list.reserve(room);
        }
        (self.mode, self.keeps_launch_order) = (mode, false);
        Vec::clone_from(&mut self.nests, nests);
        empty(&mut self.insts, expected_values);
        empty(&mut self.memory, expected_values / 16);
        empty(&mut self.units, 0);
        empty(&mut self.planned_values, 256);
        self.origins = mode.keeps_origins.then(Origins::default);
        self.planned.restart(128);
        self.reloaded.clear();
        self.signatures.restart(expected_values);
        self.small_words = SmallWords::default();
        self.planned_words = match mode.plans_sparingly {
            _ if mode.plans_nothing => 0,
            true => PLANNED_WORDS,
            false => GENEROUS_PLANNED_WORDS,
        };
        self.push_constant(Type::Bool, 0);
        self.push_constant(Type::Bool, 1);
        self.signatures.insert(0);
        for (ty, bits) in [(Type::B32, 0), (Type::B32, u32::MAX.into()), (Type::B64, 0)] {
            self.intern_constant(ty, bits);
        }
    }

    /// Makes way for a body with other blocks and loops. The old bodies' values can still be read, but their blocks
    /// mean nothing any more.
    pub fn switch_nests(&mut self, nests: Nests) {
        self.nests = nests;
        self.origins.iter_mut().for_each(Origins::forget_blocks);
    }

    /// The same, for a body in which the whole wave takes each branch.
    pub fn switch_to_wave_branches(&mut self, nests: Nests) {
        self.switch_nests(nests);
        self.mode.per_lane = false;
    }

    #[inline(always)]
    pub fn shape(&self) -> Shape {
        self.mode.shape
    }

    /// Gives each lane more private memory than the guest has.
    pub fn grow_private(&mut self, bytes: u32) {
        self.mode.shape.private_bytes += bytes;
    }

    /// The indices of the words of shared memory that a spec keeps for itself.
    pub fn reserved_words(&self) -> std::ops::Range<u32> {
        let end = self.mode.shape.shared_bytes / 4;
        end - u32::from(self.mode.reserves_shared) * crate::guest::RESERVED_SHARED_BYTES / 4..end
    }

    #[inline(always)]
    pub fn stage(&self) -> Stage {
        self.mode.stage
    }

    /// See [`Mode::per_lane`].
    #[inline(always)]
    pub fn per_lane(&self) -> bool {
        self.mode.per_lane
    }

    /// See [`Mode::is_partial`].
    #[inline(always)]
    pub fn is_partial(&self) -> bool {
        self.mode.is_partial
    }

    /// They are there if the mode [keeps](Mode::keeps_origins) them.
    #[inline(always)]
    pub fn origins(&self) -> Option<&Origins> {
        self.origins.as_ref()
    }

    #[inline(always)]
    pub fn nests(&self) -> &Nests {
        &self.nests
    }

    /// The blocks of the loop that `header` opens.
    #[inline]
    pub fn loop_blocks(&self, header: Block) -> IdRange<Block> {
        IdRange::new(header, self.nests[header].end)
    }

    pub fn capacity(&self) -> usize {
        self.insts.capacity()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.insts.len()
    }

    /// Whether the next value would move the arena. A path that has asked needs no call to append one.
    #[inline(always)]
    fn is_full(&self) -> bool {
        self.insts.len() == self.insts.capacity()
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match (ty, bits & ty.ones()) {
            (Type::Bool, bit) => Value(bit as u32),
            (Type::B32, bits) if let Some(&known @ Value(1..)) = self.small_words.0.get(bits as usize) => known,
            (_, bits) => self.intern_constant(ty, bits),
        }
    }

    fn intern_constant(&mut self, ty: Type, bits: u64) -> Value {
        let entry = self.planned.constant(&self.insts, ty, bits);
        if *entry != FALSE {
            return *entry;
        }
        *entry = self.insts.next_id();
        self.push_constant(ty, bits)
    }

    fn push_constant(&mut self, ty: Type, bits: u64) -> Value {
        let (kind, operands, zeros) = (Kind::Constant, [FALSE; 3], bits.trailing_zeros().min(ty.bits()) as u8);
        let block = self.next_planned();
        let inst = Inst { kind, ty, zeros, is_decided: false, block, operands, low: FALSE, max: bits, signature: 0 };
        let value = self.append(Inst { signature: bits.wrapping_neg(), ..inst });
        if ty == Type::B32 && bits < SMALL_WORDS as u64 {
            self.small_words.0[bits as usize] = value;
        }
        value
    }

    /// The `block` of the next value, which is planned.
    fn next_planned(&mut self) -> u32 {
        PLANNED | self.planned_values.push(self.insts.next_id()).0
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        inst.is_constant().then_some(inst.max)
    }

    /// The operands of `value`, if `op` computes it.
    #[inline]
    pub fn operands_of(&self, op: Op, value: Value) -> Option<[Value; 3]> {
        let inst = &self[value];
        matches!(inst.kind, Kind::Op(own) if own == op).then_some(inst.operands)
    }

    /// `inner`, if the value is `inner op bits`.
    #[inline]
    pub fn under(&self, value: Value, op: Op, bits: u64) -> Option<Value> {
        let [inner, constant, _] = self.operands_of(op, value)?;
        (self.as_constant(constant) == Some(bits)).then_some(inner)
    }

    #[inline]
    pub fn memory_op(&self, value: Value) -> Option<&MemoryOp> {
        match self[value].kind {
            Kind::Memory(index) => Some(&self.memory[index]),
            _ => None,
        }
    }

    #[inline]
    pub fn for_each_operand(&self, value: Value, visit: impl FnMut(Value)) {
        match self.memory_op(value) {
            Some(op) => op.operands().into_iter().for_each(visit),
            None => self[value].operands.into_iter().for_each(visit),
        }
    }

    /// Whether the value must be computed even if nothing uses it.
    pub fn has_effect(&self, value: Value) -> bool {
        match self[value].kind {
            Kind::Memory(index) => self.memory[index].writes(),
            Kind::Barrier
            | Kind::WaveBarrier
            | Kind::Fence
            | Kind::Rendezvous
            | Kind::AnyInGroup
            | Kind::Paused
            | Kind::Spend
            | Kind::Fault(..)
            | Kind::Miss
            | Kind::Output(_) => true,
            _ => false,
        }
    }

    #[inline]
    pub fn can_plan(&self) -> bool {
        self.planned_words >= 2
    }

    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.nests[block].header == Some(block)
    }

    pub fn is_in_loop(&self, value: Value) -> bool {
        self[value].block().is_some_and(|block| self.nests[block].header.is_some())
    }

    /// The planned 64-bit value with these planned halves.
    pub fn planned_pair(&mut self, low: Value, high: Value) -> Value {
        match (self.as_constant(low), self.as_constant(high)) {
            (Some(low), Some(high)) => self.constant(Type::B64, high << 32 | low),
            _ => self.planned(Kind::Op(Op::Pack), Type::B64, [low, high, FALSE]),
        }
    }

    /// A planned value that only the plan uses, so that it takes no word of the parameters.
    pub fn plan_only(&mut self, kind: Kind, ty: Type, operands: [Value; 3]) -> Value {
        let (words, value) = (self.planned_words, self.planned(kind, ty, operands));
        self.planned_words = words;
        value
    }

    /// The word that the plan loads. One that was loaded before any store stays the same value after one.
    pub fn plan_load(&mut self, when: Value, address: Value, after_store: bool) -> Value {
        let operands = [when, address, FALSE];
        if after_store
            && let early @ Value(1..) =
                *self.planned.operation(&self.insts, Kind::PlanLoad { after_store: false }, operands)
        {
            self.reloaded.insert(early);
            return early;
        }
        self.planned(Kind::PlanLoad { after_store }, Type::B32, operands)
    }

    /// Whether a word that the plan loads is also loaded after a store.
    pub fn is_reloaded(&self, word: Value) -> bool {
        self.reloaded.contains(&word)
    }

    /// The planned value of this kind and operands.
    pub fn planned(&mut self, kind: Kind, ty: Type, operands: [Value; 3]) -> Value {
        let entry = self.planned.operation(&self.insts, kind, operands);
        if *entry != FALSE {
            return *entry;
        }
        *entry = self.insts.next_id();
        self.planned_words = self.planned_words.saturating_sub(ty.bits().div_ceil(32));
        let block = self.next_planned();
        self.push(kind, ty, operands, block)
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, ty: Type, operands: [Value; 3], block: u32) -> Value {
        let (mut max, mut zeros, mut signature) = (1, 0, 0);
        if ty == Type::Bool {
            signature = signatures::of(&self.insts, kind, operands);
            self.signatures.insert(signature);
        } else {
            (max, zeros) = bounds::of(self, kind, ty, operands);
        }
        self.append(Inst { kind, ty, zeros, is_decided: false, block, operands, low: FALSE, max, signature })
    }

    #[inline(always)]
    fn append(&mut self, inst: Inst) -> Value {
        self.insts.push(inst)
    }
}
