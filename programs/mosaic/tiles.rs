//! Generates tiles that each take one colour from a landscape, and defines how they blend.

use gpu_algorithms::{Operator, Placement, Random, Size};
use gpu_runtime::prelude::*;

/// The mean of some colours, and the sum of their weights.
#[device]
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Pixel {
    pub colour: [f32; 3],
    pub weight: f32,
}

/// The weighted mean of two pixels, which no atomic instruction computes.
#[device]
#[derive(Clone, Copy)]
pub struct Blend;

#[device]
impl Operator<Pixel> for Blend {
    fn apply(self, earlier: Pixel, later: Pixel) -> Pixel {
        let weight = earlier.weight + later.weight;
        let fraction = later.weight / weight.max(f32::MIN_POSITIVE);
        Pixel { colour: mix(earlier.colour, later.colour, fraction), weight }
    }

    fn identity(self) -> Option<Pixel> {
        Some(Pixel::default())
    }
}

#[device]
fn mix(from: [f32; 3], to: [f32; 3], fraction: f32) -> [f32; 3] {
    std::array::from_fn(|i| from[i] + (to[i] - from[i]) * fraction)
}

#[device]
#[derive(Clone, Copy)]
pub struct Layout {
    pub image: Size,
    pub images: usize,
    /// The side of a tile.
    pub side: usize,
}

#[device]
impl Layout {
    /// Tiles lie on a lattice of a third of their side, which reaches the image's edges.
    fn lattice(self) -> Size {
        let count = |length: usize| (length - self.side).div_ceil(self.side / 3) + 1;
        Size::new(count(self.image.width), count(self.image.height))
    }

    pub fn tiles(self) -> usize {
        self.images * self.lattice().area()
    }

    /// Returns the lattice position of `tile` with a random offset. Tiles on the border stay at the
    /// edge.
    pub fn get_placement(self, tile: usize) -> Placement {
        let (lattice, mut random, pitch) =
            (self.lattice(), Random::new(1, tile as u64), self.side / 3);
        let mut jitter = |index: usize, count: usize, length: usize| {
            let last = length - self.side;
            match index {
                0 => 0,
                _ if index == count - 1 => last as u32,
                _ => {
                    last.min(index * pitch - pitch / 2 + random.below(pitch as u32) as usize) as u32
                }
            }
        };
        Placement {
            target: (tile / lattice.area()) as u32,
            x: jitter(tile % lattice.width, lattice.width, self.image.width),
            y: jitter(tile / lattice.width % lattice.height, lattice.height, self.image.height),
        }
    }

    /// Returns the pixel `index` of the row-major tiles. Its weight falls steeply with the distance
    /// from the tile's centre.
    pub fn pixel(self, index: usize) -> Pixel {
        let (tile, side) = (index / (self.side * self.side), self.side as f32);
        let (placement, height) = (self.get_placement(tile), self.image.height as f32);
        let [x, y] =
            [placement.x, placement.y].map(|coordinate| (coordinate as f32 + side / 2.0) / height);
        let colour = landscape(x, y, (placement.target as f32 + 0.5) / self.images as f32);

        let offset = |coordinate: usize| (2.0 * (coordinate % self.side) as f32 + 1.0) / side - 1.0;
        let (u, v) = (offset(index), offset(index / self.side));
        let brightness = 0.9 + 0.2 * Random::new(2, tile as u64).next_f32() - 0.15 * (u + v);
        Pixel {
            colour: colour.map(|level| level * brightness),
            weight: (-40.0 * (u * u + v * v)).exp2(),
        }
    }
}

/// A sun over ridges. The unit of `x` and `y` is the image's height, and `hour` runs from 0 to 1.
#[device]
fn landscape(x: f32, y: f32, hour: f32) -> [f32; 3] {
    let sky = mix(
        mix([0.2, 0.45, 0.85], [0.2, 0.1, 0.4], hour),
        mix([0.9, 0.95, 0.9], [1.0, 0.45, 0.1], hour),
        (y / 0.6).min(1.0),
    );
    let from_sun = (x - 0.4 - hour).hypot(y - 0.1 - 0.4 * hour);
    let mut colour = mix(sky, [1.0, 0.95, 0.6], (0.012 / (from_sun * from_sun)).min(1.0));
    for ridge in 1..5 {
        let near = ridge as f32;
        let crest = 0.42
            + 0.11 * near
            + 0.05 * (3.0 * x + 2.0 * near).sin()
            + 0.025 * (11.0 * x / near.sqrt() + near).sin();
        if y > crest {
            colour = mix(colour, mix([0.05, 0.3, 0.12], [0.1, 0.03, 0.15], hour), 0.45);
        }
    }
    colour
}
