//! Each evaluation of a `shared!` gives the same memory, so it invalidates the earlier handles.

use gpu_runtime::prelude::*;
use gpu_runtime::{Element, Kernel};
use gpu_test_support::open_device;

#[device]
fn broadcast<'a, T: Element>(block: Block, value: T) -> &'a mut Cells<T> {
    let cell = shared![T; 1];
    block.sync();
    if block.rank() == 0 {
        cell[0] = value;
    }
    block.sync();
    cell
}

#[track_caller]
fn assert_rejected(kernel: Kernel) {
    let error = open_device().prepare([kernel]).unwrap_err().to_string();
    assert!(error.contains("two live handles refer to the memory of one `shared!`"), "{error}");
}

#[test]
fn a_handle_from_before_the_latest_evaluation_is_rejected() {
    #[kernel]
    fn in_statements(block: Block, out: &mut Cells<u32>) {
        let first = broadcast(block, 1);
        let second = broadcast(block, 2);
        out[0] = first[0] + second[0];
    }
    #[kernel]
    fn in_operands(block: Block, out: &mut Cells<u32>) {
        let both = [broadcast(block, 1), broadcast(block, 2)];
        out[0] = both[0][0] + both[1][0];
    }
    assert_rejected(in_statements::kernel());
    assert_rejected(in_operands::kernel());
}

#[test]
fn each_instance_of_a_function_has_its_own_memory() {
    #[kernel]
    fn add(block: Block, out: &mut Cells<u32>) {
        let earlier = broadcast(block, 100u32)[0];
        let (unsigned, signed) = (broadcast(block, 20u32), broadcast(block, 3i32));
        out[block.rank() as usize] = earlier + unsigned[0] + signed[0] as u32;
    }
    let device = open_device();
    let mut out = device.zeroed(2).unwrap();
    add::launch(&device, Grid::new(1, 2), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [123; 2]);
}
