use gpu_runtime::prelude::*;

#[kernel]
fn exclusive(values: &mut [f32], read: &Cells<f32>, one: &f32) {
    values[0] = read[0] + one;
}

#[kernel]
fn answer() -> u32 {
    42
}

#[kernel(blocks = 4)]
fn option() {}

#[kernel]
fn callback(function: impl Fn(u32)) {
    function(1);
}

#[kernel]
struct NotAFunction;

struct Simulation;

impl Simulation {
    #[kernel]
    fn step(&self) {}
}

fn main() {}
