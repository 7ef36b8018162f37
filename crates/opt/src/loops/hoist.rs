//! Moves what is the same on every trip out of loops.

use kerngrad_ir::{Function, Inst, Op, Region, Space, Type, Value};
use rustc_hash::FxHashSet;

use crate::forward::Writes;
use crate::query::defined_in;

pub(crate) fn hoist(f: &mut Function) -> bool {
    let mut changed = false;
    f.rewrite(|b, inst| {
        let body = *b.f[inst].regions.first().filter(|_| b.f[inst].op.is_loop())?;
        let mut hoister = Hoister {
            varying: defined_in(b.f, body),
            writes: Writes::inside(b.f, inst),
            hoisted: Vec::new(),
        };
        let place = if b.f[inst].op == Op::Loop { Place::AlwaysReached } else { Place::EveryTrip };
        hoister.region(b.f, body, place);
        changed |= !hoister.hoisted.is_empty();
        b.f[b.region].insts.append(&mut hoister.hoisted);
        None
    });
    changed
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// It runs at least once whenever the loop is reached.
    AlwaysReached,
    /// It runs on each trip, but there may be none.
    EveryTrip,
    UnderBranch,
}

struct Hoister {
    varying: FxHashSet<Value>,
    writes: Writes,
    hoisted: Vec<Inst>,
}

impl Hoister {
    fn region(&mut self, f: &mut Function, region: Region, place: Place) {
        for inst in std::mem::take(&mut f[region].insts) {
            let is_invariant = !f[inst].args.iter().any(|value| self.varying.contains(value));
            if is_invariant && self.can_move(f, inst, place) {
                self.varying.remove(&f[inst].results[0]);
                self.hoisted.push(inst);
                continue;
            }
            if matches!(f[inst].op, Op::If) {
                for arm in f[inst].regions.clone() {
                    self.region(f, arm, Place::UnderBranch);
                }
            }
            f[region].insts.push(inst);
        }
    }

    fn can_move(&self, f: &Function, inst: Inst, place: Place) -> bool {
        let data = &f[inst];
        let &[result] = &data.results[..] else { return false };
        if place == Place::UnderBranch
            && (f.ty(result).is_float() || matches!(data.op, Op::Math(..)))
        {
            return false;
        }
        let is_reached = place == Place::AlwaysReached;
        match &data.op {
            Op::Load(access) if !access.volatile => {
                let is_safe = is_reached || is_in_private_bounds(f, data.args[0], f.ty(result));
                is_safe && !self.writes.may_change(f, f.root(data.args[0]))
            }
            Op::Int(op) if op.is_division() => {
                is_reached || f.as_int(data.args[1]).is_some_and(|by| by > 0)
            }
            op => op.is_speculatable(),
        }
    }
}

/// Whether the load is from a fixed place in a private variable or a struct passed by value.
fn is_in_private_bounds(f: &Function, pointer: Value, ty: Type) -> bool {
    let address = f.address(pointer);
    let is_whole = f.is_kernel || f.as_variable(address.root).is_some();
    let size = f.root_layout(address.root).map_or(0, |layout| layout.size());
    f.ty(pointer) == Type::Pointer(Space::Private)
        && is_whole
        && address.terms.is_empty()
        && u64::try_from(address.constant).is_ok_and(|start| start + ty.bytes() <= size)
}
