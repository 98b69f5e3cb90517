use gpu_runtime::prelude::*;

#[kernel]
fn under_a_condition(block: Block, n: usize, row: &mut Cells<f32>) {
    let column = thread_idx().x as usize;
    if column < n {
        let value = row[n - 1 - column];
        block.sync();
        row[column] = value;
    }
}

#[kernel]
fn after_a_return(block: Block, n: usize, row: &mut Cells<f32>) {
    let column = thread_idx().x as usize;
    if column >= n {
        return;
    }
    let value = row[n - 1 - column];
    block.sync();
    row[column] = value;
}

fn main() {}
