//! Reduces each row: a group of threads reduces one chunk of a row. It uses vector loads, unless
//! the rows are short and unaligned or the whole input is small.

use super::Map;
use super::job::{Job, Plan, Reducer, THREADS, count_items, reduce_strided};
use crate::access::zeroed;
use crate::{Operator, alignment, block};
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, ViewMut};

/// The number of vector loads per input that a thread has in flight.
const VECTORS: usize = 4;
/// Maximum element count per multiprocessor, and maximum width, of a small input. Its time is
/// dominated by the instruction count, which is lower with scalar loads.
const SMALL_PER_MULTIPROCESSOR: usize = 2 << 10;
const SMALL_WIDTH: usize = 2 << 10;

/// Returns the number of elements in one vector load.
const fn vector_width<A>() -> usize {
    match size_of::<A>() {
        1 => 16,
        2 => 8,
        3 | 4 => 4,
        5..=16 => 2,
        _ => 1,
    }
}

/// Selects the instance of a function whose last generic parameter is `vector_width::<$A>()`. The
/// match is on a constant, so rustc generates no other instance.
macro_rules! with_vector_width {
    ($kernel:ident::$function:ident::<$A:ident, $($parameter:ident,)* ..>) => {
        match const { vector_width::<$A>() } {
            16 => $kernel::$function::<$A, $($parameter,)* 16>,
            8 => $kernel::$function::<$A, $($parameter,)* 8>,
            4 => $kernel::$function::<$A, $($parameter,)* 4>,
            2 => $kernel::$function::<$A, $($parameter,)* 2>,
            _ => $kernel::$function::<$A, $($parameter,)* 1>,
        }
    };
}

pub fn list_kernels<A: Element, T: Element, M: Map<A, A, Output = T>, O: Operator<T>>()
-> Vec<Kernel> {
    vec![
        reduce_rows::kernel::<A, A, T, M, O, 1>(),
        with_vector_width!(reduce_rows::kernel::<A, A, T, M, O, ..>)(),
    ]
}

/// Returns the vector width for `job`, which is 1 for scalar loads.
fn select_vector_width<A: Element, B, M, O, T>(job: &Job<'_, A, B, M, O, T>) -> usize {
    let (vector_len, size) = (vector_width::<A>(), job.size);
    let is_small = size.area() <= SMALL_PER_MULTIPROCESSOR * job.a.device().info().multiprocessors
        && size.width <= SMALL_WIDTH;
    if (has_aligned_rows(job) || size.width >= 32 * vector_len) && !is_small {
        vector_len
    } else {
        1
    }
}

fn has_aligned_rows<A: Element, B, M, O, T>(job: &Job<'_, A, B, M, O, T>) -> bool {
    job.size.width.is_multiple_of(vector_width::<A>()) && job.a.address().is_multiple_of(16)
}

pub fn plan<A: Element, B, M, O, T>(job: Job<'_, A, B, M, O, T>) -> Plan {
    let (device, size) = (job.a.device(), job.size);
    // The minimum group covers whole sectors with each load. For unaligned rows, it has a thread
    // for each element before and after the aligned vectors.
    let (items_per_thread, min_group_size) = match select_vector_width(&job) {
        1 => (count_items::<A, B>(), 4),
        vector_len => (VECTORS * vector_len, if has_aligned_rows(&job) { 2 } else { 32 }),
    };
    let group_size = match size.width.div_ceil(items_per_thread) {
        THREADS.. => THREADS,
        33.. if size.height <= device.info().multiprocessors => THREADS,
        threads => threads.next_power_of_two().clamp(min_group_size, 32),
    };
    Plan::new(
        device,
        size,
        group_size,
        size.height,
        size.width,
        group_size * items_per_thread,
        usize::MAX,
    )
}

pub fn launch<A: Element, B: Element, T: Element, M: Map<A, B, Output = T>, O: Operator<T>>(
    job: Job<'_, A, B, M, O, T>,
    plan: Plan,
    results: ViewMut<'_, T>,
) -> Result<()> {
    let launch = if select_vector_width(&job) == 1 {
        reduce_rows::launch::<A, B, T, M, O, 1>
    } else {
        with_vector_width!(reduce_rows::launch::<A, B, T, M, O, ..>)
    };
    let b_stride = if job.b_is_vector { 0 } else { job.size.width };
    let grid = Grid::covering(results.len() * plan.group_size as usize);
    launch(job.a.device(), grid, plan, job.reducer, job.a, job.b, b_stride, results)
}

#[kernel(threads = THREADS)]
fn reduce_rows<
    A: Element,
    B: Element,
    T: Element,
    M: Map<A, B, Output = T>,
    O: Operator<T>,
    const VECTOR_WIDTH: usize,
>(
    block: Block,
    warp: Warp,
    plan: Plan,
    reducer: Reducer<M, O, T>,
    a: &[A],
    b: &[B],
    b_stride: usize,
    results: &mut Cells<T>,
) {
    let item = (block_idx().x as usize * THREADS + block.rank() as usize)
        >> plan.group_size.trailing_zeros();
    let group_rank = block.rank() & (plan.group_size - 1);
    let (row, chunk) = if plan.chunk_count == 1 {
        (item, 0)
    } else {
        (item / plan.chunk_count, item % plan.chunk_count)
    };
    // Chunk boundaries are shifted to aligned addresses, so that only the ends of a row need scalar
    // loads.
    let misalignment = if VECTOR_WIDTH > 1 && plan.chunk_count > 1 {
        alignment::count_until_aligned(a.as_cells().window(row * plan.size.width, 0), VECTOR_WIDTH)
    } else {
        0
    };
    let chunk_start = |chunk: usize| {
        if chunk == 0 { 0 } else { plan.size.width.min(chunk * plan.chunk_len + misalignment) }
    };
    let start = chunk_start(chunk);
    let len = if item < results.len() { chunk_start(chunk + 1) - start } else { 0 };
    let a = a.as_cells().window(row * plan.size.width + start, len as u32);
    let b = b.as_cells().window(row * b_stride + start, a.len() as u32);
    let accumulator = if VECTOR_WIDTH == 1 {
        reduce_chunk_scalar(block, warp, plan, group_rank, reducer, a, b)
    } else {
        reduce_chunk_vectorized::<_, _, _, _, _, VECTOR_WIDTH>(
            block, warp, plan, group_rank, reducer, a, b,
        )
    };
    if group_rank == 0 && item < results.len() {
        results[item] = accumulator;
    }
}

/// Reduces one chunk with scalar loads. The result is valid in the group's first thread.
#[device]
fn reduce_chunk_scalar<
    A: Element,
    B: Element,
    T: Element,
    M: Map<A, B, Output = T>,
    O: Operator<T>,
>(
    block: Block,
    warp: Warp,
    plan: Plan,
    group_rank: u32,
    reducer: Reducer<M, O, T>,
    a: &Cells<A>,
    b: &Cells<B>,
) -> T {
    // For a non-commutative operator, a thread takes consecutive elements.
    let thread_len = plan.chunk_len as u32 >> plan.group_size.trailing_zeros();
    let (first, stride) =
        if O::COMMUTATIVE { (group_rank, plan.group_size) } else { (group_rank * thread_len, 1) };
    let count = ((a.len() as u32).saturating_sub(first) + stride - 1) >> stride.trailing_zeros();
    let access = (first as usize, stride as usize);
    let thread_aggregate = reduce_strided(
        reducer,
        reducer.identity,
        (a, access),
        (b, access),
        count.min(thread_len) as usize,
    );
    reduce_group(block, warp, plan.group_size, thread_aggregate, reducer.op)
}

/// Like [`reduce_chunk_scalar`], with vector loads. If the group is smaller than a warp, the chunk
/// consists of whole, aligned vectors.
#[device]
fn reduce_chunk_vectorized<
    A: Element,
    B: Element,
    T: Element,
    M: Map<A, B, Output = T>,
    O: Operator<T>,
    const VECTOR_WIDTH: usize,
>(
    block: Block,
    warp: Warp,
    plan: Plan,
    group_rank: u32,
    reducer: Reducer<M, O, T>,
    a: &Cells<A>,
    b: &Cells<B>,
) -> T {
    let (Reducer { map, op, identity }, len) = (reducer, a.len() as u32);
    let (vector_len, vectors) = (VECTOR_WIDTH as u32, VECTORS as u32);
    let head = if plan.group_size >= 32 {
        len.min(alignment::count_until_aligned(a, VECTOR_WIDTH) as u32)
    } else {
        0
    };
    let tail = len - (len - head) % vector_len;
    let reduce_scalars = |accumulator: T, start: u32, end: u32| {
        let (access, count) = ((start as usize, 1), if group_rank == 0 { end - start } else { 0 });
        reduce_strided(reducer, accumulator, (a, access), (b, access), count as usize)
    };
    // For a commutative operator, each element before or after the vectors goes to one thread.
    let remainder =
        if group_rank < head { group_rank } else { tail + (group_rank - head) } as usize;
    let remainder = if O::COMMUTATIVE && plan.group_size >= 32 {
        a.get(remainder).zip(b.get(remainder))
    } else {
        None
    };
    let mut accumulator = if O::COMMUTATIVE { identity } else { reduce_scalars(identity, 0, head) };

    let step = plan.group_size * vectors * vector_len;
    // For a non-commutative operator, a thread takes consecutive vectors, and the group reduces
    // after each step.
    let (offset, stride) = if O::COMMUTATIVE {
        (group_rank * vector_len, plan.group_size * vector_len)
    } else {
        (group_rank * vectors * vector_len, vector_len)
    };
    for first in 0..plan.chunk_len as u32 / step {
        let vector_start = |vector: usize| head + first * step + offset + vector as u32 * stride;
        // A branch between the loads would serialize them.
        if vector_start(VECTORS - 2) < tail {
            accumulator = reduce_vectors::<_, _, _, _, _, VECTOR_WIDTH, VECTORS>(
                reducer,
                accumulator,
                a,
                b,
                vector_start,
                tail,
            );
        } else if vector_start(0) < tail {
            accumulator = reduce_vectors::<_, _, _, _, _, VECTOR_WIDTH, 2>(
                reducer,
                accumulator,
                a,
                b,
                vector_start,
                tail,
            );
        }
        if !O::COMMUTATIVE {
            let group_aggregate = reduce_group(block, warp, plan.group_size, accumulator, op);
            accumulator = if group_rank == 0 { group_aggregate } else { identity };
        }
    }
    if let Some((a, b)) = remainder {
        accumulator = op.apply(accumulator, map.map(a, b));
    }
    if O::COMMUTATIVE {
        reduce_group(block, warp, plan.group_size, accumulator, op)
    } else {
        reduce_scalars(accumulator, tail, len)
    }
}

/// Reduces `COUNT` vectors of both inputs into `accumulator`, skipping the last one unless it
/// starts before `tail`. So a lane that has one vector fewer, in an unaligned row, does not diverge
/// from its warp.
#[device]
fn reduce_vectors<
    A: Element,
    B: Element,
    T: Element,
    M: Map<A, B, Output = T>,
    O: Operator<T>,
    const VECTOR_WIDTH: usize,
    const COUNT: usize,
>(
    reducer: Reducer<M, O, T>,
    mut accumulator: T,
    a: &Cells<A>,
    b: &Cells<B>,
    vector_start: impl Fn(usize) -> u32,
    tail: u32,
) -> T {
    let is_inside = |vector: usize| vector < COUNT - 1 || vector_start(vector) < tail;
    let mut loaded = [([zeroed::<A>(); VECTOR_WIDTH], [zeroed::<B>(); VECTOR_WIDTH]); COUNT];
    #[unroll]
    for vector in 0..COUNT {
        let start = if is_inside(vector) { vector_start(vector) } else { vector_start(0) } as usize;
        loaded[vector] = (a.load(start), b.load(start));
    }
    #[unroll]
    for vector in 0..COUNT {
        if is_inside(vector) {
            let (a, b) = &loaded[vector];
            #[unroll]
            for i in 0..VECTOR_WIDTH {
                accumulator = reducer.op.apply(accumulator, reducer.map.map(a[i], b[i]));
            }
        }
    }
    accumulator
}

/// Returns the reduction of a group's `value`, valid in its first thread. A group is a block, or
/// part of a warp.
#[device]
fn reduce_group<T: Element>(
    block: Block,
    warp: Warp,
    group_size: u32,
    mut value: T,
    op: impl Operator<T>,
) -> T {
    if group_size > 32 {
        return block::reduce(block, warp, value, |a, b| op.apply(a, b));
    }
    let mut distance = 1;
    while distance < group_size {
        let next_value = warp.shuffle_down(value, distance);
        if warp.lane() & (2 * distance - 1) == 0 {
            value = op.apply(value, next_value);
        }
        distance *= 2;
    }
    value
}
