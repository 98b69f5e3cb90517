//! The `TypeId` of a type that need not be `'static`.
//!
//! The `typeid` crate costs three generic functions for each type, and this costs one. Every
//! instance of every device function has such a type, so the difference shows in compile time.

use std::any::TypeId;
use std::marker::PhantomData;

pub(crate) trait TypeMarker {
    fn get_static_id(&self) -> TypeId
    where
        Self: 'static;
}

impl<T: ?Sized> TypeMarker for PhantomData<T> {
    fn get_static_id(&self) -> TypeId
    where
        Self: 'static,
    {
        const { TypeId::of::<T>() }
    }
}

/// The `TypeId` of the type that `marker` stands for, with its lifetimes erased.
pub(crate) fn get_type_id(marker: &dyn TypeMarker) -> TypeId {
    // SAFETY: only a lifetime changes. The marker holds no data, and lifetimes do not affect the
    // code that the method runs.
    let marker: &(dyn TypeMarker + 'static) = unsafe { std::mem::transmute(marker) };
    marker.get_static_id()
}
