//! Memory that the threads of one block share.

use crate::describe::{PhantomData, Slot, get_type_id, never_run};
use crate::{Cells, Element, cpu, device};

/// `shared![T; N]` returns `&mut Cells<T>` of length `N`: the same memory in every thread of a
/// block, and a separate allocation for each call site of the macro.
///
/// `N` is a constant, and may use generic parameters. The memory is uninitialized. A kernel has at
/// most 48 KiB of it; [`dynamic_shared()`] provides more.
#[macro_export]
macro_rules! shared {
    ($element:ty; $length:expr) => {
        $crate::__private::shared::<$element, _>(const { $length }, || ())
    };
}

/// The function that `shared!` expands to. The closure type `CallSite` identifies the allocation.
#[track_caller]
pub fn shared<'a, T: Element, CallSite>(len: usize, _: CallSite) -> &'a mut Cells<T> {
    let (data, _) = cpu::get_shared_memory(
        Some((get_type_id(&PhantomData::<CallSite>), len)),
        cpu::ElementType::of::<T>(),
    );
    // SAFETY: the block keeps this memory until its threads have ended, and device code cannot
    // keep a reference past that.
    unsafe { Cells::from_raw(data.cast(), len) }
}

/// The counterpart of [`shared()`] in a witness.
pub fn shared_witness<'a, T: Element>(_: Slot<T>, _: usize) -> &'a mut Cells<T> {
    never_run()
}

/// The shared memory that the launch requested with
/// [`Grid::shared_bytes`](crate::Grid::shared_bytes), with as many `T` as fit. It is uninitialized.
/// Every call returns the same memory, for any `T`; a nonzero byte that is read as a `bool` is
/// `true`.
#[device]
#[unsafe(cuda(
    "extern __shared__ uint4 rs_dynamic[];
    u32 bytes;
    asm(\"mov.u32 %0, %%dynamic_smem_size;\" : \"=r\"(bytes));
    return {(const $T*)rs_dynamic, (bytes - $site.kernel % 4) / u32(${get_dynamic_element_size::<T>()})};"
))]
#[unsafe(intrinsic(pure, result = Computed(Block)))]
pub fn dynamic_shared<'a, T: Element>() -> &'a mut Cells<T> {
    let (data, bytes) = cpu::get_shared_memory(None, cpu::ElementType::of::<T>());
    // SAFETY: as in `shared`; a kernel compiles only if 16 bytes are enough alignment.
    unsafe { Cells::from_raw(data.cast(), bytes / size_of::<T>()) }
}

fn get_dynamic_element_size<T>() -> Result<usize, String> {
    let is_supported = size_of::<T>() > 0 && align_of::<T>() <= 16;
    let format_error = || {
        format!(
            "dynamic shared memory needs a type of nonzero size and an alignment of at most 16 bytes, not `{}`",
            std::any::type_name::<T>()
        )
    };
    is_supported.then_some(size_of::<T>()).ok_or_else(format_error)
}
