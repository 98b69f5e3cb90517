//! How Rust types and functions describe themselves to the compiler.

mod callee;
mod definition;
mod identity;
mod operators;
mod placeholders;
mod primitives;
mod record;
mod scalars;
mod shadowing;
mod types;
mod variants;
mod witness;

pub use callee::*;
pub use definition::*;
pub use gpu_compiler::describe::{Function, Placeholder, Shape, Source, Type, Words};
pub(crate) use identity::get_type_id;
pub use operators::*;
pub use placeholders::*;
pub use record::*;
pub use scalars::*;
pub use shadowing::*;
pub use types::*;
pub use variants::*;
pub use witness::*;
