//! Function pointers and recursion, as compilers give them.

use crate::harness::{Case, Wave};

const FUNCTIONS: &str = "
    #pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
    #define FUNCTION static __attribute__((noinline)) uint
    typedef uint (*Pointer)(uint);
    FUNCTION triple(uint x) { return 3 * x; }
    FUNCTION square(uint x) { return x * x; }
    FUNCTION flip(uint x) { return ~x; }
    FUNCTION twice(Pointer f, uint x) { return f(f(x)); }
    FUNCTION paths(uint x) { return x < 2 ? 1 : paths(x - 1) + 2 * paths(x - 2); }
    FUNCTION odd(uint x);
    FUNCTION even(uint x) { return x ? odd(x - 1) * 3 ^ x : 1; }
    FUNCTION odd(uint x) { return x ? even(x - 1) ^ 5 : 2; }
";

fn kernel(expression: &str, level: &'static str, stack: u32) -> Case {
    let body = format!("uint x = __builtin_amdgcn_workitem_id_x(); out[x] = {expression};");
    Case::opencl(
        Wave::Wave32,
        format!("{FUNCTIONS} kernel void k(global uint* out) {{ {body} }}"),
        &["-cl-std=CL2.0", level],
    )
    .key("stack", stack)
    .pointer("out", [0; 32])
}

#[test]
fn pointers_pass_through_scratch_and_arguments() {
    let model = |x: u32| [9 * x, x.pow(4), x][x as usize % 3];
    let case = kernel("twice(x % 3 == 0 ? triple : x % 3 == 1 ? square : flip, x)", "-O0", 512);
    // `out` passes through scratch too, and zeros decode. It is not taken for a function.
    let case = case.region("zeros", Case::address(0) + 128, [0; 4096]).expect("out", (0..32).map(model));
    for shader in case.check() {
        assert!(shader.code_ranges(0).map(|code| code.end - code.start).sum::<u64>() < 4 * 4096);
    }
    let model = |x: u32| [3 * x, x * x, !x][x as usize % 3];
    kernel("((Pointer[]){triple, square, flip})[x % 3](x)", "-O2", 512).expect("out", (0..32).map(model)).check();
}

fn paths(x: u32) -> u32 {
    if x < 2 { 1 } else { paths(x - 1) + 2 * paths(x - 2) }
}

#[test]
fn recursion_goes_as_deep_as_the_data_and_the_stack_allow() {
    kernel("paths(x % 7)", "-O2", 512).expect("out", (0..32).map(|x| paths(x % 7))).check();
    let alternate = |x: u32| {
        (1..=x).fold(1 + x % 2, |sum, n| if (x - n).is_multiple_of(2) { sum.wrapping_mul(3) ^ n } else { sum ^ 5 })
    };
    kernel("even(x)", "-O2", 2048).expect("out", (0..32).map(alternate)).check();
    kernel("even(x)", "-O2", 64).check_fails(&["past the lane's scratch, stack", "pc 0x"]);
}

#[test]
fn a_maxwell_function_recurses_through_a_pointer() {
    let source = "
        .version 6.3
        .target sm_53
        .address_size 64
        .func (.reg .b32 r) leaf(.reg .b32 x, .reg .b32 y) { mov.u32 r, 1; ret; }
        .func (.reg .b32 r) paths(.reg .b32 x, .reg .b32 y) {
            .reg .b32 a, b, n; .reg .b64 f, g; .reg .pred p;
            form: .callprototype (.reg .b32 _) _ (.reg .b32 _, .reg .b32 _);
            mov.u32 r, 1; setp.lt.u32 p, x, 2; @p ret;
            sub.u32 n, x, 1; call (a), paths, (n, y);
            sub.u32 n, x, 2; setp.lt.u32 p, n, y; mov.u64 f, leaf; mov.u64 g, paths; selp.b64 f, f, g, p;
            call (b), f, (n, y), form;
            mad.lo.u32 r, b, 2, a; ret;
        }
        .visible .entry k(.param .u64 out, .param .u32 two) {
            .reg .b32 t, x, y, r; .reg .b64 o, w;
            mov.u32 t, %tid.x; and.b32 x, t, 7; ld.param.u32 y, [two]; call (r), paths, (x, y);
            ld.param.u64 o, [out]; mul.wide.u32 w, t, 4; add.u64 o, o, w; st.global.u32 [o], r; ret;
        }";
    let case = Case::ptx(source).key("stack", 512).pointer("out", [0; 32]).user_data([2]);
    case.expect("out", (0..32).map(|x| paths(x & 7))).check();
}
