//! Compares a single-threaded function between plain Rust, a device and the emulator.

use crate::emulator::{ARCHITECTURES, EmulatedKernel, Schedule};
use crate::{LaunchConfig, Outcome, get_backend_name, get_fault_message, is_same};
use gpu_runtime::{Buffer, Device, Element, Input, Kernel};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Makes a [`Subject`] of a closure with type annotations. The arguments come from a buffer, so
/// that no compiler folds them.
#[macro_export]
macro_rules! subject {
    (|$($name:ident: $ty:ty),+| -> $result:ty $body:block) => {{
        #[gpu_runtime::device]
        fn device_function($($name: $ty),+) -> $result $body

        fn plain(($($name),+): ($($ty),+)) -> $result $body

        $crate::subject!(plain, device_function($($name: $ty),+) -> $result)
    }};
    ($plain:path, $device_function:ident($($name:ident: $ty:ty),+) -> $result:ty) => {{
        #[gpu_runtime::kernel]
        #[allow(unused_parens)]
        fn map_inputs(inputs: &[($($ty),+)], outputs: &mut gpu_runtime::Cells<$result>) {
            for case in gpu_runtime::grid_stride(inputs.len()) {
                let ($($name),+) = inputs[case];
                outputs[case] = $device_function($($name),+);
            }
        }
        $crate::Subject {
            plain: $plain,
            kernel: map_inputs::kernel(),
            launch: |device, inputs, outputs| {
                map_inputs::launch(device, gpu_runtime::Grid::new(1, 32), inputs, outputs)
            },
        }
    }};
}

/// A function from `I` to `O`, and a kernel that applies it to each input.
pub struct Subject<I: Element, O: Element> {
    /// The function as rustc compiles it, with no macro in between.
    pub plain: fn(I) -> O,
    /// The kernel.
    pub kernel: Kernel,
    /// Launches the kernel.
    pub launch: fn(&Device, &Buffer<I>, &mut Buffer<O>) -> gpu_runtime::Result<()>,
}

impl<I: Element + Debug, O: Element + Debug> Subject<I, O> {
    /// Asserts that every backend returns the output of each case.
    #[track_caller]
    pub fn assert_returns(&self, cases: impl IntoIterator<Item = (I, O)>) -> &Self {
        self.assert_outcomes(cases.into_iter().map(|(input, output)| (input, Ok(output))))
    }

    /// Asserts that every backend panics with the message of each case.
    #[track_caller]
    pub fn assert_panics<'a>(&self, cases: impl IntoIterator<Item = (I, &'a str)>) -> &Self {
        self.assert_outcomes(cases.into_iter().map(|(input, message)| (input, Err(message.into()))))
    }

    #[track_caller]
    fn assert_outcomes(&self, cases: impl Iterator<Item = (I, Outcome<O>)>) -> &Self {
        let (inputs, expected): (Vec<_>, Vec<_>) = cases.unzip();
        assert_eq!(
            format!("{:?}", self.run_oracle(&inputs)),
            format!("{expected:?}"),
            "as plain Rust"
        );
        self.agrees_on(inputs)
    }

    /// Asserts that every backend has the outcome of plain Rust, whether a value or a panic.
    #[track_caller]
    pub fn agrees_on(&self, inputs: impl IntoIterator<Item = I>) -> &Self {
        self.agrees_by(inputs, |input| format!("{input:?}"), is_same)
    }

    /// As [`agrees_on`](Self::agrees_on), with `format_input` for the failure message, and
    /// `is_acceptable(expected, actual)` for equality.
    #[track_caller]
    pub fn agrees_by(
        &self,
        inputs: impl IntoIterator<Item = I>,
        format_input: impl Fn(&I) -> String,
        is_acceptable: impl Fn(&Outcome<O>, &Outcome<O>) -> bool,
    ) -> &Self {
        let inputs = Vec::from_iter(inputs);
        assert!(!inputs.is_empty(), "there are no inputs");
        let expected = self.run_oracle(&inputs);
        let mut mismatches = Vec::new();
        for (backend, outcomes) in self.run_on_all_backends(&inputs, &expected) {
            for ((input, expected), actual) in inputs.iter().zip(&expected).zip(&outcomes) {
                if !is_acceptable(expected, actual) {
                    let input = format_input(input);
                    mismatches
                        .push(format!("{input}: {actual:?} {backend}, expected {expected:?}"));
                }
            }
        }
        let report = mismatches[..mismatches.len().min(40)].join("\n");
        assert!(
            mismatches.is_empty(),
            "{} outcomes differ from rustc's:\n{report}",
            mismatches.len()
        );
        self
    }

    /// Returns the outcome of plain Rust for each input.
    pub fn run_oracle(&self, inputs: &[I]) -> Vec<Outcome<O>> {
        let get_message = |payload: Box<dyn std::any::Any + Send>| match payload.downcast::<&str>()
        {
            Ok(text) => (*text).to_owned(),
            Err(payload) => *payload.downcast::<String>().expect("a panic has a message"),
        };
        let run =
            |&input| catch_unwind(AssertUnwindSafe(|| (self.plain)(input))).map_err(get_message);
        inputs.iter().map(run).collect()
    }

    /// Runs on the device, and in the emulator if the device is not a GPU.
    fn run_on_all_backends(
        &self,
        inputs: &[I],
        expected: &[Outcome<O>],
    ) -> Vec<(&'static str, Vec<Outcome<O>>)> {
        let device = Device::open().unwrap();
        let launch = |inputs: &[I]| self.outputs(&device, inputs).map_err(get_fault_message);
        let mut runs = vec![(get_backend_name(&device), run_batched(inputs, expected, launch))];
        if !device.is_gpu() {
            let source = self.kernel.cuda_source().unwrap();
            runs.push(("as C++ on the host", self.emulate(&source, inputs)));
        }
        runs
    }

    /// Emulates `source`, which is the kernel's or a mutated copy, with one launch for each input.
    pub fn emulate(&self, source: &str, inputs: &[I]) -> Vec<Outcome<O>> {
        let kernel = EmulatedKernel::compile(self.kernel, source, ARCHITECTURES[0]);
        let config = LaunchConfig::new(1, 1);
        let outputs = [gpu_runtime::from_words(|_| 0)];
        let launch =
            |&input| Ok(kernel.launch(&config, Schedule::Ascending, &[input], &outputs)?[0]);
        inputs.iter().map(launch).collect()
    }

    /// The outputs of one launch on `device`.
    pub fn outputs(&self, device: &Device, inputs: &[I]) -> gpu_runtime::Result<Vec<O>> {
        let mut outputs = device.unwritten(inputs.len())?;
        (self.launch)(device, &device.upload(inputs)?, &mut outputs)?;
        outputs.to_vec()
    }
}

/// A fault poisons its whole launch, so only the inputs that are expected to succeed share one.
fn run_batched<I: Copy, O: Copy>(
    inputs: &[I],
    expected: &[Outcome<O>],
    launch: impl Fn(&[I]) -> Outcome<Vec<O>>,
) -> Vec<Outcome<O>> {
    let cases = || inputs.iter().copied().zip(expected);
    let batch: Vec<_> = cases().filter(|case| case.1.is_ok()).map(|case| case.0).collect();
    let mut batch_outputs = launch(&batch).unwrap_or_default().into_iter();
    let get_outcome = |(input, expected): (I, &Outcome<O>)| {
        let output = expected.is_ok().then(|| batch_outputs.next()).flatten();
        output.map_or_else(|| launch(&[input]).map(|outputs| outputs[0]), Ok)
    };
    cases().map(get_outcome).collect()
}
