use gpu_runtime::prelude::*;

#[kernel]
fn sum(warp: Warp, values: &[u32], total: &mut Cells<u32>) {
    let lane = warp.lane() as usize;
    if lane < values.len() {
        let mut value = values[lane];
        for distance in [16, 8, 4, 2, 1] {
            value += warp.shuffle_down(value, distance);
        }
        if lane == 0 {
            total[0] = value;
        }
    }
}

fn main() {}
