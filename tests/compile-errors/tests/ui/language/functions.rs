use gpu_runtime::prelude::*;

#[device]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[device]
struct Tree;

#[device]
impl Tree {
    fn depth(n: u32) -> u32 {
        if n == 0 { 0 } else { 1 + Self::depth(n / 2) }
    }
}

#[device]
async fn later() {}

#[device]
fn waits() {
    let _future = async { 1 };
}

#[device]
fn fails() -> ! {
    panic!()
}

#[device]
fn items() -> impl Iterator<Item = u32> {
    0..3
}

#[device]
#[cuda("__nanosleep(1)")]
fn unchecked() {}

#[device]
#[unsafe(cuda("$ + 1"))]
fn malformed() {}

#[device(inline)]
fn with_option() {}

#[device]
const LIMIT: u32 = 1;

#[device]
mod module {}

struct Settings {
    limit: f32,
}

impl Settings {
    fn filter(&self) {
        let _ = device_fn!(move |x: f32| x < self.limit);
    }
}

fn main() {
    let _ = device_fn!(|x| x + 1);
    let _ = device_fn!(42);
}
