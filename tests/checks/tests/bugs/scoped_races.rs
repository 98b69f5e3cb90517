//! Races between two threads that come from a missing fence, a narrow scope or an access outside a
//! lock, each beside its race-free counterpart. They cover the categories of the ScoR benchmark
//! suite. Every case runs with the default schedule, and with each thread in each role.

use super::{expect_launch_fault, expect_race};
use gpu_runtime::prelude::*;
use gpu_runtime::{BlockScope, DeviceScope, Fault, Result};

/// The scope of an atomic or a fence. `Absent` means a plain access or no fence.
#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum ScopeChoice {
    Absent,
    BlockWide,
    DeviceWide,
}
use ScopeChoice::{Absent, BlockWide, DeviceWide};

/// One thread's use of `data[0]` and of the synchronization variable `sync[0]`.
#[device]
#[derive(Clone, Copy, Debug)]
enum Role {
    Write(ScopeChoice),
    LockedWrite { lock: ScopeChoice, acquire_fence: ScopeChoice, release_fence: ScopeChoice },
    LockedRead { writes_after_unlock: bool },
    Publish { release_fence: ScopeChoice, reads_after_publish: bool },
    Consume { acquire_fence: ScopeChoice },
}
use Role::{Consume, LockedRead, LockedWrite, Publish, Write};

#[device]
fn run_fence(scope: ScopeChoice) {
    match scope {
        ScopeChoice::Absent => {}
        ScopeChoice::BlockWide => fence(BlockScope),
        ScopeChoice::DeviceWide => fence(DeviceScope),
    }
}

#[device]
fn swap_relaxed(cells: &mut Cells<u32>, value: u32, scope: ScopeChoice) -> u32 {
    match scope {
        ScopeChoice::BlockWide => cells.atomic(0).within(BlockScope).swap(value, Relaxed),
        _ => cells.atomic(0).swap(value, Relaxed),
    }
}

#[device]
fn acquire_lock(sync: &mut Cells<u32>, scope: ScopeChoice, fence_scope: ScopeChoice) {
    while swap_relaxed(sync, 1, scope) != 0 {}
    run_fence(fence_scope);
}

#[device]
fn release_lock(sync: &mut Cells<u32>, scope: ScopeChoice, fence_scope: ScopeChoice) {
    run_fence(fence_scope);
    swap_relaxed(sync, 0, scope);
}

/// The threads with the global indices `indices` have `roles`, and all others return.
#[kernel]
fn run_roles(indices: [u32; 2], roles: [Role; 2], sync: &mut Cells<u32>, data: &mut Cells<u32>) {
    let index = block_idx().x * block_dim().x + thread_idx().x;
    if index != indices[0] && index != indices[1] {
        return;
    }
    let device_wide = ScopeChoice::DeviceWide;
    match roles[usize::from(index == indices[1])] {
        Role::Write(ScopeChoice::Absent) => data[0] = 1,
        Role::Write(scope) => _ = swap_relaxed(data, 1, scope),
        Role::LockedWrite { lock, acquire_fence, release_fence } => {
            acquire_lock(sync, lock, acquire_fence);
            data[0] = 1;
            release_lock(sync, lock, release_fence);
        }
        Role::LockedRead { writes_after_unlock } => {
            acquire_lock(sync, device_wide, device_wide);
            let value = data[0];
            release_lock(sync, device_wide, device_wide);
            if writes_after_unlock {
                data[0] = value + 1;
            }
        }
        Role::Publish { release_fence, reads_after_publish } => {
            data[0] = 1;
            run_fence(release_fence);
            swap_relaxed(sync, 1, device_wide);
            if reads_after_publish {
                assert!(data[0] > 0);
            }
        }
        Role::Consume { acquire_fence } => {
            while sync.atomic(0).load(Relaxed) == 0 {}
            run_fence(acquire_fence);
            data[0] += 1;
        }
    }
}

/// A grid, and the global indices of two of its threads.
#[derive(Clone, Copy, Debug)]
struct Placement {
    blocks: u32,
    threads: u32,
    indices: [u32; 2],
}

const TWO_BLOCKS: Placement = Placement { blocks: 2, threads: 1, indices: [0, 1] };
/// These two are never resident together under the default schedule.
const DISTANT_BLOCKS: Placement = Placement { blocks: 64, threads: 1, indices: [10, 40] };
const TWO_WARPS: Placement = Placement { blocks: 1, threads: 33, indices: [0, 32] };
const TWO_LANES: Placement = Placement { blocks: 1, threads: 2, indices: [0, 1] };
const BETWEEN_BLOCKS: &[Placement] = &[TWO_BLOCKS, DISTANT_BLOCKS];
const WITHIN_BLOCK: &[Placement] = &[TWO_WARPS, TWO_LANES];
const ALL_PLACEMENTS: &[Placement] = &[TWO_BLOCKS, DISTANT_BLOCKS, TWO_WARPS, TWO_LANES];

fn launch(device: &Device, placement: Placement, roles: [Role; 2]) -> Result<()> {
    let grid = Grid::new(placement.blocks, placement.threads);
    run_roles::launch(device, grid, placement.indices, roles, device.zeroed(1)?, device.zeroed(1)?)
}

fn list_cases(placements: &[Placement], [a, b]: [Role; 2]) -> Vec<(Placement, [Role; 2])> {
    placements.iter().flat_map(|&placement| [(placement, [a, b]), (placement, [b, a])]).collect()
}

/// Asserts a race on `buffer` whose message contains all of `hints`.
#[track_caller]
fn assert_race(placements: &[Placement], roles: [Role; 2], buffer: &str, hints: &[&str]) {
    for (placement, roles) in list_cases(placements, roles) {
        println!("{placement:?}: {roles:?}");
        let fault: Fault =
            expect_launch_fault(&Device::cpu(), |device| launch(device, placement, roles));
        assert_eq!(expect_race(&fault).0.buffer, buffer, "{fault}");
        assert!(hints.iter().all(|hint| fault.message.contains(hint)), "{fault}");
        let defect_count =
            ["is missing", "has `BlockScope`"].map(|text| fault.message.matches(text).count());
        assert_eq!(defect_count.iter().sum::<usize>(), hints.len(), "{fault}");
    }
}

#[track_caller]
fn assert_no_race(placements: &[Placement], roles: [Role; 2]) {
    for (placement, roles) in list_cases(placements, roles) {
        let result = gpu_runtime::CpuOptions::default()
            .try_seeds(0..3, |device| launch(device, placement, roles));
        assert!(result.is_ok(), "{placement:?}: {roles:?}: {result:?}");
    }
}

const NO_ACQUIRE: &str = "an acquire is missing";
const NO_RELEASE: &str = "a release is missing";
const NARROW_ACQUIRE: &str = "the fence after the atomic read has `BlockScope`";
const NARROW_RELEASE: &str = "the fence before that write has `BlockScope`";

const fn make_locked_write(
    lock: ScopeChoice,
    acquire_fence: ScopeChoice,
    release_fence: ScopeChoice,
) -> Role {
    LockedWrite { lock, acquire_fence, release_fence }
}

const DEVICE_LOCK: Role = make_locked_write(DeviceWide, DeviceWide, DeviceWide);
const BLOCK_LOCK: Role = make_locked_write(BlockWide, BlockWide, BlockWide);

#[test]
fn atomics_need_a_scope_that_includes_both_threads() {
    assert_no_race(ALL_PLACEMENTS, [Write(DeviceWide); 2]);
    for scope in [BlockWide, DeviceWide] {
        assert_no_race(WITHIN_BLOCK, [Write(BlockWide), Write(scope)]);
        assert_race(BETWEEN_BLOCKS, [Write(BlockWide), Write(scope)], "data", &[]);
    }
}

#[test]
fn a_plain_write_races_with_an_atomic_or_locked_write() {
    for role in [Write(BlockWide), Write(DeviceWide), BLOCK_LOCK, DEVICE_LOCK] {
        assert_race(ALL_PLACEMENTS, [Write(Absent), role], "data", &[]);
    }
}

#[test]
fn a_lock_needs_a_scope_that_includes_both_threads() {
    assert_no_race(ALL_PLACEMENTS, [DEVICE_LOCK; 2]);
    for role in [BLOCK_LOCK, DEVICE_LOCK] {
        assert_no_race(WITHIN_BLOCK, [BLOCK_LOCK, role]);
        assert_race(BETWEEN_BLOCKS, [BLOCK_LOCK, role], "sync", &[]);
    }
}

#[test]
fn a_lock_needs_both_fences_in_each_thread() {
    for (placements, scope, correct_role) in [
        (ALL_PLACEMENTS, DeviceWide, DEVICE_LOCK),
        (WITHIN_BLOCK, DeviceWide, BLOCK_LOCK),
        (WITHIN_BLOCK, BlockWide, BLOCK_LOCK),
    ] {
        let no_acquire = make_locked_write(scope, Absent, scope);
        assert_race(placements, [no_acquire, correct_role], "data", &[NO_ACQUIRE]);
        let no_release = make_locked_write(scope, scope, Absent);
        assert_race(placements, [no_release, correct_role], "data", &[NO_RELEASE]);
    }
    let no_fences = make_locked_write(DeviceWide, Absent, Absent);
    assert_race(ALL_PLACEMENTS, [no_fences; 2], "data", &[NO_ACQUIRE, NO_RELEASE]);
}

#[test]
fn a_lock_between_blocks_needs_fences_of_device_scope() {
    let narrow_acquire = make_locked_write(DeviceWide, BlockWide, DeviceWide);
    let narrow_release = make_locked_write(DeviceWide, DeviceWide, BlockWide);
    assert_no_race(WITHIN_BLOCK, [narrow_acquire, narrow_release]);
    assert_race(BETWEEN_BLOCKS, [narrow_acquire, DEVICE_LOCK], "data", &[NARROW_ACQUIRE]);
    assert_race(BETWEEN_BLOCKS, [narrow_release, DEVICE_LOCK], "data", &[NARROW_RELEASE]);
}

#[test]
fn a_write_after_the_unlock_races_with_a_locked_read() {
    let reader = LockedRead { writes_after_unlock: false };
    assert_no_race(ALL_PLACEMENTS, [reader, DEVICE_LOCK]);
    assert_race(ALL_PLACEMENTS, [reader, LockedRead { writes_after_unlock: true }], "data", &[]);
}

#[test]
fn a_flag_needs_both_fences_and_covers_only_earlier_accesses() {
    let make_roles = |release_fence, acquire_fence, reads_after_publish| {
        [Publish { release_fence, reads_after_publish }, Consume { acquire_fence }]
    };
    let resident = &[TWO_BLOCKS, TWO_WARPS, TWO_LANES];
    assert_no_race(resident, make_roles(DeviceWide, DeviceWide, false));
    assert_no_race(WITHIN_BLOCK, make_roles(BlockWide, BlockWide, false));
    assert_race(resident, make_roles(Absent, DeviceWide, false), "data", &[NO_RELEASE]);
    assert_race(resident, make_roles(DeviceWide, Absent, false), "data", &[NO_ACQUIRE]);
    assert_race(&[TWO_BLOCKS], make_roles(BlockWide, DeviceWide, false), "data", &[NARROW_RELEASE]);
    assert_race(&[TWO_BLOCKS], make_roles(DeviceWide, BlockWide, false), "data", &[NARROW_ACQUIRE]);
    assert_race(resident, make_roles(DeviceWide, DeviceWide, true), "data", &[]);
}

/// Four threads of two blocks update `data[0]` in turn. Only the middle synchronization crosses
/// blocks.
#[test]
fn synchronization_is_transitive_across_scopes() {
    #[kernel]
    fn relay(middle_scope: ScopeChoice, turn: &mut Cells<u32>, data: &mut Cells<u32>) {
        let index = block_idx().x * 2 + thread_idx().x;
        while turn.atomic(0).load(Relaxed) != index {}
        run_fence(if index == 2 { middle_scope } else { ScopeChoice::BlockWide });
        data[0] += 1;
        run_fence(if index == 1 { middle_scope } else { ScopeChoice::BlockWide });
        turn.atomic(0).store(index + 1, Relaxed);
    }
    let launch = |device: &Device, middle_scope| {
        let mut data = device.zeroed(1)?;
        relay::launch(device, Grid::new(2, 2), middle_scope, device.zeroed(1)?, &mut data)?;
        data.to_vec()
    };
    super::assert_returns(vec![4], |device| launch(device, DeviceWide));
    super::assert_races("data", |device| launch(device, BlockWide));
}

#[test]
fn a_report_names_the_barrier_that_a_synchronizing_thread_lacks() {
    /// Thread 0 of each block synchronizes for thread 1, which uses `data[0]`.
    #[kernel]
    fn delegate(
        block: Block,
        has_barriers: [bool; 2],
        flag: &mut Cells<u32>,
        data: &mut Cells<u32>,
    ) {
        let is_producer = block_idx().x == 0;
        if is_producer && block.rank() == 1 {
            data[0] = 1;
        }
        if has_barriers[0] {
            block.sync();
        }
        if block.rank() == 0 && is_producer {
            flag.atomic(0).store(1, Release);
        } else if block.rank() == 0 {
            while flag.atomic(0).load(Acquire) == 0 {}
        }
        // This makes thread 1 wait, and orders no memory access.
        block.uniform(0);
        if has_barriers[1] {
            block.sync();
        }
        if !is_producer && block.rank() == 1 {
            data[0] += 1;
        }
    }
    let launch = |device: &Device, has_barriers| {
        let mut data = device.zeroed(1)?;
        delegate::launch(device, Grid::new(2, 2), has_barriers, device.zeroed(1)?, &mut data)?;
        data.to_vec()
    };
    super::assert_returns(vec![2], |device| launch(device, [true, true]));
    for (has_barriers, hint) in [
        ([false, true], "is missing between the earlier access and that release"),
        ([true, false], "is missing between that acquire and this access"),
    ] {
        let fault = expect_launch_fault(&Device::cpu(), |device| launch(device, has_barriers));
        assert!(fault.message.ends_with(hint), "{fault}");
    }
}
