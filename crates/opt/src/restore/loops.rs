//! LLVM turns `for (i = 0; i < n; i++)` into `if (0 < n) do … while (--n != 0)`, and forgets that the
//! counter cannot overflow.

use kerngrad_ir::{
    Builder, Carried, Counting, Function, Inst, IntOp, Nesting, Op, Predicate, Type, Value,
    ValueMap,
};

use super::guards::{Number, is_less};
use crate::query::{Displaced, defined_in, is_undefined, resize};

/// A counter that moves in equal steps until it lands on its bound. One that misses the bound never
/// stops if it has 64 bits, or if it steps by a power of two and so meets the same values again.
struct Span {
    low: Value,
    high: Value,
    step: i64,
}

impl Span {
    fn of(f: &Function, inst: Inst) -> Option<Self> {
        let body = *f[inst].regions.first().filter(|_| f[inst].op == Op::Loop)?;
        let (Op::Compare(Predicate::Ne), &[x, y]) = f.definition(f[body].yields[0])? else {
            return None;
        };
        f.carried(inst).into_iter().find_map(|Carried { initial, param, next, .. }| {
            let (_, bound) = [(x, y), (y, x)].into_iter().find(|&(side, _)| side == next)?;
            let Displaced { by, .. } = Displaced::of(f, next).filter(|sum| sum.base == param)?;
            let (low, high) = if by > 0 { (initial, bound) } else { (bound, initial) };
            let step = by.checked_abs().filter(|step| (1..1 << 16).contains(step))?;
            let lands = match (f.ty(next), f.as_int(low).zip(f.as_int(high))) {
                (Type::I32, Some((low, high))) => low < high && (high - low) % step == 0,
                (Type::I32, None) => step.count_ones() == 1,
                (ty, _) => ty == Type::I64,
            };
            (lands && !defined_in(f, body).contains(&bound)).then_some(Self { low, high, step })
        })
    }

    /// The bounds of an unsigned `For`. Where the two ends are equal, the counter goes all the way round.
    fn modular_bounds(&self, b: &mut Builder) -> [Value; 3] {
        let (narrow_step, step) = (b.int(b.ty(self.low), self.step), b.int(Type::I64, self.step));
        let distance = b.int_op(IntOp::WrappingSub, &[self.high, self.low]);
        let last = b.int_op(IntOp::WrappingSub, &[distance, narrow_step]);
        let last = resize(b, last, Type::I64, false);
        [b.zero(Type::I64), b.int_op(IntOp::WrappingAdd, &[last, step]), step]
    }
}

/// Makes a `For` of each such loop, and drops the minimum of one trip where a guard ensures it.
pub(crate) fn count_rotated_loops(f: &mut Function) -> bool {
    let (nesting, mut changed) = (Nesting::of(f), false);
    f.rewrite(|b, inst| {
        if let (Op::Int(IntOp::SMax), &[end, least]) = (&b.f[inst].op, &b.f[inst].args[..]) {
            let start = Number::below(b.f, least)?;
            return is_less(b.f, &nesting, b.region, start, end).then(|| vec![end]);
        }
        let span = Span::of(b.f, inst)?;
        let unsigned = !is_less(b.f, &nesting, b.region, Number::of(b.f, span.low), span.high);
        let bounds = match unsigned {
            true => span.modular_bounds(b),
            false => [span.low, span.high, b.int(b.ty(span.low), span.step)],
        };
        let (body, ty) = (b.f[inst].regions[0], b.ty(bounds[0]));
        b.f.add_region_param(body, ty);
        b.f[body].params.rotate_right(1);
        b.f[body].yields.remove(0);
        b.f[inst].args.splice(..0, bounds);
        b.f[inst].op = Op::For(Counting { unsigned, ..Counting::default() });
        changed = true;
        None
    }) | changed
}

/// A value that a loop computes for its next trip and that is used after the loop is carried twice,
/// once from an undefined start. The other copy serves for both.
pub(crate) fn merge_last_values(f: &mut Function) -> bool {
    let mut merged = ValueMap::default();
    let loops = f.walk(f.body).into_iter().filter(|&inst| f[inst].op.is_loop());
    for carried in loops.map(|inst| f.carried(inst)) {
        let (spare, started): (Vec<Carried>, _) =
            carried.iter().partition(|it| is_undefined(f, it.initial));
        for copy in spare {
            if let Some(twin) = started.iter().find(|twin| twin.next == copy.next) {
                merged.insert(copy.result, twin.result);
            }
        }
    }
    let mut changed = false;
    f.replace_uses(f.body, |value| {
        changed |= merged.contains(value);
        merged.get(value)
    });
    changed
}
