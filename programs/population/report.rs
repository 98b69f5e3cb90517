//! Compares the statistics of a simulation with diffusion theory.

use crate::common::Result;
use crate::simulation::{EPOCH, KINDS, Model, SELECTION, Statistics};
use plotters::prelude::*;
use std::path::Path;

const NAMES: [&str; KINDS] = ["harmful", "neutral", "helpful"];
const COLOURS: [RGBColor; KINDS] =
    [RGBColor(200, 70, 50), RGBColor(90, 90, 90), RGBColor(30, 120, 190)];

/// Returns Kimura's probability that a mutation of `frequency` is eventually fixed.
fn compute_fixation_probability(kind: usize, frequency: f64) -> f64 {
    match f64::from(SELECTION[kind]) {
        0.0 => frequency,
        selection => (-2.0 * selection * frequency).exp_m1() / (-2.0 * selection).exp_m1(),
    }
}

/// Fails if a kind's fixations differ from theory by more than sampling error and a finite
/// population explain.
pub fn check(model: Model, statistics: &Statistics) -> Result {
    println!("\n{:<8} {:>10} {:>12} {:>9}", "kind", "fixations", "in theory", "mean age");
    let mut all_agree = true;
    for (kind, &[fixed, ages]) in statistics.fixations.iter().enumerate() {
        let initial_frequency = 1.0 / f64::from(model.genomes);
        let expected = f64::from(model.influx)
            * f64::from(model.observed)
            * compute_fixation_probability(kind, initial_frequency);
        let agrees =
            (fixed as f64 - expected).abs() <= 4.5 * expected.sqrt() + 1.0 + 0.005 * expected;
        let (age, verdict) = (ages / fixed.max(1), if agrees { "ok" } else { "MISMATCH" });
        println!("{:<8} {fixed:>10} {expected:>12.1} {age:>9}  {verdict}", NAMES[kind]);
        all_agree &= agrees;
    }
    if all_agree { Ok(()) } else { Err("a rate of fixation differs from theory".into()) }
}

/// Returns Wright's expected number of mutations that have `frequency` at one time.
fn compute_spectrum(model: Model, kind: usize, frequency: f64) -> f64 {
    let arrivals = 2.0 * f64::from(model.influx) / f64::from(model.genomes);
    arrivals * compute_fixation_probability(kind, 1.0 - frequency) / (frequency * (1.0 - frequency))
}

pub fn plot(path: &Path, model: Model, statistics: &Statistics) -> Result {
    let (genomes, epochs) = (f64::from(model.genomes), f64::from(model.observed / EPOCH));
    let frequencies = || (1..model.genomes).map(|carriers| f64::from(carriers) / genomes);
    let range = compute_spectrum(model, 0, 1.0 - 1.0 / genomes) / 2.0
        ..compute_spectrum(model, 1, 1.0 / genomes) * 2.0;

    let page = SVGBackend::new(path, (900, 560)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption("Frequency spectra: simulated (dots) and in theory (lines)", ("sans-serif", 22))
        .margin(20)
        .x_label_area_size(45)
        .y_label_area_size(75)
        .build_cartesian_2d(0.0..1.0, range.log_scale())?;
    let mut mesh = chart.configure_mesh();
    mesh.x_desc("Fraction of the genomes that carry a mutation").y_desc("Mutations at one time");
    mesh.label_style(("sans-serif", 15)).max_light_lines(0).draw()?;
    for (kind, counts) in statistics.spectra.chunks(model.genomes as usize).enumerate() {
        let colour = COLOURS[kind];
        let observed = frequencies().zip(&counts[1..]).filter(|(_, count)| **count > 0);
        let dots = observed.step_by(counts.len().div_ceil(100));
        chart.draw_series(
            dots.map(|(x, &count)| Circle::new((x, count as f64 / epochs), 3, colour.filled())),
        )?;
        let theory = frequencies().map(|x| (x, compute_spectrum(model, kind, x)));
        chart
            .draw_series(LineSeries::new(theory, colour))?
            .label(NAMES[kind])
            .legend(move |(x, y)| Circle::new((x + 8, y), 4, colour.filled()));
    }
    let mut legend = chart.configure_series_labels();
    legend.label_font(("sans-serif", 17)).position(SeriesLabelPosition::UpperRight).draw()?;
    Ok(page.present()?)
}
