//! Folding and value numbering, in one walk over the region tree.
//!
//! A rule looks at one instruction and builds what replaces it. What it builds is folded in turn.

mod compare;
mod constants;
mod control;
mod convert;
mod float;
mod integer;
mod lanes;
mod logic;
mod memory;
mod sums;

pub use constants::compute;
pub(crate) use constants::holds;
use cranelift_entity::SecondaryMap;
use kerngrad_ir::{Builder, Def, Function, Inst, IntOp, Op, Predicate, Region, Type, Value};
use rustc_hash::FxHashMap;

use crate::query::specific;

pub(crate) fn fold(f: &mut Function) -> bool {
    let body = f.body;
    let mut folder = Folder {
        f,
        replaced: SecondaryMap::new(),
        homes: SecondaryMap::new(),
        open: SecondaryMap::new(),
        available: FxHashMap::default(),
        learnt: Vec::new(),
        changed: false,
    };
    folder.region(body, None);
    folder.changed
}

/// A pure computation, with the operands of a commutative one in order.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Expression {
    op: Op,
    args: Vec<Value>,
    ty: Type,
}

/// Something that holds only until the end of the region in which it was found.
enum Learnt {
    Available(Expression, Option<Value>),
    Condition(Value),
}

struct Folder<'f> {
    f: &'f mut Function,
    replaced: SecondaryMap<Value, Option<Value>>,
    /// The region of each instruction that has been kept so far.
    homes: SecondaryMap<Inst, Option<Region>>,
    /// The regions around the current place. An `EntitySet` would search for its last at each removal.
    open: SecondaryMap<Region, bool>,
    available: FxHashMap<Expression, Value>,
    learnt: Vec<Learnt>,
    changed: bool,
}

impl Folder<'_> {
    /// Folds a region that runs only where `given` has the stated value.
    fn region(&mut self, region: Region, given: Option<(Value, bool)>) {
        let known = self.learnt.len();
        self.open[region] = true;
        if let Some((condition, holds)) = given {
            self.assume(condition, holds);
        }
        self.splice(region, region);
        self.f[region].yields = self.current_all(self.f[region].yields.clone());
        self.open[region] = false;
        for learnt in self.learnt.split_off(known).into_iter().rev() {
            match learnt {
                Learnt::Available(key, Some(outer)) => drop(self.available.insert(key, outer)),
                Learnt::Available(key, None) => drop(self.available.remove(&key)),
                Learnt::Condition(value) => self.replaced[value] = None,
            }
        }
    }

    /// Folds the instructions of `from` onto the end of `to`.
    fn splice(&mut self, from: Region, to: Region) {
        for inst in std::mem::take(&mut self.f[from].insts) {
            self.inst(inst, to);
        }
    }

    fn inst(&mut self, inst: Inst, region: Region) {
        let args = std::mem::take(&mut self.f[inst].args);
        self.f[inst].args = self.current_all(args);
        if self.f[inst].op.has_regions() {
            return self.control(inst, region);
        }
        if let Some(values) = self.build(inst, region, |b| simplified(b, inst)) {
            return self.replace_results(inst, &values);
        }
        if let ([result], true) = (&self.f[inst].results[..], self.f[inst].op.is_pure()) {
            let result = *result;
            let key = Expression::new(&self.f[inst].op, &self.f[inst].args, self.f.ty(result));
            if let Some(&earlier) = self.available.get(&key) {
                return self.replace_results(inst, &[earlier]);
            }
            self.make_available(key, result);
        }
        self.keep(inst, region);
    }

    /// Runs `rule` at the end of `region`, with the location of `inst`, and folds what it builds.
    fn build<T>(&mut self, inst: Inst, region: Region, rule: impl FnOnce(&mut Builder) -> T) -> T {
        let start = self.f[region].insts.len();
        let outcome = rule(&mut Builder { location: self.f[inst].location, f: self.f, region });
        if self.f[region].insts.len() > start {
            for built in self.f[region].insts.split_off(start) {
                self.inst(built, region);
            }
        }
        outcome
    }

    fn keep(&mut self, inst: Inst, region: Region) {
        self.homes[inst] = Some(region);
        self.f[region].insts.push(inst);
    }

    fn make_available(&mut self, key: Expression, value: Value) {
        let outer = self.available.insert(key.clone(), value);
        self.learnt.push(Learnt::Available(key, outer));
    }

    fn replace_results(&mut self, inst: Inst, values: &[Value]) {
        self.changed = true;
        for (old, &new) in self.f[inst].results.clone().into_iter().zip(values) {
            self.replace(old, new);
        }
    }

    fn replace(&mut self, old: Value, new: Value) {
        let new = self.current(new);
        if self.f[new].name.is_none() && matches!(self.f[new].def, Def::Result(_) | Def::Param(_)) {
            self.f[new].name = self.f[old].name.clone();
        }
        self.replaced[old] = Some(new);
    }

    /// What stands for `value` here.
    fn current(&self, mut value: Value) -> Value {
        while let Some(next) = self.replaced[value] {
            value = next;
        }
        value
    }

    fn current_all(&mut self, mut values: Vec<Value>) -> Vec<Value> {
        for value in &mut values {
            if self.replaced[*value].is_some() {
                *value = self.current(*value);
                self.changed = true;
            }
        }
        values
    }

    fn is_in_scope(&self, value: Value) -> bool {
        match self.f[value].def {
            Def::Result(inst) => self.homes[inst].is_some_and(|home| self.open[home]),
            Def::Param(region) => self.open[region],
            _ => true,
        }
    }
}

impl Expression {
    fn new(op: &Op, args: &[Value], ty: Type) -> Self {
        let mut args = args.to_vec();
        if is_commutative(op) && args[0] > args[1] {
            args.swap(0, 1);
        }
        Self { op: op.clone(), args, ty }
    }
}

fn is_commutative(op: &Op) -> bool {
    use IntOp::*;
    matches!(
        op,
        Op::Add
            | Op::Mul
            | Op::Compare(Predicate::Eq | Predicate::Ne)
            | Op::Int(WrappingAdd | WrappingMul | And | Or | Xor | SMin | SMax | UMin | UMax)
    )
}

/// The values that replace the results of `inst`, if any rule applies.
fn simplified(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    let op = b.f[inst].op.clone();
    if op.accesses_memory() {
        return memory::access(b, inst);
    }
    let &[result] = &b.f[inst].results[..] else { return None };
    let is_constant = |i: usize| b.f.as_constant(b.f[inst].args[i]).is_some();
    // Rules look for a constant on the right. Floats keep the order that the source gave them.
    if is_commutative(&op) && is_constant(0) && !is_constant(1) && !b.ty(result).is_float() {
        b.f[inst].args.swap(0, 1);
    }
    let (ty, args) = (b.ty(result), b.f[inst].args.clone());
    if let Some(constant) = constants::evaluate(b.f, &op, &args, ty) {
        return Some(vec![b.f.constant(constant)]);
    }
    let value = match (&op, &args[..]) {
        (&Op::Compare(predicate), &[x, y]) => compare::compare(b, predicate, x, y),
        (Op::Select, &[condition, x, y]) => logic::select(b, condition, x, y),
        (&Op::Int(op), _) if ty.is_bool() => logic::boolean(b, op, &args),
        (&Op::Convert(conversion), &[x]) => convert::convert(b, conversion, x, ty),
        (Op::Bitcast, &[x]) => convert::bitcast(b, x, ty),
        (Op::Construct, _) => lanes::construct(b, &args, ty),
        (&Op::Extract(lane), &[x]) => lanes::extract(b, x, lane),
        (&Op::Offset { stride }, &[base, index]) => memory::offset(b, base, index, stride),
        (Op::CastSpace, &[pointer]) => memory::cast_space(b, pointer, ty),
        (Op::PointerToInt, &[pointer]) => {
            specific(b.f, pointer).map(|pointer| b.value(Op::PointerToInt, &[pointer], ty))
        }
        (Op::IntToPointer, &[address]) => memory::int_to_pointer(b, address, ty),
        (Op::Add | Op::Sub | Op::Mul | Op::Int(_), &[x, y]) if ty.is_int() => {
            integer::binary(b, &op, x, y)
        }
        _ if ty.is_float() => float::arithmetic(b, &op, &args),
        _ => None,
    };
    Some(vec![value?])
}
