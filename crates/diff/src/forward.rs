//! Forward mode: each active instruction is followed by its tangent.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::edit::{insert, name_derivative};
use crate::higher::singular::Earlier;
use crate::matrix::tags;
use crate::prepare::Activity;
use crate::rules::{derivative_type, is_differentiable, pushforward};
use crate::shadow::{Shadows, clear_all};

/// What travels beside the primal's values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Payload {
    Tangents,
    /// See [`tags`].
    Tags,
}

/// Adds tangents to the body, given those of by-value parameters. Returns those of the floats that
/// the body yields.
pub(crate) fn add_tangents(
    f: &mut Function,
    activity: &Activity,
    shadows: &Shadows,
    seeds: &[(Value, Value)],
) -> Vec<Value> {
    add(f, Payload::Tangents, activity, shadows, seeds)
}

/// As [`add_tangents`], for either payload.
pub(crate) fn add(
    f: &mut Function,
    payload: Payload,
    activity: &Activity,
    shadows: &Shadows,
    seeds: &[(Value, Value)],
) -> Vec<Value> {
    let mut sweep = Sweep { payload, activity, shadows, tangents: seeds.iter().copied().collect() };
    let earlier = Earlier::of(f);
    sweep.region(f, f.body);
    if payload == Payload::Tangents {
        earlier.poison_tangents(f, activity, shadows);
    }
    let returned = f[f.body].yields.clone();
    let floats: Vec<Value> = returned.into_iter().filter(|&value| f.ty(value).is_float()).collect();
    floats.into_iter().map(|value| sweep.tangent_or_zero(f, value)).collect()
}

struct Sweep<'a> {
    payload: Payload,
    activity: &'a Activity,
    shadows: &'a Shadows,
    /// What is absent is zero.
    tangents: FxHashMap<Value, Value>,
}

impl Sweep<'_> {
    fn is_active(&self, f: &Function, value: Value) -> bool {
        f.ty(value).is_float() && self.activity.is_active(value)
    }

    fn tangent_or_zero(&self, f: &mut Function, value: Value) -> Value {
        let zero = Constant::int(derivative_type(f.ty(value)), 0);
        self.tangents.get(&value).copied().unwrap_or_else(|| f.constant(zero))
    }

    fn define(&mut self, b: &mut Builder, value: Value, tangent: Value) {
        self.tangents.insert(value, name_derivative(b, value, tangent));
    }

    fn region(&mut self, f: &mut Function, region: Region) {
        for inst in std::mem::take(&mut f[region].insts) {
            let b = &mut Builder { location: f[inst].location, f, region };
            b.append(inst);
            match b.f[inst].op {
                Op::If => self.branch(b, inst),
                Op::For(_) | Op::Loop => self.repetition(b, inst),
                _ if self.shadows.covers(b.f, inst) => self.access(b, inst),
                ref op if op.accesses_memory() => {}
                _ => self.operation(b, inst),
            }
        }
    }

    fn branch(&mut self, b: &mut Builder, inst: Inst) {
        let InstData { results, regions, .. } = b.f[inst].clone();
        regions.iter().for_each(|&arm| self.region(b.f, arm));
        for (position, &result) in results.iter().enumerate() {
            if !self.is_active(b.f, result) {
                continue;
            }
            for &arm in &regions {
                let tangent = self.tangent_or_zero(b.f, b.f[arm].yields[position]);
                b.f[arm].yields.push(tangent);
            }
            let tangent = b.f.add_result(inst, derivative_type(b.ty(result)));
            self.define(b, result, tangent);
        }
    }

    fn repetition(&mut self, b: &mut Builder, inst: Inst) {
        let mut pairs = Vec::new();
        for primal in b.f.carried(inst) {
            if self.is_active(b.f, primal.param) || self.is_active(b.f, primal.result) {
                let initial = self.tangent_or_zero(b.f, primal.initial);
                let tangent = b.f.add_carried(inst, initial);
                self.define(b, primal.param, tangent.param);
                self.define(b, primal.result, tangent.result);
                pairs.push((primal, tangent));
            }
        }
        self.region(b.f, b.f[inst].regions[0]);
        for (primal, tangent) in pairs {
            let next = self.tangent_or_zero(b.f, primal.next);
            b.f.set_next(inst, tangent.param, next);
        }
    }

    /// Memory operations are linear: the tangent is the same operation on the shadow.
    fn access(&mut self, b: &mut Builder, inst: Inst) {
        let InstData { op, args, results, .. } = b.f[inst].clone();
        let (place, access) = self.shadows.place(b, inst);
        let mut operands = vec![place];
        operands.extend(args.get(1).map(|&value| self.tangent_or_zero(b.f, value)));
        let op = match op {
            Op::Accumulate(..) | Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _)
                if self.payload == Payload::Tags =>
            {
                return tags::accumulate(b, access, place, operands[1]);
            }
            Op::Load(_) => Op::Load(access),
            Op::Store(_) => Op::Store(access),
            Op::Take(_) => Op::Take(access),
            Op::Accumulate(_, contention) => Op::Accumulate(access, contention),
            Op::Atomic(kind @ (AtomicOp::Add | AtomicOp::Sub), _) => {
                let term = if kind == AtomicOp::Sub { b.neg(operands[1]) } else { operands[1] };
                b.effect(Op::Accumulate(access, Contention::Scattered), &[place, term]);
                return;
            }
            op => op,
        };
        let types: Vec<Type> = b.types(&results).into_iter().map(derivative_type).collect();
        let tangent = b.inst(op, &operands, &types, &[]);
        for (result, tangent) in results.into_iter().zip(b.f[tangent].results.clone()) {
            self.define(b, result, tangent);
        }
    }

    fn operation(&mut self, b: &mut Builder, inst: Inst) {
        let &[result] = b.f[inst].results.as_slice() else { return };
        if !self.is_active(b.f, result) {
            return;
        }
        let tangents: Vec<Option<Value>> = (b.f[inst].args.iter().enumerate())
            .map(|(i, arg)| {
                self.tangents.get(arg).copied().filter(|_| is_differentiable(b.f, inst, i))
            })
            .collect();
        let rule = if self.payload == Payload::Tags { tags::combine } else { pushforward };
        if tangents.iter().any(Option::is_some)
            && let Some(tangent) = rule(b, inst, &tangents)
        {
            self.define(b, result, tangent);
        }
    }
}

/// A struct argument that has no seed starts with a tangent of zero.
pub(crate) fn clear_struct_shadows(f: &mut Function, shadows: &Shadows) {
    let structs =
        f.param_values().iter().filter(|&&param| f.ty(param).space() == Some(Space::Private));
    let unseeded: Vec<Value> = (structs.filter_map(|&param| shadows.get(param)))
        .filter(|&shadow| f.as_variable(shadow).is_some())
        .collect();
    insert(f, f.body, 0, f.location, |b| clear_all(b, &unseeded, &[]));
}
