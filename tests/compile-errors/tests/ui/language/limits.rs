use gpu_runtime::prelude::*;

#[device]
fn many_parameters(
    _a: u8, _b: u8, _c: u8, _d: u8, _e: u8, _f: u8, _g: u8, _h: u8, _i: u8,
    _j: u8, _k: u8, _l: u8, _m: u8, _n: u8, _o: u8, _p: u8, _q: u8, _r: u8,
    _s: u8, _t: u8, _u: u8, _v: u8, _w: u8, _x: u8, _y: u8,
) {
}

macro_rules! define {
    ($($name:ident)*) => {
        #[device]
        fn many_alternatives(all: [Result<u8, u8>; 7]) -> u8 {
            let [$(Ok($name) | Err($name)),*] = all;
            0 $(^ $name)*
        }
    };
}

define!(a b c d e f g);

macro_rules! small {
    () => {
        0..10
    };
}

#[device]
fn macro_as_pattern(x: u8) -> bool {
    matches!(x, small!())
}

#[kernel]
fn tries_in_a_kernel(x: &[u8]) {
    x.first()?;
}

#[device]
fn special_closure() {
    let _same = for<'a> |x: &'a u8| -> &'a u8 { x };
}

#[device]
#[unsafe(cuda("größe"))]
fn not_ascii() {}

#[device]
#[unsafe(cuda("${1 + 1"))]
fn unclosed() {}

macro_rules! method {
    () => {
        fn made() {}
    };
}

#[device]
trait Made {
    method!();
}

fn main() {}
