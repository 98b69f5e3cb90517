//! Element-wise operations: `generate`, `map` and `extend`.

use crate::lengths::{allocate_output, prepare_output, prepare_output_like};
use crate::{access, sizing};
use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn, Kernel, Result};

const THREADS: usize = 256;
/// Maximum number of elements that a thread has in flight.
const ITEMS: usize = 8;

/// Returns a buffer of `element(i)` for each `i` in `0..len`.
///
/// ```
/// use gpu_algorithms::{generate, map};
/// use gpu_runtime::prelude::*;
///
/// let squares = generate(&Device::open()?, 4, device_fn!(|i: usize| i * i))?;
/// let halves = map(&squares, device_fn!(|x: usize| x as f32 / 2.0))?;
/// assert_eq!(halves.to_vec()?, [0.0, 0.5, 2.0, 4.5]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub fn generate<T: Element>(
    device: &Device,
    len: usize,
    element: DeviceFn<(usize,), T, impl Closure<(usize,), T>>,
) -> Result<Buffer<T>> {
    let mut output = device.unwritten(len)?;
    generate_into(&mut output, element).map(|()| output)
}

/// [`generate()`] into `output`. A [`Counted`] is filled to its capacity.
pub fn generate_into<T: Element>(
    mut output: impl Output<T>,
    element: DeviceFn<(usize,), T, impl Closure<(usize,), T>>,
) -> Result<()> {
    let (device, len) = (&output.device().clone(), output.view().len());
    let output = prepare_output(device, output.view_mut(), len)?;
    generate_tiles::launch(device, Grid::blocks(len.div_ceil(tile_len::<T>())), element, output)
}

/// Returns `function(x)` for each `x` of `input`: a [`Counted`] if `input` is one, and otherwise a
/// [`Buffer`].
pub fn map<T: Element, U: Element, I: Input<T>>(
    input: I,
    function: DeviceFn<(T,), U, impl Closure<(T,), U>>,
) -> Result<I::Owned<U>> {
    let mut output = allocate_output(&input)?;
    map_into(input, &mut output, function).map(|()| output)
}

/// [`map()`] into an `output` as long as `input`, or into a [`Counted`], whose count it sets.
pub fn map_into<T: Element, U: Element>(
    input: impl Input<T>,
    mut output: impl Output<U>,
    function: DeviceFn<(T,), U, impl Closure<(T,), U>>,
) -> Result<()> {
    let (length, output) = prepare_output_like(input.view(), output.view_mut())?;
    let grid = Grid::blocks(input.view().len().div_ceil(tile_len::<T>()));
    map_tiles::launch(input.device(), grid, length.limit(input.view())?, function, output)
}

pub(crate) fn get_map_kernel<T: Element, U: Element, C: Closure<(T,), U>>(
    _: DeviceFn<(T,), U, C>,
) -> Kernel {
    map_tiles::kernel::<T, U, C>()
}

/// Appends `source` to `list`. If the capacity of `list` is too small, it is left unchanged, and
/// the error gives the count needed.
///
/// ```
/// use gpu_algorithms::extend;
/// use gpu_runtime::prelude::*;
///
/// let device = Device::open()?;
/// let mut list = device.counted(10)?;
/// extend(&mut list, device.upload(&[1, 2])?)?;
/// extend(&mut list, device.upload(&[3])?)?;
/// assert_eq!(list.to_vec()?, [1, 2, 3]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub fn extend<T: Element>(list: &mut Counted<T>, source: impl Input<T>) -> Result<()> {
    let (device, capacity) = (list.device().clone(), list.capacity());
    let (items, count) = list.parts_mut();
    let grid = Grid::blocks(source.view().len().div_ceil(tile_len::<T>()));
    append_tiles::launch(&device, grid, &source, &count, items)?;
    increase_count::launch(&device, Grid::new(1, 1), &source, capacity, count)
}

const fn tile_len<T>() -> usize {
    THREADS * sizing::count_items_fitting::<T>(32, ITEMS)
}

/// Returns the index of this thread's first element among `len`, and its element count.
#[device]
fn get_thread_range<T: Element>(len: usize) -> (usize, u32) {
    let first = block_idx().x as usize * const { tile_len::<T>() } + thread_idx().x as usize;
    let max_count = const { tile_len::<T>() / THREADS };
    (first, len.saturating_sub(first).div_ceil(THREADS).min(max_count) as u32)
}

/// Writes `function(x)` to `output` for this thread's elements of `input`. All loads precede the
/// first store.
#[device]
fn map_thread_items<T: Element, U: Element>(
    input: &[T],
    output: &mut Cells<U>,
    function: impl Fn(T) -> U,
) {
    let (first, count) = get_thread_range::<T>(input.len());
    let loaded = input.as_cells().load_strided::<ITEMS>(first, THREADS as u32, count);
    #[unroll]
    for item in 0..const { tile_len::<T>() / THREADS } {
        if item < count as usize {
            access::store_element(output, first + item * THREADS, function(loaded[item]));
        }
    }
}

#[kernel(threads = THREADS)]
fn generate_tiles<T: Element, C: Closure<(usize,), T>>(
    element: DeviceFn<(usize,), T, C>,
    output: &mut Cells<T>,
) {
    let (first, count) = get_thread_range::<T>(output.len());
    for item in 0..count as usize {
        let index = first + item * THREADS;
        access::store_element(output, index, element.call((index,)));
    }
}

#[kernel(threads = THREADS)]
fn map_tiles<T: Element, U: Element, C: Closure<(T,), U>>(
    input: &[T],
    function: DeviceFn<(T,), U, C>,
    output: &mut Cells<U>,
) {
    map_thread_items(input, output, |x| function.call((x,)));
}

#[kernel(threads = THREADS)]
fn append_tiles<T: Element>(source: &[T], count: &[usize], items: &mut Cells<T>) {
    let start = count[0].min(items.len());
    if source.len() <= items.len() - start {
        map_thread_items(source, &mut items[start..], |x| x);
    }
}

#[kernel]
fn increase_count<T: Element>(source: &[T], capacity: usize, count: &mut Cells<usize>) {
    let needed = count[0].min(capacity) + source.len();
    if needed <= capacity {
        count[0] = needed;
    } else {
        reject!("the list has a capacity of {capacity} elements, and {needed} are needed");
    }
}
