//! The library functions whose calls become IR of their own.

use super::builder::Builder;
use super::describe_bug;
use crate::Result;
use crate::ir::{BinaryOperator, Builtin, Expr, Ty};

impl Builder<'_, '_> {
    pub fn expand_builtin(
        &mut self,
        builtin: Builtin,
        arguments: Vec<Expr>,
        result: Ty,
    ) -> Result<Expr> {
        let mut arguments = arguments.into_iter();
        let mut take =
            || arguments.next().ok_or_else(|| describe_bug("a builtin lacks an argument"));
        let is_mutable = self.types().is_mutable_reference(result);
        let operator = match builtin {
            Builtin::WrappingAdd => BinaryOperator::Add,
            Builtin::WrappingSub => BinaryOperator::Sub,
            Builtin::WrappingMul => BinaryOperator::Mul,
            Builtin::ChecksOverflow => return Ok(Expr::bool(self.checks_overflow)),
            Builtin::Length => return Ok(self.get_length(self.dereference(take()?)?)),
            Builtin::Convert => {
                let value = take()?;
                let is_number = self.types().get_scalar(result).is_some();
                return self
                    .cast(if is_number { self.dereference_all(value) } else { value }, result);
            }
            Builtin::Clone => {
                self.check_derived_clone(result)?;
                return self.dereference(take()?);
            }
            Builtin::Element => {
                let element = self.get_element(self.dereference(take()?)?, take()?, None)?;
                return Ok(self.take_address(element, is_mutable));
            }
            Builtin::Subslice => {
                let base = self.dereference(take()?)?;
                let slice = self.get_slice(base, take()?, Some(take()?), false, None);
                return Ok(self.take_address(slice, is_mutable));
            }
        };
        Ok(self.create_binary(operator, take()?, take()?, None))
    }

    fn check_derived_clone(&self, ty: Ty) -> Result<()> {
        let types = self.types();
        let has_custom_clone = |part| types.get_record(part).is_some_and(|r| r.has_custom_clone);
        match types.find_part(ty, &has_custom_clone).and_then(|part| types.get_record(part)) {
            None => Ok(()),
            Some(record) => Err(format!(
                "the device has only a derived `clone`, and sees none for `{}`; \
                 put #[device] above `#[derive(Clone)]`, or copy the value with `*`",
                record.rust_name
            )),
        }
    }
}
