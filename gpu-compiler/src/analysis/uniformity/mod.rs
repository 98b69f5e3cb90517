//! Finds collectives that only some threads of their group can reach, and uses of a `shared!`
//! array through two handles.
//!
//! An abstract interpreter runs the kernel on values that say how far threads agree. It
//! follows every call and every `&mut`, and where it cannot, it assumes divergence. The macro runs
//! it on one untyped function, and there assumes uniformity, so that what it finds is certain.

mod call;
mod evaluate;
mod execute;
mod facts;
mod launch;
mod place;
mod state;
mod value;
mod violation;

pub use launch::LaunchErrors;
pub use violation::{Cause, Violation};

use crate::Result;
use crate::ir::{FunctionId, Location, Module, Scope};
use call::{Context, Summary};
use launch::LaunchClass;
use std::collections::HashMap;
use std::rc::Rc;
use value::Value;

/// The analysis of one kernel for one class of launches.
struct Analyzer<'a> {
    module: &'a Module,
    class: LaunchClass,
    /// Whether the types are unknown, and so whatever is not plainly divergent counts as uniform.
    is_optimistic: bool,
    summaries: HashMap<Context, Rc<Summary>>,
    /// The first use of a stale handle: the index of its `shared!` array, and the line.
    stale_use: Option<(usize, Location)>,
}

impl<'a> Analyzer<'a> {
    fn run(module: &'a Module, class: LaunchClass, is_optimistic: bool) -> (Self, Rc<Summary>) {
        let summaries = HashMap::new();
        let mut analyzer = Self { module, class, is_optimistic, summaries, stale_use: None };
        let function: FunctionId = module.kernel_id();
        let arguments = vec![analyzer.create_uniform(); module.kernel().parameter_count];
        let context = Context { function, control: Scope::Grid, arguments, objects: Vec::new() };
        let summary = analyzer.summarize(context);
        (analyzer, summary)
    }

    /// A value on which all threads agree, and of which nothing else is known.
    fn create_uniform(&self) -> Value {
        if self.is_optimistic { Value::literal(0) } else { Value::opaque(Scope::Grid) }
    }
}

/// The violations in the untyped function of `module` that no launch and no callee can avoid.
pub fn check_untyped(module: &Module) -> Vec<Violation> {
    Analyzer::run(module, LaunchClass::BEST, true).1.violations.clone()
}

/// Checks a kernel that may declare its block as `threads`. It is an error if no launch is valid.
pub fn check_kernel(module: &Module, threads: Option<[u32; 3]>) -> Result<LaunchErrors> {
    let has_group = module.functions.values().any(|function| function.group.is_some());
    if !has_group && module.shared_arrays.is_empty() {
        return Ok(LaunchErrors::default());
    }
    LaunchErrors::collect(threads, |class| {
        let (analyzer, summary) = Analyzer::run(module, class, false);
        if let Some((array, location)) = analyzer.stale_use {
            return Err(violation::describe_stale_use(module, array, location));
        }
        Ok(summary.violations.first().map(|violation| violation.describe(module)))
    })
}
