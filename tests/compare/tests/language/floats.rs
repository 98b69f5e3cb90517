//! Where CUDA's floats differ from Rust's.

use gpu_compare::subject;

#[test]
fn floats_saturate_into_integers_and_nan_gives_zero() {
    subject!(|x: f64| -> (u8, i32, i64, u64, i64) {
        (x as u8, x as i32, x as i64, x as u64, x as f32 as i64)
    })
    .assert_returns([
        (f64::NAN, (0, 0, 0, 0, 0)),
        (1e30, (255, i32::MAX, i64::MAX, u64::MAX, i64::MAX)),
        (-1e30, (0, i32::MIN, i64::MIN, 0, i64::MIN)),
        (-1.9, (0, -1, -1, 0, -1)),
    ]);
}

#[test]
fn every_cast_to_an_integer_agrees_at_the_ends_of_its_range() {
    let ends = [7, 8, 15, 16, 31, 32, 63, 64].map(|bits| 2f64.powi(bits));
    let near = ends.into_iter().flat_map(|end| [end, end - 1.0, end + 1.0, end * (1.0 - 1e-7)]);
    let inputs = near.chain([0.0, 0.9, f64::INFINITY, f64::NAN]).flat_map(|x| [x, -x]);
    subject!(|x: f64| -> ([i64; 8], [u64; 8]) {
        let y = x as f32;
        let narrow = [x as i8 as i64, x as i16 as i64, y as i8 as i64, y as i16 as i64];
        let low = [x as u8 as u64, x as u16 as u64, y as u8 as u64, y as u16 as u64];
        let ([a, b, c, d], [e, f, g, h]) = (narrow, low);
        (
            [a, b, c, d, x as i32 as i64, x as i64, y as i32 as i64, y as i64],
            [e, f, g, h, x as u32 as u64, x as u64, y as u32 as u64, y as u64],
        )
    })
    .agrees_on(inputs);
    subject!(|x: i32| -> (i32, u32, i64, u8) {
        (f32::INFINITY as i32 ^ x, -1e30f32 as u32, f64::INFINITY as i64, 300.0f32 as u8)
    })
    .assert_returns([(0, (i32::MAX, 0, i64::MAX, 255))]);
}

#[test]
fn constants_keep_their_bits() {
    const TABLE: [f32; 6] =
        [0.1, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::from_bits(1)];
    subject!(|at: usize| -> (u32, u32, u64) {
        let double = [5e-324, f64::NAN, -0.0, f64::MAX, 0.1, f64::NEG_INFINITY];
        (TABLE[at].to_bits(), 1e-45f32.to_bits(), double[at].to_bits())
    })
    .agrees_on(0..6)
    .assert_returns([(1, (1 << 31, 1, f64::NAN.to_bits()))]);
}

#[test]
fn a_table_with_such_floats_keeps_its_other_fields() {
    const ROWS: &[(u8, f64, Option<f32>, i16)] =
        &[(1, f64::INFINITY, None, -2), (3, 0.5, Some(f32::NEG_INFINITY), 4)];
    subject!(|at: usize| -> (u8, u64, u32, i16) {
        let (first, double, single, last) = ROWS[at];
        (first, double.to_bits(), single.map_or(9, f32::to_bits), last)
    })
    .agrees_on(0..2);
}

#[test]
fn single_precision_never_widens() {
    subject!(|x: f32| -> f32 { x + 1.0 - x }).assert_returns([(16_777_216.0, 0.0)]);
}

#[test]
fn only_mul_add_fuses() {
    let (x, square) = (1.0 + 1.0 / 8192.0, 1.0 + 1.0 / 4096.0);
    subject!(|a: f32, c: f32| -> [f32; 2] { [a * a + c, a.mul_add(a, c)] })
        .assert_returns([((x, -square), [0.0, 1.0 / 8192.0 / 8192.0])]);
}

#[test]
fn nan_is_unequal_ignored_by_min_and_max_and_kept_by_clamp() {
    subject!(|nan: f32, x: f32| -> (bool, [f32; 4], f32) {
        (nan != nan, [nan.min(x), x.min(nan), nan.max(x), x.max(nan)], nan.clamp(0.0, 1.0))
    })
    .assert_returns([((f32::NAN, 2.0), (true, [2.0; 4], f32::NAN))]);
}

#[test]
fn rounding_goes_away_from_zero() {
    subject!(|x: f32| -> [f32; 2] { [x.round(), x.fract()] })
        .assert_returns([(2.5, [3.0, 0.5]), (-3.5, [-4.0, -0.5])]);
}
