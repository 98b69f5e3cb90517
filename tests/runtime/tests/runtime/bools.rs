//! Safe code never gets a `bool` other than 0 or 1, whatever bytes the memory held before.

use gpu_runtime::prelude::*;
use gpu_runtime::{CpuOptions, from_words, word_of};
use gpu_test_support::open_device;

/// A byte that is not a valid `bool`. Its lowest bit is clear, so truncation would give `false`.
const INVALID: u8 = 0xc8;

#[device]
#[derive(Clone, Copy)]
#[repr(C, align(4))]
struct Record {
    number: u8,
    flag: bool,
    flags: [bool; 2],
}

/// The bits of a `Record` that was read from `INVALID` bytes.
const RECORD_BITS: u32 = u32::from_le_bytes([INVALID, 1, 1, 1]);

#[device]
impl Record {
    fn count_flags(&self) -> u32 {
        self.flag as u32 + self.flags[0] as u32 + self.flags[1] as u32
    }
}

#[device]
impl std::ops::AddAssign<u8> for Record {
    fn add_assign(&mut self, addend: u8) {
        self.number = self.flag as u8 + addend;
    }
}

#[device]
fn fill_bytes(bytes: &mut Cells<u8>) {
    for index in 0..bytes.len() {
        bytes[index] = INVALID;
    }
}

/// Opens a device that allows reads of uninitialized memory.
fn open_unchecked_device() -> Device {
    let device = open_device();
    if device.is_gpu() { device } else { Device::cpu_with(CpuOptions::default().checks(false)) }
}

/// Evaluates each `$read` in a kernel, on dynamic shared memory that is full of `INVALID` bytes.
macro_rules! assert_reads {
    ($($read:expr => $expected:expr,)*) => {{
        #[kernel]
        fn read_shared(out: &mut Cells<u32>) {
            let mut index = 0;
            $(
                fill_bytes(dynamic_shared());
                out[index] = $read;
                index += 1;
            )*
            assert!(index == out.len());
        }
        let (device, cases) = (open_device(), [$((stringify!($read), $expected)),*]);
        let mut out = device.unwritten(cases.len()).unwrap();
        read_shared::launch(&device, Grid::new(1, 1).shared_bytes(64), &mut out).unwrap();
        for ((read, expected), actual) in cases.into_iter().zip(out.to_vec().unwrap()) {
            assert_eq!(actual, expected, "{read}");
        }
    }};
}

#[device]
fn view_bools<'a>() -> &'a mut Cells<bool> {
    dynamic_shared()
}

#[device]
fn view_records<'a>() -> &'a mut Cells<Record> {
    dynamic_shared()
}

#[test]
fn each_read_of_shared_bytes_returns_a_valid_bool() {
    assert_reads! {
        view_bools()[1] as u32 => 1,
        !view_bools()[1] as u32 => 0,
        [7, 8][view_bools()[1] as usize] => 8,
        view_bools()[1].then_some(5).unwrap_or(0) => 5,
        { let views = [view_bools()]; views[0][1] as u32 } => 1,
        view_records()[1].flag as u32 => 1,
        view_records()[1].flags[1] as u32 => 1,
        word_of(view_records()[1], 0) => RECORD_BITS,
        view_records()[1].count_flags() => 3,
        { let (_, flag) = dynamic_shared::<(u8, bool)>()[1]; flag as u32 } => 1,
        view_bools().get(1).unwrap() as u32 => 1,
        word_of(view_bools().load::<16>(16), 3) => 0x0101_0101,
        word_of(view_bools().load::<4>(1), 0) => 0x0101_0101,
        word_of(view_bools().load_strided::<4>(1, 3, 4), 0) => 0x0101_0101,
        word_of(view_records().load_strided::<2>(1, 3, 2), 1) => RECORD_BITS,
        word_of(from_words::<Record>(|_| u32::from_le_bytes([INVALID; 4])), 0) => RECORD_BITS,
    }
}

#[test]
fn updates_and_atomics_take_any_nonzero_byte_for_true() {
    assert_reads! {
        { view_bools()[1] ^= true; view_bools()[1] as u32 } => 0,
        { view_records()[1].flag &= true; view_records()[1].flag as u32 } => 1,
        { view_records()[1] += 2; view_records()[1].number as u32 } => 3,
        view_bools().atomic(1).load(Relaxed) as u32 => 1,
        view_bools().atomic(1).swap(false, Relaxed) as u32 => 1,
        view_bools().atomic(1).compare_exchange(true, false, Relaxed).is_ok() as u32 => 1,
        view_bools().atomic(1).compare_exchange(false, true, Relaxed).is_ok() as u32 => 0,
        word_of(view_records().atomic(1).update(Relaxed, |record| record), 0) => RECORD_BITS,
        {
            view_bools().atomic(1).update(Relaxed, |flag| !flag);
            dynamic_shared::<u32>()[0]
        } => u32::from_le_bytes([INVALID, 0, INVALID, INVALID]),
        {
            view_bools().update_atomically::<2>(1, 2, |_, flag| !flag);
            dynamic_shared::<u32>()[0]
        } => u32::from_le_bytes([INVALID, 0, 0, INVALID]),
    }
}

/// Returns the bytes that a kernel sees in `values`, which a download would normalize.
fn read_raw_words<T: Element>(device: &Device, values: impl Input<T>) -> Vec<u32> {
    #[kernel]
    fn copy_words<T: Element>(values: &[T], words: &mut Cells<u32>) {
        for index in grid_stride(values.len()) {
            words[index] = word_of(values[index], 0);
        }
    }
    let len = values.view().len();
    let mut words = device.unwritten(len).unwrap();
    copy_words::launch(device, Grid::covering(len), values, &mut words).unwrap();
    words.to_vec().unwrap()
}

#[test]
fn copies_and_shuffles_from_shared_memory_give_valid_bools() {
    #[kernel]
    fn export(block: Block, warp: Warp, bools: &mut Cells<bool>, records: &mut Cells<Record>) {
        if block.rank() == 0 {
            fill_bytes(dynamic_shared());
        }
        block.sync();
        block.copy_async(&mut bools[1..], &view_bools()[1..40]);
        warp.copy_async(records, &view_records()[..5]);
        warp.gather_async(&mut records[5..], view_records(), 1, 2, 3);
        commit_copies();
        wait_copies::<0>();
        let flag = warp.shuffle_down(view_bools()[warp.lane() as usize], 2);
        if block.rank() == 2 {
            bools[0] = flag;
        }
    }
    let device = open_device();
    let (mut bools, mut records) = (device.zeroed(40).unwrap(), device.zeroed(8).unwrap());
    export::launch(&device, Grid::new(1, 3).shared_bytes(64), &mut bools, &mut records).unwrap();
    assert_eq!(read_raw_words(&device, &bools), [1; 40]);
    assert_eq!(read_raw_words(&device, &records), [RECORD_BITS; 8]);
}

#[test]
fn uninitialized_shared_memory_returns_valid_bools() {
    #[kernel]
    fn fill_shared() {
        fill_bytes(dynamic_shared());
    }
    // `fixed` is written once, since NVRTC folds the reads of memory that is never written.
    #[kernel]
    fn read_uninitialized(write_index: usize, out: &mut Cells<[u32; 2]>) {
        let (fixed, block_index) = (shared![bool; 64], block_idx().x as usize);
        fixed[write_index] = true;
        out[block_index] = [fixed[block_index % 64] as u32, view_bools()[block_index % 64] as u32];
    }
    let device = open_unchecked_device();
    let block_count = 4 * device.info().multiprocessors;
    let grid = Grid::new(block_count, 1);
    let mut out = device.unwritten(block_count).unwrap();
    fill_shared::launch(&device, grid.shared_bytes(32 << 10)).unwrap();
    read_uninitialized::launch(&device, grid.shared_bytes(64), 0, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap().as_flattened().iter().max(), Some(&1));
}

#[test]
fn a_buffer_that_reuses_pool_memory_holds_valid_bools() {
    fn check_reuse<T: Element>(len: usize) {
        let device = open_unchecked_device();
        drop(device.upload(&vec![INVALID; len * size_of::<T>()]).unwrap());
        let allocation_count = device.memory_use().allocations;
        let values = device.unwritten::<T>(len).unwrap();
        assert_eq!(device.memory_use().allocations, allocation_count);
        assert_eq!(read_raw_words(&device, &values), vec![0; len]);
    }
    check_reuse::<bool>(100);
    check_reuse::<Record>(100);
}

#[test]
fn a_buffer_that_reuses_the_scratch_of_a_graph_holds_valid_bools() {
    let device = open_unchecked_device();
    let invalid = device.upload(&[INVALID; 100]).unwrap();
    drop(device.upload(&[INVALID; 100]).unwrap());
    let (graph, values) = device
        .record(|| {
            device.unwritten(100)?.copy_from(&invalid)?;
            device.unwritten::<bool>(100)
        })
        .unwrap();
    assert_eq!(read_raw_words(&device, &values), [0; 100]);
    graph.replay().unwrap();
    assert_eq!(read_raw_words(&device, &values), [0; 100]);

    let mut pinned = device.pinned(100).unwrap();
    values.download_to(&mut pinned, 0).unwrap();
    assert_eq!(pinned.wait().unwrap(), [false; 100]);
    assert_eq!(values.to_vec().unwrap(), [false; 100]);
}

#[test]
fn zeroing_does_not_hide_an_uninitialized_read_from_the_cpu_device() {
    #[kernel]
    fn negate(flags: &mut Cells<bool>) {
        flags[0] = !flags[0];
    }
    let device = Device::cpu();
    negate::launch(&device, Grid::new(1, 1), device.unwritten(1).unwrap()).unwrap();
    let fault = gpu_test_support::expect_fault(device.sync());
    assert!(matches!(fault.kind, gpu_runtime::FaultKind::Unwritten { .. }), "{fault}");
}
