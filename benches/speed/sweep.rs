//! Sweeps other sizes, alignments and element types, to find performance cliffs.

use crate::blocks::Scope;
use crate::harness::{Bench, Measured};
use crate::items::Triple;
use crate::matrices::{axis, gemm, gemv, swap_and_transpose, transpose, transpose_in_place};
use crate::patches::PatchWorkload;
use crate::quads::Distribution;
use crate::scattering::{Scatter, histogram, scatter};
use crate::shifts::{shift, shift_each};
use crate::streaming::{scan, sort, sort_pairs, sum};
use crate::{Result, Table, blocks, compactions, quads};
use gpu_algorithms::{Axis, Method, Size};

/// The minimum ratio of the peer's time to ours, in general and for sorting and the matrix product.
const MIN_RATIO: f64 = 0.9;
const MIN_SORT_AND_GEMM_RATIO: f64 = 0.7;
/// The maximum slowdown of a case relative to its aligned variant.
const MAX_SLOWDOWN: f64 = 1.3;

/// About `2^log` elements.
#[derive(Clone, Copy)]
struct Scale {
    log: u32,
    is_odd: bool,
}

impl Scale {
    fn side(self, log: u32) -> usize {
        (1 << log) - usize::from(self.is_odd)
    }

    fn len(self) -> usize {
        (1 << self.log) - 3 * usize::from(self.is_odd)
    }

    fn root(self) -> usize {
        self.side(self.log / 2)
    }

    fn square(self) -> Size {
        Size::new(self.root(), self.root())
    }

    fn wide(self) -> Size {
        Size::new(self.side(self.log - 2), 4)
    }

    /// Returns the column count of a right factor: the square's side, limited to 2^37
    /// multiplications in total.
    fn columns(self) -> usize {
        self.side((self.log / 2).min(37 - self.log))
    }

    fn patches(self) -> PatchWorkload {
        let (patches, patch) = (
            (self.len() / 1280).max(1),
            if self.is_odd { Size::new(31, 41) } else { Size::new(32, 40) },
        );
        PatchWorkload {
            patch,
            patches,
            targets: patches.div_ceil(100),
            used: patches.div_ceil(100),
        }
    }
}

type Family = (String, f64, fn(&Bench, Scale) -> Result<Measured>);

/// Each family has a name, its element types, and its work on `T`.
macro_rules! families {
    ($min_ratio:ident: $($name:literal $types:tt |$bench:ident, $scale:ident| $measure:expr;)*) => {
        [$(families!(@one $min_ratio $name $types |$bench, $scale| $measure),)*].concat()
    };
    (@one $min_ratio:ident $name:literal NUMBERS $($rest:tt)*) => {
        families!(@one $min_ratio $name [u8 u16 f32 f64 Triple] $($rest)*)
    };
    (@one $min_ratio:ident $name:literal INTEGERS $($rest:tt)*) => {
        families!(@one $min_ratio $name [u8 u16 i32 u64 Triple] $($rest)*)
    };
    (@one $min_ratio:ident $name:literal KEYS $($rest:tt)*) => {
        families!(@one $min_ratio $name [u8 u16 u32 u64 Triple] $($rest)*)
    };
    (@one $min_ratio:ident $name:literal [$($ty:ident)*] |$bench:ident, $scale:ident| $measure:expr) => {
        Vec::<Family>::from([$({
            type T = $ty;
            let name = format!("{}-{}", $name, <T as crate::items::Item>::NAME);
            let measure: fn(&Bench, Scale) -> _ = |$bench, $scale| $measure;
            (name, $min_ratio, measure)
        },)*])
    };
}

fn list_families() -> Vec<Family> {
    let general = families! { MIN_RATIO:
        "patches" NUMBERS |b, s| s.patches().sum::<T>(b, Method::Binned);
        "patches-atomic" NUMBERS |b, s| s.patches().sum::<T>(b, Method::Atomic);
        "patches-locked" NUMBERS |b, s| s.patches().sum::<T>(b, Method::Locked);
        "shift-by-one" INTEGERS |b, s| shift::<T>(b, s.square(), 1);
        "shift-far" INTEGERS |b, s| shift::<T>(b, s.wide(), s.wide().width / 3);
        "shift-each" INTEGERS |b, s| shift_each::<T>(b, s.square());
        "shift-each-wide" INTEGERS |b, s| shift_each::<T>(b, s.wide());
        "compact" NUMBERS |b, s| compactions::compact::<T>(b, s.len(), 0.5);
        "compact-mask" NUMBERS |b, s| compactions::by_mask::<T>(b, s.len());
        "compact-columns" NUMBERS |b, s| compactions::columns::<T>(b, s.len() / 4);
        "compact-indices" NUMBERS |b, s| compactions::indices::<T>(b, s.len());
        "compact-in-place" NUMBERS |b, s| compactions::in_place::<T>(b, s.len());
        "partition" NUMBERS |b, s| compactions::partition::<T>(b, s.len());
        "append" NUMBERS |b, s| compactions::append::<T>(b, s.len());
        "quads" NUMBERS |b, s| quads::listed::<T>(b, s.len() / 4, Distribution::UNIFORM);
        "quads-computed" NUMBERS |b, s| quads::computed::<T>(b, s.len() / 4);
        "quads-ordered" NUMBERS |b, s| quads::ordered::<T>(b, s.len() / 4);
        "quads-bilinear" [f32] |b, s| quads::bilinear(b, s.len() / 4, 1);
        "quads-channels" [f32] |b, s| quads::bilinear(b, s.len() / 12, 3);
        "axis-rows" NUMBERS |b, s| axis::<T>(b, s.square(), Axis::Rows, false);
        "axis-columns" NUMBERS |b, s| axis::<T>(b, s.square(), Axis::Columns, false);
        "transpose" NUMBERS |b, s| transpose::<T>(b, s.square());
        "transpose-swapped" NUMBERS |b, s| swap_and_transpose::<T>(b, s.root());
        "transpose-in-place" NUMBERS |b, s| transpose_in_place::<T>(b, s.root());
        "gemv" NUMBERS |b, s| gemv::<T>(b, s.square(), false);
        "gemv-column-major" NUMBERS |b, s| gemv::<T>(b, s.square(), true);
        "sum" NUMBERS |b, s| sum::<T>(b, s.len());
        "scan" INTEGERS |b, s| scan::<T>(b, s.len());
        "histogram" NUMBERS |b, s| histogram::<T>(b, s.len(), 8);
        "histogram-wide" [u16 f32 f64 Triple] |b, s| histogram::<T>(b, s.len(), 16);
        "scatter" NUMBERS |b, s| scatter::<T>(b, s.len(), s.root(), Scatter::Sum);
        "scatter-ordered" NUMBERS |b, s| scatter::<T>(b, s.len(), s.root(), Scatter::OrderedSum);
        "warp-reduce" NUMBERS |b, s| blocks::reduce::<T>(b, s.len(), Scope::Warp);
        "warp-scan" NUMBERS |b, s| blocks::scan::<T>(b, s.len(), Scope::Warp);
        "warp-histogram" NUMBERS |b, s| blocks::histogram::<T>(b, s.len(), Scope::Warp);
        "warp-scatter" NUMBERS |b, s| blocks::scatter::<T>(b, s.len());
        "block-reduce" NUMBERS |b, s| blocks::reduce::<T>(b, s.len(), Scope::Block);
        "block-scan" NUMBERS |b, s| blocks::scan::<T>(b, s.len(), Scope::Block);
        "block-histogram" NUMBERS |b, s| blocks::histogram::<T>(b, s.len(), Scope::Block);
    };
    let sort_and_gemm = families! { MIN_SORT_AND_GEMM_RATIO:
        "sort" KEYS |b, s| sort::<T>(b, s.len());
        "sort-pairs" KEYS |b, s| sort_pairs::<T>(b, s.len());
        "warp-sort" KEYS |b, s| blocks::sort::<T>(b, s.len(), Scope::Warp);
        "block-sort" KEYS |b, s| blocks::sort::<T>(b, s.len(), Scope::Block);
        "gemm" NUMBERS |b, s| gemm::<T>(b, s.root(), s.columns());
    };
    [general, sort_and_gemm].concat()
}

/// Returns each family at each size, named with the prefix of its rows' ids.
fn list_groups(logs: &[u32]) -> impl Iterator<Item = (Family, u32)> {
    list_families().into_iter().flat_map(move |(name, min_ratio, measure)| {
        logs.iter().map(move |&log| ((format!("{name}-2^{log}"), min_ratio, measure), log))
    })
}

pub fn list_names(logs: &[u32]) -> impl Iterator<Item = String> {
    list_groups(logs).map(|(family, _)| family.0)
}

pub fn run(
    bench: &mut Bench,
    table: &mut Table,
    logs: &[u32],
    is_selected: impl Fn(&str) -> bool,
) -> Result<()> {
    for ((name, min_ratio, measure), log) in
        list_groups(logs).filter(|(family, _)| is_selected(&family.0))
    {
        let mut aligned = None;
        for (variant, is_odd, offset) in
            [("", false, 0), ("-odd", true, 0), ("-unaligned", false, 1)]
        {
            bench.offset = offset;
            let id = format!("{name}{variant}");
            let measured =
                measure(bench, Scale { log, is_odd }).map_err(|error| format!("{id}: {error}"))?;
            let slowdown = measured.ours / *aligned.get_or_insert(measured.ours);
            let cliff = if slowdown > MAX_SLOWDOWN {
                format!("  {slowdown:.2} times the aligned time")
            } else {
                String::new()
            };
            table.add(&id, min_ratio, measured, &cliff)?;
        }
    }
    Ok(())
}
