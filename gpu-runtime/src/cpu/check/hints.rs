//! The last part of a race report, which says what synchronization is missing.

use super::access_record::AccessRecord;
use super::happens_before::{Defect, IncompleteSynchronization};
use crate::Dim3;
use crate::cpu::WARP_SIZE;
use crate::cpu::access::{Access, AccessMode};
use crate::cpu::executor::Executor;

impl Executor {
    /// Returns the hint for a race between `earlier`, made in `earlier_block`, and the current
    /// thread's `access`.
    pub(super) fn format_race_hint(
        &self,
        access: &Access,
        earlier: AccessRecord,
        earlier_block: Dim3,
    ) -> String {
        let is_other_block = earlier_block != self.get_position(self.current).block;
        let hint = match (access.mode, earlier.mode()) {
            _ if earlier.is_pending() && !is_other_block => {
                "that copy runs until `commit_copies`, `wait_copies` and a barrier have followed it"
            }
            (AccessMode::Atomic(_), AccessMode::Atomic(_)) => {
                "atomics of different blocks need `DeviceScope`"
            }
            _ if let Some(hint) = self.describe_incomplete_synchronization(earlier) => return hint,
            _ if is_other_block => {
                "between blocks, use atomics, a lock, `Release` and `Acquire`, or a second launch"
            }
            (AccessMode::Copy, _) | (_, AccessMode::Copy) => {
                "any thread may copy any part, so a barrier must come between them"
            }
            _ if usize::from(earlier.rank()) / WARP_SIZE == self.current.warp() => {
                "lanes do not run in lockstep, so put `warp.sync()` or `block.sync()` between them, or use atomics"
            }
            _ => "put `block.sync()` between them, or use atomics",
        };
        hint.into()
    }

    fn describe_incomplete_synchronization(&self, earlier: AccessRecord) -> Option<String> {
        let IncompleteSynchronization { write, release, acquire } =
            self.checker.as_ref()?.order.diagnose_race(self.current, earlier)?;
        let write = self.describe_origin(write)?;
        let release_hint = release.map(|defect| match defect {
            Defect::Relaxed => {
                "a release is missing: make that write `Release`, or put a `fence` before it"
            }
            Defect::BlockScope => {
                "the fence before that write has `BlockScope`, and needs `DeviceScope`"
            }
            Defect::MissingBarrier => {
                "a `block.sync()` is missing between the earlier access and that release"
            }
        });
        let acquire_hint = acquire.map(|defect| match defect {
            Defect::Relaxed => {
                "an acquire is missing: make the atomic read `Acquire`, or put a `fence` after it"
            }
            Defect::BlockScope => {
                "the fence after the atomic read has `BlockScope`, and needs `DeviceScope`"
            }
            Defect::MissingBarrier => {
                "a `block.sync()` is missing between that acquire and this access"
            }
        });
        let hints: Vec<_> = release_hint.into_iter().chain(acquire_hint).collect();
        Some(format!(
            "this block read the atomic write at {}:{}, but {}",
            write.file,
            write.line,
            hints.join("; and ")
        ))
    }
}
