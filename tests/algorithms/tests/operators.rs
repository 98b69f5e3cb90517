//! The CPU device checks an operator's declared identity and commutativity against the data.

use gpu_algorithms::*;
use gpu_runtime::prelude::*;
use gpu_runtime::{CpuOptions, Result, f16};
use gpu_test_support::expect_fault;

/// The maximum with a run-time identity, or with `subtracts` the difference. Both are declared
/// commutative.
#[device]
#[derive(Clone, Copy)]
struct Faulty {
    identity: Option<i32>,
    subtracts: bool,
}

#[device]
impl Operator<i32> for Faulty {
    const COMMUTATIVE: bool = true;

    fn apply(self, earlier: i32, later: i32) -> i32 {
        if self.subtracts { earlier - later } else { earlier.max(later) }
    }

    fn identity(self) -> Option<i32> {
        self.identity
    }
}

const WRONG_IDENTITY: Faulty = Faulty { identity: Some(0), subtracts: false };
const NOT_COMMUTATIVE: Faulty = Faulty { identity: None, subtracts: true };

fn open_cpu() -> Device {
    Device::cpu_with(CpuOptions::default())
}

#[kernel(threads = 32)]
fn scatter_in_block(
    block: Block,
    warp: Warp,
    indices: &[u32],
    values: &[i32],
    output: &mut Cells<i32>,
    op: Faulty,
) {
    block::scatter_reduce(block, warp, output, indices.as_cells(), values.as_cells(), op);
}

type Update<'a> = &'a dyn Fn(&mut Buffer<i32>) -> Result<()>;

/// Runs each algorithm that updates an output, and returns their results.
fn run_updates(device: &Device, op: Faulty) -> Vec<Result<Vec<i32>>> {
    let (values, indices) = (device.upload(&[-3, -1]).unwrap(), device.upload(&[0u32, 1]).unwrap());
    let (size, placements) = (Size::new(2, 1), device.zeroed(1).unwrap());
    let patches = Patches::new(&values, size, &placements).unwrap();
    let updates: [Update<'_>; 6] = [
        &|output| scatter_reduce(output, &indices, &values, op),
        &|output| scatter_reduce_ordered(output, &indices, &values, op),
        &|output| patches.scatter_with(Method::Binned, output, size, op),
        &|output| patches.scatter_with(Method::Atomic, output, size, op),
        &|output| patches.scatter_with(Method::Locked, output, size, op),
        &|output| scatter_in_block::launch(device, Grid::blocks(1), &indices, &values, output, op),
    ];
    let run_update = |update: Update<'_>| {
        let mut output = device.upload(&[-2, -2])?;
        update(&mut output)?;
        output.to_vec()
    };
    updates.map(run_update).into()
}

#[test]
fn a_wrong_identity_is_reported_by_every_algorithm() {
    #[kernel(threads = 32)]
    fn scan_in_block(block: Block, warp: Warp) {
        block::scan(block, warp, -3i32, 0, |a, b| a.max(b));
    }

    let device = open_cpu();
    let values = device.upload(&[-3]).unwrap();
    let closure = device_fn!(|a: i32, b: i32| a.max(b)).associative(0);
    let expected =
        "the operator's declared identity 0 is not an identity: op(0, -3) is 0, expected -3";
    assert_eq!(expect_fault(reduce(&values, closure).unwrap().to_vec()).message, expected);
    let scanned = inclusive_scan(&values, WRONG_IDENTITY).unwrap();
    assert_eq!(expect_fault(scanned.to_vec()).message, expected);
    scan_in_block::launch(&device, Grid::blocks(1)).unwrap();
    assert_eq!(expect_fault(device.sync()).message, expected);
    for result in run_updates(&device, WRONG_IDENTITY) {
        assert!(expect_fault(result).message.contains("identity 0 is not an identity"));
    }
    for result in run_updates(&device, Faulty { identity: Some(i32::MIN), ..WRONG_IDENTITY }) {
        assert_eq!(result.unwrap(), [-2, -1]);
    }
}

#[test]
fn an_operator_that_does_not_commute_is_reported() {
    for result in run_updates(&open_cpu(), NOT_COMMUTATIVE) {
        let message = expect_fault(result).message;
        assert!(
            message.starts_with("the operator must be commutative here, but op(-2, "),
            "{message}"
        );
    }
}

#[test]
fn the_identity_is_checked_on_both_sides_and_for_floats() {
    let device = open_cpu();
    let later = device_fn!(|_earlier: (u8, f32), later: (u8, f32)| later).associative((0, 0.0));
    let result = reduce(device.upload(&[(0, 0.5)]).unwrap(), later).unwrap();
    let message = expect_fault(result.to_vec()).message;
    assert!(
        message.ends_with("op((0, 0.5), (0, 0.0)) is (0, 0.0), expected (0, 0.5)"),
        "{message}"
    );

    let result = reduce(device.upload(&[f16::ONE]).unwrap(), Sum.associative(f16::ONE)).unwrap();
    assert!(expect_fault(result.to_vec()).message.contains("identity 1.0 is not an identity"));
}

#[test]
fn nan_signed_zero_rounding_and_padding_are_not_reported() {
    /// A count, a mean, a sum and a maximum. The tuple has padding.
    type Summary = (u8, f32, f32, f32);
    let merge = device_fn!(|a: Summary, b: Summary| {
        let count = a.0 + b.0;
        let mean = a.1 + (b.1 - a.1) * f32::from(b.0) / f32::from(count.max(1));
        (count, mean, a.2 + b.2, a.3.max(b.3))
    });
    let merge = merge.associative((0, 0.0, 0.0, f32::NEG_INFINITY)).commutative();
    let device = open_cpu();
    let finite = Vec::from_iter((1..100u8).map(|i| f32::from(i).sin()));
    for values in [&finite[..], &[-0.0, 0.0, -0.0], &[1.0, f32::NAN, f32::INFINITY]] {
        let summaries = Vec::from_iter(values.iter().map(|&value| (1, value, value, value)));
        let result =
            reduce(device.upload(&summaries).unwrap(), merge).unwrap().to_vec().unwrap()[0];
        assert_eq!(usize::from(result.0), values.len());
        assert_eq!(result.3, values.iter().copied().fold(f32::NEG_INFINITY, f32::max));
    }
}

#[test]
fn the_check_does_not_race_with_atomics_on_fields() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(8))]
    struct Pair(u32, u32);

    #[device]
    #[derive(Clone, Copy)]
    struct AddFields;

    #[device]
    impl Operator<Pair> for AddFields {
        const COMMUTATIVE: bool = true;

        fn apply(self, earlier: Pair, later: Pair) -> Pair {
            Pair(earlier.0 + later.0, earlier.1 + later.1)
        }

        fn apply_atomically(self, cells: &mut Cells<Pair>, index: usize, value: Pair) {
            let fields = cells.as_fields_mut::<u32>();
            fields.atomic(2 * index).fetch_add(value.0, Relaxed);
            fields.atomic(2 * index + 1).fetch_add(value.1, Relaxed);
        }
    }

    let device = open_cpu();
    let (indices, values) =
        (device.zeroed::<u32>(100).unwrap(), device.upload(&[Pair(1, 2); 100]).unwrap());
    let mut output = device.zeroed(1).unwrap();
    scatter_reduce(&mut output, indices, values, AddFields).unwrap();
    assert_eq!(output.to_vec().unwrap(), [Pair(100, 200)]);
}
