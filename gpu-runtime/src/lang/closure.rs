//! Host closures as kernel arguments.

use crate::describe::{
    Definition, Described, DeviceType, Shape, Slot, Stateless, Type, Value, Words, never_run,
};
use std::marker::PhantomData;

/// A closure that both the host and kernels can call, made by [`device_fn!`](crate::device_fn).
///
/// `A` is the tuple of its parameters and `R` its result. The rest of its type cannot be
/// written, so a kernel takes it through a [`#[device]`](macro@crate::device) trait that is
/// implemented for every `DeviceFn<A, R, C>` with `C: Closure<A, R>`.
pub struct DeviceFn<A, R, C>(C, PhantomData<fn(A) -> R>);

/// The captures and the code of a [`DeviceFn`].
pub trait Closure<A, R>: Value {
    #[doc(hidden)]
    type Callee: crate::describe::Callee;

    #[doc(hidden)]
    fn run(self, arguments: A) -> R;
}

/// The captured values, with the types of the closure for the host and of its definition.
#[derive(Clone, Copy)]
pub struct Captured<V, H, D>(V, PhantomData<fn(H, D)>);

/// The function that `device_fn!` expands to.
pub fn device_fn<V, A, R, H, D>(captures: V, _: H, _: D) -> DeviceFn<A, R, Captured<V, H, D>>
where
    V: Value,
    H: Fn(V, A) -> R + Copy,
    D: Fn(Slot<((V, A), R)>) -> Definition + Copy,
{
    DeviceFn(Captured(captures, PhantomData), PhantomData)
}

impl<V: Value, A, R, H, D> Closure<A, R> for Captured<V, H, D>
where
    H: Fn(V, A) -> R + Copy + 'static,
    D: Fn(Slot<((V, A), R)>) -> Definition + Copy + 'static,
{
    type Callee = Described<((V, A), R), D>;

    fn run(self, arguments: A) -> R {
        Stateless::<H>::VALUE(self.0, arguments)
    }
}

impl<A, R, C: Closure<A, R>> DeviceFn<A, R, C> {
    /// Calls the closure with a tuple of arguments.
    pub fn call(self, arguments: A) -> R {
        self.0.run(arguments)
    }

    #[doc(hidden)]
    pub fn call_on_device(self, _: A) -> (R, C::Callee) {
        never_run()
    }
}

impl<A, R, C: Copy> Copy for DeviceFn<A, R, C> {}

impl<A, R, C: Copy> Clone for DeviceFn<A, R, C> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Implements `DeviceType` and `Value` for a wrapper that is transparent on the device.
macro_rules! impl_transparent {
    ($wrapper:ident<$($parameter:ident),*> of $inner:ident) => {
        impl<$($parameter),*> DeviceType for $wrapper<$($parameter),*> where $inner: DeviceType {
            type Referent = Self;
            const CAN_UNPACK: bool = $inner::CAN_UNPACK;
            const WORDS: usize = $inner::WORDS;

            fn shape() -> Shape {
                $inner::shape()
            }

            fn device_type() -> Type {
                $inner::device_type()
            }

            fn pack(&self, words: &mut Vec<u64>) {
                self.0.pack(words);
            }

            fn unpack(words: &mut Words<'_>) -> Self {
                Self($inner::unpack(words), PhantomData)
            }
        }

        impl<$($parameter),*> Value for $wrapper<$($parameter),*> where $inner: Value, Self: Copy + Send + Sync + 'static {}
    };
}

impl_transparent!(DeviceFn<A, R, C> of C);
impl_transparent!(Captured<V, H, D> of V);
