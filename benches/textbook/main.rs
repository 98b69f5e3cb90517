//! Times untuned kernels, written as a newcomer writes them, against the same kernels in plain
//! CUDA C++, and checks that the results agree.

#![allow(clippy::needless_range_loop, reason = "index loops are among the measured idioms")]

mod comparison;
mod compute;
mod convolutions;
mod elementwise;
mod harness;
mod images;
mod irregular;
mod matrices;
mod particles;
mod reductions;
mod reference;
mod stencils;

use clap::Parser;
use gpu_runtime::Device;
use harness::{Bench, Case, Family, Measurement, Size};
use reference::References;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const FAMILIES: [Family; 9] = [
    elementwise::FAMILY,
    images::FAMILY,
    stencils::FAMILY,
    convolutions::FAMILY,
    matrices::FAMILY,
    reductions::FAMILY,
    irregular::FAMILY,
    particles::FAMILY,
    compute::FAMILY,
];

/// Times untuned kernels against their CUDA C++ versions, and fails if a result differs. It needs
/// a GPU and nvcc. The CPU device only runs the Rust kernels on tiny inputs.
#[derive(Parser)]
struct Options {
    /// Run only the kernels whose name contains one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// The input sizes to time
    #[arg(long = "size", value_name = "SIZE", value_delimiter = ',')]
    #[arg(default_value = "small,odd,large")]
    sizes: Vec<Size>,
    /// Write `kernel,size,ours_us,cuda_us` to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Print the generated CUDA source of this kernel, and exit
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn list_cases() -> impl Iterator<Item = &'static Case> {
    FAMILIES.iter().flat_map(|family| family.cases)
}

/// Prints one table for each size, and fails at the end if a result differs from its reference.
fn print_tables(device: &Device, cases: &[&Case], options: &Options) -> Result<()> {
    let mut csv: Box<dyn Write> = match &options.csv {
        Some(path) => Box::new(
            File::create(path)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?,
        ),
        None => Box::new(std::io::sink()),
    };
    writeln!(csv, "kernel,size,ours_us,cuda_us")?;
    let source = FAMILIES.map(|family| family.reference_source).concat();
    let references = References::compile(device, &source)?;
    let mut mismatches = Vec::new();
    println!("{}", device.info().name);
    for &size in &options.sizes {
        let bench = Bench { device, references: Some(&references), size };
        let size = format!("{size:?}").to_lowercase();
        let mut ratios = Vec::new();
        println!("\nkernel                   size     ours µs  CUDA C++ µs  CUDA/ours");
        for case in cases {
            let name = case.name;
            let Measurement { ours_us, cuda_us, is_match } =
                case.run(&bench)?.ok_or("a run with references must return a measurement")?;
            let ratio = cuda_us / ours_us;
            let remark = if is_match { "" } else { "  MISMATCH" };
            println!("{name:<24} {size:<5} {ours_us:>10.2} {cuda_us:>12.2} {ratio:>10.3}{remark}");
            writeln!(csv, "{name},{size},{ours_us:.3},{cuda_us:.3}")?;
            ratios.push((ratio, name));
            mismatches.extend((!is_match).then(|| format!("{name} ({size})")));
        }
        let log_sum: f64 = ratios.iter().map(|(ratio, _)| ratio.ln()).sum();
        let mean = (log_sum / ratios.len() as f64).exp();
        if let Some((minimum, name)) = ratios.iter().min_by(|a, b| a.0.total_cmp(&b.0)) {
            println!("{size}: geometric mean {mean:.3}, minimum {minimum:.3} ({name})");
        }
    }
    if !mismatches.is_empty() {
        return Err(format!("results differ from the reference: {}", mismatches.join(", ")).into());
    }
    Ok(())
}

fn run_benchmark(options: &Options) -> Result<()> {
    if let Some(name) = &options.source {
        let case = list_cases().find(|case| case.name == name);
        let case = case.ok_or_else(|| format!("no kernel is named `{name}`"))?;
        println!("{}", (case.get_kernel)().cuda_source()?);
        return Ok(());
    }
    let filters = &options.filters;
    let cases: Vec<_> = list_cases()
        .filter(|case| filters.is_empty() || filters.iter().any(|part| case.name.contains(part)))
        .collect();
    if cases.is_empty() {
        return Err(format!("no kernel's name contains `{}`", filters.join("` or `")).into());
    }
    let device = &Device::open()?;
    device.prepare(cases.iter().map(|case| (case.get_kernel)()))?;
    if device.is_gpu() {
        return print_tables(device, &cases, options);
    }
    for case in &cases {
        case.run(&Bench { device, references: None, size: Size::Tiny })?;
        println!("{:<24} ok", case.name);
    }
    println!("The CPU device ran the kernels on tiny inputs. Nothing was timed or compared.");
    Ok(())
}

fn main() -> ExitCode {
    match run_benchmark(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
