//! Races between plain accesses, and the barriers that remove them.

use super::{assert_races, assert_returns, expect_launch_fault, expect_race};
use gpu_runtime::prelude::*;

#[test]
fn a_report_names_both_lines_both_threads_the_buffer_and_the_index() {
    const WRITE_LINE: u32 = line!() + 4;
    #[kernel]
    fn read_unordered(output: &mut Cells<u32>, values: &mut Cells<f64>) {
        if (block_idx().y, thread_idx().y) == (0, 1) {
            values[5] = 0.0;
        } else if (block_idx().y, thread_idx().y) == (30, 2) {
            output[0] = values[5] as u32;
        }
    }
    let fault = expect_launch_fault(&Device::cpu(), |device| {
        let (grid, mut values) = (Grid::new((1, 40), (1, 3)), device.zeroed(9)?);
        read_unordered::launch(device, grid, device.zeroed(1)?, values.slice_mut(2..)?)
    });
    let (cell, other) = expect_race(&fault);
    assert_eq!(
        (cell.buffer, cell.index, other.file, other.line),
        ("values", 5, file!(), WRITE_LINE)
    );
    assert_eq!(
        fault.to_string(),
        format!(
            "kernel `read_unordered` failed at {0}:{1}, in thread (0, 2, 0) of block (0, 30, 0): data race on \
            `values[5]`: nothing orders this read after the write by thread (0, 1, 0) of block \
            (0, 0, 0) at {0}:{WRITE_LINE}; between blocks, use atomics, a lock, `Release` and `Acquire`, \
            or a second launch",
            file!(),
            WRITE_LINE + 2
        )
    );
}

#[device]
#[derive(Clone, Copy, Debug)]
enum Collective {
    Nothing,
    Shuffle,
    Vote,
    Uniform,
    WarpBarrier,
    BlockVote,
    BlockBarrier,
    GridBarrier,
}

#[device]
fn run_collective(grid: WholeGrid, block: Block, warp: Warp, collective: Collective) {
    match collective {
        Collective::Nothing => {}
        Collective::Shuffle => _ = warp.shuffle_xor(1, 1),
        Collective::Vote => _ = warp.any(true),
        Collective::Uniform => _ = grid.uniform(1) + block.uniform(1) + warp.uniform(1),
        Collective::WarpBarrier => warp.sync(),
        Collective::BlockVote => _ = block.any(true),
        Collective::BlockBarrier => block.sync(),
        Collective::GridBarrier => grid.sync(),
    }
}

/// Returns each collective and distance, and whether the collective orders two threads whose
/// indices differ by XOR with that distance.
fn list_collectives_and_distances() -> impl Iterator<Item = (Collective, usize, bool)> {
    use Collective::*;
    let group_sizes = [(Nothing, 1), (Shuffle, 1), (Vote, 1), (Uniform, 1), (WarpBarrier, 32)];
    let group_sizes =
        group_sizes.into_iter().chain([(BlockVote, 64), (BlockBarrier, 64), (GridBarrier, 128)]);
    group_sizes.flat_map(|(collective, group_size)| {
        [1, 32, 64].map(|bit| (collective, bit, bit < group_size))
    })
}

#[test]
fn a_barrier_orders_its_own_group_and_no_more() {
    #[kernel(threads = 64)]
    fn exchange(
        grid: WholeGrid,
        block: Block,
        warp: Warp,
        case: (Collective, usize, bool),
        cells: &mut Cells<usize>,
    ) {
        let (collective, distance, writes_first) = case;
        let index = (block_idx().x * 64 + block.rank()) as usize;
        if writes_first {
            cells[index] = 1;
        } else {
            assert!(cells[index ^ distance] <= 1);
        }
        run_collective(grid, block, warp, collective);
        if writes_first {
            assert!(cells[index ^ distance] <= 1);
        } else {
            cells[index] = 1;
        }
    }
    for (collective, distance, is_ordered) in list_collectives_and_distances() {
        for writes_first in [false, true] {
            let launch = |device: &Device| {
                let (case, mut cells) = ((collective, distance, writes_first), device.zeroed(128)?);
                exchange::launch(device, Grid::blocks(2), case, &mut cells)?;
                cells.to_vec()
            };
            match is_ordered {
                true => assert_returns(vec![1; 128], launch),
                false => assert_races("cells", launch),
            }
        }
    }
}

/// The writer's own warp reads too, before or after the one reader that nothing orders.
#[test]
fn one_distant_reader_is_recorded_among_many_near_ones() {
    #[kernel(threads = 64)]
    fn overwrite(
        block: Block,
        warp: Warp,
        writer: u32,
        distant_reader: u32,
        cell: &mut Cells<u32>,
    ) {
        let index = block_idx().x * 64 + block.rank();
        let value = if index / 32 == writer / 32 || index == distant_reader { cell[0] } else { 0 };
        block.uniform(0);
        warp.sync();
        if index == writer {
            cell[0] = value + 1;
        }
    }
    for (writer, distant_reader) in [(0, 40), (63, 5), (70, 3), (3, 127)] {
        assert_races("cell", |device| {
            overwrite::launch(device, Grid::blocks(2), writer, distant_reader, device.zeroed(1)?)
        });
    }
}

#[test]
fn fields_and_bytes_of_one_element_are_tracked_separately() {
    #[kernel]
    fn fill(block: Block, reads_whole: bool, items: &mut Cells<(u64, [u8; 3], u16)>) {
        let rank = block.rank() as usize;
        if rank == 0 {
            items[0] = (1, [1; 3], 1);
        }
        block.sync();
        match rank {
            0 => items[0].0 += 1,
            1 => items[0].2 += 2,
            5 if reads_whole => items[1] = items[0],
            5 => {}
            _ => items[0].1[rank - 2] += rank as u8,
        }
    }
    let launch = |device: &Device, reads_whole| {
        let mut items = device.zeroed(2)?;
        fill::launch(device, Grid::new(1, 6), reads_whole, &mut items)?;
        Ok(items.to_vec()?[0])
    };
    assert_returns((2, [3, 4, 5], 3), |device| launch(device, false));
    assert_races("items", |device| launch(device, true));
}

#[test]
fn a_wide_access_races_on_each_of_its_elements() {
    #[kernel]
    fn overlap(index: usize, bytes: &mut Cells<u8>) {
        match thread_idx().x {
            0 => bytes.store(1016, [1; 16]),
            _ => bytes[index] = 2,
        }
    }
    let launch = |device: &Device, index| {
        let mut bytes = device.zeroed(2000)?;
        overlap::launch(device, Grid::new(1, 2), index, &mut bytes)?;
        Ok(bytes.to_vec()?.into_iter().sum::<u8>())
    };
    for index in [1015, 1032] {
        assert_returns(18, |device| launch(device, index));
    }
    for index in [1016, 1023, 1024, 1031] {
        let fault = expect_launch_fault(&Device::cpu(), |device| launch(device, index));
        assert_eq!(expect_race(&fault).0.index, index);
    }
}

#[test]
fn two_views_of_one_buffer_and_two_launches_do_not_race() {
    #[kernel]
    fn mirror(front: &mut Cells<u8>, back: &mut Cells<u8>) {
        for i in grid_stride(front.len()) {
            front[i] += 1;
            back[back.len() - 1 - i] += 2;
        }
    }
    assert_returns(vec![2, 2, 2, 4, 4, 4], |device| {
        let mut bytes = device.zeroed(6)?;
        for grid in [Grid::new(1, 3), Grid::new(3, 1)] {
            let (front, back) = bytes.split_at_mut(3)?;
            mirror::launch(device, grid, front, back)?;
        }
        bytes.to_vec()
    });
}

#[test]
fn two_types_of_dynamic_shared_memory_alias() {
    #[kernel]
    fn write_aliased() {
        match thread_idx().x {
            0 => dynamic_shared::<u64>()[1] = 0,
            _ => dynamic_shared::<u8>()[13] = 0,
        }
    }
    assert_races("dynamic_shared", |device| {
        write_aliased::launch(device, Grid::new(1, 2).shared_bytes(16))
    });
}

#[test]
fn a_wait_with_plain_loads_is_a_race_and_no_hang() {
    #[kernel]
    fn spin(flag: &mut Cells<u32>) {
        if block_idx().x == 1 {
            flag[0] = 1;
        }
        while flag[0] == 0 {}
    }
    assert_races("flag", |device| spin::launch(device, Grid::new(2, 1), device.zeroed(1)?));
}

#[test]
fn a_report_gives_the_full_index_of_a_nested_element() {
    #[kernel]
    fn write_nested(
        target: u32,
        tile: &mut Cells<[u32; 8]>,
        pairs: &mut Cells<(u8, [[u16; 3]; 2])>,
    ) {
        match target {
            0 => tile[3][5] = 1,
            1 => pairs[1].1[1][2] = 1,
            _ => shared![[u32; 8]; 4][3][5] = 1,
        }
    }
    let names =
        ["`tile[3][5]`:", "`pairs[1].1[1][2]`:", "element `[3][5]` of the `shared!` memory"];
    for (target, name) in (0..).zip(names) {
        let fault = expect_launch_fault(&Device::cpu(), |device| {
            write_nested::launch(
                device,
                Grid::new(1, 2),
                target,
                device.zeroed(4)?,
                device.zeroed(2)?,
            )
        });
        assert!(fault.message.starts_with(&format!("data race on {name}")), "{fault}");
    }
}
