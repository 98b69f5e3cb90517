use gpu_runtime::prelude::*;

#[kernel]
fn assigned_in_a_branch(block: Block) {
    let mut rounds = 1;
    if block.rank() == 0 {
        rounds = 2;
    }
    for _ in 0..rounds {
        block.sync();
    }
}

#[kernel]
fn carried_round_a_loop(block: Block) {
    let (mut a, mut b, mut c) = (0, 0, 0);
    for _ in 0..4 {
        if a == 0 {
            block.sync();
        }
        a = b;
        b = c;
        c = block.rank();
    }
}

#[kernel]
fn carried_out_by_a_break(block: Block, n: u32) {
    let mut found = 0;
    for i in 0..n {
        found = block.rank();
        if i == 3 {
            break;
        }
        found = 0;
    }
    if found == 0 {
        block.sync();
    }
}

#[kernel]
fn written_through_a_reference(block: Block) {
    let mut pair = (0, 0);
    let second = &mut pair.1;
    *second = block.rank();
    if pair.1 == 0 {
        block.sync();
    }
}

#[kernel]
fn written_by_a_closure(block: Block) {
    let mut total = 0;
    let mut add = |value| total += value;
    add(block.rank());
    if total == 0 {
        block.sync();
    }
}

#[kernel]
fn written_at_the_threads_index(block: Block) {
    let mut flags = [false; 4];
    flags[block.rank() as usize % 4] = true;
    if flags[0] {
        block.sync();
    }
}

#[kernel]
fn atomic(block: Block, counter: &mut Cells<u32>) {
    while counter.atomic(0).load(Relaxed) == 0 {
        block.sync();
    }
}

#[kernel]
fn own_slice(block: Block, values: &[u32]) {
    let rest = &values[block.rank() as usize..];
    for _ in 0..rest.len() {
        block.sync();
    }
}

fn main() {}
