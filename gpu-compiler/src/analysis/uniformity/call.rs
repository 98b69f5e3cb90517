//! Calls: of Rust bodies, which are analyzed once for each context, and of intrinsics.

use super::execute::{Control, Interpreter, Jump, MAX_PRECISE_PASSES};
use super::facts::{Alignment, Bound, Facts};
use super::launch::LaunchClass;
use super::place::Place;
use super::state::State;
use super::value::{Origin, Step, Value};
use super::violation::{Cause, Divergence};
use super::{Analyzer, Violation};
use crate::ir::{Expr, FunctionId, Intrinsic, Location, ResultRule, Scope, TAG_FIELD, Ty};
use std::collections::BTreeSet;
use std::rc::Rc;

/// The indices of [`KNOWN_FIELDS`](crate::ir::KNOWN_FIELDS).
const RANGE_FIELDS: [usize; 2] = [TAG_FIELD + 1, TAG_FIELD + 2];
const UNTYPED_X_FIELD: usize = TAG_FIELD + 3;

/// One way in which a function is called.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Context {
    pub function: FunctionId,
    pub control: Scope,
    pub arguments: Vec<Value>,
    /// The caller's variables that the arguments reach. Their slots follow the scratch slot.
    pub objects: Vec<Value>,
}

pub(super) struct Summary {
    result: Value,
    /// The objects after the call; `None` if it does not return.
    objects: Option<Vec<Value>>,
    pub violations: Vec<Violation>,
    shared_arrays: BTreeSet<usize>,
}

impl Analyzer<'_> {
    pub fn summarize(&mut self, context: Context) -> Rc<Summary> {
        if let Some(summary) = self.summaries.get(&context) {
            return summary.clone();
        }
        let (module, function) = (self.module, &self.module.functions[context.function]);
        let objects = function.locals.len() + 1..function.locals.len() + 1 + context.objects.len();
        let mut state = State::new(objects.end);
        for (slot, value) in
            (0..).zip(&context.arguments).chain(objects.clone().zip(&context.objects))
        {
            state.set(slot, value.clone());
        }
        let mut interpreter = Interpreter {
            analyzer: self,
            module,
            function,
            state,
            is_reachable: true,
            control: Control { scope: context.control, divergence: None },
            location: function.location,
            arrivals: Default::default(),
            jumps: Vec::new(),
            loop_heads: Default::default(),
            result: Value::Unset,
            violations: Vec::new(),
            shared_arrays: BTreeSet::new(),
        };
        interpreter.execute_block(function.statements(), false);
        interpreter.arrive(Jump::Return);
        let Interpreter { state, is_reachable, result, violations, shared_arrays, .. } =
            interpreter;
        let objects = is_reachable.then(|| objects.map(|slot| state.get(slot).clone()).collect());
        let summary = Rc::new(Summary { result, objects, violations, shared_arrays });
        self.summaries.insert(context, summary.clone());
        summary
    }
}

impl Interpreter<'_, '_> {
    pub fn evaluate_call(
        &mut self,
        id: FunctionId,
        arguments: &[Expr],
        location: Location,
    ) -> Value {
        let function = &self.module.functions[id];
        let values = self.evaluate_operands(arguments.iter());
        let intrinsic = function.intrinsic.unwrap_or_default();
        if let Some(group) =
            function.group.filter(|&group| intrinsic.is_collective && group < self.control.scope)
        {
            let Control { scope: control, divergence } = self.control;
            let (name, calls) = (function.name.clone(), Vec::new());
            self.add_violation(Violation { name, location, calls, group, control, divergence });
        }
        let outer = self.control;
        self.narrow(intrinsic.section.unwrap_or_default(), Cause::Section, location);
        let result = match intrinsic.result {
            Some(rule) => self.call_intrinsic(intrinsic, rule, arguments, values, location),
            None => self.call_function(id, values, location),
        };
        self.control = outer;
        result
    }

    fn add_violation(&mut self, violation: Violation) {
        let is_same = |known: &&mut Violation| {
            (known.location, &known.name) == (violation.location, &violation.name)
        };
        match self.violations.iter_mut().find(is_same) {
            Some(known) if known.control < violation.control => *known = violation,
            Some(_) => {}
            None => self.violations.push(violation),
        }
    }

    fn call_function(
        &mut self,
        function: FunctionId,
        arguments: Vec<Value>,
        location: Location,
    ) -> Value {
        let first_object = self.module.functions[function].locals.len() + 1;
        let mut slots = Vec::new();
        let export = |value: &Value, slots: &mut Vec<usize>| {
            value.rename(&mut |origin| {
                let Origin::Slot(slot) = origin else { return Some(origin) };
                let index = slots.iter().position(|&known| known == slot).unwrap_or_else(|| {
                    slots.push(slot);
                    slots.len() - 1
                });
                Some(Origin::Slot(first_object + index))
            })
        };
        let arguments = arguments.iter().map(|argument| export(argument, &mut slots)).collect();
        let mut objects = Vec::new();
        while let Some(&slot) = slots.get(objects.len()) {
            objects.push(export(self.state.get(slot), &mut slots));
        }
        let context = Context { function, control: self.control.scope, arguments, objects };
        let summary = self.analyzer.summarize(context);

        for mut violation in summary.violations.iter().cloned() {
            match &mut violation.divergence {
                None => {
                    violation.calls.extend((!self.function.is_standard).then_some(location));
                    violation.divergence = self.control.divergence;
                }
                Some(divergence) if divergence.is_in_library => {
                    let is_in_library = self.function.is_standard;
                    *divergence = Divergence { cause: Cause::Callback, location, is_in_library };
                }
                Some(_) => {}
            }
            self.add_violation(violation);
        }
        self.state.invalidate_handles(&summary.shared_arrays);
        self.shared_arrays.extend(&summary.shared_arrays);
        let import = |value: &Value| {
            value.rename(&mut |origin| match origin {
                Origin::Slot(slot) => Some(Origin::Slot(slots[slot.checked_sub(first_object)?])),
                _ => Some(origin),
            })
        };
        self.is_reachable &= summary.objects.is_some();
        for (&slot, object) in slots.iter().zip(summary.objects.iter().flatten()) {
            self.state.set(slot, import(object));
        }
        import(&summary.result)
    }

    /// Runs a closure of type `ty` any number of times, with arguments that are uniform in `scope`
    /// or that it returned before. Returns the uniformity of its results.
    fn run_callback(
        &mut self,
        mut ty: Ty,
        mut closure: Value,
        scope: Scope,
        location: Location,
    ) -> Scope {
        let types = &self.module.types;
        let mut place = Place::slot(self.function.locals.len());
        self.overwrite(&place, &closure, true);
        while let Some(target) = types.get_target(ty) {
            place = self.dereference(closure);
            (ty, closure) = (target, self.load(&place));
        }
        let Some(function) = types.get_record(ty).and_then(|record| record.function) else {
            return scope;
        };
        let (environment, mut results) = (self.take_address(place), Scope::Grid);
        for pass in 0.. {
            let before = (self.state.clone(), self.is_reachable, results);
            let argument = self.analyzer.create_uniform().raise(scope.max(results));
            let mut arguments = vec![argument; self.module.functions[function].parameter_count];
            arguments[0] = environment.clone();
            let result = self.call_function(function, arguments, location);
            if !self.analyzer.is_optimistic {
                results = results.max(self.state.follow(&result).0);
            }
            let after = std::mem::replace(&mut self.state, before.0.clone());
            self.state.join(&after, pass >= MAX_PRECISE_PASSES);
            self.is_reachable = before.1;
            if (&before.0, before.2) == (&self.state, results) {
                break;
            }
        }
        results
    }

    fn call_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        rule: ResultRule,
        arguments: &[Expr],
        values: Vec<Value>,
        location: Location,
    ) -> Value {
        let types = &self.module.types;
        let is_closure = |argument: &Expr| {
            types.get_record(types.get_referent(argument.ty)).is_some_and(|r| r.function.is_some())
        };
        let (closures, data): (Vec<_>, Vec<_>) =
            arguments.iter().zip(&values).partition(|(argument, _)| is_closure(argument));
        let mut scope = if let ResultRule::Computed { scope } = rule { scope } else { Scope::Grid };
        let mut origins = BTreeSet::new();
        for (_, value) in data.iter().filter(|_| !self.analyzer.is_optimistic) {
            let (value_scope, value_origins) = self.state.follow(value);
            scope = scope.max(value_scope);
            origins.extend(value_origins);
        }
        self.check_handles(&origins);
        let outer = self.control;
        self.narrow(scope, Cause::Callback, location);
        for (argument, value) in closures {
            scope = scope.max(self.run_callback(argument.ty, value.clone(), scope, location));
        }
        self.control = outer;
        match rule {
            ResultRule::Computed { .. } => {
                let result = Value::Opaque(Facts::new(scope), origins.into_iter().collect());
                for (_, value) in data.into_iter().filter(|_| !intrinsic.is_pure) {
                    let is_tracked = matches!(value, Value::Pointer(_));
                    let place =
                        self.dereference(if is_tracked { value.clone() } else { value.collapse() });
                    let holds_pointer = self
                        .state
                        .follow(&self.load(&place))
                        .1
                        .iter()
                        .any(|o| matches!(o, Origin::Slot(_)));
                    // What it can reach through further references, it can write too.
                    let place =
                        if holds_pointer { self.dereference(value.collapse()) } else { place };
                    self.store(
                        &place,
                        &if holds_pointer { result.clone() } else { Value::opaque(scope) },
                        false,
                    );
                }
                result
            }
            ResultRule::AssumedUnknown => {
                for (_, value) in data {
                    let place = self.dereference(value.clone());
                    let place = self.dereference_all(place);
                    self.overwrite(&place, &self.analyzer.create_uniform(), true);
                }
                self.analyzer.create_uniform()
            }
            _ => self.apply_rule(rule, values),
        }
    }

    /// The result of an intrinsic that writes no variable.
    fn apply_rule(&mut self, rule: ResultRule, values: Vec<Value>) -> Value {
        let resolve = |value| {
            let place = self.dereference(value);
            let place = self.dereference_all(place);
            self.load(&place)
        };
        let values: Vec<_> = values.into_iter().map(resolve).collect();
        let [first, second, third] =
            [0, 1, 2].map(|index| values.get(index).cloned().unwrap_or_default());
        let (class, uniform) = (self.analyzer.class, self.analyzer.create_uniform());
        let create = |scope, alignment, holds, bound| {
            let alignment = if holds { alignment } else { Alignment::Unknown };
            Value::scalar(Facts { scope, alignment, bound })
        };
        let x_field = if self.analyzer.is_optimistic { UNTYPED_X_FIELD } else { 0 };
        let create_dim3 = |x, rest| Value::record([(x_field, x)].into(), Value::opaque(rest));
        let has_aligned_rows = class.has(LaunchClass::ALIGNED_ROWS);
        match rule {
            ResultRule::Fixed { scope } => uniform.raise(scope),
            ResultRule::Agreed { scope } => second.lower(scope),
            ResultRule::Shuffled => second.lower(third.get_scope().max(Scope::Warp)),
            ResultRule::Element => first.get_part(Step::Element).raise(second.get_scope()),
            ResultRule::ThreadIndex => {
                let fits_rows = has_aligned_rows || class.has(LaunchClass::SINGLE_ROW);
                let x = create(Scope::Thread, Alignment::LaneOffset, fits_rows, Bound::BlockSize);
                create_dim3(x, if fits_rows { Scope::Warp } else { Scope::Thread })
            }
            ResultRule::BlockIndex => {
                let bound = if class.has(LaunchClass::SMALL_GRID) {
                    Bound::BlockIndex
                } else {
                    Bound::Unknown
                };
                create_dim3(create(Scope::Block, Alignment::Unknown, false, bound), Scope::Block)
            }
            ResultRule::BlockShape => {
                let x =
                    create(Scope::Grid, Alignment::Multiple, has_aligned_rows, Bound::BlockSize);
                create_dim3(x, Scope::Grid)
            }
            ResultRule::GridShape => Value::opaque(Scope::Grid),
            ResultRule::GridStride => Value::opaque(Scope::Thread),
            ResultRule::BlockRank => {
                create(Scope::Thread, Alignment::LaneOffset, true, Bound::BlockSize)
            }
            ResultRule::BlockSize => create(
                Scope::Grid,
                Alignment::Multiple,
                class.has(LaunchClass::WHOLE_WARPS),
                Bound::BlockSize,
            ),
            ResultRule::AssumedComputed => {
                let facts = values.iter().map(Value::get_facts);
                let scope = facts.clone().map(|facts| facts.scope).max().unwrap_or_default();
                let counts_lanes =
                    facts.clone().any(|facts| facts.alignment == Alignment::LaneOffset);
                let alignment =
                    if counts_lanes { Alignment::LaneOffset } else { Alignment::Multiple };
                create(scope, alignment, true, Bound::Unknown)
            }
            ResultRule::AssumedLength => uniform.raise(count_items(&first)),
            ResultRule::AssumedIterator => {
                let scope = count_items(&first).max(second.get_facts().scope);
                Value::Slice(scope, Rc::new(first.get_part(Step::Element).raise(scope)))
            }
            ResultRule::AssumedAdapter => {
                Value::Slice(count_items(&first).max(count_items(&second)), Rc::new(uniform))
            }
            ResultRule::AssumedGridStride => Value::Slice(Scope::Thread, Rc::new(uniform)),
            ResultRule::AssumedNext => {
                let tag = Value::opaque(count_items(&first));
                Value::record([(TAG_FIELD, tag)].into(), first.get_part(Step::Element))
            }
            ResultRule::Computed { scope } => Value::opaque(scope),
            ResultRule::AssumedUnknown => uniform,
        }
    }
}

/// In the macro: the uniformity of the number of items in a slice, an iterator or a range.
fn count_items(value: &Value) -> Scope {
    match value {
        Value::Slice(length, _) => *length,
        Value::Record(_) => {
            let [start, end] =
                RANGE_FIELDS.map(|field| value.get_part(Step::Field(field)).get_scope());
            start.max(end)
        }
        _ => Scope::Grid,
    }
}
