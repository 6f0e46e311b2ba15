//! Moves the texels of a block-linear image between its blocks and plain rows, within one buffer.
//!
//! A transfer would need a region for every 32 bytes, so a compute shader does it. A workgroup moves one GOB, and an
//! invocation 16 bytes. The shader's arithmetic is that of [`Gobs::offset`].

use std::ops::Range;

use ash::vk;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Error as BuildError, InsertPoint, Instruction, Operand};
use rspirv::spirv::{self, BuiltIn, Decoration, Op, StorageClass};

use crate::model::image::blocks::{GOB_HEIGHT, GOB_WIDTH, Gobs};
use crate::vulkan::buffer::Span;
use crate::vulkan::commands::Commands;
use crate::vulkan::error::During;
use crate::vulkan::object::Owned;
use crate::vulkan::{Device, Error};

/// The bytes that an invocation moves.
const UNIT: u32 = 16;
/// The push constants: the first unit of the blocks and of the rows, [`Gobs::block`], and 1 if the rows are the source.
const PARAMETERS: u32 = 5;
const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
const KIND: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;

/// One level of one layer, with where its blocks start in the buffer. Its rows follow them.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub gobs: Gobs,
    pub start: u64,
}

impl Move {
    fn bytes(&self) -> Range<u64> {
        self.start..self.start + 2 * self.gobs.bytes()
    }
}

/// The compute pipeline.
pub(super) struct Tiler {
    pipeline: Owned<vk::Pipeline>,
    layout: Owned<vk::PipelineLayout>,
    set_layout: Owned<vk::DescriptorSetLayout>,
}

impl Tiler {
    pub fn new(device: &Device) -> Result<Self, Error> {
        let raw = device.raw();
        let bindings =
            [vk::DescriptorSetLayoutBinding::default().descriptor_type(KIND).descriptor_count(1).stage_flags(STAGE)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: every device has one storage buffer.
        let created = unsafe { raw.create_descriptor_set_layout(&info, None) };
        let set_layout = device.own(created, "vkCreateDescriptorSetLayout")?;
        let (sets, ranges) =
            ([*set_layout], [vk::PushConstantRange::default().stage_flags(STAGE).size(4 * PARAMETERS)]);
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
        // SAFETY: every device has this many push constants.
        let layout = device.own(unsafe { raw.create_pipeline_layout(&info, None) }, "vkCreatePipelineLayout")?;
        let code = module().expect("the builder has a block open for each instruction");
        // SAFETY: the module is valid, and needs no feature.
        let created = unsafe { raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None) };
        let module = device.own(created, "vkCreateShaderModule")?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(*module).name(c"main");
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(*layout);
        // SAFETY: the layout covers all that the module declares.
        let created = unsafe { raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        let created = created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result);
        Ok(Self { pipeline: device.own(created, "vkCreateComputePipelines")?, layout, set_layout })
    }

    /// Describes a buffer to the pipeline, in as many windows as its moves need. They are in the buffer's order.
    pub fn bind(&self, device: &Device, buffer: Span, moves: &[Move]) -> Result<TiledBuffer, Error> {
        let most = u64::from(device.shared.adapter.limits.max_storage_buffer_range);
        let mut windows: Vec<Range<u64>> = Vec::new();
        for Range { start, end } in moves.iter().map(Move::bytes) {
            match windows.last_mut() {
                Some(window) if end - window.start <= most => window.end = end,
                _ if end - start <= most => windows.push(start..end),
                _ => {
                    let cause =
                        format!("a level of a block-linear image has at most {} bytes on this device", most / 2);
                    return Err(Error::Image { offset: None, cause });
                }
            }
        }
        let (raw, count) = (device.raw(), windows.len() as u32);
        let sizes = [vk::DescriptorPoolSize { ty: KIND, descriptor_count: count }];
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes);
        // SAFETY: no caller has no moves.
        let pool = device.own(unsafe { raw.create_descriptor_pool(&info, None) }, "vkCreateDescriptorPool")?;
        let layouts = vec![*self.set_layout; windows.len()];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(*pool).set_layouts(&layouts);
        // SAFETY: the pool is new, and has room for the sets.
        let sets = unsafe { raw.allocate_descriptor_sets(&info) }.during("vkAllocateDescriptorSets")?;
        for (window, &set) in windows.iter().zip(&sets) {
            let buffers = [buffer.part(window.start, window.end - window.start).0];
            let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(KIND).buffer_info(&buffers);
            // SAFETY: nothing uses the set yet. The window is within the device's limit, and a GOB is aligned for any device.
            unsafe { raw.update_descriptor_sets(&[write], &[]) };
        }
        Ok(TiledBuffer { windows: windows.iter().map(|window| window.start).zip(sets).collect(), _pool: pool })
    }

    /// Records some of a buffer's moves. The caller keeps `buffer` and its memory until they have run.
    pub fn record(&self, commands: Commands<'_>, buffer: &TiledBuffer, moves: &[Move], to_blocks: bool) {
        let (raw, point) = (&commands.device.raw, vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the command buffer is recording.
        unsafe { raw.cmd_bind_pipeline(commands.buffer, point, *self.pipeline) };
        for &Move { gobs, start } in moves {
            let (first, set) = buffer.windows[buffer.windows.partition_point(|window| window.0 <= start) - 1];
            let [blocks, rows] =
                [start, start + gobs.bytes()].map(|offset| ((offset - first) / u64::from(UNIT)) as u32);
            let words: [u32; PARAMETERS as usize] = [blocks, rows, gobs.block[0], gobs.block[1], to_blocks.into()];
            // SAFETY: the set has the layout, whose range holds the words.
            unsafe {
                raw.cmd_bind_descriptor_sets(commands.buffer, point, *self.layout, 0, &[set], &[]);
                raw.cmd_push_constants(commands.buffer, *self.layout, STAGE, 0, bytemuck::cast_slice(&words));
            }
            // The device has an image of this size, whose GOBs are fewer than any limit on a grid.
            commands.dispatch(gobs.counts);
        }
    }
}

/// The descriptor sets of one buffer.
pub(super) struct TiledBuffer {
    /// Where each starts in it.
    windows: Vec<(u64, vk::DescriptorSet)>,
    _pool: Owned<vk::DescriptorPool>,
}

fn module() -> Result<Vec<u32>, BuildError> {
    let (mut builder, literal) = (Builder::new(), |word| [Operand::LiteralBit32(word)]);
    builder.set_version(1, 3);
    builder.capability(spirv::Capability::Shader);
    builder.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let (void, word) = (builder.type_void(), builder.type_int(32, 0));
    let (triple, unit) = (builder.type_vector(word, 3), builder.type_vector(word, UNIT / 4));
    let constants = [0, 1, 2, 3, 4, 5, 6].map(|number| builder.constant_bit32(word, number));
    let [zero, one, two, three, four, five, six] = constants;

    let units = builder.type_runtime_array(unit);
    builder.decorate(units, Decoration::ArrayStride, literal(UNIT));
    let blocks =
        [(StorageClass::StorageBuffer, &[units][..]), (StorageClass::PushConstant, &[word; PARAMETERS as usize])];
    let [buffer, pushed] = blocks.map(|(class, members)| {
        let block = builder.type_struct(members.iter().copied());
        builder.decorate(block, Decoration::Block, []);
        (0..members.len() as u32)
            .for_each(|it| builder.member_decorate(block, it, Decoration::Offset, literal(4 * it)));
        let pointer = builder.type_pointer(None, class, block);
        builder.variable(pointer, None, class, None)
    });
    builder.decorate(buffer, Decoration::DescriptorSet, literal(0));
    builder.decorate(buffer, Decoration::Binding, literal(0));
    let inputs = [BuiltIn::GlobalInvocationId, BuiltIn::NumWorkgroups].map(|built_in| {
        let pointer = builder.type_pointer(None, StorageClass::Input, triple);
        let variable = builder.variable(pointer, None, StorageClass::Input, None);
        builder.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(built_in)]);
        variable
    });
    let pushed_word = builder.type_pointer(None, StorageClass::PushConstant, word);
    let stored_unit = builder.type_pointer(None, StorageClass::StorageBuffer, unit);

    let signature = builder.type_function(void, []);
    let main = builder.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    builder.entry_point(spirv::ExecutionModel::GLCompute, main, "main", inputs);
    builder.execution_mode(main, spirv::ExecutionMode::LocalSize, [GOB_WIDTH / UNIT, GOB_HEIGHT, 1]);
    builder.begin_block(None)?;
    let (mut axes, mut parameters) = ([[0; 3]; 2], [0; PARAMETERS as usize]);
    for (axes, input) in axes.iter_mut().zip(inputs) {
        let vector = builder.load(triple, None, input, None, [])?;
        for (axis, index) in axes.iter_mut().zip(0..) {
            *axis = builder.composite_extract(word, None, vector, [index])?;
        }
    }
    for (parameter, index) in parameters.iter_mut().zip(constants) {
        let pointer = builder.access_chain(pushed_word, None, pushed, [index])?;
        *parameter = builder.load(word, None, pointer, None, [])?;
    }
    let ([[x, y, z], [across, down, _]], [blocks, rows, height, depth, to_blocks]) = (axes, parameters);

    // Each call works out an expression in postfix form.
    #[derive(Clone, Copy)]
    enum Term {
        Id(u32),
        Do(Op),
    }
    use Term::{Do, Id};
    let [add, mul, and, xor, shl, shr] =
        [Op::IAdd, Op::IMul, Op::BitwiseAnd, Op::BitwiseXor, Op::ShiftLeftLogical, Op::ShiftRightLogical].map(Do);
    let mut evaluate = |terms: &[Term]| {
        let mut stack = Vec::new();
        for &term in terms {
            let id = match term {
                Id(id) => id,
                Do(op) => {
                    let (id, operands) = (builder.id(), stack.drain(stack.len() - 2..).map(Operand::IdRef).collect());
                    builder
                        .insert_into_block(InsertPoint::End, Instruction::new(op, Some(word), Some(id), operands))?;
                    id
                }
            };
            stack.push(id);
        }
        Ok::<_, BuildError>(Id(stack[0]))
    };
    let [x, y, z, across, down, height, depth] = [x, y, z, across, down, height, depth].map(Id);
    let [one, two, three, four, five, six] = [one, two, three, four, five, six].map(Id);
    let row = evaluate(&[y, three, shr])?;
    let block =
        evaluate(&[z, depth, shr, down, height, shr, mul, row, height, shr, add, across, mul, x, two, shr, add])?;
    let column = evaluate(&[block, depth, shl, z, z, depth, shr, depth, shl, xor, add])?;
    let gob = evaluate(&[column, height, shl, row, row, height, shr, height, shl, xor, add])?;
    let within =
        evaluate(&[y, one, and, x, one, and, one, shl, add, y, six, and, one, shl, add, x, two, and, three, shl, add])?;
    let in_blocks = evaluate(&[gob, five, shl, within, add, Id(blocks), add])?;
    let in_rows = evaluate(&[z, down, mul, three, shl, y, add, across, mul, four, mul, x, add, Id(rows), add])?;
    let exchange = evaluate(&[in_blocks, in_rows, xor, Id(to_blocks), mul])?;
    let [Id(from), Id(to)] = [evaluate(&[in_blocks, exchange, xor])?, evaluate(&[in_rows, exchange, xor])?] else {
        unreachable!("an expression gives an id")
    };

    let source = builder.access_chain(stored_unit, None, buffer, [zero, from])?;
    let target = builder.access_chain(stored_unit, None, buffer, [zero, to])?;
    let bytes = builder.load(unit, None, source, None, [])?;
    builder.store(target, bytes, None, [])?;
    builder.ret()?;
    builder.end_function()?;
    Ok(builder.module().assemble())
}
