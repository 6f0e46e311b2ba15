//! AMDHSA code objects, and the limits that keep a crafted ELF file of either kind cheap to refuse.

use std::fs;

use wavelift::job::Job;

use crate::harness::{Case, WAVES, Wave, assert_mentions, pointer, to_bytes};

fn kernel(wave: Wave, source: &str, flags: &[&'static str]) -> Case {
    Case::opencl(wave, format!("#include \"prelude.h\"\n{source}"), flags).workgroup([64, 1, 1])
}

const FILL: &str = "KERNEL fill(__global uint *out, uint value) { out[get_local_id(0)] = value; }";

#[test]
fn arguments_of_every_type_reach_the_kernel() {
    let source = "KERNEL k(__global uint *out, uchar b, int i, long l, float f, double d, ulong u) {
        out[0] = b; out[1] = i; out[2] = l >> 32; out[3] = as_uint(f); out[4] = as_uint2(d).y; out[5] = u >> 32;
    }";
    let case = kernel(Wave::Wave32, source, &[]).region("out", 0x1000, [0; 8]);
    let arguments = ["ptr: out, offset: 8", "bytes: [200]", "i32: -2", "i64: -5000000000", "f32: 1.5", "f64: -2.5"];
    (arguments.iter().fold(case, Case::argument).argument("u64: 0x123456789a"))
        .expect("out", [0, 0, 200, !1, !1, 0x3fc0_0000, 0xc004_0000, 0x12])
        .check();
}

#[test]
fn a_code_object_for_a_generic_target_loads() {
    for target in ["-mcpu=gfx10-3-generic", "-mcpu=gfx10-1-generic"] {
        let case = kernel(Wave::Wave32, FILL, &[target, "-mcode-object-version=6"]);
        case.pointer("out", [0; 64]).user_data([7]).expect("out", [7; 64]).check();
    }
}

#[test]
fn hidden_arguments_and_the_packet_describe_the_grid() {
    let source = "KERNEL k(__global uint *out) {
        __constant uint *packet = (__constant uint *)__builtin_amdgcn_dispatch_ptr();
        out[0] = get_num_groups(0); out[1] = get_num_groups(1); out[2] = get_num_groups(2);
        out[3] = get_local_size(0); out[4] = get_local_size(1); out[5] = get_local_size(2);
        out[6] = ((__constant ushort *)__builtin_amdgcn_implicitarg_ptr())[32];
        for (int i = 0; i < 6; i++) out[7 + i] = packet[i];
    }";
    let case = kernel(Wave::Wave64, source, &[]).workgroup([7, 5, 1]).pointer("out", [0; 13]);
    let case = case.expect("out", [2, 3, 1, 7, 5, 1, 2, 0x2_0002, 0x5_0007, 1, 14, 15, 1]);
    case.clone().groups([2, 3, 1]).check();
    case.region("counts", 0x1004, [2, 3, 1]).indirect(0x1004).check();
}

#[test]
fn scratch_gives_each_lane_its_own_bytes() {
    let source = "KERNEL k(__global uint *out, uint step) {
        uint own[37], lane = get_local_id(0);
        for (uint i = 0; i < 37; i++) own[i * step % 37] = lane * 100 + i;
        out[lane] = own[lane % 37];
    }";
    // 5 * 15 is 1 modulo 37.
    for (wave, level) in [(Wave::Wave32, "-O2"), (Wave::Wave64, "-O2"), (Wave::Wave64, "-O0")] {
        (kernel(wave, source, &[level]).workgroup([80, 1, 1]).pointer("out", [0; 80]).user_data([5]))
            .expect("out", (0..80).map(|lane| lane * 100 + lane * 15 % 37))
            .check();
    }
}

#[test]
fn constants_are_readable_and_pointers_to_them_are_relocated() {
    let source = "
        __constant uint odd[] = {1, 3, 5, 7}, even[] = {2, 4, 6, 8};
        __constant uint *__constant tables[] = {odd, even, even + 1};
        KERNEL k(__global uint *out) { uint i = get_local_id(0); out[i] = tables[i / 3][i % 3]; }";
    let case = kernel(Wave::Wave32, source, &[]).workgroup([9, 1, 1]).pointer("out", [0; 9]);
    let case = case.expect("out", [1, 3, 5, 2, 4, 6, 4, 6, 8]);
    case.check();
    case.key("code_address", "0x12340000").check();
}

#[test]
fn lds_arguments_lie_after_the_kernel_s_own() {
    let source = "KERNEL k(__global uint *out, __local uint *a, __local uint *b) {
        __local uint own[64];
        uint i = get_local_id(0);
        own[i] = i; a[i] = i << 8; b[i] = i << 16;
        SYNC();
        out[i] = own[63 - i] | a[i ^ 1] | b[i ^ 32];
    }";
    for wave in WAVES {
        (kernel(wave, source, &[]).pointer("out", [0; 64]).argument("lds: 258").argument("lds: 256"))
            .expect("out", (0..64).map(|i| (63 - i) | (i ^ 1) << 8 | (i ^ 32) << 16))
            .check();
    }
}

#[test]
fn the_loader_keeps_clear_of_the_job_s_regions() {
    let usual = 0x8_0000_0000;
    let case = kernel(Wave::Wave64, FILL, &[]).region("out", usual, [0; 64]).region("next", usual + 0x2_0000, [9]);
    case.argument("ptr: out").user_data([3]).expect("out", [3; 64]).check();
}

#[test]
fn entry_chooses_among_kernels() {
    require!(Llvm);
    let source = format!("{FILL} KERNEL where(__global ulong *out) {{ *out = (ulong)out; }}");
    let case = kernel(Wave::Wave64, &source, &[]).pointer("out", [0; 2]);
    case.clone().key("entry", "where").expect("out", pointer(Case::address(0))).check();
    assert_mentions(case.load().err().unwrap(), &["`entry` must name one of the kernels fill, where"]);
    assert_mentions(case.key("entry", "wehre").load().err().unwrap(), &["no kernel `wehre`", "fill, where"]);
}

#[test]
fn a_job_that_does_not_fit_its_kernel_is_refused() {
    require!(Llvm);
    let fill = |flags| kernel(Wave::Wave64, FILL, flags).pointer("out", [0; 64]);
    let source = "__attribute__((visibility(\"default\"))) void elsewhere(void); KERNEL k(void) { elsewhere(); }";
    let unknown_callee = kernel(Wave::Wave64, source, &["-Wl,-z,undefs"]);
    for (case, part) in [
        (fill(&[]), "`fill` takes 2 arguments, and `args` has 1"),
        (fill(&[]).argument("u64: 1"), "argument 2 of `fill` has 4 bytes, and the job gives 8"),
        (fill(&[]).argument("lds: 4"), "argument 2 of `fill` does not point to LDS"),
        (fill(&[]).argument("u32: 1, i32: 1"), "argument 2 needs exactly one of"),
        (fill(&[]).argument("u32: 1, offset: 1"), "argument 2 has an `offset` but no `ptr`"),
        (fill(&[]).argument("ptr: nowhere"), "argument 2 points to `nowhere`"),
        (fill(&[]).key("lds", 4), "`lds` is for raw code"),
        (fill(&[]).workgroup([32, 32, 1]), "at most 256 lanes in a workgroup, not 32 x 32 x 1"),
        (fill(&["-DWORKGROUP=8,8,1"]), "needs a workgroup of 8 x 8 x 1, not 64 x 1 x 1"),
        (fill(&["-mcpu=gfx1100"]), "it is for amdgcn-amd-amdhsa--gfx1100"),
        (fill(&["-c"]), "it is not linked"),
        (kernel(Wave::Wave64, &FILL.replace("fill", &"n".repeat(8192)), &[]), "name has more than 8192 bytes"),
        (unknown_callee.clone(), "give `stack`"),
        (unknown_callee.key("stack", 512), "it needs the undefined symbol `elsewhere`"),
    ] {
        assert_mentions(case.load().err().expect(part), &[part]);
    }
    let job = fill(&[]).user_data([1]).key("stack", 512).load().unwrap();
    assert_eq!(job.guest().shape().private_bytes, 512);
}

#[test]
fn a_damaged_code_object_never_panics_the_loader() {
    require!(Llvm);
    let source = "__constant uint a[] = {1}, b[] = {2}; __constant uint *__constant t[] = {a, b, a};
        KERNEL k(__global uint *p, __local uint *l) { *p = *t[*p] + get_num_groups(0); }";
    let folder = tempfile::tempdir().unwrap();
    let job = kernel(Wave::Wave64, source, &[]).pointer("p", [0]).argument("lds: 4").write(folder.path());
    let (path, mut refused) = (folder.path().join("code"), 0);
    let sound = fs::read(&path).unwrap();
    let mut refuses = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        refused += usize::from(Job::load(&job).is_err());
        refused
    };
    assert_eq!(refuses(&sound), 0);
    let cuts = (4..sound.len()).step_by(97);
    assert_eq!(cuts.clone().map(|length| refuses(&sound[..length])).last(), Some(cuts.count()));
    for offset in 4..sound.len() - 8 {
        let (mut damaged, width) = (sound.clone(), if offset % 8 == 0 { 8 } else { 1 });
        damaged[offset..offset + width].fill(0xff);
        refuses(&damaged);
    }
    assert!(refused > 300, "only {refused} damaged files were refused");
}

/// A cubin with the kernel `k`, and `count` sections of one name that all cover the same 64 KiB of zeros.
fn overlapping_cubin(name: &str, count: u32) -> Vec<u8> {
    const PART: u32 = 1 << 16;
    let [symbols, names, zeros, headers] = [64, 128, PART, 2 * PART];
    let header = [0x464c_457f, 0x01_0102, 0, 0, 190 << 16 | 2, 1, 0, 0, 0, 0, headers, 0, 53, 64, 64 << 16];
    let mut file = to_bytes(header.into_iter().chain([1 << 16 | (3 + count)]));
    file.extend(to_bytes([[0; 6], [1, 0x1000, 0, 0, 0, 0]].concat()));
    file.resize(names as usize, 0);
    file.extend(format!("\0k\0{name}").bytes());
    file.resize(headers as usize, 0);
    let section = |name, kind, offset, size| to_bytes([name, kind, 0, 0, 0, 0, offset, 0, size, 0, 1, 0, 0, 0, 24, 0]);
    file.extend([section(0, 0, 0, 0), section(0, 3, names, zeros - names), section(0, 2, symbols, 48)].concat());
    file.extend(section(3, 1, zeros, PART).repeat(count as usize));
    file
}

#[test]
fn sections_of_a_cubin_cannot_multiply_the_work_by_sharing_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let job = Case::maxwell(&[]).write(folder.path());
    for (name, count, part) in [
        (".nv.info", 16, "`.text.k` is missing"),
        (".nv.info", 4000, "its attributes pass 1048576 bytes"),
        (&"n".repeat(60_000), 4000, "a name in it has more than 8192 bytes"),
        ("other", 5000, "more than 4096 sections"),
    ] {
        fs::write(folder.path().join("code"), overlapping_cubin(name, count)).unwrap();
        assert_mentions(Job::load(&job).err().expect(part), &[part]);
    }
}
