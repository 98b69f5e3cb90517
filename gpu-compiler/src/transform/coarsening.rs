//! Adds a second entry, in which one hardware thread runs several *logical threads*.
//!
//! A guard proves the checks and the branch conditions of all of them at once. They then run in
//! [lockstep](super::lockstep), so their loads overlap and equal loads merge. If the guard fails,
//! they run one after the other, as written. Consecutive lanes stay consecutive logical threads.

use super::lockstep::Lockstep;
use super::ranges::{Specializer, Symbol};
use super::regions::{Mutations, Summaries, can_fault, walk_block};
use super::splicing::Names;
use crate::describe::KernelOptions;
use crate::ir::{
    Axis, BinaryOperator, Block, Body, Coarsening, Counted, Expr, ExprKind, Function, Label,
    LocalId, Loop, LoopKind, Module, Register, ResultRule, Statement, StatementKind, Types, Unroll,
    visit_expressions_mut, visit_statements,
};
use BinaryOperator::{Add, BitAnd, Ge, Mul, Shr, Sub};

/// The most expressions in a kernel that is coarsened, with its callees inlined.
const MAX_KERNEL_SIZE: usize = 800;

/// Each logical thread has its own variables, so a large one would leave the registers.
const MAX_VARIABLE_BYTES: usize = 64;

/// Returns the reason if the kernel stays as written.
pub fn coarsen_kernel(module: &mut Module, options: &KernelOptions) -> Result<(), &'static str> {
    let (function, coarsening) = create_entry(module, options)?;
    module.functions.push(function);
    module.coarsening = Some(coarsening);
    Ok(())
}

fn create_entry(
    module: &Module,
    options: &KernelOptions,
) -> Result<(Function, Coarsening), &'static str> {
    let (kernel, summaries) = (module.kernel(), Summaries::new(module));
    let (summary, is_forced) =
        (summaries.summarize(kernel.statements()), options.coarsen.is_some());
    let mutations = Mutations::new(kernel.statements(), &module.types);
    let is_large = |ty| module.types.get_size(ty) > MAX_VARIABLE_BYTES;
    let obstacles = [
        (options.coarsen == Some(1), "`coarsen = 1` turns it off"),
        (
            summary.cooperates || kernel.group.is_some(),
            "it uses a group, an atomic, shared memory or CUDA text",
        ),
        (
            kernel.parameters().any(|(id, _)| mutations.unstable.contains(&id)),
            "it changes a parameter",
        ),
        (!is_forced && options.threads.is_some(), "it declares its block shape"),
        (!is_forced && summary.size > MAX_KERNEL_SIZE, "it is too long"),
        (
            !is_forced
                && kernel.locals.values().skip(kernel.parameter_count).any(|own| is_large(own.ty)),
            "it has a large variable",
        ),
    ];
    if let Some((_, reason)) = obstacles.into_iter().find(|(applies, _)| *applies) {
        return Err(reason);
    }
    let axis = choose_axis(module);
    let factor = options.coarsen.unwrap_or_else(|| choose_factor(module, axis));
    let mut coarsening = Coarsening { axis, factor, is_forced, needs_one_dimension: false };

    let mut names = Names::new(kernel.locals.clone(), kernel.statements());
    let (label, copy) = (names.create_label(), names.add_temporary("copy", Types::U32));
    let body = create_thread_body(module, &mut coarsening, &mut names, copy, label);
    if summaries.summarize(&body).reads_position {
        return Err("a function that it calls reads the thread's position");
    }

    let mut fast = names.duplicate(&body, Default::default());
    let mut specializer = Specializer::new(module, &mut names, &fast, &mutations);
    let range = Some(specializer.create_range(0, i128::from(factor) - 1));
    specializer.symbols.insert(copy, Symbol { range, stride: Some(1), ..Symbol::default() });
    specializer.variant_locals.insert(copy);
    specializer.speculates = true;
    specializer.visit_block(&mut fast);
    let mut strides = std::collections::HashMap::new();
    visit_statements(&fast, &mut |statement| {
        if let StatementKind::Let(local, Some(value)) = &statement.kind
            && let Some(Symbol { range: Some(range), stride: Some(stride), .. }) =
                specializer.symbols.get(local)
            && range.holds_under(&specializer.guard.committed)
            && !can_fault(value)
        {
            strides.insert(*local, *stride);
        }
    });
    let location = kernel.location;
    let (mut block, guard) =
        specializer.guard.finish(location).unwrap_or((Block::new(), Expr::bool(true)));
    let mut lockstep =
        Lockstep::new(module, &mut names, &fast, &mutations, (copy, factor), strides);
    let fast = lockstep.interleave(&fast, label);
    if !is_forced && lockstep.has_serial_loop {
        return Err("its threads run a loop a different number of times");
    }
    if !is_forced && !lockstep.has_access {
        return Err("a branch separates its threads before they access memory");
    }

    let select = StatementKind::SelectThread(Expr::local(copy, Types::U32));
    let [start, end] = [0, factor].map(|value| Expr::literal(value.into(), Types::U32));
    let slow = StatementKind::Loop(Loop {
        label: names.create_label(),
        kind: LoopKind::Counted(Counted::new(copy, start, end, location)),
        unroll: Unroll::Factor { count: 1 },
        body: [select, StatementKind::Block(label, body)]
            .map(|kind| Statement { kind, location })
            .into(),
    });
    block.push(Statement::create_if(
        guard,
        fast,
        vec![Statement { kind: slow, location }],
        location,
    ));
    let name = kernel.name.clone();
    Ok((Function { name, locals: names.locals, body: Body::Rust(block), ..*kernel }, coarsening))
}

fn get_rule(module: &Module, expr: &Expr) -> Option<ResultRule> {
    let ExprKind::Call { function, .. } = expr.kind else { return None };
    module.functions[function].intrinsic?.result
}

/// Adjacent rows share their loads, so a kernel that has rows is coarsened along them.
fn choose_axis(module: &Module) -> Axis {
    let mut axis = Axis::X;
    walk_block(module.kernel().statements(), &mut |expr| {
        if let ExprKind::Field(base, 1) = &expr.kind
            && get_rule(module, base) == Some(ResultRule::ThreadIndex)
        {
            axis = Axis::Y;
        }
    });
    axis
}

/// Enough logical threads that each access has 16 bytes in flight for a thread.
fn choose_factor(module: &Module, axis: Axis) -> u32 {
    let types = &module.types;
    let elements = module.kernel().parameters().filter_map(|(_, parameter)| {
        types.get_element(types.get_target(parameter.ty)?).map(|element| types.get_size(element))
    });
    match (axis, elements.max().unwrap_or(4)) {
        (_, ..=2) => 8,
        (Axis::X, 8..) => 2,
        _ => 4,
    }
}

/// The body of the logical thread `copy`, which leaves by a `break` to `label`.
fn create_thread_body(
    module: &Module,
    coarsening: &mut Coarsening,
    names: &mut Names,
    copy: LocalId,
    label: Label,
) -> Block {
    let (kernel, mut block) = (module.kernel(), Block::new());
    let location = kernel.location;
    let read = |register| Expr::pure(ExprKind::Register(register), Types::U32);
    let literal = |value: u32| Expr::literal(value.into(), Types::U32);
    let mut declare = |name, value| {
        let local = names.add_temporary(name, Types::U32);
        block.push(Statement { kind: StatementKind::Let(local, Some(value)), location });
        Expr::local(local, Types::U32)
    };
    let [mut thread, mut index, shape, mut grid] =
        [Register::ThreadIndex, Register::BlockIndex, Register::BlockShape, Register::GridShape]
            .map(|register| [Axis::X, Axis::Y, Axis::Z].map(|axis| read(register(axis))));
    let (axis, copy) = (coarsening.axis as usize, Expr::local(copy, Types::U32));
    let scale = |value: &Expr| Expr::binary(Mul, value.clone(), literal(coarsening.factor));
    let mut offset = copy.clone();
    if coarsening.axis == Axis::Y {
        // A block has a power of two of rows, and at least `factor`.
        let (row, mask) = (scale(&thread[1]), Expr::binary(Sub, shape[1].clone(), literal(1)));
        thread[1] =
            declare("thread_y", Expr::binary(Add, Expr::binary(BitAnd, row.clone(), mask), copy));
        offset = Expr::binary(Shr, row, read(Register::RowShift));
    }
    index[axis] = declare("block", Expr::binary(Add, scale(&index[axis]), offset));
    grid[axis] = read(Register::LogicalBlockCount);
    let exit = vec![Statement { kind: StatementKind::Break(label), location }];
    let is_outside = Expr::binary(Ge, index[axis].clone(), grid[axis].clone());
    block.push(Statement::create_if(is_outside, exit, Block::new(), location));

    let mut body = kernel.statements().to_vec();
    body.pop_if(|last| last.kind.is_plain_return());
    replace_returns(&mut body, label);
    let position = Position { module, thread, index, shape, grid };
    visit_expressions_mut(&mut body, &mut |expr, _| position.substitute(expr, coarsening));
    block.append(&mut body);
    block
}

fn replace_returns(block: &mut Block, label: Label) {
    for Statement { mut kind, location } in std::mem::take(block) {
        kind.for_each_part_mut(&mut |_| {}, &mut |inner| replace_returns(inner, label));
        if let StatementKind::Return(value) = kind {
            let effect = (value != Expr::unit()).then_some(StatementKind::Evaluate(value));
            block.extend(effect.map(|kind| Statement { kind, location }));
            kind = StatementKind::Break(label);
        }
        block.push(Statement { kind, location });
    }
}

/// What the intrinsics give to a logical thread.
struct Position<'a> {
    module: &'a Module,
    thread: [Expr; 3],
    index: [Expr; 3],
    shape: [Expr; 3],
    grid: [Expr; 3],
}

impl Position<'_> {
    fn get_fields(&self, call: &Expr) -> Option<[Expr; 3]> {
        let widen = |vector: &[Expr; 3]| vector[0].clone().cast(Types::USIZE);
        let scale = |blocks| Expr::binary(Mul, widen(blocks), widen(&self.shape));
        Some(match (get_rule(self.module, call)?, &call.kind) {
            (ResultRule::ThreadIndex, _) => self.thread.clone(),
            (ResultRule::BlockIndex, _) => self.index.clone(),
            (ResultRule::BlockShape, _) => self.shape.clone(),
            (ResultRule::GridShape, _) => self.grid.clone(),
            (ResultRule::GridStride, ExprKind::Call { arguments, .. }) => {
                let start = Expr::binary(Add, scale(&self.index), widen(&self.thread));
                [start, arguments[0].clone(), scale(&self.grid)]
            }
            _ => return None,
        })
    }

    fn substitute(&self, expr: &mut Expr, coarsening: &mut Coarsening) {
        let is_grid_stride = |own| get_rule(self.module, own) == Some(ResultRule::GridStride);
        if let ExprKind::Field(base, index) = &expr.kind
            && !is_grid_stride(base)
            && let Some(fields) = self.get_fields(base)
        {
            return *expr = fields[*index].clone();
        }
        coarsening.needs_one_dimension |= is_grid_stride(expr);
        expr.kind.for_each_operand_mut(&mut |operand| self.substitute(operand, coarsening));
        if let Some(fields) = self.get_fields(expr) {
            expr.kind = ExprKind::Record(fields.into_iter().enumerate().collect());
        }
    }
}
