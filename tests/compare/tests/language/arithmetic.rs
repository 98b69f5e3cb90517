//! Where C++'s integers differ from Rust's.

use gpu_compare::{Subject, subject};
use gpu_runtime::Element;
use gpu_runtime::device;
use std::fmt::Debug;

/// The outcome of an overflow, which is a panic in a debug build and a wrap in a release build.
fn overflows<I: Element + Debug, O: Element + Debug>(
    subject: &Subject<I, O>,
    input: I,
    message: &str,
    wrapped: O,
) {
    match cfg!(debug_assertions) {
        true => subject.assert_panics([(input, message)]),
        false => subject.assert_returns([(input, wrapped)]),
    };
}

#[test]
fn a_literal_takes_its_type_from_a_later_use() {
    subject!(|x: u64| -> [u64; 2] {
        let mut sum = 0;
        sum += x;
        let high: u64 = 1 << 40;
        [sum, high]
    })
    .assert_returns([(1 << 35, [1 << 35, 1 << 40])]);
}

#[test]
fn narrow_integers_are_not_promoted() {
    subject!(|x: u8, y: u16| -> (u8, u8, u16) {
        (x.wrapping_add(100) / 2, !x >> 1, y.wrapping_mul(y))
    })
    .assert_returns([((200, u16::MAX), (22, 27, 1))]);
}

#[test]
fn the_lowest_i16_is_its_own_wrapped_negation() {
    subject!(|x: i16| -> [i64; 6] {
        let narrowed = (-i32::from(x)) as i16;
        let unsigned = (x as u16).wrapping_neg() as i16;
        let (product, complement) = (x.wrapping_mul(-1), (!x).wrapping_add(1));
        [x.wrapping_neg(), x.wrapping_abs(), narrowed, unsigned, product, complement].map(i64::from)
    })
    .assert_returns([(i16::MIN, [-32_768; 6])]);
}

#[test]
fn overflow_panics_in_a_debug_build_and_wraps_in_a_release_build() {
    let subject = subject!(|which: u8, x: i32| -> i32 {
        match which {
            0 => x + 1,
            1 => x - 1,
            2 => x * 2,
            3 => -x,
            4 => 1 << x,
            5 => x.abs(),
            6 => x.pow(2),
            7 => [x, 1].iter().sum(),
            _ => (x + 1 > x) as i32,
        }
    });
    let (min, max) = (i32::MIN, i32::MAX);
    overflows(&subject, (0, max), "attempt to add with overflow", min);
    overflows(&subject, (1, min), "attempt to subtract with overflow", max);
    overflows(&subject, (2, max), "attempt to multiply with overflow", -2);
    overflows(&subject, (3, min), "attempt to negate with overflow", min);
    overflows(&subject, (4, 33), "attempt to shift left with overflow", 2);
    overflows(&subject, (5, min), "attempt to negate with overflow", min);
    overflows(&subject, (6, 1 << 16), "attempt to exponentiate with overflow", 0);
    overflows(&subject, (7, max), "attempt to add with overflow", min);
    overflows(&subject, (8, max), "attempt to add with overflow", 0);
}

#[test]
fn shifts_mask_their_count_and_keep_the_sign() {
    subject!(|one: u8, count: u32, x: i32| -> (u8, i32) { (one.wrapping_shl(count), x >> 1) })
        .assert_returns([((1, 9, -8), (2, -4))]);
}

#[test]
fn bad_divisions_panic_in_every_profile() {
    subject!(|a: i32, b: i32| -> i32 { a / b }).assert_panics([
        ((1, 0), "attempt to divide by zero"),
        ((i32::MIN, -1), "attempt to divide with overflow"),
    ]);
}

#[test]
fn a_remainder_has_the_sign_of_the_dividend() {
    subject!(|a: i32, b: i32| -> [i32; 2] { [a % b, a.rem_euclid(b)] })
        .assert_returns([((-7, 3), [-1, 2])]);
}

#[test]
fn not_is_bitwise_on_integers_and_logical_on_bool() {
    subject!(|x: u8, truth: bool| -> (u8, bool, u8) { (!x, !truth, !truth as u8) })
        .assert_returns([((5, true), (250, false, 0))]);
}

#[test]
fn bit_counts_know_their_width() {
    subject!(|a: u32, b: u8, c: u64| -> [u32; 3] {
        [a.trailing_zeros(), b.leading_zeros(), c.count_ones()]
    })
    .assert_returns([((0, 1, u64::MAX), [32, 7, 64])]);
}

#[test]
fn casts_extend_by_the_sign_of_the_source() {
    subject!(|x: i8| -> (u32, u64, i8) { (x as u32, x as u8 as u64, (x as u16 >> 4) as i8) })
        .assert_returns([(-1, (4_294_967_295, 255, -1))]);
}

#[test]
fn precedence_is_rusts() {
    subject!(|a: u32, mask: u32| -> (bool, u32, u32) {
        (a & mask == 0, a + 1 << 2 | 1, a - (mask - 1) ^ mask & 3)
    })
    .assert_returns([((4, 3), (true, 21, 1))]);
}

#[test]
fn operators_take_references() {
    subject!(|a: i32, b: i32| -> (i32, i32, bool) {
        let (mut total, x, y) = (0, &a, &b);
        total += x;
        total *= y;
        (total, -x + y * x, x < y)
    })
    .assert_returns([((3, 4), (12, 9, true))]);
}

#[test]
fn references_inside_tuples_and_options_compare_their_targets() {
    subject!(|all: [u32; 2]| -> [bool; 3] {
        let (a, b) = (&all[0], &all[1]);
        [(a, 1) < (b, 0), Some(&a) > Some(&b), (&a).partial_cmp(&b).unwrap().is_eq()]
    })
    .assert_returns([
        ([7, 3], [false, true, false]),
        ([3, 3], [false, false, true]),
        ([3, 7], [true, false, false]),
    ]);
}

#[test]
fn a_from_impl_may_call_the_from_of_a_number() {
    #[device]
    #[derive(Clone, Copy)]
    struct Level(u32);

    #[device]
    impl From<u8> for Level {
        fn from(byte: u8) -> Self {
            Self(u32::from(byte) + 1)
        }
    }
    subject!(|byte: u8| -> u32 { Level::from(byte).0 }).assert_returns([(255, 256)]);
}
