//! Memory and streams that come from cudarc or go to it.

use super::{add, add_slowly};
use gpu_algorithms::{Sum, inclusive_scan};
use gpu_runtime::Error;
use gpu_runtime::cudarc::driver::{CudaContext, DevicePtr};
use gpu_runtime::prelude::*;

#[test]
fn the_cpu_device_lends_nothing() {
    let values = Device::cpu().upload(&[1u32]).unwrap();
    assert!(matches!(values.lend(), Err(Error::WrongDevice(_))));
    assert!(matches!(values.into_cudarc(), Err(Error::WrongDevice(_))));
}

#[test]
#[ignore = "needs a GPU"]
fn poison_passes_through_another_library_and_through_its_slices() {
    let device = Device::cuda(0).unwrap();
    let stream = device.cuda_stream().unwrap();
    let short = device.zeroed(1).unwrap();
    let [mut failed, mut copied, mut derived, mut independent] =
        [(); 4].map(|()| device.zeroed(2).unwrap());
    add(&device, &short, &mut failed).unwrap();
    stream.memcpy_dtod(&failed.lend().unwrap(), &mut copied.lend_mut().unwrap()).unwrap();
    let mut slice = stream.alloc_zeros::<u32>(2).unwrap();
    add(&device, &failed, device.view_of_mut(&mut slice).unwrap()).unwrap();
    add(&device, device.view_of(&slice).unwrap(), &mut derived).unwrap();
    add(&device, device.zeroed(2).unwrap(), &mut independent).unwrap();
    assert_eq!(independent.to_vec().unwrap(), [0, 0]);
    assert!(copied.to_vec().is_err() && derived.to_vec().is_err());
}

/// The device is on the stream of the slices, on one that their context does not track, or on one
/// that it does.
#[test]
#[ignore = "needs a GPU"]
fn slices_convert_both_ways_in_order_and_with_no_copy() {
    let context = CudaContext::new(0).unwrap();
    let cudarc_stream = context.default_stream();
    for case in 0..3 {
        let device = match case {
            0 => Device::from_cudarc(cudarc_stream.clone()),
            1 => Device::cuda(0),
            _ => Device::from_cudarc(context.new_stream().unwrap()),
        }
        .unwrap();
        let (from, mut to) = (
            cudarc_stream.clone_htod(&[1u32, 2, 3, 4]).unwrap(),
            cudarc_stream.alloc_zeros(4).unwrap(),
        );
        let view = device.view_of(&from).unwrap();
        assert_eq!(view.view().address(), from.device_ptr(&cudarc_stream).0);
        let second = device.new_stream().unwrap();
        add_slowly(&second, &view, device.view_of_mut(&mut to.slice_mut(1..)).unwrap()).unwrap();
        assert_eq!(cudarc_stream.clone_dtoh(&to).unwrap(), [0, 1, 2, 3]);

        let mut buffer = inclusive_scan(&view, Sum).unwrap();
        add_slowly(&second, &view, &mut buffer).unwrap();
        assert_eq!(cudarc_stream.clone_dtoh(&buffer.lend().unwrap()).unwrap(), [2, 5, 9, 14]);
        cudarc_stream.memcpy_dtod(&from, &mut buffer.lend_mut().unwrap()).unwrap();
        add(&second, &view, &mut buffer).unwrap();

        let address = buffer.view().address();
        let slice = buffer.into_cudarc().unwrap();
        assert_eq!(cudarc_stream.clone_dtoh(&slice).unwrap(), [2, 4, 6, 8]);
        let adopted = device.adopt(slice).unwrap();
        assert_eq!(
            (adopted.view().address(), adopted.to_vec().unwrap()),
            (address, vec![2, 4, 6, 8])
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn another_stream_waits_for_a_librarys_work_on_lent_memory() {
    let device = Device::cuda(0).unwrap();
    let (stream, second) = (device.cuda_stream().unwrap(), device.new_stream().unwrap());
    let (mut values, fives) = (device.zeroed(1).unwrap(), stream.clone_htod(&[5u32]).unwrap());
    let mut total = second.zeroed(1).unwrap();
    add(&second, &values, &mut total).unwrap();
    let mut lent = values.lend_mut().unwrap();
    add_slowly(&device, device.zeroed(1).unwrap(), device.zeroed(1).unwrap()).unwrap();
    stream.memcpy_dtod(&fives, &mut lent).unwrap();
    add(&second, &values, &mut total).unwrap();
    assert_eq!(total.to_vec().unwrap(), [5]);
}

#[test]
#[ignore = "needs a GPU"]
fn unsound_sharing_is_rejected() {
    let device = Device::cuda(0).unwrap();
    let stream = device.cuda_stream().unwrap();
    assert!(Device::from_cudarc(stream.context().per_thread_stream()).is_err());
    assert!(device.unwritten::<[bool; 2]>(1).unwrap().lend().is_err());

    let (slice, mut total) = (stream.clone_htod(&[1u32]).unwrap(), device.zeroed(1).unwrap());
    assert!(matches!(Device::cpu().view_of(&slice), Err(Error::WrongDevice(_))));
    let borrowing = device.record(|| add(&device, device.view_of(&slice)?, &mut total));
    assert!(matches!(borrowing, Err(Error::Unrecordable(_))));
    let adopted = device.adopt(slice).unwrap();
    let (graph, ()) = device.record(|| add(&device, &adopted, &mut total)).unwrap();
    assert!(matches!(adopted.into_cudarc(), Err(Error::InvalidArgument(_))));
    graph.replay().unwrap();
    assert_eq!(total.to_vec().unwrap(), [1]);

    add(&device, device.zeroed(0).unwrap(), &mut total).unwrap();
    assert!(device.sync().is_err());
    assert!(matches!(total.lend(), Err(Error::Poisoned(_))));
}
