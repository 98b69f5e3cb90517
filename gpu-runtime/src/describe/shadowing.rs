//! Rejects plain methods that shadow a device method.
//!
//! A witness calls `f_on_device` where the CPU calls `f`. A plain `f` has no companion, so if rustc
//! prefers it to a device `f`, the two calls reach different code. The checks here run where the
//! device method is defined. `standard::shadowing` covers the standard library's methods.

/// Whether a method is in a `#[device]` impl, or a type is itself marked.
pub struct Marked<const IS: bool>;

impl<const IS: bool> Marked<IS> {
    pub const fn holds(self) -> bool {
        IS
    }
}

/// The function that a name on a type means, if it is `Expected` or is marked.
#[diagnostic::on_unimplemented(
    message = "a plain method shadows the one of a #[device] trait: `{Self}`",
    label = "the CPU would call the plain method, and the GPU the trait's",
    note = "mark the plain method's impl #[device], or rename the method"
)]
pub trait ShadowsNothing<Mark, Expected> {}

#[diagnostic::do_not_recommend]
impl<F, Expected> ShadowsNothing<Marked<true>, Expected> for F {}

#[diagnostic::do_not_recommend]
impl<F> ShadowsNothing<Marked<false>, F> for F {}

pub fn assert_shadows_nothing<Mark, Expected>(
    _: Mark,
    _: Expected,
    _: impl ShadowsNothing<Mark, Expected>,
) {
}

/// Takes a type into a module that cannot name it, such as one inside a function.
pub trait Carrier {
    type Type: ?Sized;
}

/// Carries `T` if `IS`, and else a type with no methods.
pub struct Only<const IS: bool, T: ?Sized>(std::marker::PhantomData<T>);

impl<T: ?Sized> Carrier for Only<true, T> {
    type Type = T;
}

impl<T: ?Sized> Carrier for Only<false, T> {
    type Type = ();
}

/// Checks one impl of a trait. The trait passes three lists: the names of all its methods with
/// their marks, the same for those that a bare name can instantiate, and the input of
/// `check_receiver!` for those that have a receiver.
#[doc(hidden)]
#[macro_export]
macro_rules! __check_shadowing {
    // In a module with no traits in scope, a name on a type means an inherent method or nothing.
    ([$($method:ident $mark:ident)*] $simple:tt $receivers:tt concrete $ty:ty) => {
        #[no_implicit_prelude]
        mod __shadowing {
            use $crate::__private::{Carrier, Marked, Only, assert_shadows_nothing};

            trait Absent {
                const __IS_MARKED: Marked<false> = Marked;
                $(const $method: () = (); const $mark: Marked<false> = Marked;)*
            }
            impl<T: ?::core::marker::Sized> Absent for T {}

            pub(super) struct This;
            type Own = <This as Carrier>::Type;

            fn check() {$(
                assert_shadows_nothing(Marked::<false>, (), <
                    <Only<{ Own::__IS_MARKED.holds() && !Own::$mark.holds() }, Own> as Carrier>::Type
                >::$method);
            )*}
        }
        impl $crate::__private::Carrier for __shadowing::This {
            type Type = $ty;
        }
    };
    // A module cannot have the impl's parameters, so here the name is compared with the trait's.
    ($all:tt [$($method:ident $mark:ident)*] $receivers:tt generic $this:ty, $path:path) => {
        trait __Absent {
            $(const $mark: $crate::__private::Marked<false> = $crate::__private::Marked;)*
        }
        impl<T: ?::core::marker::Sized> __Absent for T {}
        $($crate::__private::assert_shadows_nothing(<$this>::$mark, <$this as $path>::$method, <$this>::$method);)*
    };
    ($all:tt $simple:tt [$($method:tt)*] receivers $form:ident $this:ty) => {
        $($crate::__check_receiver!($form $this, $method);)*
    };
}

/// The result of a decoy that no other method took precedence over.
pub struct Unshadowed;

#[diagnostic::on_unimplemented(
    message = "a plain method shadows a #[device] method of the same name",
    label = "rustc prefers a plain method that takes `self` with fewer borrows than this one",
    note = "rename one of the methods, or mark the plain one #[device]"
)]
pub trait IsUnshadowed {}

#[diagnostic::do_not_recommend]
impl IsUnshadowed for Unshadowed {}

pub fn assert_unshadowed(_: impl IsUnshadowed) {}

/// `or_if_unsized` returns a `T` if that is sized, and else its argument.
pub struct ValueOf<T: ?Sized>(pub std::marker::PhantomData<T>);

impl<T> ValueOf<T> {
    pub fn or_if_unsized<A>(self, _: A) -> T {
        super::never_run()
    }
}

pub trait UnsizedValue {
    fn or_if_unsized<A>(&self, alternative: A) -> A {
        alternative
    }
}

impl<T: ?Sized> UnsizedValue for ValueOf<T> {}

/// Checks that no plain method in scope takes precedence over the device method `$method` of
/// `$this` by taking its receiver with fewer borrows.
///
/// A decoy named `$method` takes each such receiver. A plain trait's method is then ambiguous with
/// the decoy, and an inherent method or one from a bound wins and returns another type.
///
/// A device method may take that receiver, since its companion does too. Each has a *receiver
/// marker*, `$by_value` or `$by_reference`, which substitutes `__Exempt` for the receiver. A
/// marker takes `Pin<&Self>`, so that it is found for exactly that `Self` and not for a reference.
#[doc(hidden)]
#[macro_export]
macro_rules! __check_receiver {
    // The first word tells whether the impl is for `$this` or for a reference to it.
    (direct $this:ty, [$receiver:tt $method:ident $by_value:ident $by_reference:ident]) => {
        $crate::__check_receiver!($receiver $this, $method $by_value $by_reference)
    };
    (reference $this:ty, [(self) $($names:ident)*]) => {
        $crate::__check_receiver!((&self) $this, $($names)*)
    };
    (reference $this:ty, $method:tt) => {};
    ((self) $($rest:tt)*) => {};
    ((&self) $this:ty, $($names:ident)*) => {
        $crate::__check_receiver!(@probe $this, [] $($names)*)
    };
    ((&mut self) $this:ty, $method:ident $by_value:ident $by_reference:ident) => {{
        $crate::__check_receiver!(@probe $this, [] $method $by_value $by_reference);
        $crate::__check_receiver!(@probe $this, [$by_reference] $method $by_value $by_reference);
    }};
    (@probe $this:ty, [$($borrow:ident)?] $method:ident $by_value:ident $by_reference:ident) => {{
        use $crate::__private as __rt;
        use $crate::__private::{UnsizedValue as _, methods::*};

        struct __Exempt;
        impl __Exempt {
            fn $method(self) -> __rt::Unshadowed { loop {} }
            fn $by_value(self, _: Self) -> Self { loop {} }
            fn or_if_unsized(self, _: Self) -> Self { loop {} }
        }
        trait __NoMarker<'a, T: ?::core::marker::Sized + 'a> {
            fn $by_value(&self, _: __Exempt) -> __rt::ValueOf<T> { loop {} }
            fn $by_reference(&self, _: __Exempt) -> ::core::pin::Pin<&'a &'a T> { loop {} }
        }
        impl<'a, T: ?::core::marker::Sized> __NoMarker<'a, T> for ::core::pin::Pin<&'a T> {}
        trait APlainMethodShadowsThisDeviceMethod: ::core::marker::Sized {
            fn $method(self) -> __rt::Unshadowed { loop {} }
        }
        impl<T> APlainMethodShadowsThisDeviceMethod for T {}

        let receiver = __rt::never_run::<::core::pin::Pin<&$this>>() $(.$borrow(__Exempt))?;
        __rt::assert_unshadowed(receiver.$by_value(__Exempt).or_if_unsized(__Exempt).$method());
    }};
}

/// Implements every arithmetic operator, whose method a call finds only if its trait is in scope.
/// Otherwise the call finds the method of [`OperatorNotInScope`], which returns a `bool`.
pub struct OperatorProbe;

pub struct OperatorNotInScope;

impl std::ops::Deref for OperatorProbe {
    type Target = OperatorNotInScope;

    fn deref(&self) -> &OperatorNotInScope {
        &OperatorNotInScope
    }
}

/// Whether the operator that `call` applies to an [`OperatorProbe`] is in scope.
pub const fn is_operator_in_scope<R>(_call: &impl FnOnce(OperatorProbe) -> R) -> bool {
    size_of::<R>() == 0
}

/// A bound that every type meets if `CONDITION` is true.
pub trait EnabledIf<const CONDITION: bool> {}

impl<T: ?Sized> EnabledIf<true> for T {}

/// The bound of every decoy companion, which no type meets.
#[diagnostic::on_unimplemented(
    message = "the device lacks this standard method, which shadows any #[device] method of its name",
    label = "rustc resolves this call to a method that has no device counterpart",
    note = "to call a #[device] method of this name, rename it or write `Trait::method(..)` or `Type::method(..)`",
    note = "to call a plain inherent method of this name, mark its impl #[device]"
)]
pub trait StandardMethodOnDevice: Sized {}

/// With the trait below, a bound that never holds. A device type has `clone`, `from`, `into` and
/// `partial_cmp` under it, where no call finds them and yet a second definition is an error.
pub struct AMethodThatShadowsAStandardTraits;

pub trait RenameIt {}
