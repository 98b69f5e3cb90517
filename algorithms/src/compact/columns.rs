//! Compaction of several arrays by one predicate.

use super::allocate_counted;
use super::selection::{THREADS, plan, select};
use crate::lengths::{Constraint, Operand, Rule, check_lengths};
use crate::{Predicate, access};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

/// A tuple of two to six [`Input`]s of the same length, whose element types are the tuple `E`.
pub trait Columns<E> {
    /// The element type of the first column, which the predicate tests.
    type First: Element;
    /// A tuple with a [`Counted`] for each column.
    type Kept;

    #[doc(hidden)]
    fn allocate_outputs(&self) -> Result<Self::Kept>;

    #[doc(hidden)]
    fn launch(&self, kept: &mut Self::Kept, keep: impl Predicate<Self::First>) -> Result<()>;
}

/// Returns the rows of `columns` whose first column satisfies `keep`, in input order, in one pass.
///
/// ```
/// use gpu_algorithms::compact_columns;
/// use gpu_runtime::prelude::*;
///
/// let device = Device::open()?;
/// let (energy, id) = (device.upload(&[0.5, 0.0, 2.0])?, device.upload(&[7u16, 8, 9])?);
/// let (energy, id) = compact_columns((&energy, &id), device_fn!(|e: f32| e > 0.0))?;
/// assert_eq!((energy.to_vec()?, id.to_vec()?), (vec![0.5, 2.0], vec![7, 9]));
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub fn compact_columns<E, C: Columns<E>>(
    columns: C,
    keep: impl Predicate<C::First>,
) -> Result<C::Kept> {
    let mut kept = columns.allocate_outputs()?;
    columns.launch(&mut kept, keep).map(|()| kept)
}

/// [`compact_columns`] into a tuple of outputs.
pub fn compact_columns_into<E, C: Columns<E>>(
    columns: C,
    kept: &mut C::Kept,
    keep: impl Predicate<C::First>,
) -> Result<()> {
    columns.launch(kept, keep)
}

/// Each column after the first is given as its tuple index, followed by identifiers for its element
/// type, its input type and its three kernel parameters.
macro_rules! columns {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        columns!(@tuple $($done)* $next);
        columns!([$($done)* $next] $($rest)*);
    };
    (@tuple $(($index:tt $T:ident $I:ident $input:ident $output:ident $count:ident))*) => {
        const _: () = {
            #[kernel(threads = THREADS)]
            fn compact_rows<A: Element, P: Predicate<A> $(, $T: Element)*>(
                block: Block,
                warp: Warp,
                tile_status: &mut Cells<u64>,
                keep: P,
                first: &[A],
                first_kept: &mut Cells<A>,
                first_count: &mut Cells<usize>,
                $($input: &[$T], $output: &mut Cells<$T>, $count: &mut Cells<usize>,)*
            ) {
                let (selection, run) = select::<A, A>(block, warp, first.as_cells(), tile_status, (Relaxed, Relaxed), keep);
                selection.write(warp, first_kept, first_count, |i| access::load_element(run, i));
                $(selection.write(warp, $output, $count, |i| access::load_element($input.as_cells(), selection.first + i));)*
            }

            impl<A: Element, IA: Input<A> $(, $T: Element, $I: Input<$T>)*> Columns<(A $(, $T)*)> for (IA $(, $I)*) {
                type First = A;
                type Kept = (Counted<A> $(, Counted<$T>)*);

                fn allocate_outputs(&self) -> Result<Self::Kept> {
                    Ok((allocate_counted(&self.0)? $(, allocate_counted(&self.$index)?)*))
                }

                fn launch(&self, kept: &mut Self::Kept, keep: impl Predicate<A>) -> Result<()> {
                    let constraints = [$(Constraint::new(Operand::Column($index), self.$index.view(), Rule::PerElement(1))),*];
                    let length = check_lengths(self.0.view(), &constraints)?;
                    let ((grid, tile_status), (first, count)) = (plan::<A, A>(&self.0)?, kept.0.parts_mut());
                    $(let ($output, $count) = kept.$index.parts_mut();)*
                    compact_rows::launch(self.0.device(), grid, tile_status, keep, length.limit(self.0.view())?, first, count $(, &self.$index, $output, $count)*)
                }
            }
        };
    };
}

columns! {
    []
    (1 B IB b b_kept b_count)
    (2 C IC c c_kept c_count)
    (3 D ID d d_kept d_count)
    (4 E IE e e_kept e_count)
    (5 F IF f f_kept f_count)
}
