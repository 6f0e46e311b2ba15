//! What the compiler and cargo make of specs. What the generated code does is tested in the root crate.

mod rebuild;

#[test]
fn errors_point_at_the_authors_tokens() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
