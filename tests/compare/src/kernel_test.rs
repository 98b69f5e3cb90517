//! Compares a kernel of several threads between a device, the emulator and expected values.

use crate::emulator::{ARCHITECTURES, EmulatedKernel, Schedule};
use crate::{LaunchConfig, Outcome, get_backend_name, get_fault_message};
use gpu_runtime::{Buffer, Device, Element, Input, Kernel};
use std::fmt::Debug;

/// Makes a [`KernelTest`] of a kernel and a [`LaunchConfig`]. Apart from its groups, the kernel
/// takes `&[I]`, `&mut Cells<O>` and, if the last argument here is `semaphores`, `&Semaphores`.
#[macro_export]
macro_rules! kernel_test {
    ($kernel:ident, $config:expr) => {
        $crate::KernelTest {
            kernel: $kernel::kernel(),
            config: $config,
            launch: |device, config, inputs, outputs| {
                $kernel::launch(device, config.to_grid(), inputs, outputs)
            },
        }
    };
    ($kernel:ident, $config:expr, semaphores) => {
        $crate::KernelTest {
            kernel: $kernel::kernel(),
            config: $config,
            launch: |device, config, inputs, outputs| {
                let (count, permits) = config.semaphores.expect("the config has semaphores");
                let semaphores = device.semaphores(count, permits)?;
                $kernel::launch(device, config.to_grid(), inputs, outputs, &semaphores)
            },
        }
    };
}

type Launch<I, O> =
    fn(&Device, &LaunchConfig, &Buffer<I>, &mut Buffer<O>) -> gpu_runtime::Result<()>;

/// A kernel whose outputs do not depend on the order of its threads.
pub struct KernelTest<I: Element, O: Element> {
    /// The kernel.
    pub kernel: Kernel,
    /// The shape and resources of each launch.
    pub config: LaunchConfig,
    /// Launches the kernel on a device.
    pub launch: Launch<I, O>,
}

impl<I: Element, O: Element + Debug + Default> KernelTest<I, O> {
    /// Asserts that every backend writes `expected` to outputs that start as `O::default()`.
    #[track_caller]
    pub fn assert_writes(&self, inputs: &[I], expected: &[O]) {
        assert!(!expected.is_empty(), "there are no expected outputs");
        if let Some(mismatch) = self.find_mismatch(inputs, expected) {
            panic!("{mismatch}");
        }
    }

    /// Asserts that every backend faults with `message`, given `output_count` outputs.
    #[track_caller]
    pub fn assert_faults(&self, inputs: &[I], output_count: usize, message: &str) {
        for (backend, outcome) in self.run_on_all_backends(inputs, output_count) {
            assert_eq!(outcome.err().as_deref(), Some(message), "{backend}");
        }
    }

    /// Describes the first output that differs from `expected` on some backend.
    pub fn find_mismatch(&self, inputs: &[I], expected: &[O]) -> Option<String> {
        let mut runs = self.run_on_all_backends(inputs, expected.len()).into_iter();
        runs.find_map(|(backend, outcome)| match outcome {
            Err(message) => Some(format!("the launch failed {backend}: {message}")),
            Ok(outputs) => outputs.iter().zip(expected).enumerate().find_map(|(index, pair)| {
                let (actual, expected) = (format!("{:?}", pair.0), format!("{:?}", pair.1));
                (actual != expected)
                    .then(|| format!("output {index} is {actual} {backend}, expected {expected}"))
            }),
        })
    }

    /// Returns the `output_count` outputs of one launch on `device`.
    pub fn run_on_device(
        &self,
        device: &Device,
        inputs: &[I],
        output_count: usize,
    ) -> Outcome<Vec<O>> {
        let mut outputs = device.upload(&vec![O::default(); output_count]).unwrap();
        (self.launch)(device, &self.config, &device.upload(inputs).unwrap(), &mut outputs)
            .and_then(|()| outputs.to_vec())
            .map_err(get_fault_message)
    }

    /// Emulates `source`, which is the kernel's or a mutated copy. Returns a description and the
    /// outcome for each schedule, and for each architecture that `source` distinguishes.
    pub fn emulate(
        &self,
        source: &str,
        inputs: &[I],
        output_count: usize,
    ) -> Vec<(String, Outcome<Vec<O>>)> {
        let architecture_count = if source.contains("__CUDA_ARCH__") { 2 } else { 1 };
        let outputs = vec![O::default(); output_count];
        let mut runs = Vec::new();
        for &architecture in &ARCHITECTURES[..architecture_count] {
            let kernel = EmulatedKernel::compile(self.kernel, source, architecture);
            for schedule in [Schedule::Ascending, Schedule::Descending] {
                let backend =
                    format!("as C++ on the host (sm_{}, {schedule:?})", architecture / 10);
                runs.push((backend, kernel.launch(&self.config, schedule, inputs, &outputs)));
            }
            if kernel.can_coarsen(&self.config) {
                let outcome =
                    kernel.launch_entry(&self.config, Schedule::Ascending, true, inputs, &outputs);
                runs.push((
                    "as coarsened C++ on the host".into(),
                    outcome.map_err(|fault| fault.message),
                ));
            }
        }
        runs
    }

    fn run_on_all_backends(
        &self,
        inputs: &[I],
        output_count: usize,
    ) -> Vec<(String, Outcome<Vec<O>>)> {
        let device = Device::open().unwrap();
        let outcome = self.run_on_device(&device, inputs, output_count);
        let mut runs = vec![(get_backend_name(&device).to_owned(), outcome)];
        if !device.is_gpu() {
            runs.extend(self.emulate(&self.kernel.cuda_source().unwrap(), inputs, output_count));
        }
        runs
    }
}
