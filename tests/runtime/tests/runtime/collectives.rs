use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

#[test]
fn a_tree_sum_goes_through_static_shared_memory() {
    #[kernel(threads = THREADS)]
    fn block_sums<const THREADS: usize>(block: Block, values: &[u64], sums: &mut Cells<u64>) {
        let (partial, rank) = (shared![u64; THREADS], block.rank() as usize);
        partial[rank] = values[block_idx().x as usize * THREADS + rank];
        let mut width = THREADS / 2;
        while width > 0 {
            block.sync();
            if rank < width {
                partial[rank] += partial[rank + width];
            }
            width /= 2;
        }
        if rank == 0 {
            sums[block_idx().x as usize] = partial[0];
        }
    }
    let device = open_device();
    let values: Vec<u64> = (0..20 * 128).map(|i| i * i).collect();
    let mut sums = device.unwritten(20).unwrap();
    block_sums::launch::<128>(
        &device,
        Grid::blocks(20),
        device.upload(&values).unwrap(),
        &mut sums,
    )
    .unwrap();
    assert_eq!(
        sums.to_vec().unwrap(),
        values.chunks(128).map(|part| part.iter().sum()).collect::<Vec<u64>>()
    );
}

#[test]
fn dynamic_shared_memory_takes_asynchronous_copies() {
    #[kernel]
    fn reverse(block: Block, offset: usize, from: &[u16], to: &mut Cells<u16>) {
        let staged = &mut dynamic_shared::<u16>()[offset..];
        assert_eq!(staged.len(), from.len());
        block.copy_async(staged, from.as_cells());
        commit_copies();
        wait_copies::<0>();
        block.sync();
        for i in grid_stride(from.len()) {
            to[i] = staged[from.len() - 1 - i];
        }
    }
    let device = open_device();
    let values: Vec<u16> = (0..30_000).collect();
    let from = device.upload(&values).unwrap();
    for (start, offset, len) in [(0, 0, 30_000), (3, 3, 1001), (3, 0, 1001), (5, 5, 2)] {
        let mut to = device.unwritten(len).unwrap();
        let grid = Grid::new(1, 100).shared_bytes(2 * (offset + len));
        reverse::launch(&device, grid, offset, from.slice(start..start + len).unwrap(), &mut to)
            .unwrap();
        assert!(to.to_vec().unwrap().iter().eq(values[start..][..len].iter().rev()));
    }
}

#[test]
fn block_votes_count_every_thread() {
    #[kernel]
    fn vote(block: Block, out: &mut Cells<(u32, bool, bool)>) {
        let rank = block.rank();
        out[rank as usize] = (block.count(rank < 7), block.any(rank == 69), block.all(rank != 69));
    }
    let device = open_device();
    let mut out = device.unwritten(70).unwrap();
    vote::launch(&device, Grid::new(1, (35, 2)), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [(7, true, false); 70]);
}

#[test]
fn warp_operations_work_in_a_partial_warp() {
    #[kernel]
    fn exchange(block: Block, warp: Warp, out: &mut Cells<[u32; 8]>) {
        let rank = block.rank();
        let (wide, narrow) = warp.shuffle((u64::from(rank) << 32, rank as u8), 9);
        warp.sync();
        out[rank as usize] = [
            (wide >> 32) as u32 + u32::from(narrow),
            warp.shuffle_up(rank, 2),
            warp.shuffle_down(rank, 3),
            warp.shuffle_xor(rank, 4),
            warp.ballot(rank & 1 == 0),
            warp.match_any(rank % 3),
            warp.sum(rank),
            u32::from(warp.any(rank == 33)) + 2 * u32::from(warp.all(rank < 32)) + 4 * warp.lanes(),
        ];
    }
    let device = open_device();
    let mut out = device.unwritten(38).unwrap();
    exchange::launch(&device, Grid::new(1, 38), &mut out).unwrap();
    let expected = (0..38u32).map(|rank| {
        let (first, lane) = (rank / 32 * 32, rank % 32);
        let warp = first..38.min(first + 32);
        let from = |lane: u32| {
            lane.checked_add(first).filter(|other| warp.contains(other)).unwrap_or(rank)
        };
        let mask = |test: &dyn Fn(u32) -> bool| {
            warp.clone().map(|other| u32::from(test(other)) << (other % 32)).sum()
        };
        let votes = if first == 0 { 2 + 4 * 32 } else { 1 + 4 * 6 };
        let (even, matches) = (mask(&|other| other & 1 == 0), mask(&|other| other % 3 == rank % 3));
        [
            2 * from(9),
            from(lane.wrapping_sub(2)),
            from(lane + 3),
            from(lane ^ 4),
            even,
            matches,
            warp.clone().sum(),
            votes,
        ]
    });
    assert_eq!(out.to_vec().unwrap(), expected.collect::<Vec<_>>());
}

#[test]
fn a_cooperative_launch_has_a_barrier_for_all_blocks() {
    #[kernel(threads = 64)]
    fn rotate(grid: WholeGrid, failing_index: usize, ring: &mut Cells<usize>) {
        let index = (block_idx().x * 64 + thread_idx().x) as usize;
        for _ in 0..5 {
            let value = ring[(index + 100) % ring.len()];
            assert!(index != failing_index);
            grid.sync();
            ring[index] = value;
            grid.sync();
        }
    }
    let device = open_device();
    let blocks = device.resident_blocks(rotate::kernel(), Grid::blocks(1)).unwrap();
    let values: Vec<usize> = (0..64 * blocks).collect();
    rotate::launch(&device, Grid::blocks(blocks), 64, device.upload(&values).unwrap()).unwrap();
    assert_eq!(gpu_test_support::expect_fault(device.sync()).block.x, 1);

    let mut ring = device.upload(&values).unwrap();
    rotate::launch(&device, Grid::blocks(blocks), usize::MAX, &mut ring).unwrap();
    assert!(ring.to_vec().unwrap().into_iter().eq(values.iter().map(|i| (i + 500) % values.len())));
    let error = rotate::launch(&device, Grid::blocks(blocks + 1), 0, &mut ring).unwrap_err();
    assert!(
        error
            .to_string()
            .contains(&format!("must all run at once, and this device holds {blocks};"))
    );
}

#[test]
fn lanes_match_keys_of_64_bits() {
    #[kernel]
    fn compare(block: Block, warp: Warp, out: &mut Cells<(u32, bool, bool)>) {
        let (rank, index) = (block.rank(), warp.uniform(warp.index()));
        let high = u64::from(rank % 2) << 40;
        let matches = (warp.match_any(high), warp.match_all(high), warp.match_all(index as usize));
        out[rank as usize + block.uniform(0)] = matches;
    }
    let device = open_device();
    let mut out = device.unwritten(33).unwrap();
    compare::launch(&device, Grid::new(1, 33), &mut out).unwrap();
    let mut expected = [(0x5555_5555, false, true), (0xaaaa_aaaa, false, true)].repeat(16);
    expected.push((1, true, true));
    assert_eq!(out.to_vec().unwrap(), expected);
}
