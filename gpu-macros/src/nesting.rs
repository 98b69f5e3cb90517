//! Rejects input that nests too deeply, before a recursive parser or pass can exhaust the stack.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The most brackets, operators, method calls and `else` branches around one token.
const LIMIT: usize = 256;

pub fn check(tokens: &TokenStream) -> syn::Result<()> {
    let mut pending = vec![(tokens.clone(), 0)];
    while let Some((stream, outer)) = pending.pop() {
        let mut depth = outer;
        let mut after_block = false;
        let (mut joined, mut previous) = (false, None);
        for token in stream {
            match &token {
                TokenTree::Punct(p) if matches!(p.as_char(), ',' | ';') => depth = outer,
                TokenTree::Punct(p) if p.as_char() == ':' => {}
                TokenTree::Punct(p) if matches!(p.as_char(), '#' | '\'') => {
                    depth = if after_block { outer } else { depth }
                }
                // A match arm's pattern ends here.
                TokenTree::Punct(p) if previous == Some('=') && p.as_char() == '>' => depth = outer,
                // `<=` and the like count once.
                TokenTree::Punct(p) if joined && matches!(p.as_char(), '=' | '>') => {}
                TokenTree::Punct(_) => depth += 1,
                TokenTree::Ident(word) if word == "else" || word == "as" => depth += 1,
                TokenTree::Ident(word) if word == "return" || word == "break" => depth += 1,
                // A statement or match arm that ends in a block needs no separator.
                TokenTree::Ident(_) | TokenTree::Literal(_) if after_block => depth = outer,
                TokenTree::Group(group) => {
                    pending.push((group.stream(), depth + 1));
                    // An attribute or a doc comment does not add to what follows it.
                    depth += usize::from(
                        group.delimiter() == Delimiter::Bracket && previous != Some('#'),
                    );
                }
                _ => {}
            }
            if depth > LIMIT {
                let message = format!(
                    "device code nests at most {LIMIT} brackets and operators deep; \
                     name some of the parts with `let`, or move them into a function"
                );
                return Err(syn::Error::new(token.span(), message));
            }
            after_block =
                matches!(&token, TokenTree::Group(g) if g.delimiter() == Delimiter::Brace);
            previous = if let TokenTree::Punct(p) = &token { Some(p.as_char()) } else { None };
            joined =
                matches!(&token, TokenTree::Punct(p) if p.spacing() == proc_macro2::Spacing::Joint);
        }
    }
    Ok(())
}
