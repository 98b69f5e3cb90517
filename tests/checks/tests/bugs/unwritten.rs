//! Reads of memory that nothing wrote.

use super::{assert_races, assert_returns, expect_launch_fault};
use gpu_runtime::prelude::*;
use gpu_runtime::{Fault, FaultKind, Result};

#[track_caller]
fn expect_unwritten_cell<T>(launch: impl FnOnce(&Device) -> Result<T>) -> (&'static str, usize) {
    match expect_launch_fault(&Device::cpu(), launch) {
        Fault { kind: FaultKind::Unwritten { cell }, .. } => (cell.buffer, cell.index),
        fault => panic!("{fault}"),
    }
}

#[kernel]
fn copy<T: Element>(from: &[T], to: &mut Cells<T>) {
    for i in grid_stride(from.len()) {
        to[i] = from[i];
    }
}

fn read_all<T: Element>(device: &Device, from: impl Input<T>) -> Result<Vec<T>> {
    let mut to = device.unwritten(from.view().len())?;
    copy::launch(device, Grid::new(2, 32), from, &mut to)?;
    to.to_vec()
}

#[test]
fn a_buffer_tracks_what_launches_and_the_host_have_written() {
    let write_all_but_70 = |device: &Device| -> Result<_> {
        let mut values = device.unwritten::<u16>(100)?;
        values.slice_mut(..3)?.copy_from_slice(&[0; 3])?;
        values.slice_mut(3..40)?.fill_zero()?;
        values.slice_mut(40..70)?.copy_from(device.zeroed(30)?)?;
        copy::launch(device, Grid::new(1, 8), device.zeroed(29)?, values.slice_mut(71..)?)?;
        Ok(values)
    };
    assert_returns(vec![0; 70], |device| read_all(device, write_all_but_70(device)?.slice(..70)?));
    assert_returns(vec![0; 29], |device| read_all(device, write_all_but_70(device)?.slice(71..)?));
    assert_eq!(
        expect_unwritten_cell(|device| read_all(device, write_all_but_70(device)?)),
        ("from", 70)
    );
    let read_through_copy = |device: &Device| {
        let mut values = device.zeroed(200)?;
        values.slice_mut(5..105)?.copy_from(write_all_but_70(device)?)?;
        read_all(device, values)
    };
    assert_eq!(expect_unwritten_cell(read_through_copy), ("from", 75));
}

#[test]
fn every_kind_of_read_is_checked() {
    #[kernel]
    fn read(read_kind: u32, input: &[u32], cells: &mut Cells<u32>) {
        match read_kind {
            0 => cells[2] += 1,
            1 => _ = cells.atomic(2).fetch_add(1, Relaxed),
            2 => cells[0] = cells.load::<2>(2)[0],
            _ => cells[0] = input.as_cells().load::<2>(2)[0],
        }
    }
    for (read_kind, buffer) in ["cells", "cells", "cells", "input"].into_iter().enumerate() {
        let launch = |device: &Device| {
            let (input, cells) = (device.unwritten(4)?, device.unwritten(4)?);
            read::launch(device, Grid::new(1, 1), read_kind as u32, input, cells)
        };
        assert_eq!(expect_unwritten_cell(launch), (buffer, 2));
    }
}

/// Reads `input[last]` in one of many ways, and nothing after it.
#[kernel]
fn read_up_to(read_kind: u32, last: usize, input: &[u32], out: &mut Cells<u32>) {
    let (count, mut total) = (last + 1, 0);
    let part = &input[..count];
    match read_kind {
        0 => total = input.get(last).copied().unwrap_or(0),
        1 => total = *part.last().unwrap(),
        2 => total = *input[last..].first().unwrap(),
        3 => total = part.iter().sum(),
        4 => total = input.iter().take(count).map(|value| value * 2).sum(),
        5 => total = input.iter().zip(0..count).fold(0, |sum, (value, _)| sum + value),
        6 => total = input.iter().skip(last).step_by(9).copied().max().unwrap(),
        7 => total = *input.iter().rev().nth(input.len() - count).unwrap(),
        8 => total = u32::from(part.contains(&7)),
        9 => total = part.partition_point(|&value| value < 7) as u32,
        10 => total = u32::from(input[last - 1..count] == input[..2]),
        11 => part.chunks(2).for_each(|chunk| total += chunk.iter().copied().min().unwrap()),
        12 => {
            for value in part {
                total += value;
            }
        }
        13 => {
            for (index, (_, &value)) in (0..9).zip(input).enumerate() {
                total += value;
                if index == last {
                    break;
                }
            }
        }
        14 => {
            let mut values = part.iter();
            total = u32::from(values.any(|&value| value == 7));
        }
        15 => {
            let mut local = [0; 2];
            local.copy_from_slice(&part[last - 1..]);
            total = local[1];
        }
        16 => {
            let [value, _, ..] = input[last..] else { return };
            total = value;
        }
        _ => {
            if let [.., value] = part {
                total = *value;
            }
        }
    }
    out[0] = total;
}

#[test]
fn the_standard_library_reads_a_slice_under_the_same_check() {
    for read_kind in 0..18 {
        let launch = |device: &Device, last| {
            let (mut input, mut out) = (device.unwritten(8)?, device.unwritten(1)?);
            input.slice_mut(..4)?.fill_zero()?;
            read_up_to::launch(device, Grid::new(1, 1), read_kind, last, input, &mut out)?;
            out.to_vec()
        };
        let expected = match read_kind {
            9 => 4,
            10 => 1,
            _ => 0,
        };
        assert_returns(vec![expected], |device| launch(device, 3));
        assert_eq!(
            expect_unwritten_cell(|device| launch(device, 4)),
            ("input", 4),
            "read kind {read_kind}"
        );
        let fault = expect_launch_fault(&Device::cpu(), |device| launch(device, 4));
        let code = include_str!("unwritten.rs").lines().nth(fault.line as usize - 1).unwrap();
        assert!(["input", "part", "values"].iter().any(|name| code.contains(name)), "{fault}");
    }
}

#[test]
fn padding_need_not_be_written_but_every_field_must() {
    #[kernel]
    fn write_fields(writes_all: bool, out: &mut Cells<(u8, u64)>) {
        let staged = shared![(u8, u64); 2];
        (staged[1].0, staged[1].1) = (1, 2);
        out[0] = staged[1];
        out[1].1 = 4;
        if writes_all {
            out[1].0 = 3;
        }
    }
    let launch = |device: &Device, writes_all| {
        let mut out = device.unwritten(2)?;
        write_fields::launch(device, Grid::new(1, 1), writes_all, &mut out)?;
        read_all(device, out)
    };
    assert_returns(vec![(1, 2), (3, 4)], |device| launch(device, true));
    assert_eq!(expect_unwritten_cell(|device| launch(device, false)), ("from", 1));
}

#[test]
fn a_block_does_not_inherit_the_shared_memory_of_an_earlier_one() {
    #[kernel]
    fn read_stale(out: &mut Cells<u32>) {
        let (staged, block_index) = (dynamic_shared::<u32>(), block_idx().x as usize);
        if block_index < 19 {
            staged[1] = 1;
        }
        out[block_index] = staged[1];
    }
    let grid = Grid::new(20, 1).shared_bytes(8);
    let launch = |device: &Device| read_stale::launch(device, grid, device.zeroed(20)?);
    assert_eq!(expect_unwritten_cell(launch), ("dynamic_shared", 1));
}

#[test]
fn a_write_that_only_comes_late_is_reported_as_a_race() {
    #[kernel(threads = 64)]
    fn reverse(block: Block, values: &mut Cells<u32>) {
        let (staged, rank) = (shared![u32; 64], block.rank() as usize);
        staged[rank] = values[rank];
        values[rank] = staged[63 - rank];
    }
    assert_races("shared!", |device| reverse::launch(device, Grid::blocks(1), device.zeroed(64)?));
}

#[test]
fn the_read_is_reported_and_not_the_fault_that_follows_from_it() {
    #[kernel]
    fn divide(values: &mut Cells<u32>) {
        values[0] = 1 / values[1];
    }
    let launch = |device: &Device| divide::launch(device, Grid::new(1, 1), device.unwritten(2)?);
    assert_eq!(expect_unwritten_cell(launch), ("values", 1));
}
