//! Draws in the emulator's own render pass, which has no attachment: the shaders' stores show what ran.

use wavelift::rdna2::{PixelInput, PixelLaunch, VertexLaunch};
use wavelift::vulkan::{DrawCall, GraphicsPipeline};
use wavelift::{FaultKind, Guest, Layout, Shader};

use super::*;
use crate::draws::WHOLE;
use crate::harness::{assert_mentions, pointer};

const PIXEL: u64 = CODE + 0x800;

fn translate(emulator: &Emulator, launch: &dyn Guest, entry: u64, data: &[u32], layout: Layout) -> Shader {
    let (dispatch, options) = (Dispatch::new(entry, data, &emulator.memory), Options::default().track_writes(true));
    wavelift::translate(launch, &dispatch, emulator.device.profile(), &options.layout(layout)).unwrap()
}

#[test]
fn draws_are_recorded_inside_a_render_pass_with_their_feedback() {
    require!(Llvm, Vulkan);
    for requirements in [requirements(), requirements().without_push_descriptors()] {
        let counts = "v_mov_b32 v8, 0\n v_mov_b32 v9, 1\n v_lshlrev_b32 v10, v0, v9\n global_atomic_or v8, v10, s[0:1]";
        let mut emulator = Emulator::new(requirements, &format!("{counts}\n{}", WHOLE.replace(" s0", " 0")));
        emulator.memory.write(PIXEL, &assemble(Wave::Wave64, SCATTER));
        emulator.map(A, 1, 1);
        emulator.map(B, 2, 4);
        emulator.memory.write(A + 16, &[pointer(B + 4), pointer(B + 2 * PAGE), pointer(B + 8 * PAGE)].concat());
        let (own, theirs) = (pointer(A), user_data(A + 16, 24, 7));
        let vertex = VertexLaunch::builder(Wave::Wave64).user_data(2).build().unwrap();
        let pixel =
            PixelLaunch::builder(Wave::Wave64).user_data(5).inputs(&[PixelInput::FixedPosition]).build().unwrap();
        let vertex = translate(&emulator, &vertex, CODE, &own, Layout::vertex());
        let [pixel, clashing] =
            [Layout::pixel(), Layout::default()].map(|it| translate(&emulator, &pixel, PIXEL, &theirs, it));
        let evaluate =
            |shader: &Shader, entry, data| shader.plan().evaluate(&Dispatch::new(entry, data, &emulator.memory));
        let (first, second) = (evaluate(&vertex, CODE, &own[..]).unwrap(), evaluate(&pixel, PIXEL, &theirs).unwrap());

        let (raw, commands, area) =
            (emulator.gpu.device.clone(), emulator.commands, vk::Extent2D { width: 3, height: 1 });
        // SAFETY: each structure is valid, and the pass and the frame are kept until the commands have run.
        let feedback = unsafe {
            let subpasses = [vk::SubpassDescription::default()];
            let pass =
                raw.create_render_pass(&vk::RenderPassCreateInfo::default().subpasses(&subpasses), None).unwrap();
            let info = vk::FramebufferCreateInfo::default().render_pass(pass).width(3).height(1).layers(1);
            let framebuffer = raw.create_framebuffer(&info, None).unwrap();
            let assembly =
                vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
            let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
            let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
            let samples =
                vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
            let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
            let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
            let info = vk::GraphicsPipelineCreateInfo::default().render_pass(pass).dynamic_state(&dynamic);
            let info = info.input_assembly_state(&assembly).viewport_state(&viewport);
            let info = info.rasterization_state(&raster).multisample_state(&samples);
            let compile = |vertex, pixel| GraphicsPipeline::new(&emulator.device, vertex, Some(pixel), info);
            assert_mentions(compile(&vertex, &clashing).err().unwrap(), &["both shaders use", "Layout::pixel()"]);
            assert_mentions(compile(&pixel, &vertex).err().unwrap(), &["takes a vertex shader", "[pixel, vertex]"]);
            assert_mentions(Pipeline::new(&emulator.device, &vertex).err().unwrap(), &["GraphicsPipeline"]);
            let pipeline = compile(&vertex, &pixel).unwrap();

            let begin = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer);
            raw.cmd_begin_render_pass(commands, &begin.render_area(area.into()), vk::SubpassContents::INLINE);
            raw.cmd_set_viewport(commands, 0, &[vk::Viewport::default().width(3.0).height(1.0)]);
            raw.cmd_set_scissor(commands, 0, &[area.width(2).into()]);
            let (Emulator { recorder, memory, .. }, call) = (&mut emulator, DrawCall::new(3));
            assert_mentions(
                recorder.draw(commands, &pipeline, &first, None, &call, memory).unwrap_err(),
                &["has 2 stages", "given for 1"],
            );
            assert_eq!(recorder.draw(commands, &pipeline, &first, Some(&second), &call, memory), Ok(0));
            raw.cmd_set_scissor(
                commands,
                0,
                &[vk::Rect2D { offset: vk::Offset2D { x: 2, y: 0 }, extent: area.width(1) }],
            );
            assert_eq!(recorder.bind_draw(commands, &pipeline, &first, Some(&second), memory), Ok(1));
            raw.cmd_draw(commands, 3, 1, 0, 0);
            raw.cmd_end_render_pass(commands);
            drop(pipeline);
            let feedback = emulator.finish();
            raw.destroy_framebuffer(framebuffer, None);
            raw.destroy_render_pass(pass, None);
            feedback
        };
        assert_eq!([A, B + 4, B + 2 * PAGE].map(|address| emulator.words(address, 1)[0]), [7; 3]);
        assert_eq!(feedback.written, [B..B + PAGE, B + 2 * PAGE..B + 3 * PAGE]);
        let faults = feedback.faults.iter().map(|fault| (fault.dispatch, fault.is_pixel, fault.entry, fault.kind()));
        assert_eq!(Vec::from_iter(faults), [(1, true, PIXEL, Some(FaultKind::Unmapped))]);
    }
}
