//! A Wright-Fisher population, in which mutations arise, drift, and are lost or fixed.

mod binomial;
#[path = "../common/mod.rs"]
mod common;
mod report;
mod simulation;

use clap::{Parser, value_parser};
use common::Result;
use simulation::{EPOCH, Model, Population};
use std::path::PathBuf;

/// Simulates harmful, neutral and helpful mutations in a Wright-Fisher population. Checks their
/// rates of fixation against Kimura's formula, and plots their frequency spectra.
#[derive(Parser)]
struct Options {
    /// The number of genomes [default: 1000 on a GPU, 50 on the CPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(50..=100_000))]
    genomes: Option<u32>,
    /// New mutations of each kind in each generation [default: 50000 on a GPU, 30 on the CPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000_000))]
    influx: Option<u32>,
    /// Generations to observe, after 8 per genome of burn-in [default: 4000 on a GPU, 800 on the CPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000_000))]
    generations: Option<u32>,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The path of the SVG plot
    #[arg(long, value_name = "FILE", default_value = "target/population.svg")]
    output: PathBuf,
}

fn run(options: Options) -> Result {
    let device = common::open_device()?;
    let (genomes, influx, observed) =
        if device.is_gpu() { (1000, 50_000, 4000) } else { (50, 30, 800) };
    let genomes = options.genomes.unwrap_or(genomes);
    let model = Model {
        genomes,
        influx: options.influx.unwrap_or(influx),
        burn_in: (8 * genomes).next_multiple_of(EPOCH),
        observed: options.generations.unwrap_or(observed).next_multiple_of(EPOCH),
        seed: options.seed,
    };
    let generations = model.burn_in + model.observed;
    let mut population = Population::new(&device, model)?;
    let progress = common::create_progress_bar(generations);
    // A warm-up epoch compiles the kernels, so that compilation is not timed.
    Population::new(&device, Model { influx: 1, burn_in: 0, ..model })?.run_epoch(0)?;
    let time = device.time(|| {
        (0..generations).step_by(EPOCH as usize).try_for_each(|first| {
            progress.set_position(first.into());
            population.run_epoch(first)
        })
    })?;
    drop(progress);

    let statistics = population.download_statistics()?;
    let mutations = u64::from(generations) * model.count_new_mutations() as u64;
    println!(
        "{mutations} mutations arose in {generations} generations, and {} still drift",
        statistics.drifting
    );
    println!("Time: {:.3} ms", time.as_secs_f64() * 1e3);
    common::save(&options.output, |path| report::plot(path, model, &statistics))?;
    report::check(model, &statistics)
}

fn main() -> std::process::ExitCode {
    common::exit(run(Options::parse()))
}

#[test]
fn the_fixations_agree_with_theory() {
    let output = std::env::temp_dir().join(format!("population-{}.svg", std::process::id()));
    let sizes = Options::parse_from(["", "--genomes=50", "--influx=15", "--generations=600"]);
    run(Options { output: output.clone(), ..sizes }).unwrap();
    assert!(std::fs::read_to_string(&output).unwrap().contains("neutral"));
    std::fs::remove_file(output).unwrap();
}
