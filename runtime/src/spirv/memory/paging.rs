//! The untraced path and the fault report, as functions that a module holds once each.
//!
//! `page_table` has the table's layout. An access moves a word at a time where it is aligned and else a byte at a time,
//! looking each up on its own, so it may straddle regions and never touches memory outside them.

use rspirv::spirv::{Capability, Op as Spv, StorageClass};

use super::parameters::Parameters;
use super::{Memory, Pointer, Storage, View, WORD, bit_offset, relaxed};
use crate::model::{ADDRESS_MASK, BindingKind, FaultKind, KEY_WORDS};
use crate::shader::page_table::HASH_MULTIPLIER;
use crate::shader::plan::OwnCode;
use crate::spirv::module::Scalar::{Bool, U32, U64};
use crate::spirv::module::{Id, Module};

/// A function of the module. Those that access memory take an address, a size in bytes, the pc's offset, and a word
/// that is not 0 if the access breaks an assumption.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::spirv) enum Routine {
    /// Takes a fault's kind, pc and address.
    Report,
    /// Takes a guest address. Gives the device address, or 0. It may mark the page as written.
    Lookup { marks: bool },
    /// Gives this many words.
    Load { words: u32, coherent: bool },
    /// Also takes this many words.
    Store { words: u32, coherent: bool },
    /// Gives the device address for an atomic, or 0 after a fault.
    Resolve,
    /// Takes the words of a descriptor's key. Gives its slot, or all ones.
    Find,
    /// Takes the same words, and lists them as missing.
    Miss,
}

/// Where the shader's own code lies. No written binding takes it in, so a write to it comes this way.
pub(in crate::spirv) struct CodeGuard {
    pub parameters: Parameters,
    /// The first of the two parameters that hold the entry point's address.
    pub entry_slot: u32,
    pub code: OwnCode,
}

pub(in crate::spirv) fn physical(module: &mut Module, view: View, address: Id) -> Pointer {
    module.require(Capability::PhysicalStorageBufferAddresses);
    let (class, element) = (StorageClass::PhysicalStorageBuffer, view.element(module));
    let ty = module.pointer(class, element);
    Pointer { id: module.typed(Spv::ConvertUToPtr, ty, &[address]), class, view, is_unwritten: false }
}

impl Routine {
    /// The types of its result and its parameters.
    fn signature(self, module: &mut Module) -> (Id, Vec<Id>) {
        let (void, word, long) = (module.shared_type(Spv::TypeVoid, &[]), module.scalar(U32), module.scalar(U64));
        match self {
            Routine::Report => (void, vec![word, long, long]),
            Routine::Lookup { .. } => (long, vec![long]),
            Routine::Load { words, .. } => (module.vector(U32, words), vec![long, word, long, word]),
            Routine::Store { words, .. } => (void, vec![long, word, long, word, module.vector(U32, words)]),
            Routine::Resolve => (long, vec![long, word, long, word]),
            Routine::Find => (word, vec![word; KEY_WORDS]),
            Routine::Miss => (void, vec![word; KEY_WORDS]),
        }
    }
}

impl Memory<'_> {
    pub fn call(&mut self, module: &mut Module, routine: Routine, arguments: &[Id]) -> Id {
        if routine == Routine::Report && self.placement.drops_faults {
            self.has_dropped_faults = true;
            return 0;
        }
        let (result, parameters) = routine.signature(module);
        let known = self.routines.iter().find(|known| known.0 == routine).map(|known| known.1);
        let function = known.unwrap_or_else(|| {
            let (suspended, function, parameters) = module.open_function(result, &parameters);
            self.keep_for_quad(module, routine, &parameters);
            let value = match routine {
                Routine::Report => self.define_report(module, &parameters),
                Routine::Lookup { marks } => Some(self.define_lookup(module, parameters[0], marks)),
                Routine::Load { words, coherent } | Routine::Store { words, coherent } => {
                    self.define_transfer(module, &parameters, words, coherent)
                }
                Routine::Resolve => Some(self.define_resolve(module, &parameters)),
                Routine::Find => Some(self.define_find(module, &parameters)),
                Routine::Miss => self.define_miss(module, &parameters),
            };
            module.statement(if value.is_some() { Spv::ReturnValue } else { Spv::Return }, value.as_slice());
            module.close_function(suspended);
            self.routines.push((routine, function));
            function
        });
        module.typed(Spv::FunctionCall, result, &[&[function], arguments].concat())
    }

    fn define_report(&mut self, module: &mut Module, parameters: &[Id]) -> Option<Id> {
        let (faults, zero) = (Storage::Buffer(BindingKind::Faults), module.word(0));
        let kind = self.word_at(module, faults, 0);
        let earlier = relaxed(module, Spv::AtomicCompareExchange, kind, &[parameters[0], zero]);
        let is_first = module.op(Spv::IEqual, Bool, &[earlier, zero]);
        module.when(Some(is_first), |module| {
            for (&long, first) in parameters[1..].iter().zip([1, 3]) {
                for (word, index) in module.halves(long, [0, 1]).into_iter().zip(first..) {
                    let pointer = self.word_at(module, faults, index);
                    module.statement(Spv::Store, &[pointer.id, word]);
                }
            }
        });
        None
    }

    fn define_lookup(&mut self, module: &mut Module, address: Id, marks: bool) -> Id {
        let (word, quad) = (module.scalar(U32), module.vector(U32, 4));
        let mut row = |module: &mut Module, index| {
            let pointer = self.element(module, Storage::Buffer(BindingKind::PageTable), View::Words(4), index);
            module.typed(Spv::Load, quad, &[pointer.id])
        };
        let long = |module: &mut Module, row, first| {
            let [low, high] = [first, first + 1].map(|index| module.op(Spv::CompositeExtract, U32, &[row, index]));
            module.pack(low, high)
        };
        let zero = module.word(0);
        let header = row(module, zero);
        let [page_shift, hash_shift, slot_mask] =
            [0, 1, 2].map(|field| module.op(Spv::CompositeExtract, U32, &[header, field]));
        let page = module.op(Spv::ShiftRightLogical, U64, &[address, page_shift]);
        let page = module.op(Spv::UConvert, U32, &[page]);
        let hash = module.op_with(Spv::IMul, U32, page, HASH_MULTIPLIER.into());
        let first = module.op(Spv::ShiftRightLogical, U32, &[hash, hash_shift]);
        let mut found = [0; 3];
        module.repeat([(word, first)], |module, [slot]| {
            let doubled = module.op_with(Spv::ShiftLeftLogical, U32, slot, 1);
            let index = module.op_with(Spv::IAdd, U32, doubled, 1);
            let range = row(module, index);
            let (start, size) = (long(module, range, 0), long(module, range, 2));
            let offset = module.op(Spv::ISub, U64, &[address, start]);
            let is_inside = module.op(Spv::ULessThan, Bool, &[offset, size]);
            let is_empty = module.compare(Spv::IEqual, U64, size, 0);
            let is_done = module.op(Spv::LogicalOr, Bool, &[is_inside, is_empty]);
            let next = module.op_with(Spv::IAdd, U32, slot, 1);
            found = [index, offset, is_inside];
            ([module.op(Spv::BitwiseAnd, U32, &[next, slot_mask])], module.op(Spv::LogicalNot, Bool, &[is_done]))
        });
        let [index, offset, is_inside] = found;
        let index = module.op_with(Spv::IAdd, U32, index, 1);
        let target = row(module, index);
        let (base, none) = (long(module, target, 0), module.constant(U64, 0));
        let mut device = module.op(Spv::IAdd, U64, &[base, offset]);
        if self.host.speculates_uniform_loads {
            // A zero that the driver cannot tell to be the same in all invocations.
            let varying = crate::spirv::io::varying_built_in(self.placement.stage, module);
            let index = self.built_in(module, varying, None);
            let zero = module.op_with(Spv::ShiftRightLogical, U32, page_shift, 8);
            let zero = module.op(Spv::BitwiseAnd, U32, &[zero, index]);
            let zero = module.op(Spv::UConvert, U64, &[zero]);
            device = module.op(Spv::IAdd, U64, &[device, zero]);
        }
        if marks {
            module.when(Some(is_inside), |module| self.mark_written(module, address, header, target));
        }
        module.op(Spv::Select, U64, &[is_inside, device, none])
    }

    /// Sets the bit of an address, given the table's header and the second half of its slot.
    fn mark_written(&mut self, module: &mut Module, address: Id, header: Id, target: Id) {
        let [shift, bias] = [[header, 3], [target, 2]].map(|field| module.op(Spv::CompositeExtract, U32, &field));
        let page = module.op(Spv::ShiftRightLogical, U64, &[address, shift]);
        let page = module.op(Spv::UConvert, U32, &[page]);
        let bit = module.op(Spv::IAdd, U32, &[page, bias]);
        let (index, one) = (module.op_with(Spv::ShiftRightLogical, U32, bit, 5), module.word(1));
        let in_word = module.op_with(Spv::BitwiseAnd, U32, bit, 31);
        let mask = module.op(Spv::ShiftLeftLogical, U32, &[one, in_word]);
        let pointer = self.element(module, Storage::Buffer(BindingKind::WrittenPages), WORD, index);
        // Most writes find the bit set, and a load does not contend.
        let word = relaxed(module, Spv::AtomicLoad, pointer, &[]);
        let marked = module.op(Spv::BitwiseAnd, U32, &[word, mask]);
        let is_new = module.compare(Spv::IEqual, U32, marked, 0);
        module.when(Some(is_new), |module| _ = relaxed(module, Spv::AtomicOr, pointer, &[mask]));
    }

    pub fn has_paged_writes(&self) -> bool {
        self.routines.iter().any(|(routine, _)| matches!(routine, Routine::Store { .. } | Routine::Resolve))
    }

    /// Whether a guest address lies in the shader's code.
    fn is_code(&self, module: &mut Module, address: Id) -> Id {
        let nowhere = module.constant(Bool, 0);
        let Some(CodeGuard { parameters, entry_slot, code }) = &self.code else { return nowhere };
        let [low, high] = [0, 1].map(|half| parameters.load(module, entry_slot + half));
        let entry = module.pack(low, high);
        let distance = module.op(Spv::ISub, U64, &[address, entry]);
        code.0.iter().fold(nowhere, |elsewhere, &(start, bytes)| {
            let offset = module.op_with(Spv::ISub, U64, distance, start as u64);
            let offset = module.masked(offset, ADDRESS_MASK);
            let is_inside = module.compare(Spv::ULessThan, U64, offset, bytes);
            module.op(Spv::LogicalOr, Bool, &[elsewhere, is_inside])
        })
    }

    /// Reports the first of these faults whose condition holds. The last is a broken assumption.
    fn report_first(&mut self, module: &mut Module, parameters: &[Id], address: Id, faults: &[(Id, FaultKind)]) {
        let is_broken = (module.compare(Spv::INotEqual, U32, parameters[3], 0), FaultKind::Assumption);
        let none = module.word(0);
        let kind = faults.iter().chain([&is_broken]).rev().fold(none, |later, &(holds, kind)| {
            let kind = module.word(kind as u32);
            module.op(Spv::Select, U32, &[holds, kind, later])
        });
        let any = module.op(Spv::INotEqual, Bool, &[kind, none]);
        module.when(Some(any), |module| _ = self.call(module, Routine::Report, &[kind, parameters[2], address]));
    }

    /// The word at an address that the table gave. Without device addresses, that is an offset in the table's buffer.
    fn mapped_word(&mut self, module: &mut Module, address: Id) -> Pointer {
        if self.host.device_addresses {
            return physical(module, WORD, address);
        }
        let offset = module.op(Spv::UConvert, U32, &[address]);
        let index = module.op_with(Spv::ShiftRightLogical, U32, offset, 2);
        Pointer { is_unwritten: true, ..self.element(module, Storage::Buffer(BindingKind::PageTable), WORD, index) }
    }

    /// A load, or a store if there is a fifth parameter.
    fn define_transfer(&mut self, module: &mut Module, parameters: &[Id], words: u32, coherent: bool) -> Option<Id> {
        let (start, bytes, stored) = (parameters[0], parameters[1], parameters.get(4).copied());
        let (word, vector) = (module.scalar(U32), module.vector(U32, words));
        let carried = [(word, module.word(0)), (vector, stored.unwrap_or_else(|| module.null(vector)))];
        let mut last = [0; 3];
        let [_, data] = module.repeat(carried, |module, [done, data]| {
            let wide = module.op(Spv::UConvert, U64, &[done]);
            let address = module.op(Spv::IAdd, U64, &[start, wide]);
            let address = module.masked(address, ADDRESS_MASK);
            let marks = stored.is_some() && self.placement.tracks_writes;
            let device = self.call(module, Routine::Lookup { marks }, &[address]);
            let mut is_open = module.compare(Spv::INotEqual, U64, device, 0);
            let is_code = if stored.is_some() { self.is_code(module, address) } else { module.constant(Bool, 0) };
            if stored.is_some() {
                let is_data = module.op(Spv::LogicalNot, Bool, &[is_code]);
                is_open = module.op(Spv::LogicalAnd, Bool, &[is_open, is_data]);
            }
            let aligned = module.masked(device, !3);
            let pointer = self.mapped_word(module, aligned);

            let [byte, first_byte] = [address, start].map(|long| module.op(Spv::UConvert, U32, &[long]));
            let ends = module.op(Spv::BitwiseOr, U32, &[first_byte, bytes]);
            let ends = module.op_with(Spv::BitwiseAnd, U32, ends, 3);
            let by_words = module.compare(Spv::IEqual, U32, ends, 0);
            let (index, in_data) = (module.op_with(Spv::ShiftRightLogical, U32, done, 2), bit_offset(module, done));
            let current = if words == 1 { data } else { module.op(Spv::VectorExtractDynamic, U32, &[data, index]) };
            let data = if stored.is_some() {
                module.when(Some(is_open), |module| {
                    module.when(Some(by_words), |module| self.write(module, pointer, current, coherent));
                    let by_bytes = module.op(Spv::LogicalNot, Bool, &[by_words]);
                    module.when(Some(by_bytes), |module| {
                        let piece = module.op(Spv::ShiftRightLogical, U32, &[current, in_data]);
                        self.write_part(module, pointer, byte, 1, piece);
                    });
                });
                data
            } else {
                let loaded = module.when_else_zero(Some(is_open), word, |module| self.read(module, pointer, coherent));
                let in_word = bit_offset(module, byte);
                let piece = module.op(Spv::ShiftRightLogical, U32, &[loaded, in_word]);
                let piece = module.op_with(Spv::BitwiseAnd, U32, piece, 0xff);
                let piece = module.op(Spv::ShiftLeftLogical, U32, &[piece, in_data]);
                let merged = module.op(Spv::BitwiseOr, U32, &[current, piece]);
                let new = module.op(Spv::Select, U32, &[by_words, loaded, merged]);
                if words == 1 { new } else { module.typed(Spv::VectorInsertDynamic, vector, &[data, new, index]) }
            };
            let [four, one] = [4, 1].map(|bits| module.word(bits));
            let step = module.op(Spv::Select, U32, &[by_words, four, one]);
            let done = module.op(Spv::IAdd, U32, &[done, step]);
            let has_more = module.op(Spv::ULessThan, Bool, &[done, bytes]);
            last = [address, is_open, is_code];
            ([done, data], module.op(Spv::LogicalAnd, Bool, &[has_more, is_open]))
        });
        let is_unmapped = module.op(Spv::LogicalNot, Bool, &[last[1]]);
        let faults = [(last[2], FaultKind::CodeWrite), (is_unmapped, FaultKind::Unmapped)];
        self.report_first(module, parameters, last[0], &faults[usize::from(stored.is_none())..]);
        stored.is_none().then_some(data)
    }

    fn define_resolve(&mut self, module: &mut Module, parameters: &[Id]) -> Id {
        let address = module.masked(parameters[0], ADDRESS_MASK);
        let size = module.op(Spv::UConvert, U64, &[parameters[1]]);
        let (low_bits, to_last) =
            (module.op_with(Spv::ISub, U32, parameters[1], 1), module.op_with(Spv::ISub, U64, size, 4));
        let last = module.op(Spv::IAdd, U64, &[address, to_last]);
        let lookup = Routine::Lookup { marks: self.placement.tracks_writes };
        let [device, device_last] = [address, last].map(|address| self.call(module, lookup, &[address]));
        let [is_misaligned, host_is_misaligned] = [address, device].map(|address| {
            let low = module.op(Spv::UConvert, U32, &[address]);
            let rest = module.op(Spv::BitwiseAnd, U32, &[low, low_bits]);
            module.compare(Spv::INotEqual, U32, rest, 0)
        });
        let missing = [device, device_last].map(|device| module.compare(Spv::IEqual, U64, device, 0));
        let is_unmapped = module.op(Spv::LogicalOr, Bool, &missing);
        let expected = module.op(Spv::IAdd, U64, &[device, to_last]);
        let is_split = module.op(Spv::INotEqual, Bool, &[expected, device_last]);
        let is_impossible = module.op(Spv::LogicalOr, Bool, &[is_split, host_is_misaligned]);
        let in_code = [address, last].map(|address| self.is_code(module, address));
        let faults = [
            (is_misaligned, FaultKind::Misaligned),
            (module.op(Spv::LogicalOr, Bool, &in_code), FaultKind::CodeWrite),
            (is_unmapped, FaultKind::Unmapped),
            (is_impossible, FaultKind::Unsupported),
        ];
        self.report_first(module, parameters, address, &faults);
        let none = module.constant(U64, 0);
        faults.iter().fold(device, |device, &(holds, _)| module.op(Spv::Select, U64, &[holds, none, device]))
    }
}
