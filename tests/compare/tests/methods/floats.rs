//! The operators, casts and methods of floats.

use gpu_compare::{Outcome, pairs, subject};
use gpu_runtime::{bf16, f16};

#[rustfmt::skip]
const EDGES: [f64; 24] = [
    0.0, -0.0, 0.1, 0.5, 1.0, -1.5, 2.5, -3.5, 0.499_999_97, 127.9, -129.0, 65_519.0, 65_520.0, 6e-8,
    2_147_483_648.0, -2_147_483_649.0, 9.3e18, 1.9e19, 1e-42, 1e-310, f64::MAX, f64::INFINITY,
    f64::NEG_INFINITY, f64::NAN,
];

macro_rules! exact {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            type T = $ty;
            each_agrees!(pairs(&EDGES.map(|x| x as T)), |a: T, b: T| {
                [a + b, a - b, a * b, a / b, -a]; a % b; a * b + a; a.mul_add(b, a);
                // One operation leaves Rust nothing to reorder, only the sign of a zero.
                [a.algebraic_add(b), a.algebraic_sub(b), a.algebraic_mul(b)].map(|x| x + 0.0);
                [a.algebraic_div(b), a.algebraic_rem(b)].map(|x| x + 0.0);
                [a < b, a <= b, a == b, a != b, a > b, a >= b];
                ((a as i8, a as u8), (a as i16, a as u16));
                ((a as i32, a as u32), (a as i64, a as u64));
                ((a as isize, a as usize), (a as f32, a as f64));
                [a.floor(), a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract()];
                [a.abs(), a.sqrt(), a.recip(), a.signum(), a.copysign(b)];
                [a.to_degrees(), a.to_radians()];
                // Adding zero hides the sign of a zero, which Rust leaves open.
                [a.min(b) + 0.0, a.max(b) + 0.0];
                a.clamp(b, 100.0); a.rem_euclid(b); a.div_euclid(b); a.powi((b as i32) % 9);
                [a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), a.is_subnormal()];
                [a.is_sign_negative(), a.is_sign_positive()];
                (a.total_cmp(&b), a.partial_cmp(&b));
                (a.to_bits(), T::from_bits(a.to_bits() ^ 1)); T::from_be_bytes(a.to_le_bytes());
                [[a, b].iter().sum::<T>(), [a][1..].iter().sum(), [a, b].iter().product()];
            });
        }
    )*};
}

exact!(f32 f64);

macro_rules! halves {
    ($($name:ident: $ty:ty),*) => {$(
        #[test]
        fn $name() {
            type T = $ty;
            each_agrees!(pairs(&EDGES.map(|x| x as f32)), |x: f32, y: f32| {
                [T::from_f32(x), T::from_bits(y as u16)];
                [T::from(x as u8), T::from(y as i8), (x as u8).into()];
            });
            each_agrees!(pairs(&EDGES.map(T::from_f64)), |a: T, b: T| {
                [a + b, a - b, a * b, a / b, a % b, -a, T::ONE + a];
                { let mut total = a; total += b; total *= a; total };
                [a < b, a <= b, a == b, a != b, a > b, a >= b]; a.partial_cmp(&b);
                [a.min(b), a.max(b), a.copysign(b)];
                ([a.to_f32(), f32::from(a), a.into()], [a.to_f64(), f64::from(a)]);
                [a.is_nan(), a.is_finite(), a.is_infinite()];
                [a.is_sign_negative(), a.is_sign_positive()];
            });
        }
    )*};
}

halves!(half: f16, brain_half: bf16);

/// How many steps NVIDIA's functions and the host's may together lie from the true value.
const ULPS: u64 = 6;

macro_rules! transcendental {
    ($($name:ident: $ty:ty),*) => {$(
        #[test]
        fn $name() {
            let subject = subject!(|a: $ty, b: $ty| -> [$ty; 25] {
                let (unit, (sine, cosine)) = (a / 16.0, b.sin_cos());
                [
                    a.exp(), a.exp2(), a.exp_m1(), a.ln(), a.log2(), a.log10(), a.ln_1p(), a.log(b),
                    a.powf(b), a.cbrt(), a.hypot(b), a.sin(), a.cos(), a.tan(), sine, cosine,
                    unit.asin(), unit.acos(), a.atan(), a.atan2(b), a.sinh(), a.cosh(), a.tanh(),
                    a.asinh() + a.abs().max(2.0).acosh() * a.signum(), unit.abs().atanh(),
                ]
            });
            let is_near = |(a, b): (&$ty, &$ty)| {
                a.is_nan() && b.is_nan() || u64::from(a.to_bits().abs_diff(b.to_bits())) <= ULPS
            };
            let accepts = |a: &Outcome<[$ty; 25]>, b: &Outcome<[$ty; 25]>| {
                matches!((a, b), (Ok(a), Ok(b)) if a.iter().zip(b).all(is_near))
            };
            let values = Vec::from_iter((-20..=20).map(|step| step as $ty * 0.37));
            subject.agrees_by(pairs(&values), |input| format!("{input:?}"), accepts);
        }
    )*};
}

transcendental!(f32_functions_are_near: f32, f64_functions_are_near: f64);
