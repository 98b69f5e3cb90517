//! Methods whose names collide with each other and with the standard library's. Each hashes its
//! receiver with its own tag, so the result identifies the method that a call resolved to.

#![allow(clippy::wrong_self_convention, reason = "the receivers decide the resolution")]

pub use by_mutable::ByMutable;
pub use by_reference::ByReference;
pub use by_value::ByValue;

use gpu_compare::{Digest, mix};
use gpu_runtime::device;

mod by_value {
    use super::{Digest, device, mix};

    #[device]
    pub trait ByValue: Digest {
        fn rank(self) -> u64 {
            mix(1, self.digest())
        }

        fn count_ones(self) -> u64 {
            mix(2, self.digest())
        }

        fn len(self) -> u64 {
            mix(3, self.digest())
        }

        fn is_some(self) -> u64 {
            mix(4, self.digest())
        }

        fn floor(self) -> u64 {
            mix(5, self.digest())
        }
    }

    #[device]
    impl<T: Digest> ByValue for T {}
}

mod by_reference {
    use super::{Digest, device, mix};

    #[device]
    pub trait ByReference: Digest {
        fn rank(&self) -> u64 {
            mix(6, self.digest())
        }

        fn count_ones(&self) -> u64 {
            mix(7, self.digest())
        }

        fn wrapping_add(&self, other: Self) -> u64 {
            mix(8, mix(self.digest(), other.digest()))
        }

        fn min(&self, other: Self) -> u64 {
            mix(9, mix(self.digest(), other.digest()))
        }

        fn abs(&self) -> u64 {
            mix(10, self.digest())
        }

        fn is_empty(&self) -> u64 {
            mix(11, self.digest())
        }

        fn is_none(&self) -> u64 {
            mix(12, self.digest())
        }

        fn take(&self) -> u64 {
            mix(13, self.digest())
        }

        fn map(&self, function: impl Fn(u64) -> u64) -> u64 {
            mix(14, function(self.digest()))
        }
    }

    #[device]
    impl<T: Digest> ByReference for T {}
}

mod by_mutable {
    use super::{Digest, device, mix};

    #[device]
    pub trait ByMutable: Digest {
        fn rank(&mut self) -> u64 {
            mix(15, self.digest())
        }

        fn swap_bytes(&mut self) -> u64 {
            mix(16, self.digest())
        }

        fn is_nan(&mut self) -> u64 {
            mix(17, self.digest())
        }

        fn reverse(&mut self) -> u64 {
            mix(18, self.digest())
        }
    }

    #[device]
    impl<T: Digest> ByMutable for T {}
}

#[device]
#[derive(Clone, Copy)]
pub struct Meter(pub u64);

#[device]
impl Digest for Meter {
    fn digest(self) -> u64 {
        self.0
    }
}

#[device]
impl Meter {
    pub fn min(self, other: Self) -> u64 {
        mix(19, mix(self.digest(), other.digest()))
    }

    pub fn abs(self) -> u64 {
        mix(20, self.digest())
    }

    pub fn count(self) -> u64 {
        mix(21, self.digest())
    }

    pub fn pow(self, argument: u32) -> u64 {
        mix(22, mix(self.digest(), argument.into()))
    }

    pub fn unwrap_or(self, argument: u32) -> u64 {
        mix(23, mix(self.digest(), argument.into()))
    }

    pub fn map(self, function: impl Fn(u64) -> u64) -> u64 {
        mix(24, function(self.digest()))
    }

    pub fn rank(&self) -> u64 {
        mix(25, self.digest())
    }

    pub fn len(&self) -> u64 {
        mix(26, self.digest())
    }

    pub fn next(&mut self) -> u64 {
        self.0 = mix(27, self.0);
        self.0
    }
}
