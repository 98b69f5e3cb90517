//! Where learning types and callees from a second copy of a body could learn the wrong ones.
//! The cases that must not compile are in `tests/compile-errors/tests/ui/language`.

use gpu_compare::subject;
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Kernel};

#[track_caller]
fn assert_rejected(kernel: Kernel, words: &str) {
    match kernel.cuda_source() {
        Err(Error::Unsupported { reason, .. }) => assert!(reason.contains(words), "{reason}"),
        other => panic!("it should be rejected, and gave {other:?}"),
    }
}

#[test]
fn a_literal_keeps_the_hint_of_its_cast() {
    subject!(|zero: u64| -> (u64, i64, i8, f32, u64, u64) {
        let low: i8 = -128;
        let (wide, negative) = (5_000_000_000 as u64, -5_000_000_000 as i64);
        (zero + wide, negative, low, 16_777_217.000_000_001 as f32, !0 as u64, { 6_000_000_000 }
            as u64)
    })
    .agrees_on([0]);
}

#[test]
fn literals_fall_back_to_i32_and_f64() {
    #[device]
    fn size<T>(_: T) -> usize {
        size_of::<T>()
    }
    subject!(|x: f32| -> (usize, usize, bool) { (size(1), size(0.1), 0.1 + 0.2 > x as f64) })
        .assert_returns([(0.25, (4, 8, true))]);
}

#[test]
fn borrows_end_and_coercions_happen_as_in_rust() {
    #[device]
    fn total(values: &[u32]) -> u32 {
        values.iter().sum()
    }

    #[device]
    fn longer<'a>(a: &'a [u32; 2], b: &'a &'a [u32]) -> &'a [u32] {
        if a.len() > b.len() { a } else { b }
    }

    #[device]
    fn inner<'a>(outer: &'a &'a mut u32) -> &'a u32 {
        outer
    }

    subject!(|first: bool| -> [u32; 5] {
        let (mut short, long, mut count) = ([1, 2], [3, 4, 5], 6);
        let chosen: &[u32] = if first { &short } else { &long };
        let sum = total(chosen);
        let part: &mut [u32] = &mut short;
        part[0] = 10;
        let twice = |values: &[u32]| 2 * total(&values);
        let plain: &u32 = &&&7;
        [sum, twice(&short), total(longer(&short, &&long[..1])), *plain, *inner(&&mut count)]
    })
    .assert_returns([(true, [3, 24, 12, 7, 6]), (false, [12, 24, 12, 7, 6])]);
}

#[test]
fn references_coerce_wherever_rust_expects_a_type() {
    #[device]
    fn read(one: &u32, many: &[u32]) -> u32 {
        one + many[0]
    }

    #[device]
    fn call(function: impl Fn(&u32, &[u32]) -> u32, one: &&u32, many: &&[u32]) -> u32 {
        function(one, many)
    }

    subject!(|x: u32| -> [u32; 12] {
        let (once, pair, triple) = (&x, &[x, 2], &[3, 4, x]);
        let (twice, pair_twice, held) = (&once, &&pair[..], (&&7, &&[8, 9][..]));
        let (mut one, mut many, mut all): (&u32, &[u32], [&u32; 2]) = (&0, &[], [&0; 2]);
        one = twice;
        many = pair_twice;
        all[1] = twice;
        let assigned = one + many[1] + all[1];
        (one, many) = (held.0, held.1);
        let ones: [&u32; 3] = [twice, once, &&&1];
        let slices: [&[u32]; 3] = [pair_twice, triple, &&triple[1..]];
        let repeated: [&[u32]; 2] = [pair_twice; 2];
        let closure = |one: &u32, many: &[u32]| one + many[1];
        let (part, rest): (&u32, &[u32]) = (twice, pair_twice);
        let &inner: &u32 = twice;
        [
            assigned,
            one + many[0],
            ones[0] + ones[2],
            slices[0][0] + slices[1][2] + slices[2][0] + repeated[1][1],
            closure(twice, pair_twice),
            call(read, twice, pair_twice),
            read(held.0, held.1),
            read({ twice }, *&pair_twice),
            read(if x > 5 { twice } else { once }, if x > 5 { pair } else { triple }),
            (pair_twice as &[u32])[1] + *(twice as &u32),
            part + rest[1],
            inner,
        ]
    })
    .agrees_on([1, 10]);
}

#[test]
fn a_plain_function_that_shadows_a_device_function_is_rejected() {
    #[device]
    fn scale(x: u32) -> u32 {
        x * 2
    }
    assert_eq!(scale(1), 2);
    {
        fn scale(x: u32) -> u32 {
            x * 3
        }
        assert_rejected(subject!(|x: u32| -> u32 { scale(x) }).kernel, "shadows a device function");
    }
}

#[test]
fn an_operator_writes_through_a_mutable_reference_in_its_operand() {
    #[device]
    struct Holder<T>(T);

    #[device]
    impl std::ops::Add<u32> for Holder<&mut u32> {
        type Output = u32;

        fn add(self, other: u32) -> u32 {
            *self.0 += 10;
            other
        }
    }

    subject!(|x: u32| -> u32 {
        let mut count = x;
        count * 100 + (Holder(&mut count) + x) + count
    })
    .assert_returns([(1, 112)]);
}

#[test]
fn a_plain_function_with_a_standard_name_is_rejected() {
    fn min(a: u32, b: u32) -> u32 {
        a + b
    }
    assert_rejected(subject!(|x: u32| -> u32 { min(x, 1) }).kernel, "not marked #[device]");
}

#[test]
fn a_plain_generic_function_that_shadows_a_device_function_is_rejected() {
    #[device]
    fn pick<T>(a: T, _: impl Copy) -> T {
        a
    }
    subject!(|x: u32| -> u32 { pick(x, 1) }).assert_returns([(5, 5)]);
    {
        fn pick<T: Default>(_: T, _: impl Copy) -> T {
            T::default()
        }
        assert_rejected(
            subject!(|x: u32| -> u32 { pick(x, 1) }).kernel,
            "shadows a device function",
        );
    }
}

#[test]
fn a_marked_method_hides_a_device_traits_on_both_devices() {
    #[device]
    trait Size {
        fn size(&self) -> u32 {
            1
        }

        fn scaled<T>(&self, _: T) -> u32 {
            2
        }
    }

    #[device]
    trait Other {
        fn scaled(self) -> u32
        where
            Self: Sized,
        {
            3
        }
    }

    #[device]
    struct Thing;

    #[device]
    struct Holder<T>(T);

    #[device]
    impl Size for Thing {}

    #[device]
    impl<T> Size for Holder<T> {}

    #[device]
    impl Other for Holder<bool> {}

    #[device]
    impl Thing {
        fn scaled<T>(&self, _: T, by: u32) -> u32 {
            by * 10
        }
    }

    #[device]
    impl<T> Holder<T> {
        fn size(&self, by: u32) -> u32 {
            by * 100
        }
    }
    subject!(|x: u32| -> [u32; 6] {
        let (size, other) = (Size::size(&Holder(x)), Other::scaled(Holder(true)));
        [Thing.size(), Thing.scaled(0, x), Holder(x).size(x), size, other, Holder(x).scaled(x)]
    })
    .assert_returns([(4, [1, 40, 400, 1, 3, 2])]);
}

#[test]
fn only_a_derived_clone_reaches_the_device() {
    #[device]
    #[derive(Clone)]
    struct Derived<T>([Option<T>; 1]);

    #[device]
    #[derive(Copy)]
    struct Counting(u32);

    impl Clone for Counting {
        fn clone(&self) -> Self {
            Self(self.0 + 1)
        }
    }
    subject!(|x: u32| -> u32 { Derived([Some(x)]).clone().0[0].unwrap() }).assert_returns([(3, 3)]);
    let direct = subject!(|x: u32| -> u32 { Counting(x).clone().0 });
    let inside = subject!(|x: u32| -> bool { Derived([Some(Counting(x))]).clone().0[0].is_some() });
    let filling = subject!(|x: u32| -> u32 {
        let mut all = [Counting(0); 2];
        all.fill(Counting(x));
        all[0].0
    });
    for kernel in [direct.kernel, inside.kernel, filling.kernel] {
        assert_rejected(kernel, "only a derived `clone`");
    }
}

#[test]
fn a_default_that_depends_on_its_thread_is_rejected() {
    #[device]
    struct Seed(u32);

    impl Default for Seed {
        fn default() -> Self {
            Self(thread_idx().x)
        }
    }
    assert_rejected(subject!(|x: u32| -> u32 { x + Seed::default().0 }).kernel, "its thread");
}

#[test]
fn a_users_method_wins_over_a_standard_one_of_the_same_name() {
    #[device]
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    struct Odd(u32);

    #[device]
    impl Odd {
        fn min(self, other: Self) -> Self {
            Self(self.0 + other.0)
        }
    }
    subject!(|x: u32| -> u32 { Odd(x).min(Odd(3)).0 }).assert_returns([(1, 4)]);
}

#[test]
fn a_constant_in_a_body_hides_an_outer_one() {
    const LIMIT: u32 = 1;
    subject!(|x: u32| -> [u32; 3] {
        let outer = LIMIT;
        let (early, matched) = {
            let early = LIMIT;
            const LIMIT: u32 = 2;
            (early, matches!(x, LIMIT) as u32)
        };
        [outer, early, matched]
    })
    .assert_returns([(2, [1, 2, 1]), (1, [1, 2, 0])]);
}

#[test]
fn derived_order_follows_the_discriminants() {
    #[device]
    #[derive(Clone, Copy, PartialEq, PartialOrd)]
    enum Level {
        High = 9,
        Low = -2,
    }

    #[device]
    #[derive(PartialEq, PartialOrd)]
    #[repr(u64)]
    enum Wide {
        High = u64::MAX,
        Low = 1,
    }
    subject!(|is_high: bool| -> bool {
        (if is_high { Wide::High } else { Wide::Low }) > Wide::Low
    })
    .assert_returns([(true, true), (false, false)]);
    subject!(|is_high: bool| -> (bool, i32) {
        let level = if is_high { Level::High } else { Level::Low };
        (level > Level::Low, level as i32)
    })
    .assert_returns([(true, (true, 9)), (false, (false, -2))]);
}

#[test]
fn a_field_can_be_a_choice_between_structs() {
    subject!(|a: u8, b: u64| -> bool {
        ([a.checked_add(a)], ((a + 1, b + 1, a + 2), b.checked_div(b))).0[0].is_some()
    })
    .assert_returns([((1, 0), true), ((200, 1), false)]);
}

#[test]
fn long_code_is_not_mistaken_for_deep_code() {
    macro_rules! long {
        (@ $($step:tt)*) => {
            subject!(|x: u32| -> u32 {
                let mut total = [$($step),*][x as usize];
                $(if x == $step { total += 1 })*
                total + match x { $($step => { 1 })* _ => 0 }
            })
        };
        ($($step:tt)*) => { long!(@ $($step $step $step $step $step $step $step $step $step $step)*) };
    }
    #[allow(unreachable_patterns)]
    let subject =
        long!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29);
    subject.assert_returns([(25, 13)]);
}

#[test]
#[allow(non_upper_case_globals)]
fn a_constant_that_is_named_like_a_variant_is_a_constant_in_a_pattern() {
    #[device]
    #[derive(PartialEq)]
    struct Colour(u8);

    #[device]
    struct Unit;

    const Red: Colour = Colour(1);
    const Origin: (u8, u8) = (0, 0);
    const One: u8 = 1;
    subject!(|x: u8| -> [bool; 3] {
        [matches!(Colour(x), Red), matches!((x, x), Origin), matches!(x, One)]
    })
    .assert_returns([(0, [false, true, false]), (1, [true, false, true]), (2, [false; 3])]);
    subject!(|x: u8| -> bool { matches!((Unit, x), (Unit, 1)) })
        .assert_returns([(1, true), (2, false)]);
}

#[test]
fn recursion_through_a_trait_is_rejected_with_the_line_of_each_call() {
    #[device]
    trait Parity {
        fn is_odd(self) -> bool;
    }

    let (in_method, in_function) = (line!() + 4, line!() + 10);
    #[device]
    impl Parity for u32 {
        fn is_odd(self) -> bool {
            self != 0 && is_even(self - 1)
        }
    }

    #[device]
    fn is_even(n: u32) -> bool {
        n == 0 || (n - 1).is_odd()
    }
    let expected = format!(
        "device code cannot recurse, and `is_even` calls `is_odd` calls `is_even`; use a loop\n    \
         called at {0}:{in_method}\n    called at {0}:{in_function}\n",
        file!()
    );
    assert_rejected(subject!(|n: u32| -> bool { is_even(n) }).kernel, &expected);
}
