//! Times each workload beside its best peer and the memory floor, and checks that the results
//! agree.

mod blocks;
mod compactions;
mod digest;
mod harness;
mod items;
mod matrices;
mod patches;
mod peers;
mod quads;
mod rows;
mod scattering;
mod shifts;
mod streaming;
mod sweep;

use clap::Parser;
use harness::{Bench, Measured};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Times each workload beside its best peer and the memory floor. It needs a GPU, nvcc and
/// PyTorch, and fails if a result differs from the peer's.
#[derive(Parser)]
struct Options {
    /// Run only the rows whose id starts with one of these
    #[arg(long, value_name = "PREFIX", value_delimiter = ',')]
    only: Vec<String>,
    /// Add other sizes, alignments and element types
    #[arg(long)]
    sweep: bool,
    /// The sweep's sizes, as powers of two
    #[arg(long, value_name = "POWER", value_delimiter = ',', default_value = "10,14,18,22,26,30")]
    #[arg(requires = "sweep", value_parser = clap::value_parser!(u32).range(10..=30))]
    sizes: Vec<u32>,
    /// The seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u16,
    /// Write `id,ours_ms,peer_ms,floor_ms` to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// The directory with the peers' sources
    #[arg(long, value_name = "DIRECTORY", default_value = "benches/peers")]
    peers: PathBuf,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

/// Prints and records the rows.
struct Table {
    csv: Option<File>,
    all_agree: bool,
}

impl Table {
    fn new(csv: Option<PathBuf>) -> Result<Self> {
        let create = |path: PathBuf| {
            File::create(&path).map_err(|error| format!("cannot write {}: {error}", path.display()))
        };
        let mut csv = csv.map(create).transpose()?;
        csv.iter_mut().try_for_each(|csv| writeln!(csv, "id,ours_ms,peer_ms,floor_ms"))?;
        println!(
            "{:<42} {:>9} {:>9} {:>9} {:>9} {:>7} {:>9}",
            "id", "ours ms", "peer ms", "floor ms", "peer/ours", "needed", "of floor"
        );
        Ok(Self { csv, all_agree: true })
    }

    fn add(
        &mut self,
        id: &str,
        min_ratio: f64,
        Measured { ours, peer, floor, agrees }: Measured,
        remark: &str,
    ) -> Result<()> {
        let (ratio, floor_percent) = (peer / ours, 100.0 * floor / ours);
        let slow = if ratio < min_ratio { "  too slow" } else { "" };
        let mismatch = if agrees { "" } else { "  MISMATCH" };
        println!(
            "{id:<42} {ours:>9.4} {peer:>9.4} {floor:>9.4} {ratio:>9.2} {min_ratio:>7.2} {floor_percent:>8.0}%{slow}{mismatch}{remark}"
        );
        self.all_agree &= agrees;
        Ok(self
            .csv
            .iter_mut()
            .try_for_each(|csv| writeln!(csv, "{id},{ours:.6},{peer:.6},{floor:.6}"))?)
    }
}

fn run(options: Options) -> Result<()> {
    let is_selected = |id: &str| {
        options.only.is_empty() || options.only.iter().any(|prefix| id.starts_with(prefix))
    };
    let is_swept =
        options.sweep && sweep::list_names(&options.sizes).any(|name| is_selected(&name));
    if !is_swept && !rows::ROWS.iter().any(|row| is_selected(row.0)) {
        return Err(format!("no row's id starts with {}", options.only.join(" or ")).into());
    }
    let mut bench = Bench::new(&options.peers, options.seed.into())?;
    let rate = |milliseconds: f64| 1.0 / milliseconds;
    println!(
        "{}: copies {:.2} TB/s, reads {:.2} TB/s",
        bench.device.info().name,
        rate(bench.compute_copy_floor(1_000_000_000)),
        rate(bench.compute_read_floor(1_000_000_000))
    );
    let mut table = Table::new(options.csv.clone())?;
    for &(id, min_ratio, measure) in rows::ROWS.iter().filter(|row| is_selected(row.0)) {
        table.add(id, min_ratio, measure(&bench).map_err(|error| format!("{id}: {error}"))?, "")?;
    }
    if is_swept {
        sweep::run(&mut bench, &mut table, &options.sizes, is_selected)?;
    }
    table.all_agree.then_some(()).ok_or_else(|| "a result differs from its peer's".into())
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
