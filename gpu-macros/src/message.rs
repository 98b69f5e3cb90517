//! The arguments of `panic!`, `println!` and their like.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Expr, Ident, LitStr, Token};

/// A format string and its arguments, among them those that the string names by itself.
pub struct Message {
    pub format: LitStr,
    pub arguments: Vec<(Option<Ident>, Expr)>,
    /// Whether the call has no message at all, which differs from an empty one.
    pub is_absent: bool,
}

impl Message {
    pub fn text(text: &str, span: Span) -> Self {
        let escaped = text.replace('{', "{{").replace('}', "}}");
        Self { format: LitStr::new(&escaped, span), arguments: Vec::new(), is_absent: false }
    }

    pub fn surround(&mut self, before: &str, after: &str) {
        let format = format!("{before}{}{after}", self.format.value());
        (self.format, self.is_absent) = (LitStr::new(&format, self.format.span()), false);
    }

    /// The names in `{name}`, `{:name$}` and `{:.name$}`.
    fn names(&self) -> Vec<String> {
        let format = self.format.value().replace("{{", "");
        let mut names = Vec::new();
        for placeholder in format.split('{').skip(1).filter_map(|rest| rest.split_once('}')) {
            let (name, spec) = placeholder.0.split_once(':').unwrap_or((placeholder.0, ""));
            names.push(name.trim().to_owned());
            for count in spec.split_inclusive('$').filter_map(|part| part.strip_suffix('$')) {
                let word = count.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
                names.extend(word.map(|word| word.trim_start_matches('0').to_owned()));
            }
        }
        names
    }
}

/// The variable in `{name}`, where a keyword goes without its `r#`. None for a position.
fn variable(name: &str, span: Span) -> Option<Ident> {
    // `parse_str` passes over a comment and takes an `r#`, on which `Ident::new` would panic.
    Ident::parse_any.parse_str(name).ok().filter(|word| word.unraw() == name)?;
    match name {
        "_" | "Self" | "super" | "crate" => None,
        _ if name == "self" || syn::parse_str::<Ident>(name).is_ok() => {
            Some(Ident::new(name, span))
        }
        _ => Some(Ident::new_raw(name, span)),
    }
}

impl Parse for Message {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        if input.is_empty() {
            return Ok(Self { is_absent: true, ..Self::text("", input.span()) });
        }
        let format: LitStr = input.parse().map_err(|error| {
            syn::Error::new(
                error.span(),
                "a message in device code starts with a string literal, such as \"{}\"",
            )
        })?;
        let mut message = Self { format, arguments: Vec::new(), is_absent: false };
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let mut name = None;
            if input.peek(Ident::peek_any) && input.peek2(Token![=]) && !input.peek2(Token![==]) {
                name = Some(Ident::parse_any(input)?);
                input.parse::<Token![=]>()?;
            }
            message.arguments.push((name, input.parse()?));
        }
        for name in message.names() {
            let given = |(given, _): &(Option<Ident>, Expr)| {
                given.as_ref().is_some_and(|given| given.unraw() == name)
            };
            if let Some(ident) = variable(&name, message.format.span())
                && !message.arguments.iter().any(given)
            {
                message.arguments.push((Some(ident.clone()), syn::parse_quote!(#ident)));
            }
        }
        Ok(message)
    }
}

impl ToTokens for Message {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.format.to_tokens(tokens);
        for (name, value) in &self.arguments {
            let name = name.iter();
            tokens.extend(quote!(, #(#name =)* #value));
        }
    }
}
