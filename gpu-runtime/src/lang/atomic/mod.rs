//! Atomic operations on one cell.

mod numbers;
mod vector;

pub use numbers::{AtomicInteger, AtomicNumber};

use super::ordering::{DeviceScope, LoadOrder, MemoryOrder, Relaxed, Scope, StoreOrder};
use crate::cpu::AtomicKind::{self, Read, Store};
use crate::{Cells, Element, cpu, device};

/// One element of [`Cells`], for atomic operations among the threads of the scope `S`.
///
/// `T` takes 1, 2, 4 or 8 bytes and is aligned to its size. Its padding is never compared.
#[device]
#[derive(Clone, Copy)]
pub struct Atomic<'a, T, S = DeviceScope> {
    cell: &'a Cells<T>,
    scope: S,
}

/// Returns the width of `T` in bits, or an error if the hardware cannot access it atomically.
fn get_atomic_width<T: Element>() -> Result<usize, String> {
    let ty = T::device_type();
    if ty.has_empty_part() {
        return Err(format!(
            "an atomic has no zero-sized parts, which `{}` has; remove them",
            ty.name
        ));
    }
    let is_supported = size_of::<T>() <= 8 && size_of::<T>() == align_of::<T>();
    let format_error = || {
        format!(
            "an atomic takes 1, 2, 4 or 8 bytes and is aligned to its size, which `{}` is not; use a lock",
            ty.name
        )
    };
    is_supported.then_some(8 * size_of::<T>()).ok_or_else(format_error)
}

/// Formats statements that run one PTX instruction on `cell`, with the operands `a` and `b` and the
/// result `old`, all of type `rs::Wide<T>`. An explicit state space avoids a run-time test.
fn format_instruction<T: Element, O: MemoryOrder, S: Scope>(
    opcode: &str,
    suffix: &str,
    operands: &str,
) -> Result<String, String> {
    let (order, scope, register) =
        (O::PTX, S::PTX, if get_atomic_width::<T>()? == 64 { 'l' } else { 'r' });
    let format_asm = |space: &str, address: &str| {
        format!(
            r#"asm volatile("{opcode}.{order}.{scope}.{space}.{suffix} {operands};" : "={register}"(old) : "l"({address}), "{register}"(a), "{register}"(b) : "memory");"#
        )
    };
    let (shared, global) = (
        format_asm("shared", "__cvta_generic_to_shared(cell)"),
        format_asm("global", "__cvta_generic_to_global(cell)"),
    );
    Ok(format!("if (__isShared(cell)) {shared}\nelse {global}"))
}

#[device]
impl<T: Element> Cells<T> {
    /// The element `index`, for atomic operations.
    #[track_caller]
    pub fn atomic(&mut self, index: usize) -> Atomic<'_, T> {
        Atomic { cell: self.get_single_cell(index), scope: DeviceScope }
    }

    #[track_caller]
    #[unsafe(cuda("$Return(&rs::at($self, $index, $site), 1)"))]
    #[unsafe(intrinsic(pure))]
    fn get_single_cell(&self, index: usize) -> &Self {
        self.get_element_pointer(index);
        &self[index..=index]
    }
}

#[device]
impl<'a, T: Element, S: Scope> Atomic<'a, T, S> {
    /// The same cell with another scope, such as [`BlockScope`](crate::BlockScope).
    pub fn within<Other: Scope>(self, scope: Other) -> Atomic<'a, T, Other> {
        Atomic { cell: self.cell, scope }
    }

    /// Reads the value.
    #[track_caller]
    #[unsafe(cuda(
        r#"$polls auto* cell = $self.cell.item;
        rs::Wide<$T> old, a = 0, b = 0;
        ${format_instruction::<T, O, S>("ld", &["b", &(8 * size_of::<T>()).to_string()].concat(), "%0, [%1]")}
        return rs::bits<$T>(old);"#
    ))]
    pub fn load<O: LoadOrder>(self, _order: O) -> T {
        self.apply_on_cpu::<O>(Read, |_| None)
    }

    /// Writes `value`.
    #[track_caller]
    #[unsafe(cuda(
        r#"auto* cell = $self.cell.item;
        rs::Wide<$T> old, a = rs::bits<rs::Wide<$T>>($value), b = 0;
        ${format_instruction::<T, O, S>("st", &["b", &(8 * size_of::<T>()).to_string()].concat(), "[%1], %2")}"#
    ))]
    pub fn store<O: StoreOrder>(self, value: T, _order: O) {
        self.apply_on_cpu::<O>(Store, |_| Some(value));
    }

    /// Writes `new` if the cell has the bits of `current`. Returns the previous value, as `Ok` if
    /// it was replaced.
    #[track_caller]
    pub fn compare_exchange<O: MemoryOrder>(self, current: T, new: T, _order: O) -> Result<T, T> {
        mark_as_polling();
        let mut expected_residue = 0;
        loop {
            let (old, residue) = self.compare_and_swap::<O>(current, new, expected_residue);
            if !have_same_bits(old, current) {
                return Err(old);
            } else if residue == expected_residue {
                return Ok(old);
            }
            expected_residue = residue;
        }
    }

    /// Replaces the value with `change(value)`, and returns the old value. `change` runs again if
    /// another thread modified the cell in between. Bits are compared, so a NaN cannot cause an
    /// endless loop.
    #[track_caller]
    pub fn update<O: MemoryOrder>(self, _order: O, mut change: impl FnMut(T) -> T) -> T {
        let (mut expected, mut residue) = self.load_with_residue();
        let mut failure_count = 0;
        loop {
            let (old, actual_residue) =
                self.compare_and_swap::<O>(expected, change(expected), residue);
            if have_same_bits(old, expected) & (actual_residue == residue) {
                return expected;
            }
            (expected, residue) = if self.back_off(&mut failure_count) {
                self.load_with_residue()
            } else {
                (old, actual_residue)
            };
        }
    }

    /// Writes `value`, and returns the old value.
    #[track_caller]
    pub fn swap<O: MemoryOrder>(self, value: T, order: O) -> T {
        if size_of::<T>() < 4 { self.update(order, |_| value) } else { self.exchange(value, order) }
    }

    #[unsafe(cuda("rs::atomic::pauses($self.cell.item, *$_failure_count)"))]
    fn back_off(self, _failure_count: &mut u32) -> bool {
        false
    }

    // Returns the value, and the residue of its word as `rs::atomic::get_residue` defines it.
    #[track_caller]
    #[unsafe(cuda(
        r#"$polls typedef rs::Wide<$T> Word;
        auto [cell, shift, value_mask] = rs::atomic::in_word<Word>($self.cell.item, rs::Unsigned<$T>(-1)${format_padding_mask::<T>()});
        Word old, a = 0, b = 0;
        ${format_instruction::<T, Relaxed, S>("ld", select_by_width::<T>("b64", "b32"), "%0, [%1]")}
        return rs::pair<$Return>(rs::bits<$T>(old >> shift), u64(rs::atomic::get_residue<$T>(old, shift, value_mask)));"#
    ))]
    fn load_with_residue(self) -> (T, u64) {
        (self.load(Relaxed), 0)
    }

    // A narrow value is swapped inside its word, so the swap also fails if `expected_residue` is
    // stale. Returns the previous value and residue.
    #[track_caller]
    #[unsafe(cuda(
        r#"typedef rs::Wide<$T> Word;
        auto [cell, shift, value_mask] = rs::atomic::in_word<Word>($self.cell.item, rs::Unsigned<$T>(-1)${format_padding_mask::<T>()});
        Word other_bits = Word($expected_residue) & ~value_mask, old;
        Word a = other_bits | (rs::bits<Word>($current)${format_padding_mask::<T>()}) << shift;
        if constexpr (rs::HAS_BOOL<$T>) a ^= Word($expected_residue) & value_mask;
        Word b = other_bits | (rs::bits<Word>($new)${format_padding_mask::<T>()}) << shift;
        ${format_instruction::<T, O, S>("atom", select_by_width::<T>("cas.b64", "cas.b32"), "%0, [%1], %2, %3")}
        return rs::pair<$Return>(rs::bits<$T>(old >> shift), u64(rs::atomic::get_residue<$T>(old, shift, value_mask)));"#
    ))]
    fn compare_and_swap<O: MemoryOrder>(
        self,
        current: T,
        new: T,
        expected_residue: u64,
    ) -> (T, u64) {
        (
            self.apply_on_cpu::<O>(Read, |old| have_same_bits(old, current).then_some(new)),
            expected_residue,
        )
    }
}

/// Makes the enclosing loops poll for faults, since they may wait for another thread.
#[device]
#[unsafe(cuda("$polls"))]
fn mark_as_polling() {}

fn select_by_width<T>(wide: &'static str, narrow: &'static str) -> &'static str {
    if size_of::<T>() == 8 { wide } else { narrow }
}

/// Formats the ` & mask` suffix that clears the padding of a `T`, which a copy need not preserve.
fn format_padding_mask<T: Element>() -> String {
    let padding = T::device_type().find_padding();
    let mask = padding
        .iter()
        .rfold(0u64, |mask, &is_padding| mask << 8 | if is_padding { 0 } else { 0xff });
    if padding.contains(&true) { format!(" & {mask:#x}") } else { String::new() }
}

#[device]
#[unsafe(cuda(
    "(rs::bits<rs::Unsigned<$T>>($a)${format_padding_mask::<T>()}) == (rs::bits<rs::Unsigned<$T>>($b)${format_padding_mask::<T>()})"
))]
#[unsafe(intrinsic(pure))]
fn have_same_bits<T: Element>(a: T, b: T) -> bool {
    cpu::have_same_bits(a, b)
}

impl<T: Element, S: Scope> Atomic<'_, T, S> {
    #[track_caller]
    fn apply_on_cpu<O: MemoryOrder>(
        self,
        kind: AtomicKind,
        change: impl FnOnce(T) -> Option<T>,
    ) -> T {
        let op = cpu::AtomicOp { kind, effect: O::get_effect(), scope: S::get_scope() };
        // SAFETY: the cell has one element, and came from `&mut Cells`.
        unsafe { cpu::apply_atomic(self.cell.data(), op, change) }
    }
}

/// Defines operations that are one `atom` instruction each.
macro_rules! operations {
    ($bound:ident: $($(#[$doc:meta])* $visibility:vis fn $name:ident($old:ident, $value:ident) = $suffix:expr, $new:expr;)*) => {$(
        const _: () = {
            fn format_statements<T: $bound, O: MemoryOrder, S: Scope>() -> Result<String, String> {
                format_instruction::<T, O, S>("atom", &$suffix, "%0, [%1], %2")
            }

            #[device]
            impl<T: $bound, S: Scope> Atomic<'_, T, S> {
                $(#[$doc])*
                #[track_caller]
                #[unsafe(cuda(
                    "$polls auto* cell = $self.cell.item;
                    rs::Wide<$T> old, a = rs::bits<rs::Wide<$T>>($value), b = 0;
                    ${format_statements::<T, O, S>()}
                    return rs::bits<$T>(old);"
                ))]
                $visibility fn $name<O: MemoryOrder>(self, $value: T, _order: O) -> T {
                    self.apply_on_cpu::<O>(Read, |$old| Some($new))
                }
            }
        };
    )*};
}

operations! { Element:
    fn exchange(_old, value) = select_by_width::<T>("exch.b64", "exch.b32"), value;
}

operations! { AtomicNumber:
    /// Adds `value`, and returns the old value. Integers wrap. In global memory the GPU flushes
    /// subnormal `f32` to zero.
    pub fn fetch_add(old, value) = T::ADD, old.plus(value);
}

operations! { AtomicInteger:
    /// Stores the minimum of the cell and `value`, and returns the old value.
    pub fn fetch_min(old, value) = format!("min.{}", T::MIN_MAX_TYPE), old.min(value);
    /// Stores the maximum of the cell and `value`, and returns the old value.
    pub fn fetch_max(old, value) = format!("max.{}", T::MIN_MAX_TYPE), old.max(value);
    /// Applies `&`, and returns the old value.
    pub fn fetch_and(old, value) = select_by_width::<T>("and.b64", "and.b32"), old.combine_bits(value, |a, b| a & b);
    /// Applies `|`, and returns the old value.
    pub fn fetch_or(old, value) = select_by_width::<T>("or.b64", "or.b32"), old.combine_bits(value, |a, b| a | b);
    /// Applies `^`, and returns the old value.
    pub fn fetch_xor(old, value) = select_by_width::<T>("xor.b64", "xor.b32"), old.combine_bits(value, |a, b| a ^ b);
}

#[device]
impl<T: AtomicInteger, S: Scope> Atomic<'_, T, S> {
    /// Subtracts `value`, wrapping, and returns the old value.
    #[track_caller]
    pub fn fetch_sub<O: MemoryOrder>(self, value: T, order: O) -> T {
        self.fetch_add(negate(value), order)
    }
}

#[device]
#[unsafe(cuda("rs::wrapping_neg($value)"))]
#[unsafe(intrinsic(pure))]
fn negate<T: AtomicInteger>(value: T) -> T {
    value.combine_bits(value, |bits, _| bits.wrapping_neg())
}

/// Acquires and releases among the threads of `scope`, through the relaxed atomics before and
/// after it.
#[device]
#[unsafe(cuda(r#"asm volatile("fence.acq_rel.${S::PTX};" ::: "memory");"#))]
pub fn fence<S: Scope>(_scope: S) {
    cpu::fence(S::get_scope());
}
