//! Runs the random functions as plain Rust, on the device and as C++, and compares the outcomes.

use crate::inputs::generate_inputs;
use crate::support::*;
use gpu_compare::{Subject, is_same};
use std::panic::catch_unwind;

const INPUTS_PER_FUNCTION: usize = 32;

/// Some functions, and a kernel that dispatches to them by seed.
pub struct Batch {
    /// The seed and the name of each.
    functions: &'static [(u64, &'static str)],
    pub subject: Subject<(u64, Words), u64>,
}

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]
pub fn create_batches() -> Vec<Batch> {
    include!(concat!(env!("OUT_DIR"), "/batches.rs"))
}

impl Batch {
    pub fn generate_inputs(&self) -> Vec<(u64, Words)> {
        let generate_calls = |&(seed, _): &(u64, _)| {
            generate_inputs(seed, INPUTS_PER_FUNCTION).into_iter().map(move |words| (seed, words))
        };
        self.functions.iter().flat_map(generate_calls).collect()
    }

    fn assert_agrees(&self) {
        let format_call = |(seed, words): &(u64, Words)| {
            let (_, name) = self.functions.iter().find(|function| function.0 == *seed).unwrap();
            format!("{name}({words:?})")
        };
        self.subject.agrees_by(self.generate_inputs(), format_call, is_same);
    }
}

#[test]
fn random_functions_agree_with_rustc() {
    let batches = create_batches();
    let failed = batches.iter().filter(|batch| catch_unwind(|| batch.assert_agrees()).is_err());
    let first_names: Vec<_> = failed.map(|batch| batch.functions[0].1).collect();
    assert!(first_names.is_empty(), "the batches that start with {first_names:?} failed");
    println!(
        "{} functions agree",
        batches.iter().map(|batch| batch.functions.len()).sum::<usize>()
    );
}
