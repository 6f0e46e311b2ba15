//! The back end: a lowered body as a SPIR-V module, with the plan that feeds it.

mod budget;
mod ending;
mod faults;
mod floats;
mod flow;
mod image;
mod io;
mod legalise;
mod lines;
mod memory;
mod module;
mod multiplex;
mod primitives;
mod rendezvous;
mod structure;
mod values;

use rspirv::spirv::{BuiltIn, Capability, ExecutionMode, ExecutionModel, Op as Spv, Scope};

pub(crate) use self::budget::Budget;
use self::budget::{Counter, Meter};
use self::ending::Ending;
use self::floats::modes::Floats;
use self::io::Ports;
use self::io::group::{self, Exports};
pub(crate) use self::lines::Listing;
pub(crate) use self::memory::gather::gather_paged_loads;
use self::memory::parameters::Parameters;
pub(crate) use self::memory::placement::{Placement, place};
use self::memory::{Memory, Storage, WORD, relaxed};
use self::module::{Id, Module, Scalar};
use self::structure::{Statement, structure};
use crate::host::{self, HostProfile, Layout, SPILL_WORDS};
use crate::ir::{Block, Ir, Kind, Place, Program};
use crate::model::groups::{DrawWord, GroupOutputs, Step, Task};
use crate::model::ids::Table;
use crate::model::stage::{StageInterface, StageOptions, VertexAttribute};
use crate::model::{BindingKind, Cause, Input, Value};
use crate::passes::private_stride;
use crate::planning::PlanBuilder;
use crate::shader::{Interface, Spill};

/// SPIR-V's limit on ids.
const MAX_IDS: u32 = (1 << 22) - 1;
/// The most words in a function.
const MAX_WORDS: usize = 1 << 26;
/// The most edges that fit into one phi.
const MAX_MERGED_EDGES: usize = 32_766;

/// What the module is for.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub host: &'a HostProfile,
    pub placement: Placement,
    pub packed: bool,
    /// How many waves a subgroup runs. It divides their number.
    pub waves_per_subgroup: u32,
    /// The planned address of the entry point.
    pub entry: Value,
    pub indirect: bool,
    pub layout: &'a Layout,
    /// The source text, if the module is to name guest pcs.
    pub listing: Option<&'a Listing>,
    pub budget: Option<&'a Budget>,
    pub attributes: &'a [VertexAttribute],
    pub stage_options: Option<&'a StageOptions>,
    pub task: Option<Task>,
    /// A bit for each parameter that a mesh shader before this one gives its primitives.
    pub per_primitive: u32,
}

/// A value in the module. An id of 0 is none.
#[derive(Clone, Copy, Default)]
struct Emitted {
    id: Id,
    scalar: Scalar,
    /// The same bits as the other kind of number.
    cast: Id,
}

struct Emitter<'a, 'p> {
    ir: &'a Ir,
    program: &'a Program,
    module: Module,
    memory: Memory<'a>,
    plan: &'a mut PlanBuilder<'p>,
    packed: bool,
    waves_per_subgroup: u32,
    entry: Value,
    meter: Option<Meter<'a>>,
    tested: &'a Table<Block, bool>,
    emitted: Table<Value, Emitted>,
    /// The values whose parameter load or cast lies in an open scope, once for each.
    cached: Vec<Value>,
    /// Loads of parameters that go before the guest's code. Lavapipe crashes on one in a loop that no invocation is in.
    early_loads: Option<Vec<u32>>,
    parameters: Parameters,
    ports: Ports,
    floats: Floats,
    /// The guest's group id, where shared memory is spilled.
    group: Option<[Id; 3]>,
    /// The variable that counts rendezvous, if waves may pause.
    rendezvous_count: Option<Id>,
    /// Where the draw's words start among the parameters, and a bit for each that is there.
    draw_words: (u32, u32),
    exports: Exports,
}

/// What a module leaves undone. [`Report`](crate::shader::Report) has each field's meaning.
pub(crate) struct Shortfalls {
    pub host_denormals: bool,
    pub unreported_faults: bool,
}

/// Gives the module, its interface, and what it leaves undone.
pub(crate) fn emit(
    ir: &Ir,
    program: &Program,
    plan: &mut PlanBuilder<'_>,
    Target {
        host,
        placement,
        packed,
        waves_per_subgroup,
        entry,
        indirect,
        budget,
        layout,
        listing,
        attributes,
        stage_options,
        task,
        per_primitive,
    }: Target<'_>,
) -> Result<(Vec<u32>, Interface, Shortfalls), Cause> {
    let structure = structure(ir, program)?;
    let mut module = Module::new(host);
    let slots = if packed { ir.shape().wave.div_ceil(host.subgroup_size) } else { 1 };
    let private_bytes = (slots * waves_per_subgroup - 1) * private_stride(ir.shape()) + ir.shape().private_bytes;
    let spilled = placement.shared.filter(|shared| shared.spilled);
    let outputs = group::outputs_of(ir, &program.live, host);
    let mesh = outputs.as_ref().filter(|outputs| outputs.state.is_mesh);
    if mesh.is_some() && ir.keeps_launch_order {
        return Err(Cause::Host("its mesh shaders cannot take turns".into()));
    }
    mesh.map_or(Ok(()), |mesh| group::check_mesh(mesh, &placement, host))?;
    let group_words = if spilled.is_some() || ir.keeps_launch_order {
        SPILL_WORDS
    } else {
        axes_read(ir, program).max(outputs.is_some().into())
    };
    let draw_words = task.map_or(0, |_| draw_words(ir, program, outputs.as_ref()));
    plan.reserve(group_words + draw_words.count_ones());
    let push_room = layout.push_room(group_words + draw_words.count_ones())?;
    if task.is_some() && push_room.1 == 0 {
        return Err(Cause::Forced("the layout has too few push constants for a module of groups".into()));
    }
    let mut emitter = Emitter {
        ir,
        program,
        parameters: Parameters::new(&mut module, push_room),
        module,
        memory: Memory::new(host, layout, placement, private_bytes, slots * private_stride(ir.shape())),
        plan,
        packed,
        waves_per_subgroup,
        entry,
        meter: budget.map(|budget| Meter::new(budget, ir, program)),
        tested: &structure.tested,
        emitted: Table::filled(Emitted::default(), ir.len()),
        cached: Vec::with_capacity(64),
        early_loads: None,
        ports: Ports::new(ir, program, host, attributes.to_vec(), stage_options)?,
        floats: Floats::new(ir, program, host),
        group: None,
        rendezvous_count: None,
        draw_words: (group_words, draw_words),
        exports: Exports::default(),
    };
    emitter.ports.per_primitive = per_primitive;
    emitter.memory.ending = Ending::new(ir, program, host.pixel_quads, budget.is_some());
    // A pool with one worker keeps the order of the groups.
    let slice_bytes = spilled.map(|shared| shared.bytes).or(ir.keeps_launch_order.then_some(1));
    let pooled = indirect || ir.keeps_launch_order;
    let spill = slice_bytes.map(|bytes| Spill { slice_bytes: bytes.next_multiple_of(16), pooled });
    let mut main = emitter.guest_function(&structure.statements, spill, listing)?;
    if let Some(outputs) = &outputs {
        main = emitter.hand_on(main, spill, outputs);
    }
    if spill.is_some() && pooled {
        main = emitter.pool(main);
    }
    let main = emitter.entry_point(main);
    let main = emitter.stage_entry_point(main);
    let push_constants = emitter.parameters.declare(&mut emitter.module, &mut emitter.memory, emitter.plan)?;

    let paged_writes = emitter.memory.has_paged_writes();
    let Emitter { mut module, ports, floats, memory: Memory { mut bindings, has_dropped_faults, .. }, .. } = emitter;
    let size = if packed {
        [ir.shape().waves() / waves_per_subgroup * host.subgroup_size, 1, 1]
    } else {
        ir.shape().workgroup
    };
    let reports = bindings.iter().any(|binding| matches!(binding.kind, BindingKind::Faults | BindingKind::Misses));
    let (model, own_modes, stage) = match mesh {
        Some(mesh) => (ExecutionModel::MeshEXT, group::mesh_modes(mesh), StageInterface::Mesh(mesh.clone())),
        None => ports.finish(&module, ir.stage(), host, reports)?,
    };
    let mut modes = Vec::from_iter(own_modes.iter().map(|(mode, literal)| (*mode, literal.as_slice())));
    if ir.stage().picks_invocations() {
        modes.push((ExecutionMode::LocalSize, &size[..]));
    }
    // Without one of these, the invocations of a wave or a quad need not meet again after a branch.
    let shares_work =
        packed || ir.stage().has_quads() && (ir.is_partial() || module.has(Capability::GroupNonUniformQuad));
    if shares_work && host.pixel_subgroup_size != 0 {
        modes.push((ExecutionMode::MaximallyReconvergesKHR, &[]));
    } else if shares_work && host.uniform_control_flow {
        modes.push((ExecutionMode::SubgroupUniformControlFlowKHR, &[]));
    }
    let writes = placement.writes_buffers
        || placement.writes_images
        || bindings.iter().any(|binding| binding.kind == BindingKind::Faults);
    if writes && !io::can_store(ir.stage(), host) {
        return Err(Cause::Host("this stage cannot write memory there, or report a fault".into()));
    }
    modes.extend(floats.declare(&mut module, host));
    module.legalise(host, (model, main), packed);
    host::sort(&mut bindings)?;
    Ok((
        module.finish((model, main), &modes),
        Interface {
            bindings,
            extents: Vec::new(),
            heap: placement.heap,
            push_constants,
            subgroup_size: (packed && !host.varying_subgroups).then_some(host.subgroup_size),
            spill,
            first_group_words: (!ir.stage().is_drawn() && !spill.is_some_and(|spill| spill.pooled))
                .then_some(group_words),
            paged_writes,
            locks_atomics: placement.locks_buffers,
            stage,
            step: task.map(|task| Box::new(Step { task, words: draw_words, first_word: group_words, outputs })),
        },
        Shortfalls { host_denormals: floats.is_over_limit(), unreported_faults: has_dropped_faults },
    ))
}

/// A bit for each of a draw's words that a shader needs.
fn draw_words(ir: &Ir, program: &Program, outputs: Option<&GroupOutputs>) -> u32 {
    let read = program.live.non_arithmetic().filter_map(|value| match ir[value].kind {
        Kind::Input(Input::Draw(word)) => Some(word),
        _ => None,
    });
    let buffers = [DrawWord::OutIndices, DrawWord::OutVertices, DrawWord::OutPrimitives];
    let buffers = outputs.filter(|outputs| !outputs.state.is_mesh).into_iter().flat_map(|_| buffers);
    read.chain(buffers).fold(0, |words, word| words | 1 << word as u32)
}

/// How many of its workgroup's ids a shader needs, from x on.
fn axes_read(ir: &Ir, program: &Program) -> u32 {
    let axes = program.live.non_arithmetic().filter_map(|value| match ir[value].kind {
        Kind::Input(Input::GroupId(axis)) => Some(u32::from(axis) + 1),
        _ => None,
    });
    axes.max().unwrap_or(0)
}

impl Emitter<'_, '_> {
    fn check_size(&self) -> Result<(), Cause> {
        // The margin is for what is declared after the last statement.
        match (self.module.bound() > MAX_IDS - 1024, self.module.code.len() > MAX_WORDS) {
            (true, _) => Err(Cause::Limit { what: "SPIR-V ids", limit: MAX_IDS.into() }),
            (_, true) => Err(Cause::Limit { what: "SPIR-V words", limit: MAX_WORDS as u64 }),
            _ => Ok(()),
        }
    }

    /// The function that runs one guest workgroup. In a pool it takes the group's id.
    fn guest_function(
        &mut self,
        statements: &[Statement],
        spill: Option<Spill>,
        listing: Option<&Listing>,
    ) -> Result<Id, Cause> {
        let (void, word) = (self.module.shared_type(Spv::TypeVoid, &[]), self.module.scalar(Scalar::U32));
        let pooled = spill.is_some_and(|spill| spill.pooled);
        let (suspended, function, group) = self.module.open_function(void, &[word; 3][..if pooled { 3 } else { 0 }]);
        self.module.code.reserve(8 * self.program.live.span().len());
        self.find_slice(spill, group);
        self.start_budget(pooled);
        self.clear_hidden_words();
        self.start_rounds();
        self.module.marks = listing.map(|_| Vec::new());
        let start = self.module.code.len();
        self.early_loads = self.memory.host.speculates_uniform_loads.then(Vec::new);
        self.statements(statements)?;
        listing.into_iter().for_each(|listing| self.module.add_lines(listing));
        self.module.code.splice(start..start, self.early_loads.take().unwrap_or_default());
        self.module.close_function(suspended);
        Ok(function)
    }

    /// Starts a function of a shader whose shared memory may be spilled. In a pool, `group` is its parameters.
    fn find_slice(&mut self, spill: Option<Spill>, group: Vec<Id>) {
        if let Some(spill) = spill {
            let [ids, counts] =
                [BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups].map(|built_in| self.components(built_in));
            let slice = [1, 0].into_iter().fold(ids[2], |slice, axis| {
                let scaled = self.module.op(Spv::IMul, Scalar::U32, &[slice, counts[axis]]);
                self.module.op(Spv::IAdd, Scalar::U32, &[scaled, ids[axis]])
            });
            self.memory.slice = self.module.op_with(Spv::IMul, Scalar::U32, slice, spill.slice_bytes.into());
            self.group = Some(group.try_into().unwrap_or_else(|_| {
                let first = self.spill_words();
                [0, 1, 2].map(|axis| self.module.op(Spv::IAdd, Scalar::U32, &[first[axis], ids[axis]]))
            }));
        }
    }

    fn components(&mut self, built_in: BuiltIn) -> [Id; 3] {
        [0, 1, 2].map(|axis| self.memory.built_in(&mut self.module, built_in, Some(axis)))
    }

    /// Loads the parameters through which the host steers a spilled shader.
    fn spill_words(&mut self) -> [Id; SPILL_WORDS as usize] {
        [0, 1, 2].map(|slot| self.parameters.load(&mut self.module, slot))
    }

    fn clear_hidden_words(&mut self) {
        let Placement { lock, ended_waves, pauses, first_vote, votes, .. } = self.memory.placement;
        let is_there = |word: &u32| self.memory.placement.shared.is_some_and(|shared| 4 * word < shared.bytes);
        let reserved = Vec::from_iter(self.ir.reserved_words().filter(is_there));
        if lock.or(ended_waves).is_none() && votes == 0 && reserved.is_empty() {
            return;
        }
        let index = self.memory.built_in(&mut self.module, BuiltIn::LocalInvocationIndex, None);
        let (is_first, zero) = (self.module.compare(Spv::IEqual, Scalar::U32, index, 0), self.module.word(0));
        self.module.when(Some(is_first), |module| {
            let ended_waves_words = ended_waves.into_iter().flat_map(|first| first..first + if pauses { 3 } else { 1 });
            for word in lock.into_iter().chain(ended_waves_words).chain(first_vote..first_vote + votes).chain(reserved)
            {
                let pointer = self.memory.word_at(module, self.memory.storage(Place::Shared), word);
                relaxed(module, Spv::AtomicExchange, pointer, &[zero]);
            }
        });
        self.memory.barrier(&mut self.module, Some(Scope::Workgroup), Scope::Workgroup);
    }

    /// An entry point whose workgroups take the guest's in turn.
    fn pool(&mut self, guest: Id) -> Id {
        use Scalar::{Bool, U32, U64};
        let void = self.module.shared_type(Spv::TypeVoid, &[]);
        let (suspended, main, _) = self.module.open_function(void, &[]);
        let [first_count, ..] = self.spill_words();
        let [[own, ..], [workers, ..]] =
            [BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups].map(|built_in| self.components(built_in));
        let (module, memory) = (&mut self.module, &mut self.memory);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let index = module.op_with(Spv::IAdd, U32, first_count, axis);
            let count = memory.element(module, Storage::Buffer(BindingKind::GroupCounts), WORD, index);
            module.op(Spv::Load, U32, &[count.id])
        });
        let [own, workers, x, y, z] = [own, workers, x, y, z].map(|word| module.op(Spv::UConvert, U64, &[word]));
        let plane = module.op(Spv::IMul, U64, &[x, y]);
        let total = module.op(Spv::IMul, U64, &[plane, z]);
        let (mut has_work, mut workers, long) =
            (module.op(Spv::ULessThan, Bool, &[own, total]), workers, module.scalar(U64));
        if self.ir.keeps_launch_order {
            let one = module.word(1);
            workers = module.op(Spv::UConvert, U64, &[one]);
            let is_first = module.op(Spv::ULessThan, Bool, &[own, workers]);
            has_work = module.op(Spv::LogicalAnd, Bool, &[has_work, is_first]);
        }
        module.when(Some(has_work), |module| {
            module.repeat([(long, own)], |module, [number]| {
                let row = module.op(Spv::UDiv, U64, &[number, x]);
                let group = [(Spv::UMod, number, x), (Spv::UMod, row, y), (Spv::UDiv, row, y)].map(|(op, a, b)| {
                    let id = module.op(op, U64, &[a, b]);
                    module.op(Spv::UConvert, U32, &[id])
                });
                module.typed(Spv::FunctionCall, void, &[guest, group[0], group[1], group[2]]);
                memory.barrier(module, Some(Scope::Workgroup), Scope::Workgroup);
                let next = module.op(Spv::IAdd, U64, &[number, workers]);
                let (has_more, has_budget) =
                    (module.op(Spv::ULessThan, Bool, &[next, total]), memory.has_left(module, Counter::Together));
                (
                    [next],
                    has_budget.map_or(has_more, |has_budget| module.op(Spv::LogicalAnd, Bool, &[has_more, has_budget])),
                )
            });
        });
        module.statement(Spv::Return, &[]);
        module.close_function(suspended);
        main
    }
}
