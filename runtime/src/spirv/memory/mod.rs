//! Variables and bindings, and plain accesses to them. A variable is declared when it is first used.
//!
//! Modules use the Vulkan memory model, so ordering costs only where the guest asks for it: plain accesses are cached,
//! barriers and fences make them available and visible, and coherent ones go to the queue family's scope.

pub(super) mod atomics;
pub(super) mod gather;
pub(super) mod outlined;
pub(super) mod paging;
pub(super) mod parameters;
pub(super) mod placement;

use rspirv::spirv::{BuiltIn, Capability, Decoration, MemoryAccess, MemorySemantics, Op as Spv, Scope, StorageClass};
use rustc_hash::FxHashMap;

use self::paging::{CodeGuard, Routine};
use self::placement::Placement;
use super::ending::Ending;
use super::image::heap::Descriptors;
use super::io::can_store;
use super::module::{Id, Module, Scalar};
use crate::host::{HostProfile, Layout};
use crate::ir::{MemoryOp, Place};
use crate::model::ids::Id as _;
use crate::model::{Binding, BindingKind};
use crate::shader::plan::ResourceId;

/// The element type through which memory is seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum View {
    Byte,
    Half,
    /// One, two or four words.
    Words(u8),
    Long,
}

pub(super) const WORD: View = View::Words(1);

impl View {
    fn bytes(self) -> u32 {
        match self {
            View::Byte => 1,
            View::Half => 2,
            View::Words(count) => 4 * u32::from(count),
            View::Long => 8,
        }
    }

    pub fn element(self, module: &mut Module) -> Id {
        match self {
            View::Byte => module.scalar(Scalar::U8),
            View::Half => module.scalar(Scalar::U16),
            View::Words(count) => module.vector(Scalar::U32, count.into()),
            View::Long => module.scalar(Scalar::U64),
        }
    }
}

/// Something that holds an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Storage {
    Buffer(BindingKind),
    /// A uniform buffer, which holds words in rows of four.
    Constants(u32),
    Workgroup,
    Private,
}

/// A pointer, with what accesses through it must say.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub id: Id,
    pub class: StorageClass,
    pub view: View,
    /// Nothing writes there while the shader runs.
    pub is_unwritten: bool,
}

pub(super) struct Memory<'a> {
    pub host: &'a HostProfile,
    layout: &'a Layout,
    pub placement: Placement,
    private_bytes: u32,
    variables: FxHashMap<(Storage, View), Id>,
    built_ins: Vec<(BuiltIn, Id)>,
    pub descriptors: Descriptors,
    pub routines: Vec<(Routine, Id)>,
    pub bindings: Vec<Binding>,
    /// The byte offset of this workgroup's slice of spilled shared memory.
    pub slice: Id,
    /// Which of its waves the subgroup is running, if it has several.
    pub wave_in_subgroup: Option<Id>,
    /// The distance between the private memories of those waves.
    wave_bytes: u32,
    /// The variables of the loop budget.
    pub counters: [Option<Id>; 3],
    /// Set before the first write through the page table.
    pub code: Option<CodeGuard>,
    pub ending: Ending,
    /// Whether a report was left out.
    pub has_dropped_faults: bool,
}

impl<'a> Memory<'a> {
    pub fn new(
        host: &'a HostProfile,
        layout: &'a Layout,
        placement: Placement,
        private_bytes: u32,
        wave_bytes: u32,
    ) -> Self {
        let (variables, built_ins, routines, bindings) = Default::default();
        Self {
            host,
            layout,
            placement,
            private_bytes,
            variables,
            built_ins,
            descriptors: Descriptors::default(),
            routines,
            bindings,
            slice: 0,
            wave_in_subgroup: None,
            wave_bytes,
            counters: [None; 3],
            code: None,
            ending: Ending::default(),
            has_dropped_faults: false,
        }
    }

    pub fn is_spilled(&self) -> bool {
        self.placement.shared.is_some_and(|shared| shared.spilled)
    }

    /// Loads a built-in, or one component of it.
    pub fn built_in(&mut self, module: &mut Module, built_in: BuiltIn, axis: Option<u32>) -> Id {
        let ty = module.vector(Scalar::U32, if axis.is_some() { 3 } else { 1 });
        let variable =
            self.built_ins.iter().find(|known| known.0 == built_in).map(|known| known.1).unwrap_or_else(|| {
                let variable = module.id();
                module.variable(variable, StorageClass::Input, ty);
                module.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
                if self.placement.stage.interpolates() {
                    module.decorate(variable, Decoration::Flat, &[]);
                }
                self.built_ins.push((built_in, variable));
                variable
            });
        let whole = module.typed(Spv::Load, ty, &[variable]);
        axis.map_or(whole, |axis| module.op(Spv::CompositeExtract, Scalar::U32, &[whole, axis]))
    }

    pub fn bind(&mut self, module: &mut Module, variable: Id, kind: BindingKind) {
        let (set, binding) = self.layout.place(kind);
        module.decorate(variable, Decoration::DescriptorSet, &[set]);
        module.decorate(variable, Decoration::Binding, &[binding]);
        if !self.bindings.iter().any(|known| known.kind == kind) {
            self.bindings.push(Binding { set, binding, kind });
        }
    }

    fn is_unwritten(&self, storage: Storage) -> bool {
        let resource = match storage {
            Storage::Buffer(BindingKind::Resource(resource)) => resource,
            Storage::Buffer(BindingKind::DrawScratch) => return !self.placement.writes_scratch,
            _ => return storage == Storage::Buffer(BindingKind::DrawIndices),
        };
        !self.placement.writes_buffers
            || self.placement.buffer_usage.is_unwritten(ResourceId::from_index(resource as usize))
    }

    /// The decoration of a buffer or an image that may be written. A stage that cannot write must say that it does not.
    pub fn aliasing(&self) -> Decoration {
        if can_store(self.placement.stage, self.host) { Decoration::Aliased } else { Decoration::NonWritable }
    }

    fn is_typed(&self, storage: Storage) -> bool {
        match storage {
            Storage::Buffer(_) => true,
            Storage::Workgroup => self.placement.shared.is_some_and(|shared| shared.typed),
            Storage::Constants(_) | Storage::Private => false,
        }
    }

    fn declare(&mut self, module: &mut Module, storage: Storage, view: View) -> Id {
        let (variable, element) = (module.id(), view.element(module));
        let shared_bytes = self.placement.shared.map_or(0, |shared| shared.bytes);
        let narrow =
            |byte, half| [(View::Byte, byte), (View::Half, half)].into_iter().filter(move |pair| pair.0 == view);
        match storage {
            Storage::Buffer(kind) => {
                let block = module.array_block(element, view.bytes(), None);
                module.variable(variable, StorageClass::StorageBuffer, block);
                self.bind(module, variable, kind);
                narrow(Capability::StorageBuffer8BitAccess, Capability::StorageBuffer16BitAccess)
                    .for_each(|(_, capability)| module.require(capability));
                match kind {
                    BindingKind::PageTable | BindingKind::GroupCounts | BindingKind::DescriptorTable => {
                        module.decorate(variable, Decoration::NonWritable, &[])
                    }
                    _ if self.is_unwritten(storage) => {
                        module.decorate(variable, Decoration::NonWritable, &[]);
                    }
                    BindingKind::Faults | BindingKind::WrittenPages | BindingKind::Misses => {}
                    _ => module.decorate(variable, self.aliasing(), &[]),
                }
            }
            Storage::Constants(index) => {
                let row = View::Words(4).element(module);
                let block = module.array_block(row, 16, Some(self.host.uniform_bytes() / 16));
                module.variable(variable, StorageClass::Uniform, block);
                self.bind(module, variable, BindingKind::Constants(index));
            }
            Storage::Workgroup if self.is_typed(storage) => {
                let block = module.array_block(element, view.bytes(), Some((shared_bytes / view.bytes()).max(1)));
                module.variable(variable, StorageClass::Workgroup, block);
                module.decorate(variable, Decoration::Aliased, &[]);
                module.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
                narrow(
                    Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR,
                    Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
                )
                .for_each(|(_, capability)| module.require(capability));
            }
            Storage::Workgroup | Storage::Private => {
                let bytes = if storage == Storage::Private { self.private_bytes } else { shared_bytes };
                let length = module.word(bytes.div_ceil(4));
                let array = module.shared_type(Spv::TypeArray, &[element, length]);
                module.variable(variable, class_of(storage), array);
            }
        }
        self.variables.insert((storage, view), variable);
        variable
    }

    pub fn storage(&self, place: Place) -> Storage {
        match place {
            Place::Resource(index) => Storage::Buffer(BindingKind::Resource(index.into())),
            Place::Constants(index) => Storage::Constants(index.into()),
            Place::Shared if self.is_spilled() => Storage::Buffer(BindingKind::SharedSlices),
            Place::Shared => Storage::Workgroup,
            Place::Draw => Storage::Buffer(BindingKind::DrawScratch),
            Place::Indices => Storage::Buffer(BindingKind::DrawIndices),
            Place::Private => Storage::Private,
            Place::Persistent | Place::Guest | Place::Paged | Place::Unit(_) => {
                Storage::Buffer(BindingKind::Persistent)
            }
        }
    }

    /// Points at the element of this index.
    pub fn element(&mut self, module: &mut Module, storage: Storage, view: View, mut index: Id) -> Pointer {
        let variable =
            self.variables.get(&(storage, view)).copied().unwrap_or_else(|| self.declare(module, storage, view));
        if storage == Storage::Buffer(BindingKind::SharedSlices) {
            let first = module.op_with(Spv::ShiftRightLogical, Scalar::U32, self.slice, view.bytes().ilog2().into());
            index = module.op(Spv::IAdd, Scalar::U32, &[first, index]);
        } else if let (Storage::Private, Some(wave_in_subgroup)) = (storage, self.wave_in_subgroup) {
            let first =
                module.op_with(Spv::IMul, Scalar::U32, wave_in_subgroup, (self.wave_bytes / view.bytes()).into());
            index = module.op(Spv::IAdd, Scalar::U32, &[first, index]);
        }
        let (class, element) = (class_of(storage), view.element(module));
        let ty = module.pointer(class, element);
        let id = if class == StorageClass::Uniform && view == WORD {
            let row = module.op_with(Spv::ShiftRightLogical, Scalar::U32, index, 2);
            let (member, column) = (module.word(0), module.op_with(Spv::BitwiseAnd, Scalar::U32, index, 3));
            module.typed(Spv::AccessChain, ty, &[variable, member, row, column])
        } else if class == StorageClass::Uniform || self.is_typed(storage) {
            let member = module.word(0);
            module.typed(Spv::AccessChain, ty, &[variable, member, index])
        } else {
            module.typed(Spv::AccessChain, ty, &[variable, index])
        };
        Pointer { id, class, view, is_unwritten: self.is_unwritten(storage) }
    }

    pub fn word_at(&mut self, module: &mut Module, storage: Storage, index: u32) -> Pointer {
        let index = module.word(index);
        self.element(module, storage, WORD, index)
    }

    /// The operands of a load or a store after its pointer and data.
    fn access_operands(
        &self,
        module: &mut Module,
        pointer: Pointer,
        is_load: bool,
        coherent: bool,
    ) -> ([u32; 3], usize) {
        let (mut flags, mut words, mut count) = (MemoryAccess::NONE, [0; 3], 1);
        if pointer.class == StorageClass::PhysicalStorageBuffer {
            (flags, words[1], count) = (MemoryAccess::ALIGNED, pointer.view.bytes(), 2);
        }
        let is_shared = !matches!(pointer.class, StorageClass::Private | StorageClass::Uniform);
        let may_be_hoisted = is_load
            && pointer.class == StorageClass::StorageBuffer
            && !self.host.honours_aliasing
            && !pointer.is_unwritten
            && (self.placement.writes_buffers || self.is_spilled());
        let scope = if coherent && is_shared {
            Some(scope_of(pointer))
        } else {
            may_be_hoisted.then(|| self.placement.near_scope())
        };
        let is_ordered = is_shared && self.placement.synchronises && !pointer.is_unwritten;
        flags.set(MemoryAccess::NON_PRIVATE_POINTER, is_ordered || scope.is_some());
        flags.set(MemoryAccess::VOLATILE, coherent && is_shared);
        if let Some(scope) = scope {
            flags |= if is_load { MemoryAccess::MAKE_POINTER_VISIBLE } else { MemoryAccess::MAKE_POINTER_AVAILABLE };
            (words[count], count) = (module.scope(scope), count + 1);
        }
        words[0] = flags.bits();
        (words, if flags.is_empty() { 0 } else { count })
    }

    pub fn read(&self, module: &mut Module, pointer: Pointer, coherent: bool) -> Id {
        let ([a, b, c], count) = self.access_operands(module, pointer, true, coherent);
        let ty = pointer.view.element(module);
        module.typed(Spv::Load, ty, &[pointer.id, a, b, c][..1 + count])
    }

    pub fn write(&self, module: &mut Module, pointer: Pointer, value: Id, coherent: bool) {
        let ([a, b, c], count) = self.access_operands(module, pointer, false, coherent);
        module.statement(Spv::Store, &[pointer.id, value, a, b, c][..2 + count]);
    }

    /// Points at each word of an access that is made word by word.
    pub fn words(&mut self, module: &mut Module, storage: Storage, first: Id, count: u8) -> Vec<Pointer> {
        let word = |number: u8| {
            let index = if number == 0 { first } else { module.op_with(Spv::IAdd, Scalar::U32, first, number.into()) };
            self.element(module, storage, WORD, index)
        };
        (0..count).map(word).collect()
    }

    /// The index of the first word of a 32-bit access.
    fn first_word(module: &mut Module, op: &MemoryOp, index: Id) -> Id {
        if op.wide { module.op_with(Spv::IMul, Scalar::U32, index, op.access.count.into()) } else { index }
    }

    /// Loads words. Lanes that take no part read the first element, so there is no branch.
    pub fn load(&mut self, module: &mut Module, op: &MemoryOp, when: Option<Id>, index: Id) -> [Id; 4] {
        let (storage, count, zero) = (self.storage(op.place), op.access.count, module.word(0));
        let safe = |module: &mut Module, index| {
            when.map_or(index, |when| module.op(Spv::Select, Scalar::U32, &[when, index, zero]))
        };
        let mut results = [0; 4];
        if op.wide && (self.is_typed(storage) || count == 4 && matches!(storage, Storage::Constants(_))) {
            let index = safe(module, index);
            let pointer = self.element(module, storage, View::Words(count), index);
            let whole = self.read(module, pointer, op.access.coherent);
            (0..count).for_each(|n| {
                results[usize::from(n)] = module.op(Spv::CompositeExtract, Scalar::U32, &[whole, n.into()])
            });
            return results;
        }
        let first = Self::first_word(module, op, index);
        for number in 0..count {
            let index = if number == 0 { first } else { module.op_with(Spv::IAdd, Scalar::U32, first, number.into()) };
            let index = safe(module, index);
            let pointer = self.element(module, storage, WORD, index);
            results[usize::from(number)] = self.read(module, pointer, op.access.coherent);
        }
        results
    }

    pub fn store(&mut self, module: &mut Module, op: &MemoryOp, index: Id, data: &[Id]) {
        let (storage, coherent) = (self.storage(op.place), op.access.coherent);
        let has_narrow_views = self.is_typed(storage) && self.host.narrow_storage;
        match op.access.size {
            size @ (1 | 2) if has_narrow_views => {
                let view = if size == 1 { View::Byte } else { View::Half };
                let (ty, pointer) = (view.element(module), self.element(module, storage, view, index));
                let narrowed = module.typed(Spv::UConvert, ty, &data[..1]);
                self.write(module, pointer, narrowed, coherent);
            }
            size @ (1 | 2) => {
                let byte = module.op_with(Spv::IMul, Scalar::U32, index, size.into());
                let word = module.op_with(Spv::ShiftRightLogical, Scalar::U32, byte, 2);
                let pointer = self.element(module, storage, WORD, word);
                self.write_part(module, pointer, byte, size, data[0]);
            }
            _ if op.wide && self.is_typed(storage) => {
                let view = View::Words(op.access.count);
                let (ty, pointer) = (view.element(module), self.element(module, storage, view, index));
                let whole = module.typed(Spv::CompositeConstruct, ty, data);
                self.write(module, pointer, whole, coherent);
            }
            _ => {
                let first = Self::first_word(module, op, index);
                for (&word, number) in data.iter().zip(0..) {
                    let index = if number == 0 { first } else { module.op_with(Spv::IAdd, Scalar::U32, first, number) };
                    let pointer = self.element(module, storage, WORD, index);
                    self.write(module, pointer, word, coherent);
                }
            }
        }
    }

    /// Stores `size` bytes into a word, at the byte that the low bits of `byte` name. Other lanes may own the rest.
    pub fn write_part(&self, module: &mut Module, word: Pointer, byte: Id, size: u8, data: Id) {
        let shift = bit_offset(module, byte);
        let field = module.word((1 << (8 * size)) - 1);
        let mask = module.op(Spv::ShiftLeftLogical, Scalar::U32, &[field, shift]);
        let shifted = module.op(Spv::ShiftLeftLogical, Scalar::U32, &[data, shift]);
        let (keep, set) =
            (module.op(Spv::Not, Scalar::U32, &[mask]), module.op(Spv::BitwiseAnd, Scalar::U32, &[shifted, mask]));
        if word.class == StorageClass::Private {
            let old = self.read(module, word, false);
            let kept = module.op(Spv::BitwiseAnd, Scalar::U32, &[old, keep]);
            let new = module.op(Spv::BitwiseOr, Scalar::U32, &[kept, set]);
            self.write(module, word, new, false);
        } else {
            relaxed(module, Spv::AtomicAnd, word, &[keep]);
            relaxed(module, Spv::AtomicOr, word, &[set]);
        }
    }

    /// The semantics of a barrier that releases and acquires all that invocations may pass to one another.
    /// One that `is_local` leaves out the guest's buffers and images.
    pub fn ordering(&self, is_local: bool) -> MemorySemantics {
        let Placement { writes_buffers, locks_buffers, buffer_usage, .. } = self.placement;
        let buffers = writes_buffers && (locks_buffers || !buffer_usage.barriers_skip_buffers && !is_local);
        let mut storage = MemorySemantics::RELAXED;
        storage.set(MemorySemantics::WORKGROUP_MEMORY, self.placement.shared.is_some() && !self.is_spilled());
        storage.set(MemorySemantics::UNIFORM_MEMORY, buffers || self.is_spilled());
        storage.set(MemorySemantics::IMAGE_MEMORY, self.placement.writes_images && !is_local);
        let order = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
        if storage.is_empty() { storage } else { storage | order }
    }

    /// Waits for the invocations of `execution`, if any, and orders memory as far as `memory`.
    pub fn barrier(&self, module: &mut Module, execution: Option<Scope>, memory: Scope) {
        self.barrier_with(module, execution, memory, self.ordering(false));
    }

    /// Waits for the workgroup, and orders only what lies in it.
    pub fn local_barrier(&self, module: &mut Module) {
        self.barrier_with(module, Some(Scope::Workgroup), Scope::Workgroup, self.ordering(true));
    }

    fn barrier_with(&self, module: &mut Module, execution: Option<Scope>, memory: Scope, ordering: MemorySemantics) {
        let (memory, semantics) = (module.scope(memory), module.word(ordering.bits()));
        match execution.map(|scope| module.scope(scope)) {
            Some(execution) => module.statement(Spv::ControlBarrier, &[execution, memory, semantics]),
            None if ordering.is_empty() => {}
            None => module.statement(Spv::MemoryBarrier, &[memory, semantics]),
        }
    }
}

fn class_of(storage: Storage) -> StorageClass {
    match storage {
        Storage::Buffer(_) => StorageClass::StorageBuffer,
        Storage::Constants(_) => StorageClass::Uniform,
        Storage::Workgroup => StorageClass::Workgroup,
        Storage::Private => StorageClass::Private,
    }
}

pub(super) fn scope_of(pointer: Pointer) -> Scope {
    if pointer.class == StorageClass::Workgroup { Scope::Workgroup } else { Scope::QueueFamily }
}

/// Where in its word the byte of this address starts.
pub(super) fn bit_offset(module: &mut Module, byte: Id) -> Id {
    let in_word = module.op_with(Spv::BitwiseAnd, Scalar::U32, byte, 3);
    module.op_with(Spv::ShiftLeftLogical, Scalar::U32, in_word, 3)
}

/// An atomic that orders nothing else.
pub(super) fn relaxed(module: &mut Module, op: Spv, pointer: Pointer, operands: &[Id]) -> Id {
    let (ty, scope, none) = (pointer.view.element(module), module.word(scope_of(pointer) as u32), module.word(0));
    let semantics = if op == Spv::AtomicCompareExchange { 2 } else { 1 };
    module.typed(op, ty, &[&[pointer.id, scope, none, none][..2 + semantics], operands].concat())
}
