//! What must not compile, with the message that the user reads. `TRYBUILD=overwrite` records new
//! messages.

#[test]
fn errors_point_at_the_cause() {
    trybuild::TestCases::new().compile_fail("tests/ui/*/*.rs");
}
