//! The text of what a kernel reports: the checks of the CUDA prelude, in Rust's words, and the
//! program's own messages.

use super::{Leaf, Program};
use crate::Result;
use crate::describe::Words;
use crate::ir::Module;

/// The capacity of a report for a message's values.
const MAX_MESSAGE_BYTES: usize = 256;

type Describe = fn([usize; 3]) -> String;

/// A check's code is its index here. The codes of a program's own messages follow.
pub const CHECKS: &[(&str, Describe)] = &[
    ("BAD_INDEX", |[index, len, _]| describe_bad_index(index, len)),
    ("BAD_RANGE", |[start, end, len]| describe_bad_range(start, end, len)),
    ("ADD", |_| "attempt to add with overflow".into()),
    ("SUB", |_| "attempt to subtract with overflow".into()),
    ("MUL", |_| "attempt to multiply with overflow".into()),
    ("NEG", |_| "attempt to negate with overflow".into()),
    ("SHL", |_| "attempt to shift left with overflow".into()),
    ("SHR", |_| "attempt to shift right with overflow".into()),
    ("DIV", |_| "attempt to divide with overflow".into()),
    ("REM", |_| "attempt to calculate the remainder with overflow".into()),
    ("DIV_ZERO", |_| "attempt to divide by zero".into()),
    ("REM_ZERO", |_| "attempt to calculate the remainder with a divisor of zero".into()),
];

pub fn describe_bad_index(index: usize, len: usize) -> String {
    format!("index out of bounds: the len is {len} but the index is {index}")
}

pub fn describe_bad_range(start: usize, end: usize, len: usize) -> String {
    if start > len {
        format!("range start index {start} out of range for slice of length {len}")
    } else if start > end {
        format!("slice index starts at {start} but ends at {end}")
    } else {
        format!("range end index {end} out of range for slice of length {len}")
    }
}

/// How the host formats a message, and the size and layout of its values on the device.
pub struct MessageLayout {
    format: fn(&mut Words<'_>) -> String,
    pub size: usize,
    leaves: Vec<Leaf>,
}

impl MessageLayout {
    pub fn collect(module: &Module) -> Result<Vec<Self>> {
        let lay_out = |&(message, ty): &(crate::describe::Message, _)| {
            let layout = module.types.get_layout(ty);
            if layout.size() > MAX_MESSAGE_BYTES || layout.align() > 16 {
                return Err(format!(
                    "the values in one message take at most {MAX_MESSAGE_BYTES} bytes, aligned to at most 16; show fewer"
                ));
            }
            let mut leaves = Vec::new();
            Leaf::collect(&module.types, ty, 0, &mut leaves);
            Ok(Self { format: message.format, size: layout.size(), leaves })
        };
        module.messages.iter().map(lay_out).collect()
    }
}

impl Program {
    /// The text of what the device reported as `code` and the bytes of its `values`.
    pub fn format_message(&self, code: u32, values: &[u8]) -> String {
        let Some(index) = (code as usize).checked_sub(CHECKS.len()) else {
            let numbers = [0, 1, 2].map(|index| usize::from_le_bytes(values.as_chunks().0[index]));
            return CHECKS[code as usize].1(numbers);
        };
        let message = &self.messages[index];
        let words: Vec<_> = message.leaves.iter().map(|leaf| leaf.read(values)).collect();
        (message.format)(&mut Words(&words))
    }
}
