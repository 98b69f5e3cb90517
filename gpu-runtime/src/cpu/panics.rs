//! Turns a panic in a kernel into a fault.

use super::current;
use crate::FaultKind;
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Once;

/// Only a panic hook receives the source location. This one records panics in kernels, and forwards
/// all others to the previous hook.
pub(super) fn install_hook() {
    static INSTALLED: Once = Once::new();
    if std::thread::panicking() {
        return;
    }
    INSTALLED.call_once(|| {
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let recorded =
                info.location().and_then(|location| record_panic(info.payload_as_str(), location));
            if recorded.is_none() || cfg!(panic = "abort") {
                previous_hook(info);
            }
        }));
    });
}

fn record_panic(message: Option<&str>, location: &Location<'_>) -> Option<()> {
    let message = message.unwrap_or("explicit panic");
    current::try_with(|executor| {
        executor.fail(FaultKind::of_panic(message), message.into(), location)
    })
}

pub(super) fn catch_panic(body: &dyn Fn()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body)) {
        // This has an effect only if the program has replaced the hook.
        record_panic(Some(crate::fault::get_panic_message(&*payload)), Location::caller());
    }
}
