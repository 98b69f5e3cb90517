//! Parses the grammar in `rules/`: one rule a line, under a heading `== nonterminal kind`.
//!
//! `T` is the type that a rule is applied to, and `P` and `Q` are its parts. A kind such as
//! `integer` or `any` is one random type throughout a rule. `[]X` is an array of `X`, and `?X` an
//! `Option`. A rule that can panic starts with `fallible`, and is not used in a kernel.
//!
//! | Placeholder | Expands to |
//! |---|---|
//! | `‹X›` | An expression of type `X` |
//! | `‹nonterminal X›` | A rule of that nonterminal |
//! | `‹type X›` | The name of `X` |
//! | `‹statement›`, `‹collective›` | A rule of that nonterminal, for a random type |
//! | `‹variable X›`, `‹mutable X›` | A variable in scope |
//! | `‹w›`, `‹x›`, `‹y›`, `‹z›` | A new name, which `‹let x X›` or `‹mut x X›` brings into scope |
//! | `‹or a b c›` | One of the words, in which `~` is a space |
//! | `‹case a b c›` | As `or`, with the same index throughout a rule |
//! | `‹digest›` | The hash of `trace` and of all variables in scope |
//! | `‹loop›`, `‹block›` | The label of a loop or a block, which `‹label›` repeats |
//! | `‹jump›` | A `break` or `continue` |
//! | `‹may-return›` | Nothing; the rule applies only where the function can return |
//! | `‹closure›` | Nothing; the rest of the rule has no jumps |
//! | `‹read-only›` | Nothing; the rest of the rule has no jumps and no assignments |
//! | `‹end›` | Nothing; restores the scope in which the rule began |

use std::sync::LazyLock;

const RULE_FILES: [&str; 6] = [
    include_str!("rules/core.txt"),
    include_str!("rules/captures.txt"),
    include_str!("rules/effects.txt"),
    include_str!("rules/kernels.txt"),
    include_str!("rules/methods.txt"),
    include_str!("rules/names.txt"),
];

pub struct Rule {
    /// The symbol that the rule expands, such as `statement` or `leaf`.
    pub nonterminal: &'static str,
    /// The kind of type that the rule produces or operates on.
    pub kind: &'static str,
    pub may_panic: bool,
    pub text: &'static str,
}

impl Rule {
    /// Expressions that fit every type would dominate the others, and a panic skips the rest of
    /// a function.
    pub fn weight(&self) -> u32 {
        match (self.nonterminal, self.kind) {
            ("expression", "any") => 1,
            _ if self.may_panic => 2,
            _ => 4,
        }
    }
}

pub static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let (mut rules, mut nonterminal, mut kind) = (Vec::new(), "", "");
    let lines = RULE_FILES.into_iter().flat_map(str::lines);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix("== ") {
            (nonterminal, kind) =
                heading.split_once(' ').expect("a heading has a nonterminal and a kind");
        } else {
            let fallible = line.strip_prefix("fallible ");
            rules.push(Rule {
                nonterminal,
                kind,
                may_panic: fallible.is_some(),
                text: fallible.unwrap_or(line),
            });
        }
    }
    rules
});
