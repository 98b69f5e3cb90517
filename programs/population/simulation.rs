//! The mutations, as three `Counted` columns.

use crate::binomial::binomial;
use gpu_algorithms::{Random, compact_columns_into, extend, generate};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

/// The generations between two compactions.
pub const EPOCH: u32 = 50;
pub const KINDS: usize = 3;
/// For each kind, the logarithm of its carriers' fitness, times the number of genomes.
pub const SELECTION: [f32; KINDS] = [-1.0, 0.0, 2.0];

#[device]
#[derive(Clone, Copy)]
pub struct Model {
    pub genomes: u32,
    /// The new mutations of each kind in each generation.
    pub influx: u32,
    /// The number of burn-in generations, and of observed generations after them.
    pub burn_in: u32,
    pub observed: u32,
    pub seed: u64,
}

#[device]
impl Model {
    pub fn count_new_mutations(self) -> usize {
        KINDS * self.influx as usize
    }

    fn is_drifting(self, carriers: u32) -> bool {
        0 < carriers && carriers < self.genomes
    }
}

/// For each mutation: how many genomes carry it, its kind, and the generation in which it arose.
type Columns = (Counted<u32>, Counted<u8>, Counted<u32>);

pub struct Population {
    model: Model,
    mutations: Columns,
    back_buffer: Columns,
    fixations: Buffer<[u64; 2]>,
    spectra: Buffer<u64>,
}

/// The statistics of the observed generations.
pub struct Statistics {
    pub drifting: usize,
    /// For each kind: how many were fixed, and the sum of their ages.
    pub fixations: Vec<[u64; 2]>,
    /// For each kind and number of carriers: the mutations that had it, summed over the epochs.
    pub spectra: Vec<u64>,
}

impl Population {
    pub fn new(device: &Device, model: Model) -> Result<Self> {
        // A mutation drifts for about twice the logarithm of the population, on average.
        let lifetime = 2 * (model.genomes.ilog2() + 4);
        let capacity =
            model.count_new_mutations() * (EPOCH + lifetime) as usize + model.genomes as usize;
        let columns = || {
            Result::<_>::Ok((
                device.counted(capacity)?,
                device.counted(capacity)?,
                device.counted(capacity)?,
            ))
        };
        Ok(Self {
            model,
            mutations: columns()?,
            back_buffer: columns()?,
            fixations: device.zeroed(KINDS)?,
            spectra: device.zeroed(KINDS * model.genomes as usize)?,
        })
    }

    /// Launches the `EPOCH` generations from `first`, and their compaction, without waiting.
    pub fn run_epoch(&mut self, first: u32) -> Result<()> {
        let (model, device) = (self.model, &self.spectra.device().clone());
        let (carriers, kinds, births) = &mut self.mutations;

        // All mutations of the epoch are appended now; those at the end are skipped until their
        // generation.
        let (per_generation, per_epoch) =
            (model.count_new_mutations(), model.count_new_mutations() * EPOCH as usize);
        extend(carriers, generate(device, per_epoch, device_fn!(|_: usize| 1))?)?;
        extend(kinds, generate(device, per_epoch, device_fn!(|i: usize| (i % KINDS) as u8))?)?;
        extend(
            births,
            generate(
                device,
                per_epoch,
                device_fn!(move |i: usize| first + (i / per_generation) as u32),
            )?,
        )?;

        let fitness = SELECTION.map(|selection| (selection / model.genomes as f32).exp());
        let grid = Grid::covering(carriers.capacity() / 4);
        for generation in first..first + EPOCH {
            let pending = per_generation * (first + EPOCH - 1 - generation) as usize;
            let current = Generation { number: generation, pending, fitness };
            reproduce::launch(
                device,
                grid,
                model,
                current,
                &mut *carriers,
                &*kinds,
                &*births,
                &mut self.fixations,
            )?;
        }

        let is_drifting = device_fn!(move |carriers: u32| model.is_drifting(carriers));
        compact_columns_into((&*carriers, &*kinds, &*births), &mut self.back_buffer, is_drifting)?;
        std::mem::swap(&mut self.mutations, &mut self.back_buffer);
        if first < model.burn_in {
            return Ok(());
        }
        accumulate_spectra::launch(
            device,
            grid,
            model,
            &self.mutations.0,
            &self.mutations.1,
            &mut self.spectra,
        )
    }

    pub fn download_statistics(&self) -> Result<Statistics> {
        Ok(Statistics {
            drifting: self.mutations.0.count()?,
            fixations: self.fixations.to_vec()?,
            spectra: self.spectra.to_vec()?,
        })
    }
}

#[device]
#[derive(Clone, Copy)]
struct Generation {
    number: u32,
    /// The number of mutations at the end of the columns that have not arisen yet.
    pending: usize,
    fitness: [f32; KINDS],
}

/// Each genome of the next generation picks a parent, with odds by the parent's fitness.
#[kernel]
fn reproduce(
    model: Model,
    current: Generation,
    carriers: &mut Cells<u32>,
    kinds: &[u8],
    births: &[u32],
    fixations: &mut Cells<[u64; 2]>,
) {
    for i in grid_stride(carriers.len() - current.pending) {
        let before = carriers[i];
        if !model.is_drifting(before) {
            continue;
        }
        let kind = usize::from(kinds[i]);
        let mut random = Random::new(model.seed, i as u64).for_step(current.number);
        let odds = [before as f32 * current.fitness[kind], (model.genomes - before) as f32];
        let after = binomial(&mut random, model.genomes, odds);
        carriers[i] = after;
        if after == model.genomes && current.number >= model.burn_in {
            let counters = fixations.as_flattened_mut();
            counters.atomic(2 * kind).fetch_add(1, Relaxed);
            counters
                .atomic(2 * kind + 1)
                .fetch_add(u64::from(current.number + 1 - births[i]), Relaxed);
        }
    }
}

#[kernel]
fn accumulate_spectra(model: Model, carriers: &[u32], kinds: &[u8], spectra: &mut Cells<u64>) {
    for i in grid_stride(carriers.len()) {
        let bin = usize::from(kinds[i]) * model.genomes as usize + carriers[i] as usize;
        spectra.atomic(bin).fetch_add(1, Relaxed);
    }
}
