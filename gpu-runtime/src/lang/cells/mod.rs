//! Memory that several threads write.

mod flat;
mod unchecked;

use crate::describe::{DeviceType, Shape};
use crate::{Element, cpu, device};
use std::cell::UnsafeCell;
use std::marker::{PhantomData, PhantomPinned};
use std::ops::{self, Bound, Index, IndexMut, RangeBounds};
use std::panic::Location;
use std::slice::SliceIndex;

/// A slice of global or shared memory that other threads may write too.
///
/// In device code, `y[i]`, `y[i] = v` and `y[i].x += v` load and store by value, with the bounds
/// checked, and `&mut y[a..b]` is a subslice. No reference to an element exists, since another
/// thread could modify the element while it is borrowed. `&Cells<T>` is read-only.
// A reference to this has the memory's address and length, but covers no bytes. The markers keep
// rustc from assuming that the reference is unaliased.
#[repr(C)]
pub struct Cells<T> {
    marker: (PhantomData<*mut T>, PhantomPinned, UnsafeCell<()>),
    extent: [()],
}

impl<T> Cells<T> {
    /// # Safety
    ///
    /// `data` must point to `len` elements that stay allocated for `'a`. If anything writes
    /// through the result, they must lie in a region that only the current launch uses.
    pub(crate) unsafe fn from_raw<'a>(data: *mut T, len: usize) -> &'a mut Self {
        data.expose_provenance();
        // SAFETY: the reference covers no bytes, and needs no alignment.
        unsafe { &mut *(std::ptr::slice_from_raw_parts_mut(data.cast::<()>(), len) as *mut Self) }
    }

    pub(crate) fn data(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.extent.as_ptr().addr())
    }

    /// Returns a pointer to the element `index`. Panics if it is out of bounds.
    #[inline]
    #[track_caller]
    pub(crate) fn get_element_pointer(&self, index: usize) -> *mut T {
        let () = self.extent[index];
        self.data().wrapping_add(index)
    }

    #[track_caller]
    pub(super) fn get_subslice<'a>(&self, range: impl CellRange) -> &'a mut Self {
        let start = if let Bound::Included(&start) = range.start_bound() { start } else { 0 };
        let len = self.extent[range].len();
        // SAFETY: `range` was just checked against `self`; callers bound `'a` and the access.
        unsafe { Self::from_raw(self.data().wrapping_add(start), len) }
    }

    /// Returns a pointer to the `N` elements from `start`. Panics if they are out of bounds.
    #[track_caller]
    fn get_array_pointer<const N: usize>(&self, start: usize) -> *mut [T; N] {
        self.get_subslice(start..start.wrapping_add(N)).data().cast()
    }
}

/// Returns the largest GPU word size that divides the size of `T`.
const fn get_max_word_size<T>() -> usize {
    1 << (size_of::<T>() | 16).trailing_zeros()
}

/// Returns the word size of a vectorized access to the `T` at `pointer`.
pub(super) fn get_word_size_at<T>(pointer: *mut T) -> usize {
    if pointer.addr().is_multiple_of(get_max_word_size::<T>()) {
        get_max_word_size::<T>()
    } else {
        align_of::<T>()
    }
}

#[device]
impl<T: Element> Cells<T> {
    /// The number of elements.
    #[unsafe(intrinsic(builtin = Length))]
    pub fn len(&self) -> usize {
        self.extent.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value of an element, or `None` past the end.
    #[track_caller]
    pub fn get(&self, index: usize) -> Option<T> {
        if index < self.len() { Some(self[index]) } else { None }
    }

    /// The first `middle` elements, and the rest.
    #[track_caller]
    #[unsafe(cuda(
        "return rs::pair<$Return>(rs::range($self, 0, $middle, $site), rs::from($self, $middle, $site));"
    ))]
    #[unsafe(intrinsic(pure))]
    pub fn split_at_mut(&mut self, middle: usize) -> (&mut Self, &mut Self) {
        (self.get_subslice(..middle), self.get_subslice(middle..))
    }

    /// The address of the first element modulo `alignment`, a power of two up to 256. Buffers are
    /// aligned to 256 bytes, and shared memory to 16.
    #[unsafe(cuda("usize($self.item) & ($alignment - 1)"))]
    #[unsafe(intrinsic(pure))]
    pub fn misalignment(&self, alignment: usize) -> usize {
        self.data().addr() & alignment.wrapping_sub(1)
    }

    /// Loads `N` elements from `start`, with one bounds check, in words of up to 16 bytes if their
    /// alignment allows.
    #[track_caller]
    #[unsafe(cuda(
        "return rs::memory::load<${N}, false>(rs::range($self, $start, $start + ${N}, $site).item);"
    ))]
    pub fn load<const N: usize>(&self, start: usize) -> [T; N] {
        let pointer = self.get_array_pointer::<N>(start);
        // SAFETY: `get_array_pointer` checked that the elements lie inside `self`.
        unsafe { cpu::load_words(pointer, get_word_size_at(pointer)) }
    }

    /// Like [`load`](Self::load), as a streaming load: for memory that will not be read again soon.
    #[doc(alias = "load_streaming")]
    #[track_caller]
    #[unsafe(cuda(
        "return rs::memory::load<${N}, true>(rs::range($self, $start, $start + ${N}, $site).item);"
    ))]
    pub fn load_once<const N: usize>(&self, start: usize) -> [T; N] {
        self.load(start)
    }

    /// Writes `N` elements from `start` on, as [`load`](Self::load) reads them.
    #[track_caller]
    #[unsafe(cuda(
        "rs::memory::store<false>(rs::range($self, $start, $start + ${N}, $site).item, $values);"
    ))]
    pub fn store<const N: usize>(&mut self, start: usize, values: [T; N]) {
        let pointer = self.get_array_pointer::<N>(start);
        // SAFETY: `get_array_pointer` checked that the elements lie inside `self`.
        unsafe { cpu::store_words(pointer, values, get_word_size_at(pointer), Location::caller()) }
    }

    /// Like [`store`](Self::store), as a streaming store: for memory that will not be read soon.
    #[doc(alias = "store_streaming")]
    #[track_caller]
    #[unsafe(cuda(
        "rs::memory::store<true>(rs::range($self, $start, $start + ${N}, $site).item, $values);"
    ))]
    pub fn store_once<const N: usize>(&mut self, start: usize, values: [T; N]) {
        self.store(start, values);
    }
}

impl<T: DeviceType> DeviceType for Cells<T> {
    type Referent = PhantomData<Self>;

    fn shape() -> Shape {
        Shape::Cells(T::device_type())
    }
}

/// The ranges that select a subslice of [`Cells`].
#[diagnostic::on_unimplemented(
    message = "a cell cannot be borrowed, since other threads may write it",
    label = "this needs a reference to the element",
    note = "copy it out with `let mut x = cells[i];`, and store it back with `cells[i] = x;`"
)]
pub trait CellRange: SliceIndex<[()], Output = [()]> + RangeBounds<usize> {}

impl CellRange for ops::Range<usize> {}
impl CellRange for ops::RangeFrom<usize> {}
impl CellRange for ops::RangeFull {}
impl CellRange for ops::RangeInclusive<usize> {}
impl CellRange for ops::RangeTo<usize> {}
impl CellRange for ops::RangeToInclusive<usize> {}

impl<T, R: CellRange> Index<R> for Cells<T> {
    type Output = Self;

    #[track_caller]
    fn index(&self, range: R) -> &Self {
        self.get_subslice(range)
    }
}

impl<T, R: CellRange> IndexMut<R> for Cells<T> {
    #[track_caller]
    fn index_mut(&mut self, range: R) -> &mut Self {
        self.get_subslice(range)
    }
}

/// Converts a slice to `&Cells<T>`.
pub trait Readable<T> {
    /// The same memory, for the vectorized loads and the copies of [`Cells`].
    fn as_cells(&self) -> &Cells<T>;
}

impl<T: Element> Readable<T> for [T] {
    fn as_cells(&self) -> &Cells<T> {
        // SAFETY: the result borrows `self`, and nothing writes through `&Cells`.
        unsafe { Cells::from_raw(self.as_ptr().cast_mut(), self.len()) }
    }
}
