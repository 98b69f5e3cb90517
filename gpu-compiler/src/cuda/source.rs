//! Lines of C++, each with its indentation and the Rust line that it comes from.

use crate::ir::Location;
use std::fmt::Write;

#[derive(Default)]
pub(super) struct Lines {
    lines: Vec<(usize, Option<Location>, String)>,
    pub depth: usize,
    pub location: Option<Location>,
}

impl Lines {
    pub fn push(&mut self, text: impl Into<String>) {
        self.lines.push((self.depth, self.location, text.into()));
    }

    pub fn push_blank(&mut self) {
        self.lines.push((0, None, String::new()));
    }

    /// Adds `other`, indented by the current depth.
    pub fn append(&mut self, other: Self) {
        let indent = |(depth, location, text)| (self.depth + depth, location, text);
        self.lines.extend(other.lines.into_iter().map(indent).collect::<Vec<_>>());
    }

    /// Adds the line `head`, and then `body` one level deeper.
    pub fn push_nested(&mut self, head: impl Into<String>, body: Self) {
        self.push(head);
        self.depth += 1;
        self.append(body);
        self.depth -= 1;
    }
}

/// The CUDA C++ of one kernel.
pub struct Source {
    /// For NVRTC: `#line` directives name the Rust lines, which profilers and debuggers show.
    pub annotated: String,
    /// The same without them.
    pub readable: String,
}

impl Source {
    pub(super) fn new(prelude: String, lines: Lines, files: Vec<&str>) -> Self {
        let files: Vec<_> = files.into_iter().map(quote_string).collect();
        let mut readable = prelude + "\nnamespace program {\n\n";
        let mut annotated = readable.clone();
        for (depth, location, text) in lines.lines {
            // C++ counts on from a `#line`, and one Rust line may become many.
            if let Some(Location { file, line }) = location {
                _ = writeln!(annotated, "#line {line} {}", files[file as usize]);
            }
            let line = format!("{}{text}\n", "    ".repeat(depth));
            annotated += &line;
            readable += &line;
        }
        Self { annotated: annotated + "}\n", readable: readable + "}\n" }
    }
}

/// A C++ string literal.
fn quote_string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_name_stays_text() {
        assert_eq!(super::quote_string("a\"b\\\n?ü"), r#""a\042b\134\012\077\303\274""#);
    }
}
