//! The orderings and scopes of atomics. They are types, so an invalid ordering is a compile error.

use crate::cpu::{self, Effect};
use crate::{Value, device};

/// How an atomic operation orders the memory accesses around it.
#[diagnostic::on_unimplemented(
    note = "use `Relaxed`, `Acquire`, `Release` or `AcqRel` from `gpu_runtime::prelude`"
)]
pub trait MemoryOrder: Value {
    #[doc(hidden)]
    const PTX: &str;

    #[doc(hidden)]
    fn get_effect() -> Effect;
}

/// An ordering that a load can have.
#[diagnostic::on_unimplemented(
    note = "a load takes `Relaxed` or `Acquire` from `gpu_runtime::prelude`"
)]
pub trait LoadOrder: MemoryOrder {}

/// An ordering that a store can have.
#[diagnostic::on_unimplemented(
    note = "a store takes `Relaxed` or `Release` from `gpu_runtime::prelude`"
)]
pub trait StoreOrder: MemoryOrder {}

/// The threads among which an operation is atomic and ordered.
pub trait Scope: Value {
    #[doc(hidden)]
    const PTX: &str;

    #[doc(hidden)]
    fn get_scope() -> cpu::Scope;
}

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident: $kind:ident $(+ $extra_trait:ident)* = $ptx:literal, $getter:ident -> $ty:ty = $cpu_value:expr;)*) => {$(
        $(#[$doc])*
        #[device]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl $kind for $name {
            const PTX: &str = $ptx;

            #[inline]
            fn $getter() -> $ty {
                $cpu_value
            }
        }

        $(impl $extra_trait for $name {})*
    )*};
}

markers! {
    /// Atomic, and orders nothing else.
    Relaxed: MemoryOrder + LoadOrder + StoreOrder = "relaxed",
        get_effect -> Effect = Effect { acquires: false, releases: false };
    /// Later accesses see what was written before the release that this reads from.
    Acquire: MemoryOrder + LoadOrder = "acquire",
        get_effect -> Effect = Effect { acquires: true, releases: false };
    /// Earlier accesses are visible to any thread that acquires this value.
    Release: MemoryOrder + StoreOrder = "release",
        get_effect -> Effect = Effect { acquires: false, releases: true };
    /// Both [`Acquire`] and [`Release`].
    AcqRel: MemoryOrder = "acq_rel",
        get_effect -> Effect = Effect { acquires: true, releases: true };
    /// The threads of this block.
    BlockScope: Scope = "cta", get_scope -> cpu::Scope = cpu::Scope::Block;
    /// The threads of this device.
    DeviceScope: Scope = "gpu", get_scope -> cpu::Scope = cpu::Scope::Device;
    /// The threads of all devices, and the host.
    SystemScope: Scope = "sys", get_scope -> cpu::Scope = cpu::Scope::Device;
}
