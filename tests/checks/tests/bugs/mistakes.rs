//! The classic mistakes of `examples/mistakes`: what each reports, and that its fix passes.

use super::cases::{Version, layout, reach, sharing, updates, waits};
use super::{assert_returns, expect_launch_fault, expect_race, open_seeded_cpus, open_traffic_cpu};
use gpu_runtime::{Device, Fault, FaultKind, Result};
use gpu_test_support::open_device;

type Case = fn(&Device, Version) -> Result<bool>;

/// The text of a line in one of the cases.
fn get_source_line(file: &str, line: u32) -> &'static str {
    macro_rules! texts {
        ($($name:literal)*) => {
            [$(($name, include_str!(concat!("../../../../examples/mistakes/cases/", $name)))),*]
        };
    }
    let texts = texts!("layout.rs" "reach.rs" "sharing.rs" "updates.rs" "waits.rs");
    let (_, text) = texts.into_iter().find(|(name, _)| file.ends_with(name)).unwrap();
    text.lines().nth(line as usize - 1).unwrap().trim()
}

/// Asserts that the fixed version passes, and returns the mistake's fault under each schedule.
#[track_caller]
fn collect_faults(case: Case) -> Vec<Fault> {
    assert_returns(true, |device| case(device, Version::Fixed));
    open_seeded_cpus()
        .map(|device| expect_launch_fault(&device, |device| case(device, Version::Mistaken)))
        .collect()
}

/// Asserts a race of two threads on `buffer`, between lines that start as `lines` do, in any order.
#[track_caller]
fn assert_race(case: Case, buffer: &str, lines: [&str; 2]) {
    for fault in collect_faults(case) {
        let (cell, other) = expect_race(&fault);
        let found =
            [get_source_line(&fault.file, fault.line), get_source_line(other.file, other.line)];
        let is_match = |[a, b]: [&str; 2]| found[0].starts_with(a) && found[1].starts_with(b);
        assert!(is_match(lines) || is_match([lines[1], lines[0]]), "{fault}");
        assert_eq!(cell.buffer, buffer);
        assert_ne!((fault.block, fault.thread), (other.block, other.thread));
    }
}

#[test]
fn all_threads_update_one_cell_between_barriers() {
    assert_race(updates::matrix_product, "product", ["product[cell] = after"; 2]);
}

#[test]
fn several_blocks_add_into_one_output() {
    assert_race(updates::matrix_vector, "y", ["y[row] +="; 2]);
}

#[test]
fn each_thread_writes_three_overlapping_cells() {
    assert_race(sharing::unpack_pixels, "shared!", ["staged[t", "staged[t +"]);
}

#[test]
fn two_threads_swap_the_same_pair() {
    assert_race(updates::transpose_in_place, "a", ["(a[i * SIDE + j], a["; 2]);
}

#[test]
fn a_warp_reduces_with_no_barrier() {
    assert_race(sharing::warp_sum, "shared!", ["partial[lane] +="; 2]);
}

#[test]
fn shared_memory_is_read_that_nothing_wrote() {
    for fault in collect_faults(sharing::short_sum) {
        let FaultKind::Unwritten { cell } = fault.kind else { panic!("{fault}") };
        assert_eq!((cell.buffer, cell.index), ("shared!", 63 - fault.thread.x as usize));
        assert!(cell.index >= 50 && get_source_line(&fault.file, fault.line).contains("(staged["));
    }
}

#[test]
fn a_loop_reuses_shared_memory_with_no_barrier_at_its_end() {
    assert_race(sharing::reverse_tiles, "shared!", ["tile[t] =", "to[start + t] = tile["]);
}

#[test]
fn a_bounds_guard_is_off_by_one() {
    let default_device_fault =
        expect_launch_fault(&open_device(), |device| reach::double(device, Version::Mistaken));
    for fault in collect_faults(reach::double).into_iter().chain([default_device_fault]) {
        assert_eq!(fault.kind, FaultKind::OutOfBounds { index: 1000, len: 1000 });
        assert_eq!(get_source_line(&fault.file, fault.line), "values[index] *= 2;");
    }
}

#[test]
fn a_lock_is_taken_or_released_with_relaxed_ordering() {
    assert_race(waits::relaxed_take, "total", ["total[0] += 1"; 2]);
    assert_race(waits::relaxed_release, "total", ["total[0] += 1"; 2]);
}

#[test]
fn a_lock_is_never_released() {
    for fault in collect_faults(waits::forgotten_release) {
        assert_eq!(fault.kind, FaultKind::Deadlock);
        assert!(get_source_line(&fault.file, fault.line).starts_with("while lock.atomic(0)"));
        assert!(fault.message.contains("for `lock[0]`, last written by thread"), "{fault}");
    }
}

#[test]
fn a_block_waits_for_one_that_cannot_be_resident() {
    for fault in collect_faults(waits::suffix_sums) {
        assert_eq!(fault.kind, FaultKind::Deadlock);
        let (file, line) = (&fault.file, fault.line);
        let last_wait = format!("of block (7, 0, 0) waits at {file}:{line} for `sums[8]`");
        let cause = "12 more blocks cannot start until one of the 8 resident blocks ends";
        assert!(fault.message.ends_with(&format!("{last_wait}\n  {cause}")), "{fault}");
    }
}

#[test]
fn some_lanes_never_reach_a_shuffle() {
    for fault in collect_faults(reach::differences) {
        assert_eq!(fault.kind, FaultKind::Divergence);
        assert!(get_source_line(&fault.file, fault.line).starts_with("if warp.uniform("));
    }
}

/// The text of each wasteful line of a case, with its actual and minimum transfers per request.
fn list_wasteful_lines(case: Case, version: Version) -> Vec<(&'static str, u64, u64)> {
    assert!(case(&open_device(), version).unwrap());
    let device = open_traffic_cpu();
    assert!(case(&device, version).unwrap());
    let report = device.memory_report().unwrap();
    assert!(!report.lines().is_empty());
    let wasteful = report.lines().iter().filter(|line| line.is_wasteful());
    wasteful
        .map(|line| {
            let (actual, minimum) = (line.transfers, line.fewest_transfers);
            (get_source_line(line.file, line.line), actual / line.requests, minimum / line.requests)
        })
        .collect()
}

#[test]
fn loads_of_interleaved_triples_are_uncoalesced() {
    let line = "sums[i] = a[3 * i] + a[3 * i + 1] + a[3 * i + 2];";
    assert_eq!(list_wasteful_lines(layout::sum_three, Version::Mistaken), [(line, 24, 8)]);
    assert_eq!(list_wasteful_lines(layout::sum_three, Version::Fixed), []);
}

#[test]
fn a_column_of_a_square_tile_lies_in_one_bank() {
    let line = "a[32 * row + column] = tile[column][row];";
    assert_eq!(list_wasteful_lines(layout::transpose_tile, Version::Mistaken), [(line, 32, 1)]);
    assert_eq!(list_wasteful_lines(layout::transpose_tile, Version::Fixed), []);
}
