//! Which operators the device has for which types.

use super::{Callee, Definition, Described, Placeholder, Placeholders, Slot};
use half::{bf16, f16};

/// The device's counterpart of the standard trait `Op`, with `Other` as that trait's parameter.
#[diagnostic::on_unimplemented(
    message = "the device has no such operator for `{Self}`",
    label = "used in device code here",
    note = "mark the operator's impl #[device], or put #[device] above `#[derive(PartialEq, PartialOrd)]`"
)]
pub trait DeviceOp<Op, Other: ?Sized> {
    fn describe_operator() -> Placeholder;
}

/// Types that stand for the standard traits of the same names.
pub mod op {
    pub trait Arithmetic {}

    macro_rules! arithmetic {
        ($($name:ident)*) => {$(
            pub struct $name;
            impl Arithmetic for $name {}
        )*};
    }

    arithmetic!(Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not);
    arithmetic!(AddAssign SubAssign MulAssign DivAssign RemAssign);
    arithmetic!(BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign);
    pub struct PartialEq;
    pub struct PartialOrd;
    pub struct From;
}

pub fn push_operator<Op, L: DeviceOp<Op, R> + ?Sized, R: ?Sized>(
    placeholders: &mut Placeholders,
    _: Slot<L>,
    _: Slot<R>,
) {
    placeholders.push(L::describe_operator());
}

/// The placeholder for a user's impl of an operator, whose method takes `P`.
pub fn overloaded<P, D: Fn(Slot<P>) -> Definition + Copy>(_: D) -> Placeholder {
    Described::<P, D>::describe("")
}

/// A primitive, or a reference to one.
pub trait Operand {}

/// A type for which rustc's compound assignment evaluates its right side first.
pub trait Primitive {}

macro_rules! builtin {
    ($($ty:ty)*) => {$(
        impl Operand for $ty {}
        impl Operand for &$ty {}

        #[diagnostic::do_not_recommend]
        impl<Op, R: Operand> DeviceOp<Op, R> for $ty {
            fn describe_operator() -> Placeholder {
                Placeholder::Builtin
            }
        }

        #[diagnostic::do_not_recommend]
        impl<Op: op::Arithmetic, R: Operand> DeviceOp<Op, R> for &$ty {
            fn describe_operator() -> Placeholder {
                Placeholder::Builtin
            }
        }
    )*};
}

builtin!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64 f16 bf16);

macro_rules! primitive {
    ($($ty:ty)*) => {$(impl Primitive for $ty {})*};
}

primitive!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);

macro_rules! through_references {
    ($($op:ident: $left:ty, $right:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<L: DeviceOp<op::$op, R> + ?Sized, R: ?Sized> DeviceOp<op::$op, $right> for $left {
            fn describe_operator() -> Placeholder {
                L::describe_operator()
            }
        }
    )*};
}

through_references! {
    PartialEq: &L, &R;
    PartialEq: &mut L, &mut R;
    PartialOrd: &L, &R;
    PartialOrd: &mut L, &mut R;
}

/// The two sides of a compound assignment. `(&operands).describe_operands()` finds the inherent
/// method only if the function knows both as primitives, which is how rustc decides too.
pub struct Operands<L, R>(pub Slot<L>, pub Slot<R>);

impl<L: Primitive, R: Primitive> Operands<L, R> {
    pub fn describe_operands(&self) -> Placeholder {
        Placeholder::Builtin
    }
}

pub trait OverloadedOperands {
    fn describe_operands(&self) -> Placeholder {
        Placeholder::Text(String::new())
    }
}

impl<L, R> OverloadedOperands for &Operands<L, R> {}
