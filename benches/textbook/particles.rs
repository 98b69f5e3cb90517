//! Kernels on arrays of structs: forces, time integration and nearest neighbors.

use crate::comparison::{Comparable, add_errors};
use crate::harness::{Family, Shape, case, measure};
use gpu_algorithms::generate;
use gpu_runtime::prelude::*;
use gpu_workspace::random_fraction;

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Vector {
    x: f32,
    y: f32,
    z: f32,
}

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Particle {
    position: Vector,
    velocity: Vector,
}

#[device]
impl Comparable for Vector {
    fn measure_error(self, expected: Self) -> (f32, f32) {
        let xy = add_errors(self.x.measure_error(expected.x), self.y.measure_error(expected.y));
        add_errors(xy, self.z.measure_error(expected.z))
    }
}

#[device]
impl Comparable for Particle {
    fn measure_error(self, expected: Self) -> (f32, f32) {
        add_errors(
            self.position.measure_error(expected.position),
            self.velocity.measure_error(expected.velocity),
        )
    }
}

#[kernel]
fn nbody(positions: &[Vector], masses: &[f32], n: usize, accelerations: &mut Cells<Vector>) {
    let i = (block_idx().x * block_dim().x + thread_idx().x) as usize;
    if i >= n {
        return;
    }
    let p = positions[i];
    let mut sum = Vector { x: 0.0, y: 0.0, z: 0.0 };
    for j in 0..n {
        let q = positions[j];
        let (dx, dy, dz) = (q.x - p.x, q.y - p.y, q.z - p.z);
        let squared_distance = dx * dx + dy * dy + dz * dz + 0.01;
        let factor = masses[j] / (squared_distance * squared_distance.sqrt());
        sum.x += dx * factor;
        sum.y += dy * factor;
        sum.z += dz * factor;
    }
    accelerations[i] = sum;
}

#[kernel]
fn integrate(dt: f32, n: u32, particles: &mut Cells<Particle>) {
    let i = block_idx().x * block_dim().x + thread_idx().x;
    if i < n {
        let mut p = particles[i as usize];
        p.velocity.y -= 9.81 * dt;
        p.position.x += p.velocity.x * dt;
        p.position.y += p.velocity.y * dt;
        p.position.z += p.velocity.z * dt;
        particles[i as usize] = p;
    }
}

#[kernel]
fn nearest_centroid(
    points: &[Vector],
    centroids: &[Vector],
    centroid_count: usize,
    n: usize,
    labels: &mut Cells<u32>,
) {
    for i in grid_stride(n) {
        let p = points[i];
        let (mut label, mut minimum) = (0, f32::MAX);
        for (k, q) in centroids[..centroid_count].iter().enumerate() {
            let (dx, dy, dz) = (q.x - p.x, q.y - p.y, q.z - p.z);
            let squared_distance = dx * dx + dy * dy + dz * dz;
            if squared_distance < minimum {
                label = k;
                minimum = squared_distance;
            }
        }
        labels[i] = label as u32;
    }
}

#[device]
fn generate_vector(seed: u64, i: usize) -> Vector {
    Vector {
        x: random_fraction(seed, 3 * i),
        y: random_fraction(seed, 3 * i + 1),
        z: random_fraction(seed, 3 * i + 2),
    }
}

fn generate_vectors(device: &Device, seed: u64, len: usize) -> gpu_runtime::Result<Buffer<Vector>> {
    generate(device, len, device_fn!(move |i: usize| generate_vector(seed, i)))
}

const PARTICLE_COUNTS: [usize; 4] = [301, 1 << 14, 3_000_017, 1 << 25];

pub const FAMILY: Family = Family {
    reference_source: include_str!("particles.cu"),
    cases: &[
        case!(nbody, |bench| {
            let n = bench.select_size([35, 512, 5003, 1 << 15]);
            let positions = generate_vectors(bench.device, 1, n)?;
            let (masses, output) = (bench.generate_floats(2, n)?, bench.device.zeroed(n)?);
            measure!(bench, Shape::cover_1d(n), nbody(&positions, &masses, n), output)
        }),
        case!(integrate, |bench| {
            let n = bench.select_size(PARTICLE_COUNTS);
            let particle = device_fn!(|i: usize| Particle {
                position: generate_vector(1, i),
                velocity: generate_vector(2, i)
            });
            let particles = generate(bench.device, n, particle)?;
            measure!(bench, Shape::cover_1d(n), integrate(0.01f32, n as u32), particles)
        }),
        case!(nearest_centroid, |bench| {
            let (n, centroid_count) = (bench.select_size(PARTICLE_COUNTS), 32usize);
            let points = generate_vectors(bench.device, 1, n)?;
            let centroids = generate_vectors(bench.device, 2, centroid_count)?;
            let (shape, labels) = (Shape::for_grid_stride(n), bench.device.zeroed(n)?);
            measure!(bench, shape, nearest_centroid(&points, &centroids, centroid_count, n), labels)
        }),
    ],
};
