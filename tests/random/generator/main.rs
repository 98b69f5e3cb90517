//! Writes the random functions with the numbers in `RANDOM_FUNCTIONS`, such as `0..500`, and one
//! random kernel for every 25 numbers. A number is a seed, so each can be generated again alone.

mod expand;
mod items;
mod rules;
mod types;

use items::{Function, format_batch, generate_function, generate_kernel};
use std::ops::Range;
use std::path::Path;

const CI_FUNCTIONS: Range<u64> = 0..99;
const CI_KERNEL_COUNT: usize = 8;
/// The functions in one CUDA source, unless `RANDOM_BATCH_SIZE` is set. NVRTC inlines all calls, so
/// it needs small batches. The host's compiler is faster with large ones, which share callees.
const DEFAULT_BATCH_SIZE: usize = 25;
/// The distance between the numbers of consecutive kernels.
const KERNEL_INTERVAL: usize = 25;

fn read_range() -> Option<Range<u64>> {
    println!("cargo::rerun-if-env-changed=RANDOM_FUNCTIONS");
    let text = std::env::var("RANDOM_FUNCTIONS").ok()?;
    let parse = |(start, end): (&str, &str)| Some(start.parse().ok()?..end.parse().ok()?);
    let range = text.split_once("..").and_then(parse).filter(|range| !range.is_empty());
    Some(range.expect("RANDOM_FUNCTIONS must be a non-empty range, such as 0..500"))
}

fn read_batch_size() -> usize {
    println!("cargo::rerun-if-env-changed=RANDOM_BATCH_SIZE");
    let parse = |text: String| text.parse().expect("RANDOM_BATCH_SIZE must be a positive integer");
    std::env::var("RANDOM_BATCH_SIZE").map_or(DEFAULT_BATCH_SIZE, parse)
}

fn write_vector(file_name: &str, elements: impl Iterator<Item = String>) {
    let output_directory = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let text = format!("vec![\n{}]\n", elements.map(|text| text + ",\n").collect::<String>());
    std::fs::write(Path::new(&output_directory).join(file_name), text)
        .expect("OUT_DIR is writable");
}

fn main() {
    let range = read_range();
    let mut functions: Vec<_> =
        range.clone().unwrap_or(CI_FUNCTIONS).map(generate_function).collect();
    if range.is_none() {
        functions.push(Function::narrowing_regression());
    }
    write_vector("batches.rs", functions.chunks(read_batch_size()).map(format_batch));

    let range = range.unwrap_or(0..(CI_KERNEL_COUNT * KERNEL_INTERVAL) as u64);
    write_vector("kernels.rs", range.step_by(KERNEL_INTERVAL).map(generate_kernel));
}
