//! Generics, traits, operators and closures.

use gpu_compare::subject;
use gpu_runtime::prelude::*;
use std::ops::{Add, AddAssign, Mul};

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Pair<T> {
    x: T,
    y: T,
}

#[device]
impl<T: Add<Output = T>> Add for Pair<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

#[device]
impl AddAssign for Pair<f32> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[device]
impl Mul<Pair<f32>> for f32 {
    type Output = Pair<f32>;

    fn mul(self, pair: Pair<f32>) -> Pair<f32> {
        Pair { x: self * pair.x, y: self * pair.y }
    }
}

#[device]
impl Pair<f32> {
    fn splat(value: f32) -> Self {
        Pair { x: value, y: value }
    }

    fn length(&self) -> f32 {
        (self.x * self.x + self.y * self.y).sqrt()
    }

    fn flip(&mut self) {
        *self = Pair { x: -self.x, ..*self };
    }
}

#[device]
trait Real: Copy + Add<Output = Self> + PartialOrd {
    const HALF: Self;
    type Wide;

    fn sqrt(self) -> Self;

    fn widen(self) -> Self::Wide;

    fn twice(self) -> Self {
        self + self
    }
}

#[device]
impl Real for f32 {
    const HALF: f32 = 0.5;
    type Wide = f64;

    fn sqrt(self) -> f32 {
        f32::sqrt(self)
    }

    fn widen(self) -> f64 {
        self.into()
    }
}

#[test]
fn operators_and_methods_work_on_structs() {
    #[device]
    fn blend(a: Pair<f32>, scale: f32) -> (Pair<f32>, f32) {
        let mut pairs = [Pair::default(), Pair::splat(1.0)];
        pairs[0] += scale * a + pairs[1];
        pairs[0].flip();
        (pairs[0], pairs[0].length())
    }
    subject!(|a: Pair<f32>, scale: f32| -> (Pair<f32>, f32) { blend(a, scale) })
        .assert_returns([((Pair { x: 1.0, y: 1.5 }, 2.0), (Pair { x: -3.0, y: 4.0 }, 5.0))]);
}

#[test]
fn traits_have_defaults_types_and_constants() {
    #[device]
    fn generic<T: Real>(x: T) -> T::Wide {
        if x < T::HALF { x.twice() } else { x.sqrt() + T::HALF }.widen()
    }
    subject!(|x: f32| -> f64 { generic(x) }).assert_returns([(0.25, 0.5), (9.0, 3.5)]);
}

#[test]
fn closures_capture_and_functions_pass() {
    #[device]
    fn fold<T: Copy, const N: usize>(items: [T; N], mut op: impl FnMut(T, T) -> T) -> T {
        let mut total = items[0];
        for &item in &items[1..] {
            total = op(total, item);
        }
        total
    }

    #[device]
    fn subtract(a: i64, b: i64) -> i64 {
        a - b
    }

    #[device]
    fn use_them(base: i64) -> [i64; 4] {
        let mut calls = 0;
        let digits = fold([1, 2, 3], |a, b| {
            calls += 1;
            a * base + b
        });
        [digits, calls, fold([base, 1, 2], subtract), fold([3, base, 2], i64::max)]
    }
    subject!(|base: i64| -> [i64; 4] { use_them(base) }).assert_returns([(10, [123, 2, 7, 10])]);
}

#[test]
fn host_closures_reach_kernels() {
    #[device]
    trait Transform: Copy {
        fn apply(self, x: f32) -> f32;
    }

    #[device]
    impl<C: gpu_runtime::Closure<(f32,), f32>> Transform for gpu_runtime::DeviceFn<(f32,), f32, C> {
        fn apply(self, x: f32) -> f32 {
            self.call((x,))
        }
    }

    #[kernel]
    fn transform(change: impl Transform, values: &mut Cells<f32>) {
        for i in grid_stride(values.len()) {
            values[i] = change.apply(values[i]);
        }
    }

    let device = crate::device();
    let mut values = device.upload(&[1.0, -4.0]).unwrap();
    for (steps, offset) in [(2u8, Pair { x: 0.5f32, y: 0.0 }), (3, Pair { x: 0.0, y: 0.0 })] {
        let change = device_fn!(move |x: f32| x.abs() * f32::from(steps) + offset.x);
        transform::launch(&device, Grid::covering(2), change, &mut values).unwrap();
    }
    assert_eq!(values.to_vec().unwrap(), [7.5, 25.5]);
}

#[test]
fn items_work_across_modules_and_crates() {
    mod geometry {
        use gpu_runtime::device;

        pub type Length = u16;
        const SIDES: Length = 4;

        #[device]
        #[derive(Clone, Copy)]
        pub struct Square(Length);

        #[device]
        fn private(side: Length) -> Length {
            side * SIDES
        }

        #[device]
        pub fn square(side: Length) -> Square {
            Square(side)
        }

        #[device]
        impl gpu_compare::Digest for Square {
            fn digest(self) -> u64 {
                private(self.0).into()
            }
        }
    }
    use geometry::square as renamed;
    use gpu_compare::Digest;

    subject!(|side: geometry::Length| -> [u64; 3] {
        let nested = Some([geometry::square(side); 2]).digest();
        [renamed(side).digest(), nested, gpu_compare::mix(1, <u16 as Digest>::digest(side))]
    })
    .agrees_on([3, 500]);
}

#[test]
fn const_generics_size_types_and_loops() {
    #[device]
    struct Matrix<const ROWS: usize, const COLUMNS: usize>([[i32; COLUMNS]; ROWS]);

    #[device]
    impl<const ROWS: usize, const COLUMNS: usize> Matrix<ROWS, COLUMNS> {
        const CELLS: usize = ROWS * COLUMNS;

        fn transposed(&self) -> Matrix<COLUMNS, ROWS> {
            let mut result = Matrix([[0; ROWS]; COLUMNS]);
            for cell in 0..Self::CELLS {
                result.0[cell % COLUMNS][cell / COLUMNS] = self.0[cell / COLUMNS][cell % COLUMNS];
            }
            result
        }
    }
    subject!(|rows: [[i32; 3]; 2]| -> [[i32; 2]; 3] { Matrix(rows).transposed().0 })
        .assert_returns([([[1, 2, 3], [4, 5, 6]], [[1, 4], [2, 5], [3, 6]])]);
}

#[test]
fn conversions_comparisons_and_unary_operators_can_be_overloaded() {
    #[device]
    struct Reversed(i32);

    #[device]
    impl From<u8> for Reversed {
        fn from(byte: u8) -> Self {
            Self(byte.into())
        }
    }

    #[device]
    impl std::ops::Neg for &Reversed {
        type Output = i32;

        fn neg(self) -> i32 {
            -self.0
        }
    }

    #[device]
    impl PartialEq for Reversed {
        fn eq(&self, other: &Self) -> bool {
            self.0 == other.0
        }
    }

    #[device]
    impl PartialOrd for Reversed {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            other.0.partial_cmp(&self.0)
        }
    }
    subject!(|a: u8, b: u8| -> (bool, bool, i32) {
        let (a, b): (_, Reversed) = (Reversed::from(a), b.into());
        (a < b, a != b, -&a)
    })
    .assert_returns([((2, 1), (true, true, -2))]);
}

#[test]
fn move_closures_own_their_captures() {
    #[device]
    fn twice(function: &mut impl FnMut() -> u32) -> u32 {
        function() * 10 + function()
    }
    subject!(|start: u32| -> [u32; 3] {
        let mut count = start;
        let mut next = move || {
            count += 1;
            count
        };
        count = 7;
        [twice(&mut next), next(), count]
    })
    .assert_returns([(0, [12, 3, 7])]);
}

#[test]
fn some_passes_as_a_function() {
    subject!(|x: u32| -> u32 { [x, 2].map(Some)[0].unwrap() + 2 }).assert_returns([(1, 3)]);
}

#[test]
fn a_closure_keeps_what_it_reached_through_a_variable_that_changes() {
    #[device]
    struct Owned(u32);

    #[device]
    fn consume(owned: Owned) -> u32 {
        owned.0
    }
    subject!(|x: u32| -> [u32; 5] {
        let (all, mut other) = ([x, 2, 3], [0; 2]);
        let (mut rest, mut rows, mut owned) = (&all[..], (&all[1], &all[2]), Owned(x));
        let head = || rest[0] + rest.len() as u32;
        let pair = || *rows.0;
        let moved = || consume(owned);
        (rest, rows, owned) = (&rest[1..], (&9, &9), Owned(50));
        let mut target = &mut other[..1];
        let mut store = |value: u32| target[0] = value;
        store(x);
        let mut advance = || rest = &rest[1..];
        advance();
        target = &mut other[1..];
        target[0] = owned.0 + rows.0;
        [head(), pair(), moved(), rest[0], other[0] + other[1]]
    })
    .assert_returns([(7, [10, 2, 7, 3, 66])]);
}

#[test]
fn a_closure_changes_the_variables_that_it_borrows() {
    #[device]
    trait Reader {
        fn pop(&mut self) -> u32;
    }

    #[device]
    impl Reader for &[u32] {
        fn pop(&mut self) -> u32 {
            let first = self[0];
            *self = &self[1..];
            first
        }
    }
    subject!(|x: u32| -> [u32; 3] {
        let (mut rest, mut held) = (&[x, 2][..], Some(x));
        let mut pop = || rest.pop();
        let mut report = || print!("{:.0}", held.take().is_some());
        report();
        [pop(), rest[0], held.unwrap_or(0)]
    })
    .assert_returns([(7, [7, 2, 0])]);
}
