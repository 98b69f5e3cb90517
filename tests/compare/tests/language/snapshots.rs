//! The IR and the CUDA of a few kernels, kept for review. `SNAPSHOTS=overwrite` records new ones.

use gpu_runtime::Kernel;
use gpu_runtime::prelude::*;

#[track_caller]
fn assert_matches_snapshot(file_name: &str, actual: &str, expected: &str) {
    if std::env::var_os("SNAPSHOTS").is_some_and(|mode| mode == "overwrite") {
        return std::fs::write(format!("tests/language/snapshots/{file_name}"), actual).unwrap();
    }
    assert!(actual == expected, "`{file_name}` is now:\n{actual}");
}

/// The CUDA after the prelude, without line numbers.
fn format_cuda(kernel: Kernel) -> String {
    let source = kernel.cuda_source().unwrap();
    let mut parts = source[source.find("namespace program").unwrap()..].split("site(");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| text + "site(LINE" + &part[part.find(')').unwrap()..])
}

// Only a debug build checks for overflow, so these do no arithmetic that could.
macro_rules! snapshots {
    ($($kernel:ident)*) => {
        #[test]
        fn the_ir_matches_its_snapshot() {
            $(snapshots!(@check $kernel ".ir", $kernel::kernel().format_ir().unwrap());)*
        }

        #[test]
        fn the_cuda_matches_its_snapshot() {
            $(snapshots!(@check $kernel ".cu", format_cuda($kernel::kernel()));)*
            crate::device().prepare([$($kernel::kernel()),*]).unwrap();
        }
    };
    (@check $kernel:ident $extension:literal, $actual:expr) => {
        let expected = include_str!(concat!("snapshots/", stringify!($kernel), $extension));
        assert_matches_snapshot(concat!(stringify!($kernel), $extension), &$actual, expected);
    };
}

snapshots!(scale saxpy areas block_maximum);

// docs/architecture.md follows this one.
#[kernel]
fn scale(factor: f32, y: &mut Cells<f32>) {
    let i = thread_idx().x as usize;
    y[i] = y[i].max(0.0) * factor;
}

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut Cells<f32>) {
    for i in grid_stride(y.len()) {
        y[i] += a * x[i];
    }
}

#[device]
enum Shape {
    Circle(f32),
    Rectangle { width: f32, height: f32 },
}

#[device]
impl Shape {
    fn parse([width, height]: [f32; 2]) -> Option<Self> {
        match height {
            0.0 => Some(Self::Circle(width)),
            _ if width < 0.0 => None,
            _ => Some(Self::Rectangle { width, height }),
        }
    }

    fn area(&self) -> f32 {
        match *self {
            Self::Circle(radius) => std::f32::consts::PI * radius * radius,
            Self::Rectangle { width, height } => width * height,
        }
    }
}

#[kernel]
fn areas(sizes: &[[f32; 2]], out: &mut Cells<f32>) {
    for i in grid_stride(sizes.len()) {
        let Some(shape) = Shape::parse(sizes[i]) else { continue };
        out[i] = shape.area();
    }
}

#[kernel(threads = 256)]
fn block_maximum(block: Block, values: &[f32], maxima: &mut Cells<f32>) {
    let (tile, rank) = (shared![f32; 256], thread_idx().x as usize);
    tile[rank] = grid_stride(values.len()).map(|i| values[i]).fold(f32::MIN, f32::max);
    let mut half = 128;
    while half > 0 {
        block.sync();
        if rank < half {
            tile[rank] = tile[rank].max(tile[rank | half]);
        }
        half /= 2;
    }
    if rank == 0 {
        maxima[block_idx().x as usize] = tile[0];
    }
}
