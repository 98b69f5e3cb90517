//! Messages: panics, assertions and printing.

use crate::{device, fault_of};
use gpu_compare::subject;
use gpu_runtime::prelude::*;
use std::process::Command;

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cell {
    Empty,
    Full { weight: f32 },
}

#[test]
fn each_macro_panics_with_rusts_words_and_values() {
    let subject = subject!(|which: u8, x: i32| -> i32 {
        let cell = Cell::Full { weight: x as f32 / 4.0 };
        match which {
            0 => assert!(x > 0),
            1 => assert!(x > 0, "{x} is not above {}", 0),
            2 => assert_eq!(x, 1),
            3 => assert_ne!(x, -3, "with {x:+05}"),
            4 => assert_eq!(cell, Cell::Empty, "{:#x} {name}", x, name = "text"),
            5 => debug_assert!(x > 0 && which < 1,),
            6 => debug_assert_eq!([x, 1], [1, x]),
            7 => panic!(),
            8 => panic!("{:>width$.2} {{}} {:?}", x as f64, &(Some(x), cell), width = 8),
            9 => unreachable!("at {x}"),
            10 => todo!(),
            11 => unimplemented!("{}", x < 0),
            12 => assert!(matches!(cell, Cell::Empty)),
            _ => panic!(""),
        }
        x
    });
    subject
        .assert_panics([((1, -3), "-3 is not above 0")])
        .assert_panics([((2, -3), "assertion `left == right` failed\n  left: -3\n right: 1")])
        .agrees_on((0..14).flat_map(|which| [(which, -3), (which, 1)]));
}

#[test]
fn text_stays_text() {
    subject!(|x: u8| -> u8 {
        assert!(x == 0, "%s \" \\ */ «var¦0» \n#error ??/ größe {x}");
        x
    })
    .assert_panics([(1, "%s \" \\ */ «var¦0» \n#error ??/ größe 1")]);
}

#[test]
fn a_fault_names_the_line_in_a_helper_or_its_tracked_caller() {
    #[device]
    #[track_caller]
    fn positive(x: i32) -> i32 {
        assert!(x > 0);
        x
    }

    let first = line!() + 4;
    #[device]
    fn helper(which: u8, x: i32) -> i32 {
        match which {
            0 => positive(x),
            1 => x.checked_neg().filter(|x| *x < 0).unwrap(),
            2 => x.checked_sub(i32::MAX).expect("in range"),
            _ => 1 / (x + 2),
        }
    }
    let (subject, device) = (subject!(|which: u8| -> i32 { helper(which, -2) }), device());
    for which in 0..4 {
        let fault = fault_of(subject.outputs(&device, &[which]));
        assert_eq!((&*fault.file, fault.line), (file!(), first + u32::from(which)));
    }
}

/// Only a process of its own shows what reaches its standard output.
#[test]
fn println_reaches_the_standard_output() {
    #[kernel]
    fn greet(weights: &[f32]) {
        for i in grid_stride(weights.len()) {
            println!("%d> {i}: {:.2} {:?}", weights[i], Cell::Full { weight: weights[i] });
        }
        if thread_idx().x == 0 {
            print!("%d> no values");
            println!();
        }
    }

    if std::env::var_os("PRINTING_CHILD").is_some() {
        let device = device();
        greet::launch(&device, Grid::new(1, 1), device.upload(&[0.5, -2.0]).unwrap()).unwrap();
        return device.sync().unwrap();
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "println_reaches_the_standard_output"])
        .env("PRINTING_CHILD", "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let expected =
        "%d> 0: 0.50 Full { weight: 0.5 }\n%d> 1: -2.00 Full { weight: -2.0 }\n%d> no values\n";
    assert!(printed.contains(expected), "{printed}");
}

#[test]
fn a_message_can_name_self_and_raw_identifiers() {
    #[device]
    #[derive(Clone, Copy, Debug)]
    struct Limit(u8);

    #[device]
    impl Limit {
        fn check(self, r#type: u8) -> u8 {
            assert!(r#type > self.0, "{self:?} {type} {in}", r#in = 1);
            r#type
        }
    }
    subject!(|x: u8| -> u8 { Limit(0).check(x) })
        .assert_panics([(0, "Limit(0) 0 1")])
        .assert_returns([(1, 1)]);
}
