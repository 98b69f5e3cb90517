//! `unsafe` access, which only the CPU device checks.

use super::{assert_returns, expect_launch_fault};
use gpu_runtime::prelude::*;
use gpu_runtime::{FaultKind, Result};

const MOVE_LINE: u32 = line!() + 6;
#[kernel]
fn move_within(is_wide: bool, from: usize, to: usize, values: &mut Cells<u32>) {
    // SAFETY: only the CPU device gets invalid indices, and it stops there.
    unsafe {
        if is_wide {
            values.store_aligned(to, values.load_aligned::<4>(from));
        } else {
            values.set_unchecked(to, values.get_unchecked(from));
        }
    }
}

fn run_move(device: &Device, is_wide: bool, from: usize, to: usize) -> Result<Vec<u32>> {
    let mut values = device.upload(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11])?;
    move_within::launch(device, Grid::new(1, 1), is_wide, from, to, values.slice_mut(..10)?)?;
    Ok(values.to_vec()?[..6].to_vec())
}

#[test]
fn accesses_that_meet_their_preconditions_pass() {
    assert_returns(vec![0, 9, 2, 3, 4, 5], |device| run_move(device, false, 9, 1));
    assert_returns(vec![4, 5, 6, 7, 4, 5], |device| run_move(device, true, 4, 0));
}

#[test]
fn an_index_past_the_view_is_a_fault() {
    for (from, to) in [(10, 0), (0, 10)] {
        let fault = expect_launch_fault(&Device::cpu(), |device| run_move(device, false, from, to));
        assert_eq!(fault.kind, FaultKind::OutOfBounds { index: 10, len: 10 });
        assert_eq!((&*fault.file, fault.line), (file!(), MOVE_LINE + 2));
    }
    for (from, to) in [(8, 0), (0, 8)] {
        let fault = expect_launch_fault(&Device::cpu(), |device| run_move(device, true, from, to));
        assert_eq!(fault.message, "range end index 12 out of range for slice of length 10");
    }
}

#[test]
fn a_misaligned_wide_access_is_a_fault() {
    for (from, to) in [(2, 0), (0, 2)] {
        let fault = expect_launch_fault(&Device::cpu(), |device| run_move(device, true, from, to));
        assert_eq!(
            (fault.kind, &*fault.file, fault.line),
            (FaultKind::Misaligned, file!(), MOVE_LINE)
        );
        assert!(fault.message.ends_with("the address is 8 past a multiple of 16"));
    }
}
