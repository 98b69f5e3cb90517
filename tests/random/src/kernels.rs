//! Runs the random kernels on the CPU device, which executes their Rust and checks them for races,
//! and compares its outputs with those of the GPU or of the host's C++ compiler.

use crate::inputs::generate_inputs;
use crate::support::*;
use gpu_compare::KernelTest;

pub struct RandomKernel {
    number: u64,
    pub test: KernelTest<Words, u64>,
}

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]
pub fn create_kernels() -> Vec<RandomKernel> {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"))
}

impl RandomKernel {
    /// Returns the inputs, one for each thread, and the CPU device's outputs for them.
    pub fn run_oracle(&self) -> (Vec<Words>, Vec<u64>) {
        let inputs = generate_inputs(self.number, self.test.config.thread_count());
        let output_count = GLOBAL_ATOMIC_COUNT + inputs.len();
        match self.test.run_on_device(&Device::cpu(), &inputs, output_count) {
            Ok(outputs) => (inputs, outputs),
            Err(message) => panic!("kernel_{} failed on the CPU device: {message}", self.number),
        }
    }
}

#[test]
fn random_kernels_agree_with_the_cpu_device() {
    let kernels = create_kernels();
    let find_mismatch = |kernel: &RandomKernel| {
        let (inputs, expected) = kernel.run_oracle();
        Some(format!(
            "kernel_{}: {}",
            kernel.number,
            kernel.test.find_mismatch(&inputs, &expected)?
        ))
    };
    let mismatches: Vec<_> = kernels.iter().filter_map(find_mismatch).collect();
    assert!(
        mismatches.is_empty(),
        "{} kernels differ:\n{}",
        mismatches.len(),
        mismatches.join("\n")
    );
    println!("{} kernels agree", kernels.len());
}
