//! Strided accesses, windows and words.

use gpu_runtime::prelude::*;
use gpu_runtime::{from_words, word_of};
use gpu_test_support::{expect_fault, open_device};

#[kernel]
fn copy_strided(start: usize, count: u32, from: &[u16], to: &mut Cells<u16>) {
    from.as_cells().prefetch();
    to.store_strided(1, 2, 4, from.as_cells().load_strided::<4>(start, 3, count));
}

#[test]
fn a_strided_load_returns_zeros_after_its_count_and_checks_its_last_element() {
    let device = open_device();
    let (from, mut to) =
        (device.upload(&[1, 2, 3, 4, 5, 6, 7, 8]).unwrap(), device.upload(&[9; 8]).unwrap());
    copy_strided::launch(&device, Grid::new(1, 1), 1, 3, &from, &mut to).unwrap();
    assert_eq!(to.to_vec().unwrap(), [9, 2, 9, 5, 9, 8, 9, 0]);
    copy_strided::launch(&device, Grid::new(1, 1), 2, 3, &from, &mut to).unwrap();
    assert_eq!(
        expect_fault(to.to_vec()).message,
        "index out of bounds: the len is 8 but the index is 8"
    );
}

#[test]
fn strided_pixels_are_read_at_any_offset_in_a_word() {
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Row {
        tag: u8,
        pixels: [[u8; 4]; 3],
    }
    #[kernel]
    fn load_end_pixels(rows: &[Row], found: &mut Cells<[u8; 4]>) {
        let row = thread_idx().x as usize;
        let pixels = rows[row].pixels[..].as_cells().load_strided::<2>(0, 2, 2);
        found.store_strided(row, 4, 2, pixels);
    }
    let device = open_device();
    let pixel = |row: u8, column: u8| [row, column, 7, 10 * row + column];
    let rows = [0, 1, 2, 3].map(|tag| Row { tag, pixels: [0, 1, 2].map(|x| pixel(tag, x)) });
    let mut found = device.unwritten(8).unwrap();
    load_end_pixels::launch(&device, Grid::new(1, 4), device.upload(&rows).unwrap(), &mut found)
        .unwrap();
    assert_eq!(found.to_vec().unwrap(), Vec::from_iter((0..8).map(|i| pixel(i % 4, i / 4 * 2))));
}

/// Passes the elements through shared memory, so that both kinds of copy run.
#[kernel]
fn gather<T: Element>(warp: Warp, start: usize, stride: u32, from: &[T], to: &mut Cells<T>) {
    let (staged, count) = (shared![T; 70], to.len() as u32);
    warp.gather_async(staged, from.as_cells(), start, stride, count);
    commit_copies();
    wait_copies::<0>();
    warp.sync();
    warp.gather_async(to, staged, 0, 1, count);
}

#[test]
fn a_warp_of_any_size_gathers_elements_of_any_size() {
    fn check<T: Element + PartialEq + std::fmt::Debug>(element: fn(u8) -> T) {
        let (device, values) = (open_device(), Vec::from_iter((0..=255).map(element)));
        let from = device.upload(&values).unwrap();
        for (lane_count, stride, count) in
            [(32, 3, 70), (32, 0, 32), (5, 7, 11), (1, 2, 3), (32, 9, 0)]
        {
            let mut to = device.unwritten(count).unwrap();
            gather::launch(&device, Grid::new(1, lane_count), 4, stride, &from, &mut to).unwrap();
            let expected = (0..count).map(|i| values[4 + i * stride as usize]);
            assert_eq!(to.to_vec().unwrap(), Vec::from_iter(expected));
        }
    }
    check(|i| i);
    check(|i| [i, !i, i / 2]);
    check(|i| (i % 3 == 0, u64::from(i) << 40));
    check(|i| std::array::from_fn::<_, 11, _>(|k| u32::from(i) << k));
}

#[test]
fn a_gather_checks_its_last_element_and_its_target_length() {
    let device = open_device();
    let from = device.zeroed::<[u32; 3]>(80).unwrap();
    let get_fault_message = |start, stride, count| {
        let to = device.zeroed(count).unwrap();
        gather::launch(&device, Grid::new(1, 32), start, stride, &from, to).unwrap();
        expect_fault(device.sync()).message
    };
    assert_eq!(
        get_fault_message(2, 2, 40),
        "index out of bounds: the len is 80 but the index is 80"
    );
    assert!(get_fault_message(usize::MAX, 1, 2).ends_with(&format!("the index is {}", usize::MAX)));
    assert_eq!(
        get_fault_message(0, 1, 71),
        "range end index 71 out of range for slice of length 70"
    );
}

#[test]
fn a_window_stops_at_the_end() {
    #[kernel]
    fn fill_windows(cells: &mut Cells<u32>) {
        let window = cells.window_mut(3 * thread_idx().x as usize, 2);
        for i in 0..window.len() {
            window[i] = 10 * thread_idx().x + window.len() as u32;
        }
    }
    let device = open_device();
    let mut cells = device.zeroed(7).unwrap();
    fill_windows::launch(&device, Grid::new(1, 4), &mut cells).unwrap();
    assert_eq!(cells.to_vec().unwrap(), [2, 2, 0, 12, 12, 0, 21]);
}

#[test]
fn a_value_round_trips_through_words() {
    #[kernel]
    fn rebuild(value: [u16; 3], words: &mut Cells<u32>, rebuilt: &mut Cells<[u16; 3]>) {
        (words[0], words[1]) = (word_of(value, 0), word_of(value, 1));
        rebuilt[0] = from_words(|i| words[i]);
    }
    let device = open_device();
    let (mut words, mut rebuilt) = (device.zeroed(2).unwrap(), device.zeroed(1).unwrap());
    rebuild::launch(&device, Grid::new(1, 1), [1, 2, 3], &mut words, &mut rebuilt).unwrap();
    assert_eq!(
        (words.to_vec().unwrap(), rebuilt.to_vec().unwrap()),
        (vec![0x2_0001, 3], vec![[1, 2, 3]])
    );
}
