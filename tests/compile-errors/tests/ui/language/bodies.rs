use gpu_runtime::prelude::*;

macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

struct Point {
    x: u32,
}

#[device]
fn statements(x: u32) -> u32 {
    fn inner() {}
    let (a, b);
    let mut c = 0;
    Point { x: c } = Point { x: c };
    let _address = &raw const x;
    #[unroll(many)]
    for i in 0.. {
        c += i;
    }
    inner();
    square!(x) + a + b + c
}

#[device]
fn messages(x: u32) {
    println!("{x}{x}{}{}{}{}{}{}{}{}{}{}{}{}", x, x, x, x, x, x, x, x, x, x, x, x);
    eprintln!("{x}");
    assert!(x > 0, concat!("not ", "positive"));
}

#[device]
fn closures(x: u32) -> u32 {
    let (add, subtract) = (|y: u32| x + y, |y: u32| x - y);
    add(1) + subtract(1)
}

fn main() {}
