//! Decoy companions for the standard methods that the device lacks.
//!
//! A decoy has the receiver of its method and exists for the same types, so a witness resolves to
//! it wherever rustc resolves to that method. Calling it is a compile error. Without it, the
//! witness could resolve to a `#[device]` method that the standard one shadows.
//!
//! The lists hold the stable methods of Rust 1.100. A method that gains a real companion must be
//! removed from its list, or its calls are ambiguous.

use super::DeviceOrd;
use super::halves::Half;
use super::numbers::{Float, Integer, Signed, Unsigned};
use crate::describe::{OperatorNotInScope, OperatorProbe, Receiver};
use crate::{bf16, device, f16};
use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::{self, Range, RangeInclusive};

/// Declares traits of decoys. Each row has a parameter list, in which `_` accepts any type, and
/// the names of the methods with that list.
///
/// An inherent method's decoy is also implemented for the `Receiver` of its `self`, where it takes
/// precedence over a trait's companion instead of being ambiguous with it.
macro_rules! decoys {
    ($(
        $name:ident $(<$parameter:ident>)? for $([$($generics:tt)*] $ty:ty),+ {
            $($signature:tt: $($method:ident)+;)+
        }
    )+) => {
        $(
            #[device(decoy)]
            pub trait $name $(<$parameter: ?Sized>)? {
                $($(fn $method $signature;)+)+
            }

            decoys!(@implement [$name $(<$parameter>)?] $([$($generics)*] $ty),+);
        )+

        /// The traits that a witness has in scope.
        pub mod decoys {
            $(pub use super::$name as _;)+
        }
    };
    (@implement $path:tt $($generics:tt $ty:ty),+) => {
        $(decoys!(@implement_one $path $generics $ty);)+
    };
    (@implement_one [$($path:tt)*] [$($generics:tt)*] $ty:ty) => {
        impl<$($generics)*> $($path)* for $ty {}
    };
}

decoys! {
    // Inherent methods.
    ShadowingIntegerMethods for [T: Integer] T, [T: Integer] Receiver<T> {
        (): max_value min_value;
        (_: _): from_be from_le;
        (_: _, _: _): from_str_radix;
        (self): checked_ilog10 overflowing_neg strict_neg to_be to_le;
        (self, _: _): checked_div_euclid checked_ilog checked_rem_euclid overflowing_div
            overflowing_div_euclid overflowing_rem overflowing_rem_euclid overflowing_shl
            overflowing_shr saturating_div strict_add strict_div strict_div_euclid strict_mul
            strict_pow strict_rem strict_rem_euclid strict_shl strict_shr strict_sub unbounded_shl
            unbounded_shr unchecked_add unchecked_mul unchecked_shl unchecked_shr unchecked_sub
            wrapping_div_euclid wrapping_rem_euclid;
    }
    ShadowingSignedMethods for [T: Signed] T, [T: Signed] Receiver<T> {
        (self): checked_isqrt overflowing_abs strict_abs unchecked_neg;
        (self, _: _): checked_add_unsigned checked_sub_unsigned overflowing_add_unsigned
            overflowing_sub_unsigned saturating_add_unsigned saturating_sub_unsigned
            strict_add_unsigned strict_sub_unsigned wrapping_add_unsigned wrapping_sub_unsigned;
    }
    ShadowingUnsignedMethods for [T: Unsigned] T, [T: Unsigned] Receiver<T> {
        (self, _: _): checked_next_multiple_of checked_signed_diff checked_sub_signed
            overflowing_add_signed overflowing_sub_signed saturating_sub_signed strict_add_signed
            strict_sub_signed wrapping_sub_signed;
        (self, _: _, _: _): borrowing_sub carrying_add carrying_mul;
        (self, _: _, _: _, _: _): carrying_mul_add;
    }
    ShadowingAsciiMethods for [] u8, [] [u8] {
        (&self): is_ascii to_ascii_lowercase to_ascii_uppercase;
        (&self, _: _): eq_ignore_ascii_case;
        (&mut self): make_ascii_lowercase make_ascii_uppercase;
    }
    ShadowingByteMethods for [] u8 {
        (self): escape_ascii;
        (&self): is_ascii_alphabetic is_ascii_alphanumeric is_ascii_control is_ascii_digit
            is_ascii_graphic is_ascii_hexdigit is_ascii_lowercase is_ascii_punctuation
            is_ascii_uppercase is_ascii_whitespace;
    }
    ShadowingFloatMethods for [T: Float] T, [T: Float] Receiver<T> {
        (self): classify next_down next_up to_int_unchecked;
        (self, _: _): abs_sub midpoint;
    }
    ShadowingHalfMethods for [T: Half] T, [T: Half] Receiver<T> {
        (_: _): from_be_bytes from_f32_const from_f64 from_f64_const from_le_bytes from_ne_bytes;
        (self): classify is_normal signum to_be_bytes to_f32_const to_f64_const to_le_bytes
            to_ne_bytes;
        (self, _: _, _: _): clamp;
    }
    ShadowingBorrowedHalfMethods for [T: Half] T {
        (&self, _: _): total_cmp;
    }
    ShadowingBoolMethods for [] bool {
        (self, _: _): ok_or ok_or_else;
        (&mut self): toggle;
    }
    ShadowingOrderingMethods for [] Ordering, [] Receiver<Ordering> {
        (self, _: _): then_with;
    }
    ShadowingOptionMethods for [T] Option<T>, [T] Receiver<Option<T>> {
        (self): unwrap_unchecked;
        (self, _: _): and inspect map_or_default ok_or_else xor;
    }
    ShadowingBorrowedOptionMethods for [T] Option<T> {
        (&self): as_deref as_slice iter;
        (&mut self): as_deref_mut as_mut_slice get_or_insert_default iter_mut;
        (&mut self, _: _): get_or_insert get_or_insert_with insert take_if;
    }
    ShadowingResultMethods for [T, E] Result<T, E>, [T, E] Receiver<Result<T, E>> {
        (self): unwrap_err unwrap_err_unchecked unwrap_or_default unwrap_unchecked;
        (self, _: _): and expect_err inspect inspect_err is_err_and is_ok_and map_or_default or
            or_else;
        (self, _: _, _: _): map_or map_or_else;
    }
    ShadowingBorrowedResultMethods for [T, E] Result<T, E> {
        (&self): as_deref as_ref iter;
        (&mut self): as_deref_mut as_mut iter_mut;
    }
    ShadowingCloned for [T] Option<&T>, [T] Option<&mut T>, [T, E] Result<&T, E>,
        [T, E] Result<&mut T, E> {
        (self): cloned;
    }
    ShadowingCopied for [T] Option<&mut T>, [T, E] Result<&T, E>, [T, E] Result<&mut T, E> {
        (self): copied;
    }
    ShadowingFlatten for [T] Option<Option<T>>, [T, E] Result<Result<T, E>, E> {
        (self): flatten;
    }
    ShadowingTranspose for [T, E] Option<Result<T, E>>, [T, E] Result<Option<T>, E> {
        (self): transpose;
    }
    ShadowingUnzip for [A, B] Option<(A, B)> {
        (self): unzip;
    }
    ShadowingSliceMethods for [T] [T], [T] Receiver<&[T]> {
        (&self): align_to array_windows as_array as_chunks as_chunks_unchecked as_ptr as_ptr_range
            as_rchunks concat first_chunk is_sorted last_chunk split_first_chunk split_last_chunk
            to_vec;
        (&self, _: _): binary_search binary_search_by chunk_by connect element_offset ends_with
            is_sorted_by is_sorted_by_key join rchunks rchunks_exact repeat rsplit split
            split_at_checked split_at_unchecked split_inclusive starts_with strip_prefix
            strip_suffix subslice_range trim_prefix trim_suffix;
        (&self, _: _, _: _): binary_search_by_key rsplitn splitn strip_circumfix;
    }
    ShadowingMutableSliceMethods for [T] [T], [T] Receiver<&mut [T]> {
        (&mut self): align_to_mut as_chunks_mut as_chunks_unchecked_mut as_mut_array as_mut_ptr
            as_mut_ptr_range as_rchunks_mut first_chunk_mut last_chunk_mut sort sort_unstable
            split_first_chunk_mut split_first_mut split_last_chunk_mut split_last_mut;
        (&mut self, _: _): chunk_by_mut clone_from_slice fill_with get_disjoint_mut
            get_disjoint_unchecked_mut rchunks_exact_mut rchunks_mut rotate_left rotate_right
            rsplit_mut select_nth_unstable sort_by sort_by_cached_key sort_by_key sort_unstable_by
            sort_unstable_by_key split_at_mut_checked split_at_mut_unchecked split_inclusive_mut
            split_mut swap_with_slice;
        (&mut self, _: _, _: _): copy_within rsplitn_mut select_nth_unstable_by
            select_nth_unstable_by_key splitn_mut;
    }
    ShadowingSplitOff for [T] &[T] {
        (&mut self): split_off_first split_off_last;
        (&mut self, _: _): split_off;
    }
    ShadowingSplitOffMut for [T] &mut [T] {
        (&mut self): split_off_first_mut split_off_last_mut;
        (&mut self, _: _): split_off_mut;
    }
    ShadowingByteSliceMethods for [] [u8] {
        (&self): escape_ascii trim_ascii trim_ascii_end trim_ascii_start utf8_chunks;
    }
    ShadowingNestedSliceMethods for [T, const N: usize] [[T; N]] {
        (&self): as_flattened;
        (&mut self): as_flattened_mut;
    }
    ShadowingArrayMethods for [T, const N: usize] [T; N] {
        (&self): each_ref;
        (&mut self): each_mut;
    }
    ShadowingRangeMethods for [T] RangeInclusive<T> {
        (_: _, _: _): new;
        (self): into_inner;
        (&self): end start;
    }

    // Methods of the prelude's traits.
    ShadowingOrd for [T: Ord + Compound] T {
        (self, _: _): max min;
        (self, _: _, _: _): clamp;
    }
    ShadowingOrdOfReference for [T: DeviceOrd] &&T {
        (self, _: _): max min;
        (self, _: _, _: _): clamp;
    }
    ShadowingCmp for [T: Ord + Compound + ?Sized] T {
        (&self, _: _): cmp;
    }
    ShadowingPartialOrd<R> for [T: PartialOrd<R> + ?Sized, R: ?Sized] T {
        (&self, _: _): ge gt le lt;
    }
    ShadowingPartialEq<R> for [T: PartialEq<R> + ?Sized, R: ?Sized] T {
        (&self, _: _): eq ne;
    }
    ShadowingClone for [T: Clone] T {
        (&mut self, _: _): clone_from;
    }
    ShadowingToOwned for [T: ToOwned + ?Sized] T {
        (&self): to_owned;
        (&self, _: _): clone_into;
    }
    ShadowingToString for [T: ToString + ?Sized] T {
        (&self): to_string;
    }
    ShadowingAsRef<U> for [T: AsRef<U> + ?Sized, U: ?Sized] T {
        (&self): as_ref;
    }
    ShadowingAsMut<U> for [T: AsMut<U> + ?Sized, U: ?Sized] T {
        (&mut self): as_mut;
    }
    ShadowingTryInto for [T: Compound] T, [] bool, [] f16, [] bf16, [] f32, [] f64 {
        (self): try_into;
    }
    ShadowingExtend<A> for [T: Extend<A>, A] T {
        (&mut self, _: _): extend;
    }
    ShadowingIterator for [T: Iterator] T {
        (self): collect cycle flatten fuse is_sorted peekable unzip;
        (self, _: _): cmp eq flat_map ge gt inspect is_sorted_by is_sorted_by_key le lt map_while
            ne partial_cmp partition skip_while;
        (self, _: _, _: _): scan;
        (&self): size_hint;
        (&mut self, _: _): find_map rposition try_for_each;
        (&mut self, _: _, _: _): try_fold;
    }
    ShadowingDoubleEndedIterator for [T: DoubleEndedIterator] T {
        (self, _: _, _: _): rfold;
        (&mut self, _: _): rfind;
        (&mut self, _: _, _: _): try_rfold;
    }
}

/// A type that is neither a scalar nor a reference to one, and so has no companions of `Ord` or `TryInto`.
pub trait Compound {}

macro_rules! compound {
    ($([$($generics:tt)*] $ty:ty),*) => {$(impl<$($generics)*> Compound for $ty {})*};
}

compound!([T] Option<T>, [T, E] Result<T, E>, [] Ordering, [T: ?Sized] PhantomData<T>, [] ());
compound!([T] [T], [T, const N: usize] [T; N], [T] Range<T>, [T] RangeInclusive<T>);
compound!([T: Compound + ?Sized] &T, [T: Compound + ?Sized] &mut T);

macro_rules! compound_tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        compound!([$first, $($rest),*] ($first, $($rest),*));
        compound_tuples!($($rest)*);
    };
}

compound_tuples!(A B C D E F G H I J K L);

/// Implements each operator for [`OperatorProbe`], and declares the decoy of its method.
macro_rules! operators {
    (
        unary: $($unary:ident $unary_method:ident),*;
        binary: $($binary:ident $method:ident $assignment:ident $assign:ident),*;
    ) => {
        $(impl ops::$unary for OperatorProbe {
            type Output = ();

            fn $unary_method(self) {}
        })*
        $(
            impl ops::$binary<()> for OperatorProbe {
                type Output = ();

                fn $method(self, (): ()) {}
            }

            impl ops::$assignment<()> for OperatorProbe {
                fn $assign(&mut self, (): ()) {}
            }
        )*

        impl OperatorNotInScope {
            $(pub fn $unary_method(&self) -> bool { false })*
            $(
                pub fn $method(&self, (): ()) -> bool { false }
                pub fn $assign(&self, (): ()) -> bool { false }
            )*
        }

        /// These traits are never in scope, so a witness finds their decoys only through a bound.
        pub mod operator_decoys {
            use super::device;

            $(operators!(@decoy $unary $unary_method (self));)*
            $(
                operators!(@decoy $binary $method (self, _: _));
                operators!(@decoy $assignment $assign (&mut self, _: _));
            )*
        }
    };
    (@decoy $name:ident $method:ident $signature:tt) => {
        #[device(decoy)]
        pub trait $name {
            fn $method $signature;
        }

        impl<T: ?Sized> $name for T {}
    };
}

operators! {
    unary: Neg neg, Not not;
    binary: Add add AddAssign add_assign, Sub sub SubAssign sub_assign,
        Mul mul MulAssign mul_assign, Div div DivAssign div_assign, Rem rem RemAssign rem_assign,
        BitAnd bitand BitAndAssign bitand_assign, BitOr bitor BitOrAssign bitor_assign,
        BitXor bitxor BitXorAssign bitxor_assign, Shl shl ShlAssign shl_assign,
        Shr shr ShrAssign shr_assign;
}
