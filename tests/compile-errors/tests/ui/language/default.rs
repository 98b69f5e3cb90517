use gpu_runtime::prelude::*;

#[device]
struct Log(u32);

#[device]
impl Log {
    fn default() -> Self {
        println!("a new log");
        Self(0)
    }
}

fn main() {}
