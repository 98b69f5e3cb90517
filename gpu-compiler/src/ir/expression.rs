//! Expressions. A place expression that is used as an operand is read.

use super::{
    FunctionId, Global, Handle, LocalId, Location, Register, SharedArray, Ty, Type, Types,
};
use crate::template::encodable;
use std::ops::{BitOr, BitOrAssign};

#[derive(Clone, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    /// The effects of evaluating it as an operand.
    pub effects: Effects,
}

/// A `check` is the line of a fault. Without one, arithmetic wraps, and an index or a divisor is
/// known to be valid.
#[derive(Clone, PartialEq)]
pub enum ExprKind {
    /// The bits of a scalar. Those of a signed integer are sign-extended.
    Literal(u64),
    /// The tag of a variant of an enum.
    Tag(Ty, usize),
    /// A value whose bytes are zero.
    Zeroed,
    Local(LocalId),
    Global(Handle<Global>),
    Dereference(Box<Expr>),
    Field(Box<Expr>, usize),
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
        check: Option<Location>,
    },
    /// A part of a slice or of `Cells`.
    Slice {
        base: Box<Expr>,
        start: Box<Expr>,
        end: Option<Box<Expr>>,
        is_inclusive: bool,
        check: Option<Location>,
    },
    /// The part of an array that starts at this index, as an array.
    Subarray(Box<Expr>, usize),
    Borrow(Box<Expr>),
    /// From a reference to an array to a reference to a slice.
    Unsize(Box<Expr>),
    /// The length of a place that is a slice or `Cells`.
    Length(Box<Expr>),
    Shared(Handle<SharedArray>),
    Register(Register),
    Unary {
        operator: UnaryOperator,
        operand: Box<Expr>,
        check: Option<Location>,
    },
    Binary {
        operator: BinaryOperator,
        left: Box<Expr>,
        right: Box<Expr>,
        check: Option<Location>,
    },
    Cast(Box<Expr>),
    /// A condition and two values, of which it evaluates one. None of them writes.
    Conditional(Box<[Expr; 3]>),
    /// The fields by index. Those that are absent are zero.
    Record(Vec<(usize, Expr)>),
    Array(Vec<Expr>),
    Repeat(Box<Expr>),
    Call {
        function: FunctionId,
        arguments: Vec<Expr>,
        location: Location,
    },
    /// A copy of a large place, made by a loop.
    LoopCopy(Box<Expr>),
}

encodable! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum UnaryOperator {
        Neg,
        Not,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum BinaryOperator {
        Add, Sub, Mul, Div, Rem, BitAnd, BitOr, BitXor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge,
    }
}

impl UnaryOperator {
    pub fn symbol(self) -> &'static str {
        if self == Self::Neg { "-" } else { "!" }
    }
}

impl BinaryOperator {
    pub fn symbol(self) -> &'static str {
        const SYMBOLS: [&str; 16] =
            ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">="];
        SYMBOLS[self as usize]
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}

/// What evaluating something may do, as a set.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Effects(u8);

impl Effects {
    pub const NONE: Self = Self(0);
    /// It reads something that can change.
    pub const READS: Self = Self(1);
    pub const FAULTS: Self = Self(2);
    /// It writes, prints or synchronizes.
    pub const WRITES: Self = Self(4);
    /// It reads what other threads write, so a loop around it may be a wait.
    pub const POLLS: Self = Self(8);

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether the order of two evaluations with these effects is observable.
    pub fn conflicts_with(self, other: Self) -> bool {
        let has_write = (self | other).contains(Self::WRITES);
        has_write && self != Self::NONE && other != Self::NONE
            || self.contains(Self::FAULTS) && other.contains(Self::FAULTS)
    }
}

impl BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Calls `$visit` on each operand of `$kind`, which is a shared or a mutable reference.
macro_rules! visit_operands {
    ($kind:expr, $visit:ident, $iter:ident) => {{
        use ExprKind::*;
        match $kind {
            Literal(_) | Tag(..) | Zeroed | Local(_) | Global(_) | Shared(_) | Register(_) => {}
            Dereference(operand)
            | Field(operand, _)
            | Subarray(operand, _)
            | Borrow(operand)
            | Unsize(operand)
            | Length(operand)
            | Unary { operand, .. }
            | Cast(operand)
            | Repeat(operand)
            | LoopCopy(operand) => $visit(operand),
            Index { base: left, index: right, .. } | Binary { left, right, .. } => {
                $visit(left);
                $visit(right);
            }
            Slice { base, start, end, .. } => {
                $visit(base);
                $visit(start);
                end.$iter().for_each(|end| $visit(end));
            }
            Conditional(operands) => operands.$iter().for_each($visit),
            Record(fields) => fields.$iter().for_each(|(_, value)| $visit(value)),
            Array(operands) | Call { arguments: operands, .. } => operands.$iter().for_each($visit),
        }
    }};
}

impl ExprKind {
    pub fn for_each_operand<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit_operands!(self, visit, iter);
    }

    pub fn for_each_operand_mut(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        visit_operands!(self, visit, iter_mut);
    }
}

impl Expr {
    pub const fn literal(bits: u64, ty: Ty) -> Self {
        Self { kind: ExprKind::Literal(bits), ty, effects: Effects::NONE }
    }

    /// An expression that a transform builds from operands with no effects.
    pub const fn pure(kind: ExprKind, ty: Ty) -> Self {
        Self { kind, ty, effects: Effects::NONE }
    }

    pub const fn local(local: LocalId, ty: Ty) -> Self {
        Self::pure(ExprKind::Local(local), ty)
    }

    /// An operation with no check.
    pub fn binary(operator: BinaryOperator, left: Self, right: Self) -> Self {
        let ty = if operator.is_comparison() { Types::BOOL } else { left.ty };
        let (left, right) = (Box::new(left), Box::new(right));
        Self::pure(ExprKind::Binary { operator, left, right, check: None }, ty)
    }

    pub fn select(condition: Self, then: Self, otherwise: Self) -> Self {
        let ty = then.ty;
        Self::pure(ExprKind::Conditional(Box::new([condition, then, otherwise])), ty)
    }

    pub fn cast(self, ty: Ty) -> Self {
        if self.ty == ty { self } else { Self::pure(ExprKind::Cast(Box::new(self)), ty) }
    }

    pub const fn bool(value: bool) -> Self {
        Self::literal(value as u64, Types::BOOL)
    }

    pub const fn usize(value: usize) -> Self {
        Self::literal(value as u64, Types::USIZE)
    }

    pub const fn zeroed(ty: Ty) -> Self {
        Self { kind: ExprKind::Zeroed, ty, effects: Effects::NONE }
    }

    pub const fn unit() -> Self {
        Self::zeroed(Types::UNIT)
    }

    pub fn as_literal(&self) -> Option<u64> {
        if let ExprKind::Literal(bits) = self.kind { Some(bits) } else { None }
    }

    /// The expression that this is a part of.
    pub fn get_base(&self) -> Option<&Self> {
        use ExprKind::*;
        match &self.kind {
            Field(base, _) | Index { base, .. } | Slice { base, .. } | Subarray(base, _) => {
                Some(base)
            }
            _ => None,
        }
    }

    /// The outermost expression that this is a part of, or else itself.
    pub fn get_root(&self) -> &Self {
        self.get_base().map_or(self, Self::get_root)
    }

    pub fn is_place(&self) -> bool {
        use ExprKind::*;
        matches!(self.get_root().kind, Local(_) | Global(_) | Dereference(_))
    }

    /// Whether this is an element of `Cells`, or a part of one.
    pub fn is_in_cells(&self, types: &Types) -> bool {
        self.get_base().is_some_and(|base| {
            matches!((&self.kind, types[base.ty]), (ExprKind::Index { .. }, Type::Cells(_)))
                || base.is_in_cells(types)
        })
    }

    /// The number of expressions in this one, including itself.
    pub fn count_expressions(&self) -> usize {
        let mut count = 0;
        self.walk(&mut |_| count += 1);
        count
    }

    /// Calls `visit` on this and on every expression inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        self.kind.for_each_operand(&mut |operand| operand.walk(visit));
    }
}
