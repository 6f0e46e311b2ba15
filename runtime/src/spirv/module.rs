//! Writes a module's words: ids, interned types and constants, and structured control flow.
//!
//! Instructions go straight into a vector of words, since an instruction object for each would cost more than the
//! rest of translation. rspirv supplies the grammar.

use rspirv::spirv::{self, Capability, Decoration, Op, StorageClass};
use rustc_hash::FxHashMap;

use crate::Type;
use crate::host::HostProfile;
use crate::model::Pc;

pub(super) type Id = u32;

/// The import of `GLSL.std.450`.
const GLSL: Id = 1;

/// A scalar type of the module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    #[default]
    Bool,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    pub fn bits_of(ty: Type) -> Self {
        match ty {
            Type::Bool => Scalar::Bool,
            Type::B32 => Scalar::U32,
            Type::B64 => Scalar::U64,
        }
    }

    pub fn float_of(ty: Type) -> Self {
        if ty == Type::B64 { Scalar::F64 } else { Scalar::F32 }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64)
    }
}

pub(super) struct Module {
    minor_version: u8,
    has_int64: bool,
    has_float64: bool,
    pub splits_long_logic: bool,
    pub has_loops: bool,
    pub loop_control: spirv::LoopControl,
    next_id: Id,
    capabilities: Vec<Capability>,
    pub annotations: Vec<u32>,
    pub globals: Vec<u32>,
    /// Finished functions.
    pub functions: Vec<Vec<u32>>,
    /// The function being written.
    pub code: Vec<u32>,
    /// The label of the block being written.
    pub label: Id,
    /// Places in that function with their guest pcs, while lines are kept.
    pub marks: Option<Vec<(usize, Option<Pc>)>>,
    scalars: [Id; 8],
    /// The constants of the least words.
    small_words: [Id; 33],
    interned: FxHashMap<(Op, [u32; 3]), Id>,
    pub long_types: FxHashMap<(Op, Vec<u32>), Id>,
    pub variables: Vec<(Id, StorageClass)>,
}

#[inline(always)]
pub(super) fn write(words: &mut Vec<u32>, op: Op, head: &[u32], operands: &[u32]) {
    let first = ((1 + head.len() + operands.len()) as u32) << 16 | op as u32;
    // An array of known length is appended with one check and no call.
    match (head, operands) {
        (&[], &[a]) => words.extend_from_slice(&[first, a]),
        (&[a, b], &[]) | (&[], &[a, b]) => words.extend_from_slice(&[first, a, b]),
        (&[a, b], &[c]) | (&[], &[a, b, c]) => words.extend_from_slice(&[first, a, b, c]),
        (&[a, b], &[c, d]) => words.extend_from_slice(&[first, a, b, c, d]),
        (&[a, b], &[c, d, e]) | (&[a, b, c, d], &[e]) => words.extend_from_slice(&[first, a, b, c, d, e]),
        (&[a, b], &[c, d, e, f]) | (&[a, b, c, d], &[e, f]) => words.extend_from_slice(&[first, a, b, c, d, e, f]),
        (&[a, b, c, d], &[e, f, g]) => words.extend_from_slice(&[first, a, b, c, d, e, f, g]),
        _ => write_any(words, first, head, operands),
    }
}

fn write_any(words: &mut Vec<u32>, first: u32, head: &[u32], operands: &[u32]) {
    words.push(first);
    words.extend_from_slice(head);
    words.extend_from_slice(operands);
}

/// A literal string, with its terminating zero.
fn string(text: &str) -> impl Iterator<Item = u32> {
    let (whole, rest) = text.as_bytes().as_chunks();
    let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    whole.iter().copied().map(u32::from_le_bytes).chain([last])
}

impl Module {
    pub fn new(host: &HostProfile) -> Self {
        Self {
            minor_version: host.spirv_minor,
            has_int64: host.int64,
            has_float64: host.float64,
            splits_long_logic: host.splits_long_logic,
            has_loops: false,
            loop_control: if host.unrolls_wrongly { spirv::LoopControl::DONT_UNROLL } else { spirv::LoopControl::NONE },
            next_id: GLSL + 1,
            capabilities: [Capability::Shader, Capability::VulkanMemoryModel][..1 + usize::from(host.memory_model)]
                .into(),
            annotations: Vec::with_capacity(1024),
            globals: Vec::with_capacity(512),
            functions: Vec::new(),
            code: Vec::new(),
            label: 0,
            marks: None,
            scalars: [0; 8],
            small_words: [0; 33],
            interned: FxHashMap::with_capacity_and_hasher(100, Default::default()),
            long_types: FxHashMap::default(),
            variables: Vec::with_capacity(16),
        }
    }

    #[inline]
    pub fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn bound(&self) -> Id {
        self.next_id
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.has(capability) {
            self.capabilities.push(capability);
        }
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn uses(&self, scalar: Scalar) -> bool {
        self.scalars[scalar as usize] != 0
    }

    /// Declares a type that is shared with no other, so that it can be decorated.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        write(&mut self.globals, op, &[id], operands);
        id
    }

    /// A type of up to three operands.
    pub fn shared_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = (op, std::array::from_fn(|index| operands.get(index).copied().unwrap_or(0)));
        self.interned.get(&key).copied().unwrap_or_else(|| {
            let id = self.new_type(op, operands);
            self.interned.insert(key, id);
            id
        })
    }

    /// A type of any number of operands.
    pub fn long_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = (op, operands.to_vec());
        let id = self.long_types.get(&key).copied().unwrap_or_else(|| self.new_type(op, operands));
        *self.long_types.entry(key).or_insert(id)
    }

    #[inline]
    pub fn scalar(&mut self, scalar: Scalar) -> Id {
        if !self.uses(scalar) {
            self.declare_scalar(scalar);
        }
        self.scalars[scalar as usize]
    }

    #[cold]
    fn declare_scalar(&mut self, scalar: Scalar) {
        // A type that the host lacks gets only an id. What `legalise` puts in its place is declared before its uses.
        if scalar == Scalar::U64 && !self.has_int64 || scalar == Scalar::F64 && !self.has_float64 {
            _ = if scalar == Scalar::U64 { self.vector(Scalar::U32, 2) } else { self.scalar(Scalar::U64) };
            // Division will take a loop.
            self.has_loops |= scalar == Scalar::F64;
            self.scalars[scalar as usize] = self.id();
            return;
        }
        let (op, operands, capability): (_, &[u32], _) = match scalar {
            Scalar::Bool => (Op::TypeBool, &[], Capability::Shader),
            Scalar::U8 => (Op::TypeInt, &[8, 0], Capability::Int8),
            Scalar::U16 => (Op::TypeInt, &[16, 0], Capability::Int16),
            Scalar::U32 => (Op::TypeInt, &[32, 0], Capability::Shader),
            Scalar::U64 => (Op::TypeInt, &[64, 0], Capability::Int64),
            Scalar::F16 => (Op::TypeFloat, &[16], Capability::Float16),
            Scalar::F32 => (Op::TypeFloat, &[32], Capability::Shader),
            Scalar::F64 => (Op::TypeFloat, &[64], Capability::Float64),
        };
        self.require(capability);
        self.scalars[scalar as usize] = self.new_type(op, operands);
    }

    pub fn vector(&mut self, scalar: Scalar, count: u32) -> Id {
        let scalar = self.scalar(scalar);
        if count == 1 { scalar } else { self.shared_type(Op::TypeVector, &[scalar, count]) }
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.shared_type(Op::TypePointer, &[class as u32, pointee])
    }

    fn intern(&mut self, op: Op, ty: Id, literals: &[u32]) -> Id {
        let key = (op, [ty, literals.first().copied().unwrap_or(0), literals.get(1).copied().unwrap_or(0)]);
        *self.interned.entry(key).or_insert_with(|| {
            write(&mut self.globals, op, &[ty, self.next_id], literals);
            self.next_id += 1;
            self.next_id - 1
        })
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u64) -> Id {
        let (ty, words) = (self.scalar(scalar), [bits as u32, (bits >> 32) as u32]);
        match scalar {
            Scalar::Bool => self.intern(if bits != 0 { Op::ConstantTrue } else { Op::ConstantFalse }, ty, &[]),
            Scalar::U64 | Scalar::F64 => self.intern(Op::Constant, ty, &words),
            _ => self.intern(Op::Constant, ty, &words[..1]),
        }
    }

    /// A constant of one or more words of this type.
    pub fn constant_vector(&mut self, ty: Id, words: impl Iterator<Item = u32>) -> Id {
        let parts: Vec<_> = words.map(|word| self.intern(Op::Constant, ty, &[word])).collect();
        if let [only] = parts[..] {
            return only;
        }
        let (vector, id) = (self.shared_type(Op::TypeVector, &[ty, parts.len() as u32]), self.id());
        write(&mut self.globals, Op::ConstantComposite, &[vector, id], &parts);
        id
    }

    /// Declares a value that the device works out when it makes the pipeline.
    pub fn global(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        let (ty, id) = (self.scalar(scalar), self.id());
        write(&mut self.globals, op, &[ty, id], operands);
        id
    }

    #[inline]
    pub fn word(&mut self, bits: u32) -> Id {
        if let Some(&id @ 1..) = self.small_words.get(bits as usize) {
            return id;
        }
        let id = self.constant(Scalar::U32, bits.into());
        self.small_words.get_mut(bits as usize).into_iter().for_each(|known| *known = id);
        id
    }

    /// The operand that names a scope. Vulkan allows that of a subgroup only with a capability for subgroups.
    pub fn scope(&mut self, scope: spirv::Scope) -> Id {
        if scope == spirv::Scope::Subgroup {
            self.require(Capability::GroupNonUniform);
        }
        self.word(scope as u32)
    }

    pub fn null(&mut self, ty: Id) -> Id {
        self.intern(Op::ConstantNull, ty, &[])
    }

    pub fn undefined(&mut self, ty: Id) -> Id {
        self.intern(Op::Undef, ty, &[])
    }

    /// Adds debug instructions, which come before all annotations.
    pub fn prepend_debug(&mut self, words: Vec<u32>) {
        self.annotations.splice(..0, words);
    }

    #[inline]
    pub fn decorate(&mut self, id: Id, decoration: Decoration, literals: &[u32]) {
        write(&mut self.annotations, Op::Decorate, &[id, decoration as u32], literals);
    }

    /// Decorates the one member of a block.
    pub fn decorate_member(&mut self, block: Id, decoration: Decoration, literals: &[u32]) {
        write(&mut self.annotations, Op::MemberDecorate, &[block, 0, decoration as u32], literals);
    }

    pub fn decorate_with_id(&mut self, id: Id, decoration: Decoration, value: Id) {
        write(&mut self.annotations, Op::DecorateId, &[id, decoration as u32, value], &[]);
    }

    pub fn untyped_variable(&mut self, class: StorageClass) -> Id {
        let (pointer, id) = (self.shared_type(Op::TypeUntypedPointerKHR, &[class as u32]), self.id());
        write(&mut self.globals, Op::UntypedVariableKHR, &[pointer, id, class as u32], &[]);
        self.variables.push((id, class));
        id
    }

    /// A block whose one member is an array, of a fixed length or not.
    pub fn array_block(&mut self, element: Id, stride: u32, length: Option<u32>) -> Id {
        let key = (Op::TypeRuntimeArray, [element, stride, length.unwrap_or(0)]);
        if let Some(&block) = self.interned.get(&key) {
            return block;
        }
        let block = self.new_array_block(element, stride, length, 0);
        self.interned.insert(key, block);
        block
    }

    /// The same, shared with no other, and with the array at this byte.
    pub fn new_array_block(&mut self, element: Id, stride: u32, length: Option<u32>, offset: u32) -> Id {
        let array = match length.map(|length| self.word(length)) {
            Some(length) => self.new_type(Op::TypeArray, &[element, length]),
            None => self.new_type(Op::TypeRuntimeArray, &[element]),
        };
        let block = self.new_type(Op::TypeStruct, &[array]);
        self.decorate(array, Decoration::ArrayStride, &[stride]);
        self.decorate(block, Decoration::Block, &[]);
        self.decorate_member(block, Decoration::Offset, &[offset]);
        block
    }

    /// Declares a global variable under an id that may be in use already.
    pub fn variable(&mut self, id: Id, class: StorageClass, ty: Id) {
        let pointer = self.pointer(class, ty);
        write(&mut self.globals, Op::Variable, &[pointer, id, class as u32], &[]);
        self.variables.push((id, class));
    }

    /// A private word that starts as 0.
    pub fn zeroed_word(&mut self) -> Id {
        let (id, word, zero) = (self.id(), self.scalar(Scalar::U32), self.word(0));
        let pointer = self.pointer(StorageClass::Private, word);
        write(&mut self.globals, Op::Variable, &[pointer, id, StorageClass::Private as u32, zero], &[]);
        self.variables.push((id, StorageClass::Private));
        id
    }

    /// Appends an instruction that has no result.
    #[inline]
    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        write(&mut self.code, op, &[], operands);
    }

    /// Appends an instruction with a result of any type.
    #[inline]
    pub fn typed(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        write(&mut self.code, op, &[ty, id], operands);
        id
    }

    /// Appends an instruction with a scalar result.
    #[inline]
    pub fn op(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Id {
        let ty = self.scalar(scalar);
        self.typed(op, ty, operands)
    }

    /// Applies `op` to a value and a constant of the same type, for a result of that type.
    pub fn op_with(&mut self, op: Op, scalar: Scalar, value: Id, bits: u64) -> Id {
        let constant = self.constant(scalar, bits);
        self.op(op, scalar, &[value, constant])
    }

    /// Compares a value with a constant of the same type.
    pub fn compare(&mut self, op: Op, scalar: Scalar, value: Id, bits: u64) -> Id {
        let constant = self.constant(scalar, bits);
        self.op(op, Scalar::Bool, &[value, constant])
    }

    #[inline]
    pub fn glsl(&mut self, op: spirv::GlslStd450Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        write(&mut self.code, Op::ExtInst, &[ty, id, GLSL, op as u32], operands);
        id
    }

    pub fn open(&mut self, label: Id) {
        self.statement(Op::Label, &[label]);
        self.label = label;
    }

    /// Ends the block with the branch of an if.
    pub fn split(&mut self, condition: Id, arms: [Id; 2], merge: Id) {
        self.statement(Op::SelectionMerge, &[merge, 0]);
        self.statement(Op::BranchConditional, &[condition, arms[0], arms[1]]);
    }

    /// Runs `body` if `condition` holds or is `None`.
    pub fn when(&mut self, condition: Option<Id>, body: impl FnOnce(&mut Self)) {
        let Some(condition) = condition else { return body(self) };
        let (arm, merge) = (self.id(), self.id());
        self.split(condition, [arm, merge], merge);
        self.open(arm);
        body(self);
        self.statement(Op::Branch, &[merge]);
        self.open(merge);
    }

    /// The same for a body with a result, which is otherwise zero.
    pub fn when_else_zero(&mut self, condition: Option<Id>, ty: Id, body: impl FnOnce(&mut Self) -> Id) -> Id {
        let (before, mut result) = (self.label, [0; 2]);
        self.when(condition, |module| result = [body(module), module.label]);
        if condition.is_none() {
            return result[0];
        }
        let zero = self.null(ty);
        self.typed(Op::Phi, ty, &[result[0], result[1], zero, before])
    }

    /// Opens a loop's header with a phi for each `(type, first value)`, and then its body.
    pub fn open_loop(&mut self, carried: &[(Id, Id)]) -> Loop {
        let (before, [header, body, latch, merge]) = (self.label, [(); 4].map(|()| self.id()));
        self.statement(Op::Branch, &[header]);
        self.open(header);
        let start = self.code.len();
        let phis = carried.iter().map(|&(ty, first)| self.typed(Op::Phi, ty, &[first, before, first, latch])).collect();
        self.has_loops = true;
        self.statement(Op::LoopMerge, &[merge, latch, self.loop_control.bits()]);
        self.statement(Op::Branch, &[body]);
        self.open(body);
        Loop { header, latch, merge, phis, start }
    }

    /// Says what a loop's phis get on its back edge.
    pub fn feed_back(&mut self, the_loop: &Loop, next: impl IntoIterator<Item = Id>) {
        const PHI_WORDS: usize = 7;
        let last_phi = the_loop.phis.last().copied().unwrap_or(0);
        for (index, mut value) in next.into_iter().enumerate() {
            let phi = the_loop.start + index * PHI_WORDS;
            // NVIDIA's compiler crashes if a boolean comes round the loop that was computed before it.
            if self.code[phi + 1] == self.scalars[Scalar::Bool as usize] && value <= last_phi {
                value = self.op(Op::CopyObject, Scalar::Bool, &[value]);
            }
            self.code[phi + 5] = value;
        }
    }

    /// A loop that runs at least once. `body` gives the next carried values, and whether to go round again.
    pub fn repeat<const N: usize>(
        &mut self,
        carried: [(Id, Id); N],
        body: impl FnOnce(&mut Self, [Id; N]) -> ([Id; N], Id),
    ) -> [Id; N] {
        let the_loop = self.open_loop(&carried);
        let (next, again) = body(self, std::array::from_fn(|index| the_loop.phis[index]));
        self.close_loop(&the_loop, next, again);
        next
    }

    /// Ends a loop's body, goes round with the `next` values if `again` holds, and opens what follows.
    pub fn close_loop(&mut self, the_loop: &Loop, next: impl IntoIterator<Item = Id>, again: Id) {
        self.feed_back(the_loop, next);
        self.statement(Op::Branch, &[the_loop.latch]);
        self.open(the_loop.latch);
        self.statement(Op::BranchConditional, &[again, the_loop.header, the_loop.merge]);
        self.open(the_loop.merge);
    }

    /// Starts a function, setting aside the one being written. Returns its id and its parameters.
    pub fn open_function(&mut self, result: Id, parameters: &[Id]) -> (Suspended, Id, Vec<Id>) {
        let suspended = Suspended(std::mem::take(&mut self.code), self.label);
        let signature = self.long_type(Op::TypeFunction, &[&[result], parameters].concat());
        let function = self.typed(Op::Function, result, &[0, signature]);
        let parameters = parameters.iter().map(|&ty| self.typed(Op::FunctionParameter, ty, &[])).collect();
        let entry = self.id();
        self.open(entry);
        (suspended, function, parameters)
    }

    pub fn close_function(&mut self, suspended: Suspended) {
        self.statement(Op::FunctionEnd, &[]);
        self.functions.push(std::mem::replace(&mut self.code, suspended.0));
        self.label = suspended.1;
    }

    /// Assembles the module. Each execution mode comes with its literals.
    pub fn finish(
        self,
        (model, main): (spirv::ExecutionModel, Id),
        modes: &[(spirv::ExecutionMode, &[u32])],
    ) -> Vec<u32> {
        let sections = [&self.annotations, &self.globals].into_iter().chain(&self.functions);
        let mut words = Vec::with_capacity(400 + sections.clone().map(Vec::len).sum::<usize>());
        words.extend([spirv::MAGIC_NUMBER, 1 << 16 | u32::from(self.minor_version) << 8, 0, self.next_id, 0]);
        let mut add = |op, operands: &mut dyn Iterator<Item = u32>| {
            let start = words.len();
            words.push(op as u32);
            words.extend(operands);
            words[start] |= ((words.len() - start) as u32) << 16;
        };
        for &capability in &self.capabilities {
            add(Op::Capability, &mut [capability as u32].into_iter());
        }
        let extensions = [
            (Capability::VulkanMemoryModel, "SPV_KHR_vulkan_memory_model", 5),
            (Capability::PhysicalStorageBufferAddresses, "SPV_KHR_physical_storage_buffer", 5),
            (Capability::StorageBuffer8BitAccess, "SPV_KHR_8bit_storage", 5),
            (Capability::WorkgroupMemoryExplicitLayoutKHR, "SPV_KHR_workgroup_memory_explicit_layout", u8::MAX),
            (Capability::ShaderNonUniform, "SPV_EXT_descriptor_indexing", 5),
            (Capability::Int64ImageEXT, "SPV_EXT_shader_image_int64", u8::MAX),
            (Capability::DescriptorHeapEXT, "SPV_EXT_descriptor_heap", u8::MAX),
            (Capability::UntypedPointersKHR, "SPV_KHR_untyped_pointers", u8::MAX),
            (Capability::MeshShadingEXT, "SPV_EXT_mesh_shader", u8::MAX),
            (Capability::RayQueryKHR, "SPV_KHR_ray_query", u8::MAX),
            (Capability::FragmentBarycentricKHR, "SPV_KHR_fragment_shader_barycentric", u8::MAX),
            (Capability::DemoteToHelperInvocation, "SPV_EXT_demote_to_helper_invocation", 6),
            (Capability::FragmentShaderPixelInterlockEXT, "SPV_EXT_fragment_shader_interlock", u8::MAX),
            (Capability::StencilExportEXT, "SPV_EXT_shader_stencil_export", u8::MAX),
            (Capability::ShaderViewportIndexLayerEXT, "SPV_EXT_shader_viewport_index_layer", u8::MAX),
        ];
        for (capability, name, core_since) in extensions {
            if self.has(capability) && self.minor_version < core_since {
                add(Op::Extension, &mut string(name));
            }
        }
        let float_controls = Capability::DenormPreserve..=Capability::RoundingModeRTZ;
        if self.minor_version < 4 && self.capabilities.iter().any(|capability| float_controls.contains(capability)) {
            add(Op::Extension, &mut string("SPV_KHR_float_controls"));
        }
        for (mode, name) in [
            (spirv::ExecutionMode::MaximallyReconvergesKHR, "SPV_KHR_maximal_reconvergence"),
            (spirv::ExecutionMode::SubgroupUniformControlFlowKHR, "SPV_KHR_subgroup_uniform_control_flow"),
        ] {
            if modes.iter().any(|declared| declared.0 == mode) {
                add(Op::Extension, &mut string(name));
            }
        }
        add(Op::ExtInstImport, &mut [GLSL].into_iter().chain(string("GLSL.std.450")));
        let addressing = match self.has(Capability::PhysicalStorageBufferAddresses) {
            true => spirv::AddressingModel::PhysicalStorageBuffer64,
            false => spirv::AddressingModel::Logical,
        };
        let memory_model = if self.has(Capability::VulkanMemoryModel) {
            spirv::MemoryModel::Vulkan
        } else {
            spirv::MemoryModel::GLSL450
        };
        add(Op::MemoryModel, &mut [addressing as u32, memory_model as u32].into_iter());
        let listed = self.variables.iter().filter(|variable| {
            self.minor_version >= 4 || matches!(variable.1, StorageClass::Input | StorageClass::Output)
        });
        let entry = [model as u32, main].into_iter().chain(string("main"));
        add(Op::EntryPoint, &mut entry.chain(listed.map(|variable| variable.0)));
        for &(mode, literals) in modes {
            write(&mut words, Op::ExecutionMode, &[main, mode as u32], literals);
        }
        sections.for_each(|section| words.extend_from_slice(section));
        words
    }
}

/// A loop that is being written.
pub(super) struct Loop {
    pub header: Id,
    pub latch: Id,
    pub merge: Id,
    pub phis: Vec<Id>,
    /// Where its phis lie in the code.
    pub start: usize,
}

/// A function that waits while another is written.
pub(super) struct Suspended(Vec<u32>, Id);
