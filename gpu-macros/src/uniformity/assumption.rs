//! What the macro assumes of a callee from its name and arguments. Whatever it cannot tell, it
//! takes to be uniform and to wait for no one, so a wrong assumption lets nothing pass unchecked.

use crate::syntax::{is_primitive, last_name, name, owner, type_segment, ungroup_type};
use gpu_compiler::describe::{Assumption, Placeholder};
use gpu_compiler::ir::{Intrinsic, ResultRule, Scope};
use syn::{Expr, ExprMethodCall, ExprPath, Path, Type};

/// Methods of numbers, `Option`, slices and atomics, whose result differs where an operand does.
const COMPUTING: &str = "abs abs_diff bit_width clamp clone compare_exchange count_ones div_ceil get \
    into is_multiple_of is_none is_power_of_two is_some leading_zeros max min next_multiple_of \
    next_power_of_two pow rem_euclid trailing_zeros unwrap unwrap_or";
const COMPUTING_PREFIXES: [&str; 4] = ["checked_", "fetch_", "saturating_", "wrapping_"];

/// Methods of atomics whose names other types often have too.
const ATOMIC: [&str; 4] = ["load", "swap", "update", "within"];

/// What a variable is, as far as the name of its type shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Value,
    Group(Scope),
    Semaphores,
}

impl Role {
    pub fn of(ty: &Type) -> Self {
        let get_name = |ty| type_segment(ty).map(|segment| name(&segment.ident));
        match (ungroup_type(ty), get_name(ty).as_deref()) {
            (Type::Reference(to), _) if get_name(&to.elem).as_deref() == Some("Semaphores") => {
                Self::Semaphores
            }
            (_, Some("WholeGrid")) => Self::Group(Scope::Grid),
            (_, Some("Block")) => Self::Group(Scope::Block),
            (_, Some("Warp")) => Self::Group(Scope::Warp),
            _ => Self::Value,
        }
    }
}

pub struct Callee {
    pub assumption: Assumption,
    /// A free function that takes a group. Only rustc can tell whether it waits for that.
    pub helper: Option<Path>,
}

fn create_assumption(name: String, rule: ResultRule, collective: Option<Scope>) -> Assumption {
    let intrinsic = Intrinsic {
        is_collective: collective.is_some(),
        result: Some(rule),
        ..Intrinsic::default()
    };
    Assumption { name, intrinsic, group: collective, borrows_receiver: false }
}

pub fn assume_rule(rule: ResultRule) -> Placeholder {
    Placeholder::Assumed(create_assumption(String::new(), rule, None))
}

fn get_widest_group(arguments: &[Role]) -> Option<Scope> {
    arguments
        .iter()
        .filter_map(|role| if let Role::Group(scope) = role { Some(*scope) } else { None })
        .min()
}

fn is_computing(name: &str) -> bool {
    COMPUTING.split_whitespace().any(|known| known == name)
        || COMPUTING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// The result of a method of `group`, and the group if the method is a collective.
fn assume_group_method(group: Scope, method: &str) -> (ResultRule, Option<Scope>) {
    let fixed = |scope| ResultRule::Fixed { scope };
    let collective = match (group, method) {
        (Scope::Block, "rank") => return (ResultRule::BlockRank, None),
        (Scope::Warp, "lane" | "lanes_below") => return (fixed(Scope::Thread), None),
        (Scope::Warp, "lanes" | "index") => return (fixed(Scope::Warp), None),
        (_, "sync" | "copy_async" | "gather_async" | "count" | "any" | "all") => fixed(group),
        (Scope::Warp, "ballot" | "sum" | "match_all") => fixed(group),
        (Scope::Warp, "match_any") => fixed(Scope::Thread),
        (_, "uniform") => ResultRule::Agreed { scope: group },
        (Scope::Warp, "shuffle") => ResultRule::Shuffled,
        (Scope::Warp, "shuffle_up" | "shuffle_down" | "shuffle_xor") => {
            ResultRule::Agreed { scope: Scope::Thread }
        }
        _ => return (ResultRule::AssumedUnknown, None),
    };
    (collective, Some(group))
}

pub fn assume_function(path: &ExprPath, arguments: &[Role]) -> Callee {
    let (name, owner, group) = (last_name(&path.path), owner(path), get_widest_group(arguments));
    let (rule, collective) = match (owner.as_deref(), &*name, group) {
        (None, _, Some(_)) => (ResultRule::AssumedUnknown, group),
        (Some("WholeGrid" | "Block" | "Warp"), _, Some(group)) => assume_group_method(group, &name),
        (None, "thread_idx", _) => (ResultRule::ThreadIndex, None),
        (None, "block_idx", _) => (ResultRule::BlockIndex, None),
        (None, "grid_stride", _) => (ResultRule::AssumedGridStride, None),
        (None, "min" | "max", _) => (ResultRule::AssumedComputed, None),
        (Some(owner), _, None)
            if is_primitive(owner) && (name == "from" || is_computing(&name)) =>
        {
            (ResultRule::AssumedComputed, None)
        }
        _ => (ResultRule::AssumedUnknown, None),
    };
    let helper = (owner.is_none() && group.is_some()).then(|| path.path.clone());
    Callee { assumption: create_assumption(name, rule, collective), helper }
}

/// `arguments` starts with the receiver, which `is_immutable` if it is a variable with no `mut`.
pub fn assume_method(call: &ExprMethodCall, arguments: &[Role], is_immutable: bool) -> Callee {
    let (name, group) = (name(&call.method), get_widest_group(arguments));
    let is_atomic = matches!(&*call.receiver, Expr::MethodCall(inner) if inner.method == "atomic" || inner.method == "within");
    let section = match (arguments, &*name) {
        ([Role::Semaphores, ..], "with") => Some(Scope::Thread),
        ([Role::Semaphores, ..], "with_block") => Some(Scope::Block),
        _ => None,
    };
    let (rule, collective) = match (arguments, &*name) {
        ([Role::Group(group), ..], _) => assume_group_method(*group, &name),
        _ if group.is_some() => (ResultRule::AssumedUnknown, section.and(group)),
        ([_, _], "atomic") => (ResultRule::Fixed { scope: Scope::Thread }, None),
        _ if is_computing(&name) || is_atomic && ATOMIC.contains(&&*name) => {
            (ResultRule::AssumedComputed, None)
        }
        ([_], "len" | "is_empty") => (ResultRule::AssumedLength, None),
        ([_], "iter" | "into_iter" | "rev") | ([_, _], "step_by" | "skip" | "take") => {
            (ResultRule::AssumedIterator, None)
        }
        ([_], "enumerate") | ([_, _], "zip") => (ResultRule::AssumedAdapter, None),
        _ => (ResultRule::AssumedUnknown, None),
    };
    let mut assumption = create_assumption(name, rule, collective);
    assumption.intrinsic.section = section;
    assumption.borrows_receiver = rule == ResultRule::AssumedUnknown && !is_immutable;
    Callee { assumption, helper: None }
}
