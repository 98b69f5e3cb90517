// In each case the CPU would call the plain method, and the GPU another.
use gpu_runtime::prelude::*;

#[device]
trait Size {
    fn required(&self) -> u32;

    fn provided(&self) -> u32 {
        1
    }

    fn generic<T>(&self, _: T) -> u32 {
        2
    }
}

#[device]
struct Thing;

#[device]
impl Size for Thing {
    fn required(&self) -> u32 {
        0
    }
}

impl Thing {
    fn required(&self) -> u32 {
        10
    }

    fn provided(&self) -> u32 {
        11
    }

    fn generic<T>(&self, _: T) -> u32 {
        12
    }
}

#[device]
struct Holder<T>(T);

#[device]
impl<T> Size for Holder<T> {
    fn required(&self) -> u32 {
        0
    }
}

impl<T> Holder<T> {
    fn provided(&self) -> u32 {
        21
    }
}

#[device]
#[derive(Clone, Copy)]
struct Cell<T>(T);

impl Cell<u8> {
    fn clone(&self) -> Self {
        Self(0)
    }

    fn from(_: u8) -> Self {
        Self(0)
    }

    fn into(self) -> u8 {
        0
    }

    fn partial_cmp(&self, _: &Self) -> Option<std::cmp::Ordering> {
        None
    }
}

// Methods of the prelude's traits.

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pair(u32, u32);

#[device]
impl Pair {
    fn max(&self, other: Self) -> Self {
        other
    }

    fn lt(self, _: &Self) -> bool {
        true
    }

    fn add(&self, other: Self) -> Self {
        other
    }
}

#[device]
fn shadowed_by_ord(pair: Pair) -> u32 {
    pair.max(pair).0
}

#[device]
fn shadowed_by_partial_ord(pair: &Pair) -> bool {
    pair.lt(pair)
}

// Inherent methods of the standard library.

#[device]
trait Extension: Sized {
    fn next_up(self) -> u32 {
        0
    }

    fn is_sorted(self) -> bool {
        true
    }

    fn skip_while(&self, _: impl Fn(&u32) -> bool) -> u32 {
        0
    }
}

#[device]
impl<T> Extension for T {}

#[device]
fn shadowed_by_a_float_method(x: f32) -> u32 {
    x.next_up() as u32
}

#[device]
fn shadowed_by_a_slice_method(x: &[u32]) -> bool {
    x.is_sorted()
}

#[device]
fn shadowed_by_iterator(n: u32) {
    let _ = (0..n).skip_while(|i| *i < 2);
}

#[device]
fn shadowed_in_a_path(x: f64) {
    f64::next_up(x);
}

// Methods of operators.

#[device]
impl std::ops::Add for Pair {
    type Output = Self;

    fn add(self, _: Self) -> Self {
        self
    }
}

#[device]
fn shadowed_by_an_imported_operator(pair: Pair) -> Pair {
    use std::ops::Add;
    pair.add(pair)
}

#[device]
trait Negate {
    fn neg(&self) -> Self;
}

#[device]
fn shadowed_by_an_operator_bound<T: Negate + std::ops::Neg<Output = T>>(x: T) -> T {
    x.neg()
}

// Methods of plain traits that take the receiver with fewer borrows.

#[device]
struct Counter(u32);

trait Plain: Sized {
    fn get_count(self) -> u32 {
        10
    }

    fn increment(&self) {}
}

impl Plain for Counter {}

#[device]
impl Counter {
    fn get_count(&self) -> u32 {
        self.0
    }

    fn increment(&mut self) {
        self.0 += 1;
    }
}

trait PlainBound: Sized {
    fn get_rank(self) -> u32 {
        10
    }
}

#[device]
trait Ranked {
    fn get_rank(&self) -> u32 {
        1
    }
}

#[device]
impl<T: PlainBound> Ranked for T {}

fn main() {}
