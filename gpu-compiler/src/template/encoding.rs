//! The byte encoding in which a template travels from the macro to the running program.
//!
//! One byte string costs rustc far less than the same tree as a constant expression.

/// A type with a byte encoding. Both ends are the same version of this crate.
pub trait Encode: Sized {
    fn encode(&self, output: &mut Vec<u8>);

    /// Removes one value from the front of `input`; `None` if the bytes are malformed.
    fn decode(input: &mut &[u8]) -> Option<Self>;
}

/// Seven bits in each byte, the lowest first.
impl Encode for usize {
    fn encode(&self, output: &mut Vec<u8>) {
        let mut remainder = *self;
        while remainder >= 0x80 {
            output.push(remainder as u8 | 0x80);
            remainder >>= 7;
        }
        output.push(remainder as u8);
    }

    fn decode(input: &mut &[u8]) -> Option<Self> {
        let mut value = 0;
        for shift in (0..usize::BITS).step_by(7) {
            let byte = *input.split_off_first()?;
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}

impl Encode for bool {
    fn encode(&self, output: &mut Vec<u8>) {
        output.push(u8::from(*self));
    }

    fn decode(input: &mut &[u8]) -> Option<Self> {
        Some(*input.split_off_first()? != 0)
    }
}

impl Encode for String {
    fn encode(&self, output: &mut Vec<u8>) {
        self.len().encode(output);
        output.extend(self.bytes());
    }

    fn decode(input: &mut &[u8]) -> Option<Self> {
        let length = usize::decode(input)?;
        Some(str::from_utf8(input.split_off(..length)?).ok()?.to_owned())
    }
}

impl<T: Encode> Encode for Box<T> {
    fn encode(&self, output: &mut Vec<u8>) {
        (**self).encode(output);
    }

    fn decode(input: &mut &[u8]) -> Option<Self> {
        T::decode(input).map(Self::new)
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, output: &mut Vec<u8>) {
        self.is_some().encode(output);
        if let Some(value) = self {
            value.encode(output);
        }
    }

    fn decode(input: &mut &[u8]) -> Option<Self> {
        Some(if bool::decode(input)? { Some(T::decode(input)?) } else { None })
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, output: &mut Vec<u8>) {
        self.len().encode(output);
        for item in self {
            item.encode(output);
        }
    }

    fn decode(input: &mut &[u8]) -> Option<Self> {
        let mut items = Self::new();
        for _ in 0..usize::decode(input)? {
            items.push(T::decode(input)?);
        }
        Some(items)
    }
}

/// Defines structs and enums with named fields, and implements [`Encode`] for them.
macro_rules! encodable {
    ($($(#[$attribute:meta])* pub $keyword:ident $name:ident $body:tt)*) => {$(
        $(#[$attribute])*
        pub $keyword $name $body

        encodable!(@$keyword $name $body);
    )*};
    (@struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $ty:ty),* $(,)? }) => {
        impl $crate::template::Encode for $name {
            fn encode(&self, output: &mut Vec<u8>) {
                $(self.$field.encode(output);)*
            }

            fn decode(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: <$ty>::decode(input)?),* })
            }
        }
    };
    (@enum $name:ident {
        $($(#[$doc:meta])* $variant:ident $({ $($field:ident: $ty:ty),* $(,)? })?),* $(,)?
    }) => {
        const _: () = {
            enum Tag {
                $($variant),*
            }

            impl $crate::template::Encode for $name {
                fn encode(&self, output: &mut Vec<u8>) {
                    match self {$(
                        Self::$variant $({ $($field),* })? => {
                            output.push(Tag::$variant as u8);
                            $($($field.encode(output);)*)?
                        }
                    )*}
                }

                fn decode(input: &mut &[u8]) -> Option<Self> {
                    // With a function for each variant, the recursion takes little stack.
                    let decoders: &[fn(&mut &[u8]) -> Option<Self>] = &[$(
                        |_input| Some($name::$variant $({ $($field: <$ty>::decode(_input)?),* })?)
                    ),*];
                    decoders.get(usize::from(*input.split_off_first()?))?(input)
                }
            }
        };
    };
}
pub(crate) use encodable;
