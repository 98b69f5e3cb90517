//! What depends on the inside of a helper, and so is an error before the launch.

use gpu_runtime::Error;
use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

/// The code on the line that `text` names first, as `rejected.rs:LINE`.
fn get_code_at(text: &str) -> &'static str {
    let (_, rest) = text.split_once("rejected.rs:").unwrap_or_else(|| panic!("no line in {text}"));
    let line: usize = rest.split(':').next().unwrap().parse().unwrap();
    include_str!("rejected.rs").lines().nth(line - 1).unwrap().trim()
}

/// Checks that `error` names the lines that hold `collective` and `cause`.
#[track_caller]
fn assert_rejected(error: &Error, collective: &str, cause: &str) {
    let Error::Unsupported { reason, .. } = error else { panic!("not a rejection: {error}") };
    let lines: Vec<_> = reason.lines().map(str::trim).collect();
    assert!(get_code_at(lines[1]).contains(collective), "{error}");
    let cause_line = lines.iter().rfind(|line| line.contains("rejected.rs:")).unwrap();
    assert!(get_code_at(cause_line).contains(cause), "{error}");
}

macro_rules! cases {
    ($($name:ident($block:ident, $warp:ident): $collective:literal under $cause:literal $body:block)*) => {$(
        #[test]
        fn $name() {
            #[kernel]
            fn rejected($block: Block, $warp: Warp) $body

            let error = rejected::launch(&open_device(), Grid::new(1, 64)).unwrap_err();
            assert_rejected(&error, $collective, $cause);
        }
    )*};
}

#[device]
fn column() -> u32 {
    block_idx().x * block_dim().x + thread_idx().x
}

#[device]
fn wait_often(block: Block, times: u32) {
    for _ in 0..times {
        block.sync();
    }
}

#[device]
fn set(target: &mut u32, value: u32) {
    *target = value;
}

#[device]
fn set_unless(is_skipped: bool, target: &mut u32) {
    if is_skipped {
        return;
    }
    *target = 0;
}

#[device]
fn second(pair: &mut (u32, u32)) -> &mut u32 {
    &mut pair.1
}

#[device]
fn in_first_threads(work: impl FnOnce()) {
    if column() < 4 {
        work();
    }
}

#[device]
fn same<T>(value: T) -> T {
    value
}

#[device]
fn vote(warp: Warp, rank: u32) -> u32 {
    warp.ballot(rank == 0)
}

#[device]
#[unsafe(cuda("u32(clock())"))]
fn now() -> u32 {
    0
}

type Group = Block;

#[device]
fn sync_group(group: Group) {
    group.sync();
}

#[device]
#[derive(Clone, Copy)]
struct Counter {
    count: u32,
}

#[device]
impl Counter {
    fn step(&mut self) {
        self.count += 1;
    }

    fn gather(&self, block: Block) -> u32 {
        block.count(self.count > 0)
    }
}

#[device]
impl std::ops::Add<u32> for Counter {
    type Output = u32;

    fn add(self, other: u32) -> u32 {
        self.count + other * column()
    }
}

#[device]
struct Holder<'a> {
    target: &'a mut u32,
}

#[device]
impl Holder<'_> {
    fn finish(self) {
        *self.target = column();
    }
}

cases! {
    a_variable_in_capitals(block, _warp): "block.sync()" under "COLUMN == 0" {
        #[allow(non_snake_case)]
        let (COLUMN, _) = (column(), 0);
        if COLUMN == 0 {
            block.sync();
        }
    }

    a_helpers_result(block, _warp): "block.sync()" under "column() < 50" {
        if column() < 50 {
            block.sync();
        }
    }

    a_bound_that_a_helper_needs_uniform(block, _warp): "block.sync()" under "0..times" {
        wait_often(block, 2);
        wait_often(block, block.rank());
    }

    a_helpers_write(block, _warp): "block.sync()" under "limit == 0" {
        let mut limit = 0;
        set(&mut limit, block.rank());
        if limit == 0 {
            block.sync();
        }
    }

    a_uniform_write_that_only_some_threads_make(block, _warp): "block.sync()" under "counter.count == 0" {
        let mut counter = Counter { count: 0 };
        if block.rank() == 0 {
            counter.step();
        }
        if counter.count == 0 {
            block.sync();
        }
    }

    a_write_through_a_returned_reference(block, _warp): "block.sync()" under "pair.1 == 0" {
        let mut pair = (0, 0);
        *second(&mut pair) = block.rank();
        if pair.1 == 0 {
            block.sync();
        }
    }

    a_write_through_a_returned_reference_that_moves(block, _warp): "block.sync()" under "pair.1 == 0" {
        let mut pair = (0, 0);
        let target = second(&mut pair);
        Holder { target }.finish();
        if pair.1 == 0 {
            block.sync();
        }
    }

    a_write_through_a_struct(block, _warp): "block.sync()" under "limit == 0" {
        let mut limit = 0;
        let holder = Holder { target: &mut limit };
        holder.finish();
        if limit == 0 {
            block.sync();
        }
    }

    a_reference_moved_from_a_field_into_a_struct(block, _warp): "block.sync()" under "limit == 0" {
        let mut limit = 0;
        let pair = (&mut limit, 1);
        Holder { target: pair.0 }.finish();
        if limit == 0 {
            block.sync();
        }
    }

    a_reference_moved_from_a_field_into_a_variable(block, _warp): "block.sync()" under "counter.count == 0" {
        let mut counter = Counter { count: 0 };
        let outer = ((&mut counter, 1), 2);
        #[allow(unused_mut)]
        let mut inner = outer.0;
        inner.1 += 1;
        inner.0.count = column() * inner.1;
        if counter.count == 0 {
            block.sync();
        }
    }

    a_reference_moved_through_a_choice(block, _warp): "block.sync()" under "b == 0" {
        let (mut a, mut b) = (0, 0);
        let targets = (&mut a, &mut b);
        let holder = Holder { target: if block_idx().x == 0 { targets.0 } else { targets.1 } };
        holder.finish();
        if b == 0 {
            block.sync();
        }
    }

    a_reference_moved_by_an_assignment(block, _warp): "block.sync()" under "b == 0" {
        let (mut a, mut b) = (0, 0);
        let (mut first, other) = (Holder { target: &mut a }, Holder { target: &mut b });
        first.target = other.target;
        first.finish();
        if b == 0 {
            block.sync();
        }
    }

    a_variable_that_a_helper_overwrites_only_at_times(block, _warp): "block.sync()" under "limit == 0" {
        let mut limit = block.rank();
        set_unless(block_idx().x == 0, &mut limit);
        if limit == 0 {
            block.sync();
        }
    }

    a_variable_that_a_helper_overwrites_in_some_threads(block, _warp): "block.sync()" under "limit == 0" {
        let mut limit = 1;
        set_unless(column() == 0, &mut limit);
        if limit == 0 {
            block.sync();
        }
    }

    a_variable_that_only_some_threads_have_overwritten(block, _warp): "block.sync()" under "limit == 0" {
        let mut limit = 1;
        if column() == 0 {
            set(&mut limit, 0);
        }
        if limit == 0 {
            block.sync();
        }
    }

    a_variable_that_a_helper_only_updates(block, _warp): "block.sync()" under "counter.count == 1" {
        let mut counter = Counter { count: block.rank() };
        counter.step();
        if counter.count == 1 {
            block.sync();
        }
    }

    a_write_through_an_iterator(block, _warp): "block.sync()" under "items[0] == 0" {
        let mut items = [0; 2];
        for (index, item) in items.iter_mut().enumerate() {
            *item = block.rank() << index;
        }
        if items[0] == 0 {
            block.sync();
        }
    }

    a_swap(block, _warp): "block.sync()" under "a == 0" {
        let (mut a, mut b) = (0, block.rank());
        std::mem::swap(&mut a, &mut b);
        if a == 0 {
            block.sync();
        }
    }

    a_method_that_waits(block, _warp): "block.count(" under "block.rank() > 0" {
        if block.rank() > 0 {
            Counter { count: 0 }.gather(block);
        }
    }

    a_closure_that_a_helper_calls_in_some_threads(block, _warp): "block.sync()" under "column() < 4" {
        in_first_threads(|| block.sync());
    }

    a_capture_that_such_a_closure_writes(block, _warp): "block.sync()" under "if has_run" {
        let mut has_run = false;
        in_first_threads(|| has_run = true);
        if has_run {
            block.sync();
        }
    }

    a_closure_in_an_iterator(_block, warp): "warp.sum(i)" under "if sum > warp.lane()" {
        let sums = (0..4).map(|i| warp.sum(i));
        for sum in sums {
            if sum > warp.lane() {
                break;
            }
        }
    }

    a_closure_that_stops_early(_block, warp): "warp.sum(i)" under ".any(" {
        (0..4).any(|i| warp.sum(i) > warp.lane());
    }

    a_group_behind_a_generic(block, _warp): "same(block).sync()" under "block.rank() == 0" {
        if block.rank() == 0 {
            same(block).sync();
        }
    }

    a_group_behind_an_alias(block, _warp): "group.sync()" under "block.rank() == 0" {
        if block.rank() == 0 {
            sync_group(block);
        }
    }

    a_warps_vote_in_a_block(block, warp): "block.sync()" under "vote(warp" {
        if vote(warp, block.rank()) != 0 {
            block.sync();
        }
    }

    an_operator(block, _warp): "block.sync()" under "counter + 1" {
        let counter = Counter { count: 0 };
        if counter + 1 == 0 {
            block.sync();
        }
    }

    the_result_of_a_users_own_cuda_text(block, _warp): "block.sync()" under "now()" {
        while now() > 100 {
            block.sync();
        }
    }

    swapped_references(block, _warp): "block.sync()" under "if untouched" {
        let (mut untouched, mut other) = (0, 0);
        let (mut first, mut second) = (&mut untouched, &mut other);
        std::mem::swap(&mut first, &mut second);
        *second = block.rank();
        if untouched > 9 {
            block.sync();
        }
    }

    a_reference_that_a_closure_returns(block, _warp): "block.sync()" under "if flags.0" {
        let mut flags = (false, false);
        *Some(&mut flags).map(|both| &mut both.0).unwrap() = block.rank() == 0;
        if flags.0 {
            block.sync();
        }
    }

    a_constant_that_splits_a_warp(block, warp): "warp.sync()" under "< HALF" {
        const HALF: u32 = 16;
        if block.rank() < HALF {
            warp.sync();
        }
    }
}

#[test]
fn a_rank_in_some_lanes_and_a_column_in_others() {
    #[device]
    fn either(block: Block) -> u32 {
        if block.rank().is_multiple_of(2) { block.rank() } else { thread_idx().x }
    }
    #[kernel(threads = (32, 2))]
    fn rejected(block: Block, warp: Warp) {
        if either(block) / 32 == 0 {
            warp.sync();
        }
    }
    let error = rejected::launch(&open_device(), Grid::blocks(1)).unwrap_err();
    assert_rejected(&error, "warp.sync()", "either(block) / 32");
}

#[test]
fn a_critical_section_inside_a_helper() {
    #[device]
    fn locked(locks: &Semaphores, section: impl FnOnce()) {
        locks.with(0, section);
    }
    #[kernel]
    fn rejected(block: Block, locks: &Semaphores) {
        locked(locks, || block.sync());
    }
    let device = open_device();
    let error = rejected::launch(&device, Grid::blocks(1), &device.locks(1).unwrap()).unwrap_err();
    assert_rejected(&error, "block.sync()", "locks.with(");
}

#[test]
fn the_error_gives_each_line_and_the_remedy() {
    #[kernel]
    fn rejected(block: Block) {
        if column() < 50 {
            wait_often(block, 1);
        }
    }
    let (file, condition) = (file!(), line!() - 4);
    let mut source = include_str!("rejected.rs").lines();
    let barrier = source.position(|line| line.trim() == "block.sync();").unwrap() + 1;
    let expected = format!(
        "kernel `rejected` cannot run on a device: \
         all threads of the block must call `sync` together, but only some may get here
    at {file}:{barrier}
    called at {file}:{}
    {file}:{condition}: this condition can differ between the threads of the block
    move the call out of the branch, and leave only each thread's own work in it
    if they always agree, pass the value through `block.uniform(..)`",
        condition + 1
    );
    assert_eq!(
        rejected::launch(&open_device(), Grid::blocks(1)).unwrap_err().to_string(),
        expected
    );
}
