//! Wraps random bodies in the functions, kernels and test values that `src/main.rs` includes.

use crate::expand::{generate_function_body, generate_kernel_body};
use rand::prelude::*;

/// Full and partial warps. `rules/kernels.txt` sizes its shared memory for at most 96 threads.
const BLOCK_SHAPES: [&str; 7] = ["19", "32", "45", "64", "96", "(16, 5)", "(4, 4, 4)"];

pub struct Function {
    name: String,
    /// The seed of the function's inputs.
    seed: u64,
    text: String,
}

impl Function {
    /// The text is fixed, so that it does not change with the rules.
    pub fn narrowing_regression() -> Self {
        let text = include_str!("narrowing_regression.txt").into();
        Self { name: "narrowing_regression".into(), seed: 333, text }
    }
}

pub fn generate_function(number: u64) -> Function {
    let (name, body) = (format!("function_{number}"), generate_function_body(number));
    let text = format!("fn {name}(words: Words) -> Option<u64> {{\n{body}\n}}\n");
    Function { name, seed: number, text }
}

/// Returns an expression for the `Batch` of `functions`, with a plain and a device copy of each.
pub fn format_batch(functions: &[Function]) -> String {
    let format_arm = |Function { name, seed, .. }: &Function| format!("{seed} => {name}(words),\n");
    let arms: String = functions.iter().map(format_arm).collect();
    let dispatch = format!(
        "pub fn dispatch(seed: u64, words: Words) -> u64 {{\n\
         match seed {{\n{arms}_ => None }}.digest()\n}}\n"
    );
    let texts = || functions.iter().map(|function| &*function.text).chain([&*dispatch]);
    let plain: String = texts().collect();
    let device: String = texts().map(|text| format!("#[device]\n{text}")).collect();
    let seeds = Vec::from_iter(functions.iter().map(|function| (function.seed, &function.name)));
    format!(
        "{{\nmod plain {{\nuse crate::support::*;\n{plain}}}\n{device}\
         fn oracle((seed, words): (u64, Words)) -> u64 {{ plain::dispatch(seed, words) }}\n\
         let subject = subject!(oracle, dispatch(seed: u64, words: Words) -> u64);\n\
         Batch {{ functions: &{seeds:?}, subject }}\n}}"
    )
}

/// Returns an expression for the `RandomKernel` with the seed `number`.
pub fn generate_kernel(number: u64) -> String {
    // The complement keeps the kernel independent of the function with the same number.
    let mut rng = StdRng::seed_from_u64(!number);
    let block_count = rng.random_range(1..=3);
    let threads = BLOCK_SHAPES[rng.random_range(..BLOCK_SHAPES.len())];
    let options = if rng.random() { format!("(threads = {threads})") } else { String::new() };
    let body = generate_kernel_body(rng);
    format!(
        "{{\n#[kernel{options}]\n\
         fn kernel_{number}(block: Block, warp: Warp, inputs: &[Words], outputs: &mut Cells<u64>) {{\n\
         {body}\n}}\n\
         let config = LaunchConfig::new({block_count}, {threads}).with_shared_bytes(DYNAMIC_SHARED_BYTES);\n\
         RandomKernel {{ number: {number}, test: kernel_test!(kernel_{number}, config) }}\n}}"
    )
}
