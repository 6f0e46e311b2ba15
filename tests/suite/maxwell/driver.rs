//! What a kernel from ptxas learns of its launch and its chip, against the PTX manual.

use crate::harness::Case;

/// One thread runs `body`, which leaves its results in `%o0` and up.
fn kernel(body: &str, expected: &[u32]) -> Case {
    let stores: String = (0..expected.len()).map(|n| format!("st.global.u32 [%out+{}], %o{n};\n", 4 * n)).collect();
    Case::ptx(format!(
        ".version 7.0\n.target sm_53\n.address_size 64
        .const .align 4 .u32 table[4] = {{5, 6, 7, 8}};
        .extern .shared .align 16 .b8 dynamic[];
        .visible .entry probe(.param .u64 out) {{
            .reg .u32 %o<16>; .reg .u64 %out, %a, %b; .reg .pred %p;
            .shared .align 4 .u32 fixed;
            ld.param.u64 %out, [out];
            {body}
            {stores}
            ret;
        }}"
    ))
    .workgroup([1, 1, 1])
    .pointer("out", vec![0; expected.len()])
    .expect("out", expected.iter().copied())
}

#[test]
fn dynamic_lds_has_its_size_and_follows_the_fixed() {
    let body = "
        mov.u32 %o0, %dynamic_smem_size; mov.u32 %o1, %total_smem_size;
        st.volatile.shared.u32 [fixed], 3; st.volatile.shared.u32 [dynamic+248], 4;
        ld.volatile.shared.u32 %o2, [fixed]; ld.volatile.shared.u32 %o3, [dynamic+248];";
    kernel(body, &[252, 512, 3, 4]).key("lds", 252).check();
}

#[test]
fn a_generic_address_reaches_constant_variables() {
    let body = "
        cvta.const.u64 %a, table;
        st.volatile.global.u64 [%out], %a; ld.volatile.global.u64 %a, [%out];
        ld.u32 %o0, [%a+8];
        cvta.to.const.u64 %b, %a; ld.const.u32 %o1, [%b+12];
        isspacep.const %p, %a; selp.u32 %o2, 1, 0, %p;
        isspacep.global %p, %a; selp.u32 %o3, 1, 0, %p;
        isspacep.const %p, %out; selp.u32 %o4, 1, 0, %p;
        isspacep.global %p, %out; selp.u32 %o5, 1, 0, %p;";
    kernel(body, &[7, 8, 1, 0, 0, 1]).check();
}

#[test]
fn each_id_lies_below_its_count() {
    let body = "
        mov.u32 %o0, %smid; mov.u32 %o1, %nsmid; mov.u32 %o2, %warpid; mov.u32 %o3, %nwarpid;
        mov.u64 %a, %gridid; cvt.u32.u64 %o4, %a; mov.u32 %o5, %nctaid.y; mov.u32 %o6, %envreg3;";
    kernel(body, &[0, 1, 0, 64, 1, 3, 0]).groups([1, 3, 1]).check();
}

#[test]
fn clocks_advance_and_a_wait_on_them_ends() {
    let body = "
        mov.u64 %a, %clock64;
        wait: mov.u64 %b, %clock64; sub.u64 %b, %b, %a; setp.lt.u64 %p, %b, 100000; @%p bra wait;
        set.lt.u32.u64 %o0, %b, 200000;
        mov.u64 %a, %globaltimer; bar.sync 0; mov.u64 %b, %globaltimer; set.lt.u32.u64 %o1, %a, %b;
        mov.u32 %o2, %clock; mov.u32 %o3, %clock; set.lt.u32.u32 %o2, %o2, %o3;
        odd: mov.u32 %o3, %clock; and.b32 %o3, %o3, 1; setp.eq.u32 %p, %o3, 0; @%p bra odd;";
    kernel(body, &[u32::MAX, u32::MAX, u32::MAX, 1]).check();
}
