//! The types of random expressions.

use rand::prelude::*;
use std::fmt;

const SIGNED: [&str; 5] = ["i8", "i16", "i32", "i64", "isize"];
const UNSIGNED: [&str; 5] = ["u8", "u16", "u32", "u64", "usize"];
const FLOATS: [&str; 2] = ["f32", "f64"];
const HALVES: [&str; 2] = ["f16", "bf16"];

/// `Record` and `Shape` are the struct and the enum in `src/support`.
const NAMED: [&str; 3] = ["bool", "Record", "Shape"];

#[derive(Clone, PartialEq)]
pub enum Type {
    Named(&'static str),
    /// Of three elements.
    Array(Box<Type>),
    Option(Box<Type>),
    Tuple(Box<Type>, Box<Type>),
}

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        let mut names = [&SIGNED[..], &UNSIGNED, &FLOATS, &HALVES, &NAMED].into_iter().flatten();
        names.find(|candidate| **candidate == name).map(|name| Self::Named(name))
    }

    pub fn random(rng: &mut StdRng, depth: u32) -> Self {
        let part = |rng: &mut StdRng| Box::new(Self::random(rng, depth - 1));
        let names: &[_] = match rng.random_range(0..if depth == 0 { 13 } else { 17 }) {
            0..4 => &SIGNED,
            4..8 => &UNSIGNED,
            8..10 => &FLOATS,
            10 => &HALVES,
            11..13 => &NAMED,
            13..15 => return Self::Array(part(rng)),
            15 => return Self::Option(part(rng)),
            _ => return Self::Tuple(part(rng), part(rng)),
        };
        Self::Named(names[rng.random_range(..names.len())])
    }

    /// Whether this is of the `kind` that heads a group of rules.
    pub fn is(&self, kind: &str) -> bool {
        match (kind, self) {
            ("any", _) => true,
            ("integer", _) => self.is("signed") || self.is("unsigned"),
            ("number", _) => self.is("integer") || self.is("float"),
            // A type that shared memory can hold, of at most 48 bytes.
            ("element", Self::Named(name)) => *name != "Shape",
            ("element", Self::Array(_) | Self::Tuple(..)) => {
                self.parts().iter().all(|part| part.parts().is_empty() && part.is(kind))
            }
            ("signed", Self::Named(name)) => SIGNED.contains(name),
            ("unsigned", Self::Named(name)) => UNSIGNED.contains(name),
            ("float", Self::Named(name)) => FLOATS.contains(name),
            ("half", Self::Named(name)) => HALVES.contains(name),
            (_, Self::Named(name)) => kind == *name,
            (_, Self::Array(_)) => kind == "array",
            (_, Self::Option(part)) => kind == "option" || kind == "checked" && part.is("integer"),
            (_, Self::Tuple(..)) => kind == "tuple",
        }
    }

    pub fn parts(&self) -> Vec<Self> {
        match self {
            Self::Named(_) => Vec::new(),
            Self::Array(part) | Self::Option(part) => vec![(**part).clone()],
            Self::Tuple(first, second) => vec![(**first).clone(), (**second).clone()],
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Array(element) => write!(f, "[{element}; 3]"),
            Self::Option(part) => write!(f, "Option<{part}>"),
            Self::Tuple(first, second) => write!(f, "({first}, {second})"),
        }
    }
}
