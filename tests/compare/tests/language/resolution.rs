//! What a name, a capture or an attribute means follows from rustc, whatever its spelling.

#![allow(non_snake_case)]

use gpu_compare::subject;
use gpu_runtime::prelude::*;

#[test]
fn a_capitalized_function_is_called() {
    #[device]
    fn FFT2(a: u32, b: u32) -> (u32, u32) {
        (a + b, a ^ b)
    }
    subject!(|x: u32| -> (u32, u32) { FFT2(x, 6) }).assert_returns([(3, (9, 5))]);
}

#[test]
fn an_alias_names_its_own_variant() {
    #[device]
    enum Direction {
        Up,
        Down,
    }
    use Direction::{Down as Up, Up as Down};
    subject!(|x: u32| -> u32 {
        match if x == 0 { Direction::Up } else { Direction::Down } {
            Up => 1,
            Down => 2,
        }
    })
    .assert_returns([(0, 2), (1, 1)]);
}

#[test]
fn cfg_removes_statements() {
    subject!(|x: u32| -> u32 {
        let mut sum = x;
        #[cfg_attr(true, cfg(false))]
        {
            sum += 10;
        }
        #[cfg(true)]
        {
            sum += 100;
        }
        sum
    })
    .assert_returns([(1, 101)]);
}

#[test]
fn a_closure_captures_the_referent_of_a_field() {
    #[device]
    struct Cursor<'a> {
        rest: &'a [u32],
    }
    subject!(|x: u32| -> (u32, u32) {
        let values = [x, 20];
        let mut cursor = Cursor { rest: &values };
        let get_first = || cursor.rest[0];
        cursor.rest = &values[1..];
        (get_first(), cursor.rest[0])
    })
    .assert_returns([(7, (7, 20))]);
}

#[test]
fn cuda_text_keeps_its_precedence() {
    #[device]
    #[unsafe(cuda("$a-$b"))]
    fn subtract(a: u32, b: u32) -> u32 {
        a - b
    }
    subject!(|x: u32| -> u32 { subtract(x, x & 1) * 3 }).assert_returns([(5, 12)]);
}

#[test]
fn adaptors_run_a_closure_as_often_as_the_standard_library() {
    subject!(|count: usize| -> [u32; 3] {
        let (mut a, mut b, mut c) = (0, 0, 0);
        for _ in (0..20u32).map(|_| a += 1).step_by(3).take(count) {}
        for _ in (0..5usize).map(|_| b += 1).zip(0..count) {}
        for _ in (0..5usize)
            .filter(|_| {
                c += 1;
                true
            })
            .zip(0..count)
        {}
        [a, b, c]
    })
    .agrees_on(0..8);
}

#[test]
fn an_iterator_is_a_value() {
    #[device]
    fn skip_two(mut items: std::slice::Iter<'_, u32>) -> (u32, std::slice::Iter<'_, u32>) {
        (items.by_ref().take(2).sum(), items)
    }
    subject!(|x: u32| -> (u32, u32, u32) {
        let values = [x, 2, 3, 4];
        let (front, mut rest) = skip_two(values.iter());
        (front, rest.clone().sum(), *rest.nth_back(1).unwrap())
    })
    .assert_returns([(10, (12, 7, 3))]);
}

#[test]
fn a_closure_has_the_result_type_that_its_use_implies() {
    #[kernel]
    fn call<C: gpu_runtime::Closure<(), u64>>(
        function: gpu_runtime::DeviceFn<(), u64, C>,
        out: &mut Cells<u64>,
    ) {
        out[0] = function.call(());
    }
    let device = crate::device();
    let mut out = device.zeroed(1).unwrap();
    call::launch(&device, Grid::new(1, 1), device_fn!(|| 1 << 40), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [1 << 40]);
}

#[test]
#[allow(non_upper_case_globals)]
fn an_item_of_an_inner_block_shadows_a_variable() {
    #[device]
    fn double(x: u32) -> u32 {
        2 * x
    }
    subject!(|x: u32| -> u32 {
        let limit = x;
        let apply = x + 1;
        let inner = {
            use double as apply;
            const limit: u32 = 100;
            apply(limit)
        };
        inner + limit + apply
    })
    .assert_returns([(1, 203)]);
}
