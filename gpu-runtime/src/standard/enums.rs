//! `Option`, `Result` and `Ordering`, and the methods that take or make the first two.

use crate::describe::Receiver;
use crate::{DeviceType, Value, device};
use std::cmp::Ordering;
use std::fmt::{self, Debug, Display};

// CUDA text elsewhere relies on `None` being the tag 0, and `Some` the tag 1.
#[device(standard)]
#[derive(Clone, PartialEq, PartialOrd)]
enum Option<T> {
    None,
    Some(T),
}

#[device(standard)]
#[derive(Clone, PartialEq)]
enum Result<T, E> {
    Ok(T),
    Err(E),
}

#[device(standard)]
#[derive(Clone, PartialEq)]
enum Ordering {
    Less,
    Equal,
    Greater,
}

/// What `expect` prints after its text. The macro turns that text into a closure that panics.
#[device]
#[derive(Clone, Copy)]
pub struct Cause<E>(Option<E>);

impl<E: Debug> Display for Cause<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|error| write!(f, ": {error:?}"))
    }
}

#[device(standard)]
pub trait OptionMethods<T>: Sized {
    #[track_caller]
    fn unwrap(self: Option<T>) -> T {
        let Some(value) = self else { panic!("called `Option::unwrap()` on a `None` value") };
        value
    }

    fn unwrap_or(self: Option<T>, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    fn map<U, F: FnOnce(T) -> U>(self: Option<T>, function: F) -> Option<U> {
        Some(function(self?))
    }

    fn expect<F: FnOnce(Cause<()>)>(self: Option<T>, panic: F) -> T {
        self.unwrap_or_else(|| {
            panic(Cause(None));
            loop {}
        })
    }

    fn unwrap_or_else<F: FnOnce() -> T>(self: Option<T>, default: F) -> T {
        if let Some(value) = self { value } else { default() }
    }

    fn unwrap_or_default(self: Option<T>) -> T
    where
        T: Default,
    {
        self.unwrap_or(T::default())
    }

    fn is_some_and<F: FnOnce(T) -> bool>(self: Option<T>, test: F) -> bool {
        if let Some(value) = self { test(value) } else { false }
    }

    fn is_none_or<F: FnOnce(T) -> bool>(self: Option<T>, test: F) -> bool {
        if let Some(value) = self { test(value) } else { true }
    }

    fn map_or<U, F: FnOnce(T) -> U>(self: Option<T>, default: U, function: F) -> U {
        if let Some(value) = self { function(value) } else { default }
    }

    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(
        self: Option<T>,
        default: D,
        function: F,
    ) -> U {
        if let Some(value) = self { function(value) } else { default() }
    }

    fn and_then<U, F: FnOnce(T) -> Option<U>>(self: Option<T>, function: F) -> Option<U> {
        function(self?)
    }

    fn filter<F: FnOnce(&T) -> bool>(self: Option<T>, test: F) -> Option<T> {
        let value = self?;
        test(&value).then_some(value)
    }

    fn or(self: Option<T>, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }

    fn or_else<F: FnOnce() -> Option<T>>(self: Option<T>, other: F) -> Option<T> {
        if self.is_some() { self } else { other() }
    }

    fn zip<U>(self: Option<T>, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }

    fn ok_or<E>(self: Option<T>, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }
}

impl<T> OptionMethods<T> for Option<T> {}

#[device(standard)]
pub trait OptionTests<T> {
    fn is_some(self: &Option<T>) -> bool {
        matches!(self, Some(_))
    }

    fn is_none(self: &Option<T>) -> bool {
        matches!(self, None)
    }
}

impl<T> OptionTests<T> for Option<T> {}
impl<T> OptionTests<T> for Receiver<&Option<T>> {}

#[device(standard)]
pub trait BorrowedOptionMethods<T>: DeviceType {
    fn take(self: &mut Option<T>) -> Option<T> {
        std::mem::replace(self, None)
    }

    fn replace(self: &mut Option<T>, value: T) -> Option<T> {
        std::mem::replace(self, Some(value))
    }

    fn as_ref(self: &Option<T>) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn as_mut(self: &mut Option<T>) -> Option<&mut T> {
        if let Some(value) = self { Some(value) } else { None }
    }
}

impl<T: DeviceType> BorrowedOptionMethods<T> for Option<T> {}

#[device(standard)]
pub trait OptionReferenceMethods<'a, T: 'a>: Sized {
    fn copied(self: Option<&'a T>) -> Option<T> {
        Some(*self?)
    }
}

impl<'a, T: Copy> OptionReferenceMethods<'a, T> for Option<&'a T> {}

#[device(standard)]
pub trait ResultMethods<T, E>: Sized {
    fn ok(self: Result<T, E>) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }

    fn err(self: Result<T, E>) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }

    #[track_caller]
    fn unwrap(self: Result<T, E>) -> T
    where
        E: Value + Debug,
    {
        match self {
            Ok(value) => value,
            Err(error) => panic!("called `Result::unwrap()` on an `Err` value: {error:?}"),
        }
    }

    fn expect<F: FnOnce(Cause<E>)>(self: Result<T, E>, panic: F) -> T {
        self.unwrap_or_else(|error| {
            panic(Cause(Some(error)));
            loop {}
        })
    }

    fn unwrap_or(self: Result<T, E>, default: T) -> T {
        self.ok().unwrap_or(default)
    }

    fn unwrap_or_else<F: FnOnce(E) -> T>(self: Result<T, E>, recover: F) -> T {
        match self {
            Ok(value) => value,
            Err(error) => recover(error),
        }
    }

    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self: Result<T, E>, next: F) -> Result<U, E> {
        match self {
            Ok(value) => next(value),
            Err(error) => Err(error),
        }
    }

    fn map<U, F: FnOnce(T) -> U>(self: Result<T, E>, function: F) -> Result<U, E> {
        self.and_then(|value| Ok(function(value)))
    }

    fn map_err<U, F: FnOnce(E) -> U>(self: Result<T, E>, function: F) -> Result<T, U> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(function(error)),
        }
    }
}

impl<T, E> ResultMethods<T, E> for Result<T, E> {}

#[device(standard)]
pub trait ResultTests<T, E> {
    fn is_ok(self: &Result<T, E>) -> bool {
        matches!(self, Ok(_))
    }

    fn is_err(self: &Result<T, E>) -> bool {
        matches!(self, Err(_))
    }
}

impl<T, E> ResultTests<T, E> for Result<T, E> {}
impl<T, E> ResultTests<T, E> for Receiver<&Result<T, E>> {}

#[device(standard)]
pub trait BoolMethods: Sized {
    fn then_some<T>(self: bool, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }

    fn then<T, F: FnOnce() -> T>(self: bool, value: F) -> Option<T> {
        if self { Some(value()) } else { None }
    }
}

impl BoolMethods for bool {}
