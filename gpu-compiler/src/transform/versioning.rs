//! Gives a loop a second version without the checks that one guard before it can prove.
//!
//! If the guard fails, the loop runs as written, so a fault keeps its line, thread and index.

use super::ranges::Specializer;
use super::regions::{Mutations, Summaries};
use super::splicing::{Names, rewrite_bodies};
use super::unrolling::peel_groups;
use crate::ir::{
    Block, Effects, Expr, Loop, LoopKind, Module, Statement, StatementKind, Unroll,
    visit_statements,
};

/// The most expressions in a loop that gets a second version.
const MAX_LOOP_SIZE: usize = 600;

pub fn version_loops(module: &mut Module) {
    let summaries = Summaries::new(module);
    rewrite_bodies(module, |module, names, body| {
        let mutations = Mutations::new(body, &module.types);
        Versioner { module, names, summaries: &summaries, mutations }.rewrite_block(body);
    });
}

struct Versioner<'a> {
    module: &'a Module,
    names: &'a mut Names,
    summaries: &'a Summaries,
    mutations: Mutations,
}

impl Versioner<'_> {
    fn rewrite_block(&mut self, block: &mut Block) {
        for mut statement in std::mem::take(block) {
            if !self.can_version(&statement) || !self.version_loop(&statement, block) {
                self.rewrite_parts(&mut statement);
                block.push(statement);
            }
        }
    }

    fn rewrite_parts(&mut self, statement: &mut Statement) {
        statement.kind.for_each_part_mut(&mut |_| {}, &mut |inner| self.rewrite_block(inner));
    }

    /// The threads of a group may take different versions, so the loop cannot have a collective.
    /// A loop that the user unrolls stays as written.
    fn can_version(&self, statement: &Statement) -> bool {
        let StatementKind::Loop(_) = statement.kind else { return false };
        let (region, mut is_fixed) = (std::slice::from_ref(statement), false);
        visit_statements(region, &mut |inner| {
            is_fixed |= matches!(
                inner.kind,
                StatementKind::SelectThread(_)
                    | StatementKind::Loop(Loop { unroll: Unroll::Full, .. })
            );
        });
        let summary = self.summaries.summarize(region);
        !is_fixed && !summary.cooperates && summary.size <= MAX_LOOP_SIZE
    }

    /// Appends both versions to `block`, unless they would not differ.
    fn version_loop(&mut self, statement: &Statement, block: &mut Block) -> bool {
        let (location, mut slow, mut prologue) =
            (statement.location, statement.clone(), Block::new());
        if let StatementKind::Loop(Loop { kind: LoopKind::Counted(counted), .. }) = &mut slow.kind
            && counted.start.effects != Effects::NONE
        {
            let local = self.names.add_temporary("start", counted.start.ty);
            let variable = Expr::local(local, counted.start.ty);
            let start = std::mem::replace(&mut counted.start, variable);
            prologue.push(Statement { kind: StatementKind::Let(local, Some(start)), location });
        }
        let mut fast = self.names.duplicate(std::slice::from_ref(&slow), Default::default());
        let mut specializer = Specializer::new(self.module, self.names, &fast, &self.mutations);
        if let StatementKind::Loop(repeat) = &mut fast[0].kind {
            specializer.visit_outermost_loop(repeat);
        }
        let has_gain = specializer.removed_count > 0;
        let Some((definitions, guard)) = specializer.guard.finish(location).filter(|_| has_gain)
        else {
            return false;
        };
        self.rewrite_parts(&mut fast[0]);
        let groups = peel_groups(&mut fast[0], self.names);
        fast.splice(..0, groups.into_iter().flatten());
        block.extend(prologue.into_iter().chain(definitions));
        block.push(Statement::create_if(guard, fast, vec![slow], location));
        true
    }
}
