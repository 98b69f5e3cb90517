//! Builds small modules for unit tests.

use super::{
    Body, Effects, Expr, ExprKind, Function, FunctionId, Handle, InlineHint, Local, Location,
    Module, Statement, StatementKind, Ty, Types,
};

pub fn create_module() -> Module {
    Module { files: vec!["test.rs"], ..Module::default() }
}

pub fn read_local(index: usize, ty: Ty) -> Expr {
    Expr::pure(ExprKind::Local(Handle::new(index)), ty)
}

pub fn create_call(function: FunctionId) -> StatementKind {
    let call = ExprKind::Call { function, arguments: Vec::new(), location: Location::default() };
    StatementKind::Evaluate(Expr::pure(call, Types::UNIT))
}

/// Adds a function with no parameters and no result.
pub fn add_function(
    module: &mut Module,
    local_types: &[Ty],
    statements: impl IntoIterator<Item = StatementKind>,
) -> FunctionId {
    let location = Location::default();
    let body = statements.into_iter().map(|kind| Statement { kind, location }).collect();
    let mut function = Function {
        name: "test".into(),
        location,
        locals: Default::default(),
        parameter_count: 0,
        result: Types::UNIT,
        body: Body::Rust(body),
        intrinsic: None,
        group: None,
        effects: Effects::NONE,
        inline: InlineHint::Unspecified,
        tracks_caller: false,
        is_standard: false,
    };
    for &ty in local_types {
        function.locals.push(Local { name: "x".into(), ty, is_mutable: true, is_temporary: false });
    }
    module.functions.push(function)
}
