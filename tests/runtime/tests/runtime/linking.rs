//! Kernels whose CUDA is easy to get wrong. On the CPU device, `GPU_COMPILE_FOR` tests that.

use gpu_runtime::prelude::*;
use gpu_test_support::open_device;

#[test]
fn a_variable_takes_the_length_of_an_iterator() {
    #[kernel]
    fn count_pieces(values: &[u32], out: &mut Cells<usize>) {
        let pieces = values.chunks(2).len();
        out[0] = pieces;
    }
    let device = open_device();
    let (values, mut out) = (device.zeroed(5).unwrap(), device.zeroed(1).unwrap());
    count_pieces::launch(&device, Grid::new(1, 1), &values, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [3]);
}

#[test]
fn a_function_may_have_the_name_of_a_field_that_cuda_text_uses() {
    #[device]
    fn tag(n: u32) -> u32 {
        n + 1
    }

    #[device]
    fn end(n: u32) -> u32 {
        2 * n
    }

    #[kernel]
    fn measure(n: u32, out: &mut Cells<u32>) {
        let far = end(tag(n));
        let range = n..far;
        out[0] = range.end + u32::from(n.cmp(&far).is_lt());
    }
    let device = open_device();
    let mut out = device.zeroed(1).unwrap();
    measure::launch(&device, Grid::new(1, 1), 3, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [9]);
}

#[test]
#[allow(non_camel_case_types)]
fn a_type_may_have_the_name_of_a_field() {
    #[device]
    #[derive(Clone, Copy)]
    enum tag {
        Far(u32),
    }

    #[device]
    #[derive(Clone, Copy)]
    struct start {
        n: u32,
    }

    #[device]
    #[derive(Clone, Copy)]
    struct end {
        start: start,
        more: [start; 2],
    }

    #[kernel]
    fn measure(limit: tag, from: end, spare: Option<tag>, out: &mut Cells<u32>) {
        let tag::Far(far) = limit;
        let range = from.start.n..far;
        out[0] = range.end - range.start;
        out[1] = u32::from(from.more[1].n.cmp(&far).is_lt());
        out[2] = if let Some(tag::Far(n)) = spare { n } else { 0 };
    }
    let device = open_device();
    let mut out = device.zeroed(3).unwrap();
    let from = end { start: start { n: 3 }, more: [start { n: 20 }, start { n: 5 }] };
    measure::launch(&device, Grid::new(1, 1), tag::Far(10), from, Some(tag::Far(4)), &mut out)
        .unwrap();
    assert_eq!(out.to_vec().unwrap(), [7, 1, 4]);
}

#[test]
fn a_type_may_have_a_name_that_cuda_text_declares() {
    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Word(u16);

    #[kernel]
    fn count(words: &mut Cells<Word>) {
        words.atomic(1).update(Relaxed, |word| Word(word.0 + 1));
    }
    let device = open_device();
    let mut words = device.zeroed(2).unwrap();
    count::launch(&device, Grid::new(1, 40), &mut words).unwrap();
    assert_eq!(words.to_vec().unwrap(), [Word(0), Word(40)]);
}

#[test]
fn references_swap_their_places() {
    #[kernel]
    fn second(values: &[u32], out: &mut Cells<u32>) {
        let mut both = [&values[0], &values[1]];
        both.swap(0, 1);
        out[0] = *both[0];
    }
    let device = open_device();
    let (values, mut out) = (device.upload(&[4, 7]).unwrap(), device.zeroed(1).unwrap());
    second::launch(&device, Grid::new(1, 1), &values, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [7]);
}

#[test]
fn unrolling_copies_the_body_in_machine_code() {
    const MARK: u32 = 0x5eed_beef;
    macro_rules! copies {
        ($values:ident => $items:expr) => {{
            #[kernel]
            fn count($values: [u32; 16], counts: &mut Cells<u32>) {
                #[unroll]
                for value in $items {
                    counts.atomic(thread_idx().x as usize).fetch_add(value ^ MARK, Relaxed);
                }
            }
            let cubin = count::kernel().cubin("sm_90").unwrap();
            cubin.array_windows().filter(|bytes| **bytes == MARK.to_le_bytes()).count()
        }};
    }
    let copies = [
        copies!(values => values),
        copies!(values => values.into_iter().rev()),
        copies!(values => (0..=15).map(|i| values[i])),
        copies!(values => (0..=15).rev().map(|i| values[i])),
    ];
    assert!(copies.iter().all(|&copies| copies >= 16), "{copies:?}");
}
