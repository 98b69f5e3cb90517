//! Samples the binomial distribution, in a time that does not grow with the number of trials.

use gpu_algorithms::Random;
use gpu_runtime::prelude::*;

/// Minimum mean at which rejection sampling is exact, and faster than inversion.
const REJECTION_MEAN: f32 = 10.0;
/// With a mean below `REJECTION_MEAN`, only rounding can reach this count.
const MAX_INVERSION_COUNT: u32 = 48;

/// Returns the number of successes in `trials`, each with the relative weights `success` and
/// `failure`.
#[device]
pub fn binomial(random: &mut Random, trials: u32, [success, failure]: [f32; 2]) -> u32 {
    let p = success.min(failure) / (success + failure);
    let rarer = if trials as f32 * p < REJECTION_MEAN {
        sample_by_inversion(random, trials, p)
    } else {
        sample_by_rejection(random, trials as f32, p)
    };
    if success <= failure { rarer } else { trials - rarer }
}

/// Inversion: subtracts each count's probability from a uniform sample until that is negative.
#[device]
fn sample_by_inversion(random: &mut Random, trials: u32, p: f32) -> u32 {
    let (zero_probability, odds) = ((trials as f32 * (-p).ln_1p()).exp(), p / (1.0 - p));
    loop {
        let (mut remainder, mut probability) = (random.next_f32(), zero_probability);
        for count in 0..MAX_INVERSION_COUNT.min(trials + 1) {
            remainder -= probability;
            if remainder < 0.0 {
                return count;
            }
            probability *= odds * (trials - count) as f32 / (count + 1) as f32;
        }
    }
}

/// The method BTRS, with its constants, from Hörmann, "The generation of binomial random
/// variates" (1993).
#[device]
fn sample_by_rejection(random: &mut Random, trials: f32, p: f32) -> u32 {
    let deviation = (trials * p * (1.0 - p)).sqrt();
    let width = 1.15 + 2.53 * deviation;
    let tail = 0.0248 * width + 0.01 * p - 0.0873;
    loop {
        let (u, v) = (random.next_f32() - 0.5, random.next_f32());
        let margin = 0.5 - u.abs();
        let count = ((2.0 * tail / margin + width) * u + trials * p + 0.5).floor();
        if !(0.0..=trials).contains(&count) {
            continue;
        }
        let hat = || (2.83 + 5.1 / width) * deviation / (tail / (margin * margin) + width);
        let is_well_inside = margin >= 0.07 && v <= 0.92 - 4.2 / width;
        if is_well_inside || (v * hat()).ln() <= compute_log_ratio(trials, p, count) {
            return count as u32;
        }
    }
}

/// Returns the logarithm of the ratio of the probability of `count` to that of the mode, by
/// Stirling's series. The terms are arranged to avoid cancellation.
#[device]
fn compute_log_ratio(trials: f32, p: f32, count: f32) -> f32 {
    let mode = ((trials + 1.0) * p).floor();
    let (excess, hits, misses) = (count - mode, count + 1.0, trials - count + 1.0);
    let stirling_correction = |x: f32| (1.0 - 1.0 / (30.0 * x * x)) / (12.0 * x);
    excess * (p / (1.0 - p) * misses / hits).ln()
        + (mode + 0.5) * (-excess / hits).ln_1p()
        + (trials - mode + 0.5) * (excess / misses).ln_1p()
        + (stirling_correction(hits - excess) - stirling_correction(hits)
            + stirling_correction(misses + excess)
            - stirling_correction(misses))
}

#[test]
fn samples_follow_the_binomial_distribution() {
    const SAMPLE_COUNT: usize = 200_000;
    for (trials, p) in [(50, 0.02f32), (50, 0.5), (1000, 0.0099), (1000, 0.0101), (100_000, 0.7)] {
        let (mut random, mut observed) = (Random::new(1, 0), vec![0.0; trials as usize + 1]);
        (0..SAMPLE_COUNT)
            .for_each(|_| observed[binomial(&mut random, trials, [p, 1.0 - p]) as usize] += 1.0);
        // The Kolmogorov-Smirnov test, at a significance level of 0.001.
        let (trials, p) = (f64::from(trials), f64::from(p));
        let (mut log, mut cdf_difference) = (trials * (1.0 - p).ln(), 0.0f64);
        for (count, observed) in (0..).map(f64::from).zip(observed) {
            cdf_difference += observed / SAMPLE_COUNT as f64 - log.exp();
            assert!(
                cdf_difference.abs() < 1.95 / (SAMPLE_COUNT as f64).sqrt(),
                "{count} of {trials} at {p}"
            );
            log += (p / (1.0 - p) * (trials - count) / (count + 1.0)).ln();
        }
    }
}
