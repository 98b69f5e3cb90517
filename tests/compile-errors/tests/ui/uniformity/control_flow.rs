use gpu_runtime::prelude::*;

#[kernel]
fn break_affects_later_rounds(block: Block, n: u32) {
    for i in 0..n {
        block.sync();
        if i == block.rank() {
            break;
        }
    }
}

#[kernel]
fn continue_affects_the_rest_of_the_round(block: Block, n: u32) {
    for i in 0..n {
        if i == block.rank() {
            continue;
        }
        block.sync();
    }
}

#[kernel]
fn labelled_break(block: Block, n: u32) {
    'rows: for row in 0..n {
        block.sync();
        for column in 0..n {
            if row + column == block.rank() {
                break 'rows;
            }
        }
    }
}

#[kernel]
fn let_else(block: Block, values: &[u32]) {
    let Some(_) = values.get(block.rank() as usize) else { return };
    block.sync();
}

#[device]
fn question_mark(block: Block) -> Option<u32> {
    let below = block.rank().checked_sub(1)?;
    Some(block.count(below > 3))
}

#[kernel]
fn arm(block: Block, n: u32) {
    match (n, block.rank()) {
        (_, 0) => {}
        (0, _) => block.sync(),
        _ => {}
    }
}

#[kernel]
fn guard(block: Block, n: u32) {
    match n {
        0 if block.rank() > 4 => {}
        _ => block.sync(),
    }
}

#[kernel]
fn short_circuit(block: Block) {
    let _ = block.rank() == 0 || block.any(true);
}

#[kernel]
fn grid_stride_loop(block: Block, n: usize) {
    for _ in grid_stride(n) {
        block.sync();
    }
}

#[kernel]
fn closure(block: Block) {
    let wait = || block.sync();
    if block.rank() < 5 {
        wait();
    }
}

#[kernel]
fn critical_section(block: Block, locks: &Semaphores) {
    locks.with(0, || block.sync());
}

fn main() {}
