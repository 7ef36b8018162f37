//! Refuses atomic stores and exchanges of active floats in which the last to arrive wins.

use std::collections::BTreeSet;

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::{
    AtomicOp, Diagnostic, Function, Inst, IntOp, LaunchQuery, Nesting, Op, Predicate, Space, Value,
};
use rustc_hash::FxHashSet;

use crate::prepare::Activity;

pub fn refuse_contested_exchanges(f: &Function, activity: &Activity) -> Result<(), Diagnostic> {
    let overwrites = |&inst: &Inst| {
        matches!(f[inst].op, Op::Atomic(AtomicOp::Exchange | AtomicOp::Store, _))
            && activity.is_active(f[inst].args[1])
            && activity.is_active(f.root(f[inst].args[0]))
    };
    let exchanges: Vec<Inst> = f.walk(f.body).into_iter().filter(overwrites).collect();
    if exchanges.is_empty() {
        return Ok(());
    }
    let owners = Owners { f, uniformity: Uniformity::of(f), nesting: Nesting::of(f) };
    exchanges.into_iter().find(|&inst| !owners.is_uncontested(inst)).map_or(Ok(()), |inst| {
        let message = "which value this atomic leaves may depend on the order of work-items";
        Err(Diagnostic::new(f[inst].location, message).with_help(
            "use a plain store if no two work-items write different values to one place",
        ))
    })
}

struct Owners<'f> {
    f: &'f Function,
    uniformity: Uniformity,
    nesting: Nesting,
}

impl Owners<'_> {
    /// Whether all store one value, or the address and the branches around it single out a work-item.
    fn is_uncontested(&self, inst: Inst) -> bool {
        let (f, pointer) = (self.f, self.f[inst].args[0]);
        let is_global = f.ty(pointer).space() != Some(Space::Local);
        let sharers = if is_global { Level::Launch } else { Level::WorkGroup };
        let indices = f.address(pointer).terms.into_iter().map(|(index, _)| index).collect();
        let fixed = self.nesting.outwards(self.nesting.parent(inst)).filter_map(|region| {
            let branch = &f[self.nesting.owner(region)?];
            let is_then = branch.op == Op::If && branch.regions[0] == region;
            match f.definition(*branch.args.first().filter(|_| is_then)?)? {
                (Op::Compare(Predicate::Eq), sides) => self.ids(sides.to_vec(), sharers),
                _ => None,
            }
        });
        let ids: BTreeSet<LaunchQuery> =
            fixed.chain(self.ids(indices, sharers)).flatten().collect();
        let has = |query| ids.contains(&query);
        self.uniformity.value(f[inst].args[1]) >= sharers
            || has(LaunchQuery::GlobalId)
            || (has(LaunchQuery::LocalId) && (!is_global || has(LaunchQuery::GroupId)))
    }

    /// The ids in `values`, if those are only sums and multiples of ids and of what `sharers` share.
    fn ids(&self, mut values: Vec<Value>, sharers: Level) -> Option<BTreeSet<LaunchQuery>> {
        use IntOp::{Shl, WrappingAdd, WrappingMul, WrappingSub};
        let (mut ids, mut seen) = (BTreeSet::new(), FxHashSet::default());
        while let Some(value) = values.pop() {
            if self.uniformity.value(value) >= sharers || !seen.insert(value) {
                continue;
            }
            match self.f.definition(value)? {
                (&Op::Launch(query, _), _) => _ = ids.insert(query),
                (Op::Add | Op::Sub | Op::Mul | Op::Convert(_), args)
                | (Op::Int(Shl | WrappingAdd | WrappingMul | WrappingSub), args)
                    if self.f.ty(args[0]).is_int() =>
                {
                    values.extend(args);
                }
                _ => return None,
            }
        }
        Some(ids)
    }
}
