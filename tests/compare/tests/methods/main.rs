//! Every method of the standard library that device code has, against the library itself.

#![allow(clippy::all, unused_assignments, unused_parens)]

/// Checks that each expression gives what rustc gives for each input, be it a value or a panic.
macro_rules! each_agrees {
    ($inputs:expr, |$($name:ident: $ty:ty),+| { $($expression:expr;)+ }) => {{
        use gpu_compare::Digest;
        let texts = [$(stringify!($expression)),+];
        let subject = gpu_compare::subject!(|which: usize, input: ($($ty,)+)| -> u64 {
            let (($($name,)+), mut position) = (input, 0);
            $(
                if which == position {
                    return Digest::digest($expression);
                }
                position += 1;
            )+
            unreachable!()
        });
        let inputs = Vec::from_iter($inputs);
        let cases = (0..texts.len()).flat_map(|which| inputs.iter().map(move |&input| (which, input)));
        let name = |(which, input): &(usize, _)| format!("`{}` of {input:?}", texts[*which]);
        subject.agrees_by(cases, name, gpu_compare::is_same);
    }};
}

mod floats;
mod integers;
mod library;
mod shadowing;
