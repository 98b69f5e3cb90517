//! The kernel's own function.

use super::function::FunctionWriter;
use super::source::Lines;
use crate::Result;
use crate::describe::KernelOptions;
use crate::program::ParameterKind;

/// What one multiprocessor holds at most, on any GPU. The assembler ignores a request for more.
const MAX_RESIDENT_BLOCKS: u32 = 32;
const MAX_RESIDENT_WARPS: u32 = 64;

fn write_launch_bounds(options: &KernelOptions) -> Result<String> {
    let declared = options.threads.map(|[x, y, z]| x.saturating_mul(y).saturating_mul(z));
    match (declared.or(options.max_threads), options.min_blocks) {
        (None, None) => Ok(String::new()),
        (None, Some(_)) => Err("`min_blocks` needs `threads` or `max_threads` beside it".into()),
        (Some(threads @ 1..=1024), None) => Ok(format!("__launch_bounds__({threads}) ")),
        (Some(threads @ 1..=1024), Some(blocks)) => {
            let max_blocks = MAX_RESIDENT_BLOCKS.min(MAX_RESIDENT_WARPS / threads.div_ceil(32));
            if !(1..=max_blocks).contains(&blocks) {
                return Err(format!(
                    "`min_blocks` must be 1 to {max_blocks}, as no multiprocessor holds more blocks of {threads} threads"
                ));
            }
            Ok(format!("__launch_bounds__({threads}, {blocks}) "))
        }
        (Some(threads), _) => {
            Err(format!("it declares {threads} threads, and a block has 1 to 1024"))
        }
    }
}

impl FunctionWriter<'_> {
    /// The parameters are those of [`Parameters`](crate::program::Parameters).
    pub fn write_entry(&mut self, name: &str, options: &KernelOptions) -> Result<Lines> {
        let mut declarations = vec!["rs::Site site".to_owned()];
        self.prologue.location = Some(self.function.location);
        for (id, parameter) in self.function.parameters() {
            let (variable, ty) =
                (self.locals[id.index()].clone(), self.get_type_name(parameter.ty));
            match ParameterKind::new(self.types(), parameter.ty) {
                ParameterKind::Buffer { element, is_writable } => {
                    let [data, len, count] = ["data", "len", "count"]
                        .map(|part| self.claim_name(&format!("{variable}_{part}")));
                    let element = self.get_type_name(element);
                    let pointer = match is_writable {
                        true => format!("{element}*"),
                        false => format!("const {element}* __restrict__"),
                    };
                    declarations.push(format!(
                        "{pointer} {data}, usize {len}, const usize* __restrict__ {count}"
                    ));
                    self.prologue
                        .push(format!("{ty} {variable}({data}, rs::length({len}, {count}));"));
                }
                ParameterKind::Group(_) => self.prologue.push(format!("{ty} {variable}{{}};")),
                ParameterKind::Value => declarations.push(format!("{ty} {variable}")),
            }
        }
        let (mut lines, mut parameters) = (Lines::default(), Lines::default());
        (lines.location, parameters.location) = (self.prologue.location, self.prologue.location);
        let last = declarations.len() - 1;
        for (index, declaration) in declarations.into_iter().enumerate() {
            parameters.push(if index == last { declaration } else { declaration + "," });
        }
        let bounds = write_launch_bounds(options)?;
        lines.push_nested(format!("extern \"C\" __global__ void {bounds}{name}("), parameters);
        lines.push_nested(") {", self.write_body());
        lines.push("}");
        Ok(lines)
    }
}
