//! Machine code grows no faster than the source.

use gpu_runtime::prelude::*;

/// A copy of the loop body for each element would take several times as much.
const MAX_CUBIN_BYTES: usize = 64 << 10;

#[test]
fn large_arrays_are_built_and_copied_by_loops() {
    #[kernel]
    fn alternate(input: &[u64], output: &mut Cells<u64>) {
        let (mut front, mut back) = (std::array::from_fn(|i| input[i]), [0u64; 2048]);
        for &index in input {
            back[index as usize] = 1;
            std::mem::swap(&mut front, &mut back);
        }
        output[0] = front[input.len()];
    }
    let byte_count = alternate::kernel().cubin("sm_90").unwrap().len();
    assert!(byte_count < MAX_CUBIN_BYTES, "the CUBIN has {byte_count} bytes");
}

#[test]
fn inlining_follows_the_attribute() {
    #[device]
    #[inline(never)]
    fn rotate(x: u32) -> u32 {
        x.rotate_left(7)
    }
    #[kernel]
    fn apply(values: &mut Cells<u32>) {
        values[0] = rotate(values[0]);
    }
    assert!(apply::kernel().cuda_source().unwrap().contains("__noinline__ u32 rotate("));
}
