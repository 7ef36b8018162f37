//! A rule is linear in its tangents or cotangents. That is what lets one rule serve both modes.

use kerngrad_ir::MathFn::{Cross, Divide, Dot, Fma, Ldexp, Mad, Mix};
use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::prepare::{Activity, handed_on};

/// Refuses a flattened rule unless all that it returns or stores is linear in the `seeds`, which are
/// parameters.
pub fn check(rule: &Function, seeds: &[Value]) -> Result<(), Diagnostic> {
    let seeded = Activity::of(rule, seeds, &[]);
    let refusal = |location, what: &str, help| {
        let message = format!("`{}` is not linear in its derivatives: {what}", rule.source_name());
        Err(Diagnostic::new(location, message).with_help(help))
    };
    let is_stray = |&value: &Value| !seeded.is_varied(value) && !is_zero(rule, value);
    let stray = |location| {
        let help = "multiply each term by one of the derivatives that the rule is given";
        refusal(location, "a term has none of them as a factor", help)
    };
    for inst in rule.walk(rule.body) {
        let InstData { op, args, location, .. } = &rule[inst];
        let is_seeded = |operand: usize| seeded.is_varied(args[operand]);
        let merged = handed_on(rule, inst).into_iter().filter(|&(_, to)| seeded.is_varied(to));
        let mut terms: Vec<Value> = merged.map(|(from, _)| from).collect();
        if *op != Op::Forget && op.accesses_memory() && seeded.is_varied(rule.root(args[0])) {
            terms.extend(args[1..].iter().filter(|&&value| rule.ty(value).is_float()));
        } else if (0..args.len()).any(|it| is_seeded(it) && rule.ty(args[it]).is_float()) {
            let Some(operands) = linear_operands(rule, inst, is_seeded) else {
                let help = "only add them, and multiply or divide them by other values; \
                            zeros need no test";
                return refusal(*location, "it cannot do this to one", help);
            };
            terms.extend(operands);
        }
        if terms.iter().any(is_stray) {
            return stray(*location);
        }
    }
    match rule[rule.body].yields.iter().copied().find(is_stray) {
        Some(value) => stray(rule.producer(value).map_or(rule.location, |it| rule[it].location)),
        None => Ok(()),
    }
}

/// If `inst` is linear in its seeded operands, the terms that must then be seeded or zero.
fn linear_operands(
    f: &Function,
    inst: Inst,
    is_seeded: impl Fn(usize) -> bool,
) -> Option<Vec<Value>> {
    let InstData { op, args, results, .. } = &f[inst];
    let has_one_factor = || !(is_seeded(0) && is_seeded(1));
    match op {
        Op::Neg | Op::Add | Op::Sub | Op::Construct | Op::Extract(_) => Some(args.clone()),
        Op::Select | Op::ZeroWhere => Some(args[1..].to_vec()),
        Op::Convert(_) if f.ty(results[0]).is_float() => Some(Vec::new()),
        Op::For(_) | Op::Loop | Op::Math(Ldexp, _) => Some(Vec::new()),
        Op::Mul | Op::Scale | Op::Math(Dot | Cross, _) if has_one_factor() => Some(Vec::new()),
        Op::Div | Op::Math(Divide, _) if !is_seeded(1) => Some(Vec::new()),
        Op::Math(Fma | Mad, _) if is_seeded(0) != is_seeded(1) => Some(vec![args[2]]),
        Op::Math(Fma | Mad, _) if !is_seeded(0) => {
            Some(vec![args[if is_zero(f, args[0]) { 0 } else { 1 }]])
        }
        Op::Math(Mix, _) if !is_seeded(2) => Some(args[..2].to_vec()),
        _ => None,
    }
}

/// Whether the value is zero, or a multiple of zero, as the tangent of an integer gives.
fn is_zero(f: &Function, value: Value) -> bool {
    match f.definition(value) {
        Some((Op::Mul, args)) => args.iter().any(|&arg| is_zero(f, arg)),
        Some((Op::Neg | Op::Div, args)) => is_zero(f, args[0]),
        Some((Op::Construct, args)) => args.iter().all(|&arg| is_zero(f, arg)),
        _ => {
            f[value].def == Def::Undefined
                || f.as_constant(value).and_then(Constant::real) == Some(0.0)
        }
    }
}

/// Rewrites each product of a seeded value and another as `times(builder, seeded, other)`.
pub fn rewrite_products(
    rule: &mut Function,
    seeds: &[Value],
    times: impl Fn(&mut Builder, Value, Value) -> Value,
) {
    let seeded = Activity::of(rule, seeds, &[]);
    // `rewrite` replaces operands, so which of them are seeded must be known before.
    let flags =
        |inst: Inst| (inst, Vec::from_iter(rule[inst].args.iter().map(|&it| seeded.is_varied(it))));
    let is_seeded: FxHashMap<Inst, Vec<bool>> =
        rule.walk(rule.body).into_iter().map(flags).collect();
    rule.rewrite(|b, inst| {
        let (InstData { op, args, .. }, is_seeded) = (b.f[inst].clone(), &is_seeded[&inst]);
        let (&[x, y, ..], &[first, second, ..]) = (&args[..], &is_seeded[..]) else { return None };
        let (d, factor) = if first { (x, y) } else { (y, x) };
        let product = match op {
            Op::Math(Mix, _) if (first || second) && !is_seeded[2] => {
                let one = b.float(b.ty(x), 1.0);
                let rest = b.sub(one, args[2]);
                let [from, to] = [(x, rest), (y, args[2])].map(|(d, share)| times(b, d, share));
                b.add(from, to)
            }
            _ if first == second => return None,
            Op::Mul | Op::Scale => times(b, d, factor),
            Op::Div | Op::Math(Divide, _) if first => {
                let one = b.float(b.ty(y), 1.0);
                let inverse = b.value(op, &[one, y], b.ty(y));
                times(b, x, inverse)
            }
            Op::Math(Fma | Mad, _) => {
                let product = times(b, d, factor);
                b.add(product, args[2])
            }
            Op::Math(Dot, _) => {
                let products = times(b, d, factor);
                b.lanes(products).into_iter().reduce(|sum, lane| b.add(sum, lane))?
            }
            Op::Math(Cross, _) => {
                let [ahead, behind] = [(1, 2), (2, 1)].map(|(own, other)| {
                    let (d, factor) = (rotated(b, d, own), rotated(b, factor, other));
                    times(b, d, factor)
                });
                if first { b.sub(ahead, behind) } else { b.sub(behind, ahead) }
            }
            _ => return None,
        };
        Some(vec![product])
    });
}

/// The first three lanes in another order. A fourth is zero, as in a cross product.
fn rotated(b: &mut Builder, vector: Value, by: u8) -> Value {
    let mut lanes: Vec<Value> = (0..3).map(|lane| b.extract(vector, (lane + by) % 3)).collect();
    lanes.resize(b.ty(vector).lanes().into(), b.zero(b.ty(vector).element()));
    b.construct(&lanes)
}

/// Zero, with the derivative of `x` times `slope`.
pub fn sloped(b: &mut Builder, x: Value, slope: Value) -> Value {
    let zero = b.zero(b.ty(x));
    b.value(Op::Slope(None), &[zero, x, slope], b.ty(x))
}
