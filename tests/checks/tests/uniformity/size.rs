//! Programs on which a check that goes through each loop or call twice would never end.

use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

/// Defines `nested`, with one loop for each `*`.
macro_rules! nest {
    ($block:ident $total:ident [] $body:tt) => {
        #[kernel]
        fn nested($block: Block, out: &mut Cells<u32>) {
            let mut $total = 0;
            $body
            out[$block.rank() as usize] = $total;
        }
    };
    ($block:ident $total:ident [* $($rest:tt)*] $body:tt) => {
        nest!($block $total [$($rest)*] { while $total == 0 $body });
    };
}

nest!(block total [************************************************] { total += block.count(true); });

#[test]
fn loops_nest_48_deep() {
    let device = open_device();
    let mut out = device.unwritten(3).unwrap();
    nested::launch(&device, Grid::new(1, 3), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [3; 3]);
}

/// Defines each function to call the next one twice.
macro_rules! chain {
    ($last:ident) => {
        #[device]
        fn $last(block: Block) -> u32 {
            block.count(true) + block.rank()
        }
    };
    ($first:ident $next:ident $($rest:ident)*) => {
        #[device]
        fn $first(block: Block) -> u32 {
            $next(block) ^ $next(block)
        }
        chain!($next $($rest)*);
    };
}

chain!(a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 d0 d1 d2 d3 d4 d5 d6 d7 d8 d9);

#[test]
fn a_tree_of_calls_is_40_deep() {
    #[kernel]
    fn rejected(block: Block) {
        if a0(block) == 0 {
            block.sync();
        }
    }
    let error = rejected::launch(&open_device(), Grid::blocks(1)).unwrap_err();
    assert!(error.to_string().contains("this condition can differ"), "{error}");
}
