//! All-pairs gravity. A block streams the bodies through shared memory, one tile at a time.

use crate::vector::Vector;
use gpu_algorithms::{Sum, reduce};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

const TILE: usize = 256;
/// Added to each squared distance, to bound the force between close bodies.
const SOFTENING: f32 = 0.01;

/// The alignment makes a body one vector load.
#[device]
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Body {
    pub position: Vector,
    pub mass: f32,
}

pub struct System {
    pub bodies: Buffer<Body>,
    pub velocities: Buffer<Vector>,
}

impl System {
    /// One step of the leapfrog method.
    pub fn step(&mut self, time_step: f32) -> Result<()> {
        let (device, grid) = (&self.bodies.device().clone(), Grid::covering(self.bodies.len()));
        drift::launch(device, grid, time_step / 2.0, &self.velocities, &mut self.bodies)?;
        kick::launch(device, grid, time_step, &self.bodies, &mut self.velocities)?;
        drift::launch(device, grid, time_step / 2.0, &self.velocities, &mut self.bodies)
    }

    pub fn energy(&self) -> Result<f64> {
        let (device, len) = (self.bodies.device(), self.bodies.len());
        let mut energies = device.unwritten(len)?;
        compute_energies::launch(
            device,
            Grid::covering(len),
            &self.bodies,
            &self.velocities,
            &mut energies,
        )?;
        Ok(reduce(&energies, Sum)?.to_vec()?[0])
    }
}

/// Returns this thread's index and body. A body past the end has zero mass.
#[device]
fn get_thread_body(bodies: &[Body]) -> (usize, Body) {
    let index = block_idx().x as usize * TILE + thread_idx().x as usize;
    (index, bodies.get(index).copied().unwrap_or_default())
}

/// Calls `visit` for each body with its displacement from `origin`, the reciprocal of its softened
/// distance, and its mass.
#[device]
fn for_each_body(
    block: Block,
    origin: Vector,
    bodies: &[Body],
    mut visit: impl FnMut(Vector, f32, f32),
) {
    let (tile, rank) = (shared![Body; TILE], block.rank() as usize);
    for first in (0..bodies.len()).step_by(TILE) {
        tile[rank] = bodies.get(first + rank).copied().unwrap_or_default();
        block.sync();
        #[unroll(16)]
        for other in 0..TILE {
            let Body { position, mass } = tile[other];
            let displacement = position - origin;
            visit(displacement, (displacement.squared() + SOFTENING).sqrt().recip(), mass);
        }
        block.sync();
    }
}

/// Four blocks occupy a multiprocessor well enough, and leave each thread registers for
/// prefetching.
#[kernel(threads = TILE, min_blocks = 4, fast_math)]
fn kick(block: Block, time_step: f32, bodies: &[Body], velocities: &mut Cells<Vector>) {
    let ((index, body), mut acceleration) = (get_thread_body(bodies), Vector::default());
    for_each_body(block, body.position, bodies, |displacement, inverse_distance, mass| {
        acceleration +=
            displacement * (mass * inverse_distance * inverse_distance * inverse_distance);
    });
    if index < velocities.len() {
        velocities[index] += acceleration * time_step;
    }
}

#[kernel]
fn drift(time_step: f32, velocities: &[Vector], bodies: &mut Cells<Body>) {
    for i in grid_stride(bodies.len()) {
        bodies[i].position += velocities[i] * time_step;
    }
}

/// Computes each body's kinetic energy plus half of the potential energy of its pairs.
#[kernel(threads = TILE)]
fn compute_energies(
    block: Block,
    bodies: &[Body],
    velocities: &[Vector],
    energies: &mut Cells<f64>,
) {
    let (index, body) = get_thread_body(bodies);
    let mut potential = -f64::from(body.mass / SOFTENING.sqrt());
    for_each_body(block, body.position, bodies, |_, inverse_distance, mass| {
        potential += f64::from(mass * inverse_distance)
    });
    if index < energies.len() {
        energies[index] =
            f64::from(body.mass) * (f64::from(velocities[index].squared()) - potential) / 2.0;
    }
}
