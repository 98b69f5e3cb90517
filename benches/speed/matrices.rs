//! The workloads on matrices. The peer is PyTorch, or a textbook kernel where that has no such
//! call.

use crate::Result;
use crate::harness::{Bench, Measured};
use crate::items::Item;
use gpu_algorithms::{Axis, Matrix, Product, Size, Sum};

/// The peak `f32` rate without tensor cores: an H100's 67 TFLOP/s.
const OPERATIONS_PER_MILLISECOND: f64 = 67e9;

/// The product and sum along one axis. `compiles` puts the peer through `torch.compile`.
pub fn axis<T: Item>(bench: &Bench, size: Size, axis: Axis, compiles: bool) -> Result<Measured> {
    let (a, b) =
        (bench.generate_random::<T>(0, size.area())?, bench.generate_random::<T>(1, size.area())?);
    let (a, b) = (Matrix::row_major(&a, size)?, Matrix::row_major(&b, size)?);
    let (len, torch_axis) = if axis == Axis::Rows { (size.height, 1) } else { (size.width, 0) };
    let ours = bench
        .measure(bench.zeroed(len)?, |output| a.map_reduce_into(b, axis, Product, Sum, output))?;
    let peer = bench
        .torch_peer::<T>("product_sum", &[size.width, size.height, torch_axis, compiles.into()])?;
    let floor = bench.compute_read_floor(2 * size.area() * size_of::<T>())
        + (len * size_of::<T>()) as f64 * bench.compute_copy_floor(1 << 30) / f64::from(1 << 30);
    Ok(Measured::new(ours, peer, floor, 100.0 * T::TOLERANCE))
}

/// Returns our time and the peer's, each on its slower axis.
pub fn worse_axis(bench: &Bench, size: Size) -> Result<Measured> {
    let (a, b) = (
        axis::<f32>(bench, size, Axis::Rows, true)?,
        axis::<f32>(bench, size, Axis::Columns, true)?,
    );
    Ok(Measured {
        ours: a.ours.max(b.ours),
        peer: a.peer.max(b.peer),
        floor: a.floor.max(b.floor),
        agrees: a.agrees && b.agrees,
    })
}

pub fn transpose<T: Item>(bench: &Bench, size: Size) -> Result<Measured> {
    let values = bench.generate_random::<T>(0, size.area())?;
    let matrix = Matrix::row_major(&values, size)?;
    let ours = bench.measure(bench.zeroed(size.area())?, |output| matrix.transpose_into(output))?;
    let peer = bench.torch_peer::<T>("transpose", &[size.width, size.height])?;
    Ok(Measured::new(
        ours,
        peer,
        bench.compute_copy_floor(2 * size.area() * size_of::<T>()),
        T::TOLERANCE,
    ))
}

pub fn swap_and_transpose<T: Item>(bench: &Bench, side: usize) -> Result<Measured> {
    let (values, len) = (bench.generate_random::<T>(0, side * side)?, side * side);
    let matrix = Matrix::row_major(&values, Size::new(side, side))?;
    let ours =
        bench.measure(bench.zeroed(len)?, |output| matrix.swap_and_transpose_into(output))?;
    let output = bench.zeroed::<T>(len)?;
    let arguments = [values.address(), output.address(), side as u64];
    // SAFETY: these are the peer's arguments.
    let peer = unsafe { bench.cuda_peer("swap_and_transpose", &output, arguments) }?;
    Ok(Measured::new(ours, peer, bench.compute_copy_floor(2 * len * size_of::<T>()), T::TOLERANCE))
}

pub fn transpose_in_place<T: Item>(bench: &Bench, side: usize) -> Result<Measured> {
    let len = side * side;
    let ours = bench.measure(bench.generate_random::<T>(0, len)?, |matrix| {
        gpu_algorithms::transpose_in_place(matrix, side)
    })?;
    let matrix = bench.generate_random::<T>(0, len)?;
    // SAFETY: these are the peer's arguments.
    let peer =
        unsafe { bench.cuda_peer("transpose_in_place", &matrix, [matrix.address(), side as u64]) }?;
    Ok(Measured::new(ours, peer, bench.compute_copy_floor(2 * len * size_of::<T>()), T::TOLERANCE))
}

pub fn gemv<T: Item>(bench: &Bench, size: Size, is_column_major: bool) -> Result<Measured> {
    let (values, vector) =
        (bench.generate_random::<T>(0, size.area())?, bench.generate_random::<T>(1, size.width)?);
    let matrix = match is_column_major {
        true => Matrix::column_major(&values, size)?,
        false => Matrix::row_major(&values, size)?,
    };
    let ours = bench
        .measure(bench.zeroed(size.height)?, |output| matrix.times_vector_into(&vector, output))?;
    let peer = bench.torch_peer::<T>("gemv", &[size.width, size.height, is_column_major.into()])?;
    Ok(Measured::new(
        ours,
        peer,
        bench.compute_read_floor(size.area() * size_of::<T>()),
        100.0 * T::TOLERANCE,
    ))
}

/// A square matrix times a matrix of `columns` columns. The peer is cuBLAS only for `f32`: it uses
/// tensor cores for `f64`, and lacks the other types.
pub fn gemm<T: Item>(bench: &Bench, side: usize, columns: usize) -> Result<Measured> {
    let (square, size) = (Size::new(side, side), Size::new(columns, side));
    let (left, right) = (
        bench.generate_random::<T>(0, square.area())?,
        bench.generate_random::<T>(1, size.area())?,
    );
    let (a, b) = (Matrix::row_major(&left, square)?, Matrix::row_major(&right, size)?);
    let ours = bench.measure(bench.zeroed(size.area())?, |output| a.times_into(b, output))?;
    let peer = if T::NAME == "f32" {
        bench.torch_peer::<T>("gemm", &[side, columns])?
    } else {
        let output = bench.zeroed::<T>(size.area())?;
        let arguments =
            [left.address(), right.address(), output.address(), side as u64, columns as u64];
        // SAFETY: these are the peer's arguments.
        unsafe { bench.cuda_peer("product", &output, arguments) }?
    };
    let floor = bench
        .compute_copy_floor((square.area() + 2 * size.area()) * size_of::<T>())
        .max(2.0 * (square.area() * columns) as f64 / OPERATIONS_PER_MILLISECOND);
    Ok(Measured::new(ours, peer, floor, 100.0 * T::TOLERANCE))
}
