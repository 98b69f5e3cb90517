//! Slots: variables that stand for the types which rustc infers in a witness.
//!
//! rustc revisits every unresolved type at each method call, so thousands of slots that are declared
//! up front would take quadratic time. All but the first chunk of them therefore start out as one
//! variable, which the witness splits just before the statement that needs it.

use crate::hygiene::private;
use gpu_compiler::template::PlaceholderIndex;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;

const CHUNK_SIZE: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Slot(usize);

impl Slot {
    pub fn to_ident(self, span: Span) -> Ident {
        Ident::new(&format!("_slot_{}", self.0), span)
    }
}

impl ToTokens for Slot {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.to_ident(Span::mixed_site()).to_tokens(tokens);
    }
}

/// The chunks that a piece of the witness uses and has not split itself.
pub(super) type Chunks = BTreeSet<usize>;

#[derive(Default)]
pub(super) struct Slots {
    /// Where each was tied, and the placeholder of its type, if it has one.
    slots: Vec<(Span, Option<PlaceholderIndex>)>,
    /// Those of the current statement.
    pub chunks: Chunks,
}

fn get_chunk_name(chunk: usize) -> Ident {
    private(&format!("slots_{chunk}"))
}

/// The statement that brings the slots of `chunk` into scope.
pub(super) fn split_chunk(chunk: usize) -> TokenStream {
    let (name, slots) =
        (get_chunk_name(chunk), (chunk * CHUNK_SIZE..(chunk + 1) * CHUNK_SIZE).map(Slot));
    quote!(let (#(#slots),*) = #name;)
}

impl Slots {
    pub fn add(&mut self, span: Span) -> Slot {
        self.chunks.extend(Some(self.slots.len() / CHUNK_SIZE).filter(|&chunk| chunk > 0));
        self.slots.push((span, None));
        Slot(self.slots.len() - 1)
    }

    pub fn get(&self, slot: Slot) -> (Span, Option<PlaceholderIndex>) {
        self.slots[slot.0]
    }

    pub fn set_placeholder(&mut self, slot: Slot, placeholder: PlaceholderIndex) {
        self.slots[slot.0].1 = Some(placeholder);
    }

    /// Joins the statements of one block, each with its chunks. A long block splits them itself,
    /// and a short one leaves that to the statement around it.
    pub fn join_statements(&mut self, statements: Vec<(TokenStream, Chunks)>) -> TokenStream {
        let all: Chunks = statements.iter().flat_map(|(_, chunks)| chunks).copied().collect();
        if all.len() <= 2 {
            self.chunks.extend(all);
            return statements.into_iter().map(|(statement, _)| statement).collect();
        }
        let mut unsplit = all;
        let split = |(statement, chunks): (TokenStream, Chunks)| {
            let splits = chunks.into_iter().filter(|chunk| unsplit.remove(chunk)).map(split_chunk);
            splits.chain([statement]).collect::<TokenStream>()
        };
        statements.into_iter().map(split).collect()
    }

    fn get_later_chunks(&self) -> std::ops::Range<usize> {
        1..self.slots.len().div_ceil(CHUNK_SIZE)
    }

    /// The statements that come before the witness.
    pub fn declare(&self) -> TokenStream {
        let first = (0..self.slots.len().min(CHUNK_SIZE)).map(Slot);
        let chunks = self.get_later_chunks().map(get_chunk_name);
        quote! {
            #(let #first = __rt::Slot(__rt::PhantomData);)*
            #(let #chunks = __rt::Stateless::VALUE;)*
        }
    }

    /// The statements that come after it, and bring every slot into scope.
    pub fn split_all(&self) -> TokenStream {
        let splits = self.get_later_chunks().map(split_chunk);
        let end = if self.slots.len() > CHUNK_SIZE {
            self.slots.len().next_multiple_of(CHUNK_SIZE)
        } else {
            0
        };
        let unused = (self.slots.len()..end).map(Slot);
        quote!(#(#splits)* #(let () = #unused;)*)
    }
}
