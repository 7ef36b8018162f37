//! Puts an [`Op::Gauge`] wherever a value is rounded, or would be if a variable had another type.

use kerngrad_ir::*;

use super::meters::{Meters, Source, gauge};
use super::model::{self, Cost, Model, felt_by, unit_roundoff};
use super::owners::{Inlet, Owner, Owners, inlets};
use super::roots;
use crate::edit::replace_from_the_start;
use crate::memory::written_roots;

/// `inexact` holds the parameters whose numbers were rounded before the launch.
pub(super) fn place(f: &mut Function, meters: &mut Meters, model: Model, inexact: &[Value]) {
    let (owners, written) = (Owners::of(f), written_roots(f));
    let mut gauges = Gauges { meters, model, inexact, owners, written };
    f.rewrite(|b, inst| {
        if b.f[inst].op.has_regions() {
            gauges.hand_on(b, inst);
            return None;
        }
        Some(gauges.instruction(b, inst))
    });
    gauges.parameters(f);
}

/// Gauges every rounding by one meter, with no regard to variables. A rounded input is the result
/// of an instruction that `is_input`, which is a copy of its first operand.
pub(crate) fn place_total(
    f: &mut Function,
    meter: Value,
    model: Model,
    is_input: impl Fn(&InstData) -> bool,
) {
    let owners = Owners::of(f);
    f.rewrite(|b, inst| {
        let (cost, value, magnitude) = if is_input(&b.f[inst]) {
            (model::of_input(), b.f[inst].args[0], b.f[inst].args[0])
        } else {
            let cost = model::ulps(b.f, inst)?;
            b.append(inst);
            (cost, roots::result(b, inst), model::magnitude(b, inst))
        };
        let (scalar, owner) = (b.ty(value).scalar()?, owners.served(b.f, inst));
        let terms = model::terms(b, model, cost, scalar, magnitude, owner.as_ref());
        Some(vec![
            terms
                .into_iter()
                .fold(value, |value, (share, size)| gauge(b, value, meter, share, size)),
        ])
    });
}

/// Takes the gauges out again, once they have been differentiated.
pub(crate) fn remove(f: &mut Function) {
    f.rewrite(|b, inst| (b.f[inst].op == Op::Gauge).then(|| vec![b.f[inst].args[0]]));
    kerngrad_opt::remove_dead_code(f);
}

struct Gauges<'a> {
    meters: &'a mut Meters,
    model: Model<'a>,
    inexact: &'a [Value],
    owners: Owners,
    written: Vec<Value>,
}

impl Gauges<'_> {
    fn parameters(&mut self, f: &mut Function) {
        replace_from_the_start(f, |b, gauged| {
            for param in b.f.param_values().to_vec() {
                let Some(owner) = Owner::named(b.f, param) else { continue };
                let value = self.input(b, param, param, &owner);
                gauged.insert(param, self.assigned(b, value, value, &owner));
            }
        });
    }

    fn instruction(&mut self, b: &mut Builder, inst: Inst) -> Vec<Value> {
        let (served, memory) = (self.owners.served(b.f, inst), Owner::accessed(b.f, inst));
        let cost = model::ulps(b.f, inst);
        for position in 0..b.f[inst].args.len() {
            b.f[inst].args[position] = self.read(b, b.f[inst].args[position], served.as_ref());
        }
        let InstData { op, args, results, .. } = b.f[inst].clone();
        match op {
            Op::Accumulate(..) | Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _)
                if b.ty(args[1]).is_float() =>
            {
                return self.atomic_sum(b, inst, memory.as_ref());
            }
            _ if let (Some(memory), Some(&value)) = (&memory, args.get(1)) => {
                b.f[inst].args[1] = self.assigned(b, value, value, memory);
            }
            _ => {}
        }
        b.append(inst);
        let &[mut value] = results.as_slice() else { return results };
        if let Some(cost) = cost {
            let magnitude = model::magnitude(b, inst);
            value = roots::result(b, inst);
            value = self.rounded(b, value, magnitude, cost, served.as_ref());
        }
        if let Some(memory) = &memory {
            value = self.loaded(b, value, b.f.root(args[0]), memory);
        }
        match Owner::named(b.f, results[0]) {
            Some(owner) => vec![self.assigned(b, value, value, &owner)],
            None => vec![value],
        }
    }

    /// A copy from one variable to another shows only where a branch or loop hands a value on.
    fn hand_on(&mut self, b: &mut Builder, inst: Inst) {
        for (position, result) in b.f[inst].results.clone().into_iter().enumerate() {
            let (receiver, named) = (self.owners.get(b.f, result), Owner::named(b.f, result));
            for inlet in inlets(b.f, inst, position) {
                let value = inlet.get(b.f);
                let region = if let Inlet::Yield(region, _) = inlet { region } else { b.region };
                let b = &mut b.at(region);
                let is_copy = Owner::named(b.f, value) != named && b.f.as_constant(value).is_none();
                let mut value = self.read(b, value, receiver.as_ref());
                if let Some(named) = named.as_ref().filter(|_| is_copy) {
                    value = self.assigned(b, value, value, named);
                }
                match inlet {
                    Inlet::Operand(inst, at) => b.f[inst].args[at] = value,
                    Inlet::Yield(region, at) => b.f[region].yields[at] = value,
                }
            }
        }
    }

    /// The sum is known only afterwards, so its rounding follows it into memory as a gauged zero.
    fn atomic_sum(&mut self, b: &mut Builder, inst: Inst, memory: Option<&Owner>) -> Vec<Value> {
        let InstData { op, args, results, .. } = b.f[inst].clone();
        let add = Op::Atomic(AtomicOp::Add, Ordering::Relaxed);
        let op = if let Op::Accumulate(..) = op { add.clone() } else { op };
        let mut olds = Vec::new();
        for (lane, term) in b.lanes(args[1]).into_iter().enumerate() {
            let ty = b.ty(term);
            let place = b.offset_bytes(args[0], lane as i64 * ty.bytes() as i64);
            let old = b.value(op.clone(), &[place, term], ty);
            let subtracts = matches!(op, Op::Atomic(AtomicOp::Sub, _));
            let sum = if subtracts { b.sub(old, term) } else { b.add(old, term) };
            let nothing = b.float(ty, -0.0);
            let mut error = self.rounded(b, nothing, sum, ("atomic_add".into(), 0.5), memory);
            if let Some(memory) = memory {
                error = self.assigned(b, error, sum, memory);
            }
            b.value(add.clone(), &[place, error], ty);
            olds.push(old);
        }
        olds.truncate(results.len());
        olds
    }

    fn loaded(&mut self, b: &mut Builder, value: Value, root: Value, memory: &Owner) -> Value {
        let is_written = self.written.contains(&root);
        let is_given = b.f.param_index(root).is_some() && b.ty(root).space() != Some(Space::Local);
        let mut value = self.input(b, value, root, memory);
        if is_given || !is_written {
            value = self.assigned(b, value, value, memory);
        }
        if is_written { self.leaving(b, value, memory) } else { value }
    }

    fn input(&mut self, b: &mut Builder, value: Value, param: Value, owner: &Owner) -> Value {
        if !self.inexact.contains(&param) {
            return value;
        }
        self.rounded(b, value, value, model::of_input(), Some(owner))
    }

    /// The rounding that the kernel really does.
    fn rounded(
        &mut self,
        b: &mut Builder,
        value: Value,
        magnitude: Value,
        cost: Cost,
        owner: Option<&Owner>,
    ) -> Value {
        let scalar = b.ty(value).scalar().expect("only floats are rounded");
        let location = Location { column: 0, ..b.location };
        let source = Source::Rounding { location, scalar, owner: owner.cloned() };
        let terms = model::terms(b, self.model, cost, scalar, magnitude, owner);
        terms
            .into_iter()
            .fold(value, |value, (share, size)| self.meters.gauge(b, value, &source, share, size))
    }

    /// In a narrower type, a variable would round whatever it is given.
    fn assigned(&mut self, b: &mut Builder, value: Value, size: Value, owner: &Owner) -> Value {
        let narrower = [Scalar::F16, Scalar::F32].into_iter().filter(|&to| to < owner.scalar);
        narrower.fold(value, |value, to| {
            let (source, size) =
                (Source::Narrowed { owner: owner.clone(), to }, felt_by(b, size, to));
            self.meters.gauge(b, value, &source, unit_roundoff(to), size)
        })
    }

    fn read(&mut self, b: &mut Builder, value: Value, reader: Option<&Owner>) -> Value {
        match Owner::named(b.f, value) {
            Some(owner) if Some(&owner) != reader => self.leaving(b, value, &owner),
            _ => value,
        }
    }

    /// In a wider type, a variable would be rounded to its present one for those who read it.
    fn leaving(&mut self, b: &mut Builder, value: Value, owner: &Owner) -> Value {
        if owner.scalar == Scalar::F64 {
            return value;
        }
        let size = felt_by(b, value, owner.scalar);
        let source = Source::Read { owner: owner.clone() };
        self.meters.gauge(b, value, &source, unit_roundoff(owner.scalar), size)
    }
}
