//! The named profiles: each one's modules are valid for it, and MoltenVK's become Metal's language.

use std::fs;
use std::process::Command;

use wavelift::job::Drawing;
use wavelift::{BindingKind, DescriptorType, HostProfile, NamedHost, Shader, WaveLowering};

use crate::cli::{EXAMPLE, exits};
use crate::harness::{Case, Wave, assert_mentions, disassemble, succeed, to_bytes, validate, wavelift};

/// Shaders that between them meet each difference of the profiles.
fn shaders(host: &HostProfile) -> Vec<Shader> {
    let mixed = "
        v_lshlrev_b32 v1, 3, v0\n buffer_load_dwordx2 v[2:3], v1, s[0:3], 0 offen\n global_load_dwordx2 v[4:5], v[2:3], off
        v_fma_f64 v[4:5], v[4:5], v[2:3], v[4:5]\n v_rcp_f64 v[4:5], v[4:5]\n v_add_f16 v4, v4, v5\n v_fma_f32 v5, v4, v5, v2
        ds_add_rtn_u64 v[4:5], v1, v[4:5]\n ds_write_b8 v0, v4 offset:40000\n s_barrier\n v_readfirstlane_b32 s20, v4
        image_store v4, v0, s[4:11] dmask:1 dim:SQ_RSRC_IMG_1D\n image_load v4, v2, s[4:11] dmask:1 dim:SQ_RSRC_IMG_1D
        buffer_store_byte v4, v0, s[0:3], s20 offen\n buffer_atomic_add_x2 v[4:5], v1, s[0:3], 0 offen\n s_endpgm";
    let line = [(Case::address(1) >> 8) as u32, 20 << 20 | 3 << 30, 15 | 1 << 31, 0xfac | 8 << 28, 0, 0, 0, 0];
    let mixed = Case::assembly(Wave::Wave32, mixed).workgroup([1024, 1, 1]).key("lds", 48 << 10);
    let mixed = mixed.buffer("data", [0; 2048]).user_data(line).region("texels", Case::address(1), [0; 64]);
    let pointers = String::from_iter((0..40).map(|n| {
        format!(
            "s_load_dwordx2 s[4:5], s[0:1], {}\n global_load_dword v2, v1, s[4:5]\n v_add_nc_u32 v3, v2, v3\n",
            8 * n
        )
    }));
    let pointers = Case::assembly(
        Wave::Wave64,
        format!("v_lshlrev_b32 v1, 2, v0\n global_load_dword v3, v1, s[2:3]\n {pointers} global_store_dword v1, v3, s[2:3]\n s_endpgm"),
    )
    .pointer("table", (0..40).flat_map(|n| crate::harness::pointer(Case::address(1) + 256 * n)))
    .pointer("data", [0; 64 * 41]);
    let matmul = Case::opencl(Wave::Wave64, include_str!("../../kernels/matmul.cl"), &[]).workgroup([16, 16, 1]);
    let matmul = matmul.pointer("a", [0; 64]).pointer("b", [0; 64]).pointer("c", [0; 64]).user_data([8, 8]);
    let packed = matmul.clone().options(|options| options.waves(WaveLowering::Packed));
    let frame = Drawing::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/frame/job.yaml")).unwrap();
    let drawn = frame.translate(host, &frame.options()).unwrap().swap_remove(0);
    drawn.iter().for_each(|shader| validate(shader, host));
    [mixed, pointers, matmul, packed].iter().map(|case| case.translate(host).unwrap()).chain(drawn).collect()
}

fn assert_fits(shader: &Shader, host: &HostProfile) {
    let kinds = || shader.interface().bindings.iter().map(|binding| binding.kind);
    let count = |ty| kinds().filter(|kind: &BindingKind| kind.descriptor_type() == ty).count() as u32;
    assert!(count(DescriptorType::StorageBuffer) <= host.max_buffers);
    assert!(count(DescriptorType::SampledImage).max(count(DescriptorType::StorageImage)) <= host.max_images);
    assert!(count(DescriptorType::Sampler) <= host.max_samplers);
    assert!(shader.report().shared.is_none_or(|shared| shared.spilled || shared.bytes <= host.max_shared_bytes));
    let text = disassemble(shader);
    let sizes = text.lines().filter_map(|line| line.split_once(" LocalSize ")).flat_map(|(_, sizes)| sizes.split(' '));
    assert!(sizes.map(|size| size.parse::<u32>().unwrap()).product::<u32>() <= host.max_invocations);
    assert!(host.pixel_subgroup_size != 0 || !text.contains("MaximallyReconverges"));
}

#[test]
fn modules_keep_to_each_hosts_features_and_limits() {
    require!(Llvm, SpirvTools);
    for host in NamedHost::ALL.iter().map(|host| host.profile()) {
        shaders(&host).iter().for_each(|shader| assert_fits(shader, &host));
    }
}

#[test]
fn moltenvks_modules_become_metal() {
    require!(Llvm, SpirvTools, SpirvCross);
    let folder = tempfile::tempdir().unwrap();
    let (host, mut without_addresses) = (NamedHost::MoltenVk.profile(), NamedHost::MoltenVk.profile());
    without_addresses.device_addresses = false;
    // Debian 12's SPIRV-Cross is too old for atomics on a device address, which a store through the page table has.
    let loading = shaders(&host).into_iter().filter(|shader| !shader.interface().paged_writes);
    for shader in loading.chain(shaders(&without_addresses)) {
        fs::write(folder.path().join("m.spv"), to_bytes(shader.spirv().iter().copied())).unwrap();
        let flags = ["m.spv", "--msl", "--msl-version", "30000", "--output", "m.metal"];
        succeed(Command::new("spirv-cross").args(flags).current_dir(&folder));
        let metal = fs::read_to_string(folder.path().join("m.metal")).unwrap();
        // SPIRV-Cross passes these on, and Metal has none of them.
        assert!(
            metal.contains("main0(")
                && ["double", "unimplemented", "CullDistance"].iter().all(|it| !metal.contains(it))
        );
    }
}

#[test]
fn the_command_takes_a_name_among_fields() {
    let folder = tempfile::tempdir().unwrap();
    let translate = |status, host: &str| {
        exits(status, &folder, wavelift().args(["translate", EXAMPLE, "-o", "m.spv", "--host", host]))
    };
    for (host, minor) in [("MoltenVK", 6), ("spirv_minor=4,turnip", 4)] {
        translate(0, host);
        assert_eq!(fs::read(folder.path().join("m.spv")).unwrap()[5], minor);
    }
    assert_mentions(translate(2, "mali"), &["`mali`", "radv, nvidia, anv, turnip, moltenvk"]);
}
