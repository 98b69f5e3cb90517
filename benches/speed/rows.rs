//! The reference workloads. Each has a minimum ratio of the peer's time to ours, below which it is
//! marked as too slow.

use crate::Result;
use crate::compactions::{columns, compact};
use crate::harness::{Bench, Measured};
use crate::matrices::{gemm, gemv, transpose, worse_axis};
use crate::patches::PatchWorkload;
use crate::quads::{Distribution, listed};
use crate::scattering::{Scatter, scatter, scatter_f16};
use crate::shifts::shift;
use crate::streaming::{custom_kernel, launch, scan, sort, sum};
use gpu_algorithms::Method::Binned;
use gpu_algorithms::Size;

pub type Row = (&'static str, f64, fn(&Bench) -> Result<Measured>);

const N: usize = 1 << 28;
const SQUARE: Size = Size::new(1 << 14, 1 << 14);

pub const ROWS: &[Row] = &[
    ("patches-uniform", 2.3, |b| PatchWorkload::REFERENCE.sum::<f32>(b, Binned)),
    ("patches-product", 2.3, |b| PatchWorkload::REFERENCE.product(b)),
    ("patches-100", 1.6, |b| {
        PatchWorkload { used: 100, ..PatchWorkload::REFERENCE }.sum::<f32>(b, Binned)
    }),
    ("patches-1", 1.3, |b| {
        PatchWorkload { used: 1, ..PatchWorkload::REFERENCE }.sum::<f32>(b, Binned)
    }),
    ("shift-34", 1.55, |b| shift::<i32>(b, Size::new(34, N / 34), 1)),
    ("shift-16384", 1.25, |b| shift::<i32>(b, SQUARE, 1)),
    ("shift-huge", 1.55, |b| shift::<i32>(b, Size::new(1 << 24, N >> 24), 1)),
    ("compact-5", 1.1, |b| compact::<f32>(b, N, 0.05)),
    ("compact-50", 1.05, |b| compact::<f32>(b, N, 0.5)),
    ("compact-95", 1.05, |b| compact::<f32>(b, N, 0.95)),
    ("compact-small", 1.3, |b| compact::<f32>(b, 1 << 14, 0.5)),
    ("compact-bytes", 1.3, |b| compact::<u8>(b, N, 0.5)),
    ("compact-columns", 1.5, |b| columns::<f32>(b, N / 4)),
    ("quads-uniform", 2.2, |b| listed::<f32>(b, N / 4, Distribution::UNIFORM)),
    ("quads-windows", 2.2, |b| listed::<f32>(b, N / 4, Distribution::WINDOWS)),
    ("quads-hot", 4.0, |b| listed::<f32>(b, N / 4, Distribution::HOT)),
    ("axis-tall", 0.98, |b| worse_axis(b, Size::new(16, 1 << 24))),
    ("axis-square", 0.98, |b| worse_axis(b, SQUARE)),
    ("axis-wide", 0.98, |b| worse_axis(b, Size::new(1 << 24, 16))),
    ("scatter-few", 5.0, |b| scatter::<f32>(b, N / 4, 1 << 10, Scatter::Sum)),
    ("scatter-many", 2.0, |b| scatter::<f32>(b, N / 4, 1 << 20, Scatter::Max)),
    ("scatter-reproducible", 4.0, |b| scatter::<f32>(b, N / 4, 1 << 20, Scatter::OrderedSum)),
    ("scatter-f16", 5.0, |b| scatter_f16(b, N / 4, 1 << 11)),
    ("sum", 0.98, |b| sum::<f32>(b, N)),
    ("scan", 1.0, |b| scan::<i32>(b, N)),
    ("sort", 0.8, |b| sort::<u32>(b, N)),
    ("transpose", 2.6, |b| transpose::<f32>(b, SQUARE)),
    ("gemv", 0.98, |b| gemv::<f32>(b, SQUARE, false)),
    ("sgemm", 0.8, |b| gemm::<f32>(b, 4096, 4096)),
    ("saxpy", 0.87, |b| custom_kernel(b, N)),
    ("launch", 0.93, launch),
];
