//! Names, and code that `macro_rules!` writes.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

use crate::{device, fault_of};
use gpu_compare::subject;
use gpu_runtime::prelude::*;
use gpu_runtime::{Closure, DeviceFn};

#[test]
fn a_new_variable_reads_the_one_that_it_shadows() {
    subject!(|x: u32| -> (u32, u32, f32) {
        let x = x + 1;
        let inner = {
            let x = x * 10;
            x + 1
        };
        let before = x;
        let x = x as f32 / 2.0;
        (inner, before, x)
    })
    .assert_returns([(2, (31, 3, 1.5))]);
}

#[test]
fn any_rust_name_works_for_any_item() {
    #[device]
    #[derive(Clone, Copy)]
    struct double {
        int: u32,
        r#type: u32,
        größe: u32,
        __shared__: u32,
    }

    #[device]
    enum class {
        NULL,
        Größe { new: u32 },
    }

    #[device]
    impl double {
        fn new(threadIdx: u32) -> Self {
            Self { int: threadIdx, r#type: 2, größe: 3, __shared__: 4 }
        }

        fn r#type(self) -> u32 {
            self.r#type
        }
    }

    #[device]
    fn größe<const int: u32>(kernel: u32) -> class {
        if kernel > 0 { class::Größe { new: kernel + int } } else { class::NULL }
    }

    #[device]
    fn r#struct(rs: u32) -> u32 {
        rs
    }

    #[device]
    fn sqrt(memcpy: f32) -> f32 {
        memcpy.sqrt() + 1.0
    }

    subject!(|new: u32| -> u32 {
        let (site, RS_FN, _1) = (<double>::new(new), sqrt(4.0), 1);
        let class::Größe { new: u32 } = größe::<100>(site.int) else { return 0 };
        r#struct(u32 + site.r#type() + site.größe + site.__shared__ + RS_FN as u32 + _1)
    })
    .assert_returns([(0, 0), (1, 114)]);
}

#[test]
fn a_kernel_can_have_any_name() {
    macro_rules! named {
        ($($name:ident)*) => {$({
            #[kernel]
            fn $name(device: u8, grid: u8, launch: &mut Cells<u8>) {
                launch[0] = device + grid;
            }
            let device = device();
            let mut sum = device.upload(&[0]).unwrap();
            $name::launch(&device, Grid::new(1, 1), 1, 2, &mut sum).unwrap();
            assert_eq!(sum.to_vec().unwrap(), [3], stringify!($name));
        })*};
    }
    named!(int new threadIdx kernel r#type größe);
}

#[test]
fn a_macro_keeps_its_variables_labels_and_precedence_apart_from_its_callers() {
    macro_rules! define {
        ($name:ident, $x:ident, $label:lifetime, $term:expr, $leave:expr) => {
            #[device]
            fn $name($x: i32) -> i32 {
                let (x, mut total) = (100, 0);
                $label: for _ in 0..2 {
                    'outer: loop {
                        total += 2 * $term + x;
                        if total > 0 {
                            $leave;
                        }
                        break 'outer;
                    }
                }
                total
            }
        };
    }
    define!(mixed, x, 'outer, x + 1, break 'outer);
    subject!(|x: i32| -> i32 { mixed(x) }).assert_returns([(5, 112), (-60, -36)]);
}

#[test]
fn one_pattern_binds_a_macros_name_and_its_callers() {
    macro_rules! define {
        ($x:ident) => {
            #[kernel]
            fn split(block: Block, out: &mut Cells<u32>) {
                let (x, $x) = (block.rank(), 7);
                if $x > 0 {
                    block.sync();
                }
                out[x as usize] = x + $x;
            }

            #[device]
            fn digits(pair: (u32, u32)) -> u32 {
                let (x, $x) = pair;
                10 * x + $x
            }
        };
    }
    define!(x);
    subject!(|pair: (u32, u32)| -> u32 { digits(pair) }).assert_returns([((1, 2), 12)]);

    let device = device();
    let mut out = device.zeroed(2).unwrap();
    split::launch(&device, Grid::new(1, 2), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [7, 8]);
}

#[test]
fn a_constant_in_a_macros_pattern_is_not_taken_for_a_later_call() {
    #[device]
    struct Lane;

    #[device]
    impl Lane {
        const FIRST: u32 = 0;

        fn own() -> u32 {
            thread_idx().x
        }
    }
    macro_rules! define {
        ($owner:ident) => {
            #[kernel]
            fn parted(block: Block, first: u32) {
                if let $owner::FIRST = first
                    && $owner::own() == 0
                {
                    block.sync();
                }
            }
        };
    }
    define!(Lane);
    let error = parted::launch(&device(), Grid::new(1, 64), 1).unwrap_err().to_string();
    assert!(error.contains("must call `sync` together"), "{error}");
}

#[test]
fn a_method_calls_its_namesake_of_a_number_on_a_literal() {
    #[device]
    struct Exponent(u32);

    #[device]
    impl Exponent {
        fn pow(self) -> f64 {
            u64::pow(2, self.0) as f64
        }
    }
    subject!(|n: u32| -> f64 { Exponent(n).pow() }).assert_returns([(40, 1_099_511_627_776.0)]);
}

#[test]
fn a_method_that_calls_its_namesake_of_a_number_gives_a_variable_its_type() {
    #[device]
    struct Exponent(u32);

    #[device]
    impl Exponent {
        fn pow(self) -> f64 {
            let two = 2;
            u64::pow(two, self.0) as f64
        }

        fn total_cmp(self) -> bool {
            let tiny = 1e-30;
            f32::total_cmp(&(tiny * tiny), &0.0).is_eq()
        }
    }
    subject!(|n: u32| -> (f64, bool) { (Exponent(n).pow(), Exponent(n).total_cmp()) })
        .assert_returns([(40, (1_099_511_627_776.0, true))]);
}

#[test]
fn a_function_named_like_one_that_the_host_evaluates_runs_on_the_device() {
    #[device]
    fn default() -> u32 {
        block_dim().x
    }

    #[device]
    struct Owner;

    #[device]
    impl Owner {
        fn size_of() -> u32 {
            block_dim().x
        }
    }
    #[kernel]
    fn sizes(out: &mut Cells<u32>) {
        if thread_idx().x == 0 {
            out[0] = default() + Owner::size_of();
        }
    }
    let device = device();
    let mut out = device.zeroed(1).unwrap();
    sizes::launch(&device, Grid::new(1, 3), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [6]);
}

#[test]
fn a_macro_defines_kernels_whose_faults_name_the_callers_line() {
    macro_rules! elementwise {
        ($name:ident, $ty:ty, |$x:ident| $result:expr) => {
            #[kernel]
            fn $name(values: &mut Cells<$ty>) {
                for i in grid_stride(values.len()) {
                    let $x = values[i];
                    values[i] = $result;
                }
            }
        };
    }
    elementwise!(halve, f32, |i| i / 2.0);
    let line = line!() + 3;
    elementwise!(invert, u32, |x| {
        let whole = 100;
        whole / x
    });

    let device = device();
    let mut reals = device.upload(&[3.0, 5.0]).unwrap();
    halve::launch(&device, Grid::covering(2), &mut reals).unwrap();
    assert_eq!(reals.to_vec().unwrap(), [1.5, 2.5]);

    let mut zero = device.upload(&[0]).unwrap();
    invert::launch(&device, Grid::covering(1), &mut zero).unwrap();
    let fault = fault_of(device.sync());
    assert_eq!((&*fault.file, fault.line), (file!(), line));
}

#[test]
fn a_host_closure_tells_a_macros_variables_from_its_callers() {
    #[kernel]
    fn apply<C: Closure<(u32,), u32>>(change: DeviceFn<(u32,), u32, C>, values: &mut Cells<u32>) {
        for i in grid_stride(values.len()) {
            values[i] = change.call((values[i],));
        }
    }
    macro_rules! affine {
        ($factor:expr, $offset:expr) => {{
            let k = 100u32;
            device_fn!(move |x: u32| k + x * $factor + $offset)
        }};
    }
    let (device, k, x) = (device(), 10u32, 1u32);
    let mut values = device.upload(&[2]).unwrap();
    apply::launch(&device, Grid::covering(1), affine!(k, x), &mut values).unwrap();
    assert_eq!(values.to_vec().unwrap(), [121]);
}
