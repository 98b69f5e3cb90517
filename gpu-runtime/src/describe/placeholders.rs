//! Fills a template's placeholders from the types that its witness tied to slots.
//!
//! rustc compiles these functions once for each placeholder of each instance of a device function,
//! which is most of a program's generic code. So each is a single generic function that contains no
//! closure, and leaves the work to code that is not generic.

use super::{Callee, DeviceType, Placeholder, Slot, Stateless, Type, Value, Words};
use super::{get_callable_type, get_type_id};
use gpu_compiler::describe::Message;
use std::any::TypeId;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The placeholders of one definition, in the order of their indices.
#[derive(Default)]
pub struct Placeholders(pub(super) Vec<Placeholder>);

/// A closure that passes a reference to a constant to its second parameter, so that a large one is
/// never copied.
pub trait Evaluator<T>: FnOnce(&mut Placeholders, fn(&mut Placeholders, &T)) + Copy {}

impl<T, F: FnOnce(&mut Placeholders, fn(&mut Placeholders, &T)) + Copy> Evaluator<T> for F {}

impl Placeholders {
    pub fn push(&mut self, placeholder: Placeholder) {
        self.0.push(placeholder);
    }

    fn push_type(&mut self, ty: Type) {
        self.push(Placeholder::Type(ty));
    }

    fn push_item(&mut self, mut item: Placeholder, path: &'static str, id: TypeId) {
        if let Placeholder::Function(function) = &mut item {
            function.called_as = Some((path, id));
        }
        self.push(item);
    }

    fn push_constant<T: DeviceType>(&mut self, value: &T) {
        let mut words = Vec::new();
        value.pack_constant(&mut words);
        self.push(Placeholder::Constant(T::device_type(), words));
    }

    /// Runs `push`, which calls `ty`'s `default()`, and pushes an error if that call is invalid.
    fn push_default(&mut self, ty: Type, push: fn(&mut Self)) {
        let mut evaluated = Self::default();
        let evaluate = || crate::cpu::run_if_thread_independent(|| push(&mut evaluated));
        let problem = match catch_unwind(AssertUnwindSafe(evaluate)) {
            Ok(Some(())) => return self.0.append(&mut evaluated.0),
            Ok(None) => "asks for its thread; call a #[device] function".into(),
            Err(payload) => format!("panicked: {}", crate::fault::get_panic_message(&*payload)),
        };
        let reason = format!("the host evaluates `default()`, and that of `{}` {problem}", ty.name);
        self.push(Placeholder::Error(reason));
    }
}

pub fn push_type<T: DeviceType + ?Sized>(placeholders: &mut Placeholders, _: Slot<T>) {
    placeholders.push_type(T::device_type());
}

pub fn push_callable<F: ?Sized>(placeholders: &mut Placeholders, _: Slot<F>) {
    placeholders.push_type(get_callable_type::<F>());
}

pub fn push_callee<C: Callee>(placeholders: &mut Placeholders, _: Slot<C>) {
    placeholders.push(C::describe(""));
}

/// Pushes what a path that ends in `name` means. rustc resolves that path to a `Real`.
pub fn push_item<Real, C: Callee>(
    placeholders: &mut Placeholders,
    real: Slot<Real>,
    _: Slot<C>,
    name: &str,
) {
    placeholders.push_item(C::describe(name), std::any::type_name::<Real>(), get_type_id(&real.0));
}

pub fn push_variant<C: Callee>(placeholders: &mut Placeholders, _: Slot<C>, name: &str) {
    placeholders.push(C::describe(name));
}

pub fn push_constant<T: DeviceType, F: Evaluator<T>>(
    placeholders: &mut Placeholders,
    _: Slot<Evaluated<T, F>>,
) {
    Stateless::<F>::VALUE(placeholders, Placeholders::push_constant::<T>);
}

/// The same for a call of `default()`, which runs the user's code.
pub fn push_default<T: DeviceType, F: Evaluator<T>>(
    placeholders: &mut Placeholders,
    _: Slot<Evaluated<T, F>>,
) {
    let push = |evaluated: &mut _| push_constant::<T, F>(evaluated, Slot(PhantomData));
    placeholders.push_default(T::device_type(), push);
}

/// The same for a name in a pattern. It is a variable if `F` captures it.
pub fn push_name<T: DeviceType, F: Evaluator<T>>(
    placeholders: &mut Placeholders,
    _: Slot<Evaluated<T, F>>,
) {
    if const { size_of::<F>() == 0 } {
        // SAFETY: `F` is the type of a closure that has no bytes, so it has no invalid values.
        let evaluate: F = unsafe { std::mem::zeroed() };
        evaluate(placeholders, Placeholders::push_constant::<T>);
    } else {
        placeholders.push(Placeholder::Variable);
    }
}

/// The constant of type `T` that `F` evaluates.
pub struct Evaluated<T, F>(PhantomData<(T, F)>);

impl<T: DeviceType, F: Evaluator<T>> Callee for Evaluated<T, F> {
    fn describe(_: &str) -> Placeholder {
        let mut evaluated = Placeholders::default();
        push_constant::<T, F>(&mut evaluated, Slot(PhantomData));
        evaluated.0.remove(0)
    }
}

pub fn push_message<V: Value, F: FnOnce(V) -> String + Copy>(
    placeholders: &mut Placeholders,
    _: Slot<F>,
    _: Slot<V>,
) {
    let message = Message { values: V::device_type(), format: format_message::<V, F> };
    placeholders.push(Placeholder::Message(message));
}

fn format_message<V: Value, F: FnOnce(V) -> String + Copy>(words: &mut Words<'_>) -> String {
    Stateless::<F>::VALUE(V::unpack(words))
}
