//! Work-group collectives, from those of gangs. Gangs run in order, so a total is passed along.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use kerngrad_opt::{Attendance, predicate};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Target;
use crate::formulas::{combine, identity};
use crate::memory::group_size;

/// Takes work-group barriers and collectives out of control on which the group might disagree.
pub fn converge(f: &mut Function) {
    let mut meetings = f.walk(f.body);
    meetings.retain(|&inst| {
        matches!(f[inst].op, Op::Barrier(Scope::WorkGroup, _) | Op::Collective(Scope::WorkGroup, _))
    });
    if meetings.is_empty() {
        return;
    }
    let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
    let ancestors = |inst| nesting.ancestors(nesting.parent(inst));
    let diverges = |&outer: &Inst| uniformity.control(f[outer].regions[0]) < Level::WorkGroup;
    let outermost = meetings.into_iter().filter_map(|inst| ancestors(inst).filter(diverges).last());
    let outermost = FxHashSet::from_iter(outermost);
    predicate(f, &outermost, &uniformity, Attendance::Whole);
}

pub fn expand(f: &mut Function) {
    let slots = group_size(f).or(Target::C.max_group_size).unwrap_or(1).next_power_of_two();
    let mut arrays = FxHashMap::default();
    f.rewrite(|b, inst| {
        let Op::Collective(Scope::WorkGroup, kind) = b.f[inst].op else { return None };
        let (args, ty) = (b.f[inst].args.clone(), b.ty(b.f[inst].args[0]));
        let result = match kind {
            Collective::Reduce(how) => {
                let (cell, _) = pass_total(b, how, args[0]);
                b.load(cell, ty)
            }
            Collective::InclusiveScan(how) | Collective::ExclusiveScan(how) => {
                let (_, before) = pass_total(b, how, args[0]);
                let within = b.collective(Scope::SubGroup, kind, &args);
                combine(b, how, before, within)
            }
            _ => {
                let array = *arrays.entry(ty).or_insert_with(|| local(b, "slots", ty, slots));
                shuffle(b, array, slots, &args)
            }
        };
        Some(vec![result])
    });
}

fn local(b: &mut Builder, name: &str, ty: Type, count: u64) -> Value {
    b.f.add_variable(name, Space::Local, Variable::new(Layout::array(Layout::of(ty), count)))
}

/// Returns a cell with the total of the group, and the total of the gangs before this one.
fn pass_total(b: &mut Builder, how: Combine, x: Value) -> (Value, Value) {
    let ty = b.ty(x);
    let (cell, none) = (local(b, "total", ty, 1), identity(b, how, ty));
    let (gang, zero) = (b.group(GroupQuery::SubGroupId), b.zero(Type::I32));
    let is_first = b.compare(Predicate::Eq, gang, zero);
    let before = b.if_else(is_first, |_| vec![none], |b| vec![b.load(cell, ty)])[0];
    let own = b.collective(Scope::SubGroup, Collective::Reduce(how), &[x]);
    let total = combine(b, how, before, own);
    b.store(cell, total);
    b.barrier(Fenced::LOCAL);
    (cell, before)
}

fn shuffle(b: &mut Builder, array: Value, slots: u64, args: &[Value]) -> Value {
    let (ty, own) = (b.ty(args[0]), b.member(Scope::WorkGroup));
    let place = b.offset(array, own, ty.bytes());
    b.store(place, args[0]);
    b.barrier(Fenced::LOCAL);
    let last = b.int(Type::I32, slots as i64 - 1);
    let member = b.and(args[1], last);
    let place = b.offset(array, member, ty.bytes());
    let result = b.load(place, ty);
    b.barrier(Fenced::LOCAL);
    result
}
