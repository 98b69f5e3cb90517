//! The binned method: sorts the patches by region, reduces each tile in shared memory, and merges
//! the runs of long bins. The patches are read once, and the targets read and written once.
//!
//! With a widened accumulator, the first run of a long bin is a partial result too, so that the
//! target is rounded once. In scratch memory, those results follow the results of the later runs.

use super::plan::{Entry, Plan};
use super::tiles::{self, Destination, WARPS, reduce_tile};
use super::{Job, Placement};
use crate::accumulator::Accumulator;
use crate::bins::{self, Run};
use crate::key::Keyed;
use gpu_runtime::prelude::*;
use gpu_runtime::{Kernel, Result, ViewMut};

/// The number of cells of a region that one block merges.
const MERGED_CELLS: usize = 256;

pub fn list_kernels<T: Element, A: Element, O: Accumulator<T, A>>(_: O) -> Vec<Kernel> {
    let method_kernels = vec![
        assign_bins::kernel(),
        reduce_runs::kernel::<T, A, O>(),
        merge_runs::kernel::<T, A, O>(),
    ];
    [method_kernels, bins::list_kernels::<Entry>()].concat()
}

pub fn scratch_bytes<T: Element, A: Element, O: Accumulator<T, A>>(
    device: &Device,
    plan: Plan,
    _: O,
) -> usize {
    plan.bins.scratch_bytes::<Entry>(device)
        + size_of::<usize>()
        + count_partial_cells(plan, O::WIDENS) * size_of::<A>()
}

fn count_partial_cells(plan: Plan, is_widened: bool) -> usize {
    plan.bins.split_count as usize * plan.region.area() * if is_widened { 2 } else { 1 }
}

pub fn scatter<T: Element, A: Element, O: Accumulator<T, A>>(
    job: &Job<'_, T>,
    plan: Plan,
    mut targets: ViewMut<'_, T>,
    op: O,
) -> Result<()> {
    let (Job { patches, first_invalid, .. }, device) = (job, job.first_invalid.device());

    let mut entries = device.unwritten(plan.bins.entry_count as usize)?;
    assign_bins::launch(
        device,
        Grid::covering(entries.len()),
        plan,
        first_invalid,
        patches.placements,
        &mut entries,
    )?;
    let (entries, starts) = plan.bins.sort(entries)?;

    let mut partials = device.unwritten(count_partial_cells(plan, O::WIDENS))?;
    reduce_runs::launch(
        device,
        tiles::plan_grid::<A>(plan, plan.bins.count_work_items()),
        plan,
        &entries,
        &starts,
        patches.values,
        &mut targets,
        &mut partials,
        op,
    )?;
    let grid = Grid::blocks(
        plan.bins.split_count.div_ceil(32) as usize * plan.region.area().div_ceil(MERGED_CELLS),
    );
    merge_runs::launch(device, grid, plan, &entries, &starts, &partials, targets, op)
}

/// Writes one entry per patch and region that it can overlap. If any placement is invalid, all bins
/// stay empty.
#[kernel]
fn assign_bins(
    plan: Plan,
    first_invalid: &[usize],
    placements: &[Placement],
    entries: &mut Cells<Keyed<Entry>>,
) {
    let Plan { region, regions, overlapped, .. } = plan;
    for index in grid_stride(entries.len()) {
        let (patch, corner) =
            (index as u32 / overlapped.area() as u32, index as u32 % overlapped.area() as u32);
        let mut entry = Keyed { key: plan.bins.count, value: Entry { patch, x: 0, y: 0 } };
        if first_invalid[0] == 0
            && let Some(&Placement { target, x, y }) = placements.get(patch as usize)
        {
            let (column, row) = (
                x / region.width + corner % overlapped.width,
                y / region.height + corner / overlapped.width,
            );
            if column * region.width < x + plan.shapes.patch.width
                && row * region.height < y + plan.shapes.patch.height
            {
                entry = Keyed {
                    key: regions.get_cell_index(target as usize, column, row) as u32,
                    value: Entry { patch, x, y },
                };
            }
        }
        entries[index] = entry;
    }
}

#[kernel(threads = 32 * WARPS, min_blocks = if size_of::<A>() <= 8 { 6 } else { 4 })]
fn reduce_runs<T: Element, A: Element, O: Accumulator<T, A>>(
    warp: Warp,
    plan: Plan,
    entries: &[Keyed<Entry>],
    starts: &[u32],
    values: &[T],
    targets: &mut Cells<T>,
    partials: &mut Cells<A>,
    op: O,
) {
    let (work_item, index) = tiles::get_warp_work_item(warp, plan);
    let Some(Run { bin, start, end }) = plan.bins.get_run(work_item, entries, starts) else {
        return;
    };
    let Some(tile) = plan.get_tile(bin, index) else { return };
    let partial_index = if work_item < plan.bins.split_count {
        Some(work_item)
    } else if O::WIDENS
        && let (first_split, 1..) = plan.bins.get_later_runs(bin, starts)
    {
        Some(plan.bins.split_count + first_split)
    } else {
        None
    };
    let destination = if let Some(partial_index) = partial_index {
        let (x, y) = (tile.x % plan.region.width, tile.y % plan.region.height);
        let start = plan.region.get_cell_index(partial_index as usize, x, y);
        Destination { is_partial: true, start, stride: plan.region.width }
    } else {
        let start = plan.shapes.target.get_cell_index(tile.target, tile.x, tile.y);
        Destination { is_partial: false, start, stride: plan.shapes.target.width }
    };
    let entry = |i: usize| entries[start as usize + i].value;
    let count = (end - start) as usize;
    reduce_tile(warp, plan, tile, destination, targets, partials, count, entry, values, op);
}

/// Merges the partial results of each bin into its region, in order. A warp inspects 32 split
/// points, and merges 32 cells of each bin whose first split point is among them.
#[kernel(threads = MERGED_CELLS)]
fn merge_runs<T: Element, A: Element, O: Accumulator<T, A>>(
    warp: Warp,
    plan: Plan,
    entries: &[Keyed<Entry>],
    starts: &[u32],
    partials: &[A],
    targets: &mut Cells<T>,
    op: O,
) {
    let area = plan.region.area() as u32;
    let blocks = area.div_ceil(MERGED_CELLS as u32);
    let (split, cell) = (
        block_idx().x / blocks * 32 + warp.lane(),
        block_idx().x % blocks * MERGED_CELLS as u32 + thread_idx().x,
    );
    let (x, y) = (cell % plan.region.width, cell / plan.region.width);
    let (mut bin, mut run_count) = (0, 0);
    if split < plan.bins.split_count
        && let Some(run) = plan.bins.get_run(split, entries, starts)
        && let (first, count) = plan.bins.get_later_runs(run.bin, starts)
        && first == split
    {
        (bin, run_count) = (run.bin, count);
    }
    let mut pending = warp.ballot(run_count > 0);
    while pending != 0 {
        let (split, bin, run_count) =
            warp.shuffle((split, bin, run_count), pending.trailing_zeros());
        pending &= pending - 1;
        let region = plan.get_region(bin);
        if x >= region.size.width || y >= region.size.height {
            continue;
        }
        let target_index =
            plan.shapes.target.get_cell_index(region.target, region.x + x, region.y + y);
        let first = plan.region.get_cell_index(split as usize, x, y);
        let mut accumulator = op.widen(targets[target_index]);
        if O::WIDENS {
            let first_run =
                plan.region.get_cell_index((plan.bins.split_count + split) as usize, x, y);
            accumulator = op.apply(accumulator, partials[first_run]);
        }
        targets[target_index] =
            op.narrow(bins::merge_partials(accumulator, partials, (first, area), run_count, op));
    }
}
