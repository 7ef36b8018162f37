//! Where pointers may point, through selections, loops, and private and local memory.

use std::collections::BTreeMap;

use kerngrad_ir::{Def, Function, Inst, Op, Space, Value};
use rustc_hash::FxHashMap;

use super::origins::choices;
use crate::query::{gcd, is_undefined, is_zero, uncast};

/// The distances `offset + k * step` from a root, in bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Distances {
    pub offset: i64,
    pub step: u64,
}

impl Distances {
    /// A size that divides them all.
    pub fn unit(self) -> u64 {
        gcd(self.step, self.offset.unsigned_abs())
    }

    fn joined(self, other: Self) -> Self {
        let apart = self.offset.abs_diff(other.offset);
        Self { step: gcd(gcd(self.step, other.step), apart), ..self }
    }

    fn meets(self, other: Self) -> bool {
        self.offset.abs_diff(other.offset).is_multiple_of(gcd(self.step, other.step))
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Targets {
    /// Parameters, variables and null pointers.
    pub roots: BTreeMap<Value, Distances>,
    /// Whether it may also point anywhere else.
    pub is_open: bool,
}

impl Targets {
    fn add(&mut self, other: &Self) {
        self.is_open |= other.is_open;
        for (&root, &more) in &other.roots {
            self.roots.entry(root).and_modify(|own| *own = own.joined(more)).or_insert(more);
        }
    }

    fn meets(&self, other: &Self) -> bool {
        let meets = |(root, &own): (_, &Distances)| other.roots.get(root).map(|&it| own.meets(it));
        self.roots.iter().filter_map(meets).any(|meets| meets)
    }

    /// The roots that can be accessed.
    pub fn memory<'a>(&'a self, f: &'a Function) -> impl Iterator<Item = Value> + 'a {
        self.roots.keys().copied().filter(|&root| !is_zero(f, root))
    }
}

/// Ignores the order of instructions. Global and constant memory is taken to hold any pointer.
pub(super) struct Flow {
    /// Those of each pointer that is chosen or loaded.
    targets: FxHashMap<Value, Targets>,
    /// The loads of pointers.
    pub loads: Vec<Inst>,
    /// The stores of pointers.
    pub stores: Vec<Inst>,
}

impl Flow {
    /// There is none if no pointer is in memory.
    pub fn of(f: &Function) -> Option<Self> {
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for inst in f.walk(f.body) {
            match f[inst].op {
                Op::Load(_) if f.ty(f[inst].results[0]).is_pointer() => loads.push(inst),
                Op::Store(_) if f.ty(f[inst].args[1]).is_pointer() => stores.push(inst),
                _ => {}
            }
        }
        (!loads.is_empty() || !stores.is_empty()).then(|| {
            let mut flow = Self { targets: FxHashMap::default(), loads, stores };
            flow.solve(f);
            flow
        })
    }

    pub fn targets(&self, f: &Function, pointer: Value) -> Targets {
        let address = f.address(uncast(f, pointer));
        let root = address.root;
        let mut targets = match (self.targets.get(&root), &f[root].def) {
            (Some(known), _) => known.clone(),
            _ if is_undefined(f, root) => Targets::default(),
            (_, def) if *def == Def::Param(f.body) || is_variable_or_null(f, root) => {
                Targets { roots: [(root, Distances { offset: 0, step: 0 })].into(), is_open: false }
            }
            _ => Targets { is_open: true, ..Targets::default() },
        };
        for distances in targets.roots.values_mut() {
            distances.offset = distances.offset.wrapping_add(address.constant);
            distances.step = address.terms.iter().fold(distances.step, |g, term| gcd(g, term.1));
        }
        targets
    }

    fn solve(&mut self, f: &Function) {
        let choices = choices(f);
        let loaded = self.loads.iter().map(|&load| f[load].results[0]);
        self.targets =
            choices.keys().copied().chain(loaded).map(|it| (it, Targets::default())).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (&chosen, options) in &choices {
                for &option in options {
                    changed |= self.widen(chosen, &self.targets(f, option));
                }
            }
            for load in self.loads.clone() {
                changed |= self.widen(f[load].results[0], &self.held(f, load));
            }
        }
    }

    fn widen(&mut self, pointer: Value, more: &Targets) -> bool {
        let targets = self.targets.entry(pointer).or_default();
        let before = targets.clone();
        targets.add(more);
        *targets != before
    }

    /// What the stores that `load` may see have stored.
    fn held(&self, f: &Function, load: Inst) -> Targets {
        let place = self.targets(f, f[load].args[0]);
        let is_open = place.is_open || !place.memory(f).all(|root| starts_empty(f, root));
        let mut held = Targets { is_open, ..Targets::default() };
        for args in self.stores.iter().map(|&store| &f[store].args) {
            if self.targets(f, args[0]).meets(&place) {
                held.add(&self.targets(f, args[1]));
            }
        }
        held
    }
}

fn is_variable_or_null(f: &Function, root: Value) -> bool {
    f.as_variable(root).is_some() || is_zero(f, root)
}

/// Whether no other function and no other launch sees the memory.
pub(super) fn starts_empty(f: &Function, root: Value) -> bool {
    match f.ty(root).space() {
        Some(Space::Private) => f.as_variable(root).is_some(),
        Some(Space::Local) => f.is_kernel,
        _ => false,
    }
}
