//! Finds the parts of private variables that can become values.

use std::collections::BTreeMap;

use kerngrad_ir::{Function, Inst, Op, Type, Value};

use super::slots::{Span, partition};
use crate::query::{Extension, is_private_variable};

/// The slots of one variable.
pub(super) struct Promotion {
    pub variable: Value,
    pub slots: Vec<Span>,
    /// Whether the variable is a C `bool`: a byte that only holds zero or one.
    pub is_flag: bool,
    /// Whether other parts of the variable stay in memory.
    pub is_partial: bool,
}

#[derive(Default)]
struct Usage {
    fixed: Vec<Span>,
    /// The types accessed at places known only at run time.
    indexed: Vec<Type>,
    stores_numbers: bool,
    escapes: bool,
}

pub(super) fn promotions(f: &Function) -> Vec<Promotion> {
    let mut usages: BTreeMap<Value, Usage> = BTreeMap::new();
    let variable_of = |value| {
        let root = (f.ty(value).is_pointer()).then(|| f.root(value))?;
        is_private_variable(f, root).then_some(root)
    };
    for inst in f.walk(f.body) {
        for (position, value) in f.uses(inst).enumerate() {
            if let Some(variable) = variable_of(value) {
                usages.entry(variable).or_default().record(f, inst, position);
            }
        }
    }
    for variable in f[f.body].yields.iter().copied().filter_map(variable_of) {
        usages.entry(variable).or_default().escapes = true;
    }
    usages.into_iter().filter_map(|(variable, usage)| usage.promotion(variable)).collect()
}

/// The type that a plain load or store moves.
pub(super) fn accessed_type(f: &Function, inst: Inst) -> Option<Type> {
    match f[inst].op {
        Op::Load(access) if !access.volatile => Some(f.ty(f[inst].results[0])),
        Op::Store(access) if !access.volatile => Some(f.ty(f[inst].args[1])),
        _ => None,
    }
}

impl Usage {
    fn record(&mut self, f: &Function, inst: Inst, position: usize) {
        let data = &f[inst];
        if matches!(data.op, Op::Offset { .. } | Op::Forget) {
            return;
        }
        let Some(ty) = accessed_type(f, inst).filter(|_| position == 0) else {
            self.escapes = true;
            return;
        };
        let address = f.address(data.args[0]);
        if address.terms.is_empty() {
            self.fixed.push(Span { offset: address.constant, ty });
        } else {
            self.indexed.push(ty);
        }
        self.stores_numbers |= data.args.get(1).is_some_and(|&value| !is_truth_value(f, value));
    }

    fn promotion(self, variable: Value) -> Option<Promotion> {
        // C lets only a pointer or a byte access touch a pointer, so the pointers in a struct can
        // leave it while its arrays of numbers stay.
        let spares_pointers = |ty: &Type| ty.scalar().is_some_and(|scalar| scalar.bytes() > 1);
        if self.escapes || !self.indexed.iter().all(spares_pointers) {
            return None;
        }
        let is_partial = !self.indexed.is_empty();
        let is_flag = !self.stores_numbers && self.fixed.iter().all(|span| span.ty == Type::I8);
        let mut slots = partition(self.fixed)?;
        slots.retain(|slot| !is_partial || slot.ty.is_pointer());
        (!slots.is_empty()).then_some(Promotion { variable, slots, is_flag, is_partial })
    }
}

fn is_truth_value(f: &Function, value: Value) -> bool {
    matches!(f.as_int(value), Some(0 | 1))
        || Extension::of(f, value).is_some_and(|e| !e.signed && f.ty(e.narrow).is_bool())
}
