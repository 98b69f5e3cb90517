use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy)]
enum State {
    Alive,
    Dead,
}

fn main() {
    let _ = Device::cpu().upload(&[State::Alive, State::Dead]);
}
