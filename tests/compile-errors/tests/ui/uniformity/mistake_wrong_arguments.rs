use gpu_runtime::prelude::*;

#[kernel]
fn scale(factor: f32, x: &[f32], y: &mut Cells<f32>) {
    for i in grid_stride(y.len()) {
        y[i] = factor * x[i];
    }
}

fn wrong_order(device: &Device, x: &Buffer<f32>, y: &mut Buffer<f32>) {
    let _ = scale::launch(device, Grid::blocks(1), x, 2.0, y);
}

fn wrong_type(device: &Device, x: &Buffer<f64>, y: &mut Buffer<f32>) {
    let _ = scale::launch(device, Grid::blocks(1), 2.0, x, y);
}

fn input_and_output(device: &Device, mut y: Buffer<f32>) {
    let _ = scale::launch(device, Grid::blocks(1), 2.0, &y, &mut y);
}

fn main() {}
