//! Turns `while (!done) { … }` into a loop that tests at its end, where `done` starts out false.
//!
//! The flag is then no longer carried, and the loop ends on the trip that sets it.

use kerngrad_ir::{Builder, Function, Inst, Op, Predicate, Value, ValueMap};

use super::progression::Progression;
use super::{LoopTest, copy_trip};

pub(crate) fn rotate_flag_loops(f: &mut Function) -> bool {
    f.rewrite(|b, inst| {
        let test = LoopTest::of(b.f, inst)?;
        can_rotate(b.f, inst, test)?.then(|| rotate(b, inst, test))
    })
}

fn can_rotate(f: &Function, inst: Inst, test: LoopTest) -> Option<bool> {
    let condition = f[test.branch].args[0];
    let (flag, predicate, constant) = match f.definition(condition) {
        Some((&Op::Compare(predicate @ (Predicate::Eq | Predicate::Ne)), &[x, y])) => {
            (x, predicate, f.as_int(y)?)
        }
        _ => (condition, Predicate::Ne, 0),
    };
    let flag = f.carried(inst).into_iter().find(|carried| carried.param == flag)?;
    let holds_at_first =
        (f.as_constant(flag.initial)?.signed() == constant) == (predicate == Predicate::Eq);
    let is_index = Progression::of(f, flag.param, test.sides(f, flag.next)[0]).is_some();
    let leaving = f[test.branch].regions[1 - test.staying];
    let mut outside_staying = f[f[inst].regions[0]].insts.iter().chain(&f[leaving].insts);
    let only_tests =
        outside_staying.all(|&inner| inner == test.branch || f[inner].op.is_speculatable());
    Some(holds_at_first == (test.staying == 0) && !is_index && only_tests)
}

fn rotate(b: &mut Builder, inst: Inst, test: LoopTest) -> Vec<Value> {
    let (body, condition) = (b.f[inst].regions[0], b.f[test.branch].args[0]);
    let trip = |b: &mut Builder, carried: &[Value], leaves: bool| {
        let mut map = ValueMap::default();
        map.insert_all(&b.f[body].params, carried);
        copy_trip(b, inst, Some(test), &mut map, leaves);
        (map.get(condition), map.get_all(&b.f[body].yields[1..]))
    };
    let last = b.repeat(&b.f[inst].args.clone(), |b, carried| {
        for (&new, old) in carried.iter().zip(b.f[body].params.clone()) {
            b.f[new].name = b.f[old].name.clone();
        }
        let (_, next) = trip(b, carried, false);
        let (holds, _) = trip(b, &next, true);
        (if test.staying == 0 { holds } else { b.not(holds) }, next)
    });
    trip(b, &last, true).1
}
