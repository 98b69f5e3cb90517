//! Structs and enums: their shape for the compiler, and their values as flat lists of words.

use crate::errors::Errors;
use crate::hygiene::private;
use crate::syntax::{self, mentions, name};
use crate::{bounds, companion, runtime};
use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Type, parse_quote};

/// A struct, or one variant of an enum.
pub struct Case<'a> {
    pub path: TokenStream,
    fields: &'a Fields,
}

impl Case<'_> {
    pub fn names(&self, prefix: &str) -> Vec<Ident> {
        (0..self.fields.len()).map(|position| private(&format!("{prefix}_{position}"))).collect()
    }

    /// A pattern that binds the fields to `names`.
    pub fn pattern(&self, prefix: &str) -> TokenStream {
        let (path, members, names) = (&self.path, self.fields.members(), self.names(prefix));
        quote!(#path { #(#members: #names),* })
    }

    fn words(&self) -> TokenStream {
        let (runtime, types) = (runtime::path(), self.fields.iter().map(|field| &field.ty));
        quote!((0 #(+ <#types as #runtime::DeviceType>::WORDS)*))
    }

    fn shape(&self, is_struct: bool) -> TokenStream {
        let field = |(field, member): (&syn::Field, syn::Member)| {
            let (runtime, ty) = (runtime::path_at(field.ty.span()), &field.ty);
            let offset =
                if is_struct { quote!(::core::mem::offset_of!(Self, #member)) } else { quote!(0) };
            let name = field.ident.as_ref().map_or_else(|| quote!(#member).to_string(), name);
            quote_spanned!(ty.span()=> #runtime::create_field::<#ty>(#name, #offset))
        };
        let fields = self.fields.iter().zip(self.fields.members()).map(field);
        quote!(::std::vec![#(#fields),*])
    }

    fn unpack(&self) -> TokenStream {
        let (runtime, path, members) = (runtime::path(), &self.path, self.fields.members());
        quote!(#path { #(#members: #runtime::DeviceType::unpack(words)),* })
    }
}

pub fn expand(item: &DeriveInput, is_standard: bool, errors: &mut Errors) -> TokenStream {
    let (runtime, ident) = (runtime::path(), &item.ident);
    if let Some(packed) =
        item.attrs.iter().find(|a| a.path().is_ident("repr") && mentions(a, "packed"))
    {
        errors.add(packed, "the device cannot read unaligned fields; remove `packed`");
        return quote!(#item);
    }
    let cases: Vec<_> = match &item.data {
        Data::Struct(data) => vec![Case { path: quote!(Self), fields: &data.fields }],
        Data::Enum(data) => {
            let variants = data.variants.iter().map(|variant| (&variant.ident, &variant.fields));
            variants.map(|(name, fields)| Case { path: quote!(Self::#name), fields }).collect()
        }
        Data::Union(_) => Vec::new(),
    };
    if cases.is_empty() {
        errors.add(ident, "a device enum needs a variant; for a marker, use a unit struct");
        return quote!(#item);
    }
    // rustc casts such an enum to its discriminants, and the tags here would be its positions.
    let is_empty = cases.iter().all(|case| case.fields.is_empty());
    if let Some(first) = discriminant(item).filter(|_| is_empty && !is_fieldless(&cases)) {
        errors.add(first, "beside a discriminant, write each empty variant without `()` or `{}`");
    }
    let types: Vec<&Type> =
        cases.iter().flat_map(|case| case.fields).map(|field| &field.ty).collect();
    let members = match &item.data {
        Data::Enum(data) => enumeration(item, data, &cases),
        _ => structure(item, &cases[0]),
    };
    let generics = bounds::on_device(&item.generics);
    let (parameters, arguments, clause) = generics.split_for_impl();
    let (plain_parameters, _, plain_clause) = item.generics.split_for_impl();
    let hidden = companion::hidden();
    let (markers, comparisons) =
        (markers(item, &types), super::comparisons::expand(item, &cases, errors));
    let forbid = |name: &str| {
        let (forbidden, name) =
            (quote::format_ident!("DeviceTypesCannotImplement{name}"), private(name));
        quote_spanned! {ident.span()=>
            trait #forbidden {}
            impl<T: ::core::ops::#name> #forbidden for T {}
            impl #plain_parameters #forbidden for #ident #arguments #plain_clause {}
        }
    };
    let real = (!is_standard).then_some(item);
    let guards =
        real.map(|item| [forbid("Drop"), forbid("Deref"), super::shadowing::mark_type(item)]);
    let guards = guards.into_iter().flatten();
    let is_lowercase = !syntax::is_capitalized(&name(ident));
    let marker = is_lowercase.then(|| super::create_case_marker(ident, &item.vis));
    let constructors = real.map(|item| create_constructors(item, is_lowercase));
    quote! {
        #real
        #marker
        #hidden
        const _: () = {
            impl #parameters #runtime::DeviceType for #ident #arguments #clause { #members }
            #markers
            #comparisons
            #constructors
            #(#guards)*
        };
    }
}

/// The companions by which a witness finds that a path, which it took for a function, names a
/// variant or a tuple struct.
fn create_constructors(item: &DeriveInput, is_lowercase: bool) -> TokenStream {
    let (runtime, ident) = (runtime::path(), &item.ident);
    let create = |name: Ident, index: usize, fields: &Fields| match fields {
        Fields::Unnamed(_) => {
            let types = fields.iter().map(|field| &field.ty);
            quote!(#[doc(hidden)] pub fn #name(#(_: #types),*) -> (Self, #runtime::Constructor<Self, #index>) { loop {} })
        }
        Fields::Unit if is_lowercase => quote!(#[doc(hidden)] pub const #name: () = ();),
        _ => TokenStream::new(),
    };
    let constructors: TokenStream = match &item.data {
        Data::Enum(data) => {
            let variants = data.variants.iter().enumerate();
            variants
                .map(|(index, own)| create(syntax::companion_name(&own.ident), index, &own.fields))
                .collect()
        }
        Data::Struct(data) if is_lowercase => create(parse_quote!(on_device), 0, &data.fields),
        _ => return TokenStream::new(),
    };
    let (parameters, arguments, clause) = item.generics.split_for_impl();
    quote!(impl #parameters #ident #arguments #clause { #constructors })
}

pub fn derives(item: &DeriveInput, name: &str) -> bool {
    item.attrs.iter().any(|a| a.path().is_ident("derive") && mentions(a, name))
}

/// The members of `DeviceType`, from the expressions that differ between structs and enums.
fn device_type(
    item: &DeriveInput,
    cases: &[Case],
    count: TokenStream,
    shape: TokenStream,
    pack: TokenStream,
    unpack: TokenStream,
) -> TokenStream {
    let (runtime, name) = (runtime::path(), name(&item.ident));
    let arguments = item.generics.type_params().map(|parameter| &parameter.ident);
    let types = cases.iter().flat_map(|case| case.fields).map(|field| &field.ty);
    let derives_clone = derives(item, "Clone");
    // In generic code, rustc would call a type move-only whose bounds do not prove it `Copy`.
    let is_move_only = match item.generics.params.len() > item.generics.lifetimes().count() {
        true => quote!(false),
        false => quote!({ use #runtime::IsNotCopy as _; !#runtime::CopyProbe::<Self>::IS_COPY }),
    };
    quote! {
        type Referent = Self;
        const WORDS: usize = #count;
        const CAN_UNPACK: bool = true #(&& <#types as #runtime::DeviceType>::CAN_UNPACK)*;
        fn shape() -> #runtime::Shape {
            #runtime::RecordBuilder::new::<Self>(#name, ::std::vec![#(#runtime::get_type::<#arguments>()),*])
                .with_traits(#derives_clone, #is_move_only) #shape
        }
        fn pack(&self, words: &mut ::std::vec::Vec<u64>) { #pack }
        fn unpack(words: &mut #runtime::Words<'_>) -> Self { #unpack }
    }
}

fn structure(item: &DeriveInput, case: &Case) -> TokenStream {
    let (runtime, fields, members) = (runtime::path(), case.shape(true), case.fields.members());
    let pack = quote!(#(#runtime::DeviceType::pack(&self.#members, words);)*);
    let common = device_type(
        item,
        std::slice::from_ref(case),
        case.words(),
        quote!(.with_fields(#fields)),
        pack,
        case.unpack(),
    );
    let types = case.fields.iter().map(|field| &field.ty);
    quote!(#common const HAS_BOOL: bool = false #(|| <#types as #runtime::DeviceType>::HAS_BOOL)*;)
}

pub fn is_fieldless(cases: &[Case]) -> bool {
    cases.iter().all(|case| matches!(case.fields, Fields::Unit))
}

/// The first discriminant that an enum states.
pub fn discriminant(item: &DeriveInput) -> Option<&syn::Expr> {
    let Data::Enum(data) = &item.data else { return None };
    data.variants.iter().find_map(|variant| Some(&variant.discriminant.as_ref()?.1))
}

/// An enum's words are its tag and then the fields of every variant, zero for the absent ones.
fn enumeration(item: &DeriveInput, data: &syn::DataEnum, cases: &[Case]) -> TokenStream {
    let runtime = runtime::path();
    let is_fieldless = is_fieldless(cases);
    let tag = |(position, Case { path, .. }): (usize, &Case)| {
        if is_fieldless { quote!((#path as i64)) } else { quote!((#position as i64)) }
    };
    let tags: Vec<_> = cases.iter().enumerate().map(tag).collect();
    let counts: Vec<_> = cases.iter().map(Case::words).collect();
    let (names, fields) = (
        data.variants.iter().map(|variant| name(&variant.ident)),
        cases.iter().map(|case| case.shape(false)),
    );
    let shape = quote!(.with_variants(::std::vec![#((#names, #tags, #fields)),*]));
    let (mut pack, mut unpack) = (TokenStream::new(), TokenStream::new());
    for (position, (case, tag)) in cases.iter().zip(&tags).enumerate() {
        let (pattern, names, value) = (case.pattern("field"), case.names("field"), case.unpack());
        let before = quote!(counts[..#position].iter().sum());
        pack.extend(quote!(#pattern => {
            #runtime::pack_variant(words, #tag, #before);
            #(#runtime::DeviceType::pack(#names, words);)*
        }));
        let test = if position + 1 == cases.len() { quote!(_) } else { quote!(tag if tag == #tag) };
        unpack.extend(quote!(#test => { words.split_off(#before); #value }));
    }
    let counts_array = quote!(let counts: &[usize] = &[#(#counts),*];);
    let pack = quote!(#counts_array let end = words.len() + Self::WORDS; match self { #pack } words.resize(end, 0););
    let unpack = quote!(#counts_array let words = &mut words.split_off(Self::WORDS); match words.read_word() as i64 { #unpack });
    device_type(item, cases, quote!(1 #(+ #counts)*), shape, pack, unpack)
}

/// `Value` and `Element`, where the fields allow. `for<'a>` turns a bound that plainly fails
/// from an error into an impl that does not apply.
fn markers(item: &DeriveInput, types: &[&Type]) -> TokenStream {
    if item.generics.lifetimes().next().is_some() {
        return TokenStream::new();
    }
    let (runtime, ident) = (runtime::path(), &item.ident);
    let header = |marker: TokenStream| {
        let mut generics = bounds::on_device(&item.generics);
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(for<'a> Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
        predicates.extend(
            types
                .iter()
                .map(|ty| -> syn::WherePredicate { parse_quote!(for<'a> #ty: #runtime::#marker) }),
        );
        let (parameters, arguments, clause) = generics.split_for_impl();
        quote!(impl #parameters #runtime::#marker for #ident #arguments #clause)
    };
    let (value, element) = (header(quote!(Value)), header(quote!(Element)));
    let Data::Struct(data) = &item.data else {
        return quote!(#value {});
    };
    let members = data.fields.members();
    quote! {
        #value {}
        // SAFETY: a struct is its fields, and each is repaired.
        unsafe #element {
            #[inline]
            unsafe fn repair(this: *mut Self) {
                // SAFETY: `this` is valid, and no field is packed.
                #(unsafe { #runtime::Element::repair(&raw mut (*this).#members) };)*
            }
        }
    }
}
