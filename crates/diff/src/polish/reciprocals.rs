//! Divides once.
//!
//! The derivative of `a / b` needs the reciprocal of `b`. If the quotient serves only derivatives, it
//! can be `a` times that reciprocal, which stays within the 2.5 ulp that OpenCL allows a division.
//! A quotient that decides anything stays a division, so that it decides as it did in the primal.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::memory::touches;
use crate::prepare::{Edges, handed_on};
use crate::{Note, Request};

const RECIPROCAL: Op = Op::Math(MathFn::Recip, Accuracy::Full);

pub(super) fn share(f: &mut Function, request: &Request, _: &mut Vec<Note>) {
    if request.keep_primal {
        return;
    }
    let nesting = Nesting::of(f);
    let reciprocals = f.walk(f.body).into_iter().filter(|&inst| f[inst].op == RECIPROCAL);
    let inverted: FxHashSet<(Value, Region)> =
        reciprocals.map(|inst| (f[inst].args[0], nesting.parent(inst))).collect();
    if inverted.is_empty() {
        return;
    }
    let decisive = decisive_values(f);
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
    let read_back =
        FxHashSet::from_iter(touches(f).iter().filter(|it| it.observes).map(|it| it.root));
    let (mut sources, mut deciding) = (Edges::default(), Vec::new());
    for inst in f.walk(f.body) {
        let InstData { op, args, results, .. } = &f[inst];
        match op {
            _ if op.has_regions() => {
                handed_on(f, inst).into_iter().for_each(|(from, to)| sources.add(to, from))
            }
            _ if op.accesses_memory() && !read_back.contains(&f.root(args[0])) => {}
            _ if is_continuous(op) && f.ty(results[0]).is_float() => {
                args.iter().for_each(|&arg| sources.add(results[0], arg))
            }
            _ => deciding.extend(args),
        }
    }
    sources.reach(deciding)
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
