//! What only a GPU has: PTX, fast math, launch bounds, and indices beyond 32 bits.

use crate::device;
use gpu_runtime::prelude::*;

#[test]
fn inline_ptx_agrees_with_its_cpu_body() {
    #[device]
    #[unsafe(cuda(
        r#"u32 picked;
        asm("prmt.b32 %0, %1, %2, ${SELECTOR};" : "=r"(picked) : "r"($low), "r"($high));
        return picked;"#
    ))]
    fn pick_bytes<const SELECTOR: usize>(low: u32, high: u32) -> u32 {
        let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
        u32::from_le_bytes([0, 4, 8, 12].map(|shift| bytes[SELECTOR >> shift & 7]))
    }

    #[kernel]
    fn interleave(words: &mut Cells<u32>) {
        let (low, high) = (words[0], words[1]);
        (words[0], words[1]) = (pick_bytes::<0x5140>(low, high), pick_bytes::<0x7362>(low, high));
    }

    let device = device();
    let mut words = device.upload(&[0x0302_0100, 0x1312_1110]).unwrap();
    interleave::launch(&device, Grid::new(1, 1), &mut words).unwrap();
    assert_eq!(words.to_vec().unwrap(), [0x1101_1000, 0x1303_1202]);
}

#[test]
fn fast_math_changes_its_own_kernel_alone() {
    #[device]
    fn compute(values: &mut Cells<f32>) {
        values[0] = values[0] * values[0] + values[1];
        values[1] = values[2] * values[3];
    }

    #[kernel(fast_math)]
    fn fast(values: &mut Cells<f32>) {
        compute(values);
    }

    #[kernel]
    fn exact(values: &mut Cells<f32>) {
        compute(values);
    }

    let (device, one) = (device(), Grid::new(1, 1));
    let inputs = [1.0 + 1.0 / 8192.0, -1.0 - 1.0 / 4096.0, 1e-40, 1.0];
    let [mut a, mut b] = [(); 2].map(|()| device.upload(&inputs).unwrap());
    fast::launch(&device, one, &mut a).unwrap();
    exact::launch(&device, one, &mut b).unwrap();
    let (as_rust, fused_and_flushed) = ([0.0, 1e-40], [1.0 / 8192.0 / 8192.0, 0.0]);
    assert_eq!(a.to_vec().unwrap()[..2], if device.is_gpu() { fused_and_flushed } else { as_rust });
    assert_eq!(b.to_vec().unwrap()[..2], as_rust);
}

#[test]
fn launch_bounds_reach_the_compiler_and_bind_the_launch() {
    #[kernel(max_threads = 64, min_blocks = 4)]
    fn bounded(sizes: &mut Cells<u32>) {
        if thread_idx().x == 0 {
            sizes[0] = block_dim().x;
        }
    }

    assert!(bounded::kernel().cuda_source().unwrap().contains("__launch_bounds__(64, 4)"));
    let device = device();
    let mut sizes = device.upload(&[0]).unwrap();
    bounded::launch(&device, Grid::new(1, 48), &mut sizes).unwrap();
    assert_eq!(sizes.to_vec().unwrap(), [48]);
    let error = bounded::launch(&device, Grid::new(1, 65), &mut sizes).unwrap_err().to_string();
    assert!(error.contains("64"), "{error}");
}

/// A GPU runs over 2^32 threads on as many bytes. That would take the CPU minutes, so it checks
/// the same kernel at a size that says nothing of 32 bits.
#[test]
fn thread_indices_and_lengths_are_not_cut_to_32_bits() {
    #[kernel]
    fn mark(bytes: &mut Cells<u8>, last: &mut Cells<usize>) {
        for i in grid_stride(bytes.len()) {
            bytes[i] = (i >> 32) as u8 + 1;
            if i + 1 == bytes.len() {
                (last[0], last[1]) = (i, usize::from(bytes[i]));
            }
        }
    }

    let device = device();
    let len = if device.is_gpu() { (1 << 32) + 1000 } else { 1000 };
    let (mut bytes, mut last) = (device.unwritten(len).unwrap(), device.upload(&[0; 2]).unwrap());
    mark::launch(&device, Grid::new(len.div_ceil(1024), 1024), &mut bytes, &mut last).unwrap();
    assert_eq!(last.to_vec().unwrap(), [len - 1, (len >> 32) + 1]);
}
