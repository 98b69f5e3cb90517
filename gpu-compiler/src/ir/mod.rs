//! The typed IR: one kernel and all that it calls, with structured control flow.
//!
//! Dereferences, borrows and coercions are explicit, patterns are tests and bindings, and a closure
//! is a struct and a function. The operands of one expression commute, so their order is free.

mod arena;
mod coarsening;
mod display;
mod expression;
mod intrinsic;
mod statement;
#[cfg(test)]
pub(crate) mod testing;
mod types;

pub use arena::{Arena, Handle};
pub use coarsening::{Axis, Coarsening, Register};
pub use expression::{BinaryOperator, Effects, Expr, ExprKind, UnaryOperator};
pub use intrinsic::{Builtin, Intrinsic, ResultRule, Scope};
pub use statement::{
    Block, Branch, Counted, Label, Loop, LoopKind, ReportKind, Statement, StatementKind,
};
pub use statement::{Unroll, visit_expressions, visit_expressions_mut, visit_statements};
pub use types::{Class, Field, KNOWN_FIELDS, Record, Scalar, TAG_FIELD, Ty, Type, Types};

use crate::describe::Message;
use crate::template::encodable;

pub type FunctionId = Handle<Function>;
pub type LocalId = Handle<Local>;

#[derive(Default)]
pub struct Module {
    /// If this is set, the coarsened entry follows the kernel.
    pub coarsening: Option<Coarsening>,
    pub types: Types,
    /// Each function follows those that it calls, so the kernel is the last.
    pub functions: Arena<Function>,
    pub globals: Arena<Global>,
    pub shared_arrays: Arena<SharedArray>,
    pub messages: Vec<(Message, Ty)>,
    /// The Rust files, by [`Location::file`].
    pub files: Vec<&'static str>,
}

impl Module {
    pub fn kernel_id(&self) -> FunctionId {
        Handle::new(self.functions.len() - 1 - usize::from(self.coarsening.is_some()))
    }

    pub fn kernel(&self) -> &Function {
        &self.functions[self.kernel_id()]
    }

    /// `file:line`.
    pub fn format_location(&self, location: Location) -> String {
        format!("{}:{}", self.files[location.file as usize], location.line)
    }
}

/// A line of Rust.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: u32,
    pub line: u32,
}

pub struct Function {
    pub name: String,
    pub location: Location,
    /// The parameters come first. That of a closure's captures is the very first.
    pub locals: Arena<Local>,
    pub parameter_count: usize,
    pub result: Ty,
    pub body: Body,
    pub intrinsic: Option<Intrinsic>,
    /// The widest thread group among the parameters.
    pub group: Option<Scope>,
    pub effects: Effects,
    pub inline: InlineHint,
    /// Whether its faults name the caller's line.
    pub tracks_caller: bool,
    /// Whether it stands for a function of the standard library.
    pub is_standard: bool,
}

impl Function {
    pub fn parameters(&self) -> impl Iterator<Item = (LocalId, &Local)> {
        self.locals.iter().take(self.parameter_count)
    }

    /// The statements of a Rust body; none for any other.
    pub fn statements(&self) -> &[Statement] {
        if let Body::Rust(block) = &self.body { block } else { &[] }
    }
}

pub enum Body {
    Rust(Block),
    Cuda {
        pieces: Vec<Piece>,
        is_expression: bool,
        has_result: bool,
    },
    /// A callee that the macro cannot see.
    Unknown,
}

/// A part of hand-written CUDA.
pub enum Piece {
    Text(String),
    Parameter(usize),
    Type(Ty),
    Site,
}

#[derive(Clone)]
pub struct Local {
    pub name: String,
    pub ty: Ty,
    /// Whether its value can change after its declaration.
    pub is_mutable: bool,
    /// Whether the compiler made it.
    pub is_temporary: bool,
}

/// Memory that lasts for the whole launch.
pub struct Global {
    pub ty: Ty,
    /// `None` for a promoted constant expression, which every thread assigns before it borrows it.
    pub value: Option<Expr>,
}

/// One `shared!` in one instance of a function.
pub struct SharedArray {
    pub element: Ty,
    pub length: usize,
    pub location: Location,
}

encodable! {
    /// `#[inline]`. After the inlining pass it is `Always` or `Never`.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum InlineHint {
        Unspecified,
        Preferred,
        Always,
        Never,
    }
}
