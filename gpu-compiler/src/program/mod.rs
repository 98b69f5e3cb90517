//! A compiled kernel: its CUDA source, and what the host needs to launch it and read its reports.

mod messages;
mod parameters;

pub use messages::{CHECKS, MessageLayout, describe_bad_index, describe_bad_range};
pub use parameters::{ParameterKind, Parameters};

use crate::Result;
use crate::analysis::local_memory::LocalMemory;
use crate::analysis::uniformity::LaunchErrors;
use crate::describe::KernelOptions;
use crate::ir::{Module, Ty, Type, Types};

/// The `shared!` memory that every GPU allows.
const MAX_STATIC_SHARED: usize = 48 << 10;

pub struct Program {
    pub name: &'static str,
    pub entry: String,
    /// The name and the thread mapping of the coarsened entry, or else why there is none.
    pub coarsened: Option<(String, crate::ir::Coarsening)>,
    pub coarsening_obstacle: Option<&'static str>,
    pub source: crate::cuda::Source,
    pub options: KernelOptions,
    pub static_shared: usize,
    pub local_memory: LocalMemory,
    pub parameters: Parameters,
    pub launch_errors: LaunchErrors,
    /// The files and the messages, by the numbers that the device reports.
    pub files: Vec<&'static str>,
    pub messages: Vec<MessageLayout>,
}

/// The bytes of `shared!` memory that the kernel of `module` needs.
pub fn measure_shared_memory(module: &Module) -> Result<usize> {
    let sizes = module.shared_arrays.values().map(|array| {
        let size = module.types.get_size(array.element).saturating_mul(array.length);
        size.min(1 << 40).next_multiple_of(16)
    });
    match sizes.sum() {
        byte_count @ ..=MAX_STATIC_SHARED => Ok(byte_count),
        byte_count => Err(format!(
            "its `shared!` memory takes {byte_count} bytes, and the limit is {MAX_STATIC_SHARED}; use `dynamic_shared` for more"
        )),
    }
}

/// The bytes of one packed word in device memory.
#[derive(Clone, Copy)]
struct Leaf {
    offset: usize,
    size: usize,
}

impl Leaf {
    fn read(self, bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..self.size].copy_from_slice(&bytes[self.offset..][..self.size]);
        u64::from_le_bytes(word)
    }

    /// Appends the leaves of a `ty` at `offset`, in the order in which it packs its words.
    fn collect(types: &Types, ty: Ty, offset: usize, leaves: &mut Vec<Self>) {
        match types[ty] {
            Type::Scalar(scalar) => leaves.push(Self { offset, size: scalar.size }),
            Type::Array(element, length) => {
                let stride = types.get_size(element);
                (0..length).for_each(|index| {
                    Self::collect(types, element, offset + index * stride, leaves)
                });
            }
            Type::Record(record) => {
                let record = &types.records[record];
                for (field, field_offset) in
                    record.fields.iter().zip(types.get_field_offsets(record))
                {
                    Self::collect(types, field.ty, offset + field_offset, leaves);
                }
            }
            _ => {}
        }
    }
}
