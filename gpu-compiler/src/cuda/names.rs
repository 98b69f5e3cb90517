//! Makes every Rust name into a C++ name that is valid and clashes with nothing.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

/// C++'s keywords, and the names and macros that every source has.
const RESERVED_WORDS: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t \
    char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit \
    continue decltype default delete do double dynamic_cast else enum explicit export extern false float for friend \
    goto if inline int linux long mutable namespace new noexcept not not_eq nullptr offsetof operator or or_eq private \
    protected public register reinterpret_cast requires restrict return short signed sizeof static static_assert \
    static_cast struct switch template this thread_local throw true try typedef typeid typename typeof union unix \
    unsigned using va_arg va_copy va_end va_start virtual void volatile wchar_t while xor xor_eq \
    i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64 rs program site threadIdx blockIdx blockDim gridDim";

static RESERVED: LazyLock<HashSet<&str>> =
    LazyLock::new(|| RESERVED_WORDS.split_whitespace().collect());

/// A name that is valid, but maybe not unique.
pub(super) fn escape_name(name: &str) -> String {
    let mut escaped = String::new();
    for character in name.trim_start_matches('_').chars() {
        match character.is_ascii_alphanumeric() || character == '_' {
            true => escaped.push(character),
            false => escaped += &format!("U{:04x}", u32::from(character)),
        }
    }
    // Macros have names in capitals, or start with `cuda`.
    let may_be_macro =
        escaped.starts_with("cuda") || escaped.len() > 2 && !escaped.contains(char::is_lowercase);
    if escaped.is_empty() || escaped.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{escaped}")
    } else if may_be_macro || RESERVED.contains(&*escaped) {
        escaped + "_"
    } else {
        escaped
    }
}

/// The names of one C++ scope.
#[derive(Default)]
pub(super) struct NameScope {
    taken: HashSet<String>,
    /// The number of requests for each name, so that finding a free one takes no search.
    counts: HashMap<String, usize>,
}

impl NameScope {
    /// A name like `requested` that is free here and in `outer`.
    pub fn claim(&mut self, requested: &str, outer: Option<&Self>) -> String {
        let base = escape_name(requested);
        let count = self.counts.entry(base.clone()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 { base.clone() } else { format!("{base}_{count}") };
            if !outer.is_some_and(|outer| outer.contains(&name)) && self.taken.insert(name.clone())
            {
                return name;
            }
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.taken.contains(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_and_distinct() {
        let (mut outer, mut scope) = (NameScope::default(), NameScope::default());
        outer.claim("taken", None);
        let names = ["int", "größe", "0", "NULL", "x", "_x", "x_2", "taken"];
        let expected = ["int_", "grU00f6U00dfe", "_0", "NULL_", "x", "x_2", "x_2_2", "taken_2"];
        assert_eq!(names.map(|name| scope.claim(name, Some(&outer))), expected);
    }
}
