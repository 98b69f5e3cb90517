//! A collective that only some threads may reach, and the messages for it.

use crate::ir::{Handle, Location, Module, Scope};

/// What separates the threads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The condition of an `if`, `match`, `&&` or `||`.
    Branch,
    /// The condition or the items of a loop.
    Loop,
    /// A condition on a `return`, `break`, `continue` or `?`.
    Exit,
    /// A call that runs its closure as a critical section.
    Section,
    /// A call of the library that runs a closure in only some threads.
    Callback,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Divergence {
    pub cause: Cause,
    pub location: Location,
    /// Whether `location` is in the standard library, so that its caller's line is to be reported.
    pub is_in_library: bool,
}

/// A collective under control flow that differs within its group.
#[derive(Clone, Debug)]
pub struct Violation {
    /// The name of the collective, and its call.
    pub name: String,
    pub location: Location,
    /// The calls that lead to it, innermost first, from the function that has the divergence.
    pub calls: Vec<Location>,
    /// The group that must call it together, and the group that does.
    pub group: Scope,
    pub control: Scope,
    /// `None` while it is still to be found in a caller.
    pub divergence: Option<Divergence>,
}

impl Violation {
    fn describe_members(&self) -> &'static str {
        match self.group {
            Scope::Grid => "threads of the grid",
            Scope::Block => "threads of the block",
            Scope::Warp | Scope::Thread => "lanes of the warp",
        }
    }

    /// The message at the collective.
    pub fn describe_problem(&self) -> String {
        let (members, name) = (self.describe_members(), &self.name);
        format!("all {members} must call `{name}` together, but only some may get here")
    }

    /// The message at the divergence.
    pub fn describe_cause(&self, cause: Cause) -> String {
        let members = self.describe_members();
        match cause {
            Cause::Branch => format!("this condition can differ between the {members}"),
            Cause::Loop => format!("the {members} can run this loop a different number of times"),
            Cause::Exit => format!("only some {members} may leave early here"),
            Cause::Section => format!("the {members} do not enter this critical section together"),
            Cause::Callback => format!("this may run its closure in only some {members}"),
        }
    }

    /// How to restructure the code.
    pub fn suggest_fix(&self, cause: Cause) -> &'static str {
        match cause {
            Cause::Branch => {
                "move the call out of the branch, and leave only each thread's own work in it"
            }
            Cause::Loop => {
                "loop over bounds that all threads share, and test each thread's own index inside the loop"
            }
            Cause::Exit => "in place of the early exit, put an `if` around each thread's own work",
            Cause::Section if self.group == Scope::Grid => "move the call out of the section",
            Cause::Section => {
                "move the call out of the section, or take the permit with `with_block`"
            }
            Cause::Callback => "make the call in a `for` loop, not in a closure",
        }
    }

    /// How to state that a condition is uniform.
    pub fn suggest_annotation(&self, cause: Cause) -> Option<String> {
        let group = match self.group {
            Scope::Grid => "grid",
            Scope::Block => "block",
            Scope::Warp | Scope::Thread => "warp",
        };
        let is_condition = matches!(cause, Cause::Branch | Cause::Loop | Cause::Exit);
        is_condition
            .then(|| format!("if they always agree, pass the value through `{group}.uniform(..)`"))
    }

    /// The whole message, with every line.
    pub(super) fn describe(&self, module: &Module) -> String {
        let format = |location| module.format_location(location);
        let mut lines = vec![self.describe_problem(), format!("at {}", format(self.location))];
        lines.extend(self.calls.iter().map(|&call| format!("called at {}", format(call))));
        if let Some(Divergence { cause, location, .. }) = self.divergence {
            lines.push(format!("{}: {}", format(location), self.describe_cause(cause)));
            lines.push(self.suggest_fix(cause).into());
            lines.extend(self.suggest_annotation(cause));
        }
        lines.join("\n    ")
    }
}

pub(super) fn describe_stale_use(module: &Module, array: usize, location: Location) -> String {
    let declaration = module.format_location(module.shared_arrays[Handle::new(array)].location);
    format!(
        "two live handles refer to the memory of one `shared!`\n    \
         {declaration}: each evaluation of this `shared!` gives the same memory\n    \
         {}: this uses a handle from before the latest evaluation\n    \
         write one `shared!` for each array, and pass the arrays to the function",
        module.format_location(location)
    )
}
