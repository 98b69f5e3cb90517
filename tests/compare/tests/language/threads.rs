//! Kernels whose threads cooperate, on the device and as CUDA text in the emulator.

use gpu_compare::{KernelTest, LaunchConfig, kernel_test};
use gpu_runtime::prelude::*;
use gpu_runtime::{BlockScope, DeviceScope};

/// Returns `count` pseudo-random values.
fn generate_inputs(count: usize) -> Vec<u32> {
    (1..=count as u32).map(|index| index.wrapping_mul(0x9e37_79b9).rotate_left(index)).collect()
}

fn sum_wrapping(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, &value| sum.wrapping_add(value))
}

#[device]
fn get_global_rank(block: Block) -> usize {
    (block_idx().x * block.size() + block.rank()) as usize
}

#[test]
fn threads_have_their_coordinates_in_three_dimensions() {
    #[kernel]
    fn write_coordinates(block: Block, warp: Warp, inputs: &[u32], outputs: &mut Cells<[u32; 9]>) {
        let (thread, group) = (thread_idx(), block_idx());
        for index in grid_stride(inputs.len()) {
            let (rank, lane, lanes) = (block.rank(), warp.lane(), warp.lanes());
            outputs[index] =
                [thread.x, thread.y, thread.z, group.x, group.y, group.z, rank, lane, lanes];
        }
    }
    let compute_row = |index: u32| {
        let (block, rank) = (index / 42 % 12, index % 42);
        let lanes = if rank < 32 { 32 } else { 10 };
        let (x, y, z) = (rank % 7, rank / 7 % 3, rank / 21);
        [x, y, z, block % 2, block / 2 % 3, block / 6, rank, rank % 32, lanes]
    };
    kernel_test!(write_coordinates, LaunchConfig::new((2, 3, 2), (7, 3, 2)))
        .assert_writes(&[0; 600], &Vec::from_iter((0..600).map(compute_row)));
}

#[kernel(threads = 64)]
fn sum_blocks(block: Block, inputs: &[u32], sums: &mut Cells<u32>) {
    let (tile, rank) = (shared![u32; 64], block.rank() as usize);
    tile[rank] = inputs[get_global_rank(block)];
    let mut stride = 32;
    while stride > 0 {
        block.sync();
        if rank < stride {
            tile[rank] = tile[rank].wrapping_add(tile[rank + stride]);
        }
        stride /= 2;
    }
    if rank == 0 {
        sums[block_idx().x as usize] = tile[0];
    }
}

fn create_sum_test() -> KernelTest<u32, u32> {
    kernel_test!(sum_blocks, LaunchConfig::new(3, 64))
}

#[test]
fn each_block_reduces_in_its_own_static_shared_memory() {
    let inputs = generate_inputs(192);
    create_sum_test().assert_writes(&inputs, &Vec::from_iter(inputs.chunks(64).map(sum_wrapping)));
}

#[test]
fn dynamic_and_static_shared_memory_do_not_overlap() {
    #[device]
    fn reverse<T: Element>(block: Block, value: T) -> T {
        let tile = shared![T; 35];
        tile[block.rank() as usize] = value;
        block.sync();
        tile[34 - block.rank() as usize]
    }

    #[kernel]
    fn exchange(block: Block, inputs: &[u32], outputs: &mut Cells<(u8, u16, u32, usize)>) {
        let (bytes, rank) = (dynamic_shared::<u8>(), block.rank() as usize);
        let value = inputs[get_global_rank(block)];
        bytes[rank] = value as u8;
        let (half, word) = (reverse(block, value as u16), reverse(block, value));
        outputs[get_global_rank(block)] = (bytes[(rank + 1) % 35], half, word, bytes.len());
    }
    let inputs = generate_inputs(70);
    let compute_row = |index: usize| {
        let (values, rank) = (&inputs[index / 35 * 35..], index % 35);
        (values[(rank + 1) % 35] as u8, values[34 - rank] as u16, values[34 - rank], 37)
    };
    kernel_test!(exchange, LaunchConfig::new(2, 35).with_shared_bytes(37))
        .assert_writes(&inputs, &Vec::from_iter((0..70).map(compute_row)));
}

#[test]
fn votes_and_matches_count_only_the_lanes_that_exist() {
    #[kernel]
    fn vote(block: Block, warp: Warp, inputs: &[u32], outputs: &mut Cells<([u32; 5], [bool; 6])>) {
        let value = inputs[get_global_rank(block)];
        let (is_odd, is_full) = (value % 2 == 1, warp.lanes() == 32);
        let numbers = [
            block.count(is_odd),
            warp.ballot(is_odd),
            warp.match_any(value % 3),
            warp.match_any(u64::from(value % 2) << 40),
            warp.sum(value),
        ];
        let flags = [
            block.any(is_full),
            block.all(is_full),
            warp.any(!is_full),
            warp.all(value != 0),
            warp.match_all(warp.index()),
            warp.match_all(value),
        ];
        outputs[get_global_rank(block)] = (numbers, flags);
    }
    let inputs = generate_inputs(80);
    let mut expected = Vec::new();
    for block in inputs.chunks(40) {
        let odd_count = block.iter().map(|value| value % 2).sum();
        for warp in block.chunks(32) {
            let match_lanes = |modulus: u32, remainder: u32| -> u32 {
                let lanes = (0..warp.len()).filter(|&lane| warp[lane] % modulus == remainder);
                lanes.map(|lane| 1 << lane).sum()
            };
            for value in warp {
                let matches = (match_lanes(3, value % 3), match_lanes(2, value % 2));
                expected.push((
                    [odd_count, match_lanes(2, 1), matches.0, matches.1, sum_wrapping(warp)],
                    [true, false, warp.len() < 32, true, true, false],
                ));
            }
        }
    }
    kernel_test!(vote, LaunchConfig::new(2, 40)).assert_writes(&inputs, &expected);
}

#[test]
fn shuffles_move_values_of_any_size_in_full_and_partial_warps() {
    #[kernel]
    fn shuffle(warp: Warp, inputs: &[(u8, f64)], outputs: &mut Cells<[(u8, f64); 4]>) {
        let rank = thread_idx().x as usize;
        let value = inputs[rank];
        outputs[rank] = [
            warp.shuffle(value, warp.lane() * 7),
            warp.shuffle_up(value, 3),
            warp.shuffle_down(value, 37),
            warp.shuffle_xor(value, 9),
        ];
    }
    let inputs = Vec::from_iter((0..43u8).map(|rank| (rank, f64::from(rank) / 3.0)));
    let mut expected = Vec::new();
    for warp in inputs.chunks(32) {
        for lane in 0..warp.len() {
            let sources = [lane * 7 % 32, lane.wrapping_sub(3), lane + 5, lane ^ 9];
            expected.push(sources.map(|source| *warp.get(source).unwrap_or(&warp[lane])));
        }
    }
    kernel_test!(shuffle, LaunchConfig::new(1, 43)).assert_writes(&inputs, &expected);
}

#[test]
fn atomics_combine_in_shared_and_global_memory() {
    #[kernel]
    fn combine(block: Block, inputs: &[u32], results: &mut Cells<i64>) {
        let (partial, value) = (shared![i32; 2], inputs[get_global_rank(block)] as i32);
        if block.rank() < 2 {
            partial.atomic(block.rank() as usize).store(0, Relaxed);
        }
        block.sync();
        partial.atomic(0).within(BlockScope).fetch_add(value, Relaxed);
        partial.atomic(1).fetch_min(value, Relaxed);
        block.sync();
        if block.rank() == 0 {
            results.atomic(0).fetch_sub(partial[0].into(), Relaxed);
            results.atomic(1).fetch_min(partial.atomic(1).load(Relaxed).into(), Relaxed);
        }
        results.atomic(2).fetch_max(value.into(), Relaxed);
        results.atomic(3).fetch_xor(value.into(), AcqRel);
        results.atomic(4).fetch_or(1 << (value & 62), Relaxed);
        fence(DeviceScope);
        // Exactly one thread gets the initial value from each of these.
        let is_first_swap = results.atomic(5).swap(7, Relaxed) == 0;
        let is_first_exchange = results.atomic(6).compare_exchange(0, 9, Relaxed).is_ok();
        let win_count = i64::from(is_first_swap) + i64::from(is_first_exchange);
        results.atomic(7).fetch_add(win_count, Relaxed);
        results.atomic(8).fetch_or(6, Relaxed);
        results.atomic(8).fetch_and(3, Relaxed);
    }
    let inputs = generate_inputs(80);
    let values = || inputs.iter().map(|&value| i64::from(value as i32));
    let expected = [
        -inputs.chunks(40).map(|block| i64::from(sum_wrapping(block) as i32)).sum::<i64>(),
        values().min().unwrap(),
        values().max().unwrap(),
        values().fold(0, |bits, value| bits ^ value),
        values().fold(0, |bits, value| bits | 1 << (value & 62)),
        7,
        9,
        2,
        2,
    ];
    kernel_test!(combine, LaunchConfig::new(2, 40)).assert_writes(&inputs, &expected);
}

#[test]
fn narrow_atomics_keep_the_other_bytes_of_their_word() {
    #[kernel]
    fn count(block: Block, inputs: &[u32], counts: &mut Cells<u8>) {
        let (halves, rank) = (shared![u16; 3], block.rank() as usize);
        let bin = inputs[get_global_rank(block)] as usize % 3;
        if rank < 3 {
            halves.atomic(rank).store(0xff00, Relaxed);
        }
        block.sync();
        halves.atomic(bin).update(Relaxed, |count| count + 1);
        counts.update_atomically::<4>(3, 4, |index, count| count + index as u8);
        block.sync();
        if rank < 3 {
            let block_count = halves.atomic(rank).load(Relaxed) as u8;
            counts.atomic(rank).update(Relaxed, |count| count + block_count);
        }
    }
    let inputs = generate_inputs(40);
    let [a, b, c] = [0, 1, 2].map(|bin| inputs.iter().filter(|&x| x % 3 == bin).count() as u8);
    kernel_test!(count, LaunchConfig::new(2, 20))
        .assert_writes(&inputs, &[a, b, c, 0, 40, 80, 120]);
}

#[test]
fn float_atomics_add_scalars_and_vectors() {
    #[kernel]
    fn add(inputs: &[f32], sums: &mut Cells<f32>) {
        for index in grid_stride(inputs.len()) {
            let value = inputs[index];
            sums.add_atomically(0, [value, 1.0, -value, 0.5]);
            sums.add_atomically(4 + index % 2, [1.0, 2.0]);
        }
    }
    let inputs = Vec::from_iter((0..100u8).map(f32::from));
    kernel_test!(add, LaunchConfig::new(2, 32))
        .assert_writes(&inputs, &[4950.0, 100.0, -4950.0, 50.0, 50.0, 150.0, 100.0]);
}

#[test]
fn wide_loads_and_stores_work_at_every_alignment() {
    #[kernel]
    fn reverse_rows(inputs: &[u8], outputs: &mut Cells<u8>) {
        let start = thread_idx().x as usize * 17;
        inputs.as_cells().prefetch();
        let mut row = inputs.as_cells().load_once::<16>(start);
        row.reverse();
        outputs.window_mut(start, 17).store(0, row);
    }
    let inputs = Vec::from_iter(generate_inputs(17 * 20).into_iter().map(|value| value as u8));
    let expected = inputs.chunks(17).flat_map(|row| row[..16].iter().rev().copied().chain([0]));
    kernel_test!(reverse_rows, LaunchConfig::new(1, 20))
        .assert_writes(&inputs, &Vec::from_iter(expected));
}

#[test]
fn asynchronous_copies_complete_in_groups() {
    #[kernel]
    fn subtract_tiles(block: Block, inputs: &[u32], outputs: &mut Cells<u32>) {
        let (first, second) = (shared![u32; 50], dynamic_shared::<u32>());
        let (start, rank) = (block_idx().x as usize * 50, block.rank() as usize);
        block.copy_async(first, inputs[start..start + 50].as_cells());
        commit_copies();
        block.copy_async(&mut second[1..], inputs[start + 1..start + 51].as_cells());
        commit_copies();
        wait_copies::<1>();
        block.sync();
        let value = first[49 - rank];
        wait_copies::<0>();
        block.sync();
        outputs[start + rank] = value.wrapping_sub(second[rank + 1]);
    }
    let inputs = generate_inputs(101);
    let expected = (0..100).map(|i| inputs[i / 50 * 50 + 49 - i % 50].wrapping_sub(inputs[i + 1]));
    kernel_test!(subtract_tiles, LaunchConfig::new(2, 50).with_shared_bytes(204))
        .assert_writes(&inputs, &Vec::from_iter(expected));
}

#[test]
fn semaphores_exclude_threads_and_blocks() {
    #[kernel]
    fn accumulate(block: Block, inputs: &[u32], sums: &mut Cells<u32>, locks: &Semaphores) {
        let (value, rank) = (inputs[get_global_rank(block)], block.rank() as usize);
        locks.with(0, || {
            let sum = sums[0];
            // Other threads can run at an atomic, between the load and the store.
            sums.atomic(1).fetch_add(1, Relaxed);
            sums[0] = sum.wrapping_add(value);
        });
        locks.with_block(block, 1, || {
            let sum = sums[2 + rank];
            block.sync();
            sums[2 + rank] = sum ^ value;
        });
    }
    let inputs = generate_inputs(24);
    let mut expected = vec![sum_wrapping(&inputs), 24];
    expected.extend((0..8).map(|rank| inputs[rank] ^ inputs[8 + rank] ^ inputs[16 + rank]));
    kernel_test!(accumulate, LaunchConfig::new(3, 8).with_semaphores(2, 1), semaphores)
        .assert_writes(&inputs, &expected);
}

#[test]
fn the_grid_barrier_orders_blocks_and_a_fault_ends_the_wait() {
    #[kernel]
    fn rotate(grid: WholeGrid, block: Block, inputs: &[u32], values: &mut Cells<u32>) {
        let rank = get_global_rank(block);
        let mut value = inputs[rank];
        for _ in 0..3 {
            values[rank] = value;
            grid.sync();
            value = values[(rank + 11) % values.len()];
            grid.sync();
        }
        values[rank] = value;
    }
    let (test, inputs) = (kernel_test!(rotate, LaunchConfig::new(2, 20)), generate_inputs(40));
    test.assert_writes(&inputs, &[&inputs[33..], &inputs[..33]].concat());
    test.assert_faults(&inputs[..39], 40, "index out of bounds: the len is 39 but the index is 39");
}

/// These test the emulator itself. A run on a GPU machine, which may lack g++, omits them by name.
mod planted_mistranslations {
    use super::*;
    use gpu_compare::{Outcome, UNDEFINED_BEHAVIOUR};

    /// Emulates `sum_blocks` with `replacement` for its barrier, on inputs that are all 1.
    fn emulate_with_barrier(replacement: &str) -> Outcome<Vec<u32>> {
        let test = create_sum_test();
        let source = test.kernel.cuda_source().unwrap();
        assert!(source.contains("__syncthreads()"), "the source has no barrier to replace");
        let source = source.replace("__syncthreads()", &format!("[] {{ {replacement}; }}()"));
        test.emulate(&source, &[1; 192], 3).remove(0).1
    }

    #[test]
    fn a_missing_barrier_changes_the_outputs() {
        assert_ne!(emulate_with_barrier("").unwrap(), [64; 3]);
    }

    #[test]
    fn a_divergent_barrier_is_a_deadlock() {
        let message = emulate_with_barrier("if (threadIdx.x != 5) __syncthreads()").unwrap_err();
        assert!(message.starts_with("deadlock: thread 0 of block 0"), "{message}");
    }

    #[test]
    fn an_infinite_loop_is_a_hang() {
        let message = emulate_with_barrier("for (;;) {}").unwrap_err();
        assert!(message.starts_with("hang:"), "{message}");
    }

    #[test]
    fn a_misaligned_wide_load_is_undefined_behaviour() {
        let load = "uint4 words[2]{}; words[0] = *(uint4*)((char*)words + 4)";
        assert_eq!(emulate_with_barrier(load).unwrap_err(), UNDEFINED_BEHAVIOUR);
    }

    #[test]
    #[should_panic(expected = "unknown PTX instruction `bar.arrive 1, 64`")]
    fn an_unknown_instruction_is_rejected() {
        let _ = emulate_with_barrier(r#"asm volatile("bar.arrive 1, 64;")"#);
    }
}
