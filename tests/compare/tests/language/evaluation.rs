//! What runs, how often and in which order.

use gpu_compare::subject;
use gpu_runtime::prelude::*;
use std::ops::AddAssign;

/// Appends a digit to `log`, and gives `value`.
#[device]
fn step<T>(log: &mut u32, digit: u32, value: T) -> T {
    *log = *log * 10 + digit;
    value
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Mixed {
    small: u8,
    large: u64,
    middle: u16,
}

#[test]
fn operands_and_arguments_run_from_left_to_right() {
    #[device]
    fn difference(a: i32, b: i32) -> i32 {
        a - b
    }
    subject!(|start: u32| -> (u32, i32) {
        let (mut log, mut x) = (start, 1);
        difference(step(&mut log, 1, 0), step(&mut log, 2, 0));
        let _ = step(&mut log, 3, 0) < step(&mut log, 4, 0);
        let _ = Mixed { small: step(&mut log, 5, 0), large: step(&mut log, 6, 0), middle: 0 };
        let both = x + {
            x = 10;
            x
        };
        (log, both)
    })
    .assert_returns([(0, (123_456, 11))]);
}

#[test]
fn the_first_field_that_is_written_panics_first() {
    subject!(|at: usize, divisor: u64| -> Mixed {
        let bytes = [1, 2];
        Mixed { small: bytes[at], large: 1 / divisor, middle: 0 }
    })
    .assert_panics([((2, 0), "index out of bounds: the len is 2 but the index is 2")]);
}

#[test]
fn an_assignment_runs_its_value_before_its_place() {
    subject!(|start: u32| -> u32 {
        let (mut log, mut a) = (start, [0.0f32; 2]);
        a[step(&mut log, 2, 0usize)] = step(&mut log, 1, 1.0);
        a[step(&mut log, 4, 1usize)] += step::<f32>(&mut log, 3, 1.0);
        log + (a[0] - a[1]) as u32
    })
    .assert_returns([(0, 1234)]);
}

#[test]
fn generic_compound_assignment_runs_its_place_first() {
    #[device]
    fn add_to<T: Copy + AddAssign>(a: &mut [T], value: T, log: &mut u32) {
        a[step(log, 1, 0usize)] += step(log, 2, value);
    }
    subject!(|x: f32| -> (u32, f32) {
        let (mut log, mut a) = (0, [x]);
        add_to(&mut a, x, &mut log);
        (log, a[0])
    })
    .assert_returns([(1.5, (12, 3.0))]);
}

#[test]
fn each_expression_runs_once() {
    subject!(|start: u32| -> [u32; 2] {
        let (mut log, mut a, mut total) = (0, [0; 2], start);
        total += step(&mut log, 1, 1);
        a[step(&mut log, 2, 1usize)] += 1;
        let copies = [step(&mut log, 3, 2); 4];
        for i in step(&mut log, 4, 0)..step(&mut log, 5, 4usize) {
            total += copies[i];
        }
        total += step(&mut log, 6, 1u32).min(step(&mut log, 7, 2));
        [log, total + a[1]]
    })
    .assert_returns([(0, [1_234_567, 11])]);
}

#[test]
fn a_range_keeps_the_bounds_that_it_started_with() {
    subject!(|count: u32| -> u32 {
        let (mut rounds, mut end) = (0, count);
        for mut i in 0..end {
            (end, i) = (end + 1, i + 5);
            rounds += i / 5;
        }
        for _ in 0..end {
            end -= 1;
            rounds += 10;
        }
        rounds
    })
    .assert_returns([(3, 63)]);
}

#[test]
fn conditions_are_lazy_and_rerun_whole() {
    subject!(|i: usize, a: [u8; 3]| -> (bool, u32) {
        let (mut log, mut left) = (0, 2);
        while step(&mut log, 1, left > 0) && step(&mut log, 2, true) {
            left -= 1;
        }
        (i == 0 || a[i - 1] != 7, log)
    })
    .assert_returns([((0, [7; 3]), (true, 12_121)), ((1, [7; 3]), (false, 12_121))]);
}

#[test]
fn parameters_are_private_copies() {
    #[device]
    fn spoil(mut count: u8, mut array: [u8; 2], mut record: Mixed) -> u8 {
        (count, array[0], record.small) = (count + 1, 9, 9);
        count + array[0] + record.small
    }
    subject!(|count: u8, array: [u8; 2]| -> (u8, u8, [u8; 2], u8) {
        let record = Mixed { small: 1, large: 2, middle: 3 };
        (spoil(count, array, record), count, array, record.small)
    })
    .assert_returns([((1, [2, 3]), (20, 1, [2, 3], 1))]);
}

#[test]
fn an_index_may_read_what_it_indexes() {
    subject!(|a: [usize; 3]| -> [[usize; 3]; 2] {
        let (mut a, mut grid) = (a, [a; 2]);
        a[a.len() - 1] = a[a[0]];
        a[a[0]] += a[2];
        grid[grid[0][0]][grid.len()] = 9;
        [a, grid[1]]
    })
    .assert_returns([([1, 5, 0], [[1, 10, 5], [1, 5, 9]])]);
}

#[test]
fn every_index_and_range_is_checked() {
    let subject = subject!(|which: u8, start: usize, end: usize| -> usize {
        let mut a = [[1, 2, 3]; 2];
        match which {
            0 => _ = a[start][end],
            1 => a[start][end] = 0,
            2 => return a[0][start..end].len(),
            3 => return a[0][start..=end].len(),
            4 => return a[0][start..].len(),
            5 => return a[0][..end][start],
            _ => a[0].swap(start, end),
        }
        a[0][0]
    });
    let places = gpu_compare::pairs(&[0, 1, 2, 3, 4, 1 << 32, usize::MAX]);
    subject
        .assert_panics([(
            (0, 0, 1 << 32),
            "index out of bounds: the len is 3 but the index is 4294967296",
        )])
        .agrees_on(places.flat_map(|(start, end)| (0..7).map(move |which| (which, start, end))));
}

#[test]
fn host_and_device_lay_out_elements_alike() {
    #[device]
    #[derive(Clone, Copy, Debug)]
    #[repr(C, align(16))]
    struct Aligned(u8, u32, bool);

    type Nested = (u8, [Mixed; 2], Aligned, f64);
    let mixed = |small| Mixed { small, large: 1 << 40, middle: 300 };
    subject!(|all: Nested| -> (Aligned, Mixed, f64, [usize; 2]) {
        let sizes = [size_of::<Nested>(), align_of::<Aligned>()];
        (Aligned(all.0, all.2.1 + 1, !all.2.2), all.1[1], all.3, sizes)
    })
    .agrees_on([1, 2].map(|n| (n, [mixed(3), mixed(n)], Aligned(5, 6, n == 1), 0.5)));
}

#[test]
fn an_element_that_the_device_lays_out_otherwise_is_rejected() {
    let subject = subject!(|x: (u8, [u8; 0])| -> u8 { x.0 });
    let error = subject.kernel.cuda_source().unwrap_err().to_string();
    assert!(error.contains("cannot lay out `Tuple<u8, [u8; 0]>` as the host does"), "{error}");
}

#[test]
fn a_reference_to_constants_outlives_its_function() {
    const TABLE: [u32; 3] = [10, 20, 30];
    const PAIR: (u8, [u32; 2]) = (0, [40, 50]);

    #[device]
    fn pick(which: usize) -> Option<&'static u32> {
        match which {
            0 => Some(&(1 + 2)),
            1 => [None, Some(7)][1].as_ref(),
            2 => TABLE.get(which),
            3 => Some(&PAIR.1[1]),
            4 => [4, 5, 6][1..].first(),
            _ => (&[u32::BITS, 8 * 8][..]).last(),
        }
    }

    #[device]
    fn redirect(target: &mut &(u32, u32)) {
        *target = &(u32::BITS, 2);
    }

    #[device]
    fn overwrite_the_stack(seed: usize) -> u32 {
        [seed as u32; 64].iter().sum()
    }
    subject!(|which: usize| -> [u32; 3] {
        let (picked, mut pair) = (pick(which), &(0, 0));
        redirect(&mut pair);
        [overwrite_the_stack(which), *picked.unwrap(), pair.0 + pair.1]
    })
    .agrees_on(0..6);
}

#[test]
fn a_part_of_a_temporary_outlives_its_branch() {
    const ZEROS: [u32; 2] = [0; 2];

    #[device]
    fn made(x: u32) -> ([u32; 3], u32) {
        ([x, x + 1, x + 2], x * 2)
    }
    #[allow(const_item_mutation)]
    let subject = subject!(|x: u32| -> [u32; 4] {
        let part = if x > 1 { &made(x).0[1..] } else { &[x, 9][..] };
        let other = if x > 2 { &made(7).1 } else { &made(8).1 };
        let own = &mut ZEROS[..];
        own[0] += x;
        [part[0], part[1] + other, own[0], ZEROS[x as usize / 4]]
    });
    subject.agrees_on(0..4);
}

#[test]
fn a_block_copies_its_variable_before_later_operands_change_it() {
    #[device]
    #[derive(Clone, Copy, PartialEq)]
    struct Count(u32);

    #[device]
    impl Count {
        fn plus(&self, other: u32) -> u32 {
            self.0 + other
        }

        fn raised(&mut self) -> u32 {
            self.0 += 100;
            self.0
        }
    }
    #[allow(unused_braces, clippy::blocks_in_conditions, clippy::op_ref)]
    let subject = subject!(|x: u32| -> [u32; 7] {
        let (mut count, mut list) = (Count(x), [x, 1]);
        let shared = (&{ count }, count.raised());
        let own = (&mut { count }, count.raised());
        let part = (&{ count }.0, count.raised());
        let receiver = { count }.plus(count.raised());
        let equal = { count } == Count(count.raised());
        let referred = &{ count } == &Count(count.raised());
        let element = { list }[std::mem::replace(&mut list[0], 7) as usize % 2];
        [shared.0.0, own.0.0, *part.0, receiver, equal.into(), referred.into(), element]
    });
    subject.agrees_on(0..4);
}

#[test]
fn a_reference_is_read_before_later_operands_change_its_target() {
    #[device]
    fn advance(state: &mut u32) -> u32 {
        *state += 10;
        *state
    }

    #[device]
    fn old_minus_new(state: &mut u32) -> u32 {
        state.wrapping_sub(advance(state))
    }
    subject!(|start: u32| -> (i32, u32) {
        let mut state = start;
        let difference = old_minus_new(&mut state) as i32;
        let seen = &state;
        let (flipped, _) = (!seen, {
            state = 0;
            state
        });
        (difference, !flipped)
    })
    .assert_returns([(1, (-10, 11))]);
}

#[test]
fn a_coercion_follows_its_reference_before_later_operands_redirect_it() {
    #[device]
    struct Pair<'a> {
        seen: &'a u32,
        other: u32,
    }

    #[device]
    fn first(seen: &u32, _: u32) -> u32 {
        *seen
    }

    #[device]
    fn held(pair: Pair<'_>, _: u32) -> u32 {
        *pair.seen + pair.other
    }

    #[device]
    fn skip(cursor: &mut &[u32]) -> u32 {
        *cursor = &cursor[1..];
        0
    }

    #[device]
    fn head(items: &[u32], _: u32) -> u32 {
        items[0]
    }

    #[device]
    fn take(cursor: &mut &[u32]) -> u32 {
        head(cursor, skip(cursor))
    }

    #[device]
    fn point<'a>(pointer: &mut &'a u32, target: &'a u32) -> u32 {
        *pointer = target;
        0
    }

    #[device]
    fn same<T>(value: T) -> T {
        value
    }
    #[allow(clippy::needless_borrow)]
    let subject = subject!(|a: [u32; 12]| -> [u32; 11] {
        let mut at = &a[0];
        let borrowed = first(&at, point(&mut at, &a[1]));
        let outer = &at;
        let variable = first(outer, point(&mut at, &a[2]));
        let closure = |seen: &u32, _: u32| *seen;
        let called = closure(&at, point(&mut at, &a[3]));
        let field = Pair { seen: &at, other: point(&mut at, &a[4]) };
        let result = Pair { seen: same::<&&u32>(&at), other: point(&mut at, &a[5]) };
        let nested = held(Pair { seen: &at, other: 0 }, point(&mut at, &a[6]));
        let tuple: (&u32, u32) = (&at, point(&mut at, &a[7]));
        let mut array = [&a[0], &at, &a[point(&mut at, &a[8]) as usize]];
        array[point(&mut at, &a[9]) as usize] = &at;
        let cast = (&at as &u32, point(&mut at, &a[10]));
        let parts = [*field.seen, *result.seen, *tuple.0, *array[1], *array[0], *cast.0];
        let [field, result, tuple, element, assigned, cast] = parts;
        let taken = take(&mut &a[10..]);
        [borrowed, variable, called, field, result, nested, tuple, element, assigned, cast, taken]
    });
    subject
        .assert_returns([(std::array::from_fn(|i| i as u32), std::array::from_fn(|i| i as u32))]);
}

#[test]
fn an_operand_may_hold_a_shared_reference() {
    #[device]
    #[derive(Clone, Copy)]
    struct Seen<'a>(&'a u32);

    #[device]
    impl std::ops::Add for Seen<'_> {
        type Output = u32;

        fn add(self, other: Self) -> u32 {
            self.0 + other.0
        }
    }
    subject!(|x: u32| -> u32 { Seen(&x) + Seen(&2) }).assert_returns([(1, 3)]);
}
