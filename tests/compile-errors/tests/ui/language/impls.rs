use gpu_runtime::prelude::*;

#[device]
trait Weight {
    fn weight(&self) -> u32 {
        1
    }
}

#[device]
struct Feather;

// The GPU would run the default where the CPU runs this.
impl Weight for Feather {
    fn weight(&self) -> u32 {
        0
    }
}

#[device]
struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {}
}

#[device]
struct Pointer(u32);

// A coercion or a method call would run this on the CPU alone.
impl std::ops::Deref for Pointer {
    type Target = u32;

    fn deref(&self) -> &u32 {
        &self.0
    }
}

#[device]
impl Weight for [u8] {}

#[device]
struct Row([u32; 2]);

#[device]
impl std::ops::Index<usize> for Row {
    type Output = u32;

    fn index(&self, index: usize) -> &u32 {
        &self.0[index]
    }
}

#[device]
impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn ne(&self, _: &Self) -> bool {
        true
    }
}

macro_rules! method {
    () => {
        fn made() {}
    };
}

#[device]
impl Row {
    method!();
}

#[device]
#[derive(PartialEq, PartialOrd)]
#[repr(u8)]
enum Ranked {
    High(u8) = 2,
    Low = 1,
}

fn main() {}
