//! The front of `wavelift-macros`. It hands over this crate's path and the text of the built-in specs.

include!(concat!(env!("OUT_DIR"), "/specs.rs"));

/// Extends a built-in instruction set, or defines a new one. `docs/extending.md` is the guide.
///
/// The input is a spec's sections as `key: value,` pairs, with maps in braces and code as plain tokens. Between them
/// may come shared items (`fn`, `const`, `struct`, `enum`, `type`), and instructions as functions. The attribute
/// `#[instruction(..)]` takes the other keys of an instruction's entry, and `name` where the function's will not do.
/// `include: ["mine.yaml"]` adds YAML files or folders, relative to the source file.
///
/// With `extends: rdna2`, `gcn` or `maxwell`, `name` becomes a constant for a launch's builder:
///
/// ```
/// # #[cfg(feature = "rdna2")] {
/// use wavelift::rdna2::{Launch, Wave};
///
/// wavelift::isa! {
///     name: AVERAGES,
///     extends: rdna2,
///
///     #[instruction(encoding = SOP2, op = 0x37)]
///     fn s_avg_u32(sdst: Out<u32>, ssrc0: u32, ssrc1: u32) {
///         sdst = ((ssrc0 as u64 + ssrc1 as u64) >> 1) as u32;
///     }
/// }
///
/// let launch = Launch::builder(Wave::Wave64, [64, 1, 1]).extension(AVERAGES).build()?;
/// let (_, text) = launch.disassemble(&[0x9b82_0100]).next().unwrap();
/// assert_eq!(text, "s_avg_u32 s2, s0, s1");
/// # }
/// # Ok::<(), wavelift::Error>(())
/// ```
///
/// Without it, `name` becomes a type for a [`custom::Launch`](crate::custom::Launch).
#[macro_export]
macro_rules! isa {
    ($($input:tt)*) => {
        $crate::__isa_with_specs! { $($input)* }
    };
}
