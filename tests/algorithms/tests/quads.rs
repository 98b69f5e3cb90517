//! The 2x2 update, compared with a sequential reference.

use gpu_algorithm_tests::{
    GuardedBuffer, Sample, create_rng, generate_random, select_by_device, upload_counted,
};
use gpu_algorithms::{Number, Quads, Size, add_quad};
use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};
use rand::prelude::*;
use std::cmp::Ordering;

fn add_on_host<T: Number>(
    grid: &mut [T],
    size: Size,
    channels: (usize, usize),
    [x, y]: [i32; 2],
    values: [T; 4],
) {
    for (corner, value) in (0..).zip(values) {
        let (x, y) = (i64::from(x) + corner % 2, i64::from(y) + corner / 2);
        if (0..size.width as i64).contains(&x) && (0..size.height as i64).contains(&y) {
            let cell = &mut grid[(y as usize * size.width + x as usize) * channels.1 + channels.0];
            *cell = cell.plus(value);
        }
    }
}

/// Returns four sets of points: uniform in and around the grid, in one window, on one cell, and on
/// a corner of the grid.
fn generate_distributions(rng: &mut StdRng, size: Size, count: usize) -> [Vec<[i32; 2]>; 4] {
    let (width, height) = (size.width as i32, size.height as i32);
    let mut distributions = [
        (-3, -3, width + 6, height + 6),
        (width / 3, 1, 60, 20),
        (width / 2, height / 2, 1, 1),
        (-2, height - 3, 5, 5),
    ]
    .map(|(x, y, x_range, y_range)| {
        (0..count)
            .map(|_| [x + rng.random_range(0..x_range), y + rng.random_range(0..y_range)])
            .collect::<Vec<_>>()
    });
    for (point, extreme) in distributions[0].iter_mut().zip([
        [i32::MIN, 0],
        [i32::MAX, 0],
        [0, i32::MAX],
        [-1, i32::MIN],
    ]) {
        *point = extreme;
    }
    distributions
}

fn list_cases(device: &Device) -> [(Size, usize); 7] {
    let large =
        select_by_device(device, (Size::new(70, 60), 9001), (Size::new(2000, 1200), 3_000_001));
    [
        (Size::new(5, 4), 0),
        (Size::new(1, 1), 70),
        (Size::new(0, 3), 5),
        (Size::new(9, 7), 33),
        (Size::new(41, 30), select_by_device(device, 300, 100_000)),
        select_by_device(device, (Size::new(300, 200), 9000), (Size::new(1500, 900), 600_000)),
        large,
    ]
}

/// The values are integers, so that a float sum does not depend on the order.
fn check_points<T: Sample + Number + From<u8>>()
where
    [T; 4]: Sample,
{
    #[kernel]
    fn add_each_quad<T: Number>(
        points: &[[i32; 2]],
        values: &[[T; 4]],
        grid: &mut Cells<T>,
        size: Size,
    ) {
        for i in grid_stride(points.len()) {
            add_quad(grid, size, points[i], values[i]);
        }
    }
    let (device, rng) = (open_device(), &mut create_rng());
    for (size, count) in list_cases(&device) {
        for (distribution, points) in
            generate_distributions(rng, size, count).into_iter().enumerate()
        {
            let values: Vec<_> =
                generate_random::<[u8; 4]>(rng, count).iter().map(|v| v.map(T::from)).collect();
            let mut expected: Vec<_> =
                generate_random::<u8>(rng, size.area()).into_iter().map(T::from).collect();
            let [mut grid, mut ordered, mut custom] =
                [(); 3].map(|()| GuardedBuffer::new(&device, rng, &expected));
            let (point_input, value_input) = (
                GuardedBuffer::new(&device, rng, &points),
                GuardedBuffer::new(&device, rng, &values),
            );
            Quads::new(&point_input, &value_input).unwrap().add_to(&mut grid, size).unwrap();
            Quads::new(&point_input, &value_input)
                .unwrap()
                .add_in_order_to(&mut ordered, size)
                .unwrap();
            points.iter().zip(values).for_each(|(&point, values)| {
                add_on_host(&mut expected, size, (0, 1), point, values)
            });
            grid.assert_contents(&expected, (size, count, distribution));
            ordered.assert_contents(&expected, (size, count, distribution));
            // `add_quad` merges nothing, so millions of threads on one narrow cell would take
            // seconds.
            if size_of::<T>() >= 4 || count <= 100_000 {
                add_each_quad::launch(
                    &device,
                    Grid::covering(count),
                    &point_input,
                    &value_input,
                    &mut custom,
                    size,
                )
                .unwrap();
                custom.assert_contents(&expected, (size, count, distribution));
            }
        }
    }
}

#[test]
fn updates_match_a_loop() {
    check_points::<i32>();
    check_points::<f64>();
}

#[test]
fn cells_that_share_a_word_lose_no_update() {
    check_points::<u8>();
    check_points::<i16>();
}

#[test]
fn a_function_computes_the_values() {
    let (device, rng) = (open_device(), &mut create_rng());
    let (size, step) = (Size::new(30, 20), 3u8);
    let function = device_fn!(move |i: usize, position: [i32; 2]| [
        i as u8,
        position[0] as u8,
        position[1] as u8,
        step
    ]);
    for points in generate_distributions(rng, size, 700) {
        let mut expected = generate_random(rng, size.area());
        let mut grid = GuardedBuffer::new(&device, rng, &expected);
        // The last point is beyond the count.
        Quads::computed(&upload_counted(&device, &points, 699), function)
            .add_to(&mut grid, size)
            .unwrap();
        (0..699).for_each(|i| {
            add_on_host(&mut expected, size, (0, 1), points[i], function.call((i, points[i])))
        });
        grid.assert_contents(&expected, "computed");
    }
}

#[test]
fn a_splat_distributes_each_channel_over_four_cells() {
    let (device, rng) = (open_device(), &mut create_rng());
    for ((size, count), channels) in list_cases(&device).into_iter().zip([1, 2, 1, 30, 1, 3]) {
        for corners in generate_distributions(rng, size, count / 2) {
            let mut points: Vec<_> = corners
                .iter()
                .map(|corner| corner.map(|c| c as f32 + rng.random::<f32>()))
                .collect();
            points.extend([[f32::NAN, 0.0], [0.5, f32::INFINITY], [-0.5, -0.5]]);
            let values = generate_random::<f32>(rng, points.len() * channels);
            let mut exact = vec![0.0; size.area() * channels];
            for (i, &value) in values
                .iter()
                .enumerate()
                .filter(|(i, _)| points[i / channels].iter().all(|c| c.is_finite()))
            {
                let [x, y] = points[i / channels].map(f64::from);
                let (right, down) = (x - x.floor(), y - y.floor());
                let weights = [
                    (1.0 - right) * (1.0 - down),
                    right * (1.0 - down),
                    (1.0 - right) * down,
                    right * down,
                ];
                add_on_host(
                    &mut exact,
                    size,
                    (i % channels, channels),
                    [x.floor() as i32, y.floor() as i32],
                    weights.map(|weight| weight * f64::from(value)),
                );
            }
            let (point_input, value_input, mut grid) = (
                device.upload(&points).unwrap(),
                device.upload(&values).unwrap(),
                device.zeroed(exact.len()).unwrap(),
            );
            Quads::bilinear(&point_input, &value_input, channels as u32)
                .unwrap()
                .add_to(&mut grid, size)
                .unwrap();
            for (sum, exact) in grid.to_vec().unwrap().into_iter().zip(exact) {
                assert!(
                    (f64::from(sum) - exact).abs() <= 1e-4 * exact + 1e-6,
                    "{sum} is not {exact} in {size:?}"
                );
            }
        }
    }
}

#[test]
fn mismatched_shapes_are_errors() {
    let device = open_device();
    let (points, values) = (device.zeroed(2).unwrap(), device.zeroed::<[f32; 4]>(2).unwrap());
    assert_eq!(
        Quads::new(&points, &values.slice(1..).unwrap()).err().unwrap().to_string(),
        "the values should have 2 elements, not 1"
    );
    let error = Quads::new(&points, &values)
        .unwrap()
        .add_to(device.zeroed(5).unwrap(), Size::new(2, 3))
        .unwrap_err();
    assert_eq!(error.to_string(), "the grid should have 6 elements, not 5");
}

#[test]
fn the_ordered_mode_is_bitwise_reproducible() {
    let (device, rng) = (open_device(), &mut create_rng());
    let (size, count) = (Size::new(9, 7), select_by_device(&device, 2000, 1_000_000));
    let points: Vec<_> = generate_random::<[f32; 2]>(rng, count)
        .iter()
        .map(|[x, y]| [10.0 * x - 1.0, 8.0 * y - 1.0])
        .collect();
    let (point_input, value_input) = (
        device.upload(&points).unwrap(),
        device.upload(&generate_random::<f32>(rng, 2 * count)).unwrap(),
    );
    let splat = Quads::bilinear(&point_input, &value_input, 2).unwrap();
    let [mut first, mut second, mut unordered] =
        [(); 3].map(|()| device.zeroed(2 * size.area()).unwrap());
    splat.add_in_order_to(&mut first, size).unwrap();
    splat.add_in_order_to(&mut second, size).unwrap();
    splat.add_to(&mut unordered, size).unwrap();
    let [first, second, unordered] = [first, second, unordered].map(|grid| grid.to_vec().unwrap());
    assert_eq!(first, second);
    assert!(first.iter().zip(unordered).all(|(a, b)| (a - b).abs() <= 1e-4 * b));
}

#[test]
fn counts_of_the_values_and_the_grid_are_checked() {
    let device = open_device();
    let points = device.upload(&[[0, 0]]).unwrap();
    let add_points = |value_count, cell_count| {
        let values = upload_counted(&device, &[[1i32, 2, 3, 4]; 2], value_count);
        let mut grid = upload_counted(&device, &[10; 5], cell_count);
        Quads::new(&points, &values)?.add_to(&mut grid, Size::new(2, 2))?;
        grid.to_vec()
    };
    assert_eq!(add_points(1, 4).unwrap(), [11, 12, 13, 14]);
    assert_eq!(expect_fault(add_points(0, 4)).message, "the values should have 1 elements, not 0");
    assert_eq!(expect_fault(add_points(1, 3)).message, "the grid should have 4 elements, not 3");
}

#[test]
fn the_window_of_a_128_byte_number_fits_shared_memory() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Vector([u64; 16]);

    #[device]
    impl PartialOrd for Vector {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            (*self == *other).then_some(Ordering::Equal)
        }
    }

    #[device]
    impl Number for Vector {
        const ZERO: Self = Self([0; 16]);
        const ONE: Self = Self([1; 16]);
        const SUM_IDENTITY: Self = Self::ZERO;
        const MIN_IDENTITY: Self = Self([u64::MAX; 16]);
        const MAX_IDENTITY: Self = Self::ZERO;
        const SUMS_EXACTLY: bool = true;

        fn plus(self, other: Self) -> Self {
            Self(std::array::from_fn(|i| self.0[i] + other.0[i]))
        }

        fn times(self, other: Self) -> Self {
            Self(std::array::from_fn(|i| self.0[i] * other.0[i]))
        }

        fn add_atomically(cells: &mut Cells<Self>, index: usize, value: Self) {
            for field in 0..16 {
                cells
                    .as_fields_mut::<u64>()
                    .atomic(16 * index + field)
                    .fetch_add(value.0[field], Relaxed);
            }
        }
    }

    let device = open_device();
    // From this many points on, blocks merge contended cells in a window.
    let point_count = 4096 * device.info().multiprocessors;
    let points: Vec<_> = (0..point_count as i32).map(|i| [i % 2 * 2, 0]).collect();
    let mut grid = device.zeroed(8).unwrap();
    let ones = device_fn!(|_index: usize, _position: [i32; 2]| [Vector::ONE; 4]);
    Quads::computed(&device.upload(&points).unwrap(), ones)
        .add_to(&mut grid, Size::new(4, 2))
        .unwrap();
    assert_eq!(grid.to_vec().unwrap(), [Vector([point_count as u64 / 2; 16]); 8]);
}
