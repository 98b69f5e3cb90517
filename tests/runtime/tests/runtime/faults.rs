use gpu_runtime::FaultKind;
use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};

const GATHER_LINE: u32 = line!() + 4;
#[kernel]
fn gather(from: &[f32], indices: &[usize], to: &mut Cells<f32>) {
    for i in grid_stride(to.len()) {
        to[i] = from[indices[i]];
    }
}

#[test]
fn a_bad_index_names_the_line_the_thread_the_index_and_the_length() {
    let device = open_device();
    let mut indices = vec![0; 100];
    indices[70] = 1 << 40;
    gather::launch(
        &device,
        Grid::new(2, 64),
        device.zeroed(3).unwrap(),
        device.upload(&indices).unwrap(),
        device.zeroed(100).unwrap(),
    )
    .unwrap();
    let fault = expect_fault(device.sync());
    assert_eq!(fault.kind, FaultKind::OutOfBounds { index: 1 << 40, len: 3 });
    let location = format!("{}:{GATHER_LINE}, in thread (6, 0, 0) of block (1, 0, 0)", file!());
    assert_eq!(
        fault.to_string(),
        format!(
            "kernel `gather` failed at {location}: index out of bounds: the len is 3 but the index is 1099511627776"
        )
    );
    device.sync().unwrap();
}

#[test]
fn panics_have_rusts_messages_and_their_values() {
    const FIRST_CASE_LINE: u32 = line!() + 5;
    #[kernel]
    fn fail(case: u32, zero: i32, cells: &mut Cells<i32>) {
        let (bad_index, local) = (9 + zero as usize, [1, 2, 3]);
        cells[0] = match case {
            0 => 1 / zero,
            1 => (i32::MIN + zero) % (zero - 1),
            2 => local[bad_index],
            3 => local[1..bad_index][0],
            4 => cells[bad_index..][0],
            5 => cells.get(bad_index).unwrap(),
            6 => panic!("{bad_index:>3} %s \"*/\\\n{:.1}", 0.25f32 + zero as f32),
            7 => {
                assert_eq!(local[0], zero, "case {case}");
                0
            }
            _ => {
                assert!(local[0] < zero);
                0
            }
        };
    }
    let messages = [
        "attempt to divide by zero",
        "attempt to calculate the remainder with overflow",
        "index out of bounds: the len is 3 but the index is 9",
        "range end index 9 out of range for slice of length 3",
        "range start index 9 out of range for slice of length 1",
        "called `Option::unwrap()` on a `None` value",
        "  9 %s \"*/\\\n0.2",
        "assertion `left == right` failed: case 7\n  left: 1\n right: 0",
        "assertion failed: local[0] < zero",
    ];
    let device = open_device();
    for (case, (message, line)) in
        messages.into_iter().zip([0, 1, 2, 3, 4, 5, 6, 8, 12]).enumerate()
    {
        fail::launch(&device, Grid::new(1, 1), case as u32, 0, device.zeroed(1).unwrap()).unwrap();
        let fault = expect_fault(device.sync());
        assert_eq!(
            (&*fault.message, &*fault.file, fault.line),
            (message, file!(), FIRST_CASE_LINE + line)
        );
    }
}

#[test]
fn a_fault_ends_the_threads_that_wait_for_it() {
    #[kernel]
    fn wait_for_first(block: Block, flag: &mut Cells<u32>) {
        if block_idx().x == 0 && block.rank() == 3 {
            flag.atomic(1).store(1, Release);
        }
        block.sync();
        while flag.atomic(0).load(Acquire) == 0 {}
    }
    let device = open_device();
    wait_for_first::launch(&device, Grid::new(3, 64), device.zeroed(1).unwrap()).unwrap();
    assert_eq!(expect_fault(device.sync()).kind, FaultKind::OutOfBounds { index: 1, len: 1 });
}
