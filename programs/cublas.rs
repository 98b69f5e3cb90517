//! Adds a kernel and an algorithm to an application that uses cudarc and cuBLAS, without copying
//! data.
//!
//! It needs a GPU, and cuBLAS on the library path.

use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{self, CudaBlas, Gemm, GemmConfig};
use cudarc::driver::CudaContext;
use gpu_algorithms::{Sum, reduce_into};
use gpu_runtime::prelude::*;
use std::error::Error;

const SIDE: usize = 128;

#[kernel]
fn rectify(from: &[f32], to: &mut Cells<f32>) {
    for i in grid_stride(to.len()) {
        to[i] = from[i].max(0.0);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    // SAFETY: loading cuBLAS runs no code with requirements of its own.
    if Device::gpu_count()? == 0 || !unsafe { cublas::sys::is_culib_present() } {
        return Err("this example needs a GPU, and cuBLAS on the library path".into());
    }
    // The application's existing state. Small integers keep all sums exact.
    let stream = CudaContext::new(0)?.new_stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let values: Vec<_> = (0..SIDE * SIDE).map(|i| (i * i % 7) as f32 - 2.0).collect();
    let (weights, mut total) = (stream.clone_htod(&values)?, stream.alloc_zeros::<f32>(1)?);

    // Our kernel reads cudarc's slice, on the application's stream.
    let device = Device::from_cudarc(stream.clone())?;
    let [mut rectified, mut product] =
        [device.unwritten(values.len())?, device.unwritten(values.len())?];
    rectify::launch(
        &device,
        Grid::covering(values.len()),
        device.view_of(&weights)?,
        &mut rectified,
    )?;

    // cuBLAS reads one of our buffers and writes another.
    let n = SIDE as i32;
    let (transa, transb, alpha, beta) = (CUBLAS_OP_N, CUBLAS_OP_N, 1.0, 0.0);
    let square = GemmConfig { transa, transb, m: n, n, k: n, alpha, lda: n, ldb: n, beta, ldc: n };
    // SAFETY: all three matrices have `n` rows and columns.
    unsafe { blas.gemm(square, &weights, &rectified.lend()?, &mut product.lend_mut()?) }?;

    // Our algorithm writes cudarc's slice.
    reduce_into(&product, device.view_of_mut(&mut total)?, Sum)?;
    device.sync()?;
    let actual = stream.clone_dtoh(&total)?[0];

    // The matrices are column-major, so this is column `k` of one times row `k` of the other.
    let term = |k: usize| {
        let column: f32 = values[k * SIDE..][..SIDE].iter().sum();
        column * values[k..].iter().step_by(SIDE).map(|x| x.max(0.0)).sum::<f32>()
    };
    let expected: f32 = (0..SIDE).map(term).sum();
    if actual != expected {
        return Err(format!("the sum of the product is {actual}, expected {expected}").into());
    }
    println!("the product adds up to {actual}, as on the host");
    Ok(())
}
