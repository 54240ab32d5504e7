//! Name scopes, and names made unique.
//!
//! A thread's open scopes serve every graph. One gets its name in a graph when it is first needed there, so a scope
//! that stays empty takes no name.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;

use super::Graph;
use super::name::escape_name;
use crate::error::Result;

/// Stands for one opening of a scope. Never zero.
pub type ScopeToken = u64;

thread_local! {
    /// The outermost first.
    static OPEN_SCOPES: RefCell<Vec<(ScopeToken, String)>> = const { RefCell::new(Vec::new()) };
}

/// Opens a scope inside this thread's current one. A name that ends in `/` is instead the full name of a scope to
/// enter again, and `/` alone is the root.
pub fn push_scope(name: &str) -> ScopeToken {
    static NEXT_TOKEN: AtomicU64 = AtomicU64::new(1);
    let token = NEXT_TOKEN.fetch_add(1, Ordering::Relaxed);
    let name = if name == "/" { String::new() } else { escape_name(name) };
    OPEN_SCOPES.with_borrow_mut(|open| open.push((token, name)));
    token
}

/// Scopes that were opened later stay open, as coroutines that share a thread close theirs in any order.
pub fn pop_scope(token: ScopeToken) -> Result<()> {
    let closed =
        OPEN_SCOPES.with_borrow_mut(|open| Some(open.remove(open.iter().rposition(|scope| scope.0 == token)?)));
    closed.map(drop).ok_or_else(|| error!(FailedPrecondition, "that name scope is not open on this thread"))
}

#[derive(Default)]
pub(super) struct Names {
    /// Each name of a node or a scope, and the first suffix that may be free after it.
    taken: HashMap<Box<str>, u64>,
    /// How many of the graph's nodes are in `taken`. Graphs that never ask for a unique name pay nothing.
    indexed: usize,
    /// The full name, with its slash, of each scope that has been used here.
    scopes: HashMap<ScopeToken, String>,
}

impl Names {
    /// The nodes from `count` on are gone.
    pub(super) fn truncate(&mut self, count: usize) {
        self.indexed = self.indexed.min(count);
    }

    /// Takes a name, and the scopes around it.
    fn take(&mut self, mut name: &str) {
        while !self.taken.contains_key(name) {
            self.taken.insert(name.into(), 1);
            name = name.rsplit_once('/').map_or(name, |(outer, _)| outer);
        }
    }
}

impl Graph {
    /// This thread's scope, such as `outer/inner/`; empty at the root.
    pub fn name_scope(&mut self) -> String {
        OPEN_SCOPES.with_borrow(|open| {
            let is_full = |name: &str| name.is_empty() || name.ends_with('/');
            let known = |(token, name): &(ScopeToken, String)| {
                if is_full(name) { Some(name.clone()) } else { self.names.scopes.get(token).cloned() }
            };
            let innermost = open.iter().enumerate().rev().find_map(|(depth, scope)| Some((depth + 1, known(scope)?)));
            let (depth, mut scope) = innermost.unwrap_or_default();
            for (token, name) in &open[depth..] {
                scope = self.unique_name(scope + name);
                self.names.take(&scope);
                scope.push('/');
                self.names.scopes.insert(*token, scope.clone());
            }
            scope
        })
    }

    /// A name from a program's source, or `default` if that is empty, as a node's in this thread's scope.
    pub fn scoped_name(&mut self, name: &str, default: &str) -> String {
        let name = Some(name.trim_end_matches('/')).filter(|name| !name.is_empty()).unwrap_or(default);
        self.name_scope() + &escape_name(name)
    }

    /// `wanted`, or else the first of `wanted_1`, `wanted_2` and so on, that no node or scope has.
    pub fn unique_name(&mut self, wanted: String) -> String {
        let names = &mut self.names;
        self.nodes[names.indexed..].iter().for_each(|node| names.take(&node.name));
        names.indexed = self.nodes.len();
        let Some(&first) = names.taken.get(wanted.as_str()) else { return wanted };
        let mut numbered = (first..).map(|suffix| (suffix, format!("{wanted}_{suffix}")));
        let (suffix, name) = numbered.find(|(_, name)| !names.taken.contains_key(name.as_str())).expect("endless");
        names.taken.insert(wanted.into(), suffix);
        name
    }
}
