//! The same programs as vertex and pixel shaders. One vertex, or one quad, must do what the interpreter does for a
//! workgroup of that many lanes.

use wavelift::__private::runtime::interpreter::{Run, run_observed};
use wavelift::rdna2::{Launch, PixelLaunch, VertexLaunch};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Batch, DrawCall, DrawState, Memory, Pass, Target};
use wavelift::{AddressSpace, Dispatch, FloatMode, Guest, Layout, Options, WaveLowering};

use super::*;
use crate::harness::{assert_validation_is_clean, device, to_bytes, validate};

const CODE: [u64; 2] = [0x1000, 0x10_0000];
/// Gives all three kinds of launch the same registers.
const START: &str = "s_or_saveexec_b32 s26, -1; s_mov_b32 s27, exec_hi; s_mov_b32 exec_hi, -1
    v_mov_b32 v0, 0; v_mov_b32 v1, 0; v_mov_b32 v2, 0; v_mov_b32 v3, 0; s_mov_b32 exec_lo, s26; s_mov_b32 exec_hi, s27
    v_mbcnt_lo_u32_b32 v0, -1, 0; s_mov_b32 s26, 0; s_mov_b32 s27, 0\n";
const TRIANGLE: &str = "v_and_b32 v1, 1, v0; v_lshrrev_b32 v2, 1, v0; v_cvt_f32_u32 v1, v1; v_cvt_f32_u32 v2, v2
    v_fma_f32 v1, v1, 2.0, -1.0; v_fma_f32 v2, v2, 2.0, -1.0; v_mov_b32 v3, 1.0; exp pos0 v1, v2, v3, v3 done; s_endpgm";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    Vertex,
    Quad,
    Subgroup,
}

/// The memory after a draw.
fn draw(program: &Program, mut memory: AddressSpace, way: Way) -> Result<AddressSpace, wavelift::Error> {
    let (wave, arguments, mut host) = (program.wave(), &program.launch.user_data, device().profile().clone());
    host.pixel_subgroup_size *= u32::from(way == Way::Subgroup);
    let vertex =
        VertexLaunch::builder(wave).user_data(arguments.len()).scratch(SCRATCH_BYTES).point_size(1.0).build()?;
    let pixel = PixelLaunch::builder(wave).user_data(arguments.len()).scratch(SCRATCH_BYTES).inputs(&[]).build()?;
    memory.map(CODE[0], to_bytes(assemble(wave, &TRIANGLE.replace(';', "\n")))).unwrap();
    let entries = [CODE[usize::from(way == Way::Vertex)], CODE[1]];
    let mut on_device = Memory::new(&device(), memory.clone()).unwrap();
    let dispatches = entries.map(|entry| Dispatch::new(entry, arguments, &on_device));
    // A program that can tell how lanes are grouped must get the interpreter's grouping.
    let waves = if program.flavour == Flavour::Local { WaveLowering::Auto } else { WaveLowering::Packed };
    let options = Options::default().float(FloatMode::Strict).keep_ir(true).waves(waves);
    let stages: [(&dyn Guest, _); 2] = [(&vertex, Layout::vertex()), (&pixel, Layout::pixel())];
    let (mut shaders, mut bindings) = (Vec::new(), Vec::new());
    for ((guest, layout), dispatch) in stages.into_iter().zip(&dispatches).take(if way == Way::Vertex { 1 } else { 2 })
    {
        let shader = wavelift::translate(guest, dispatch, &host, &options.clone().layout(layout))?;
        validate(&shader, &host);
        bindings.push(shader.plan().evaluate(dispatch).unwrap());
        shaders.push(shader);
    }
    let (target, mut state) =
        (Target::new(&device(), vk::Format::D32_SFLOAT, [2, 2, 1], 1).unwrap(), DrawState::default());
    // A host may cut a triangle that leaves the viewport in two, and the quad with it.
    state.viewports = vec![vk::Viewport { width: 8.0, height: 8.0, max_depth: 1.0, ..Default::default() }];
    if way == Way::Vertex {
        state.topology = vk::PrimitiveTopology::POINT_LIST;
    }
    let pipeline = Pass::new(&[], Some(&target)).unwrap().pipeline(&shaders[0], shaders.get(1), &state).unwrap();
    let mut batch = Batch::new(&mut on_device).unwrap();
    batch
        .draw(&pipeline, &bindings[0], bindings.get(1), &DrawCall::new(if way == Way::Vertex { 1 } else { 3 }))
        .unwrap();
    let finished = batch.submit().unwrap();
    assert_validation_is_clean();
    let dispatches = entries.map(|entry| Dispatch::new(entry, arguments, &memory));
    finished[0].check(&vertex, &dispatches[0])?;
    finished[0].check_pixel(&pixel, &dispatches[1])?;
    Ok(on_device.download().unwrap().clone())
}

/// No program writes from a lane that has no invocation, or reads what such a lane loaded. So a refusal is a failure too.
#[test]
fn a_vertex_and_a_quad_agree_with_the_interpreter() {
    require!(Llvm, Vulkan);
    let (seeds, mut idle, mut failures) = (seeds(0, 45), 0, Vec::new());
    for seed in seeds.clone() {
        let way = [Way::Vertex, Way::Quad, Way::Subgroup][seed as usize % 3];
        let program = Program::without_lds(seed, if way == Way::Vertex { 1 } else { 4 });
        let (wave, launch, mut memory) = (program.wave(), &program.launch, AddressSpace::new());
        // A compute wave has its group's ids after the user data, where the others have a scratch offset.
        let ids: String = (0..2).map(|axis| format!("s_mov_b32 s{}, 0\n", launch.user_data.len() + axis)).collect();
        let text = ids + &START.replace(';', "\n") + &assembly(launch, &program.tree).0;
        memory.map(CODE[1], to_bytes(assemble(wave, &text))).unwrap();
        for region in &launch.regions {
            memory.map(region.address, to_bytes(region.words.iter().copied())).unwrap();
        }
        let compute = Launch::builder(wave, launch.workgroup).user_data(launch.user_data.len()).scratch(SCRATCH_BYTES);
        let (mut truth, guest) = (memory.clone(), compute.build().unwrap());
        let run =
            Run { guest: &guest, entry: CODE[1], arguments: &launch.user_data, groups: [1; 3], step_limit: STEP_LIMIT };
        run_observed(run, &mut truth, &mut vec![0; wavelift::PERSISTENT_BYTES as usize], None).unwrap();
        idle += usize::from(memory.iter().eq(truth.iter()));
        let problem = match draw(&program, memory, way) {
            Ok(found) => first_difference(&found, &truth).map(|address| format!("wrong at {address:#x}")),
            Err(error) => Some(error.to_string()),
        };
        if let Some(problem) = problem {
            let listing = if failures.is_empty() { &text[..] } else { "" };
            failures.push(format!("seed {seed}, {way:?}, {wave:?}: {problem}\n{listing}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    // A program may end before it writes, and then shows little.
    assert!(idle <= 1 + seeds.count() / 20, "{idle} programs wrote nothing");
}

/// `found` also holds the triangle's vertex shader.
fn first_difference(found: &AddressSpace, truth: &AddressSpace) -> Option<u64> {
    let found = BTreeMap::from_iter(found.iter());
    truth.iter().find_map(|(start, bytes)| {
        (0..bytes.len()).find(|&byte| found[&start][byte] != bytes[byte]).map(|byte| start + byte as u64)
    })
}
