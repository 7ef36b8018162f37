//! Verifies that the outputs of each item depend on no other item's inputs.
//!
//! Forward mode runs with a *tag* in place of each tangent: zero for a value that depends on no
//! input, the item's own number where it depends on one item, and infinity where on several. Tags
//! follow the paths that the launch really takes, whatever its indices are, and unlike tangents
//! they cannot cancel or underflow.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Operator, Step};

use super::{Assembly, Pass};
use crate::rules::{derivative_type, pushforward};
use crate::{Mode, Request, differentiate};

/// An item's tag is the float with these bits plus its number, so it is positive and normal.
const FIRST_TAG: i64 = f32::MIN_POSITIVE.to_bits() as i64;
const MOST_ITEMS: i64 = f32::INFINITY.to_bits() as i64 - FIRST_TAG;

/// The tag of an instruction's result, given those of its operands.
pub(crate) fn combine(b: &mut Builder, inst: Inst, tags: &[Option<Value>]) -> Option<Value> {
    use Collective::{ExclusiveScan, InclusiveScan, Reduce};
    let ty = derivative_type(b.ty(b.f[inst].results[0]));
    let among = |b: &mut Builder, scope, kind: fn(Combine) -> Collective| {
        let tag = tags[0]?;
        let or_mixed = unless_none(b, tag);
        let highest = b.collective(scope, kind(Combine::Max), &[tag]);
        let lowest = b.collective(scope, kind(Combine::Min), &[or_mixed]);
        Some(from_extremes(b, lowest, highest))
    };
    match b.f[inst].op {
        Op::Collective(scope, Reduce(_)) => among(b, scope, Reduce),
        Op::Collective(scope, InclusiveScan(_)) => among(b, scope, InclusiveScan),
        Op::Collective(scope, ExclusiveScan(_)) => among(b, scope, ExclusiveScan),
        Op::Convert(_) | Op::Select | Op::Construct | Op::Extract(_) | Op::Collective(..) => {
            pushforward(b, inst, tags)
        }
        _ => {
            let lanes = Vec::from_iter(tags.iter().flatten().flat_map(|&tag| b.lanes(tag)));
            let merged = lanes.into_iter().reduce(|x, y| merge(b, x, y))?;
            Some(b.splat(merged, ty.lanes()))
        }
    }
}

/// Tags cannot be merged by adding them, so an atomic sum counts as mixed.
pub(crate) fn accumulate(b: &mut Builder, access: Access, place: Value, tag: Value) {
    let (none, mixed) = (b.zero(b.ty(tag)), b.float(b.ty(tag), f64::INFINITY));
    let is_none = b.compare(Predicate::Eq, tag, none);
    let term = b.select(is_none, none, mixed);
    b.effect(Op::Accumulate(access, Contention::Scattered), &[place, term]);
}

fn merge(b: &mut Builder, x: Value, y: Value) -> Value {
    if x == y {
        return x;
    }
    let highest = b.math(MathFn::Fmax, &[x, y]);
    let [x, y] = [x, y].map(|tag| unless_none(b, tag));
    let lowest = b.math(MathFn::Fmin, &[x, y]);
    from_extremes(b, lowest, highest)
}

/// The tag, or in place of none one that is no lower than any other.
fn unless_none(b: &mut Builder, tag: Value) -> Value {
    let (none, mixed) = (b.zero(b.ty(tag)), b.float(b.ty(tag), f64::INFINITY));
    let is_none = b.compare(Predicate::Eq, tag, none);
    b.select(is_none, mixed, tag)
}

/// The tag for several, given the highest and the lowest that is not none.
fn from_extremes(b: &mut Builder, lowest: Value, highest: Value) -> Value {
    let (none, mixed) = (b.zero(b.ty(highest)), b.float(b.ty(highest), f64::INFINITY));
    let differ = b.compare(Predicate::Lt, lowest, highest);
    let any = b.select(differ, mixed, highest);
    let is_none = b.compare(Predicate::Le, highest, none);
    b.select(is_none, none, any)
}

fn tag_of(b: &mut Builder, item: Value, ty: Type) -> Value {
    let (item, first) = (b.convert(item, Scalar::I32), b.int(Type::I32, FIRST_TAG));
    let bits = b.add(item, first);
    let tag = b.bitcast(bits, Type::F32);
    ty.scalar().map_or(tag, |scalar| b.convert(tag, scalar))
}

impl Assembly<'_> {
    /// The steps that fail unless the items are independent.
    pub(super) fn verify_independence(&mut self, items: Expr) -> Result<Vec<Step>, Diagnostic> {
        let inputs = self.columns.dealt_out();
        if inputs.parts.is_empty() {
            return Ok(Vec::new());
        }
        let wrt = inputs.parts.iter().map(|part| part.parameter).collect();
        let request = Request {
            wrt,
            width: None,
            deterministic: false,
            carries_tags: true,
            ..self.inner_request(Mode::Forward)
        };
        let mut traced = differentiate(self.original, &request)?;
        traced.notes.clear();
        let pass = Pass::of(traced, Direction::Forward);
        let (seeds, results) = (pass.seeds.clone(), pass.results.clone());
        let (mut steps, launch) = self.absorb(pass);
        let verdict = self.fresh("mixed");

        let mut walk = self.walk("tag");
        let buffers = walk.buffers(&inputs, &seeds, false);
        steps.push(walk.finish(&mut self.kernels, &inputs, &buffers, |b, float| {
            let tag = tag_of(b, float.item, float.ty);
            float.store(b, float.place(), tag);
        }));
        steps.extend(launch);

        let mut walk = self.walk("compare_tags");
        let buffers = walk.buffers(&self.outputs, &results, true);
        let word = walk.buffer(&verdict, Layout::of(Type::I32), false);
        steps.push(Step::Allocate { buffer: verdict.clone(), bytes: 4.into() });
        steps.push(Step::Clear { buffer: verdict.clone(), start: 0.into() });
        steps.push(walk.finish(&mut self.kernels, &self.outputs, &buffers, |b, float| {
            let found = float.load(b, float.place());
            let allowed = [b.zero(float.ty), tag_of(b, float.item, float.ty)];
            let [is_some, is_other] = allowed.map(|tag| b.compare(Predicate::Ne, found, tag));
            let is_foreign = b.and(is_some, is_other);
            b.when(is_foreign, |b| {
                let culprit = b.int(Type::I32, float.part as i64 + 1);
                b.value(Op::Atomic(AtomicOp::UMax, Ordering::Relaxed), &[word, culprit], Type::I32);
            });
        }));
        steps.push(Step::Read { name: verdict.clone(), buffer: verdict.clone(), index: 0 });
        steps.extend((1..).zip(&self.outputs.parts).map(|(number, part)| Step::Require {
            condition: Expr::variable(&verdict).apply(Operator::Eq, number).apply(Operator::Eq, 0),
            message: dependence(&part.name),
        }));
        let message = format!("independence can be verified for at most {MOST_ITEMS} items");
        steps
            .insert(0, Step::Require { condition: items.apply(Operator::Le, MOST_ITEMS), message });
        Ok(steps)
    }
}

fn dependence(output: &str) -> String {
    format!(
        "the items are not independent: some of `{output}` depends on another item's inputs, or on \
         an atomic sum\nhelp: name the inputs that all items read (`--shared`), state their number \
         (`--per-item=N`), say if element k of item i is at k * N + i (`--planar`), or ask for the \
         dense matrix"
    )
}
