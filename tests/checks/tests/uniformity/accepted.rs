//! Correct code that needs no annotation.

use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

const THREADS: u32 = 64;

/// Defines a test for each body. It runs in the second of two blocks of 64 threads, with `values`
/// as `0..100`, and must give `$expected` in that block's first thread.
macro_rules! cases {
    ($($name:ident($block:ident, $warp:ident, $values:ident) == $expected:literal $body:block)*) => {$(
        #[test]
        fn $name() {
            #[device]
            fn body($block: Block, $warp: Warp, $values: &[u32]) -> u32 $body

            #[kernel(threads = THREADS)]
            fn run(block: Block, warp: Warp, values: &[u32], out: &mut Cells<u32>) {
                let result = body(block, warp, values);
                if block_idx().x == 1 && block.rank() == 0 {
                    out[0] = result;
                }
            }
            let device = open_device();
            let values = device.upload(&(0..100).collect::<Vec<u32>>()).unwrap();
            let mut out = device.unwritten(1).unwrap();
            run::launch(&device, Grid::blocks(2), &values, &mut out).unwrap();
            assert_eq!(out.to_vec().unwrap(), [$expected]);
        }
    )*};
}

/// The sum of the values before this thread's, and the sum of all.
#[device]
fn scan(block: Block, value: u32) -> (u32, u32) {
    let (all, rank) = (shared![u32; THREADS as usize], block.rank() as usize);
    all[rank] = value;
    block.sync();
    let (mut before, mut total) = (0, 0);
    for other in 0..all.len() {
        total += all[other];
        if other < rank {
            before = total;
        }
    }
    block.sync();
    (before, total)
}

#[device]
fn is_first(block: Block) -> bool {
    block.rank() == 0
}

#[device]
fn votes(_: Block, warp: Warp) -> u32 {
    warp.ballot(true).count_ones()
}

#[device]
fn repeat(times: u32, mut step: impl FnMut(u32)) {
    for round in 0..times {
        step(round);
    }
}

#[device]
fn count_small(block: Block, value: &mut u32) {
    *value = block.count(*value < 3);
}

#[device]
fn count_first(block: Block, pair: &mut (u32, u32)) {
    count_small(block, &mut pair.0);
}

#[device]
struct Tile<'a> {
    cells: &'a mut Cells<u32>,
    rounds: u32,
    own: u32,
}

#[device]
impl Tile<'_> {
    fn put(&mut self, value: u32) {
        self.cells[self.own as usize] = value;
        self.own = value;
    }

    fn agree(&mut self, block: Block) {
        self.own = self.count(block);
    }

    fn rounds(&self) -> u32 {
        self.rounds + self.cells[1]
    }

    fn count(&self, block: Block) -> u32 {
        block.count(self.own < 10)
    }
}

cases! {
    loops_bounded_by_lengths_constants_and_the_block_index(block, _warp, values) == 832 {
        let mut total = 0;
        for _ in 0..values.len() / 10 + block_idx().x as usize + THREADS as usize / 32 {
            total += block.count(true);
        }
        total
    }

    a_block_stride_loop(block, _warp, values) == 36 {
        let (mut start, mut total) = ((block_idx().x * block.size()) as usize, 0);
        while start < values.len() {
            total += block.count(start + (block.rank() as usize) < values.len());
            start += (grid_dim().x * block_dim().x) as usize;
        }
        total
    }

    a_loop_until_a_vote(block, _warp, _values) == 6 {
        let (mut value, mut rounds) = (block.rank(), 0);
        while block.any(value != 0) {
            value /= 2;
            rounds += 1;
        }
        if rounds > 2 { block.count(block.rank() < rounds) } else { 0 }
    }

    a_branch_on_the_total_of_a_helpers_scan(block, _warp, _values) == 10 {
        let (before, total) = scan(block, 1);
        if total == THREADS { block.count(before < 10) } else { 0 }
    }

    a_branch_on_a_broadcast_through_shared_memory(block, _warp, _values) == 64 {
        let cell = shared![u32; 2];
        if is_first(block) {
            cell.atomic(1).store(3, Relaxed);
            cell[0] = cell.atomic(1).fetch_add(1, Relaxed);
        }
        block.sync();
        if cell[0] == 3 { block.count(true) } else { 0 }
    }

    a_variable_that_a_vote_overwrites(block, _warp, _values) == 64 {
        let mut value = block.rank();
        value = block.count(value < 3);
        if value == 3 { block.count(true) } else { 0 }
    }

    a_field_that_a_vote_overwrites(block, _warp, _values) == 64 {
        let mut state = (block.rank(), block.rank());
        state.0 = block.count(state.0 < 3);
        if state.0 == 3 { block.count(state.1 < THREADS) } else { 0 }
    }

    a_variable_that_a_helper_overwrites(block, _warp, _values) == 67 {
        let (mut value, mut pair) = (block.rank(), (block.rank(), block.rank()));
        count_small(block, &mut value);
        count_first(block, &mut pair);
        if value == 3 && pair.0 == 3 { block.count(pair.1 < THREADS) + value } else { 0 }
    }

    a_field_that_a_method_overwrites(block, _warp, _values) == 64 {
        let mut tile = Tile { cells: shared![u32; THREADS as usize], rounds: 1, own: block.rank() };
        if is_first(block) {
            tile.put(0);
        }
        tile.agree(block);
        if tile.own == 10 * tile.rounds { block.count(true) } else { 0 }
    }

    a_write_to_a_field_copied_from_behind_a_reference(block, _warp, _values) == 64 {
        let state = &mut (1, (2, 3));
        let (mut pair, mut inner) = ((state.0, state.1), state.1);
        (pair.0, pair.1.0, inner.1) = (block.rank(), block.rank(), block.rank());
        count_small(block, &mut [state.0, block.rank()][block.rank() as usize % 2]);
        let sum = state.0 + state.1.0 + state.1.1;
        if sum == 6 { block.count(pair.0 + pair.1.0 >= inner.1) } else { 0 }
    }

    an_array_that_only_some_threads_replace(_block, warp, _values) == 6 {
        let (items, mut total) = (&mut [0; 2], 0);
        if warp.lane() < 3 {
            *items = [1; 2];
        }
        for item in items.iter() {
            total += warp.sum(*item);
        }
        total
    }

    a_write_to_a_copy_of_a_result_leaves_the_result(block, _warp, _values) == 64 {
        let sums = scan(block, 1);
        let mut copy = sums;
        copy.1 = copy.0;
        if sums.1 == THREADS { block.count(copy.1 < THREADS) } else { 0 }
    }

    warp_collectives_under_conditions_on_the_warp(block, warp, _values) == 224 {
        const LANES: usize = 32;
        let (rank, mut total) = (block.rank() as usize, 0);
        if warp.index() == 0 {
            total += warp.sum(1) + votes(block, warp);
        }
        if block.rank() / 32 == 0 && rank / LANES == 0 && rank >> 5 == 0 {
            total += warp.sum(1);
        }
        if thread_idx().x < 32 {
            total += warp.sum(1);
        }
        for _ in (warp.index()..6).step_by(block.size() as usize / 32) {
            total += warp.sum(1);
        }
        total
    }

    a_loop_over_a_ballot(_block, warp, _values) == 96 {
        let (mut pending, mut total) = (warp.ballot(warp.lane() < 3), 0);
        while pending != 0 {
            for _ in 0..warp.shuffle(warp.lane(), pending.trailing_zeros()) {
                total += warp.sum(1);
            }
            pending &= pending - 1;
        }
        total
    }

    threads_meet_again_after_their_own_branches_and_loops(block, _warp, values) == 192 {
        let mut total = 0;
        for round in 0..3 {
            total += block.count(true);
            if block.rank() == round + 1 {
                continue;
            }
            for value in values {
                if *value > block.rank() || is_first(block) {
                    break;
                }
            }
        }
        total
    }

    panics_part_no_threads(block, _warp, values) == 192 {
        assert!(block.rank() < THREADS);
        let Some(own) = values.get(block.rank() as usize) else { panic!("too short") };
        let rounds = match own {
            0..100 => 2,
            _ => unreachable!(),
        };
        let mut total = if *own < 100 { block.count(true) } else { panic!() };
        for _ in 0..rounds {
            total += block.count(true);
        }
        total
    }

    a_slice_with_uniform_bounds_has_a_uniform_length(block, _warp, values) == 192 {
        let (part, mut total) = (&values[block_idx().x as usize..][..3], 0);
        for (index, value) in part.iter().enumerate() {
            if index < part.len() && *value < 50 {
                total += block.count(true);
            }
        }
        total
    }

    an_array_has_a_uniform_length_whatever_it_holds(block, warp, values) == 289 {
        let (mut items, mut total) = ([0; 2], 0);
        if block.rank() < 2 {
            items = values.as_cells().load::<2>(block.rank() as usize);
        }
        for item in items.iter_mut() {
            *item += 1;
        }
        for (index, item) in items.into_iter().enumerate() {
            total += if index == 0 { warp.sum(item) } else { 0 };
        }
        for index in 0..items.len() {
            total += block.count(items[index] > 0);
        }
        for sum in items.map(|item| warp.sum(item)) {
            total += if sum > 0 { warp.sum(2) } else { 0 };
        }
        total
    }

    the_fields_of_a_struct_stay_apart(block, _warp, values) == 30 {
        let rounds = values[2];
        let mut tile = Tile { cells: shared![u32; THREADS as usize], rounds, own: block.rank() };
        tile.put(block.rank());
        block.sync();
        let mut total = 0;
        for _ in 0..tile.rounds().max(rounds) {
            total += tile.count(block);
        }
        total
    }

    a_write_to_a_copy_leaves_the_original(block, _warp, values) == 64 {
        let original = (values[1], [values[2]; 2]);
        let borrowed = &original;
        let (mut copy, mut part) = (*borrowed, original.1);
        copy.0 = block.rank();
        part[0] = copy.0;
        if original.0 + original.1[0] == 3 { block.count(part[0] < THREADS) } else { 0 }
    }

    which_variant_is_apart_from_its_payload(block, _warp, values) == 5 {
        let own = if values.is_empty() { None } else { Some(block.rank()) };
        match own.map(|rank| rank * 2) {
            Some(double) => block.count(double < 10),
            None => 0,
        }
    }

    a_closure_gives_each_call_its_own_answer(block, _warp, _values) == 20 {
        let double = |value: u32| 2 * value;
        let (own, mut total) = (double(block.rank()), 0);
        repeat(double(2), |round| {
            if round < 2 {
                total += block.count(own < 20);
            }
        });
        if total > 0 {
            block.sync();
        }
        total
    }

    what_is_stated_to_be_uniform_is_trusted(block, warp, _values) == 96 {
        let mut sum = 1;
        for mask in [1, 2, 4, 8, 16] {
            sum += warp.shuffle_xor(sum + warp.lane() / 32, mask);
        }
        let total = if warp.uniform(sum) == 32 { warp.sum(1) } else { 0 };
        if block.uniform(sum) == 32 { total + block.count(true) } else { 0 }
    }
}

#[test]
fn a_whole_block_meets_inside_its_critical_section() {
    #[kernel]
    fn count(block: Block, locks: &Semaphores, total: &mut Cells<u32>) {
        locks.with_block(block, 0, || {
            let threads = block.count(true);
            if is_first(block) {
                total[0] += threads;
            }
        });
    }
    let device = open_device();
    let mut total = device.zeroed(1).unwrap();
    count::launch(&device, Grid::new(3, 40), &device.locks(1).unwrap(), &mut total).unwrap();
    assert_eq!(total.to_vec().unwrap(), [120]);
}

#[test]
fn a_row_of_a_declared_block_is_a_warp() {
    #[kernel(threads = (32, 4))]
    fn row_sums(warp: Warp, sums: &mut Cells<u32>) {
        let row = thread_idx().y;
        if (row as usize) < sums.len() {
            let sum = warp.sum(row);
            if warp.lane() == 0 {
                sums[row as usize] = sum;
            }
        }
    }
    let device = open_device();
    let mut sums = device.unwritten(3).unwrap();
    row_sums::launch(&device, Grid::blocks(1), &mut sums).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [0, 32, 64]);
}
