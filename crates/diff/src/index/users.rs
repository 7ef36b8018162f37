//! The instructions that use pointers into each root.

use kerngrad_ir::analysis::Roots;
use kerngrad_ir::*;
use rustc_hash::FxHashMap;

/// Offsets and tests for null do not count: they touch nothing.
pub struct Users {
    roots: Roots,
    insts: FxHashMap<Value, Vec<Inst>>,
}

impl Users {
    pub fn of(f: &Function) -> Self {
        let mut users = Self { roots: Roots::default(), insts: FxHashMap::default() };
        for inst in f.walk(f.body) {
            match f[inst].op {
                Op::Offset { .. } => continue,
                Op::Compare(_) if f.uses(inst).any(|it| f.as_constant(it).is_some()) => continue,
                _ => {}
            }
            for root in f.uses(inst).filter(|&it| f.ty(it).is_pointer()).map(|it| f.root(it)) {
                users.roots.insert(f, root);
                users.insts.entry(root).or_default().push(inst);
            }
        }
        users.insts.values_mut().for_each(Vec::dedup);
        users
    }

    /// Those of this very root, in program order.
    pub fn direct(&self, root: Value) -> &[Inst] {
        self.insts.get(&root).map_or(&[], Vec::as_slice)
    }

    /// Those of the other roots that may alias it.
    pub fn through_aliases(&self, f: &Function, root: Value) -> impl Iterator<Item = Inst> {
        self.roots.aliases(f, root).flat_map(|alias| self.direct(alias)).copied()
    }
}
