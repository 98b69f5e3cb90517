//! Statements.

use super::{BinaryOperator, Expr, LocalId, Location};
use crate::template::encodable;

pub type Block = Vec<Statement>;

/// Names a loop or block within its function.
pub type Label = usize;

#[derive(Clone)]
pub struct Statement {
    pub kind: StatementKind,
    pub location: Location,
}

/// In `Assign` and `Update`, `value` is evaluated before `place`.
#[derive(Clone)]
pub enum StatementKind {
    Let(LocalId, Option<Expr>),
    Assign {
        place: Expr,
        value: Expr,
    },
    /// `place operator= value`, on scalars.
    Update {
        place: Expr,
        operator: BinaryOperator,
        value: Expr,
        check: Option<Location>,
    },
    Evaluate(Expr),
    /// Runs the first branch whose condition holds, or else `otherwise`.
    If {
        branches: Vec<Branch>,
        otherwise: Block,
    },
    Loop(Loop),
    Block(Label, Block),
    Break(Label),
    Continue(Label),
    Return(Expr),
    /// Records `values` for the message with this index. A panic then ends the thread.
    Report {
        kind: ReportKind,
        message: usize,
        values: Expr,
    },
    /// Makes later faults name the logical thread with this number.
    SelectThread(Expr),
    Unreachable,
}

#[derive(Clone)]
pub struct Branch {
    pub condition: Expr,
    pub body: Block,
    pub location: Location,
    /// Whether the source has this as the condition of a `while` or `for`.
    pub is_loop_condition: bool,
}

#[derive(Clone)]
pub struct Loop {
    pub label: Label,
    pub kind: LoopKind,
    pub unroll: Unroll,
    pub body: Block,
}

#[derive(Clone)]
pub enum LoopKind {
    Counted(Counted),
    /// It runs over an iterator, so it ends without help from other threads.
    Bounded,
    Unbounded,
}

/// `counter` takes the values `start`, `start + step` and so on that come before `end`. Only `start`
/// may have effects, and `step` is a positive `usize`.
#[derive(Clone)]
pub struct Counted {
    pub counter: LocalId,
    pub start: Expr,
    pub end: Expr,
    pub step: Expr,
    pub is_inclusive: bool,
    /// Whether the value after the last may be out of the range of the counter's type.
    pub may_wrap: bool,
    pub is_grid_stride: bool,
    pub location: Location,
}

impl Counted {
    /// A loop over `start..end`.
    pub fn new(counter: LocalId, start: Expr, end: Expr, location: Location) -> Self {
        let (is_inclusive, may_wrap, is_grid_stride) = Default::default();
        Self {
            counter,
            start,
            end,
            step: Expr::usize(1),
            is_inclusive,
            may_wrap,
            is_grid_stride,
            location,
        }
    }
}

encodable! {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Unroll {
        Unspecified,
        Full,
        Factor { count: usize },
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum ReportKind {
        Panic,
        Reject,
        Print,
    }
}

/// Calls `$expression` on each expression of `$kind` and `$block` on each block, in order.
macro_rules! visit_parts {
    ($kind:expr, $expression:expr, $block:expr) => {{
        use StatementKind::*;
        match $kind {
            Let(_, None) | Break(_) | Continue(_) | Unreachable => {}
            Let(_, Some(value))
            | Evaluate(value)
            | Return(value)
            | SelectThread(value)
            | Report { values: value, .. } => $expression(value),
            Assign { place, value } | Update { place, value, .. } => {
                $expression(value);
                $expression(place);
            }
            If { branches, otherwise } => {
                for Branch { condition, body, .. } in branches {
                    $expression(condition);
                    $block(body);
                }
                $block(otherwise);
            }
            Loop(self::Loop { kind, body, .. }) => {
                if let LoopKind::Counted(Counted { start, end, step, .. }) = kind {
                    $expression(start);
                    $expression(end);
                    $expression(step);
                }
                $block(body);
            }
            Block(_, body) => $block(body),
        }
    }};
}

/// Calls `visit` on each statement of `block`, nested ones included.
pub fn visit_statements<'a>(block: &'a [Statement], visit: &mut dyn FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        visit_parts!(&statement.kind, |_| {}, |inner: &'a [Statement]| visit_statements(
            inner, visit
        ));
    }
}

/// Calls `visit` on each outermost expression of `block`, and tells whether it is assigned to.
pub fn visit_expressions<'a>(block: &'a [Statement], visit: &mut dyn FnMut(&'a Expr, bool)) {
    use StatementKind::{Assign, Update};
    for statement in block {
        if let Assign { place, value } | Update { place, value, .. } = &statement.kind {
            visit(value, false);
            visit(place, true);
        } else {
            visit_parts!(
                &statement.kind,
                |value| visit(value, false),
                |inner: &'a [Statement]| { visit_expressions(inner, visit) }
            );
        }
    }
}

/// The same, with mutable access.
pub fn visit_expressions_mut(block: &mut [Statement], visit: &mut dyn FnMut(&mut Expr, bool)) {
    use StatementKind::{Assign, Update};
    for statement in block {
        match &mut statement.kind {
            Assign { place, value } | Update { place, value, .. } => {
                visit(value, false);
                visit(place, true);
            }
            kind => visit_parts!(
                kind,
                |value: &mut Expr| visit(value, false),
                |inner: &mut [Statement]| { visit_expressions_mut(inner, visit) }
            ),
        }
    }
}

impl Statement {
    pub fn create_if(condition: Expr, body: Block, otherwise: Block, location: Location) -> Self {
        let branches = vec![Branch { condition, body, location, is_loop_condition: false }];
        Self { kind: StatementKind::If { branches, otherwise }, location }
    }

    /// The condition of a `while`, if this only leaves the loop `label` unless that holds.
    pub fn get_loop_condition(&self, label: Label) -> Option<&Expr> {
        let StatementKind::If { branches, otherwise } = &self.kind else { return None };
        let ([branch], [Statement { kind: StatementKind::Break(target), .. }]) =
            (&branches[..], &otherwise[..])
        else {
            return None;
        };
        (branch.body.is_empty() && *target == label).then_some(&branch.condition)
    }
}

impl StatementKind {
    pub fn for_each_block<'a>(&'a self, visit: &mut dyn FnMut(&'a Block)) {
        visit_parts!(self, |_| {}, visit);
    }

    /// The label of a loop or a block.
    pub fn get_label(&self) -> Option<Label> {
        match self {
            Self::Loop(Loop { label, .. }) | Self::Block(label, _) => Some(*label),
            _ => None,
        }
    }

    pub fn is_jump(&self) -> bool {
        matches!(self, Self::Break(_) | Self::Continue(_) | Self::Return(_))
    }

    /// Visits its own expressions and blocks, in the order in which they run.
    pub fn for_each_part_mut(
        &mut self,
        visit_expression: &mut dyn FnMut(&mut Expr),
        visit_block: &mut dyn FnMut(&mut Block),
    ) {
        visit_parts!(self, visit_expression, visit_block);
    }

    /// Whether this is `return ()`.
    pub fn is_plain_return(&self) -> bool {
        matches!(self, Self::Return(value) if *value == Expr::unit())
    }
}
