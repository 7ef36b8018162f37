//! Postpones a function's last stores until after the reverse sweep.
//!
//! Where buffers may overlap, a final `y[i] = sum` might overwrite anything that was read before,
//! and no load could run again. Nothing reads what it stores, so it can wait.

use kerngrad_ir::*;

use crate::edit::{insert, position};
use crate::memory::{outlives, touches};

/// Makes the stores that follow every other access record their operands in private variables, and
/// appends the real stores to `sweep`.
pub(super) fn last_stores(f: &mut Function, sweep: Region, unwanted: &[Value]) {
    let nesting = Nesting::of(f);
    let is_ordered = |&inst: &Inst| matches!(f[inst].op, Op::Barrier(..) | Op::Fence(..));
    let ordered_until =
        f.walk(f.body).into_iter().rfind(is_ordered).map(|inst| nesting.position(inst));
    let lasting = touches(f).into_iter().filter(|touch| outlives(f, touch.root));
    let mut stores: Vec<Inst> = (lasting.rev().map(|touch| touch.inst))
        .take_while(|&inst| {
            matches!(f[inst].op, Op::Store(_))
                && nesting.loops(f, nesting.parent(inst)).next().is_none()
                && ordered_until < Some(nesting.position(inst))
        })
        .filter(|&inst| !unwanted.contains(&f.root(f[inst].args[0])))
        .collect();
    stores.reverse();
    for store in stores {
        postpone(f, store, nesting.parent(store), sweep);
    }
}

fn postpone(f: &mut Function, store: Inst, region: Region, sweep: Region) {
    let InstData { op, args, location, .. } = f[store].clone();
    let Address { root, constant, terms } = f.address(args[0]);
    let [no, yes] = [0, 1].map(|flag| f.constant(Constant::int(Type::I32, flag)));
    let operands: Vec<Value> =
        [yes, args[1]].into_iter().chain(terms.iter().map(|term| term.0)).collect();
    let variable = |&value: &Value| {
        f.add_variable("pending", Space::Private, Variable::new(Layout::of(f.ty(value))))
    };
    let variables: Vec<Value> = operands.iter().map(variable).collect();

    let at = position(f, region, store);
    f[region].insts.remove(at);
    insert(f, region, at, location, |b| {
        variables
            .iter()
            .zip(&operands)
            .for_each(|(&variable, &value)| _ = b.store(variable, value));
    });
    insert(f, f.body, 0, location, |b| b.store(variables[0], no));

    let b = &mut Builder { f, region: sweep, location };
    let saved: Vec<Value> = variables
        .iter()
        .zip(&operands)
        .map(|(&variable, &value)| b.load(variable, b.ty(value)))
        .collect();
    let is_due = b.compare(Predicate::Ne, saved[0], no);
    b.when(is_due, |b| {
        let indexed = terms.iter().zip(&saved[2..]);
        let place =
            indexed.fold(root, |base, (&(_, stride), &index)| b.offset(base, index, stride));
        let place = b.offset_bytes(place, constant);
        b.effect(op, &[place, saved[1]]);
    });
}
