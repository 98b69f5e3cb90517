//! The types that are built into Rust, as device types.

use super::{DeviceType, Element, RecordBuilder, Shape, Value, Words, create_field};
use gpu_compiler::ir::{Class, Scalar};
use half::{bf16, f16};
use std::marker::PhantomData;

macro_rules! scalars {
    ($class:ident, $pack:expr, $unpack:expr, $($ty:ident)*) => {$(
        impl DeviceType for $ty {
            type Referent = Self;
            const CAN_UNPACK: bool = true;
            const WORDS: usize = 1;
            const HAS_BOOL: bool = matches!(Class::$class, Class::Bool);

            fn shape() -> Shape {
                Shape::Scalar(Scalar { name: stringify!($ty), size: size_of::<Self>(), class: Class::$class })
            }

            #[inline]
            fn pack(&self, words: &mut Vec<u64>) {
                let pack: fn(Self) -> u64 = $pack;
                words.push(pack(*self));
            }

            fn unpack(words: &mut Words<'_>) -> Self {
                let unpack: fn(u64) -> Self = $unpack;
                unpack(words.read_word())
            }
        }

        impl Value for $ty {}
    )*};
}

scalars!(Signed, |x| x as u64, |word| word as _, i8 i16 i32 i64 isize);
scalars!(Unsigned, |x| x as _, |word| word as _, u8 u16 u32 u64 usize);
scalars!(Float, |x| x.to_bits() as _, |word| Self::from_bits(word as _), f32 f64);
scalars!(Half, |x| x.to_bits().into(), |word| Self::from_bits(word as _), f16 bf16);
scalars!(Bool, u64::from, |word| word != 0, bool);

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        // SAFETY: any bits are a number.
        unsafe impl Element for $ty {}
    )*};
}

numbers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64 f16 bf16);

// SAFETY: `repair` leaves 0 or 1.
unsafe impl Element for bool {
    #[inline]
    unsafe fn repair(this: *mut Self) {
        // SAFETY: the caller lends one byte, which is read as a `u8`.
        unsafe { this.write(this.cast::<u8>().read() != 0) }
    }
}

impl<T: DeviceType + ?Sized> DeviceType for &T {
    type Referent = T::Referent;

    fn shape() -> Shape {
        Shape::Reference { target: T::device_type(), is_mutable: false }
    }

    fn pack_constant(&self, words: &mut Vec<u64>) {
        T::pack(self, words);
    }
}

impl<T: DeviceType + ?Sized> DeviceType for &mut T {
    type Referent = T::Referent;

    fn shape() -> Shape {
        Shape::Reference { target: T::device_type(), is_mutable: true }
    }
}

impl<T: DeviceType> DeviceType for [T] {
    type Referent = PhantomData<Self>;

    fn shape() -> Shape {
        Shape::Slice(T::device_type())
    }

    fn pack(&self, words: &mut Vec<u64>) {
        words.push(self.len() as u64);
        self.iter().for_each(|element| element.pack(words));
    }
}

impl<T: DeviceType, const N: usize> DeviceType for [T; N] {
    type Referent = Self;
    const CAN_UNPACK: bool = T::CAN_UNPACK;
    const WORDS: usize = T::WORDS * N;
    const HAS_BOOL: bool = T::HAS_BOOL;

    fn shape() -> Shape {
        Shape::Array(T::device_type(), N)
    }

    fn pack(&self, words: &mut Vec<u64>) {
        self.iter().for_each(|element| element.pack(words));
    }

    fn unpack(words: &mut Words<'_>) -> Self {
        std::array::from_fn(|_| T::unpack(words))
    }
}

impl<T: Value, const N: usize> Value for [T; N] {}

// SAFETY: an array is its elements, and each is repaired.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    #[inline]
    unsafe fn repair(this: *mut Self) {
        // SAFETY: each index is inside the array that the caller lends.
        (0..N).for_each(|index| unsafe { T::repair(this.cast::<T>().add(index)) });
    }
}

impl DeviceType for () {
    type Referent = Self;
    const CAN_UNPACK: bool = true;

    fn shape() -> Shape {
        Shape::Unit
    }

    fn unpack(_: &mut Words<'_>) {}
}

impl Value for () {}

impl<T: ?Sized> DeviceType for PhantomData<T> {
    type Referent = Self;
    const CAN_UNPACK: bool = true;

    fn shape() -> Shape {
        Shape::Unit
    }

    fn unpack(_: &mut Words<'_>) -> Self {
        Self
    }
}

impl<T: ?Sized + Send + Sync + 'static> Value for PhantomData<T> {}

macro_rules! tuples {
    ($($done:ident $index:tt)*;) => {};
    ($($done:ident $index:tt)*; $next:ident $at:tt $($rest:tt)*) => {
        tuples!(@one $($done $index)* $next $at);
        tuples!($($done $index)* $next $at; $($rest)*);
    };
    (@one $($part:ident $at:tt)*) => {
        impl<$($part: DeviceType),*> DeviceType for ($($part,)*) {
            type Referent = Self;
            const CAN_UNPACK: bool = $($part::CAN_UNPACK)&&*;
            const WORDS: usize = 0 $(+ $part::WORDS)*;
            const HAS_BOOL: bool = $($part::HAS_BOOL)||*;

            fn shape() -> Shape {
                let fields = vec![$(create_field::<$part>(stringify!($at), std::mem::offset_of!(Self, $at))),*];
                RecordBuilder::new::<Self>("Tuple", vec![$($part::device_type()),*]).with_fields(fields)
            }

            fn pack(&self, words: &mut Vec<u64>) {
                $(self.$at.pack(words);)*
            }

            fn unpack(words: &mut Words<'_>) -> Self {
                ($($part::unpack(words),)*)
            }
        }

        impl<$($part: Value),*> Value for ($($part,)*) {}

        // SAFETY: a tuple is its parts and padding, and each part is repaired.
        unsafe impl<$($part: Element),*> Element for ($($part,)*) {
            #[inline]
            unsafe fn repair(this: *mut Self) {
                // SAFETY: each part is inside the tuple that the caller lends.
                unsafe { $($part::repair(&raw mut (*this).$at);)* }
            }
        }
    };
}

tuples!(; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
