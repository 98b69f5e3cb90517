//! Reduces each column: a thread iterates down one column, and a group of such threads shares one
//! chunk of it. Elements are loaded individually, so any width and alignment works.

use super::Map;
use super::job::{Job, Plan, Reducer, THREADS, count_items, reduce_strided};
use crate::{Operator, Size};
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, ViewMut};

/// Minimum number of contiguous bytes that a block reads from each row, if the row is that long.
const ROW_BYTES: usize = 256;
/// A chunk is limited to `MAX_CHUNK_STEPS` steps or `MAX_CHUNK_ROWS` rows, whichever is longer.
/// Longer chunks slow down a large matrix, especially with unaligned rows, where adjacent blocks
/// share sectors.
const MAX_CHUNK_STEPS: usize = 8;
const MAX_CHUNK_ROWS: usize = 256;

pub fn plan<A, B>(device: &Device, size: Size) -> Plan {
    // A larger group needs fewer chunks, as long as each thread has at least two steps.
    let max_group_size = (THREADS * size_of::<A>() / ROW_BYTES).clamp(1, THREADS / 32);
    let preferred_group_size = (size.height / (2 * count_items::<A, B>())).clamp(1, max_group_size);
    let group_size = (THREADS / size.width.min(THREADS).next_power_of_two())
        .max(preferred_group_size.isolate_highest_one());
    let group_count = size.width.next_multiple_of(THREADS / group_size);
    let step = group_size * count_items::<A, B>();
    let max_steps = MAX_CHUNK_STEPS.max(MAX_CHUNK_ROWS / step);
    Plan::new(device, size, group_size, group_count, size.height, step, max_steps)
}

pub fn launch<A: Element, B: Element, T: Element, M: Map<A, B, Output = T>, O: Operator<T>>(
    job: Job<'_, A, B, M, O, T>,
    plan: Plan,
    results: ViewMut<'_, T>,
) -> Result<()> {
    let blocks_per_row = job.size.width.div_ceil(THREADS / plan.group_size as usize);
    let launch = if job.b_is_vector {
        reduce_columns::launch::<A, B, T, M, O, true>
    } else {
        reduce_columns::launch::<A, B, T, M, O, false>
    };
    launch(
        job.a.device(),
        Grid::blocks(blocks_per_row * plan.chunk_count),
        plan,
        blocks_per_row as u32,
        job.reducer,
        job.a,
        job.b,
        results,
    )
}

#[kernel(threads = THREADS)]
fn reduce_columns<
    A: Element,
    B: Element,
    T: Element,
    M: Map<A, B, Output = T>,
    O: Operator<T>,
    const B_IS_VECTOR: bool,
>(
    block: Block,
    plan: Plan,
    blocks_per_row: u32,
    reducer: Reducer<M, O, T>,
    a: &[A],
    b: &[B],
    results: &mut Cells<T>,
) {
    let (Size { width, height }, group_size) = (plan.size, plan.group_size);
    let columns = THREADS as u32 >> group_size.trailing_zeros();
    let group_rank = block.rank() >> columns.trailing_zeros();
    let (chunk, column) = (
        (block_idx().x / blocks_per_row) as usize,
        (block_idx().x % blocks_per_row) as usize * columns as usize
            + (block.rank() & (columns - 1)) as usize,
    );
    // For a non-commutative operator, a thread takes consecutive rows.
    let thread_len = plan.chunk_len >> group_size.trailing_zeros();
    let (offset, stride) = if O::COMMUTATIVE {
        (group_rank as usize, group_size)
    } else {
        (group_rank as usize * thread_len, 1)
    };
    let row = chunk * plan.chunk_len + offset;
    let rows = (height.saturating_sub(row) + stride as usize - 1) >> stride.trailing_zeros();
    let a_access = (row * width + column, stride as usize * width);
    let b_access = if B_IS_VECTOR { (row, stride as usize) } else { a_access };
    let count = if column < width { rows.min(thread_len) } else { 0 };
    let mut accumulator = reduce_strided(
        reducer,
        reducer.identity,
        (a.as_cells(), a_access),
        (b.as_cells(), b_access),
        count,
    );

    if group_size > 1 {
        let partials = shared![T; THREADS];
        partials[block.rank() as usize] = accumulator;
        block.sync();
        for other in 1..if group_rank == 0 { group_size } else { 0 } {
            accumulator =
                reducer.op.apply(accumulator, partials[(other * columns + block.rank()) as usize]);
        }
    }
    if group_rank == 0 && column < width {
        results[chunk * width + column] = accumulator;
    }
}
