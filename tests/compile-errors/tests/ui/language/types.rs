// All of a function's errors come at once.
use gpu_runtime::prelude::*;

#[device]
fn heap(count: usize) -> usize {
    let list = vec![0; count];
    let boxed = Box::new(1);
    let empty: Vec<u8> = Vec::new();
    let text = format!("{count}");
    list.len() + *boxed + empty.len() + text.len()
}

#[device]
fn dynamic(shown: &dyn std::fmt::Debug, call: fn(u8) -> u8, raw: *const u8) {
    let _ = (shown, call, raw);
}

#[device]
fn wide(x: u64) -> u64 {
    ((x as u128 * 3u128) >> 64) as u64
}

#[device]
fn text(x: u8) -> bool {
    let _name = "kernel";
    x == 'a' as u8
}

#[device]
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed(u8, u32);

#[device]
enum Nothing {}

#[device]
union Either {
    whole: u32,
    real: f32,
}

#[device]
#[repr(u8)]
enum Numbered {
    Three = 3,
    Four(),
}

fn main() {}
