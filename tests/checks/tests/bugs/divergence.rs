//! Barrier divergence, and collectives whose arguments differ between threads.
//!
//! The compiler rejects such kernels where it can see the cause, so here the cause is in the CPU
//! body of an intrinsic.

use super::{assert_returns, expect_launch_fault, open_seeded_cpus, open_unchecked_cpu};
use gpu_runtime::FaultKind;
use gpu_runtime::prelude::*;

const FIRST_CASE_LINE: u32 = line!() + 5;
#[device]
#[unsafe(cuda(""))]
fn call_divergently(grid: WholeGrid, block: Block, warp: Warp, case: u32) {
    match (case, block.rank() < 20) {
        (0..=2, true) => block.sync(),
        (1, false) => block.sync(),
        (2, false) => _ = warp.shuffle(1, 0),
        (3, true) => _ = warp.shuffle(1, 0),
        (4, _) if block_idx().x == 0 => grid.sync(),
        (5, true) => shuffle_value(warp, 1u8),
        (5, false) => shuffle_value(warp, 1u64),
        _ => {}
    }
}

fn shuffle_value<T: gpu_runtime::Value>(warp: Warp, value: T) {
    warp.shuffle(value, 0);
}

#[kernel]
fn diverge(grid: WholeGrid, block: Block, warp: Warp, case: u32) {
    call_divergently(grid, block, warp, case);
}

/// Asserts that every schedule reports `case`, and returns the line offset and message under seed
/// 0.
fn get_divergence_report(case: u32) -> (u32, String) {
    let launch = |device: &Device| diverge::launch(device, Grid::new(2, 32), case);
    let faults: Vec<_> =
        open_seeded_cpus().map(|device| expect_launch_fault(&device, launch)).collect();
    assert!(faults.iter().all(|fault| fault.kind == FaultKind::Divergence));
    (faults[0].line - FIRST_CASE_LINE, faults[0].message.clone())
}

#[test]
fn threads_end_while_others_wait() {
    let message = "barrier divergence: 20 of 32 threads reached this collective; \
                   12 of the block's threads have ended";
    assert_eq!(get_divergence_report(0), (0, message.into()));
    assert_eq!(get_divergence_report(3), (3, message.into()));
    let message =
        "barrier divergence: 32 of 64 threads reached this collective; the others have ended";
    assert_eq!(get_divergence_report(4), (4, message.into()));
}

#[test]
fn threads_wait_at_different_barriers() {
    let first = format!("{}:{FIRST_CASE_LINE}:", file!());
    let (line, message) = get_divergence_report(1);
    assert!(line == 1 && message.contains(&format!("of its group waits at {first}")));
    let (line, message) = get_divergence_report(2);
    assert!(
        line == 2 && message.contains(&format!("collective; others wait at {first}")),
        "{message}"
    );
}

#[test]
fn lanes_shuffle_different_types_at_one_line() {
    assert_eq!(
        get_divergence_report(5).1,
        "the threads at this collective pass values of different types"
    );
}

#[test]
fn uniform_compares_the_bits_of_its_own_group() {
    #[kernel]
    fn assert_uniform(block: Block, warp: Warp, values: &[f32]) {
        warp.uniform(values[warp.index() as usize]);
        block.uniform((1u8, values[2 + warp.index() as usize]));
    }
    let launch = |device: &Device, values: [f32; 4]| {
        assert_uniform::launch(device, Grid::new(2, 40), device.upload(&values)?)?;
        device.sync()
    };
    assert_returns((), |device| launch(device, [1.0, 2.0, f32::NAN, f32::NAN]));
    let fault = expect_launch_fault(&Device::cpu(), |device| launch(device, [1.0, 2.0, 0.0, -0.0]));
    assert_eq!(fault.kind, FaultKind::Divergence);
    assert!(fault.message.contains("the value passed to `uniform` differs"));
}

#[test]
fn grid_uniform_compares_all_threads_on_any_core_count() {
    const ROUND_COUNT: u32 = 3;
    /// The threads `first..end` of the grid pass `-0.0` in the last round, and the others `0.0`.
    #[kernel(threads = 40)]
    fn compare(grid: WholeGrid, block: Block, first: u32, end: u32, sums: &mut Cells<f32>) {
        let index = block_idx().x * 40 + block.rank();
        let last_value = if index >= first && index < end { -0.0 } else { 0.0f32 };
        for round in 1..=ROUND_COUNT {
            let value = if round == ROUND_COUNT { last_value } else { round as f32 };
            sums[index as usize] += grid.uniform(value);
            grid.sync();
        }
    }
    let launch = |device: &Device, first, end| {
        let mut sums = device.zeroed(160)?;
        compare::launch(device, Grid::blocks(4), first, end, &mut sums)?;
        sums.to_vec()
    };
    assert_returns(vec![3.0; 160], |device| launch(device, 0, 0));
    for device in open_seeded_cpus().chain([open_unchecked_cpu(2), open_unchecked_cpu(4)]) {
        assert_eq!(launch(&device, 0, 160).unwrap(), [3.0; 160]);
        // One thread differs, and then one whole block.
        for (first, end) in [(77, 78), (120, 160)] {
            let fault = expect_launch_fault(&device, |device| launch(device, first, end));
            assert_eq!(fault.kind, FaultKind::Divergence);
            assert!(fault.message.contains("`uniform`") && fault.file == file!(), "{fault}");
        }
    }
}

#[test]
fn all_threads_pass_the_same_memory_to_a_copy_and_the_same_lock() {
    #[kernel(threads = 64)]
    fn copy_and_lock(
        block: Block,
        warp: Warp,
        divergent_argument: u32,
        locks: &Semaphores,
        values: &[u32],
    ) {
        let (staged, offset) = (shared![u32; 64], warp.index() as usize * 16);
        let [source, len, target, stride, lock] = [0, 1, 2, 3, 4]
            .map(|argument| usize::from(divergent_argument == argument && block.rank() == 40));
        block.copy_async(&mut staged[32..], values[source..][..16 - len].as_cells());
        warp.copy_async(&mut staged[offset + target..], values[offset..][..15].as_cells());
        warp.gather_async(
            &mut staged[48 + offset / 2..],
            values.as_cells(),
            0,
            2 + stride as u32,
            8,
        );
        commit_copies();
        wait_copies::<0>();
        locks.with_block(block, lock, || {});
    }
    let launch = |device: &Device, divergent_argument| {
        copy_and_lock::launch(
            device,
            Grid::blocks(2),
            divergent_argument,
            &device.locks(2)?,
            device.zeroed(32)?,
        )?;
        device.sync()
    };
    assert_returns((), |device| launch(device, 5));
    let calls = ["copy_async", "copy_async", "copy_async", "gather_async", "with_block"];
    for (divergent_argument, call) in (0..).zip(calls) {
        let fault =
            expect_launch_fault(&Device::cpu(), |device| launch(device, divergent_argument));
        assert_eq!((&fault.kind, fault.thread.x), (&FaultKind::Divergence, 40), "{fault}");
        assert!(fault.message.contains(call) && fault.file == file!(), "{fault}");
    }
}
