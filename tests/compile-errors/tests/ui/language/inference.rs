// What only rustc can find.
use gpu_runtime::prelude::*;

type Wide = u128;

#[device]
fn aliased(x: u64) -> u64 {
    (x as Wide >> 1) as u64
}

#[device]
fn tries_a_result(x: u32) -> Result<u8, u32> {
    let small = u8::try_from(x).map_err(|_| x)?;
    Ok(small)
}

#[device]
fn borrows_a_cell(cells: &mut Cells<u32>) {
    let first = &mut cells[0];
    *first = 1;
}

#[device]
#[derive(Debug)]
struct Owned(u32);

#[device]
fn shows_what_cannot_travel(owned: Owned, all: &[u32]) {
    println!("{owned:?}");
    println!("{all:?}");
}

#[device]
fn passes_a_constructor(x: Option<u32>) -> Option<Owned> {
    x.map(Owned)
}

#[device]
fn mistyped(x: u32) -> u32 {
    let y: u32 = 1.5;
    x + y
}

fn main() {}
