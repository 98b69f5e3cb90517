//! Checks that the random programs are sensitive enough to detect mutations of their CUDA source.
//! The mutations touch only the prelude and the intrinsics, whose text the compiler does not write.

use crate::functions::{Batch, create_batches};
use crate::kernels::{RandomKernel, create_kernels};

/// Each is a part of the CUDA source, and a plausible wrong version of it.
const FUNCTION_MUTATIONS: [(&str, &str); 6] = [
    ("&& x != x ? 0 : whole", "&& false ? 0 : whole"),
    ("wide > MAX<To> ? MAX<To> : wide", "wide"),
    ("return T(a >> (u32(n)", "return T(Unsigned<T>(a) >> (u32(n)"),
    ("return (wrapping_add(a, b) < a) != negative(b);", "return wrapping_add(a, b) < a;"),
    ("::round(", "::trunc("),
    ("check(i < all.len, site, BAD_INDEX, i, all.len);", "i %= all.len;"),
];

const KERNEL_MUTATIONS: [(&str, &str); 4] = [
    ("__syncthreads()", "__syncwarp()"),
    ("__shfl_xor_sync", "__shfl_down_sync"),
    ("__ballot_sync", "__match_any_sync"),
    (".shared.cas.", ".shared.exch."),
];

/// Returns `None` if `source` does not contain `original`.
fn mutate_source(source: &str, (original, replacement): (&str, &str)) -> Option<String> {
    source.contains(original).then(|| source.replace(original, replacement))
}

#[test]
fn functions_detect_each_mutation() {
    let is_detected = |batch: &Batch, mutation| {
        let (subject, inputs) = (&batch.subject, batch.generate_inputs());
        mutate_source(&subject.kernel.cuda_source().unwrap(), mutation)
            .is_some_and(|source| subject.emulate(&source, &inputs) != subject.run_oracle(&inputs))
    };
    let batches = create_batches();
    let missed: Vec<_> = FUNCTION_MUTATIONS
        .into_iter()
        // Only a debug build checks each sum for overflow.
        .filter(|(original, _)| {
            cfg!(debug_assertions) || !original.contains("wrapping_add(a, b) < a")
        })
        .filter(|&mutation| !batches.iter().any(|batch| is_detected(batch, mutation)))
        .collect();
    assert!(missed.is_empty(), "no function detects {missed:?}");
}

#[test]
fn kernels_detect_each_mutation() {
    let is_detected = |kernel: &RandomKernel, mutation| {
        mutate_source(&kernel.test.kernel.cuda_source().unwrap(), mutation).is_some_and(|source| {
            let (inputs, expected) = kernel.run_oracle();
            let runs = kernel.test.emulate(&source, &inputs, expected.len());
            runs.iter().any(|(_, outcome)| outcome.as_ref() != Ok(&expected))
        })
    };
    let kernels = create_kernels();
    let missed: Vec<_> = KERNEL_MUTATIONS
        .into_iter()
        .filter(|&mutation| !kernels.iter().any(|kernel| is_detected(kernel, mutation)))
        .collect();
    assert!(missed.is_empty(), "no kernel detects {missed:?}");
}
