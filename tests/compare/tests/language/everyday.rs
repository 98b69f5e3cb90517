//! Forms that come naturally to someone who writes numeric Rust.

use gpu_compare::subject;
use gpu_runtime::prelude::*;
use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Mul};

#[test]
fn an_array_takes_its_element_type_from_a_later_assignment() {
    #[device]
    fn zero<T: Default>() -> T {
        T::default()
    }
    subject!(|x: u32| -> u32 {
        let (mut first, mut second) = ([zero(); 8], [Default::default(); 2]);
        first[x as usize] = x;
        second[1] = first[3];
        second[1]
    })
    .assert_returns([(3, 3), (4, 0)]);
}

#[test]
fn functions_take_iterators() {
    #[device]
    fn total(items: impl Iterator<Item = u32>) -> u32 {
        let mut total = 0;
        for item in items {
            total += item;
        }
        total
    }

    #[device]
    fn doubled<I: IntoIterator<Item = u32>>(items: I) -> u32 {
        total(items.into_iter().map(|item| item * 2))
    }

    #[device]
    fn second<I: Iterator>(mut items: I) -> Option<I::Item> {
        items.nth(1)
    }

    #[device]
    fn spread<'a, I>(mut items: I) -> Option<u32>
    where
        I: DoubleEndedIterator<Item = &'a u32>,
    {
        Some(items.next_back()? - items.next()?)
    }
    subject!(|x: u32| -> [u32; 4] {
        let squares = total((0..x).map(|i| i * i)) + second((x..9).rev()).unwrap();
        [squares, doubled([x, 2]), doubled((0..x).rev()), spread([x, 5, 9].iter()).unwrap()]
    })
    .assert_returns([(4, [21, 12, 12, 5])]);
}

#[test]
fn generic_code_has_the_standard_bounds() {
    #[device]
    fn dot<T, const N: usize>(a: &[T; N], b: &[T; N]) -> f64
    where
        T: Clone + From<u8> + Into<f64> + Mul<Output = T> + AddAssign,
    {
        let mut total = T::from(0);
        for (a, b) in a.iter().zip(b) {
            total += a.clone() * b.clone();
        }
        total.into()
    }

    #[device]
    fn product<A: Mul<B>, B>(a: A, b: B) -> A::Output {
        a * b
    }

    #[device]
    fn sum<T>(a: &T, b: &T) -> T
    where
        for<'a> &'a T: Add<Output = T>,
    {
        a + b
    }

    #[device]
    fn gated(value: impl Into<u64>, gate: impl PartialOrd<u32>) -> u64 {
        if gate > 2 { value.into() } else { 0 }
    }
    subject!(|x: u32| -> (f64, u32, u32, u64) {
        (dot(&[x, 1], &[2, x]), product(x, 4), sum(&x, &1), gated(x, x))
    })
    .assert_returns([(5, (15.0, 20, 6, 5)), (2, (6.0, 8, 3, 0))]);
}

#[test]
fn standard_methods_can_be_named_by_their_traits() {
    subject!(|x: u8| -> ([u32; 2], f32, u8) {
        ([x, 1].map(Into::into), From::from(x), Ord::max(Clone::clone(&x), 7))
    })
    .assert_returns([(3, ([3, 1], 3.0, 7))]);
}

#[test]
fn a_range_of_floats_tests_a_value() {
    subject!(|x: f32| -> [bool; 3] {
        [(0.0..1.0).contains(&x), (0.0..=1.0).contains(&x), (x..=1.0).is_empty()]
    })
    .agrees_on([-0.0, 0.5, 1.0, 2.0, f32::NAN]);
}

#[test]
fn a_method_changes_an_element_of_a_borrowed_row() {
    #[device]
    #[derive(Clone, Copy)]
    struct Counter(u32);

    #[device]
    impl Counter {
        fn add(&mut self, step: u32) {
            self.0 += step;
        }
    }
    subject!(|x: u32| -> [u32; 2] {
        let mut rows = [[Counter(x); 2]; 2];
        for row in &mut rows {
            row[0].add(1);
        }
        for (position, pair) in rows[1].chunks_mut(2).enumerate() {
            pair[position].add(10);
        }
        let (top, _) = rows.split_at_mut(1);
        top[0][0].add(100);
        [rows[0][0].0, rows[1][0].0]
    })
    .assert_returns([(2, [103, 13])]);
}

#[test]
fn tables_are_constants_statics_slices_and_byte_strings() {
    const WEIGHTS: &[f32] = &[0.25, 0.5, 2.0];
    const STEPS: &[(i8, i8); 2] = &[(0, 1), (-1, 0)];
    const NOTHING: &[u8] = &[];
    const THREE: &usize = &3;
    static SQUARES: [u32; 4] = [0, 1, 4, 9];
    subject!(|i: usize| -> (f32, i8, u32, u8, [bool; 3]) {
        let (across, up) = STEPS[i % STEPS.len()];
        let tests = [NOTHING.is_empty(), matches!(&i, THREE), &WEIGHTS == &&WEIGHTS[..i]];
        (WEIGHTS.iter().take(i).sum(), across - up, SQUARES[i], b"0123"[i], tests)
    })
    .assert_returns([
        (2, (0.75, -1, 4, b'2', [true, false, false])),
        (3, (2.75, -1, 9, b'3', [true, true, true])),
    ]);
}

#[test]
fn a_struct_can_borrow_and_can_carry_a_marker_type() {
    #[device]
    struct Metres;

    #[device]
    struct Length<Unit>(u32, PhantomData<Unit>);

    #[device]
    struct Image<'a> {
        pixels: &'a [u32],
        width: usize,
    }

    #[device]
    trait Rows<'a> {
        fn row(&self, y: usize) -> &'a [u32];
    }

    #[device]
    impl<'a> Rows<'a> for Image<'a> {
        fn row(&self, y: usize) -> &'a [u32] {
            &self.pixels[y * self.width..][..self.width]
        }
    }

    #[device]
    impl<'a> Rows<'a> for &'a [u32] {
        fn row(&self, y: usize) -> &'a [u32] {
            &self[y..=y]
        }
    }
    subject!(|y: usize| -> u32 {
        let image = Image { pixels: &[1, 2, 3, 4], width: 2 };
        let length: Length<Metres> = Length(image.row(y).row(1)[0], PhantomData);
        length.0
    })
    .assert_returns([(0, 2), (1, 4)]);
}
