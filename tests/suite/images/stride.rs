//! The heap's stride, and the ray query that widens it.

use rspirv::spirv::{Capability, Decoration, Op};
use wavelift::heap::{DescriptorSizes, HeapLayout};
use wavelift::{AddressSpace, Dispatch, HostProfile, Options, Shader};

use crate::harness::{Wave, assemble, assert_mentions, assert_validation_is_clean, own_device, to_bytes, validate};

#[path = "../../../examples/ray_query/main.rs"]
#[allow(dead_code)]
pub(super) mod example;

const TRACE: &str = ".long 0xf1c00001, 0x00020c04";
const PICK_IMAGE: &str = "s_lshl_b32 s20, s12, 5\n s_load_dwordx8 s[24:31], s[0:1], s20\n image_load v12, v[0:1], s[24:31] dmask:1 dim:SQ_RSRC_IMG_2D";

fn sizes(image: u32, buffer: u32, acceleration_structure: u32) -> DescriptorSizes {
    let mut sizes = DescriptorSizes::new(image, buffer, 32, 16);
    sizes.acceleration_structure = acceleration_structure;
    sizes
}

/// Translates `body`, followed by a store of v12, for a host that offers ray queries.
fn translate(body: &str, sizes: DescriptorSizes, layout: HeapLayout) -> Result<Shader, wavelift::Error> {
    let code = assemble(Wave::Wave32, &format!("{body}\n global_store_dword v0, v12, s[0:1]\n s_endpgm"));
    let (mut memory, mut host) = (AddressSpace::new(), HostProfile::default());
    memory.map(0x1000, to_bytes(code)).unwrap();
    (host.spirv_minor, host.ray_queries, host.descriptor_heap) = (6, true, Some(sizes));
    let options = Options::default().heap(layout).keep_ir(true);
    let shader = wavelift::translate(&example::launch()?, &Dispatch::new(0x1000, &[0x1000], &memory), &host, &options);
    shader.inspect(|shader| validate(shader, &host))
}

fn instructions(shader: &Shader) -> impl Iterator<Item = (Op, &[u32])> {
    let mut rest = &shader.spirv()[5..];
    std::iter::from_fn(move || {
        let words = rest.split_off(..*rest.first()? as usize >> 16)?;
        Some((Op::from_u32(words[0] & 0xffff).unwrap(), &words[1..]))
    })
}

/// The stride that the module's arrays share on a device of these sizes, by evaluating its constants as a driver does.
fn module_stride(shader: &Shader, sizes: DescriptorSizes) -> u32 {
    let mut values = std::collections::HashMap::new();
    let mut strides = Vec::new();
    for (op, operands) in instructions(shader) {
        let (id, value) = match (op, operands) {
            (Op::DecorateId, &[_, decoration, id]) if decoration == Decoration::ArrayStrideIdEXT as u32 => {
                strides.push(id);
                continue;
            }
            (Op::TypeImage, &[id, ..]) => (id, sizes.image),
            (Op::TypeBufferEXT, &[id, ..]) => (id, sizes.buffer),
            (Op::TypeAccelerationStructureKHR, &[id]) => (id, sizes.acceleration_structure),
            (Op::Constant, &[_, id, value]) => (id, value),
            (Op::ConstantSizeOfEXT, &[_, id, ty]) => (id, values[&ty]),
            (Op::SpecConstantOp, &[_, id, op, a, b]) if op == Op::UGreaterThan as u32 => {
                (id, u32::from(values[&a] > values[&b]))
            }
            (Op::SpecConstantOp, &[_, id, op, test, a, b]) if op == Op::Select as u32 => {
                (id, values[if values[&test] != 0 { &a } else { &b }])
            }
            _ => continue,
        };
        values.insert(id, value);
    }
    assert!(strides.iter().all(|&id| id == strides[0]), "the arrays share one stride");
    values[&strides[0]]
}

/// Whether the module has the type, the capability and the extension of ray queries.
fn mentions_rays(shader: &Shader) -> [bool; 3] {
    let has = |wanted: &dyn Fn(Op, &[u32]) -> bool| instructions(shader).any(|(op, operands)| wanted(op, operands));
    [
        has(&|op, _| matches!(op, Op::TypeAccelerationStructureKHR | Op::TypeRayQueryKHR)),
        has(&|op, operands| op == Op::Capability && operands == [Capability::RayQueryKHR as u32]),
        has(&|op, operands| op == Op::Extension && to_bytes(operands.iter().copied()).starts_with(b"SPV_KHR_ray")),
    ]
}

#[test]
fn an_acceleration_structure_joins_the_stride_only_if_it_is_loaded() {
    require!(Llvm, SpirvTools, Heap);
    let bodies = [
        (PICK_IMAGE.into(), false),
        (format!("{TRACE}\n v_mov_b32 v13, v12\n {PICK_IMAGE}\n v_add_nc_u32 v12, v12, v13"), true),
        (TRACE.into(), true),
        // Its result is overwritten, no path leads to it, and no lane runs it.
        (format!("{TRACE}\n {PICK_IMAGE}"), false),
        (format!("{PICK_IMAGE}\n s_cmp_eq_u32 1, 1\n s_cbranch_scc1 past\n {TRACE}\n past:"), false),
        (format!("{PICK_IMAGE}\n s_mov_b32 exec_lo, 0\n {TRACE}\n s_mov_b32 exec_lo, -1"), false),
    ];
    // Made-up sizes, with the two-way and the three-way stride of each.
    let devices = [
        (sizes(64, 16, 16), [64, 64]),
        (sizes(32, 48, 16), [48, 48]),
        (sizes(32, 16, 96), [32, 96]),
        (sizes(16, 64, 80), [64, 80]),
    ];
    for (body, is_loaded) in bodies {
        let shader = translate(&body, devices[0].0, HeapLayout::default()).unwrap();
        let layout = shader.interface().heap.unwrap();
        assert_eq!((layout.acceleration_structures, mentions_rays(&shader)), (is_loaded, [is_loaded; 3]), "{body}");
        for (sizes, strides) in devices {
            assert_eq!(
                [module_stride(&shader, sizes), layout.stride(&sizes).unwrap()],
                [strides[usize::from(is_loaded)]; 2],
                "{body}"
            );
        }
    }
}

#[test]
fn shaders_that_share_a_heap_take_the_union() {
    require!(Llvm, SpirvTools, Heap);
    let sizes = sizes(32, 16, 96);
    let [images, rays] = [PICK_IMAGE, TRACE]
        .map(|body| translate(body, sizes, HeapLayout::default()).unwrap().interface().heap.unwrap());
    for body in [PICK_IMAGE, TRACE] {
        let shader = translate(body, sizes, images.union(rays)).unwrap();
        assert_eq!((shader.interface().heap, module_stride(&shader, sizes)), (Some(rays), 96));
        assert_eq!(mentions_rays(&shader), [body == TRACE; 3]);
    }
}

#[test]
fn an_explicit_stride_is_honoured_or_refused_with_the_sizes() {
    require!(Llvm, SpirvTools, Heap);
    let (sizes, with) = (sizes(32, 16, 96), |stride| HeapLayout::default().with_stride(stride));
    for (body, stride) in [(PICK_IMAGE, 32), (PICK_IMAGE, 48), (TRACE, 112)] {
        assert_eq!(module_stride(&translate(body, sizes, with(stride)).unwrap(), sizes), stride);
    }
    for (body, stride, cause) in [
        (PICK_IMAGE, 16, "16 bytes is too small"),
        (PICK_IMAGE, 40, "40 bytes is misaligned"),
        (TRACE, 48, "acceleration structures 96"),
    ] {
        assert_mentions(
            translate(body, sizes, with(stride)).unwrap_err(),
            &[cause, "images take 32, buffers 16", "multiple of 16"],
        );
    }
}

#[test]
fn the_added_instruction_hits_and_misses_a_real_scene() {
    let text = example::launch().unwrap().disassemble(&example::PROGRAM).nth(3).unwrap().1;
    assert_eq!(text, "image_trace_ray v[12:15], v[4:11], s[8:11]");
    require!(Rays);
    let device = own_device();
    // The second square hides the right half of the first.
    let scene = example::Scene::new(&device, &[[0.0, 0.0, 4.0], [0.5, 0.0, 2.0]]).unwrap();
    let rays = [
        (([0.3, 0.1], 9.0), Some((4.0, 0, 0))),
        (([0.3, 0.9], 9.0), Some((4.0, 0, 1))),
        (([0.7, 0.9], 9.0), Some((2.0, 1, 1))),
        (([1.4, 0.2], 9.0), Some((2.0, 1, 0))),
        (([0.3, 0.1], 3.0), None),
        (([1.6, 0.5], 9.0), None),
        (([0.3, -0.1], 9.0), None),
    ];
    let mut indexing = device.profile().clone();
    indexing.descriptor_heap = None;
    let (inferred, indexing) = (HeapLayout::default(), device.clone().with_profile(indexing).unwrap());
    for (device, layout) in [(&device, inferred), (&device, inferred.with_stride(192)), (&indexing, inferred)] {
        let hits = example::trace(device, &scene, layout, std::array::from_fn(|lane| rays[lane % 7].0)).unwrap();
        assert_eq!(hits, std::array::from_fn(|lane| rays[lane % 7].1));
    }
    assert_validation_is_clean();
}

#[test]
fn a_host_without_ray_queries_refuses_by_name() {
    require!(Llvm);
    let mut memory = AddressSpace::new();
    memory.map(0, to_bytes(example::PROGRAM)).unwrap();
    let (launch, user_data) = (example::launch().unwrap(), [0, 0, 16, 0x3101_6fac, 0, 0, 16, 0x3101_6fac]);
    let translated = wavelift::translate(
        &launch,
        &Dispatch::new(0, &user_data, &memory),
        &HostProfile::default(),
        &Options::default(),
    );
    assert_mentions(translated.unwrap_err(), &["`image_trace_ray", "no ray queries"]);
    let interpreted = wavelift::interpret(&launch, 0, &user_data, [1; 3], &mut memory, &mut [], 100);
    assert_mentions(interpreted.unwrap_err(), &["`image_trace_ray", "acceleration structure"]);
}
