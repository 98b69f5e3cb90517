use gpu_runtime::prelude::*;

fn helper(x: u32) -> u32 {
    x + 1
}

#[device]
fn calls_a_function(x: u32) -> u32 {
    helper(x)
}

#[derive(Clone, Copy)]
struct Plain(u32);

#[device]
fn uses_a_struct(x: u32) -> u32 {
    Plain(x).0
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Marked(u32);

impl Marked {
    fn get(self) -> u32 {
        self.0
    }

    fn new() -> Self {
        Self(0)
    }

    fn twice(&self) -> u32 {
        self.0 * 2
    }

    fn min(self, _: Self) -> Self {
        self
    }
}

#[device]
fn calls_a_method(x: Marked) -> u32 {
    x.get()
}

#[device]
fn calls_a_method_through_a_reference(x: &Marked) -> u32 {
    x.twice()
}

#[device]
fn calls_an_associated_function() -> Marked {
    Marked::new()
}

// The plain method must not be taken for `Ord::min`.
#[device]
fn calls_a_method_with_a_standard_name(x: Marked) -> Marked {
    x.min(x)
}

impl std::ops::Add for Marked {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[device]
fn uses_an_operator(x: Marked) -> Marked {
    x + x
}

impl std::ops::Index<usize> for Marked {
    type Output = u32;

    fn index(&self, _: usize) -> &u32 {
        &self.0
    }
}

#[device]
fn uses_an_index(x: Marked) -> u32 {
    x[0]
}

trait Size {
    fn size(&self) -> u32;
}

#[device]
fn uses_a_trait<T: Size>(x: T) -> u32 {
    x.size()
}

#[device]
fn uses_a_missing_standard_method(x: f32) -> f32 {
    x.next_up()
}

#[device]
fn uses_a_missing_iterator(n: u32) {
    for _ in std::iter::repeat(n) {}
}

fn main() {}
