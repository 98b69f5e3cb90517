//! Downloads of uninitialized memory on the CPU device.

use gpu_runtime::prelude::*;
use gpu_runtime::{CpuOptions, Error, Result};

fn uninitialized_at<T>(index: usize) -> Result<T> {
    Err(Error::Uninitialized { index })
}

/// Returns 100 elements, of which all but 70..72 are 1.
fn create_buffer_with_gap(device: &Device) -> Result<Buffer<u16>> {
    let mut buffer = device.unwritten(100)?;
    buffer.slice_mut(..70)?.copy_from_slice(&[1; 70])?;
    buffer.slice_mut(72..)?.copy_from_slice(&[1; 28])?;
    Ok(buffer)
}

#[test]
fn to_vec_names_the_first_uninitialized_index_of_the_view() -> Result<()> {
    let buffer = create_buffer_with_gap(&Device::cpu())?;
    let message = buffer.to_vec().unwrap_err().to_string();
    assert!(message.starts_with("element 70 of the downloaded memory is uninitialized"));
    assert_eq!(buffer.slice(60..)?.to_vec(), uninitialized_at(10));
    assert_eq!(buffer.slice(..70)?.to_vec()?, [1; 70]);
    assert_eq!(buffer.slice(72..)?.to_vec()?, [1; 28]);
    Ok(())
}

#[test]
fn reused_pool_memory_is_uninitialized() -> Result<()> {
    let device = Device::cpu();
    let dropped_address = device.upload(&[9u16; 100])?.view().address();
    let buffer = create_buffer_with_gap(&device)?;
    assert_eq!(buffer.view().address(), dropped_address);
    assert_eq!(buffer.to_vec(), uninitialized_at(70));
    Ok(())
}

#[test]
fn a_copy_propagates_initialization_within_and_between_devices() -> Result<()> {
    let device = Device::cpu();
    for target_device in [device.clone(), Device::cpu()] {
        let mut target = target_device.zeroed(200)?;
        target.slice_mut(5..105)?.copy_from(create_buffer_with_gap(&device)?)?;
        assert_eq!(target.to_vec(), uninitialized_at(75));
        target.slice_mut(75..77)?.fill_zero()?;
        assert_eq!(target.to_vec()?.iter().sum::<u16>(), 98);
    }
    Ok(())
}

#[test]
fn a_pinned_download_fails_at_the_wait_until_it_is_replaced() -> Result<()> {
    let device = Device::cpu();
    let (buffer, mut pinned) = (create_buffer_with_gap(&device)?, device.pinned(110)?);
    buffer.download_to(&mut pinned, 10)?;
    assert_eq!(pinned.wait(), uninitialized_at(80));
    buffer.slice(..2)?.download_to(&mut pinned, 80)?;
    assert_eq!(pinned.wait()?.iter().sum::<u16>(), 100);
    Ok(())
}

#[test]
fn a_counted_is_read_up_to_its_count() -> Result<()> {
    let device = Device::cpu();
    let download = |count| Counted::new(create_buffer_with_gap(&device)?, count)?.to_vec();
    assert_eq!(download(device.upload(&[70])?)?, [1; 70]);
    assert_eq!(download(device.upload(&[71])?), uninitialized_at(70));
    assert_eq!(download(device.unwritten(1)?), uninitialized_at(0));
    Ok(())
}

#[test]
fn padding_may_stay_uninitialized_but_no_field() -> Result<()> {
    #[kernel]
    fn write_fields(pairs: &mut Cells<(u8, u64)>) {
        (pairs[0].0, pairs[0].1) = (1, 2);
        pairs[1].1 = 3;
    }
    let device = Device::cpu();
    let mut pairs = device.unwritten(2)?;
    write_fields::launch(&device, Grid::new(1, 1), &mut pairs)?;
    assert_eq!(pairs.slice(..1)?.to_vec()?, [(1, 2)]);
    assert_eq!(pairs.to_vec(), uninitialized_at(1));
    Ok(())
}

#[test]
fn with_checks_off_the_download_succeeds() -> Result<()> {
    let device = Device::cpu_with(CpuOptions::default().checks(false));
    assert_eq!(create_buffer_with_gap(&device)?.to_vec()?[..70], [1; 70]);
    Ok(())
}
