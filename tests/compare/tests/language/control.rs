//! Control flow, patterns and places.

use gpu_compare::subject;
use gpu_runtime::prelude::*;

#[device]
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Dot,
    Circle(f32),
    Box { width: f32, height: f32 },
}

#[test]
fn match_tries_arms_in_order() {
    const LIMIT: i32 = 100;

    #[device]
    fn classify(a: i32, b: i32) -> i32 {
        match (a, b) {
            (LIMIT, _) => -1,
            (x, _) | (_, x) if x > 50 => x,
            (0 | 1, y @ -5..=5) => y,
            (..0, _) => -2,
            _ => 0,
        }
    }
    subject!(|a: i32, b: i32| -> i32 { classify(a, b) }).assert_returns([
        ((100, 0), -1),
        ((60, 70), 60),
        ((3, 70), 70),
        ((1, -4), -4),
        ((-9, 9), -2),
        ((7, 7), 0),
    ]);
}

#[test]
fn enums_carry_data() {
    #[device]
    fn area(kind: u8, size: f32) -> f32 {
        let shape = match kind {
            0 => Shape::Dot,
            1 => Shape::Circle(size),
            _ => Shape::Box { height: 2.0, width: size },
        };
        if shape == Shape::Circle(9.0) {
            return -1.0;
        }
        match &shape {
            Shape::Dot => 0.0,
            Shape::Circle(radius) => 3.0 * radius * radius,
            &Shape::Box { width, height } => width * height,
        }
    }
    subject!(|kind: u8, size: f32| -> f32 { area(kind, size) }).assert_returns([
        ((0, 1.0), 0.0),
        ((1, 2.0), 12.0),
        ((1, 9.0), -1.0),
        ((2, 4.0), 8.0),
    ]);
}

#[test]
fn loops_leave_by_every_path() {
    #[device]
    fn search(n: u32) -> u32 {
        let mut steps = 0;
        let found = 'outer: loop {
            steps += 1;
            for i in (0..=n).rev().step_by(3) {
                if i % 2 == 1 {
                    continue;
                }
                match i + steps {
                    0..10 => continue 'outer,
                    10..20 => break,
                    other => break 'outer other,
                }
            }
            while let Some(next) = steps.checked_sub(1000)
                && next > 0
            {
                steps = next;
            }
        };
        found * 100 + steps
    }
    subject!(|n: u32| -> u32 { search(n) }).assert_returns([(0, 2020), (9, 2014), (40, 4101)]);
}

#[test]
fn options_return_early() {
    #[device]
    fn halve(x: u32) -> Option<u32> {
        if x & 1 == 0 { Some(x / 2) } else { None }
    }

    #[device]
    fn quarter(x: u32) -> Option<u32> {
        halve(halve(x)?)
    }

    #[device]
    fn or_max(x: u32) -> u32 {
        let Some(part) = quarter(x) else { return u32::MAX };
        part
    }
    subject!(|x: u32| -> u32 { or_max(x) }).assert_returns([(12, 3), (6, u32::MAX), (7, u32::MAX)]);
}

#[test]
fn references_reach_arrays_and_slices() {
    const WEIGHTS: [i32; 3] = [1, 10, 100];

    #[device]
    fn weigh(values: &[i32]) -> i32 {
        values.iter().zip(&WEIGHTS).map(|(value, weight)| value * weight).fold(0, |a, b| a + b)
    }

    #[device]
    fn shuffle(values: [i32; 4]) -> [i32; 2] {
        let mut copy = values;
        let [first, .., last] = &mut copy;
        std::mem::swap(first, last);
        (copy[1], copy[2]) = (copy[2], copy[1]);
        for (index, value) in copy[1..].iter_mut().enumerate() {
            *value += index as i32;
        }
        [weigh(&copy), weigh(&values[2..])]
    }
    subject!(|values: [i32; 4]| -> [i32; 2] { shuffle(values) })
        .assert_returns([([1, 2, 3, 4], [334, 43])]);
}

#[test]
fn return_leaves_only_its_own_function_or_closure() {
    #[device]
    fn bump(count: &mut u32, stop: bool) {
        if stop {
            return;
        }
        *count += 1;
    }
    subject!(|stop: bool| -> u32 {
        let mut count = 0;
        bump(&mut count, stop);
        let mut add = |step: u32| {
            if stop {
                return;
            }
            count += step;
        };
        add(10);
        count + 100
    })
    .assert_returns([(true, 100), (false, 111)]);
}

#[test]
fn blocks_and_jumps_are_values() {
    subject!(|x: i32| -> i32 {
        let late;
        let sign = 'sign: {
            if x < 0 {
                late = 1;
                break 'sign -1;
            }
            late = 2;
            i32::from(x > 0)
        };
        let positive = x > 0 || return sign * late;
        1 * if positive {
            loop {
                break x * late;
            }
        } else {
            unreachable!()
        }
    })
    .assert_returns([(-5, -1), (0, 0), (4, 8)]);
}

#[test]
fn patterns_take_anything_apart() {
    #[device]
    #[derive(Clone, Copy, PartialEq)]
    struct Span(u8, u8);

    const WHOLE: Span = Span(0, u8::MAX);

    #[device]
    fn describe(bytes: &[u8]) -> u32 {
        match bytes {
            [] => 0,
            [b'0'..=b'9'] | [b'x', _] => 1,
            &[first, last] if matches!(Span(first, last), WHOLE) => 2,
            [first, middle @ .., last] if first == last => 10 + middle.len() as u32,
            whole @ [.., 200..=255] => 20 + whole.len() as u32,
            [_, rest @ ..] => 30 + rest.len() as u32,
        }
    }
    subject!(|bytes: [u8; 4], len: usize| -> (u32, [u8; 2]) {
        let [head, tail @ ..] = bytes;
        let (Span(ref mut low, _), .., (true, high) | (false, high)) =
            (Span(head, 0), 1.0, (len > 1, tail[2]));
        *low /= 2;
        (describe(&bytes[..len]), [*low, high])
    })
    .assert_returns([(([0, 255, 0, 9], 2), (2, [0, 9]))])
    .agrees_on(
        [[0, 255, 0, 9], [b'7', 1, 2, 201], [b'x', 0, 0, b'x']]
            .into_iter()
            .flat_map(|bytes| (0..5).map(move |len| (bytes, len))),
    );
}

#[test]
fn loops_unroll_on_request() {
    #[device]
    fn total(values: [u32; 4], count: usize) -> u32 {
        let mut total = 0;
        #[unroll]
        for value in values {
            total += value;
        }
        #[unroll(2)]
        for i in 0..count {
            total += values[i];
        }
        #[unroll(3)]
        while total < 20 {
            total += 3;
        }
        #[unroll(1)]
        loop {
            total *= 2;
            if total > 50 {
                break total;
            }
        }
    }
    let subject = subject!(|count: usize| -> u32 { total([1, 2, 3, 4], count) });
    let source = subject.assert_returns([(3, 88)]).kernel.cuda_source().unwrap();
    let own = &source[source.find(" total(").expect(&source)..];
    for count in 1..=3 {
        assert!(own.contains(&format!("#pragma unroll {count}\n")), "{source}");
    }
}

#[test]
fn ranges_reach_the_ends_of_their_type() {
    subject!(|last: u8, step: usize| -> [u32; 5] {
        let mut counts = [0; 5];
        for _ in 0..=last {
            counts[0] += 1;
        }
        for _ in (0..=last).rev() {
            counts[1] += 1;
        }
        for _ in (0..last).step_by(step) {
            counts[2] += 1;
        }
        for _ in (i8::MIN..=last as i8 & i8::MAX).rev().step_by(step) {
            counts[3] += 1;
        }
        for i in 0..last {
            if i % 2 == 0 {
                continue;
            }
            counts[4] += 1;
        }
        counts
    })
    .assert_returns([
        ((255, 100), [256, 256, 3, 3, 127]),
        ((255, usize::MAX), [256, 256, 1, 1, 127]),
    ]);
}

#[test]
fn a_loop_that_compares_its_counter_with_its_start_runs_to_its_end() {
    subject!(|start: usize, end: usize| -> [usize; 4] {
        let (cells, mut sums) = ([1usize, 2, 3, 4, 5, 6, 7, 8], [0; 4]);
        for i in start..end {
            sums[0] += i - start;
        }
        for i in start..end {
            sums[1] += cells[start..i].len();
        }
        for i in 0..end {
            if start.wrapping_add(i) < start {
                break;
            }
            sums[2] += cells[i];
        }
        let mut i = end;
        while i > start && i <= end {
            (sums[3], i) = (sums[3] + cells[i], i - 1);
        }
        sums
    })
    .assert_returns([((2, 7), [10, 10, 28, 30])]);
}
