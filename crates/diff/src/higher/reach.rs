//! Tells a tangent that is zero because the direction does not reach it from one that comes out as
//! zero, as that of `x * x` does at zero.
//!
//! Each tangent in question gets a flag, which follows the linear operations that made it. Through
//! a shadow the flag travels as the sign of a zero, and so takes no memory. Where the flag cannot
//! be followed, the tangent counts as reached.

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edit::insert;
use crate::memory::touches;
use crate::prepare::{Edges, handed_on};

/// For each of `tangents`, whether the direction reaches it, lane by lane. A factor that `is_fixed`
/// stops the direction where it is zero.
///
/// The signs of zeros may be changed in the `shadows` of the sweep that has just added the tangents.
/// Without those, the tangents are older and have been simplified, so that any value that is not
/// fixed may be a product with a seed of one.
pub(super) fn flags(
    f: &mut Function,
    tangents: &[Value],
    is_fixed: impl Fn(&Function, Value) -> bool,
    shadows: Option<&[Value]>,
) -> Vec<Value> {
    let (memories, is_fresh) = (memories(f, shadows.unwrap_or_default()), shadows.is_some());
    let needed = sources(f, &memories).reach(tangents.iter().copied());
    let mut pass = Pass { is_fixed, is_fresh, memories, needed, flags: FxHashMap::default() };
    pass.region(f, f.body);
    insert(f, f.body, 0, f.location, |b| tangents.iter().map(|&it| pass.flag(b, it)).collect())
}

/// How memory that is written keeps the flags of its tangents.
#[derive(Clone, Copy, PartialEq)]
enum Memory {
    Signed,
    Lost,
}

fn memories(f: &Function, shadows: &[Value]) -> FxHashMap<Value, Memory> {
    let mut memories = FxHashMap::default();
    for touch in touches(f).into_iter().filter(|touch| touch.writes) {
        let memory = memories.entry(touch.root).or_insert(Memory::Signed);
        if !matches!(f[touch.inst].op, Op::Store(_)) || !shadows.contains(&touch.root) {
            *memory = Memory::Lost;
        }
    }
    memories
}

/// From each value, and each root, to those that its flag is made from.
fn sources(f: &Function, memories: &FxHashMap<Value, Memory>) -> Edges {
    let mut edges = Edges::default();
    for inst in f.walk(f.body) {
        let InstData { op, args, results, .. } = &f[inst];
        let is_signed = || memories.get(&f.root(args[0])) == Some(&Memory::Signed);
        match op {
            Op::Load(_) if is_signed() => edges.add(results[0], f.root(args[0])),
            Op::Store(_) if is_signed() => edges.add(f.root(args[0]), args[1]),
            _ => linear_operands(f, inst).iter().for_each(|&arg| edges.add(results[0], arg)),
        }
        handed_on(f, inst).into_iter().for_each(|(from, to)| edges.add(to, from));
    }
    edges
}

/// The operands that are tangents if the result is one, for the operations that rules apply to them.
fn linear_operands(f: &Function, inst: Inst) -> &[Value] {
    use Collective::*;
    let args = &f[inst].args;
    match f[inst].op {
        Op::Neg | Op::Add | Op::Sub | Op::Construct | Op::Extract(_) => args,
        Op::Select | Op::ZeroWhere => &args[1..],
        Op::Scale | Op::Math(MathFn::Ldexp, _) => &args[..1],
        Op::Convert(_) if f.ty(args[0]).is_float() => args,
        Op::Mul if f.as_constant(args[1]).is_some() => &args[..1],
        Op::Mul if f.as_constant(args[0]).is_some() => &args[1..],
        Op::Collective(_, Reduce(by) | InclusiveScan(by) | ExclusiveScan(by))
            if by != Combine::Add =>
        {
            &[]
        }
        Op::Collective(..) => &args[..1],
        _ => &[],
    }
}

struct Pass<F> {
    is_fixed: F,
    is_fresh: bool,
    memories: FxHashMap<Value, Memory>,
    needed: FxHashSet<Value>,
    flags: FxHashMap<Value, Value>,
}

impl<F: Fn(&Function, Value) -> bool> Pass<F> {
    /// What has no flag yet is a constant or an argument.
    fn flag(&self, b: &mut Builder, tangent: Value) -> Value {
        self.flags.get(&tangent).copied().unwrap_or_else(|| self.given(b, tangent))
    }

    /// The flag of a value that comes from outside the function.
    fn given(&self, b: &mut Builder, value: Value) -> Value {
        let is_seed = self.is_fresh || (self.is_fixed)(b.f, value);
        if is_seed { is_nonzero(b, value) } else { b.int(flag_type(b.ty(value)), 1) }
    }

    fn region(&mut self, f: &mut Function, region: Region) {
        for inst in std::mem::take(&mut f[region].insts) {
            let b = &mut Builder { location: f[inst].location, f, region };
            match b.f[inst].op {
                Op::If => self.branch(b, inst),
                Op::For(_) | Op::Loop => self.repetition(b, inst),
                Op::Store(_) => self.sign_zeros(b, inst),
                _ => {}
            }
            b.append(inst);
            for result in b.f[inst].results.clone() {
                if self.needed.contains(&result) && !self.flags.contains_key(&result) {
                    let flag = self.operation(b, inst, result);
                    self.flags.insert(result, flag);
                }
            }
        }
    }

    fn branch(&mut self, b: &mut Builder, inst: Inst) {
        let InstData { results, regions, .. } = b.f[inst].clone();
        regions.iter().for_each(|&arm| self.region(b.f, arm));
        for (position, result) in results.into_iter().enumerate() {
            if !self.needed.contains(&result) {
                continue;
            }
            for &arm in &regions {
                let yielded = b.f[arm].yields[position];
                let flag = self.flag(&mut b.at(arm), yielded);
                b.f[arm].yields.push(flag);
            }
            self.flags.insert(result, b.f.add_result(inst, flag_type(b.ty(result))));
        }
    }

    fn repetition(&mut self, b: &mut Builder, inst: Inst) {
        let (body, mut pairs) = (b.f[inst].regions[0], Vec::new());
        for tangent in b.f.carried(inst) {
            if self.needed.contains(&tangent.param) || self.needed.contains(&tangent.result) {
                let initial = self.flag(b, tangent.initial);
                let flag = b.f.add_carried(inst, initial);
                self.flags.extend([(tangent.param, flag.param), (tangent.result, flag.result)]);
                pairs.push((tangent.next, flag.param));
            }
        }
        self.region(b.f, body);
        for (next, param) in pairs {
            let next = self.flag(&mut b.at(body), next);
            b.f.set_next(inst, param, next);
        }
    }

    /// `sign - (0 - x)` is `x`, but for a zero, which takes that sign. Unlike a selection, it leaves
    /// the derivative by `x` as it is.
    fn sign_zeros(&self, b: &mut Builder, store: Inst) {
        let (root, tangent) = (b.f.root(b.f[store].args[0]), b.f[store].args[1]);
        let ty = b.ty(tangent);
        if self.needed.contains(&root) && ty.is_float() {
            let (flag, [minus, plus]) =
                (self.flag(b, tangent), [-0.0, 0.0].map(|it| b.float(ty, it)));
            let (sign, negated) = (b.select(flag, minus, plus), b.sub(plus, tangent));
            b.f[store].args[1] = b.sub(sign, negated);
        }
    }

    fn operation(&self, b: &mut Builder, inst: Inst, result: Value) -> Value {
        let InstData { op, args, .. } = b.f[inst].clone();
        let ty = flag_type(b.ty(result));
        let linear = linear_operands(b.f, inst).to_vec();
        let flags: Vec<Value> = linear.into_iter().map(|arg| self.flag(b, arg)).collect();
        match (op, &flags[..]) {
            (Op::Load(_), _) => self.loaded(b, b.f.root(args[0]), result),
            (_, []) => b.int(ty, 1),
            (Op::Add | Op::Sub, &[first, second]) => b.or(first, second),
            (op @ (Op::Construct | Op::Extract(_)), _) => b.value(op, &flags, ty),
            (Op::Select, &[then, otherwise]) => b.select(args[0], then, otherwise),
            (Op::Scale, &[flag]) if (self.is_fixed)(b.f, args[1]) => {
                let passes = is_nonzero(b, args[1]);
                b.and(flag, passes)
            }
            (Op::Collective(scope, kind), &[flag]) => {
                let count = b.convert(flag, Scalar::I32);
                let count = b.collective(scope, kind, &[&[count], &args[1..]].concat());
                is_nonzero(b, count)
            }
            _ => flags[0],
        }
    }

    fn loaded(&self, b: &mut Builder, root: Value, tangent: Value) -> Value {
        match self.memories.get(&root) {
            None => self.given(b, tangent),
            Some(Memory::Lost) => b.int(flag_type(b.ty(tangent)), 1),
            Some(Memory::Signed) => {
                let (number, sign) = (is_nonzero(b, tangent), b.math(MathFn::Signbit, &[tangent]));
                b.or(number, sign)
            }
        }
    }
}

fn flag_type(ty: Type) -> Type {
    ty.with_scalar(Scalar::Bool)
}

fn is_nonzero(b: &mut Builder, value: Value) -> Value {
    let zero = b.zero(b.ty(value));
    b.compare(Predicate::Ne, value, zero)
}
