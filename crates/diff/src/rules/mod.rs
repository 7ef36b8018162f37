//! The derivative of each operation that does not touch memory.
//!
//! `None` is a tangent or cotangent known to be zero. Rules name the instruction's own operands and
//! result, and leave it to the caller to make them available.

mod collectives;
mod partials;
mod routes;
mod term;

use kerngrad_ir::{
    Accuracy, Builder, Direction, Function, Inst, InstData, MathFn, Op, Scalar, Type, Value,
};
use partials::Site;
pub(crate) use routes::largest_group;
use term::{Term, Writer};

/// The type of a value's tangent and cotangent.
pub fn derivative_type(ty: Type) -> Type {
    if ty.scalar() == Some(Scalar::F16) { ty.with_scalar(Scalar::F32) } else { ty }
}

/// Whether a derivative passes between this operand and the result.
pub fn is_differentiable(f: &Function, inst: Inst, operand: usize) -> bool {
    use Op::*;
    let InstData { op, args, results, .. } = &f[inst];
    let has_rule = match op {
        Neg | Add | Sub | Mul | Div | Scale | ZeroWhere | Refuse(_) => true,
        Slope(_) => operand < 2,
        Select | Convert(_) | Construct | Extract(_) | Collective(..) => true,
        Gauge => operand < 2,
        Math(function, _) => partials::varies_with(*function, operand),
        _ => false,
    };
    has_rule && f.ty(args[operand]).is_float() && f.ty(results[0]).is_float()
}

/// In a square, the first operand stands for both.
fn has_term(f: &Function, inst: Inst, operand: usize, direction: Direction) -> bool {
    let is_for_other_mode = matches!(f[inst].op, Op::Slope(Some(only)) if only != direction);
    is_differentiable(f, inst, operand)
        && !(operand == 1 && (is_square(f, inst) || is_for_other_mode))
}

fn is_square(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Mul | Op::Math(MathFn::Dot, _)) && f[inst].args[0] == f[inst].args[1]
}

/// The tangent of the result, given one for each operand. A collective must be linear.
pub fn pushforward(b: &mut Builder, inst: Inst, tangents: &[Option<Value>]) -> Option<Value> {
    let given: Vec<(usize, Value)> = (tangents.iter().enumerate())
        .filter_map(|(operand, tangent)| Some((operand, (*tangent)?)))
        .filter(|&(operand, _)| has_term(b.f, inst, operand, Direction::Forward))
        .collect();
    let &(_, first) = given.first()?;
    let InstData { op, args, results, .. } = b.f[inst].clone();
    let ty = derivative_type(b.ty(results[0]));
    Some(match op {
        Op::Convert(_) => b.convert(first, ty.scalar()?),
        Op::Select | Op::Construct | Op::Extract(_) | Op::Collective(..) => {
            let linear = args.iter().zip(tangents).map(|(&arg, tangent)| match b.ty(arg) {
                ty if ty.is_float() => tangent.unwrap_or_else(|| b.zero(derivative_type(ty))),
                _ => arg,
            });
            let linear: Vec<Value> = linear.collect();
            b.value(op, &linear, ty)
        }
        Op::Math(function @ (MathFn::Fmin | MathFn::Fmax), _) if let [_, (_, second)] = *given => {
            let writer = Writer::new(b, Accuracy::Full);
            let picked =
                partials::picks_first(function, writer.term(args[0]), writer.term(args[1]));
            writer.term(first).or_else(picked, writer.term(second)).value
        }
        _ => {
            let terms: Vec<Value> =
                given.iter().map(|&(operand, d)| chain(b, inst, operand, d)).collect();
            let sum = terms.into_iter().reduce(|sum, term| b.add(sum, term))?;
            let sums_lanes = b.ty(sum) != ty;
            if sums_lanes { Writer::new(b, Accuracy::Full).term(sum).lane_sum().value } else { sum }
        }
    })
}

/// What the result's cotangent `seed` adds to that of each wanted operand. A collective must be
/// linear. Only the transpose of a shuffle holds a loop, in which no primal value is named.
pub fn pullback(b: &mut Builder, inst: Inst, seed: Value, wanted: &[bool]) -> Vec<Option<Value>> {
    let share = |(operand, &wanted): (usize, &bool)| {
        (wanted && has_term(b.f, inst, operand, Direction::Reverse))
            .then(|| transpose(b, inst, operand, seed))
    };
    wanted.iter().enumerate().map(share).collect()
}

fn transpose(b: &mut Builder, inst: Inst, operand: usize, seed: Value) -> Value {
    let InstData { op, args, .. } = b.f[inst].clone();
    let ty = derivative_type(b.ty(args[operand]));
    match op {
        Op::Convert(_) => ty.scalar().map_or(seed, |scalar| b.convert(seed, scalar)),
        Op::Select => {
            let zero = b.zero(ty);
            let (then, otherwise) = if operand == 1 { (seed, zero) } else { (zero, seed) };
            b.select(args[0], then, otherwise)
        }
        Op::Construct => b.extract(seed, operand as u8),
        Op::Extract(lane) => {
            let mut lanes = vec![b.zero(ty.element()); ty.lanes().into()];
            lanes[usize::from(lane)] = seed;
            b.construct(&lanes)
        }
        Op::Collective(scope, kind) => collectives::transpose(b, scope, kind, &args, seed),
        // The one rule that is antisymmetric.
        Op::Math(MathFn::Cross, _) => {
            let image = chain(b, inst, operand, seed);
            b.neg(image)
        }
        _ => {
            let seed = b.splat(seed, ty.lanes() / b.ty(seed).lanes());
            chain(b, inst, operand, seed)
        }
    }
}

fn chain(b: &mut Builder, inst: Inst, operand: usize, d: Value) -> Value {
    let InstData { op, args, results, .. } = b.f[inst].clone();
    let accuracy = if let Op::Math(_, accuracy) = op { accuracy } else { Accuracy::Full };
    let is_square = is_square(b.f, inst);
    let writer = Writer::new(b, accuracy);
    let args: Vec<Term> = args.iter().map(|&arg| writer.widened(arg)).collect();
    let site = Site { args: &args, y: writer.widened(results[0]), operand };
    let d = if is_square { writer.term(d).times(2.0) } else { writer.term(d) };
    partials::chain(&op, site, d).value
}
