//! The warp and block collectives, compared with sequential references.

use gpu_algorithm_tests::{
    Compose, GuardedBuffer, Sample, assert_slices_eq, create_rng, generate_random,
};
use gpu_algorithms::{Binning, Key, Max, Operator, block, warp};
use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};

const IDENTITY: [u32; 3] = [0; 3];

fn compose_all(values: &[[u32; 3]]) -> [u32; 3] {
    values.iter().fold(IDENTITY, |a, &b| Compose.apply(a, b))
}

#[test]
fn scans_and_reductions_preserve_order_for_any_block_size_and_are_repeatable() {
    #[kernel]
    fn combine(block: Block, warp: Warp, values: &[[u32; 3]], output: &mut Cells<[[u32; 3]; 6]>) {
        let op = |a, b| Compose.apply(a, b);
        for round in 0..2 {
            let i = (round * block.size() + block.rank()) as usize;
            let scanned = block::scan(block, warp, values[i], IDENTITY, op);
            let (aggregate, last) = (
                block::reduce(block, warp, values[i], op),
                block::broadcast(block, values[i], block.size() - 1),
            );
            output[i] = [
                scanned.before,
                scanned.total,
                aggregate,
                last,
                warp::scan(warp, values[i], op),
                warp::reduce(warp, values[i], op),
            ];
        }
    }

    #[kernel]
    fn repeat_collectives(block: Block, warp: Warp) {
        for round in 0..3 {
            let scanned = block::scan(block, warp, round, 0, |a, b| a + b);
            assert_eq!(scanned.total, round * block.size());
        }
        for round in 0..3 {
            assert_eq!(block::reduce(block, warp, round, |a, b| a + b), round * block.size());
        }
        for round in 0..3 {
            assert_eq!(block::broadcast(block, block.rank(), round), round);
        }
    }
    let (device, rng) = (open_device(), &mut create_rng());
    for threads in [1, 31, 32, 33, 100, 1024] {
        let (values, mut output) =
            (generate_random(rng, 2 * threads), device.unwritten(2 * threads).unwrap());
        combine::launch(
            &device,
            Grid::new(1, threads),
            device.upload(&values).unwrap(),
            &mut output,
        )
        .unwrap();
        let expected = values.chunks(threads).flat_map(|block_values| {
            (0..threads).map(move |i| {
                let warp = &block_values[i / 32 * 32..threads.min(i / 32 * 32 + 32)];
                [
                    compose_all(&block_values[..i]),
                    compose_all(block_values),
                    compose_all(block_values),
                    block_values[threads - 1],
                    compose_all(&warp[..=i % 32]),
                    compose_all(warp),
                ]
            })
        });
        assert_slices_eq(&output.to_vec().unwrap(), &expected.collect::<Vec<_>>(), threads);
    }
    repeat_collectives::launch(&device, Grid::new(1, 70)).unwrap();
    device.sync().unwrap();
}

#[test]
fn lanes_with_one_key_combine_in_order() {
    #[kernel]
    fn reduce_by_key(warp: Warp, keys: &[u8], values: &[[u32; 3]], output: &mut Cells<[u32; 3]>) {
        let (i, key) = (thread_idx().x as usize, u64::from(keys[thread_idx().x as usize]));
        let aggregate = warp::reduce_by_key(warp, key, values[i], |a, b| Compose.apply(a, b));
        output[i] = aggregate.unwrap_or(IDENTITY);
    }
    let (device, rng) = (open_device(), &mut create_rng());
    for key_count in [1, 3, 32] {
        let (keys, values) = (
            generate_random::<u8>(rng, 50).iter().map(|key| key % key_count).collect::<Vec<_>>(),
            generate_random(rng, 50),
        );
        let mut output = device.unwritten(50).unwrap();
        reduce_by_key::launch(
            &device,
            Grid::new(1, 50),
            device.upload(&keys).unwrap(),
            device.upload(&values).unwrap(),
            &mut output,
        )
        .unwrap();
        let expected = (0..50).map(|i| {
            let peers: Vec<_> =
                (0..50).filter(|&j| j / 32 == i / 32 && keys[j] == keys[i]).collect();
            if peers[0] == i {
                compose_all(&peers.iter().map(|&j| values[j]).collect::<Vec<_>>())
            } else {
                IDENTITY
            }
        });
        assert_slices_eq(&output.to_vec().unwrap(), &expected.collect::<Vec<_>>(), key_count);
    }
}

#[test]
fn append_keeps_every_item_and_faults_on_overflow() {
    #[kernel]
    fn append_multiples(warp: Warp, list: &mut Cells<u32>, count: &mut Cells<usize>) {
        let i = block_idx().x * block_dim().x + thread_idx().x;
        warp::append(
            warp,
            list,
            count,
            if i.is_multiple_of(3) && i < 150 { Some(i) } else { None },
        );
    }
    let device = open_device();
    let run = |capacity| {
        let mut list = Counted::new(device.unwritten(capacity)?, device.zeroed(1)?)?;
        let (items, count) = list.parts_mut();
        append_multiples::launch(&device, Grid::new(3, 70), items, count)?;
        list.to_vec()
    };
    let mut items = run(60).unwrap();
    items.sort();
    assert_eq!(items, (0..150).step_by(3).collect::<Vec<_>>());
    assert!(expect_fault(run(49)).message.contains("the len is 49 but the index is 49"));
}

#[test]
fn block_rotate_is_correct_for_any_block_size() {
    #[kernel]
    fn rotate_rows(block: Block, matrix: &mut Cells<u16>, width: usize, amount: i64) {
        for row in (block_idx().x as usize..matrix.len() / width).step_by(grid_dim().x as usize) {
            block::rotate(block, &mut matrix[row * width..][..width], amount);
        }
    }
    let (device, rng) = (open_device(), &mut create_rng());
    for (threads, width, amount) in
        [(33, 34, 1), (1, 34, -1), (33, 1, 5), (7, 100, 250), (64, 1000, -333)]
    {
        let mut values = generate_random(rng, 3 * width);
        let mut matrix = GuardedBuffer::new(&device, rng, &values);
        rotate_rows::launch(&device, Grid::new(2, threads), &mut matrix, width, amount).unwrap();
        values
            .chunks_mut(width)
            .for_each(|row| row.rotate_right(amount.rem_euclid(width as i64) as usize));
        matrix.assert_contents(&values, (threads, width, amount));
    }
}

#[kernel]
fn sort_pairs<K: Key>(
    block: Block,
    warp: Warp,
    pairs: &[(K, u16)],
    by_warp: &mut Cells<(K, u16)>,
    by_block: &mut Cells<(K, u16)>,
) {
    let rank = block.rank() as usize;
    by_warp[rank] = warp::sort(warp, pairs[rank].0, pairs[rank].1);
    for _ in 0..2 {
        let thread_pairs = pairs.as_cells().load::<3>(3 * rank);
        by_block.store(3 * rank, block::sort(block, warp, dynamic_shared(), thread_pairs));
    }
}

/// `coarsen` clears bits of a key, so that many keys are equal.
fn check_sorts<K: Key + Sample + Ord>(block_sizes: &[usize], coarsen: fn(K) -> K) {
    let (device, rng) = (open_device(), &mut create_rng());
    for &threads in block_sizes {
        let keys = generate_random::<K>(rng, 3 * threads).into_iter().map(coarsen);
        let mut pairs: Vec<_> = keys.zip(0u16..).collect();
        let (mut by_warp, mut by_block) =
            (device.unwritten(threads).unwrap(), device.unwritten(3 * threads).unwrap());
        let (grid, input) = (Grid::new(1, threads), device.upload(&pairs).unwrap());
        let grid = grid.shared_bytes(size_of_val(&pairs[..]));
        sort_pairs::launch(&device, grid, input, &mut by_warp, &mut by_block).unwrap();
        let mut warps = pairs[..threads].to_vec();
        warps.chunks_mut(32).for_each(|warp| warp.sort_by_key(|pair| pair.0));
        pairs.sort_by_key(|pair| pair.0);
        assert_slices_eq(&by_warp.to_vec().unwrap(), &warps, threads);
        assert_slices_eq(&by_block.to_vec().unwrap(), &pairs, threads);
    }
}

#[test]
fn warps_and_blocks_sort_stably() {
    check_sorts::<i8>(&[1, 45, 70, 256, 531], |key| key & !0x1d);
    check_sorts::<i32>(&[7, 64, 300], |key| key & !0x3eff_7bee);
    check_sorts::<u64>(&[19, 100], |key| key & 0xc000_0001_8000_0101);
}

#[test]
fn warps_and_blocks_count_and_scatter() {
    #[kernel]
    fn count_and_scatter<B: Binning<u8>>(
        block: Block,
        warp: Warp,
        values: &[u8],
        binning: B,
        output: &mut Cells<u32>,
        maxima: &mut Cells<u8>,
    ) {
        let (counts, rank) = (shared![u32; 40], block.rank() as usize);
        block::histogram(block, counts, values.as_cells(), binning);
        if rank < 40 {
            output[rank] = counts[39 - rank];
        }
        warp::histogram(
            warp,
            &mut output[40..],
            if rank < 50 { Some(u32::from(values[rank] % 4)) } else { None },
        );
        block::scatter_reduce(
            block,
            warp,
            maxima,
            values[..values.len() - 1].as_cells(),
            values[1..].as_cells(),
            Max,
        );
    }
    let (device, values) = (open_device(), generate_random::<u8>(&mut create_rng(), 1001));
    let (mut output, mut maxima) = (device.zeroed(44).unwrap(), device.zeroed(256).unwrap());
    let binning = device_fn!(|x: u8| usize::from(x / 5));
    count_and_scatter::launch(
        &device,
        Grid::new(1, 70),
        device.upload(&values).unwrap(),
        binning,
        &mut output,
        &mut maxima,
    )
    .unwrap();
    let count = |values: &[u8], test: &dyn Fn(u8) -> bool| {
        values.iter().filter(|&&x| test(x)).count() as u32
    };
    let bins = (0..40).rev().map(|bin| count(&values, &|x| x / 5 == bin));
    assert_eq!(
        output.to_vec().unwrap(),
        bins.chain((0..4).map(|bin| count(&values[..50], &|x| x % 4 == bin))).collect::<Vec<_>>()
    );
    let find_max = |index| {
        values.windows(2).filter(|pair| pair[0] == index).map(|pair| pair[1]).max().unwrap_or(0)
    };
    assert_eq!(maxima.to_vec().unwrap(), (0..=255).map(find_max).collect::<Vec<_>>());
}
