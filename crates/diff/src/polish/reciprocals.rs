//! Divides once.
//!
//! The derivative of `a / b` needs the reciprocal of `b`. If the quotient serves only derivatives, it
//! can be `a` times that reciprocal, which stays within the 2.5 ulp that OpenCL allows a division.
//! A quotient that decides anything stays a division, so that it decides as it did in the primal.

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::memory::touches;
use crate::{Note, Request};

const RECIPROCAL: Op = Op::Math(MathFn::Recip, Accuracy::Full);

pub(super) fn share(f: &mut Function, request: &Request, _: &mut Vec<Note>) {
    if request.keep_primal {
        return;
    }
    let (nesting, decisive) = (Nesting::of(f), decisive_values(f));
    let reciprocals = f.walk(f.body).into_iter().filter(|&inst| f[inst].op == RECIPROCAL);
    let inverted: FxHashSet<(Value, Region)> =
        reciprocals.map(|inst| (f[inst].args[0], nesting.parent(inst))).collect();
    let changed = f.rewrite(|b, inst| {
        let InstData { op: Op::Div, args, results, .. } = &b.f[inst] else { return None };
        let (dividend, divisor) = (args[0], args[1]);
        let is_shared = inverted.contains(&(divisor, b.region)) && !decisive.contains(&results[0]);
        (is_shared && b.ty(divisor).scalar() == Some(Scalar::F32)).then(|| {
            let inverse = b.value(RECIPROCAL, &[divisor], b.ty(divisor));
            vec![b.mul(dividend, inverse)]
        })
    });
    if changed {
        kerngrad_opt::simplify(f);
    }
}

/// The values whose last bit could change a branch, an index or a step function.
fn decisive_values(f: &Function) -> FxHashSet<Value> {
    let touches = touches(f);
    let is_read_back = |root| touches.iter().any(|touch| touch.observes && touch.root == root);
    let mut sources: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let mut pending = Vec::new();
    for inst in f.walk(f.body) {
        let InstData { op, args, results, regions, .. } = &f[inst];
        let mut flows = |to: Value, from: &[Value]| sources.entry(to).or_default().extend(from);
        match op {
            Op::If => {
                let yields = regions.iter().flat_map(|&arm| results.iter().zip(&f[arm].yields));
                yields.for_each(|(&result, &value)| flows(result, &[value]));
            }
            Op::For(_) | Op::Loop => f.carried(inst).into_iter().for_each(|carried| {
                flows(carried.param, &[carried.initial, carried.next]);
                flows(carried.result, &[carried.param]);
            }),
            _ if op.accesses_memory() && !is_read_back(f.root(args[0])) => {}
            _ if is_continuous(op) && f.ty(results[0]).is_float() => flows(results[0], args),
            _ => pending.extend(args),
        }
    }
    let mut decisive = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if decisive.insert(value) {
            pending.extend(sources.get(&value).into_iter().flatten());
        }
    }
    decisive
}

/// Whether the operation has no jump, and no edge of its domain that a quotient could sit on exactly.
fn is_continuous(op: &Op) -> bool {
    use MathFn::*;
    match op {
        Op::Math(function, _) => matches!(
            function,
            Atan | Cos
                | Cosh
                | Dot
                | Erf
                | Erfc
                | Exp
                | Exp2
                | Expm1
                | Fma
                | Log
                | Log2
                | Mad
                | Recip
                | Sin
                | Sinh
                | Tanh
        ),
        _ => super::nan::keeps_nans(op),
    }
}
