//! Resolves names to variables.

use super::slots::Slot;
use crate::hygiene::{private, resolve};
use crate::syntax::name;
use crate::uniformity::Role;
use gpu_compiler::template::{self, VariableIndex};
use proc_macro2::Ident;
use std::collections::HashMap;

#[derive(Clone)]
pub(super) struct Variable {
    pub ident: Ident,
    pub index: VariableIndex,
    /// The slot that is tied to its type, if one is.
    pub slot: Option<Slot>,
    pub role: Role,
    /// Whether the pattern that declares it may name a constant or a variant instead.
    pub may_be_constant: bool,
    /// Whether the witness declares it, and not a pattern of the user's.
    pub is_renamed: bool,
    /// Whether an item of an inner block shadows it.
    pub is_shadowed: bool,
}

#[derive(Default)]
pub(super) struct Scope {
    pub variables: Vec<template::Variable>,
    /// The variables of each name, and the order in which the names were declared.
    visible: HashMap<String, Vec<Variable>>,
    declared: Vec<String>,
}

impl Scope {
    /// A variable that is not visible until it is passed to `declare`.
    pub fn create_variable(&mut self, ident: &Ident, is_mutable: bool) -> Variable {
        self.variables.push(template::Variable { name: name(ident), is_mutable });
        let index = self.variables.len() - 1;
        Variable {
            ident: ident.clone(),
            index,
            slot: None,
            role: Role::Value,
            may_be_constant: false,
            is_renamed: false,
            is_shadowed: false,
        }
    }

    pub fn declare(&mut self, variable: Variable) {
        let name = self.variables[variable.index].name.clone();
        self.visible.entry(name.clone()).or_default().push(variable);
        self.declared.push(name);
    }

    /// Makes `ident` name an item, and no longer a variable.
    pub fn shadow(&mut self, ident: &Ident) {
        if let Some(variable) = self.find(ident).cloned() {
            self.declare(Variable { is_shadowed: true, ..variable });
        }
    }

    pub fn depth(&self) -> usize {
        self.declared.len()
    }

    /// Forgets the variables that were declared since the scope had this `depth`.
    pub fn leave(&mut self, depth: usize) {
        for name in self.declared.drain(depth..) {
            self.visible.get_mut(&name).and_then(Vec::pop);
        }
    }

    pub fn find(&self, ident: &Ident) -> Option<&Variable> {
        let named = self.visible.get(&name(ident))?.iter();
        resolve(ident, named.map(|variable| (&variable.ident, variable)))
            .filter(|variable| !variable.is_shadowed)
    }
}

impl Variable {
    /// The name by which the witness knows this variable, at its use `ident`.
    ///
    /// For each variable of unreachable code whose name has no leading `_`, rustc's lint for unused
    /// variables searches the whole function, which would take quadratic time.
    pub fn get_witness_name(&self, ident: &Ident) -> Ident {
        match self.is_renamed {
            _ if ident == "self" => private("this"),
            true => Ident::new(&format!("_{}_{}", name(ident), self.index), ident.span()),
            false => ident.clone(),
        }
    }
}
