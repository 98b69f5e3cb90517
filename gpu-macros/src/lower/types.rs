//! Rejects the types that are plainly not for the device, where they are written. rustc rejects
//! the rest, through the `DeviceType` bound.

use crate::errors::Errors;
use syn::Type;
use syn::visit::{self, Visit};

pub fn check_types(signature: &syn::Signature, errors: &mut Errors) {
    Checker(errors).visit_signature(signature);
}

pub(super) struct Checker<'a>(pub &'a mut Errors);

pub(super) const HEAP: &str =
    "device code has no heap; use an array, or a buffer that the host makes";
pub(super) const WIDE: &str = "the device has no 128-bit integers; use a pair of `u64`";

impl Visit<'_> for Checker<'_> {
    fn visit_type(&mut self, ty: &Type) {
        let message = match ty {
            Type::TraitObject(_) => "device code has no `dyn`; use a type parameter or an enum",
            Type::Ptr(_) => "device code has no raw pointers; use a reference, a slice or `Cells`",
            Type::FnPtr(_) => "device code has no function pointers; take `impl Fn(..)`",
            Type::Path(named) => match crate::syntax::last_name(&named.path).as_str() {
                "i128" | "u128" => WIDE,
                "Vec" | "String" | "Rc" | "Arc" | "HashMap" => HEAP,
                _ => return visit::visit_type(self, ty),
            },
            _ => return visit::visit_type(self, ty),
        };
        self.0.add(ty, message);
    }

    // The host evaluates array lengths and constants.
    fn visit_expr(&mut self, _: &syn::Expr) {}
}
