//! The variable of the source that each float is computed for.
//!
//! A value that was assigned to a variable has kept its name. One without a name is part of an
//! expression, and belongs to whatever that expression is assigned or stored to.

use std::sync::Arc;

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

/// Variables of one name and type are taken for one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner {
    /// As in the source.
    pub name: Arc<str>,
    /// The type of its lanes.
    pub scalar: Scalar,
}

impl Owner {
    /// The variable that a float has been assigned to.
    pub(super) fn named(f: &Function, value: Value) -> Option<Self> {
        Self::new(f, value, f.ty(value))
    }

    /// The buffer or array in which an instruction accesses floats.
    pub(super) fn accessed(f: &Function, inst: Inst) -> Option<Self> {
        let ty = crate::memory::accessed_type(f, inst)?;
        Self::new(f, f.root(f[inst].args[0]), ty)
    }

    fn new(f: &Function, bearer: Value, ty: Type) -> Option<Self> {
        let scalar = ty.scalar().filter(|scalar| scalar.is_float())?;
        Some(Self { name: f[bearer].name.clone()?, scalar })
    }
}

pub(super) struct Owners(FxHashMap<Value, Owner>);

impl Owners {
    pub fn of(f: &Function) -> Self {
        let mut owners = Self(FxHashMap::default());
        owners.spread(f, f.body);
        owners
    }

    pub fn get(&self, f: &Function, value: Value) -> Option<Owner> {
        Owner::named(f, value).or_else(|| self.0.get(&value).cloned())
    }

    /// Whom an instruction without regions works for.
    pub fn served(&self, f: &Function, inst: Inst) -> Option<Owner> {
        if f[inst].op.effects().writes {
            return Owner::accessed(f, inst);
        }
        self.get(f, *f[inst].results.first()?)
    }

    /// Users come first, and the last user of a shared expression gets it.
    fn spread(&mut self, f: &Function, region: Region) {
        for &inst in f[region].insts.iter().rev() {
            if !f[inst].op.has_regions() {
                let served = self.served(f, inst);
                f[inst].args.iter().for_each(|&arg| self.offer(arg, &served));
                continue;
            }
            for (position, &result) in f[inst].results.iter().enumerate() {
                let owner = self.get(f, result);
                for inlet in inlets(f, inst, position) {
                    self.offer(inlet.get(f), &owner);
                }
            }
            f[inst].regions.iter().for_each(|&inner| self.spread(f, inner));
        }
    }

    fn offer(&mut self, value: Value, owner: &Option<Owner>) {
        if let Some(owner) = owner {
            self.0.entry(value).or_insert_with(|| owner.clone());
        }
    }
}

/// A place from which a branch or loop takes one of its results.
#[derive(Clone, Copy)]
pub(super) enum Inlet {
    Operand(Inst, usize),
    Yield(Region, usize),
}

impl Inlet {
    pub fn get(self, f: &Function) -> Value {
        match self {
            Self::Operand(inst, at) => f[inst].args[at],
            Self::Yield(region, at) => f[region].yields[at],
        }
    }
}

pub(super) fn inlets(f: &Function, inst: Inst, result: usize) -> Vec<Inlet> {
    let InstData { op, args, results, regions, .. } = &f[inst];
    let from_end = results.len() - result;
    let yields = regions.iter().map(|&it| Inlet::Yield(it, f[it].yields.len() - from_end));
    yields.chain(op.is_loop().then(|| Inlet::Operand(inst, args.len() - from_end))).collect()
}
