use gpu_runtime::Error;
use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

#[kernel]
fn add(from: &[u16], to: &mut Cells<u16>) {
    for i in grid_stride(from.len()) {
        to[i] += from[i];
    }
}

#[test]
fn subviews_of_a_buffer_are_arguments() {
    let device = open_device();
    let mut values = device.upload(&[1, 2, 3, 40, 50, 60, 70]).unwrap();
    let (front, mut back) = values.split_at_mut(3).unwrap();
    add::launch(
        &device,
        Grid::covering(2),
        front.slice(1..).unwrap(),
        back.slice_mut(1..=2).unwrap(),
    )
    .unwrap();
    assert_eq!(values.to_vec().unwrap(), [1, 2, 3, 40, 52, 63, 70]);

    values.slice_mut(..2).unwrap().copy_from_slice(&[8, 9]).unwrap();
    values.slice_mut(3..5).unwrap().fill_zero().unwrap();
    values.slice_mut(6..).unwrap().copy_from(device.upload(&[5]).unwrap()).unwrap();
    assert_eq!(values.to_vec().unwrap(), [8, 9, 3, 0, 0, 63, 5]);
    assert_eq!(values.slice(7..).unwrap().to_vec().unwrap(), []);
}

#[test]
fn bad_sizes_are_errors() {
    let device = open_device();
    let mut values = device.zeroed::<u32>(4).unwrap();
    assert_eq!(
        values.slice(2..9).err().unwrap().to_string(),
        "the range 2..9 does not fit a buffer of length 4"
    );
    assert!(values.slice(..=usize::MAX).is_err());
    assert_eq!(
        values.copy_from_slice(&[1]).unwrap_err().to_string(),
        "cannot copy 1 elements into a buffer of length 4"
    );
    for len in [1 << 50, usize::MAX] {
        assert!(matches!(device.zeroed::<u64>(len), Err(Error::OutOfMemory { .. })));
    }
    assert_eq!(values.to_vec().unwrap(), [0; 4]);
}

#[test]
fn a_length_on_the_device_bounds_the_kernel() {
    let device = open_device();
    let counted =
        Counted::new(device.upload(&[1, 2, 3, 4]).unwrap(), device.upload(&[3]).unwrap()).unwrap();
    let mut totals = device.zeroed(4).unwrap();
    add::launch(&device, Grid::covering(counted.capacity()), &counted, &mut totals).unwrap();
    assert_eq!(
        (counted.to_vec().unwrap(), totals.to_vec().unwrap()),
        (vec![1, 2, 3], vec![1, 2, 3, 0])
    );
}

#[test]
fn a_store_writes_only_the_field_that_it_names() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Particle {
        alive: bool,
        position: [f64; 2],
        id: u16,
    }

    #[kernel]
    fn step(particles: &mut Cells<Particle>) {
        let i = block_idx().x as usize;
        match thread_idx().x {
            0 => particles[i].alive = !particles[i].alive,
            1 => particles[i].id += 1,
            axis => {
                particles[i].position[axis as usize - 2] +=
                    particles[i].position[axis as usize - 2].sqrt()
            }
        }
    }
    let device = open_device();
    let mut particles =
        device.upload(&[Particle { alive: false, position: [4.0, 9.0], id: 7 }; 2]).unwrap();
    step::launch(&device, Grid::new(2, 4), &mut particles).unwrap();
    assert_eq!(
        particles.to_vec().unwrap(),
        [Particle { alive: true, position: [6.0, 12.0], id: 8 }; 2]
    );
}

#[test]
fn a_wide_load_of_narrow_elements_starts_at_any_byte() {
    #[kernel]
    fn load_windows<T: Element>(from: &[T], to: &mut Cells<[T; 12]>) {
        let start = thread_idx().x as usize;
        to[start] = from.as_cells().load(start);
    }
    fn check<T: Element + From<u8> + PartialEq + std::fmt::Debug>() {
        let (device, values) = (open_device(), Vec::from_iter((200..231).map(T::from)));
        let mut to = device.unwritten(20).unwrap();
        load_windows::launch(&device, Grid::new(1, 20), device.upload(&values).unwrap(), &mut to)
            .unwrap();
        assert_eq!(to.to_vec().unwrap(), Vec::from_iter(values.array_windows().copied()));
    }
    check::<u8>();
    check::<u16>();
}

#[test]
fn wide_loads_and_stores_take_any_alignment() {
    #[kernel]
    fn swap_halves<T: Element>(from: &[T], to: &mut Cells<T>) {
        for i in grid_stride(from.len() / 8) {
            to.store(8 * i, from.as_cells().load_once::<4>(8 * i + 4));
            to.store_once(8 * i + 4, from.as_cells().load::<4>(8 * i));
        }
    }

    fn check<T: Element + PartialEq + std::fmt::Debug>(make: impl Fn(u8) -> T) {
        let device = open_device();
        let values: Vec<_> = (0..40).map(make).collect();
        let from = device.upload(&values).unwrap();
        for (source, target) in [(0, 0), (1, 0), (4, 3)] {
            let mut to = device.zeroed(40).unwrap();
            swap_halves::launch(
                &device,
                Grid::covering(4),
                from.slice(source..source + 32).unwrap(),
                to.slice_mut(target..).unwrap(),
            )
            .unwrap();
            assert_eq!(
                to.to_vec().unwrap()[target..][..32],
                (0..32).map(|i| values[source + (i ^ 4)]).collect::<Vec<_>>()
            );
        }
    }
    check(|i| i);
    check(f32::from);
    check(|i| [u32::from(i), 1, 2]);
}

#[test]
fn a_buffer_of_arrays_can_be_flattened() {
    #[kernel]
    fn add_amounts(amounts: &[u32], rows: &mut Cells<[u32; 3]>) {
        let cells = rows.as_flattened_mut();
        for i in grid_stride(cells.len()) {
            cells.atomic(i).fetch_add(amounts[i], Relaxed);
        }
    }
    let device = open_device();
    let (amounts, mut rows) =
        (device.upload(&[[1, 2], [3, 4], [5, 6]]).unwrap(), device.zeroed(2).unwrap());
    rows.as_flattened_mut().slice_mut(2..4).unwrap().copy_from_slice(&[10, 20]).unwrap();
    add_amounts::launch(&device, Grid::new(1, 4), amounts.as_flattened(), &mut rows).unwrap();
    assert_eq!(rows.to_vec().unwrap(), [[1, 2, 13], [24, 5, 6]]);
}
