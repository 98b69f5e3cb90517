//! Large tables, elements and local arrays. This package is built at opt-level 0, where rustc
//! makes the most copies.

use gpu_runtime::Error;
use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

#[test]
fn a_large_table_is_never_copied_to_the_stack() {
    // More than the 2 MiB of a test thread's stack, in few words.
    const LEN: usize = 300_000;
    static SEVENS: [u64; LEN] = [7; LEN];
    #[kernel]
    fn look_up(output: &mut Cells<u64>) {
        let table = &SEVENS;
        output[0] = SEVENS[output.len()] + table[LEN - output.len()];
    }
    let device = open_device();
    let mut output = device.zeroed(1).unwrap();
    look_up::launch(&device, Grid::new(1, 1), &mut output).unwrap();
    assert_eq!(output.to_vec().unwrap(), [14]);
}

#[test]
fn a_large_local_array_fits_the_stack() {
    #[device]
    fn count_up<const N: usize>(first: u32) -> [u32; N] {
        let mut values = [0; N];
        for i in 0..N {
            values[i] = first + i as u32;
        }
        values
    }
    #[kernel]
    fn look_up<const N: usize>(block: Block, output: &mut Cells<u32>) {
        let table = count_up::<N>(block.rank());
        block.sync();
        output[block.rank() as usize] = table.map(|value| value * 2)[output.len()];
    }
    let device = open_device();
    let mut output = device.zeroed(2).unwrap();
    // A GPU reserves local memory for all its threads, which would leave none for other tests.
    match device.is_gpu() {
        true => look_up::launch::<1000>(&device, Grid::new(1, 2), &mut output),
        false => look_up::launch::<40_000>(&device, Grid::new(1, 2), &mut output),
    }
    .unwrap();
    assert_eq!(output.to_vec().unwrap(), [4, 6]);
}

#[test]
fn a_part_of_a_large_element_is_accessed_alone() {
    #[device]
    #[derive(Clone, Copy)]
    struct Volume {
        voxels: [u32; 1 << 20],
        scale: u32,
    }
    #[kernel]
    fn write(volumes: &mut Cells<Volume>) {
        volumes[1].scale = 3;
        volumes[1].voxels[5] += volumes[1].scale;
    }
    #[kernel]
    fn read(volumes: &[Volume], output: &mut Cells<u32>) {
        output[0] = volumes[1].voxels[5] * volumes[1].scale;
    }
    let device = open_device();
    let (mut volumes, mut output) = (device.zeroed(2).unwrap(), device.zeroed(1).unwrap());
    write::launch(&device, Grid::new(1, 1), &mut volumes).unwrap();
    read::launch(&device, Grid::new(1, 1), &volumes, &mut output).unwrap();
    assert_eq!(output.to_vec().unwrap(), [9]);
    assert_eq!(volumes.to_vec().unwrap()[1].voxels[4..6], [0, 3]);
}

#[test]
fn too_much_local_memory_is_an_error_that_names_the_kernel_and_the_size() {
    #[device]
    fn look_up(index: usize) -> u32 {
        let table = [1u32; 70_000];
        table[index]
    }
    #[kernel]
    fn nested(output: &mut Cells<u32>) {
        let table = [2u32; 70_000];
        output[0] = table[output.len()] + look_up(output.len());
    }
    #[kernel]
    fn unnamed(output: &mut Cells<u32>) {
        output[0] = [output[0]; 140_000][output.len()];
    }
    for (name, kernel) in [("nested", nested::kernel()), ("unnamed", unnamed::kernel())] {
        let error = open_device().prepare([kernel]).unwrap_err();
        assert!(matches!(error, Error::Unsupported { kernel, .. } if kernel == name), "{error}");
        assert!(error.to_string().contains("take 560000 bytes in each thread"), "{error}");
    }
}

#[test]
fn a_panic_in_default_is_an_error_of_prepare() {
    #[device]
    #[derive(Clone, Copy)]
    struct Seed(u32);
    impl Default for Seed {
        fn default() -> Self {
            panic!("no seed is set")
        }
    }
    #[kernel]
    fn store_seed(output: &mut Cells<u32>) {
        output[0] = Seed::default().0;
    }
    let error = open_device().prepare([store_seed::kernel()]).unwrap_err().to_string();
    assert!(
        error.contains("`store_seed`") && error.ends_with("Seed` panicked: no seed is set"),
        "{error}"
    );
}
