//! The arithmetic methods of integers. Like Rust's own, they follow the caller's `overflow-checks`.

use super::builtins::checks_overflow;
use super::inherent;
use super::numbers::{Integer, Signed, Unsigned};
use crate::device;

#[device(standard)]
pub trait IntegerMethods<T: Integer>: Sized {
    #[unsafe(intrinsic(builtin = WrappingAdd))]
    fn wrapping_add(self: T, b: T) -> T {}
    #[unsafe(intrinsic(builtin = WrappingSub))]
    fn wrapping_sub(self: T, b: T) -> T {}
    #[unsafe(intrinsic(builtin = WrappingMul))]
    fn wrapping_mul(self: T, b: T) -> T {}
    #[unsafe(cuda("rs::wrapping_neg($self)"))]
    fn wrapping_neg(self: T) -> T {}
    #[unsafe(cuda("rs::wrapping_shl($self, $bits)"))]
    fn wrapping_shl(self: T, bits: u32) -> T {}
    #[unsafe(cuda("rs::wrapping_shr($self, $bits)"))]
    fn wrapping_shr(self: T, bits: u32) -> T {}

    #[unsafe(cuda("rs::add_overflows($self, $b) ? $Return{} : $Return{1, rs::wrapping_add($self, $b)}"))]
    fn checked_add(self: T, b: T) -> Option<T> {}
    #[unsafe(cuda("rs::sub_overflows($self, $b) ? $Return{} : $Return{1, rs::wrapping_sub($self, $b)}"))]
    fn checked_sub(self: T, b: T) -> Option<T> {}
    #[unsafe(cuda("rs::mul_overflows($self, $b) ? $Return{} : $Return{1, rs::wrapping_mul($self, $b)}"))]
    fn checked_mul(self: T, b: T) -> Option<T> {}

    #[unsafe(cuda(
        "return !rs::add_overflows($self, $b) ? rs::wrapping_add($self, $b) : rs::negative($b) ? rs::MIN<$T> : rs::MAX<$T>;"
    ))]
    fn saturating_add(self: T, b: T) -> T {}
    #[unsafe(cuda(
        "return !rs::sub_overflows($self, $b) ? rs::wrapping_sub($self, $b) : rs::negative($b) ? rs::MAX<$T> : rs::MIN<$T>;"
    ))]
    fn saturating_sub(self: T, b: T) -> T {}

    #[unsafe(cuda(
        "$T rest = rs::rem($self, $b, $site);
        return !rs::negative(rest) ? rest : rs::negative($b) ? rs::wrapping_sub(rest, $b) : rs::wrapping_add(rest, $b);"
    ))]
    fn rem_euclid(self: T, b: T) -> T {}
    #[unsafe(cuda(
        "return rs::Unsigned<$T>($self < $b ? rs::wrapping_sub($b, $self) : rs::wrapping_sub($self, $b));"
    ))]
    fn abs_diff(self: T, b: T) -> T::Unsigned {}

    #[unsafe(cuda("rs::pair<$Return>(rs::wrapping_add($self, $b), rs::add_overflows($self, $b))"))]
    fn overflowing_add(self: T, b: T) -> (T, bool) {}
    #[unsafe(cuda("rs::pair<$Return>(rs::wrapping_sub($self, $b), rs::sub_overflows($self, $b))"))]
    fn overflowing_sub(self: T, b: T) -> (T, bool) {}
    #[unsafe(cuda("rs::pair<$Return>(rs::wrapping_mul($self, $b), rs::mul_overflows($self, $b))"))]
    fn overflowing_mul(self: T, b: T) -> (T, bool) {}

    #[unsafe(cuda("$b == 0 || rs::div_overflows($self, $b) ? $Return{} : $Return{1, $T($self / $b)}"))]
    fn checked_div(self: T, b: T) -> Option<T> {}
    #[unsafe(cuda("$b == 0 || rs::div_overflows($self, $b) ? $Return{} : $Return{1, $T($self % $b)}"))]
    fn checked_rem(self: T, b: T) -> Option<T> {}
    #[unsafe(cuda("return rs::div_overflows($self, $b) ? $self : rs::div($self, $b, $site);"))]
    fn wrapping_div(self: T, b: T) -> T {}
    #[unsafe(cuda("return rs::div_overflows($self, $b) ? $T(0) : rs::rem($self, $b, $site);"))]
    fn wrapping_rem(self: T, b: T) -> T {}

    #[unsafe(cuda(
        "return !rs::mul_overflows($self, $b) ? rs::wrapping_mul($self, $b) : rs::negative($self) != rs::negative($b) ? rs::MIN<$T> : rs::MAX<$T>;"
    ))]
    fn saturating_mul(self: T, b: T) -> T {}

    fn checked_neg(self: T) -> Option<T> {
        T::ZERO.checked_sub(self)
    }

    fn checked_shl(self: T, bits: u32) -> Option<T> {
        (bits < T::BITS).then_some(self.wrapping_shl(bits))
    }

    fn checked_shr(self: T, bits: u32) -> Option<T> {
        (bits < T::BITS).then_some(self.wrapping_shr(bits))
    }

    #[track_caller]
    fn div_euclid(self: T, b: T) -> T {
        let quotient = self / b;
        match (self % b < T::ZERO, b > T::ZERO) {
            (false, _) => quotient,
            (true, true) => quotient.wrapping_sub(T::ONE),
            (true, false) => quotient.wrapping_add(T::ONE),
        }
    }

    // Signed numbers round towards zero.
    #[unsafe(cuda(
        "$T below = $T((($self ^ $b) >> 1) + ($self & $b));
        return below + (rs::negative(below) && (($self ^ $b) & 1));"
    ))]
    fn midpoint(self: T, b: T) -> T {}

    #[unsafe(cuda(
        "$T power = 1;
        bool overflows = false;
        for (; $exponent; $exponent /= 2) {
        if ($exponent & 1) overflows |= rs::mul_overflows(power, $self), power = rs::wrapping_mul(power, $self);
        if ($exponent > 1) overflows |= rs::mul_overflows($self, $self), $self = rs::wrapping_mul($self, $self);
        }
        return rs::pair<$Return>(power, overflows);"
    ))]
    fn overflowing_pow(self: T, exponent: u32) -> (T, bool) {}

    #[track_caller]
    fn pow(self: T, exponent: u32) -> T {
        let (power, overflows) = self.overflowing_pow(exponent);
        assert!(!(checks_overflow() && overflows), "attempt to exponentiate with overflow");
        power
    }

    fn wrapping_pow(self: T, exponent: u32) -> T {
        self.overflowing_pow(exponent).0
    }

    fn checked_pow(self: T, exponent: u32) -> Option<T> {
        let (power, overflows) = self.overflowing_pow(exponent);
        (!overflows).then_some(power)
    }

    fn saturating_pow(self: T, exponent: u32) -> T {
        let is_negative = self < T::ZERO && exponent % 2 == 1;
        self.checked_pow(exponent).unwrap_or(if is_negative { T::MIN } else { T::MAX })
    }

    fn checked_ilog2(self: T) -> Option<u32> {
        if self > T::ZERO { self.highest_one() } else { None }
    }

    #[track_caller]
    fn ilog2(self: T) -> u32 {
        assert!(self > T::ZERO, "argument of integer logarithm must be positive");
        (T::BITS - 1).wrapping_sub(self.leading_zeros())
    }

    #[track_caller]
    fn ilog(self: T, base: T) -> u32 {
        assert!(base > T::ONE, "base of integer logarithm must be at least 2");
        assert!(self > T::ZERO, "argument of integer logarithm must be positive");
        let (mut rest, mut logarithm) = (self, 0);
        while rest >= base {
            rest = rest / base;
            logarithm += 1;
        }
        logarithm
    }

    #[track_caller]
    fn ilog10(self: T) -> u32 {
        self.ilog(T::TEN)
    }

    #[track_caller]
    fn isqrt(self: T) -> T {
        assert!(self >= T::ZERO, "argument of integer square root cannot be negative");
        let mut root = T::ZERO;
        for position in (0..T::BITS / 2).rev() {
            let larger = root.wrapping_add(T::ONE.wrapping_shl(position));
            if matches!(larger.checked_mul(larger), Some(square) if square <= self) {
                root = larger;
            }
        }
        root
    }
}

inherent!(IntegerMethods for Integer);

#[device(standard)]
pub trait SignedMethods<T: Signed>: Sized {
    #[unsafe(cuda("return rs::Unsigned<$T>($self < 0 ? rs::wrapping_neg($self) : $self);"))]
    fn unsigned_abs(self: T) -> T::Unsigned {}
    #[unsafe(cuda("return ($self > 0) - ($self < 0);"))]
    fn signum(self: T) -> T {}
    #[unsafe(cuda("$self < 0"))]
    fn is_negative(self: T) -> bool {}
    #[unsafe(cuda("$self > 0"))]
    fn is_positive(self: T) -> bool {}
    #[unsafe(cuda("$Return($self)"))]
    fn cast_unsigned(self: T) -> T::Unsigned {}

    #[track_caller]
    fn abs(self: T) -> T {
        if self < T::ZERO { -self } else { self }
    }

    fn wrapping_abs(self: T) -> T {
        if self < T::ZERO { self.wrapping_neg() } else { self }
    }

    fn checked_abs(self: T) -> Option<T> {
        if self < T::ZERO { self.checked_neg() } else { Some(self) }
    }

    fn saturating_abs(self: T) -> T {
        self.checked_abs().unwrap_or(T::MAX)
    }

    fn saturating_neg(self: T) -> T {
        T::ZERO.saturating_sub(self)
    }
}

inherent!(SignedMethods for Signed);

#[device(standard)]
pub trait UnsignedMethods<T: Unsigned>: Sized {
    #[unsafe(cuda("$T whole = rs::div($self, $b, $site);\nreturn whole + ($self % $b != 0);"))]
    fn div_ceil(self: T, b: T) -> T {}
    #[unsafe(cuda("return $b == 0 ? $self == 0 : $self % $b == 0;"))]
    fn is_multiple_of(self: T, b: T) -> bool {}
    #[unsafe(cuda("return $self != 0 && ($self & ($self - 1)) == 0;"))]
    fn is_power_of_two(self: T) -> bool {}
    #[unsafe(cuda("$Return($self)"))]
    fn cast_signed(self: T) -> T::Signed {}
    #[unsafe(cuda("rs::wrapping_add($self, $T($b))"))]
    fn wrapping_add_signed(self: T, b: T::Signed) -> T {}
    #[unsafe(cuda(
        "return rs::add_overflows($self, $T($b)) != ($b < 0) ? $Return{} : $Return{1, rs::wrapping_add($self, $T($b))};"
    ))]
    fn checked_add_signed(self: T, b: T::Signed) -> Option<T> {}
    #[unsafe(cuda(
        "return rs::add_overflows($self, $T($b)) == ($b < 0) ? rs::wrapping_add($self, $T($b)) : $b < 0 ? $T(0) : rs::MAX<$T>;"
    ))]
    fn saturating_add_signed(self: T, b: T::Signed) -> T {}

    #[track_caller]
    fn next_multiple_of(self: T, b: T) -> T {
        let rest = self % b;
        if rest == T::ZERO { self } else { self + b.wrapping_sub(rest) }
    }

    fn checked_next_power_of_two(self: T) -> Option<T> {
        T::ONE.checked_shl(self.saturating_sub(T::ONE).bit_width())
    }

    fn bit_width(self: T) -> u32 {
        T::BITS - self.leading_zeros()
    }

    #[track_caller]
    fn next_power_of_two(self: T) -> T {
        let power = self.checked_next_power_of_two();
        assert!(!checks_overflow() || power.is_some(), "attempt to add with overflow");
        power.unwrap_or(T::ZERO)
    }
}

inherent!(UnsignedMethods for Unsigned);
