//! Element-wise kernels on elements of 1, 2, 4 and 8 bytes, and on structs.

use crate::comparison::{Comparable, add_errors};
use crate::harness::{Family, Shape, case, measure};
use gpu_algorithms::generate;
use gpu_runtime::prelude::*;
use gpu_workspace::{random_bits, random_fraction};

#[kernel]
fn vector_add(a: &[f32], b: &[f32], n: usize, sum: &mut Cells<f32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        sum[i] = a[i] + b[i];
    }
}

#[kernel]
fn saxpy(a: f32, x: &[f32], n: usize, y: &mut Cells<f32>) {
    for i in grid_stride(n) {
        y[i] += a * x[i];
    }
}

#[kernel]
fn gelu(input: &[f32], n: usize, output: &mut Cells<f32>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i >= n {
        return;
    }
    let x = input[i];
    output[i] = 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh());
}

#[kernel]
fn brighten_u8(input: &[u8], amount: u8, n: u32, output: &mut Cells<u8>) {
    let i = block_idx().x * block_dim().x + thread_idx().x;
    if i < n {
        output[i as usize] = input[i as usize].saturating_add(amount);
    }
}

#[kernel]
fn mix_i16(a: &[i16], b: &[i16], n: usize, output: &mut Cells<i16>) {
    for i in grid_stride(n) {
        output[i] = (a[i] as i32 + b[i] as i32).clamp(-32768, 32767) as i16;
    }
}

#[kernel]
fn triad_f64(a: &[f64], b: &[f64], n: usize, output: &mut Cells<f64>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        output[i] = a[i] + 3.0 * b[i];
    }
}

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Complex {
    re: f32,
    im: f32,
}

#[device]
impl Comparable for Complex {
    fn measure_error(self, expected: Self) -> (f32, f32) {
        add_errors(self.re.measure_error(expected.re), self.im.measure_error(expected.im))
    }
}

#[kernel]
fn complex_multiply(a: &[Complex], b: &[Complex], n: usize, output: &mut Cells<Complex>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i < n {
        let (p, q) = (a[i], b[i]);
        output[i] = Complex { re: p.re * q.re - p.im * q.im, im: p.re * q.im + p.im * q.re };
    }
}

pub const FAMILY: Family = Family {
    reference_source: include_str!("elementwise.cu"),
    cases: &[
        case!(vector_add, |bench| {
            let n = bench.get_len();
            let (a, b) = (bench.generate_floats(1, n)?, bench.generate_floats(2, n)?);
            measure!(bench, Shape::cover_1d(n), vector_add(&a, &b, n), bench.device.zeroed(n)?)
        }),
        case!(saxpy, |bench| {
            let n = bench.get_len();
            let (x, y) = (bench.generate_floats(1, n)?, bench.generate_floats(2, n)?);
            measure!(bench, Shape::for_grid_stride(n), saxpy(1.5f32, &x, n), y)
        }),
        case!(gelu, |bench| {
            let n = bench.get_len();
            let input = bench.generate_floats(1, n)?;
            measure!(bench, Shape::cover_1d(n), gelu(&input, n), bench.device.zeroed(n)?)
        }),
        case!(brighten_u8, |bench| {
            let n = bench.get_len();
            let (input, output) = (bench.generate_bytes(1, n)?, bench.device.zeroed(n)?);
            measure!(bench, Shape::cover_1d(n), brighten_u8(&input, 40u8, n as u32), output)
        }),
        case!(mix_i16, |bench| {
            let n = bench.get_len();
            let [a, b] = [1u64, 2].map(|seed| {
                generate(bench.device, n, device_fn!(move |i: usize| random_bits(seed, i) as i16))
            });
            let (a, b) = (a?, b?);
            measure!(bench, Shape::for_grid_stride(n), mix_i16(&a, &b, n), bench.device.zeroed(n)?)
        }),
        case!(triad_f64, |bench| {
            let n = bench.get_len();
            let [a, b] = [1u64, 2].map(|seed| {
                generate(bench.device, n, device_fn!(move |i: usize| random_bits(seed, i) as f64))
            });
            let (a, b) = (a?, b?);
            measure!(bench, Shape::cover_1d(n), triad_f64(&a, &b, n), bench.device.zeroed(n)?)
        }),
        case!(complex_multiply, |bench| {
            let n = bench.get_len();
            let [a, b] = [1u64, 2].map(|seed| {
                let element = device_fn!(move |i: usize| Complex {
                    re: random_fraction(seed, 2 * i),
                    im: random_fraction(seed, 2 * i + 1)
                });
                generate(bench.device, n, element)
            });
            let (a, b) = (a?, b?);
            measure!(
                bench,
                Shape::cover_1d(n),
                complex_multiply(&a, &b, n),
                bench.device.zeroed(n)?
            )
        }),
    ],
};
