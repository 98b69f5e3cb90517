//! Device methods that share a name with another method, where rustc resolves to the device one.

use gpu_compare::subject;
use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pair(u32, u32);

#[device]
impl Pair {
    fn max(&self, other: &Self) -> u32 {
        self.0.max(other.1)
    }

    fn min(self, other: Self) -> u32 {
        self.0.min(other.1)
    }

    fn eq(&self, other: &Self) -> bool {
        self.0 == other.1
    }

    fn add(&self, other: Self) -> Self {
        Self(self.0 + other.1, 0)
    }

    fn neg(self) -> u32 {
        self.1
    }

    fn add_assign(&mut self, other: u32) {
        self.1 += other;
    }
}

#[device]
impl std::ops::Add for Pair {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

#[device]
impl std::ops::Neg for Pair {
    type Output = u32;

    fn neg(self) -> u32 {
        self.0
    }
}

#[test]
fn inherent_methods_precede_the_prelude_traits() {
    subject!(|x: u32| -> (u32, u32, u32, bool) {
        let (left, right) = (Pair(x, 9), Pair(2, 1));
        ((&left).max(&right), Pair::max(&left, &right), left.min(right), left.eq(&right))
    })
    .agrees_on(0..4);
}

#[test]
fn an_operator_that_is_not_in_scope_shadows_nothing() {
    subject!(|x: u32| -> [u32; 3] {
        let (mut left, right) = (Pair(x, 9), Pair(2, 1));
        left.add_assign(3);
        [left.add(right).0, left.add(right.add(left)).0, (left + right).1]
    })
    .assert_returns([(4, [5, 4, 13])]);
}

#[test]
fn an_inherent_method_precedes_an_operator_in_scope() {
    #[allow(unused_imports)]
    use std::ops::{Add, Neg};
    subject!(|x: u32| -> [u32; 3] {
        let pair = Pair(x, 9);
        [(&pair).add(pair).0, pair.neg(), -pair]
    })
    .assert_returns([(4, [13, 9, 4])]);
}

#[test]
fn a_standard_method_shadows_nothing_in_generic_code_or_on_other_types() {
    #[device]
    trait Step: Sized {
        fn next_up(self) -> Self;

        fn is_sorted(&self) -> bool {
            false
        }
    }

    #[device]
    impl Step for f32 {
        fn next_up(self) -> Self {
            self + 1.0
        }
    }

    #[device]
    impl Step for [u32; 2] {
        fn next_up(self) -> Self {
            [self[0] + 1, self[1]]
        }
    }

    #[device]
    fn advance<T: Step>(value: T) -> T {
        value.next_up()
    }
    subject!(|x: u32| -> (f32, f32, [u32; 2], bool) {
        (advance(x as f32), Step::next_up(x as f32), [x, 9].next_up(), [x, 9].is_sorted())
    })
    .assert_returns([(4, (5.0, 5.0, [5, 9], false))]);
}

#[test]
fn a_device_trait_may_take_the_receiver_with_fewer_borrows() {
    #[device]
    #[derive(Clone, Copy)]
    struct Counter(u32);

    #[device]
    trait Count: Copy {
        fn get_count(self) -> u32 {
            1
        }

        fn increment(&self) -> u32 {
            2
        }
    }

    #[device]
    impl Count for Counter {}

    #[device]
    impl Counter {
        fn get_count(&self) -> u32 {
            self.0
        }

        fn increment(&mut self) -> u32 {
            self.0 += 1;
            self.0
        }
    }
    subject!(|x: u32| -> [u32; 4] {
        let mut counter = Counter(x);
        let counts = (counter.get_count(), (&counter).get_count());
        [counts.0, counts.1, counter.increment(), (&mut counter).increment()]
    })
    .assert_returns([(4, [1, 4, 2, 5])]);
}

#[test]
fn standard_methods_precede_a_device_trait() {
    #[device]
    trait Extension {
        fn sqrt(&self) -> f32 {
            -1.0
        }

        fn total_cmp(&self, _: &f32) -> std::cmp::Ordering {
            std::cmp::Ordering::Less
        }
    }

    #[device]
    impl Extension for f32 {}

    subject!(|x: f32| -> (f32, f32, bool, bool) {
        (x.sqrt(), (&x).sqrt(), x.total_cmp(&1.0).is_lt(), (&x).total_cmp(&1.0).is_lt())
    })
    .assert_returns([(4.0, (2.0, -1.0, false, false))]);
    subject!(|x: f32| -> bool { Extension::total_cmp(&x, &1.0).is_lt() })
        .assert_returns([(4.0, true)]);
}

#[test]
fn integers_compare_through_references() {
    subject!(|x: u32| -> u32 { *[3, x, 1].iter().max_by(|a, b| a.cmp(b)).unwrap() })
        .agrees_on(0..6);
}

#[test]
fn a_device_trait_may_be_implemented_for_a_type_and_its_references() {
    #[device]
    trait Depth {
        fn get_depth(self) -> u32;
    }

    #[device]
    impl Depth for Pair {
        fn get_depth(self) -> u32 {
            0
        }
    }

    #[device]
    impl<'a> Depth for &'a Pair {
        fn get_depth(self) -> u32 {
            1
        }
    }

    #[device]
    impl Depth for &[u32] {
        fn get_depth(self) -> u32 {
            2
        }
    }
    subject!(|x: u32| -> [u32; 3] {
        [Pair(x, x).get_depth(), (&Pair(x, x)).get_depth(), [x].as_slice().get_depth()]
    })
    .assert_returns([(4, [0, 1, 2])]);
}

#[test]
fn inherent_methods_of_a_referent_precede_a_trait_of_the_reference() {
    #[device]
    trait Presence: Sized {
        fn is_some(self) -> bool {
            false
        }

        fn is_err(self) -> bool {
            true
        }
    }

    #[device]
    impl<T> Presence for &T {}

    subject!(|x: u32| -> [bool; 4] {
        [(&Some(x)).is_some(), (&Ok::<u32, u32>(x)).is_err(), (&x).is_some(), (&x).is_err()]
    })
    .assert_returns([(4, [true, false, false, true])]);
}
