use gpu_runtime::Error;
use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut Cells<f32>) {
    for i in grid_stride(y.len()) {
        y[i] += a * x[i];
    }
}

#[test]
fn grid_stride_covers_each_index_once_in_any_grid() {
    let device = open_device();
    device.prepare([saxpy::kernel()]).unwrap();
    let x = device.upload(&(0..1000).map(|i| i as f32).collect::<Vec<_>>()).unwrap();
    for grid in [
        Grid::covering(1000),
        Grid::new(1, 1),
        Grid::new((2, 3), (5, 7)),
        Grid::new((2, 2, 3), (3, 2, 4)),
        Grid::blocks(9),
    ] {
        let mut y = device.zeroed(1000).unwrap();
        saxpy::launch(&device, grid, 2.0, &x, &mut y).unwrap();
        assert_eq!(
            y.to_vec().unwrap(),
            (0..1000).map(|i| 2.0 * i as f32).collect::<Vec<_>>(),
            "{grid:?}"
        );
    }
}

#[test]
fn threads_know_their_position_in_three_dimensions() {
    #[kernel]
    fn record(block: Block, positions: &mut Cells<[Dim3; 2]>) {
        let (index, grid) = (block_idx(), grid_dim());
        let first = ((index.z * grid.y + index.y) * grid.x + index.x) * block.size();
        positions[(first + block.rank()) as usize] = [index, thread_idx()];
    }
    let device = open_device();
    let mut positions = device.unwritten(24 * 30).unwrap();
    record::launch(&device, Grid::new((4, 3, 2), (5, 2, 3)), &mut positions).unwrap();
    let position = |rank: u32, width, height| Dim3 {
        x: rank % width,
        y: rank / width % height,
        z: rank / width / height,
    };
    let expected: Vec<_> =
        (0..24 * 30).map(|i| [position(i / 30, 4, 3), position(i % 30, 5, 2)]).collect();
    assert_eq!(positions.to_vec().unwrap(), expected);
}

#[test]
fn structs_and_enums_are_passed_as_arguments() {
    #[device]
    #[derive(Clone, Copy)]
    enum Mode {
        Keep,
        Scale { by: f64, then: Option<u8> },
    }

    #[device]
    #[derive(Clone, Copy)]
    struct Settings {
        flag: bool,
        mode: Mode,
        offsets: [i16; 3],
    }

    #[kernel]
    fn apply(small: u8, settings: Settings, out: &mut Cells<f64>) {
        let base =
            f64::from(settings.offsets[2]) + f64::from(small) + f64::from(u8::from(settings.flag));
        out[0] = match settings.mode {
            Mode::Keep => base,
            Mode::Scale { by, then } => base * by + f64::from(then.unwrap_or(0)),
        };
    }
    let device = open_device();
    let mut out = device.zeroed(1).unwrap();
    for (mode, expected) in [(Mode::Keep, -4.0), (Mode::Scale { by: 0.5, then: Some(9) }, 7.0)] {
        apply::launch(
            &device,
            Grid::new(1, 1),
            2,
            Settings { flag: true, mode, offsets: [1, 2, -7] },
            &mut out,
        )
        .unwrap();
        assert_eq!(out.to_vec().unwrap(), [expected]);
    }
}

#[test]
fn a_bad_grid_is_rejected_with_its_cause() {
    #[kernel(threads = (32, 8))]
    fn tiled() {}

    let device = open_device();
    let get_error_message = |outcome| match outcome {
        Err(error @ Error::BadGrid { .. }) => error.to_string(),
        other => panic!("{other:?}"),
    };
    assert_eq!(
        get_error_message(tiled::launch(&device, Grid::new(1, 256))),
        "cannot launch `tiled`: it is written for blocks of (32, 8, 1) threads, not (256, 1, 1); use `Grid::blocks`"
    );
    assert!(
        get_error_message(tiled::launch(&device, Grid::blocks((1, 70_000))))
            .ends_with("0 to 65535 blocks along y, not 70000")
    );
    assert!(
        get_error_message(tiled::launch(&device, Grid::blocks(-1)))
            .ends_with("not a negative number")
    );
    assert!(
        get_error_message(tiled::launch(&device, Grid::blocks(1).shared_bytes(1 << 20)))
            .contains("needs 1048576 bytes of shared memory")
    );

    let (x, mut y) = (device.zeroed(1).unwrap(), device.zeroed(1).unwrap());
    assert!(
        get_error_message(saxpy::launch(&device, Grid::new(1, (64, 32)), 1.0, &x, &mut y))
            .contains("1 to 1024 threads, not (64, 32, 1)")
    );
    assert!(
        get_error_message(saxpy::launch(&device, Grid::new(1, 0), 1.0, &x, &mut y))
            .contains("1 to 1024 threads")
    );

    saxpy::launch(&device, Grid::covering(0), 1.0, &x, &mut y).unwrap();
    tiled::launch(&device, Grid::blocks(2)).unwrap();
    device.sync().unwrap();
}

#[test]
fn a_declared_block_is_no_deeper_than_a_gpu_allows() {
    #[kernel(threads = (1, 1, 128))]
    fn deep() {}

    assert_eq!(
        deep::launch(&open_device(), Grid::blocks(1)).unwrap_err().to_string(),
        "cannot launch `deep`: there can be 0 to 64 threads in a block along z, not 128"
    );
}

#[test]
fn min_blocks_must_be_achievable_on_some_gpu() {
    #[kernel(threads = THREADS, min_blocks = BLOCKS)]
    fn bounded<const THREADS: u32, const BLOCKS: i64>() {}

    let device = open_device();
    device.prepare([bounded::kernel::<256, 8>(), bounded::kernel::<1, 32>()]).unwrap();
    for (kernel, max_blocks) in [
        (bounded::kernel::<256, -1>(), 8),
        (bounded::kernel::<256, 0>(), 8),
        (bounded::kernel::<256, 9>(), 8),
        (bounded::kernel::<256, { 1 << 32 }>(), 8),
        (bounded::kernel::<1, 33>(), 32),
    ] {
        let error = device.prepare([kernel]).unwrap_err().to_string();
        assert!(error.contains(&format!("`min_blocks` must be 1 to {max_blocks},")), "{error}");
    }
}

#[test]
fn the_source_reads_like_the_rust() {
    let source = saxpy::kernel().cuda_source().unwrap();
    assert!(source.contains("extern \"C\" __global__ void saxpy_kernel("), "{source}");
    assert!(source.contains(" = a * rs::at(x, i, site(8));"), "{source}");
}

#[test]
fn mutual_recursion_is_rejected_before_the_launch() {
    #[device]
    fn is_even(n: u32) -> bool {
        n == 0 || is_odd(n - 1)
    }

    #[device]
    fn is_odd(n: u32) -> bool {
        n != 0 && is_even(n - 1)
    }

    #[kernel]
    fn parity(n: u32) {
        assert!(is_even(n));
    }
    let error = parity::launch(&open_device(), Grid::new(1, 1), 2).unwrap_err().to_string();
    assert!(
        error.contains("cannot recurse, and `is_even` calls `is_odd` calls `is_even`"),
        "{error}"
    );
}
