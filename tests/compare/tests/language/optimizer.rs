//! Versioned and coarsened kernels give the CPU device's outputs, and fault where it does.
//!
//! Each kernel derives its sizes from the input's length. It runs with seeded grids and buffer
//! lengths, many of which are too short or make an index wrap.

use gpu_compare::{
    ARCHITECTURES, EmulatedKernel, KernelTest, LaunchConfig, Schedule, kernel_test, mix,
};
use gpu_runtime::prelude::*;

const CASE_COUNT: u64 = 150;

struct Case {
    config: LaunchConfig,
    inputs: Vec<u32>,
    output_count: usize,
}

fn generate_case(seed: u64, has_rows: bool) -> Case {
    let mut state = seed;
    let mut pick = |count: usize| {
        state = mix(state, seed);
        (state >> 20) as usize % count
    };
    let input_count = 8 + pick(if has_rows { 500 } else { 200 });
    let (width, height) =
        if has_rows { (3 + (input_count & 15), input_count / 14) } else { (input_count, 1) };
    let output_count = (width * height + pick(3)).saturating_sub([0, 0, 0, 2, 9, 30][pick(6)]);
    let (columns, rows) = ([4, 5, 8][pick(3)], if has_rows { [4, 8][pick(2)] } else { 1 });
    let blocks = (
        width.div_ceil(columns) + pick(3),
        if has_rows { height.div_ceil(rows) + pick(2) } else { 1 },
    );
    let blocks = (blocks.0.div_ceil([1, 1, 1, 3][pick(4)]), blocks.1);
    let inputs = (0..input_count).map(|_| pick(width + 1) as u32).collect();
    Case { config: LaunchConfig::new(blocks, (columns, rows)), inputs, output_count }
}

/// Returns the first seed for which `source` differs from the CPU device, and how.
fn find_mismatch(test: &KernelTest<u32, u32>, source: &str, has_rows: bool) -> Option<String> {
    let (cpu, device) = (Device::cpu(), crate::device());
    let emulated =
        (!device.is_gpu()).then(|| EmulatedKernel::compile(test.kernel, source, ARCHITECTURES[0]));
    let mut success_count = 0;
    for seed in 0..CASE_COUNT {
        let Case { config, inputs, output_count } = generate_case(seed, has_rows);
        let test = KernelTest { config, ..*test };
        let expected = test.run_on_device(&cpu, &inputs, output_count);
        success_count += u64::from(expected.is_ok());
        let run = |is_coarsened| match &emulated {
            Some(kernel) => kernel
                .launch_entry(
                    &config,
                    Schedule::Ascending,
                    is_coarsened,
                    &inputs,
                    &vec![0; output_count],
                )
                .map_err(|fault| fault.message),
            None => test.run_on_device(&device, &inputs, output_count),
        };
        for is_coarsened in [false, true] {
            // Any of the threads that fault may report.
            let actual = run(is_coarsened);
            if actual.as_ref().ok() != expected.as_ref().ok() {
                return Some(format!(
                    "seed {seed}, coarsened {is_coarsened}: {actual:?}, expected {expected:?}"
                ));
            }
        }
    }
    assert!((10..CASE_COUNT).contains(&success_count), "{success_count} launches succeeded");
    None
}

#[device]
fn get_width(input_count: usize) -> usize {
    input_count & !7
}

#[device]
fn get_column() -> u32 {
    block_idx().x.wrapping_mul(block_dim().x).wrapping_add(thread_idx().x)
}

macro_rules! kernels {
    ($($name:ident($has_rows:literal, $input:ident, $output:ident) $body:block)*) => {
        $(
            #[kernel(coarsen = 4)]
            fn $name($input: &[u32], $output: &mut Cells<u32>) $body
        )*

        mod agrees_with_the_cpu_device {
            $(
                #[test]
                fn $name() {
                    use super::{$name, LaunchConfig, find_mismatch, kernel_test};
                    let test = kernel_test!($name, LaunchConfig::new(1, 1));
                    let source = test.kernel.cuda_source().unwrap();
                    assert_eq!(find_mismatch(&test, &source, $has_rows), None);
                }
            )*
        }
    };
}

kernels! {
    guarded_update(false, input, output) {
        let i = get_column() as usize;
        if i < get_width(input.len()) {
            output[i] += input[i + 3];
            output[i] ^= input[i] << 8;
        }
    }

    grid_stride_gather(false, input, output) {
        for i in grid_stride(get_width(input.len())) {
            if input[i] == 5 {
                continue;
            }
            output[i] = input[input[i] as usize % 64];
        }
    }

    grid_stride_over_outputs(false, input, output) {
        for i in grid_stride(output.len()) {
            output[i] = input[i].wrapping_add(input[i / 3]);
        }
    }

    wrapping_index(false, input, output) {
        let (i, offset) = (get_column(), (output.len() as u32 % 4).wrapping_mul(1 << 30));
        if i == 0 || i >= get_width(input.len()) as u32 {
            return;
        }
        let mut sum = 0u32;
        for k in 0..3u32 {
            let index = i.wrapping_add(offset.wrapping_mul(2)).wrapping_add(k).wrapping_sub(1);
            sum = sum.wrapping_mul(3).wrapping_add(input[index as usize]);
        }
        output[i as usize] = sum;
    }

    stepped_loops(false, input, output) {
        let (i, width) = (get_column() as usize, get_width(input.len()));
        let (mut sum, mut k) = (0u32, i);
        while k < width {
            sum = sum.wrapping_add(input[k + 1]);
            k += 17;
        }
        for k in (i..=width).step_by(output.len() % 5 + 1) {
            sum ^= input[k].rotate_left(k as u32);
        }
        for k in (i..width).step_by(block_dim().x as usize) {
            sum = sum.wrapping_mul(3).wrapping_add(input[k + 2]);
        }
        for k in (i / 2..=width.min(i)).rev() {
            sum = sum.wrapping_mul(3).wrapping_add(input[k]);
        }
        for k in (250u8..=255).step_by(2) {
            sum = sum.wrapping_add(input[usize::from(k - 250) / 2]);
        }
        if i < width {
            output[i] = sum;
        }
    }

    early_exit(false, input, output) {
        let (i, width) = (get_column() as usize, get_width(input.len()));
        if i >= width {
            return;
        }
        for k in 0..width {
            if input[width - k] as usize == i {
                output[i] = k as u32;
                return;
            }
        }
        output[i] = u32::MAX;
    }

    padded_convolution(true, input, output) {
        let (x, y) = (get_column() as i32, (block_idx().y * block_dim().y + thread_idx().y) as i32);
        let (width, height) = ((3 + (input.len() & 15)) as i32, (input.len() / 14) as i32);
        if x >= width || y >= height {
            return;
        }
        let mut sum = 0u32;
        for dy in -1..=1 {
            for dx in -2..=2 {
                let (row, column) = (y + dy, x + dx);
                if row >= 0 && row < height && column >= 0 && column < width {
                    sum = sum.wrapping_mul(5).wrapping_add(input[(row * width + column) as usize]);
                }
            }
        }
        output[(y * width + x) as usize] = sum;
    }

    clamped_product(true, input, output) {
        let (x, y) = (get_column() as usize, (block_idx().y * block_dim().y + thread_idx().y) as usize);
        let (width, height) = (3 + (input.len() & 15), input.len() / 14);
        if x < width && y < height {
            let mut sum = 0u32;
            for k in 0..width {
                let row = (k + 1).min(height - 1);
                sum = sum.wrapping_add(input[y * width + k].wrapping_mul(input[row * width + x]));
            }
            output[y * width + x] = sum + grid_dim().y;
        }
    }

    stencil_on_lengths(true, input, output) {
        let (x, y) = (get_column() as usize, (block_idx().y * block_dim().y + thread_idx().y) as usize);
        let (width, height) = (16, output.len() / 14);
        if x > 0 && y > 0 && x < width - 1 && y + 1 < height {
            let i = y * width + x;
            output[i] = input[i - width] ^ input[i + width + 1] << 8 ^ input[i - 1] << 16;
        }
    }
}

#[test]
fn planted_mistranslations_of_guards_are_detected() {
    let config = LaunchConfig::new(1, 1);
    let mutations = [
        (kernel_test!(guarded_update, config), false, " < bound", " <= 1 + bound"),
        (kernel_test!(grid_stride_over_outputs, config), false, " <= bound", " <= 999 + bound"),
        (kernel_test!(stepped_loops, config), false, " < bound", " <= bound"),
        (kernel_test!(padded_convolution, config), true, "i64(0) <= ", "i64(-1) <= "),
        (kernel_test!(clamped_product, config), true, " + 1ull;", " + 2ull;"),
    ];
    for (test, has_rows, original, replacement) in mutations {
        let source = test.kernel.cuda_source().unwrap().replace(original, replacement);
        assert!(
            find_mismatch(&test, &source, has_rows).is_some(),
            "{:?} misses `{replacement}`",
            test.kernel
        );
    }
}

#[test]
fn a_fault_names_its_line_and_its_logical_thread() {
    #[kernel(coarsen = 4)]
    fn look_up(input: &[u32], output: &mut Cells<u32>) {
        let y = block_idx().y * block_dim().y + thread_idx().y;
        let i = (y * 8 + get_column()) as usize;
        output[i] = input[input[i] as usize];
    }
    let (line, config, device) = (line!() - 2, LaunchConfig::new((2, 5), (4, 8)), crate::device());
    let source = look_up::kernel().cuda_source().unwrap();
    let emulated = (!device.is_gpu())
        .then(|| EmulatedKernel::compile(look_up::kernel(), &source, ARCHITECTURES[0]));
    // The first two fault with the guard true, and the last with it false.
    for (index, len) in [(8 * 14 + 5, 320), (8 * 35 + 2, 320), (319, 319)] {
        let mut inputs = vec![0; len];
        inputs.get_mut(index).into_iter().for_each(|input| *input = 999);
        let origin = match &emulated {
            Some(kernel) => {
                let fault = kernel
                    .launch_entry(&config, Schedule::Ascending, true, &inputs, &[0u32; 320])
                    .unwrap_err();
                (fault.line, fault.block, fault.thread)
            }
            None => {
                let (inputs, mut outputs) =
                    (device.upload(&inputs).unwrap(), device.zeroed(320).unwrap());
                look_up::launch(&device, config.to_grid(), &inputs, &mut outputs).unwrap();
                let fault = crate::fault_of(outputs.to_vec());
                let [block, thread] = [fault.block, fault.thread].map(|Dim3 { x, y, z }| [x, y, z]);
                (fault.line, block, thread)
            }
        };
        let (x, y) = (index as u32 % 8, index as u32 / 8);
        assert_eq!(origin, (line, [x / 4, y / 8, 0], [x % 4, y % 8, 0]));
    }
}
