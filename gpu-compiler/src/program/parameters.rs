//! Where a launch's packed words go among a kernel's parameters.

use super::Leaf;
use crate::Result;
use crate::ir::{Module, Scope, Ty, Type, Types};
use std::slice::from_raw_parts;

/// What every GPU allows.
const MAX_PARAMETER_BYTES: usize = 4096;

/// How one parameter of a kernel gets from the host to a thread.
pub enum ParameterKind {
    /// Three words: the address, the length, and null or the address of a length on the device.
    Buffer {
        element: Ty,
        is_writable: bool,
    },
    /// The host passes nothing.
    Group(Scope),
    Value,
}

impl ParameterKind {
    pub fn new(types: &Types, ty: Ty) -> Self {
        match (types[types.get_referent(ty)], types.get_record(ty).and_then(|record| record.group))
        {
            (Type::Slice(element), _) => Self::Buffer { element, is_writable: false },
            (Type::Cells(element), _) => Self::Buffer { element, is_writable: true },
            (_, Some(scope)) => Self::Group(scope),
            _ => Self::Value,
        }
    }
}

/// How the words of a launch's arguments are laid out for the driver. The first three are the site.
#[derive(Default)]
pub struct Parameters {
    /// Each packed word's index and offset, in the order of the offsets; none if no word moves.
    moves: Vec<(u16, u16)>,
    pub offsets: Vec<usize>,
    pub size: usize,
    /// Whether one of them is `WholeGrid`.
    pub is_cooperative: bool,
}

/// Rejects a buffer's element type unless the host and the device lay it out alike.
fn check_element_layout(types: &Types, element: Ty) -> Result<()> {
    let differs = |ty| match types[ty] {
        Type::Unit | Type::Array(_, 0) => true,
        Type::Record(record) => {
            let record = &types.records[record];
            let host_offsets = record.fields.iter().map(|field| &field.host_offset);
            Some(types.get_layout(ty)) != record.host_layout
                || !host_offsets.eq(types.get_field_offsets(record))
        }
        _ => false,
    };
    types.find_part(element, &differs).map_or(Ok(()), |ty| {
        Err(format!(
            "the device cannot lay out `{}` as the host does; remove its zero-sized parts",
            types.format(ty)
        ))
    })
}

impl Parameters {
    pub fn new(module: &Module) -> Result<Self> {
        let (types, mut parameters, mut leaves) = (&module.types, Self::default(), Vec::new());
        parameters.add_words(3, &mut leaves);
        for (_, parameter) in module.kernel().parameters() {
            match ParameterKind::new(types, parameter.ty) {
                ParameterKind::Buffer { element, .. } => {
                    check_element_layout(types, element)?;
                    (0..3).for_each(|_| parameters.add_words(1, &mut leaves));
                }
                ParameterKind::Group(scope) => parameters.is_cooperative |= scope == Scope::Grid,
                ParameterKind::Value => {
                    let layout = types.get_layout(parameter.ty);
                    let offset = parameters.add(layout.size(), layout.align());
                    if parameters.size <= MAX_PARAMETER_BYTES {
                        Leaf::collect(types, parameter.ty, offset, &mut leaves);
                    }
                }
            }
        }
        if parameters.size > MAX_PARAMETER_BYTES {
            return Err(format!(
                "its arguments take {} bytes, and the limit is {MAX_PARAMETER_BYTES}; pass large ones in buffers",
                parameters.size
            ));
        }
        parameters.plan_moves(&leaves);
        Ok(parameters)
    }

    /// Adds a parameter, and returns its offset.
    fn add(&mut self, size: usize, alignment: usize) -> usize {
        let offset = self.size.next_multiple_of(alignment);
        self.offsets.push(offset);
        self.size = offset + size;
        offset
    }

    fn add_words(&mut self, count: usize, leaves: &mut Vec<Leaf>) {
        let first = self.add(8 * count, 8);
        leaves.extend((0..count).map(|word| Leaf { offset: first + 8 * word, size: 8 }));
    }

    fn plan_moves(&mut self, leaves: &[Leaf]) {
        let offsets = leaves.iter().map(|leaf| leaf.offset);
        if self.size > 8 * leaves.len() || !offsets.clone().eq((0..leaves.len()).map(|i| 8 * i)) {
            self.moves = (0..).zip(offsets.map(|offset| offset as u16)).collect();
            self.moves.sort_by_key(|&(_, offset)| offset);
        }
    }

    /// The bytes of the packed `words`, in `scratch` if any must move. Each word is written whole,
    /// and the next one overwrites the excess bytes of a narrow one.
    #[inline]
    pub fn lay_out<'a>(&self, words: &'a [u64], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if self.moves.is_empty() {
            // SAFETY: each byte of a word is a `u8`.
            let bytes = unsafe { from_raw_parts(words.as_ptr().cast(), size_of_val(words)) };
            return &bytes[..self.size];
        }
        scratch.resize(MAX_PARAMETER_BYTES + 8, 0);
        let scratch = &mut scratch[..MAX_PARAMETER_BYTES + 8];
        for &(word, offset) in &self.moves {
            let offset = usize::from(offset) % MAX_PARAMETER_BYTES;
            scratch[offset..offset + 8].copy_from_slice(&words[usize::from(word)].to_le_bytes());
        }
        &scratch[..self.size]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_reaches_its_leaf() {
        let words = [u64::MAX - 1, 0x1122_3344_5566_7788, u64::MAX - 2];
        // No moves; narrow words out of order; no moves before a parameter that has no word.
        for (size, leaves) in [
            (20, [(0, 1), (8, 8), (16, 4)]),
            (11, [(10, 1), (0, 8), (8, 2)]),
            (25, [(0, 8), (8, 8), (16, 8)]),
        ] {
            let leaves = leaves.map(|(offset, size)| Leaf { offset, size });
            let (mut parameters, mut scratch) = (Parameters { size, ..Default::default() }, vec![]);
            parameters.plan_moves(&leaves);
            let bytes = parameters.lay_out(&words, &mut scratch);
            assert_eq!(bytes.len(), size);
            for (leaf, word) in leaves.iter().zip(words) {
                assert_eq!(leaf.read(bytes), word & u64::MAX >> (64 - 8 * leaf.size));
            }
        }
    }
}
