//! One function as the macro lowers it: names are resolved to variables, and types are unknown.
//!
//! Each type, constant and callee is the index of a [`Placeholder`](crate::describe::Placeholder).
//! Dereferences, borrows and coercions that Rust leaves implicit are still implicit.

mod encoding;

pub use encoding::Encode;
pub(crate) use encoding::encodable;

use crate::ir::{BinaryOperator, InlineHint, Intrinsic, ReportKind, UnaryOperator, Unroll};

pub type PlaceholderIndex = usize;
pub type VariableIndex = usize;
pub type LabelIndex = usize;

/// An index into [`Source::lines`](crate::describe::Source::lines), by way of
/// [`Template::line_indices`].
pub type LocationIndex = usize;

encodable! {
    #[derive(Debug, PartialEq)]
    pub struct Template {
        pub variables: Vec<Variable>,
        pub parameters: Vec<Parameter>,
        /// `None` if the function declares no result.
        pub result: Option<PlaceholderIndex>,
        pub body: Body,
        pub intrinsic: Option<Intrinsic>,
        pub inline: InlineHint,
        pub tracks_caller: bool,
        /// Whether it stands for a function of the standard library. Such a function takes its
        /// overflow checks and the line of its faults from its caller.
        pub is_standard: bool,
        /// For each location, its index among the lines. Location 0 is the function's name.
        pub line_indices: Vec<usize>,
    }

    #[derive(Debug, PartialEq)]
    pub struct Variable {
        pub name: String,
        pub is_mutable: bool,
    }

    #[derive(Debug, PartialEq)]
    pub struct Parameter {
        pub pattern: Pattern,
        pub ty: PlaceholderIndex,
    }

    #[derive(Debug, PartialEq)]
    pub enum Body {
        Rust { value: Expr },
        /// `#[unsafe(cuda(".."))]`. The text is one expression, or else statements.
        Cuda { pieces: Vec<Piece>, is_expression: bool },
    }

    #[derive(Debug, PartialEq)]
    pub enum Piece {
        Text { text: String },
        Parameter { index: usize },
        /// A type, or text that the host computes.
        Splice { value: PlaceholderIndex },
        ResultType,
        Site,
        /// `$polls`: the function reads what other threads write.
        Polls,
    }

    #[derive(Debug, PartialEq)]
    pub enum Expr {
        Unit,
        Bool { value: bool },
        /// A number in decimal digits.
        Literal { ty: PlaceholderIndex, digits: String },
        Variable { variable: VariableIndex },
        /// A constant, or a function as a value.
        Item { item: PlaceholderIndex, location: LocationIndex },
        /// A name that a pattern has either bound to `variable` or taken as a constant.
        Name { item: PlaceholderIndex, variable: VariableIndex },
        /// `value`, coerced to `ty`. Control flow needs this to be an operand.
        Typed { ty: PlaceholderIndex, value: Box<Expr> },
        Cast { ty: PlaceholderIndex, value: Box<Expr> },
        Unary { operator: UnaryOperator, callee: PlaceholderIndex, operand: Box<Expr>, location: LocationIndex },
        Binary { operation: Box<Operation> },
        /// `+=` and its like. `is_builtin` tells whether rustc evaluates the right side first; it
        /// is `None` where the order is not observable.
        Update { operation: Box<Operation>, is_builtin: Option<PlaceholderIndex> },
        /// `&&`, or `||`. `location` is that of `left`.
        Logical { is_or: bool, left: Box<Expr>, right: Box<Expr>, location: LocationIndex },
        Assign { place: Box<Expr>, value: Box<Expr> },
        Dereference { pointer: Box<Expr> },
        /// The value behind any number of references.
        Referent { value: Box<Expr> },
        Field { base: Box<Expr>, name: String },
        Index { base: Box<Expr>, index: Box<Expr>, location: LocationIndex },
        Slice { base: Box<Expr>, start: Option<Box<Expr>>, end: Option<Box<Expr>>, is_inclusive: bool, location: LocationIndex },
        Borrow { is_mutable: bool, place: Box<Expr> },
        /// A call of a function or constructor. A receiver is the first of `arguments`.
        Call { callee: PlaceholderIndex, has_receiver: bool, arguments: Vec<Expr>, location: LocationIndex },
        CallClosure { closure: Box<Expr>, arguments: Vec<Expr>, location: LocationIndex },
        Closure { closure: Box<Closure> },
        /// A struct, tuple, range or variant, with the other fields from `rest`.
        Record { ty: PlaceholderIndex, variant: Variant, fields: Vec<FieldValue>, rest: Option<Box<Expr>> },
        Array { ty: PlaceholderIndex, elements: Vec<Expr> },
        Repeat { ty: PlaceholderIndex, element: Box<Expr> },
        /// `location` is that of `tail`.
        Block { label: Option<LabelIndex>, statements: Vec<Statement>, tail: Box<Expr>, location: LocationIndex },
        If { conditions: Vec<Condition>, then: Box<Expr>, otherwise: Box<Expr> },
        Match { scrutinee: Box<Expr>, arms: Vec<Arm>, location: LocationIndex },
        /// `while`, or with no `conditions`, `loop`.
        Loop { label: LabelIndex, unroll: Unroll, conditions: Vec<Condition>, body: Box<Expr> },
        /// `location` is that of `items`.
        For { label: LabelIndex, unroll: Unroll, pattern: Pattern, items: Box<Items>, body: Box<Expr>, location: LocationIndex },
        Break { label: LabelIndex, value: Box<Expr> },
        Continue { label: LabelIndex },
        Return { value: Box<Expr> },
        Try { option: Box<Expr>, location: LocationIndex },
        Shared { element: PlaceholderIndex, length: PlaceholderIndex, location: LocationIndex },
        /// `values` is the tuple that `message` formats.
        Report { kind: ReportKind, message: PlaceholderIndex, values: Box<Expr>, location: LocationIndex },
    }

    #[derive(Debug, PartialEq)]
    pub struct Operation {
        pub operator: BinaryOperator,
        pub callee: PlaceholderIndex,
        pub left: Expr,
        pub right: Expr,
        pub location: LocationIndex,
    }

    #[derive(Debug, PartialEq)]
    pub struct Closure {
        pub is_move: bool,
        pub parameters: Vec<Parameter>,
        pub result: PlaceholderIndex,
        pub body: Expr,
        pub location: LocationIndex,
    }

    #[derive(Debug, PartialEq)]
    pub struct FieldValue {
        pub name: String,
        pub value: Expr,
    }

    /// Which variant a path means. A struct or tuple ignores it.
    #[derive(Debug, Default, PartialEq)]
    pub struct Variant {
        pub name: String,
        /// The variant that rustc resolves, where `name` may be an alias.
        pub resolved: Option<PlaceholderIndex>,
    }

    #[derive(Debug, PartialEq)]
    #[expect(clippy::large_enum_variant, reason = "most statements are large")]
    pub enum Statement {
        Let { pattern: Pattern, value: Expr, otherwise: Option<Expr>, location: LocationIndex },
        /// A `let` with no value.
        Declare { variable: VariableIndex, ty: PlaceholderIndex },
        Evaluate { value: Expr, location: LocationIndex },
    }

    /// One operand of a chain of `&&`: `let pattern = value`, or a `bool`.
    #[derive(Debug, PartialEq)]
    pub struct Condition {
        pub pattern: Option<Pattern>,
        pub value: Expr,
        pub location: LocationIndex,
    }

    #[derive(Debug, PartialEq)]
    pub struct Arm {
        pub pattern: Pattern,
        pub guard: Vec<Condition>,
        pub body: Expr,
    }

    /// What a `for` loop runs over.
    #[derive(Debug, PartialEq)]
    pub enum Items {
        Range { start: Expr, end: Expr },
        Iterator { value: Expr, into_iter: PlaceholderIndex, next: PlaceholderIndex },
    }

    #[derive(Debug, PartialEq)]
    pub enum Pattern {
        Wildcard,
        Binding { variable: VariableIndex, mode: BindingMode, inner: Box<Pattern> },
        /// A bare name, which is a constant if `item` holds one, and else a binding.
        Name { item: PlaceholderIndex, variable: VariableIndex },
        Constant { item: PlaceholderIndex },
        /// Decimal digits, `true` or `false`.
        Literal { digits: String },
        /// The ends are literals, constants or wildcards.
        Range { start: Box<Pattern>, end: Box<Pattern>, is_inclusive: bool },
        Dereference { inner: Box<Pattern> },
        Or { alternatives: Vec<Pattern> },
        /// `back` has the fields after the `..` of a tuple.
        Record { variant: Variant, fields: Vec<FieldPattern>, back: Vec<Pattern> },
        Slice { front: Vec<Pattern>, rest: Option<Box<Pattern>>, back: Vec<Pattern> },
    }

    #[derive(Debug, PartialEq)]
    pub struct FieldPattern {
        pub name: String,
        pub pattern: Pattern,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum BindingMode {
        /// Rust's default binding mode, which follows from the references that the pattern passed.
        Inferred,
        Move,
        Shared,
        Mutable,
    }
}

impl Template {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        bytes
    }
}

impl Pattern {
    /// The variable, if this is just one that takes the whole value.
    pub fn as_variable(&self) -> Option<VariableIndex> {
        match self {
            Self::Binding { variable, mode: BindingMode::Inferred | BindingMode::Move, inner } => {
                (**inner == Self::Wildcard).then_some(*variable)
            }
            _ => None,
        }
    }
}
