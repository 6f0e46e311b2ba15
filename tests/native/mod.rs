//! Runs modules that a shader compiler made on guest memory, as the baseline for translated ones.
//!
//! The tests and the benchmarks both include this module. It is plain Vulkan inside [`Batch::record`], which orders and
//! times its commands as it does a translated shader's.
#![allow(unsafe_code)]

mod program;

use std::ops::Range;
use std::sync::Arc;

use wavelift::heap::HeapKey;
use wavelift::vulkan::ash::{ext, vk};
use wavelift::vulkan::{Batch, Device, DrawCall, DrawState, Error, Indices, Pass};

pub use self::program::NativeBinding;
use self::program::{Program, buffer, called};

/// A compute module with what its bindings and its push constants are given.
pub struct NativePipeline(Arc<Program>);

impl NativePipeline {
    /// Compiles a valid module. Its bindings in set 0 are storage buffers from 0 upward, and then images and samplers.
    pub fn new(
        device: &Device,
        spirv: &[u32],
        buffers: Vec<Range<u64>>,
        textures: &[HeapKey],
        constants: Vec<u32>,
    ) -> Result<Self, Error> {
        let textures = textures.iter().copied().map(NativeBinding::Texture);
        let held = buffers.into_iter().map(NativeBinding::Storage).chain(textures);
        let bindings = held.zip(0..).map(|(held, binding)| (0, binding, held)).collect();
        Self::with_inputs(device, spirv, NativeInputs { bindings, constants, ..NativeInputs::default() })
    }

    /// The same with any bindings.
    pub fn with_inputs(device: &Device, spirv: &[u32], inputs: NativeInputs) -> Result<Self, Error> {
        let modules = [(vk::ShaderStageFlags::COMPUTE, spirv)];
        let program = Program::new(device, &modules, inputs.bindings, inputs.constants, |layout, stages| {
            let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout);
            // SAFETY: the module is valid, and the layout covers it.
            let created = unsafe { device.raw().create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
            called("vkCreateComputePipelines", created.map_err(|(_, result)| result)).map(|pipelines| pipelines[0])
        })?;
        Ok(Self(program))
    }

    /// Records a dispatch, whose counts are within the device's limits.
    pub fn dispatch(&self, batch: &mut Batch<'_>, [x, y, z]: [u32; 3]) -> Result<(), Error> {
        self.0.record(batch, None, |device, commands, _| {
            // SAFETY: the buffer is recording, and the program is bound.
            unsafe { device.cmd_dispatch(commands, x, y, z) };
            Ok(())
        })
    }
}

/// A vertex attribute of a native draw.
#[derive(Clone, Debug)]
pub struct NativeAttribute {
    pub location: u32,
    pub format: vk::Format,
    /// The guest memory that holds it, from its first element on.
    pub bytes: Range<u64>,
    pub stride: u32,
    pub per_instance: bool,
}

/// What native modules are given.
#[derive(Clone, Debug, Default)]
pub struct NativeInputs {
    /// Each descriptor, after its set and its binding. Several with the same two make an array.
    pub bindings: Vec<(u32, u32, NativeBinding)>,
    pub attributes: Vec<NativeAttribute>,
    /// The push constants of every stage.
    pub constants: Vec<u32>,
}

/// The modules of a graphics pipeline, with their targets and their inputs.
pub struct NativeDraw {
    program: Arc<Program>,
    pass: Pass,
    attributes: Vec<NativeAttribute>,
}

impl NativeDraw {
    /// Compiles valid modules, which suit each other, the targets and the inputs.
    pub fn new(
        pass: &Pass,
        vertex: &[u32],
        pixel: Option<&[u32]>,
        state: &DrawState,
        inputs: NativeInputs,
    ) -> Result<Self, Error> {
        let stages = [vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT];
        Self::of_stages(pass, &Vec::from_iter(stages.into_iter().zip([vertex].into_iter().chain(pixel))), state, inputs)
    }

    /// The same for any stages that the device has.
    pub fn of_stages(
        pass: &Pass,
        modules: &[(vk::ShaderStageFlags, &[u32])],
        state: &DrawState,
        NativeInputs { bindings, attributes, constants }: NativeInputs,
    ) -> Result<Self, Error> {
        let (device, mut buffers, mut inputs) = (pass.device(), Vec::new(), Vec::new());
        for (&NativeAttribute { location, format, stride, per_instance, .. }, binding) in attributes.iter().zip(0..) {
            let input_rate = if per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
            buffers.push(vk::VertexInputBindingDescription { binding, stride, input_rate });
            inputs.push(vk::VertexInputAttributeDescription { location, binding, format, offset: 0 });
        }
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let input = input.vertex_binding_descriptions(&buffers).vertex_attribute_descriptions(&inputs);
        let program = Program::new(device, modules, bindings, constants, |layout, stages| {
            state.describe(pass, |info| {
                let info = [info.stages(stages).vertex_input_state(&input).layout(layout)];
                // SAFETY: the state was checked against the pass and the device, and the layout covers the modules.
                let created = unsafe { device.raw().create_graphics_pipelines(vk::PipelineCache::null(), &info, None) };
                called("vkCreateGraphicsPipelines", created.map_err(|(_, result)| result)).map(|pipelines| pipelines[0])
            })
        })?;
        Ok(Self { program, pass: pass.clone(), attributes })
    }

    /// Records the workgroups of a mesh pipeline, whose counts are within the device's limits.
    #[allow(dead_code, reason = "only the benchmarks have mesh pipelines")]
    pub fn draw_mesh(&self, batch: &mut Batch<'_>, [x, y, z]: [u32; 3]) -> Result<(), Error> {
        self.program.record(batch, Some(&self.pass), |device, commands, _| {
            let functions = ext::mesh_shader::Device::new(self.pass.device().instance(), device);
            // SAFETY: the buffer is recording in the pass, and a mesh pipeline is bound.
            unsafe { functions.cmd_draw_mesh_tasks(commands, x, y, z) };
            Ok(())
        })
    }

    /// Records a draw, whose indices are aligned.
    pub fn draw(&self, batch: &mut Batch<'_>, call: &DrawCall) -> Result<(), Error> {
        let DrawCall { count, instances, first, first_instance, vertex_offset, indices, .. } = *call;
        self.program.record(batch, Some(&self.pass), |device, commands, memory| {
            for (attribute, number) in self.attributes.iter().zip(0..) {
                let vertices = buffer(memory, &attribute.bytes)?;
                // SAFETY: the buffer is recording, and guest memory's buffers can hold vertices.
                unsafe { device.cmd_bind_vertex_buffers(commands, number, &[vertices.buffer], &[vertices.offset]) };
            }
            let (address, bytes, ty) = match indices {
                Some(Indices::U16(address)) => (address, 2, vk::IndexType::UINT16),
                Some(Indices::U32(address)) => (address, 4, vk::IndexType::UINT32),
                Some(other) => return Err(Error::Unsupported(format!("a native draw cannot take {other:?}"))),
                None => {
                    // SAFETY: the buffer is recording in the pass, and all that the draw uses is bound.
                    unsafe { device.cmd_draw(commands, count, instances, first, first_instance) };
                    return Ok(());
                }
            };
            let indices = buffer(memory, &(address..address + u64::from(first + count) * bytes))?;
            // SAFETY: as above, and guest memory's buffers can hold indices.
            unsafe {
                device.cmd_bind_index_buffer(commands, indices.buffer, indices.offset, ty);
                device.cmd_draw_indexed(commands, count, instances, first, vertex_offset, first_instance);
            }
            Ok(())
        })
    }
}
