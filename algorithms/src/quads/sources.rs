//! The sources of the positions and values of a 2x2 update.

use crate::accumulator::{Accumulator, Widened};
use crate::{Number, Sum};
use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn, Value};

/// One point's update of one channel.
#[device]
#[derive(Clone, Copy)]
pub struct Quad<T> {
    pub x: i32,
    pub y: i32,
    pub channel: u32,
    pub values: [T; 4],
}

#[device]
impl<T: Number> Quad<T> {
    /// Returns a quad that lies outside every grid.
    pub fn out_of_bounds() -> Self {
        Self { x: i32::MIN, y: i32::MIN, channel: 0, values: [T::ZERO; 4] }
    }
}

/// Computes quads from a buffer of positions and a buffer of data.
#[device]
pub trait Source<T: Number>: Value {
    type Position: Element;
    type Data: Element;

    fn channels(self) -> u32 {
        1
    }

    /// Returns the quad `index`, which is `point * channels + channel`.
    fn get_quad(self, index: usize, positions: &[Self::Position], data: &[Self::Data]) -> Quad<T>;
}

/// Returns the quad `index`, or an out-of-bounds quad if `index` is past the end.
#[device]
pub fn get_quad_or_padding<T: Number, S: Source<T>>(
    source: S,
    index: usize,
    positions: &[S::Position],
    data: &[S::Data],
) -> Quad<T> {
    if index < positions.len() * source.channels() as usize {
        source.get_quad(index, positions, data)
    } else {
        Quad::out_of_bounds()
    }
}

/// The quads of a source of 16-bit floats, as `f32`.
#[device]
#[derive(Clone, Copy)]
pub struct WidenedSource<T, S> {
    pub source: S,
    pub op: Widened<T, Sum>,
}

#[device]
impl<T: Number, S: Source<T>> Source<f32> for WidenedSource<T, S> {
    type Position = S::Position;
    type Data = S::Data;

    fn channels(self) -> u32 {
        self.source.channels()
    }

    fn get_quad(self, index: usize, positions: &[S::Position], data: &[S::Data]) -> Quad<f32> {
        let Quad { x, y, channel, values } = self.source.get_quad(index, positions, data);
        Quad { x, y, channel, values: values.map(|value| self.op.widen(value)) }
    }
}

/// Four values for each point, from a buffer.
#[device]
#[derive(Clone, Copy)]
pub struct Buffered;

#[device]
impl<T: Number> Source<T> for Buffered {
    type Position = [i32; 2];
    type Data = [T; 4];

    fn get_quad(self, index: usize, positions: &[[i32; 2]], data: &[[T; 4]]) -> Quad<T> {
        let ([[x, y]], [values]) =
            (positions.as_cells().load_once(index), data.as_cells().load_once(index));
        Quad { x, y, channel: 0, values }
    }
}

/// Computes a point's four values from its index and position: a
/// [`device_fn!`](gpu_runtime::device_fn) of `usize` and `[i32; 2]`, or a type of your own. It may
/// be called more than once for a point.
#[device]
pub trait QuadFunction<T: Number>: Value {
    /// The values for `(x, y)`, `(x + 1, y)`, `(x, y + 1)` and `(x + 1, y + 1)`.
    fn values(self, index: usize, position: [i32; 2]) -> [T; 4];
}

#[device]
impl<T: Number, C: Closure<(usize, [i32; 2]), [T; 4]>> QuadFunction<T>
    for DeviceFn<(usize, [i32; 2]), [T; 4], C>
{
    fn values(self, index: usize, position: [i32; 2]) -> [T; 4] {
        self.call((index, position))
    }
}

#[device]
#[derive(Clone, Copy)]
pub struct Computed<F>(pub F);

#[device]
impl<T: Number, F: QuadFunction<T>> Source<T> for Computed<F> {
    type Position = [i32; 2];
    type Data = u8;

    fn get_quad(self, index: usize, positions: &[[i32; 2]], _: &[u8]) -> Quad<T> {
        let [[x, y]] = positions.as_cells().load_once(index);
        Quad { x, y, channel: 0, values: self.0.values(index, [x, y]) }
    }
}

/// One value per channel of each point, distributed over the four cells around its position.
#[device]
#[derive(Clone, Copy)]
pub struct Bilinear {
    pub channels: u32,
}

#[device]
impl Source<f32> for Bilinear {
    type Position = [f32; 2];
    type Data = f32;

    fn channels(self) -> u32 {
        self.channels
    }

    fn get_quad(self, index: usize, positions: &[[f32; 2]], data: &[f32]) -> Quad<f32> {
        let (point, value) = (index / self.channels as usize, data[index]);
        let [[x, y]] = positions.as_cells().load(point);
        let (right, down) = (x - x.floor(), y - y.floor());
        let (top, bottom) = (value * (1.0 - down), value * down);
        let values = [top * (1.0 - right), top * right, bottom * (1.0 - right), bottom * right];
        // An infinity saturates to an out-of-bounds coordinate, and `max` maps NaN to minus
        // infinity.
        let to_cell = |coordinate: f32| coordinate.floor().max(f32::NEG_INFINITY) as i32;
        let channel = (index - point * self.channels as usize) as u32;
        Quad { x: to_cell(x), y: to_cell(y), channel, values }
    }
}
