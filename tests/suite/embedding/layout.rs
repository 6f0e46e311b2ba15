//! The caller's choice of sets, bindings and push constants.

use rspirv::dr::Operand;
use rspirv::spirv::Decoration;
use wavelift::{BindingKind, HostProfile, Layout, LdsPlacement, Shader};

use super::*;
use crate::harness::{Case, assert_mentions};

/// Swaps words through LDS, adds s4 to s8, and stores by group and lane through s[0:3].
const SUM: &str = "
    v_lshlrev_b32 v1, 2, v0\n ds_write_b32 v1, v0\n s_waitcnt lgkmcnt(0)\n v_xor_b32 v2, 4, v1\n ds_read_b32 v2, v2
    s_waitcnt lgkmcnt(0)\n v_add_nc_u32 v2, s4, v2\n v_add_nc_u32 v2, s5, v2\n v_add_nc_u32 v2, s6, v2
    v_xor_b32 v2, s7, v2\n v_add_nc_u32 v2, s8, v2\n v_lshl_add_u32 v1, s9, 8, v1
    buffer_atomic_add v2, v1, s[0:3], 0 offen\n s_endpgm";

fn sum(layout: Layout) -> Case {
    Case::assembly(Wave::Wave64, SUM)
        .workgroup([64, 1, 1])
        .groups([3, 1, 1])
        .key("lds", 256)
        .buffer("out", [0; 192])
        .user_data([1 << 8, 1 << 10, 1 << 12, 1 << 14, 1 << 16])
        .options(move |options| options.layout(layout.clone()))
        .expect("out", (0..192).map(|index| 0x1_5500 + ((index % 64) ^ 1)))
}

fn spilled(case: Case) -> Case {
    case.options(|options| options.lds(LdsPlacement::Buffer)).device(|device| device.with_spill_budget(300))
}

/// Each listed binding, after checking that the module declares just those.
fn places(shader: &Shader) -> Vec<(u32, u32, BindingKind)> {
    let module = rspirv::dr::load_words(shader.spirv()).unwrap();
    let decorated = |decoration| {
        let chosen = module.annotations.iter().filter(move |a| a.operands[1] == Operand::Decoration(decoration));
        chosen.map(|annotation| annotation.operands[2].unwrap_literal_bit32())
    };
    let declared =
        std::collections::BTreeSet::from_iter(decorated(Decoration::DescriptorSet).zip(decorated(Decoration::Binding)));
    let listed = shader.interface().bindings.iter();
    assert!(listed.clone().map(|binding| (binding.set, binding.binding)).eq(declared));
    listed.map(|binding| (binding.set, binding.binding, binding.kind)).collect()
}

#[test]
fn parameters_that_do_not_fit_the_push_constants_go_to_a_buffer() {
    require!(Llvm, Vulkan);
    for (range, is_buffered) in [(0..128, false), (64..128, false), (120..128, true), (20..24, true), (8..8, true)] {
        let case = sum(Layout::default().push_constants(range.clone()));
        let shader = &case.check_vulkan()[0];
        let pushed = &shader.interface().push_constants;
        assert!(pushed.start == range.start && pushed.end <= range.end && (*pushed == range || !is_buffered));
        assert_eq!(places(shader).contains(&(0, 0, BindingKind::Parameters)), is_buffered, "{range:?}");
    }
}

#[test]
fn a_spilled_grid_runs_in_parts_with_any_room_for_push_constants() {
    require!(Llvm, Vulkan);
    for (range, pushed) in [(16..28, 16..28), (16..24, 16..16), (0..0, 0..0)] {
        let case = spilled(sum(Layout::default().push_constants(range)));
        assert_eq!(case.check_vulkan()[0].interface().push_constants, pushed);
        case.region("counts", 0x100, [3, 1, 1]).indirect(0x100).check_vulkan();
    }
}

#[test]
fn bindings_go_where_the_layout_says() {
    require!(Llvm, Vulkan);
    let scattered = Layout::default().hidden(3, 10).buffers(1, 7).spill(3, 2).push_constants(0..0);
    let found = places(&spilled(sum(scattered)).check_vulkan()[0]);
    for place in [(1, 7, BindingKind::Resource(0)), (3, 2, BindingKind::SharedSlices), (3, 10, BindingKind::Parameters)]
    {
        assert!(found.contains(&place), "{found:?}");
    }
    let one_set = Layout::default().buffers(0, 0).hidden(0, 32).spill(0, 48);
    assert!(places(&spilled(sum(one_set)).check_vulkan()[0]).iter().all(|place| place.0 == 0));
}

#[test]
fn an_impossible_layout_is_refused_with_its_numbers() {
    require!(Llvm, Vulkan);
    let refusal = |layout| sum(layout).translate(&HostProfile::default()).unwrap_err();
    let clash = Layout::default().buffers(0, 0).push_constants(0..0);
    assert_mentions(refusal(clash), &["Parameters", "Resource(0)", "binding 0 of set 0"]);
    assert_mentions(refusal(Layout::default().push_constants(2..128)), &["2..128", "whole words"]);
    for (layout, cause) in [
        (Layout::default().buffers(u32::MAX, 0), "descriptor set 4294967295"),
        (Layout::default().push_constants(1 << 20..1 << 21), "bytes of push constants"),
    ] {
        let case = sum(layout);
        assert_mentions(case.on_vulkan(&case.load().unwrap()).unwrap().unwrap_err(), &[cause]);
    }
}
