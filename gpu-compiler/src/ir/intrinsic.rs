//! What a function declares about itself with `#[unsafe(intrinsic(..))]`.

use crate::template::encodable;

encodable! {
    /// A group of threads. For a value, the widest group whose threads all agree on it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub enum Scope {
        #[default]
        Grid,
        Block,
        Warp,
        Thread,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Intrinsic {
        /// Whether its CUDA text writes nothing, and reads only its arguments.
        pub is_pure: bool,
        /// Whether all threads of the group that it takes must call it together.
        pub is_collective: bool,
        /// The uniformity of its result; `None` to analyze its Rust body.
        pub result: Option<ResultRule>,
        /// The group that enters as one, if it runs a closure as a critical section.
        pub section: Option<Scope>,
        /// The IR that replaces each call.
        pub builtin: Option<Builtin>,
    }

    /// How the uniformity of a result follows from the arguments, of which `self` is the first.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum ResultRule {
        /// Uniform in `scope`, whatever the arguments are.
        Fixed { scope: Scope },
        /// Computed from the arguments, and from state that is uniform in `scope`.
        Computed { scope: Scope },
        /// The second argument, on which the threads of `scope` then agree.
        Agreed { scope: Scope },
        /// The second argument of the lane that the third names.
        Shuffled,
        /// The element of the first argument that the second names.
        Element,
        ThreadIndex,
        BlockIndex,
        BlockShape,
        GridShape,
        /// The start, the end and the step of a grid-stride loop.
        GridStride,
        BlockRank,
        BlockSize,
        /// In the macro: an unknown callee, which may overwrite what it borrows.
        AssumedUnknown,
        /// In the macro: at least as divergent as any argument as a whole.
        AssumedComputed,
        /// In the macro: the length of the first argument.
        AssumedLength,
        /// In the macro: an iterator over the first argument, whose length the second can change.
        AssumedIterator,
        /// In the macro: an iterator with the length of the first argument, and unknown items.
        AssumedAdapter,
        /// In the macro: an iterator whose length differs between threads.
        AssumedGridStride,
        /// In the macro: the next item of the first argument.
        AssumedNext,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Builtin {
        /// `(&[T]) -> usize`.
        Length,
        /// `(A) -> B`: `as` between numbers, and else a change of the Rust type alone.
        Convert,
        /// `(&T) -> T`, where `clone` is derived.
        Clone,
        /// `(&[T], index) -> &T`, with no bounds check.
        Element,
        /// `(&[T], start, end) -> &[T]`, with no bounds check.
        Subslice,
        /// `() -> bool`: whether the calling crate is built with `overflow-checks`.
        ChecksOverflow,
        WrappingAdd,
        WrappingSub,
        WrappingMul,
    }
}

impl Intrinsic {
    /// What holds for CUDA text that declares nothing.
    pub const UNDECLARED: Self = Self {
        is_pure: false,
        is_collective: true,
        result: Some(ResultRule::Computed { scope: Scope::Thread }),
        section: None,
        builtin: None,
    };
}
