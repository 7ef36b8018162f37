//! The counters of loops that `break`.
//!
//! A lane that leaves does not step its counter, so the counter seems to differ between lanes, and
//! each trip's addresses wait for the test of the trip before. All lanes that stay do step it.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

/// Steps such counters unconditionally, and carries their final values apart.
pub fn step_always(f: &mut Function) {
    let (nesting, mut finals) = (Nesting::of(f), ValueMap::default());
    let mut counters = Vec::new();
    for inst in f.walk(f.body).into_iter().filter(|&inst| f[inst].op == Op::Loop) {
        let body = f[inst].regions[0];
        let staying = Staying::given(f, f[body].yields[0]);
        let is_invariant = |value| !nesting.encloses(body, nesting.home(f, value));
        for carried in f.carried(inst) {
            let next = staying.resolve(carried.next);
            if let Some((op, amount)) = step(f, carried.param, next)
                && next != carried.next
                && is_invariant(amount)
            {
                counters.push((inst, carried, op, amount));
            }
        }
    }
    for (inst, Carried { initial, param, next, result }, op, amount) in counters {
        let last = f.add_carried(inst, initial);
        f.set_next(inst, last.param, next);
        finals.insert(result, last.result);
        let (body, ty) = (f[inst].regions[0], f.ty(param));
        let stepped = Builder::new(f, body).value(op, &[param, amount], ty);
        f.set_next(inst, param, stepped);
    }
    f.replace_uses(f.body, |value| finals.get(value));
}

/// The operation and amount that lead from `current` to `next`. It may now run once too often, so it wraps.
fn step(f: &Function, current: Value, next: Value) -> Option<(Op, Value)> {
    use IntOp::{WrappingAdd, WrappingSub};
    let (op, &[x, y]) = f.definition(next).filter(|_| !f.ty(next).is_float())? else { return None };
    match op {
        Op::Add | Op::Int(WrappingAdd) if x == current => Some((Op::Int(WrappingAdd), y)),
        Op::Add | Op::Int(WrappingAdd) if y == current => Some((Op::Int(WrappingAdd), x)),
        Op::Sub | Op::Int(WrappingSub) if x == current => Some((Op::Int(WrappingSub), y)),
        _ => None,
    }
}

/// The conditions that are known on a trip after which the loop goes on.
struct Staying<'a> {
    f: &'a Function,
    known: FxHashMap<Value, bool>,
}

impl<'a> Staying<'a> {
    fn given(f: &'a Function, again: Value) -> Self {
        let (mut known, mut facts) = (FxHashMap::default(), vec![(again, true)]);
        while let Some((condition, holds)) = facts.pop() {
            if known.insert(condition, holds).is_some() {
                continue;
            }
            if let Some((test, [then, otherwise])) = choice(f, condition) {
                for (taken, chosen, other) in [(true, then, otherwise), (false, otherwise, then)] {
                    if f.as_bool(other) == Some(!holds) {
                        facts.extend([(test, taken), (chosen, holds)]);
                    }
                }
            }
            match (f.definition(condition), holds) {
                (Some((Op::Int(IntOp::Not), &[x])), _) => facts.push((x, !holds)),
                (Some((Op::Int(IntOp::And), &[x, y])), true)
                | (Some((Op::Int(IntOp::Or), &[x, y])), false) => {
                    facts.extend([(x, holds), (y, holds)]);
                }
                _ => {}
            }
        }
        Self { f, known }
    }

    fn resolve(&self, mut value: Value) -> Value {
        while let Some((test, choices)) = choice(self.f, value)
            && let Some(&holds) = self.known.get(&test)
        {
            value = choices[usize::from(!holds)];
        }
        value
    }
}

/// The condition and the two values that a `select` or a branch chooses `value` from.
fn choice(f: &Function, value: Value) -> Option<(Value, [Value; 2])> {
    let InstData { op, args, results, regions, .. } = &f[f.producer(value)?];
    let slot = results.iter().position(|&result| result == value)?;
    match op {
        Op::Select => Some((args[0], [args[1], args[2]])),
        Op::If => Some((args[0], [0, 1].map(|arm| f[regions[arm]].yields[slot]))),
        _ => None,
    }
}
