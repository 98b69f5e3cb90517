//! Checks that the lengths of a call's buffers match, and sets the count of a `Counted` output.
//!
//! One buffer of a call is its *primary*, whose length determines the work. The others have a
//! [`Constraint`]. The host checks what it can. Where that takes a count, a kernel of one thread
//! checks the rest, and writes the count with which the later kernels see the primary: its length,
//! or zero after a mismatch. So those kernels index nothing out of bounds, and depend on the check.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, OwnedBuffer, Result, View, ViewMut};
use std::fmt;

/// The maximum number of constraints in a call, which `compact_columns` has with six columns.
const MAX_CONSTRAINTS: usize = 5;

/// The argument that an error message names.
#[device]
#[derive(Clone, Copy)]
pub enum Operand {
    Amounts,
    Column(u32),
    Grid,
    Mask,
    Matrix,
    Output,
    PatchValues,
    Targets,
    Values,
    Vector,
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Amounts => "the amounts",
            Self::Column(index) => return write!(f, "column {index}"),
            Self::Grid => "the grid",
            Self::Mask => "the mask",
            Self::Matrix => "the matrix",
            Self::Output => "the output",
            Self::PatchValues => "the patches' values",
            Self::Targets => "the targets",
            Self::Values => "the values",
            Self::Vector => "the vector",
        })
    }
}

/// The length that an operand must have.
#[device]
#[derive(Clone, Copy)]
pub enum Rule {
    /// This many elements for each element of the primary.
    PerElement(usize),
    /// One element for each row of the primary, whose width this is.
    PerRow(usize),
    /// At least the primary's length.
    Capacity,
    Exactly(usize),
    MultipleOf(usize),
}

#[device]
impl Rule {
    /// Returns the valid length that is nearest to `len`. It is monotonic in both parameters.
    fn compute_expected_len(self, primary_len: usize, len: usize) -> usize {
        match self {
            Self::PerElement(factor) => primary_len.saturating_mul(factor),
            Self::PerRow(width) => primary_len.checked_div(width).unwrap_or(0),
            Self::Capacity => len.max(primary_len),
            Self::Exactly(expected) => expected,
            Self::MultipleOf(divisor) => len.checked_div(divisor).unwrap_or(0) * divisor,
        }
    }
}

/// An error message that the host and the kernels share.
#[device]
#[derive(Clone, Copy)]
struct Mismatch {
    operand: Operand,
    rule: Rule,
    len: usize,
    expected: usize,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { operand, rule, len, expected } = *self;
        match rule {
            Rule::Capacity => {
                write!(f, "{operand} has a capacity of {len} elements, and {expected} are needed")
            }
            Rule::MultipleOf(divisor) => {
                let parts = if matches!(operand, Operand::Targets) { "targets" } else { "rows" };
                write!(f, "the {len} elements of {operand} are not whole {parts} of {divisor}")
            }
            _ => write!(f, "{operand} should have {expected} elements, not {len}"),
        }
    }
}

/// The length of a view, without its element type.
#[derive(Clone, Copy)]
pub struct Length<'a> {
    max: usize,
    count: Option<View<'a, usize>>,
}

impl<'a> Length<'a> {
    pub fn of<T: Element>(view: View<'a, T>) -> Self {
        Self { max: view.len(), count: view.into_parts().1 }
    }

    pub fn fixed(len: usize) -> Self {
        Self { max: len, count: None }
    }

    fn min(self) -> usize {
        if self.count.is_some() { 0 } else { self.max }
    }

    /// Calls `launch` with the count as a kernel's argument, which is empty if there is no count.
    pub fn pass_count<R>(
        self,
        device: &Device,
        launch: impl FnOnce(View<'_, usize>) -> Result<R>,
    ) -> Result<R> {
        match self.count {
            Some(count) => launch(count),
            None => launch(device.unwritten(0)?.view()),
        }
    }
}

/// Returns the length of a buffer with the capacity `max_len`. `count` is empty if it has none.
#[device]
fn read_len(count: &[usize], max_len: usize) -> usize {
    if count.is_empty() { max_len } else { count[0].min(max_len) }
}

/// An operand, and the rule for its length.
#[derive(Clone, Copy)]
pub struct Constraint<'a> {
    operand: Operand,
    rule: Rule,
    length: Length<'a>,
}

impl<'a> Constraint<'a> {
    pub fn new<T: Element>(operand: Operand, view: View<'a, T>, rule: Rule) -> Self {
        Self { operand, rule, length: Length::of(view) }
    }

    /// Returns an error if no counts can satisfy this, and otherwise whether the device must check
    /// it.
    ///
    /// An operand without a count that matches the capacity of `primary` needs no check: the call
    /// uses its first elements.
    pub fn check_on_host(self, primary: Length<'_>) -> Result<bool> {
        let Self { operand, rule, length } = self;
        let min_expected = rule.compute_expected_len(primary.min(), length.min());
        let max_expected = rule.compute_expected_len(primary.max, length.max);
        let mismatch = if length.max < min_expected {
            Mismatch { operand, rule, len: length.max, expected: min_expected }
        } else if length.min() > max_expected {
            Mismatch { operand, rule, len: length.max, expected: max_expected }
        } else {
            return Ok(length.count.is_some() || length.max != max_expected);
        };
        Err(Error::InvalidArgument(mismatch.to_string()))
    }
}

/// The count that a check on the device writes, or `None` if the host's check was sufficient.
pub struct CheckedLength(Option<Buffer<usize>>);

impl CheckedLength {
    /// Returns the checked buffer as the kernels must see it.
    pub fn limit<'a, T: Element>(&'a self, view: View<'a, T>) -> Result<View<'a, T>> {
        self.0.as_ref().map_or(Ok(view), |count| view.with_count(count))
    }

    /// As [`limit`](Self::limit), for writing.
    pub fn limit_mut<'a, T: Element>(&'a mut self, view: ViewMut<'a, T>) -> Result<ViewMut<'a, T>> {
        match &mut self.0 {
            Some(count) => view.with_count(count),
            None => Ok(view),
        }
    }
}

/// Checks `constraints`. After a mismatch on the device, `primary` is limited to no elements.
pub fn check_lengths<T: Element>(
    primary: View<'_, T>,
    constraints: &[Constraint<'_>],
) -> Result<CheckedLength> {
    check_constraints(primary.device(), Length::of(primary), constraints, false)
}

/// Checks `constraints` for kernels that index their inputs by a shape from the host. The result
/// limits no input, even after a mismatch, so a mismatch is a fault and not a rejection.
pub fn assert_lengths(device: &Device, constraints: &[Constraint<'_>]) -> Result<CheckedLength> {
    check_constraints(device, Length::fixed(usize::MAX), constraints, true)
}

fn check_constraints(
    device: &Device,
    primary: Length<'_>,
    constraints: &[Constraint<'_>],
    is_fatal: bool,
) -> Result<CheckedLength> {
    let mut deferred = [None; MAX_CONSTRAINTS];
    for (index, &constraint) in constraints.iter().enumerate() {
        deferred[index] = constraint.check_on_host(primary)?.then_some(constraint);
    }
    if deferred.iter().all(Option::is_none) {
        return Ok(CheckedLength(None));
    }
    let no_count = device.unwritten(0)?;
    let [a, b, c, d, e] = deferred
        .map(|constraint| constraint.and_then(|c| c.length.count).unwrap_or(no_count.view()));
    let rules = deferred.map(|constraint| constraint.map(|c| (c.operand, c.rule, c.length.max)));
    let (grid, count) = (Grid::new(1, 1), primary.count.unwrap_or(no_count.view()));
    let mut checked = device.unwritten(1)?;
    check_counts::launch(
        device,
        grid,
        count,
        primary.max,
        is_fatal,
        rules,
        a,
        b,
        c,
        d,
        e,
        &mut checked,
    )?;
    Ok(CheckedLength(Some(checked)))
}

/// `a` to `e` are the counts of the operands of `rules`, which also has their capacities.
#[kernel]
fn check_counts(
    primary_count: &[usize],
    primary_capacity: usize,
    is_fatal: bool,
    rules: [Option<(Operand, Rule, usize)>; MAX_CONSTRAINTS],
    a: &[usize],
    b: &[usize],
    c: &[usize],
    d: &[usize],
    e: &[usize],
    checked_len: &mut Cells<usize>,
) {
    let primary_len = read_len(primary_count, primary_capacity);
    checked_len[0] = primary_len;
    let check_count = |index: usize, count: &[usize]| {
        let Some((operand, rule, capacity)) = rules[index] else { return true };
        let len = read_len(count, capacity);
        let expected = rule.compute_expected_len(primary_len, len);
        if len != expected {
            let mismatch = Mismatch { operand, rule, len, expected };
            assert!(!is_fatal, "{mismatch}");
            reject!("{mismatch}");
        }
        len == expected
    };
    let is_valid = check_count(0, a)
        && check_count(1, b)
        && check_count(2, c)
        && check_count(3, d)
        && check_count(4, e);
    if !is_valid {
        checked_len[0] = 0;
    }
}

/// Allocates one result for each element of `input`.
pub fn allocate_output<T: Element, U: Element, I: Input<T>>(input: &I) -> Result<I::Owned<U>> {
    let output = I::Owned::<U>::allocate(input.device(), input.view().len())?;
    crate::ensure(output.view().is_counted() || !input.view().is_counted(), || {
        "the input is a view of a `Counted`, and its result type `Buffer` has no count; pass the `Counted` itself, or use the `_into` form".into()
    })?;
    Ok(output)
}

/// Prepares `output` for one result from each element of `input`. Returns the checked length of
/// `input`, and the elements to write.
pub fn prepare_output_like<'a, T: Element, U: Element>(
    input: View<'_, T>,
    output: ViewMut<'a, U>,
) -> Result<(CheckedLength, ViewMut<'a, U>)> {
    let (items, count) = output.into_parts();
    let checked = check_lengths(input, &[constrain_output(items.view(), count.is_some())])?;
    if let Some(count) = count {
        set_count(input.device(), count, Length::of(checked.limit(input)?))?;
    }
    Ok((checked, items))
}

/// Prepares `output` for `len` results from kernels on `device`. Returns the elements to write.
pub fn prepare_output<'a, T: Element>(
    device: &Device,
    output: ViewMut<'a, T>,
    len: usize,
) -> Result<ViewMut<'a, T>> {
    let (items, count) = output.into_parts();
    constrain_output(items.view(), count.is_some()).check_on_host(Length::fixed(len))?;
    if let Some(count) = count {
        set_count(device, count, Length::fixed(len))?;
    }
    Ok(items.truncate(len))
}

fn constrain_output<T: Element>(items: View<'_, T>, is_counted: bool) -> Constraint<'_> {
    let rule = if is_counted { Rule::Capacity } else { Rule::PerElement(1) };
    Constraint::new(Operand::Output, items, rule)
}

/// Sets `count` to `length`, without a wait.
pub fn set_count(device: &Device, count: ViewMut<'_, usize>, length: Length<'_>) -> Result<()> {
    length.pass_count(device, |source| {
        write_count::launch(device, Grid::new(1, 1), source, length.max, count)
    })
}

#[kernel]
fn write_count(source: &[usize], max_len: usize, count: &mut Cells<usize>) {
    count[0] = read_len(source, max_len);
}
