//! Turns templates into typed IR, once for each instance that a kernel reaches.
//!
//! Types flow from operands to results; placeholders supply those that only rustc can infer. Code
//! after a jump or a panic is dropped. The macro runs the same code with every type unknown.

mod branch;
mod builder;
mod builtin;
mod call;
mod closure;
mod constant;
mod control;
mod counted;
mod expression;
mod loops;
mod operator;
mod pattern;
mod place;
mod statement;
mod types;

use crate::Result;
use crate::analysis::effects;
use crate::describe::{self, Definition, GroupType, Placeholder, Source};
use crate::ir::{Body, Function, FunctionId, Global, Handle, Intrinsic, Module, Piece, Ty, Types};
use crate::ir::{KNOWN_FIELDS, TAG_FIELD};
use crate::template::{self, Encode, Template};
use builder::Builder;
use std::any::TypeId;
use std::collections::HashMap;
use std::rc::Rc;

/// How deep calls of the user's functions may nest.
const MAX_CALL_DEPTH: usize = 64;

/// A template with its placeholders filled.
struct Instance {
    definition: Definition,
    template: Rc<Template>,
}

#[derive(Default)]
struct Instantiator<'a> {
    module: Module,
    groups: &'a [GroupType],
    /// Records and callables, by their Rust types.
    types: HashMap<TypeId, Ty>,
    /// By the address of the encoding.
    templates: HashMap<*const u8, Rc<Template>>,
    instances: HashMap<TypeId, Rc<Instance>>,
    /// By instance, and by whether overflow is checked.
    functions: HashMap<(TypeId, bool), FunctionId>,
    /// The closure type that stands for each function that is used as a value.
    function_values: HashMap<TypeId, Ty>,
    constants: HashMap<(Ty, Vec<u64>), Handle<Global>>,
    /// The functions being instantiated, outermost first.
    call_stack: Vec<(TypeId, Rc<Instance>)>,
    /// The index of each field name of an unknown type.
    field_indices: HashMap<String, usize>,
}

pub fn instantiate_kernel(kernel: Definition, groups: &[GroupType]) -> Result<Module> {
    let mut instantiator = Instantiator { groups, ..Instantiator::default() };
    let instance = instantiator.decode(kernel)?;
    instantiator.add_function(&instance, instance.definition.source.checks_overflow)?;
    Ok(instantiator.module)
}

/// One function with unknown types, for the macro. The line of each location is its index.
pub fn instantiate_untyped(
    template: Rc<Template>,
    placeholders: Vec<Placeholder>,
) -> Result<Module> {
    const SOURCE: Source =
        Source { name: "", file: "", lines: &[], checks_overflow: false, template: &[] };
    let definition =
        Definition { source: &SOURCE, placeholders, owner: None, options: Default::default() };
    let known = KNOWN_FIELDS.map(String::from).into_iter().zip(TAG_FIELD + 1..);
    let mut instantiator = Instantiator { field_indices: known.collect(), ..Default::default() };
    instantiator.add_function(&Instance { definition, template }, false)?;
    Ok(instantiator.module)
}

/// The reason for a state that correct output of the macro never causes.
fn describe_bug(problem: impl std::fmt::Display) -> String {
    format!("{problem}, which is a bug in gpu-macros or gpu-compiler")
}

impl Instantiator<'_> {
    fn decode(&mut self, definition: Definition) -> Result<Instance> {
        let mut bytes = definition.source.template;
        let key = bytes.as_ptr();
        if let Some(template) = self.templates.get(&key) {
            return Ok(Instance { definition, template: template.clone() });
        }
        let template = Template::decode(&mut bytes);
        let template = Rc::new(template.ok_or_else(|| describe_bug("a template is malformed"))?);
        self.templates.insert(key, template.clone());
        Ok(Instance { definition, template })
    }

    fn get_instance(&mut self, function: describe::Function) -> Result<Rc<Instance>> {
        let instance = match self.instances.get(&function.id) {
            Some(instance) => instance.clone(),
            None => Rc::new(self.decode((function.define)())?),
        };
        self.instances.insert(function.id, instance.clone());
        let Some((path, called)) = function.called_as else { return Ok(instance) };
        let is_same_function = match instance.definition.owner {
            Some(owner) => owner == called,
            None => !instance.template.is_standard || path.starts_with("core::"),
        };
        if !is_same_function {
            let name = instance.definition.source.name;
            return Err(format!(
                "it calls `{path}`, which is not marked #[device] and shadows a device function `{name}`; mark or rename it"
            ));
        }
        Ok(instance)
    }

    /// The IR of `instance`, called from a function that has `caller_checks_overflow`.
    fn get_function(
        &mut self,
        id: TypeId,
        instance: &Rc<Instance>,
        caller_checks_overflow: bool,
    ) -> Result<FunctionId> {
        let (source, template) = (instance.definition.source, &instance.template);
        // Of the standard library's functions, only those that track their caller can overflow.
        let checks_overflow = match template.is_standard {
            true => template.tracks_caller && caller_checks_overflow,
            false => source.checks_overflow,
        };
        if let Some(&function) = self.functions.get(&(id, checks_overflow)) {
            return Ok(function);
        }
        if let Some(start) = self.call_stack.iter().position(|(caller, _)| *caller == id) {
            let callers = self.call_stack[start..].iter();
            let cycle: String = callers
                .map(|(_, caller)| format!("`{}` calls ", caller.definition.source.name))
                .collect();
            return Err(format!(
                "device code cannot recurse, and {cycle}`{}`; use a loop",
                source.name
            ));
        }
        let user_calls = self.call_stack.iter().filter(|(_, caller)| !caller.template.is_standard);
        if !template.is_standard && user_calls.count() == MAX_CALL_DEPTH {
            return Err(format!(
                "calls nest more than {MAX_CALL_DEPTH} deep at `{}`; use a loop",
                source.name
            ));
        }
        self.call_stack.push((id, instance.clone()));
        let function = self.add_function(instance, checks_overflow)?;
        self.call_stack.pop();
        self.functions.insert((id, checks_overflow), function);
        Ok(function)
    }

    fn add_function(&mut self, instance: &Instance, checks_overflow: bool) -> Result<FunctionId> {
        let (source, template) = (instance.definition.source, &*instance.template);
        let mut builder = Builder::new(self, instance, checks_overflow);
        let result = template.result.map_or(Ok(Types::UNIT), |result| builder.get_type(result))?;
        builder.open_frame(result, 0);
        let parameters = builder.declare_parameters(&template.parameters)?;
        let mut function = match &template.body {
            template::Body::Rust { value } => {
                builder.lower_body(&template.parameters, parameters, value)?;
                builder.close_frame(source.name, template.parameters.len()).0
            }
            template::Body::Cuda { pieces, is_expression } => {
                let polls = pieces.contains(&template::Piece::Polls);
                let pieces = pieces.iter().map(|piece| builder.lower_piece(piece));
                let pieces = pieces.collect::<Result<Vec<_>>>()?;
                let intrinsic = template.intrinsic.unwrap_or(Intrinsic::UNDECLARED);
                let function = builder.close_frame(source.name, template.parameters.len()).0;
                let (is_expression, has_result) = (*is_expression, template.result.is_some());
                Function {
                    effects: effects::get_intrinsic_effects(&intrinsic, &pieces, polls),
                    body: Body::Cuda { pieces, is_expression, has_result },
                    intrinsic: Some(intrinsic),
                    tracks_caller: true,
                    ..function
                }
            }
        };
        function.intrinsic = function.intrinsic.or(template.intrinsic);
        function.tracks_caller |= template.tracks_caller;
        function.inline = template.inline;
        Ok(self.push_function(function))
    }

    /// Completes the summary of `function`, and adds it to the module.
    fn push_function(&mut self, mut function: Function) -> FunctionId {
        let types = &self.module.types;
        let get_group = |ty| types.get_record(types.get_referent(ty))?.group;
        let group = function.parameters().filter_map(|(_, local)| get_group(local.ty)).min();
        function.group = function.group.or(group);
        function.effects |= effects::get_body_effects(&function, types);
        self.module.functions.push(function)
    }
}

impl Builder<'_, '_> {
    fn lower_piece(&mut self, piece: &template::Piece) -> Result<Piece> {
        Ok(match piece {
            template::Piece::Text { text } => Piece::Text(text.clone()),
            template::Piece::Parameter { index } => Piece::Parameter(*index),
            template::Piece::Splice { value } => match self.get_placeholder(*value)? {
                Placeholder::Text(text) => Piece::Text(text.clone()),
                _ => Piece::Type(self.get_type(*value)?),
            },
            template::Piece::ResultType => match self.instance.template.result {
                Some(result) => Piece::Type(self.get_type(result)?),
                None => Piece::Text("void".into()),
            },
            template::Piece::Site => Piece::Site,
            template::Piece::Polls => Piece::Text(String::new()),
        })
    }
}
