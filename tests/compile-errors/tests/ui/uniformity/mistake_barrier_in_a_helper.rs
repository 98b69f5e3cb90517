use gpu_runtime::prelude::*;

#[device]
fn wait_then_store<T: Element>(block: Block, row: &mut Cells<T>, column: usize, value: T) {
    wait(block);
    row[column] = value;
}

#[device]
fn wait(block: Block) {
    block.sync();
}

#[kernel]
fn reverse(block: Block, n: usize, row: &mut Cells<f32>) {
    let column = thread_idx().x as usize;
    if column < n {
        let value = row[n - 1 - column];
        wait_then_store(block, row, column, value);
    }
}

fn main() {}
