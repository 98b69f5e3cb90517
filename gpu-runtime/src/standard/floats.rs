//! The methods of floats. CUDA's math functions have overloads for `float` and `double`.

use super::inherent;
use super::numbers::Float;
use crate::device;
use std::cmp::Ordering;

#[device(standard)]
pub trait FloatMethods<T: Float>: Sized {
    #[unsafe(cuda("::fabs($self)"))]
    fn abs(self: T) -> T {}
    #[unsafe(cuda("::sqrt($self)"))]
    fn sqrt(self: T) -> T {}
    #[unsafe(cuda("::fma($self, $a, $b)"))]
    fn mul_add(self: T, a: T, b: T) -> T {}
    #[unsafe(cuda("::fmin($self, $other)"))]
    fn min(self: T, other: T) -> T {}
    #[unsafe(cuda("::fmax($self, $other)"))]
    fn max(self: T, other: T) -> T {}
    #[unsafe(cuda("::floor($self)"))]
    fn floor(self: T) -> T {}
    #[unsafe(cuda("::ceil($self)"))]
    fn ceil(self: T) -> T {}
    #[unsafe(cuda("::round($self)"))]
    fn round(self: T) -> T {}
    #[unsafe(cuda("::trunc($self)"))]
    fn trunc(self: T) -> T {}
    #[unsafe(cuda("$self - ::trunc($self)"))]
    fn fract(self: T) -> T {}
    #[unsafe(cuda("::rint($self)"))]
    fn round_ties_even(self: T) -> T {}
    #[unsafe(cuda("::copysign($self, $sign)"))]
    fn copysign(self: T, sign: T) -> T {}
    #[unsafe(cuda("1 / $self"))]
    fn recip(self: T) -> T {}
    #[unsafe(cuda("$self != $self ? $self : ::copysign($T(1), $self)"))]
    fn signum(self: T) -> T {}
    #[unsafe(cuda("$self * $T(57.29577951308232)"))]
    fn to_degrees(self: T) -> T {}
    #[unsafe(cuda("$self * ($T(3.141592653589793) / 180)"))]
    fn to_radians(self: T) -> T {}

    #[unsafe(cuda("::exp($self)"))]
    fn exp(self: T) -> T {}
    #[unsafe(cuda("::log($self)"))]
    fn ln(self: T) -> T {}
    #[unsafe(cuda("::sin($self)"))]
    fn sin(self: T) -> T {}
    #[unsafe(cuda("::cos($self)"))]
    fn cos(self: T) -> T {}
    #[unsafe(cuda("::tan($self)"))]
    fn tan(self: T) -> T {}
    #[unsafe(cuda("::asin($self)"))]
    fn asin(self: T) -> T {}
    #[unsafe(cuda("::acos($self)"))]
    fn acos(self: T) -> T {}
    #[unsafe(cuda("::atan($self)"))]
    fn atan(self: T) -> T {}
    #[unsafe(cuda("::sinh($self)"))]
    fn sinh(self: T) -> T {}
    #[unsafe(cuda("::cosh($self)"))]
    fn cosh(self: T) -> T {}
    #[unsafe(cuda("::tanh($self)"))]
    fn tanh(self: T) -> T {}
    #[unsafe(cuda("::asinh($self)"))]
    fn asinh(self: T) -> T {}
    #[unsafe(cuda("::acosh($self)"))]
    fn acosh(self: T) -> T {}
    #[unsafe(cuda("::atanh($self)"))]
    fn atanh(self: T) -> T {}
    #[unsafe(cuda("::exp2($self)"))]
    fn exp2(self: T) -> T {}
    #[unsafe(cuda("::expm1($self)"))]
    fn exp_m1(self: T) -> T {}
    #[unsafe(cuda("::log2($self)"))]
    fn log2(self: T) -> T {}
    #[unsafe(cuda("::log10($self)"))]
    fn log10(self: T) -> T {}
    #[unsafe(cuda("::log1p($self)"))]
    fn ln_1p(self: T) -> T {}
    #[unsafe(cuda("::cbrt($self)"))]
    fn cbrt(self: T) -> T {}
    #[unsafe(cuda("::atan2($self, $other)"))]
    fn atan2(self: T, other: T) -> T {}
    #[unsafe(cuda("::hypot($self, $other)"))]
    fn hypot(self: T, other: T) -> T {}
    #[unsafe(cuda("::pow($self, $other)"))]
    fn powf(self: T, other: T) -> T {}
    #[unsafe(cuda("::log($self) / ::log($base)"))]
    fn log(self: T, base: T) -> T {}
    #[unsafe(cuda("rs::pair<$Return>(::sin($self), ::cos($self))"))]
    fn sin_cos(self: T) -> (T, T) {}

    #[unsafe(cuda("::copysign($T(1), $self) < 0"))]
    fn is_sign_negative(self: T) -> bool {}
    #[unsafe(cuda("::copysign($T(1), $self) > 0"))]
    fn is_sign_positive(self: T) -> bool {}
    #[unsafe(cuda("$self != $self"))]
    fn is_nan(self: T) -> bool {}
    #[unsafe(cuda("rs::bits<$Return>($self)"))]
    fn to_bits(self: T) -> T::Bits {}
    #[unsafe(cuda("rs::bits<$Return>($bits)"))]
    fn from_bits(bits: T::Bits) -> T {}

    // Rust allows these any order of work, so the plain operators' is one.
    fn algebraic_add(self: T, other: T) -> T {
        self + other
    }

    fn algebraic_sub(self: T, other: T) -> T {
        self - other
    }

    fn algebraic_mul(self: T, other: T) -> T {
        self * other
    }

    fn algebraic_div(self: T, other: T) -> T {
        self / other
    }

    fn algebraic_rem(self: T, other: T) -> T {
        self % other
    }

    fn is_finite(self: T) -> bool {
        self.abs() < T::INFINITY
    }

    fn is_infinite(self: T) -> bool {
        self.abs() == T::INFINITY
    }

    fn is_normal(self: T) -> bool {
        self.is_finite() && self.abs() >= T::MIN_POSITIVE
    }

    fn is_subnormal(self: T) -> bool {
        self != T::ZERO && self.abs() < T::MIN_POSITIVE
    }

    #[track_caller]
    fn clamp(self: T, min: T, max: T) -> T {
        assert!(min <= max, "min > max, or either was NaN. min = {min:?}, max = {max:?}");
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }

    fn rem_euclid(self: T, b: T) -> T {
        let rest = self % b;
        if rest < T::ZERO { rest + b.abs() } else { rest }
    }

    fn div_euclid(self: T, b: T) -> T {
        let quotient = (self / b).trunc();
        match (self % b < T::ZERO, b > T::ZERO) {
            (false, _) => quotient,
            (true, true) => quotient - T::ONE,
            (true, false) => quotient + T::ONE,
        }
    }

    // The same products, in the same order, as the routine that rustc calls.
    fn powi(self: T, exponent: i32) -> T {
        let (mut base, mut left, mut power) = (self, exponent.unsigned_abs(), T::ONE);
        while left != 0 {
            if left % 2 == 1 {
                power = power * base;
            }
            base = base * base;
            left /= 2;
        }
        if exponent < 0 { power.recip() } else { power }
    }
}

inherent!(FloatMethods for Float);

/// Rust's `total_cmp` takes `&self`. So it precedes a trait's method on a reference, and on a value
/// only if that method borrows too.
#[device(standard)]
pub trait TotalCmp<T: Float>: Sized {
    fn total_cmp(self: T, other: &T) -> Ordering {
        match (self.is_sign_negative(), other.is_sign_negative()) {
            (false, false) => self.to_bits().cmp(&other.to_bits()),
            // The sign bit is the highest, and it turns the order round.
            _ => other.to_bits().cmp(&self.to_bits()),
        }
    }
}

impl<T: Float> TotalCmp<T> for T {}
impl<T: Float> TotalCmp<T> for crate::describe::Receiver<&T> {}
