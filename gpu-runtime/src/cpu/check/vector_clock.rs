//! A vector clock over all threads, warps and blocks of a launch.
//!
//! A lock can pass through millions of threads, so a clock is a persistent Patricia tree. A copy
//! is free, and a join skips the subtrees that both sides share.

use super::access_record::Time;
use crate::cpu::hash::{WordMap, WordSet};
use std::cell::Cell;
use std::rc::Rc;

thread_local! {
    static NODE_COUNT: Cell<usize> = const { Cell::new(0) };
}

/// Returns the memory use of this OS thread's clocks, including the allocator's overhead.
pub(super) fn count_bytes_in_use() -> usize {
    NODE_COUNT.get() * (size_of::<Node>() + 3 * size_of::<usize>())
}

#[derive(Clone, Default)]
pub(super) struct VectorClock(Option<Rc<Node>>);

struct Node {
    /// The common prefix of all keys in the subtree: the bits above `bit`, or for a leaf the whole
    /// key.
    prefix: u64,
    /// The highest bit in which the keys below differ; 0 for a leaf.
    bit: u64,
    content: Content,
}

enum Content {
    Leaf(Time),
    Branch([Rc<Node>; 2]),
}

impl VectorClock {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether both are copies of one clock.
    #[inline]
    pub fn ptr_eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// The time before which all accesses of `key` are known.
    pub fn get(&self, key: u64) -> Time {
        let Some(mut node) = self.0.as_ref() else { return 0 };
        loop {
            match &node.content {
                Content::Branch(children) => node = &children[node.get_child_index(key)],
                Content::Leaf(time) => return if node.prefix == key { *time } else { 0 },
            }
        }
    }

    pub fn advance(&mut self, key: u64, time: Time) {
        self.join(&Self(Some(Node::new(key, 0, Content::Leaf(time)))));
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        if let Some(other) = &other.0 {
            self.0 = Some(
                self.0.as_ref().map_or_else(|| Rc::clone(other), |existing| join(existing, other)),
            );
        }
    }
}

/// Collects the keys of many clocks.
#[derive(Default)]
pub(super) struct LiveKeys {
    pub keys: WordSet<u64>,
    /// The addresses of the shared nodes that were visited.
    visited: WordSet<usize>,
}

impl LiveKeys {
    pub fn add(&mut self, clock: &VectorClock) {
        clock.0.iter().for_each(|node| self.visit(node));
    }

    fn visit(&mut self, node: &Rc<Node>) {
        let Content::Branch(children) = &node.content else {
            self.keys.insert(node.prefix);
            return;
        };
        if Rc::strong_count(node) == 1 || self.visited.insert(Rc::as_ptr(node).addr()) {
            children.iter().for_each(|child| self.visit(child));
        }
    }
}

/// Removes keys from many clocks, and preserves their structural sharing.
pub(super) struct Pruner {
    dropped_keys: WordSet<u64>,
    /// Each shared node and its pruned form, by address. Holding the node prevents reuse of its
    /// address.
    results: WordMap<usize, (Rc<Node>, Option<Rc<Node>>)>,
}

impl Pruner {
    pub fn new(dropped_keys: WordSet<u64>) -> Self {
        Self { dropped_keys, results: WordMap::default() }
    }

    pub fn prune(&mut self, clock: &mut VectorClock) {
        clock.0 = clock.0.take().and_then(|node| self.prune_node(&node));
    }

    fn prune_node(&mut self, node: &Rc<Node>) -> Option<Rc<Node>> {
        let Content::Branch([left, right]) = &node.content else {
            return (!self.dropped_keys.contains(&node.prefix)).then(|| Rc::clone(node));
        };
        let (address, is_shared) = (Rc::as_ptr(node).addr(), Rc::strong_count(node) > 1);
        if let Some((_, pruned)) = self.results.get(&address) {
            return pruned.clone();
        }
        let pruned = match (self.prune_node(left), self.prune_node(right)) {
            (Some(left), Some(right)) => Some(with_children(node, [left, right])),
            (left, right) => left.or(right),
        };
        if is_shared {
            self.results.insert(address, (Rc::clone(node), pruned.clone()));
        }
        pruned
    }
}

/// The bits of `key` above `bit`.
fn get_prefix(key: u64, bit: u64) -> u64 {
    key & !(bit | (bit - 1))
}

impl Drop for Node {
    fn drop(&mut self) {
        NODE_COUNT.set(NODE_COUNT.get() - 1);
    }
}

impl Node {
    fn new(prefix: u64, bit: u64, content: Content) -> Rc<Self> {
        NODE_COUNT.set(NODE_COUNT.get() + 1);
        Rc::new(Self { prefix, bit, content })
    }

    fn get_child_index(&self, key: u64) -> usize {
        usize::from(key & self.bit != 0)
    }

    /// Its children, if all keys of `other` belong under one of them.
    fn get_enclosing_children(&self, other: &Self) -> Option<&[Rc<Node>; 2]> {
        let Content::Branch(children) = &self.content else { return None };
        (self.bit > other.bit && get_prefix(other.prefix, self.bit) == self.prefix)
            .then_some(children)
    }

    fn has_children(&self, children: &[Rc<Node>; 2]) -> bool {
        matches!(&self.content, Content::Branch(existing) if (0..2).all(|i| Rc::ptr_eq(&existing[i], &children[i])))
    }
}

/// Returns `node` with `children`, reusing it if they are unchanged.
fn with_children(node: &Rc<Node>, children: [Rc<Node>; 2]) -> Rc<Node> {
    if node.has_children(&children) {
        return Rc::clone(node);
    }
    Node::new(node.prefix, node.bit, Content::Branch(children))
}

/// Returns the pointwise maximum. Where `a` and `b` are equal, the result shares the nodes of `b`.
fn join(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    if Rc::ptr_eq(a, b) {
        return Rc::clone(b);
    }
    let cover_same_keys = (a.prefix, a.bit) == (b.prefix, b.bit);
    match (&a.content, &b.content) {
        (Content::Leaf(first), Content::Leaf(second)) if cover_same_keys => {
            return Rc::clone(if first > second { a } else { b });
        }
        (Content::Branch(first), Content::Branch(second)) if cover_same_keys => {
            let children = [join(&first[0], &second[0]), join(&first[1], &second[1])];
            return with_children(if a.has_children(&children) { a } else { b }, children);
        }
        _ => {}
    }
    if let Some(children) = a.get_enclosing_children(b) {
        let (mut children, child_index) = (children.clone(), a.get_child_index(b.prefix));
        children[child_index] = join(&children[child_index], b);
        with_children(a, children)
    } else if let Some(children) = b.get_enclosing_children(a) {
        let (mut children, child_index) = (children.clone(), b.get_child_index(a.prefix));
        children[child_index] = join(a, &children[child_index]);
        with_children(b, children)
    } else {
        let bit = (a.prefix ^ b.prefix).isolate_highest_one();
        let children = if a.prefix & bit == 0 { [a, b] } else { [b, a] }.map(Rc::clone);
        Node::new(get_prefix(a.prefix, bit), bit, Content::Branch(children))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::hash::mix;

    #[test]
    fn joins_agree_with_plain_vector_clocks() {
        const KEYS: usize = 40;
        // The low bits keep short keys apart.
        let key = |index: usize| (mix(index as u64) >> (index % 4 * 20)) & !63 | index as u64;
        let mut clocks = vec![(VectorClock::default(), [0; KEYS]); 6];
        for step in 1..3000 {
            let pick_below = |salt: u64, bound: usize| mix(step * 8 + salt) as usize % bound;
            let (other, other_model) = clocks[pick_below(0, 6)].clone();
            let (clock, model) = &mut clocks[pick_below(1, 6)];
            match pick_below(2, 8) {
                0 => (*clock, *model) = (VectorClock::default(), [0; KEYS]),
                1..4 => {
                    clock.join(&other);
                    *model = std::array::from_fn(|index| model[index].max(other_model[index]));
                }
                _ => {
                    let (index, time) = (pick_below(3, KEYS), pick_below(4, 100) as Time);
                    clock.advance(key(index), time);
                    model[index] = model[index].max(time);
                }
            }
            assert_eq!(std::array::from_fn(|index| clock.get(key(index))), *model);
            if step % 500 == 0 {
                let mut pruner = Pruner::new((KEYS / 2..KEYS).map(key).collect());
                for (clock, model) in &mut clocks {
                    pruner.prune(clock);
                    model[KEYS / 2..].fill(0);
                }
            }
        }
    }
}
