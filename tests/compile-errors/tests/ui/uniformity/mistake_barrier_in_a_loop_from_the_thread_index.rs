use gpu_runtime::prelude::*;

#[kernel]
fn shift_row(block: Block, row: &mut Cells<f32>) {
    let (width, first) = (row.len(), row[0]);
    for column in (thread_idx().x as usize..width).step_by(block_dim().x as usize) {
        let value = if column + 1 < width { row[column + 1] } else { first };
        block.sync();
        row[column] = value;
    }
}

fn main() {}
