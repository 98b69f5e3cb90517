//! Operations that Rust cannot express, for the other files of this module. The CPU runs the
//! standard library itself, and so never calls them.

use crate::describe::never_run;
use crate::device;

/// `as` between numbers, through any references. Between other types, which must have one device
/// type, it changes only the Rust type.
#[device]
#[unsafe(intrinsic(builtin = Convert))]
pub fn convert<From, To>(_value: From) -> To {
    never_run()
}

/// Whether the calling crate is built with `overflow-checks`.
#[device]
#[unsafe(intrinsic(builtin = ChecksOverflow))]
pub fn checks_overflow() -> bool {
    never_run()
}

/// `all[start..end]` with no bounds check, as a shared or a mutable slice.
#[device]
#[unsafe(intrinsic(builtin = Subslice))]
pub fn get_subslice<Slice>(_all: Slice, _start: usize, _end: usize) -> Slice {
    never_run()
}

/// `all[index]` with no bounds check. A short array stays in registers.
#[device]
#[unsafe(cuda("rs::select($_all, $_index)"))]
#[unsafe(intrinsic(pure, result = Element))]
pub fn select_element<T, const N: usize>(_all: &[T; N], _index: usize) -> T {
    never_run()
}

#[device]
#[unsafe(cuda("$T value;\nreturn value;"))]
#[unsafe(intrinsic(pure))]
pub fn create_uninitialized<T>() -> T {
    never_run()
}
