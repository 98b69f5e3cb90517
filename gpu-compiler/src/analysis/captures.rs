//! What a closure captures, by the rules of Rust 2021: places, not whole variables.
//!
//! A place that the closure only reads may be copied where Rust would borrow it, since nothing can
//! change it while the closure lives.

use crate::ir::{Expr, ExprKind, LocalId, Record, Statement, Ty, Types, visit_expressions};

/// The size in bytes up to which a place that is only read is copied.
const MAX_COPIED_BYTES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Projection {
    Dereference,
    Field(usize, Ty),
}

pub struct Capture {
    /// The index of `local` among the closure's outer variables.
    pub variable: usize,
    pub local: LocalId,
    pub path: Vec<Projection>,
    pub ty: Ty,
    pub is_by_value: bool,
    /// Whether a reference to the place must be `&mut`.
    pub is_mutable: bool,
}

impl Capture {
    pub fn is_place(&self, expr: &Expr, types: &Types) -> bool {
        expr.ty == self.ty
            && get_path(expr, types)
                .is_some_and(|(local, path)| local == self.local && path == self.path)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// It reads an element, or the length.
    Inspect,
    /// It copies or moves a value of this type.
    Read(Ty),
    Borrow,
    Mutate,
}

struct Use {
    local: LocalId,
    path: Vec<Projection>,
    ty: Ty,
    access: Access,
}

/// `expr` as a variable with fields and dereferences. A variant's field is no place of its own.
fn get_path(expr: &Expr, types: &Types) -> Option<(LocalId, Vec<Projection>)> {
    let (base, projection) = match &expr.kind {
        ExprKind::Local(local) => return Some((*local, Vec::new())),
        ExprKind::Dereference(pointer) => (pointer, Projection::Dereference),
        ExprKind::Field(base, index) if !types.get_record(base.ty).is_some_and(Record::is_enum) => {
            (base, Projection::Field(*index, expr.ty))
        }
        _ => return None,
    };
    let (local, mut path) = get_path(base, types)?;
    path.push(projection);
    Some((local, path))
}

struct Collector<'a> {
    types: &'a Types,
    variables: &'a [LocalId],
    is_move: bool,
    uses: Vec<Use>,
}

impl Collector<'_> {
    fn collect(&mut self, expr: &Expr, access: Access) {
        if let Some((local, path)) = get_path(expr, self.types)
            // A `move` closure captures the reference, and not what it points to.
            && !(self.is_move && path.contains(&Projection::Dereference))
        {
            if self.variables.contains(&local) {
                self.uses.push(Use { local, path, ty: expr.ty, access });
            }
            return;
        }
        let base = expr.get_base();
        expr.kind.for_each_operand(&mut |operand| {
            let is_base = base.is_some_and(|base| std::ptr::eq(base, operand));
            let access = match (&expr.kind, access) {
                (ExprKind::Borrow(_), _) if self.types.is_mutable_reference(expr.ty) => {
                    Access::Mutate
                }
                (ExprKind::Borrow(_), _) => Access::Borrow,
                (ExprKind::Length(_), _) => Access::Inspect,
                (ExprKind::Index { .. }, Access::Read(ty))
                    if is_base && !is_move_only(self.types, ty) =>
                {
                    Access::Inspect
                }
                _ if is_base => access,
                _ => Access::Read(operand.ty),
            };
            self.collect(operand, access);
        });
    }
}

fn is_move_only(types: &Types, ty: Ty) -> bool {
    types.find_part(ty, &|part| types.get_record(part).is_some_and(|r| r.is_move_only)).is_some()
}

/// The captures of the closure with this `body`, in which `variables` are those from outside.
pub fn find_captures(
    body: &[Statement],
    variables: &[LocalId],
    is_move: bool,
    types: &Types,
) -> Vec<Capture> {
    let mut collector = Collector { types, variables, is_move, uses: Vec::new() };
    visit_expressions(body, &mut |expr, is_assigned| {
        collector.collect(expr, if is_assigned { Access::Mutate } else { Access::Read(expr.ty) });
    });
    let mut uses = collector.uses;
    uses.sort_by_key(|used| (used.local.index(), used.path.len()));

    // A place covers the uses of its parts.
    let mut groups: Vec<Vec<Use>> = Vec::new();
    for used in uses {
        let mut same_variable = groups.iter_mut().rev().take_while(|g| g[0].local == used.local);
        match same_variable.find(|group| used.path.starts_with(&group[0].path)) {
            Some(group) => group.push(used),
            None => groups.push(vec![used]),
        }
    }
    let create_capture = |mut group: Vec<Use>| {
        let (ty, depth) = (group[0].ty, group[0].path.len());
        let direct =
            group.iter().filter(|used| !used.path[depth..].contains(&Projection::Dereference));
        let has = |test: &dyn Fn(Access) -> bool| direct.clone().any(|used| test(used.access));
        let is_moved = has(&|access| matches!(access, Access::Read(ty) if is_move_only(types, ty)));
        let may_be_moved =
            has(&|access| matches!(access, Access::Read(ty) if types.get_scalar(ty).is_none()));
        let is_copied = !has(&|access| matches!(access, Access::Borrow | Access::Mutate))
            && (may_be_moved || types.get_size(ty) <= MAX_COPIED_BYTES);
        let is_mutable = group.iter().any(|used| used.access == Access::Mutate)
            || types.find_part(ty, &|part| types.is_mutable_reference(part)).is_some();
        let Use { local, path, .. } = group.swap_remove(0);
        let is_owned = !path.contains(&Projection::Dereference);
        Capture {
            variable: variables.iter().position(|&own| own == local).unwrap_or_default(),
            local,
            path,
            ty,
            is_by_value: is_move || is_owned && (is_moved || is_copied),
            is_mutable,
        }
    };
    groups.into_iter().map(create_capture).collect()
}
