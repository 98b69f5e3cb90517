//! A kernel as a value.

use crate::compilation::{compile_kernel, run_compiler};
use crate::describe::Function;
use crate::{Result, cuda};
use std::fmt;

/// One instance of a kernel, as `name::kernel()` gives it.
#[derive(Clone, Copy)]
pub struct Kernel(pub(crate) Function);

impl Kernel {
    /// The CUDA C++ that a GPU runs for this kernel. It needs no GPU and no CUDA.
    pub fn cuda_source(&self) -> Result<String> {
        Ok(compile_kernel(self.0)?.source.readable)
    }

    /// The machine code for a `target` such as `"sm_90"`. It needs NVRTC, but no GPU.
    pub fn cubin(&self, target: &str) -> Result<Vec<u8>> {
        cuda::compile(&compile_kernel(self.0)?, target)
    }

    /// Says how many logical threads a hardware thread runs in a large launch, or why it runs one.
    /// It needs no GPU and no CUDA.
    pub fn explain_coarsening(&self) -> Result<String> {
        let program = compile_kernel(self.0)?;
        Ok(match program.coarsened {
            Some((_, own)) => {
                format!("coarsened by {} along {}", own.factor, ["x", "y", "z"][own.axis as usize])
            }
            None => {
                format!("not coarsened, since {}", program.coarsening_obstacle.unwrap_or_default())
            }
        })
    }

    /// How the kernel's second entry maps threads, for tests that run that entry themselves.
    #[doc(hidden)]
    pub fn coarsening(&self) -> Result<Option<gpu_compiler::ir::Coarsening>> {
        Ok(compile_kernel(self.0)?.coarsened.map(|(_, coarsening)| coarsening))
    }

    /// The text of this kernel's IR, for snapshots. Its format is not stable.
    #[doc(hidden)]
    pub fn format_ir(&self) -> Result<String> {
        run_compiler(self.0, gpu_compiler::format_ir)
    }

    /// Gives the text of a report, for tests that run [`cuda_source`](Self::cuda_source) themselves.
    #[doc(hidden)]
    pub fn messages(&self) -> Result<impl Fn(u32, &[u8]) -> String + use<>> {
        let program = compile_kernel(self.0)?;
        Ok(move |code, values: &[u8]| program.format_message(code, values))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&(self.0.define)().source.name).finish()
    }
}
