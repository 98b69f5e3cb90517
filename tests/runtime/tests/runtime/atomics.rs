use gpu_algorithms::Number;
use gpu_runtime::prelude::*;
use gpu_runtime::{BlockScope, DeviceScope, SystemScope};
use gpu_test_support::open_device;

/// On a GPU the contention is high enough to trigger the back-off.
#[test]
fn contention_on_one_word_loses_no_update() {
    #[kernel]
    fn count(n: usize, wide: &mut Cells<u64>, narrow: &mut Cells<u16>) {
        for _ in grid_stride(n) {
            wide.atomic(0).update(Relaxed, |old| old + 3);
            narrow.update_atomically::<2>(0, 2, |i, old| old + 1 + i as u16);
        }
    }
    let device = open_device();
    let n = if device.is_gpu() { 20_000 } else { 300 };
    let (mut wide, mut narrow) = (device.zeroed(1).unwrap(), device.zeroed(2).unwrap());
    count::launch(&device, Grid::covering(n), n, &mut wide, &mut narrow).unwrap();
    assert_eq!(wide.to_vec().unwrap(), [3 * n as u64]);
    assert_eq!(narrow.to_vec().unwrap(), [n as u16, 2 * n as u16]);
}

#[test]
fn each_operation_loses_no_update() {
    #[kernel]
    fn combine(
        n: usize,
        signed: &mut Cells<i64>,
        bits: &mut Cells<u32>,
        sums: &mut Cells<f32>,
        bytes: &mut Cells<u8>,
    ) {
        for i in grid_stride(n) {
            signed.atomic(0).fetch_add(i as i64, Relaxed);
            signed.atomic(1).within(SystemScope).fetch_sub(2, AcqRel);
            signed.atomic(2).fetch_min(5 - i as i64, Acquire);
            signed.atomic(3).fetch_max(i as i64 - 5, Release);
            bits.atomic(0).fetch_or(1 << (i % 20), Relaxed);
            bits.atomic(1).fetch_and(!(1 << (i % 20)), Relaxed);
            bits.atomic(2).fetch_xor(i as u32, Relaxed);
            sums.add_atomically(0, [1.0, 2.0, 3.0, 4.0]);
            sums.add_atomically(3, [0.5, 0.25]);
            bytes.atomic(i % 3).update(Relaxed, |byte| byte.wrapping_add(1));
        }
    }
    let device = open_device();
    let (mut signed, mut bits) =
        (device.zeroed(4).unwrap(), device.upload(&[0, u32::MAX, 0]).unwrap());
    let (mut sums, mut bytes) = (device.zeroed(5).unwrap(), device.zeroed(3).unwrap());
    combine::launch(&device, Grid::new(3, 70), 1001, &mut signed, &mut bits, &mut sums, &mut bytes)
        .unwrap();
    assert_eq!(signed.to_vec().unwrap(), [500_500, -2002, -995, 995]);
    assert_eq!(bits.to_vec().unwrap(), [0xf_ffff, 0xfff0_0000, 1000]);
    assert_eq!(sums.to_vec().unwrap(), [1001.0, 2002.0, 3003.0, 4504.5, 250.25]);
    assert_eq!(bytes.to_vec().unwrap(), [78, 78, 77]);
}

#[test]
fn adjacent_cells_are_updated_together_at_any_offset_in_a_word() {
    #[kernel]
    fn count<T: Number>(steps: [T; 6], cells: &mut Cells<T>) {
        let start = thread_idx().x as usize % 5 + 1;
        cells.update_atomically::<6>(start, thread_idx().x % 8, |i, old| old.plus(steps[i]));
    }
    fn check<T: Number + From<u8> + std::fmt::Debug>() {
        let (device, steps) = (open_device(), [1, 20, 0, 255, 7, 130].map(T::from));
        let mut expected = [T::from(9); 12];
        let mut cells = device.upload(&expected).unwrap();
        count::launch(&device, Grid::new(3, 70), steps, &mut cells).unwrap();
        let threads = (0..3).flat_map(|_| 0..70);
        for (thread, i) in
            threads.flat_map(|thread| (0..6.min(thread % 8)).map(move |i| (thread, i)))
        {
            let cell = &mut expected[thread % 5 + 1 + i];
            *cell = cell.plus(steps[i]);
        }
        assert_eq!(cells.to_vec().unwrap(), expected);
    }
    check::<u8>();
    check::<i16>();
    check::<f32>();
    check::<u64>();
}

#[test]
fn a_narrow_exchange_succeeds_while_its_neighbours_change() {
    #[kernel]
    fn increment(bytes: &mut Cells<u8>) {
        let cell = bytes.atomic(thread_idx().x as usize);
        for step in 0..20 {
            assert!(cell.compare_exchange(step, step + 1, Relaxed) == Ok(step));
        }
    }
    let device = open_device();
    let mut bytes = device.zeroed(70).unwrap();
    increment::launch(&device, Grid::new(1, 70), &mut bytes).unwrap();
    assert_eq!(bytes.to_vec().unwrap(), [20; 70]);
}

#[test]
fn shared_memory_may_end_inside_the_word_of_an_atomic() {
    #[kernel]
    fn count(block: Block, results: &mut Cells<(usize, u8)>) {
        for (kind, bytes) in [shared![u8; 5], dynamic_shared()].into_iter().enumerate() {
            let last = bytes.len() - 1;
            if block.rank() == 0 {
                bytes[last] = 0;
            }
            block.sync();
            bytes.atomic(last).update(Relaxed, |old| old + 1);
            block.sync();
            if block.rank() == 0 {
                results[kind] = (bytes.len(), bytes[last]);
            }
        }
    }
    let device = open_device();
    let mut results = device.unwritten(2).unwrap();
    let max_len = device.info().max_shared_bytes - 16;
    for len in (1..=5).chain(max_len - 3..=max_len) {
        count::launch(&device, Grid::new(1, 40).shared_bytes(len), &mut results).unwrap();
        assert_eq!(results.to_vec().unwrap(), [(5, 40), (len, 40)]);
    }
}

#[test]
fn shared_atomics_work_within_a_block() {
    #[kernel]
    fn accumulate(block: Block, out: &mut Cells<(f64, u32)>) {
        let (total, last) = (shared![f64; 1], shared![u32; 2]);
        if block.rank() == 0 {
            (total[0], last[0], last[1]) = (0.0, 0, 0);
        }
        block.sync();
        total.atomic(0).within(BlockScope).fetch_add(0.5, Relaxed);
        let previous = last.atomic(0).within(BlockScope).swap(block.rank() + 1, Relaxed);
        last.atomic(1).within(BlockScope).fetch_add(previous, Relaxed);
        block.sync();
        if block.rank() == 0 {
            out[block_idx().x as usize] = (total[0], last[0] + last[1]);
        }
    }
    let device = open_device();
    let mut out = device.unwritten(2).unwrap();
    accumulate::launch(&device, Grid::new(2, 100), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [(50.0, 5050); 2]);
}

#[test]
fn compare_exchange_compares_bits() {
    #[kernel]
    fn exchange(values: &mut Cells<f32>) {
        let cell = values.atomic(0);
        let nan = cell.load(Relaxed);
        assert!(cell.compare_exchange(nan, 0.0, Relaxed).is_ok());
        assert!(cell.compare_exchange(-0.0, 1.0, Relaxed) == Err(0.0));
        values.atomic(1).update(Relaxed, |nan| nan + 1.0);
    }
    let device = open_device();
    let mut values = device.upload(&[f32::NAN; 2]).unwrap();
    exchange::launch(&device, Grid::new(1, 1), &mut values).unwrap();
    let values = values.to_vec().unwrap();
    assert!(values[0] == 0.0 && values[1].is_nan());
}

#[test]
fn padding_is_never_compared() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(2))]
    struct Narrow(u8);

    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(4))]
    struct Gapped(u8, u16);

    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(8))]
    struct Wide(Narrow, u32);

    /// Sets all bits of the first cell on a GPU, which no assignment can be trusted to do.
    #[device]
    #[unsafe(cuda("for (u32 i = 0; i < sizeof($T); ++i) ((volatile u8*)$_cells.item)[i] = 0xff;"))]
    fn fill_padding<T: Element>(_cells: &mut Cells<T>) {}

    #[kernel]
    fn replace<T: Element + PartialEq>(full: T, other: T, new: T, cells: &mut Cells<T>) {
        fill_padding(cells);
        let cell = cells.atomic(0);
        assert!(cell.compare_exchange(other, new, Relaxed) == Err(full));
        assert!(cell.compare_exchange(full, other, Relaxed) == Ok(full));
        assert!(cell.swap(full, Relaxed) == other);
        assert!(cell.update(Relaxed, |_| new) == full);
    }

    #[kernel]
    fn count(narrow: &mut Cells<Narrow>, gapped: &mut Cells<Gapped>) {
        narrow.atomic(thread_idx().x as usize % 2).update(Relaxed, |old| Narrow(old.0 + 1));
        gapped.atomic(0).update(Relaxed, |old| Gapped(old.0 + 1, old.1 + 300));
    }

    let device = open_device();
    macro_rules! check {
        ($full:expr, $other:expr, $new:expr) => {
            let mut cells = device.upload(&[$full; 2]).unwrap();
            replace::launch(&device, Grid::new(1, 1), $full, $other, $new, &mut cells).unwrap();
            assert_eq!(cells.to_vec().unwrap(), [$new, $full]);
        };
    }
    check!(Narrow(!0), Narrow(1), Narrow(2));
    check!(Gapped(!0, !0), Gapped(!0, 0xff), Gapped(3, 4));
    check!(Wide(Narrow(!0), !0), Wide(Narrow(!0), !0 >> 1), Wide(Narrow(5), 6));

    let (mut narrow, mut gapped) = (device.zeroed(2).unwrap(), device.zeroed(1).unwrap());
    count::launch(&device, Grid::new(3, 70), &mut narrow, &mut gapped).unwrap();
    assert_eq!(narrow.to_vec().unwrap(), [Narrow(105); 2]);
    assert_eq!(gapped.to_vec().unwrap(), [Gapped(210, 63_000)]);
}

#[test]
fn an_atomic_with_a_zero_sized_part_is_rejected() {
    #[kernel]
    fn publish() {
        let cells = shared![([u8; 0], u32); 1];
        cells.atomic(0).store(([0; 0], 1), Relaxed);
    }
    let error = publish::launch(&open_device(), Grid::new(1, 1)).unwrap_err().to_string();
    assert!(error.contains("an atomic has no zero-sized parts"), "{error}");
}

#[test]
fn each_field_of_a_struct_takes_atomics() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Load {
        force: [f32; 2],
        torque: f32,
    }

    #[kernel]
    fn push(loads: &mut Cells<Load>) {
        loads[1..].as_fields_mut().add_atomically(0, [1.0f32, 2.0, 0.5]);
        assert!(loads.as_fields_mut::<f32>().len() == 6);
    }
    let device = open_device();
    let mut loads = device.zeroed(2).unwrap();
    push::launch(&device, Grid::new(2, 35), &mut loads).unwrap();
    let pushed = Load { force: [70.0, 140.0], torque: 35.0 };
    assert_eq!(loads.to_vec().unwrap(), [Load { force: [0.0; 2], torque: 0.0 }, pushed]);
}

#[test]
fn fields_of_another_type_and_padding_are_rejected() {
    #[device]
    #[derive(Clone, Copy)]
    #[repr(align(16))]
    struct Padded([u32; 3]);

    #[kernel]
    fn clear<T: Element, F: Element>(field: F, cells: &mut Cells<T>) {
        cells.as_fields_mut()[0] = field;
    }

    fn check<T: Element, F: Element>(field: F) {
        let device = open_device();
        let cells = device.zeroed::<T>(1).unwrap();
        let error = clear::launch(&device, Grid::new(1, 1), field, cells).unwrap_err().to_string();
        assert!(error.contains("`as_fields_mut` needs an element that is all"), "{error}");
    }
    check::<(u32, f32), _>(0u32);
    check::<[bool; 4], _>(2u8);
    check::<u64, _>(0u32);
    check::<Padded, _>(0u32);
}

#[test]
fn a_release_publishes_data_to_the_next_block() {
    #[kernel]
    fn relay(use_fences: bool, turn: &mut Cells<u32>, data: &mut Cells<u32>) {
        let block_index = block_idx().x;
        if use_fences {
            while turn.atomic(0).load(Relaxed) != block_index {}
            fence(DeviceScope);
        } else {
            while turn.atomic(0).load(Acquire) != block_index {}
        }
        data[0] = data[0] * 2 + block_index;
        if use_fences {
            fence(DeviceScope);
            turn.atomic(0).store(block_index + 1, Relaxed);
        } else {
            turn.atomic(0).store(block_index + 1, Release);
        }
    }
    let device = open_device();
    for use_fences in [false, true] {
        let mut data = device.zeroed(1).unwrap();
        relay::launch(&device, Grid::new(20, 1), use_fences, device.zeroed(1).unwrap(), &mut data)
            .unwrap();
        assert_eq!(
            data.to_vec().unwrap(),
            [(0..20).fold(0, |total, block_index| total * 2 + block_index)]
        );
    }
}
