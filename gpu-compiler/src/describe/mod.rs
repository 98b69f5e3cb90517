//! What rustc has resolved for one instance of a function, as plain data.

mod types;
mod words;

pub use types::{Field, GroupType, Record, Shape, Type};
pub use words::Words;

use crate::ir::{Intrinsic, Scope};
use std::any::TypeId;

/// What all instances of a function share.
pub struct Source {
    pub name: &'static str,
    pub file: &'static str,
    pub lines: &'static [u32],
    /// Whether the function's crate is built with `overflow-checks`.
    pub checks_overflow: bool,
    /// An encoded [`Template`](crate::template::Template).
    pub template: &'static [u8],
}

/// One instance of a function.
pub struct Definition {
    pub source: &'static Source,
    pub placeholders: Vec<Placeholder>,
    /// The free function that this belongs to.
    pub owner: Option<TypeId>,
    pub options: KernelOptions,
}

/// The arguments of `#[kernel(..)]`.
#[derive(Clone, Copy, Default)]
pub struct KernelOptions {
    pub threads: Option<[u32; 3]>,
    pub max_threads: Option<u32>,
    pub min_blocks: Option<u32>,
    pub fast_math: bool,
    /// The number of logical threads in a hardware thread, if the user chooses it.
    pub coarsen: Option<u32>,
}

/// An instance of a function, before its definition is needed.
#[derive(Clone, Copy)]
pub struct Function {
    pub id: TypeId,
    pub define: fn() -> Definition,
    /// The path and type of the free function that rustc calls, which may shadow this one.
    pub called_as: Option<(&'static str, TypeId)>,
}

/// The type of a message's values, and how the host formats them.
#[derive(Clone, Copy)]
pub struct Message {
    pub values: Type,
    pub format: fn(&mut Words<'_>) -> String,
}

/// The value of one placeholder.
#[derive(Clone)]
pub enum Placeholder {
    Type(Type),
    Function(Function),
    /// The variant with this index, or a struct. As a callee, its constructor.
    Variant(Type, usize),
    Constant(Type, Vec<u64>),
    /// A name that is no constant, and so is a variable.
    Variable,
    /// An operator on primitives.
    Builtin,
    Message(Message),
    Text(String),
    /// A reason to reject the kernel.
    Error(String),
    /// In the macro: a type or constant.
    Unknown,
    /// In the macro: a parameter that is written as a reference.
    UnknownReference,
    /// In the macro: a callee.
    Assumed(Assumption),
}

/// What the macro assumes of a callee from its name and arguments.
#[derive(Clone)]
pub struct Assumption {
    pub name: String,
    pub intrinsic: Intrinsic,
    pub group: Option<Scope>,
    /// Whether it may take its receiver as `&mut self`.
    pub borrows_receiver: bool,
}

impl From<Type> for Placeholder {
    fn from(ty: Type) -> Self {
        Self::Type(ty)
    }
}

impl From<usize> for Placeholder {
    fn from(number: usize) -> Self {
        Self::Text(number.to_string())
    }
}

impl From<String> for Placeholder {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Placeholder {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Placeholder>> From<Result<T, String>> for Placeholder {
    fn from(checked: Result<T, String>) -> Self {
        checked.map_or_else(Self::Error, T::into)
    }
}
