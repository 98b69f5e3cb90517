//! The options of the CPU device.

use super::gpu_model::GpuModel;
use crate::{Error, Result, SetupError};
use std::num::NonZeroUsize;

/// The options of [`Device::cpu_with`](crate::Device::cpu_with). By default all checks are on.
///
/// ```
/// use gpu_runtime::{CpuOptions, Device};
///
/// let reshuffled = Device::cpu_with(CpuOptions::default().seed(7));
/// let fast = Device::cpu_with(CpuOptions::default().checks(false));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuOptions {
    pub(crate) checks: bool,
    pub(crate) seed: u64,
    pub(crate) memory_report: bool,
    pub(crate) poll_limit: u64,
    pub(crate) gpu_model: GpuModel,
    cores: Option<NonZeroUsize>,
}

impl Default for CpuOptions {
    fn default() -> Self {
        Self {
            checks: true,
            seed: 0,
            memory_report: false,
            poll_limit: 200_000_000,
            gpu_model: GpuModel::DEFAULT,
            cores: None,
        }
    }
}

impl CpuOptions {
    /// The defaults, changed by `GPU_CHECKS`, `GPU_SEED`, `GPU_MEMORY_REPORT`, `GPU_MODEL` and
    /// `GPU_POLL_LIMIT`. [`Device::open`](crate::Device::open) uses these.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }

    fn from_variables(get_variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let get_text = |name| get_variable(name).map(|text| text.trim().to_ascii_lowercase());
        let invalid_value = SetupError::variable;
        let parse_switch = |name, default| match get_text(name).as_deref() {
            None | Some("") => Ok(default),
            Some("on" | "1") => Ok(true),
            Some("off" | "0") => Ok(false),
            Some(other) => Err(invalid_value(name, other, "`on` or `off`")),
        };
        let parse_number = |name, default| match get_text(name).filter(|text| !text.is_empty()) {
            None => Ok(default),
            Some(text) => text.parse().map_err(|_| invalid_value(name, &text, "a whole number")),
        };
        let defaults = Self::default();
        let gpu_model = match get_text("GPU_MODEL").as_deref() {
            None | Some("") => defaults.gpu_model,
            Some(name) => GpuModel::from_name(name)
                .ok_or_else(|| invalid_value("GPU_MODEL", name, &GpuModel::format_choices()))?,
        };
        Ok(Self {
            checks: parse_switch("GPU_CHECKS", defaults.checks)?,
            seed: parse_number("GPU_SEED", defaults.seed)?,
            memory_report: parse_switch("GPU_MEMORY_REPORT", defaults.memory_report)?,
            poll_limit: parse_number("GPU_POLL_LIMIT", defaults.poll_limit)?,
            gpu_model,
            ..defaults
        })
    }

    /// Whether to look for races and for reads of unwritten memory. Without that, blocks run on
    /// all cores. Bounds, barriers and deadlocks are always checked.
    pub fn checks(self, checks: bool) -> Self {
        Self { checks, ..self }
    }

    /// Selects the schedule. With 0, threads and blocks take turns in order, and a launch in which
    /// only atomics order two accesses is checked again in the opposite order. Any other seed
    /// shuffles them, the same way on every run with checks on.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether to count traffic for [`Device::memory_report`](crate::Device::memory_report).
    pub fn memory_report(self, memory_report: bool) -> Self {
        Self { memory_report, ..self }
    }

    /// The number of consecutive polls without progress after which a loop that counts its attempts
    /// is reported as a deadlock. The default is 200 million.
    pub fn poll_limit(self, poll_limit: u64) -> Self {
        Self { poll_limit, ..self }
    }

    /// Enforces the per-block limits of the compute capability `name`, from `sm_75` to `sm_121`.
    /// The default is `sm_90`. It sets [`max_shared_bytes`](crate::DeviceInfo::max_shared_bytes),
    /// the only such limit that varies.
    ///
    /// Returns [`Error::InvalidArgument`] if `name` is unknown.
    ///
    /// ```
    /// use gpu_runtime::{CpuOptions, Device};
    ///
    /// let turing = Device::cpu_with(CpuOptions::default().gpu_model("sm_75")?);
    /// assert_eq!(turing.info().max_shared_bytes, 64 * 1024);
    /// # Ok::<(), gpu_runtime::Error>(())
    /// ```
    pub fn gpu_model(self, name: &str) -> Result<Self> {
        let gpu_model = GpuModel::from_name(name).ok_or_else(|| {
            let choices = GpuModel::format_choices();
            Error::InvalidArgument(format!("unknown GPU model `{name}`; expected {choices}"))
        })?;
        Ok(Self { gpu_model, ..self })
    }

    /// The maximum number of cores to use with checks off. 0, the default, means all.
    pub fn cores(self, cores: usize) -> Self {
        Self { cores: NonZeroUsize::new(cores), ..self }
    }

    /// Whether a launch is rerun where its schedule may have hidden a race.
    pub(super) fn allows_reruns(&self) -> bool {
        self.checks && self.seed == 0
    }

    pub(super) fn count_usable_cores(&self) -> usize {
        if self.checks || self.memory_report {
            return 1;
        }
        self.cores.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(variables: &[(&str, &str)]) -> Result<CpuOptions> {
        CpuOptions::from_variables(|name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, text)| text.to_string())
        })
    }

    #[test]
    fn variables_change_the_defaults() {
        assert_eq!(parse(&[("GPU_SEED", "")]), Ok(CpuOptions::default()));
        let all = [
            ("GPU_CHECKS", "Off"),
            ("GPU_SEED", " 12"),
            ("GPU_MEMORY_REPORT", "1"),
            ("GPU_POLL_LIMIT", "5"),
            ("GPU_MODEL", "SM_86"),
        ];
        let expected = CpuOptions::default().checks(false).seed(12).memory_report(true);
        assert_eq!(parse(&all), expected.poll_limit(5).gpu_model("sm_86"));
    }

    #[test]
    fn a_bad_value_is_an_error() {
        let message = |name, text| parse(&[(name, text)]).unwrap_err().to_string();
        assert_eq!(
            message("GPU_CHECKS", "no"),
            "GPU_CHECKS is `no`; set it to `on` or `off`, or unset it"
        );
        assert_eq!(
            message("GPU_SEED", "-1"),
            "GPU_SEED is `-1`; set it to a whole number, or unset it"
        );
        assert!(
            message("GPU_MODEL", "t4").starts_with("GPU_MODEL is `t4`; set it to one of sm_75, ")
        );
    }
}
