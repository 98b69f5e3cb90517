//! The 2x2 update in input order: each corner becomes one value of an ordered scatter.

use super::sources::{Source, get_quad_or_padding};
use super::{GridShape, get_corner_index};
use crate::accumulator::HostAccumulator;
use crate::key::Keyed;
use crate::scatter::{reduce_keyed, to_dropped_key};
use crate::{Number, Size};
use gpu_runtime::prelude::*;
use gpu_runtime::{Result, ViewMut};

pub fn update<T: Number, A: Number, S: Source<A>>(
    grid: ViewMut<'_, T>,
    shape: GridShape,
    source: S,
    positions: impl Input<S::Position>,
    data: impl Input<S::Data>,
    op: impl HostAccumulator<T, A>,
) -> Result<()> {
    let (device, quads) = (positions.device(), positions.view().len() * shape.channels as usize);
    let mut corners = device.unwritten(4 * quads)?;
    list_corners::launch(
        device,
        Grid::covering(quads),
        shape,
        to_dropped_key(grid.len())?,
        source,
        &positions,
        data,
        &mut corners,
    )?;
    reduce_keyed(grid, corners, op)
}

#[kernel]
fn list_corners<T: Number, S: Source<T>>(
    shape: GridShape,
    dropped_key: u32,
    source: S,
    positions: &[S::Position],
    data: &[S::Data],
    corners: &mut Cells<Keyed<T>>,
) {
    let (size, channels) =
        (Size { width: shape.width as usize, height: shape.height as usize }, shape.channels);
    for index in grid_stride(corners.len() / 4) {
        let quad = get_quad_or_padding(source, index, positions, data);
        let keyed = |corner: usize| match get_corner_index(size, [quad.x, quad.y], corner) {
            Some(cell) => {
                Keyed { key: cell as u32 * channels + quad.channel, value: quad.values[corner] }
            }
            None => Keyed { key: dropped_key, value: T::ZERO },
        };
        corners.store(4 * index, [0, 1, 2, 3].map(keyed));
    }
}
