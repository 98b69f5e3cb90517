//! The element-wise operations.

use gpu_algorithm_tests::{
    GuardedBuffer, Sample, create_rng, generate_random, select_by_device, upload_counted,
};
use gpu_algorithms::{extend, generate_into, map, map_into};
use gpu_runtime::prelude::*;
use gpu_test_support::{expect_fault, open_device};

fn check_elementwise<T: Sample>(device: &Device)
where
    [T; 2]: Sample,
{
    let rng = &mut create_rng();
    for len in [0, 1, 257, 2048, select_by_device(device, 5001, 3_000_001)] {
        let (values, old) = (generate_random::<T>(rng, len), generate_random::<[T; 2]>(rng, len));
        let mut output = GuardedBuffer::new(device, rng, &old);
        map_into(GuardedBuffer::new(device, rng, &values), &mut output, device_fn!(|x: T| [x, x]))
            .unwrap();
        output.assert_contents(&values.iter().map(|&x| [x, x]).collect::<Vec<_>>(), len);

        let [first, second] = <[T; 2]>::sample(rng);
        let pair = device_fn!(move |i: usize| if i.is_multiple_of(3) {
            [first, second]
        } else {
            [second, first]
        });
        generate_into(&mut output, pair).unwrap();
        output.assert_contents(&(0..len).map(|i| pair.call((i,))).collect::<Vec<_>>(), len);

        let mut list = device.counted(2 * len + 1).unwrap();
        for source in [&values, &[first][..], &values] {
            extend(&mut list, GuardedBuffer::new(device, rng, source)).unwrap();
        }
        assert_eq!(list.to_vec().unwrap(), [&values, &[first][..], &values].concat());
    }
}

#[test]
fn map_generate_and_extend_write_every_element() {
    let device = open_device();
    check_elementwise::<u8>(&device);
    check_elementwise::<f64>(&device);
    check_elementwise::<[u32; 3]>(&device);
}

#[test]
fn extend_beyond_the_capacity_leaves_the_list_unchanged() {
    let device = open_device();
    let mut list = upload_counted(&device, &[1, 2, 3, 4], 2);
    extend(&mut list, upload_counted(&device, &[5, 6, 7], 1)).unwrap();
    extend(&mut list, device.upload(&[8, 9]).unwrap()).unwrap();
    assert_eq!(
        expect_fault(list.to_vec()).message,
        "the list has a capacity of 4 elements, and 5 are needed"
    );
    assert_eq!(list.to_vec().unwrap(), [1, 2, 5]);
}

#[test]
fn map_gives_a_counted_result_for_a_counted_input() {
    let (device, double) = (open_device(), device_fn!(|x: i32| 2 * x));
    let input = upload_counted(&device, &[1, 2, 3], 2);
    let doubled: Counted<i32> = map(&input, double).unwrap();
    assert_eq!((doubled.to_vec().unwrap(), doubled.capacity()), (vec![2, 4], 3));
    let stream = device.new_stream().unwrap();
    let doubled: Counted<i32> = map(input.on(&stream).unwrap(), double).unwrap();
    assert_eq!(doubled.to_vec().unwrap(), [2, 4]);
    let doubled: Buffer<i32> = map(device.upload(&[5]).unwrap(), double).unwrap();
    assert_eq!(doubled.to_vec().unwrap(), [10]);
    let error = map(input.view(), double).unwrap_err();
    assert!(error.to_string().contains("pass the `Counted` itself"), "{error}");
}

#[test]
fn into_forms_set_the_count_of_their_output() {
    let (device, double) = (open_device(), device_fn!(|x: i32| 2 * x));
    let mut output = upload_counted(&device, &[7, 8, 9], 3);
    map_into(upload_counted(&device, &[1, 2, 3, 4, 5], 2), &mut output, double).unwrap();
    assert_eq!(output.to_vec().unwrap(), [2, 4]);
    map_into(device.upload(&[3]).unwrap(), &mut output, double).unwrap();
    assert_eq!(output.to_vec().unwrap(), [6]);
    // A count above the capacity is clamped to the capacity.
    map_into(upload_counted(&device, &[4, 5], 100), &mut output, double).unwrap();
    assert_eq!(output.to_vec().unwrap(), [8, 10]);
    map_into(device.zeroed(0).unwrap(), &mut output, double).unwrap();
    assert_eq!(output.count().unwrap(), 0);
    generate_into(&mut output, device_fn!(|i: usize| i as i32)).unwrap();
    assert_eq!(output.to_vec().unwrap(), [0, 1, 2]);
}

#[test]
fn an_output_must_fit_a_counted_input() {
    let (device, double) = (open_device(), device_fn!(|x: i32| 2 * x));
    let input = upload_counted(&device, &[1, 2, 3, 4], 2);
    for expected in [&[2, 4][..], &[2, 4, 0, 0]] {
        let mut output = device.zeroed(expected.len()).unwrap();
        map_into(&input, &mut output, double).unwrap();
        assert_eq!(output.to_vec().unwrap(), expected);
    }
    map_into(&input, device.zeroed(3).unwrap(), double).unwrap();
    assert_eq!(expect_fault(device.sync()).message, "the output should have 2 elements, not 3");

    let too_short = "the output has a capacity of 1 elements, and 2 are needed";
    map_into(&input, device.counted(1).unwrap(), double).unwrap();
    assert_eq!(expect_fault(device.sync()).message, too_short);
    let result = map_into(device.zeroed(2).unwrap(), device.counted(1).unwrap(), double);
    assert_eq!(result.unwrap_err().to_string(), too_short);
}

#[test]
fn a_graph_sets_the_count_on_each_replay() {
    let device = open_device();
    let mut input = upload_counted(&device, &[1, 2, 3], 1);
    let (graph, output) = device.record(|| map(&input, device_fn!(|x: i32| -x))).unwrap();
    input.parts_mut().1.copy_from_slice(&[2]).unwrap();
    graph.replay().unwrap();
    assert_eq!(output.to_vec().unwrap(), [-1, -2]);
}
