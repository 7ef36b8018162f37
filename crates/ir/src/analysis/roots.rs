//! Sets of roots that are searched for aliases.

use rustc_hash::FxHashSet;

use crate::{Function, Value};

/// Most roots can alias no other, so a search need not compare them all.
#[derive(Default)]
pub struct Roots {
    members: FxHashSet<Value>,
    /// Pointers that are chosen at run time.
    untraced: Vec<Value>,
    /// Parameters and variables that others may reach.
    open: Vec<Value>,
    exclusive: Vec<Value>,
}

impl Roots {
    /// The set of these [roots](Function::root) of `f`.
    pub fn of(f: &Function, roots: impl IntoIterator<Item = Value>) -> Self {
        let mut set = Self::default();
        roots.into_iter().for_each(|root| set.insert(f, root));
        set
    }

    /// Adds a root of `f`, unless it is a member.
    pub fn insert(&mut self, f: &Function, root: Value) {
        if self.members.insert(root) {
            match f.root_layout(root) {
                None => self.untraced.push(root),
                Some(_) if f.is_exclusive(root) => self.exclusive.push(root),
                Some(_) => self.open.push(root),
            }
        }
    }

    /// Whether `root` is a member, or [may alias](Function::roots_may_alias) one.
    pub fn reaches(&self, f: &Function, root: Value) -> bool {
        self.members.contains(&root) || self.aliases(f, root).next().is_some()
    }

    /// The members that may alias `root`, other than itself.
    pub fn aliases(&self, f: &Function, root: Value) -> impl Iterator<Item = Value> {
        let kinds = match f.root_layout(root) {
            None => 3,
            Some(_) if f.is_exclusive(root) => 1,
            Some(_) => 2,
        };
        let candidates = [&self.untraced, &self.open, &self.exclusive].into_iter().take(kinds);
        candidates.flatten().copied().filter(move |&it| it != root && f.roots_may_alias(it, root))
    }
}
