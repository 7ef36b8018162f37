//! Changes the derivatives of what a function gives out, and leaves the values alone.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use super::places::slot;
use super::subject::Subject;
use crate::edit::insert;
use crate::memory::{only_scalar, outlives};

/// What a rule says of a function.
pub struct Surrogates {
    /// Has the function's parameters, and returns a surrogate for each output.
    pub function: Function,
    /// The inputs that the rule does not cover.
    pub omitted: Bar,
}

/// Replaces each value that leaves a flattened function by `change(builder, store, value)`.
fn change_each(
    f: &mut Function,
    mut change: impl FnMut(&mut Builder, Option<Inst>, Value) -> Value,
) {
    f.rewrite(|b, inst| {
        let writes_value =
            matches!(b.f[inst].op, Op::Store(_) | Op::Atomic(..) | Op::Accumulate(..));
        if writes_value && outlives(b.f, b.f.root(b.f[inst].args[0])) {
            for operand in 1..b.f[inst].args.len() {
                b.f[inst].args[operand] = change(b, Some(inst), b.f[inst].args[operand]);
            }
        }
        None
    });
    let body = f.body;
    let b = &mut Builder::new(f, body);
    b.f[body].yields = b.f[body].yields.clone().into_iter().map(|it| change(b, None, it)).collect();
}

/// `value` with the scalar type of `ty`.
pub fn converted(b: &mut Builder, value: Value, ty: Type) -> Value {
    ty.scalar().map_or(value, |scalar| b.convert(value, scalar))
}

/// Takes the derivative off the outputs whose type is chosen.
pub fn detach(f: &mut Function, is_chosen: fn(Type) -> bool) {
    change_each(f, |b, _, value| match b.ty(value) {
        ty if is_chosen(ty) => b.value(Op::Detach, &[value], ty),
        _ => value,
    });
}

/// Detaches the outputs of a copy of the subject, and passes each through `tie` with its position.
pub fn attach(
    f: &mut Function,
    subject: &Subject,
    tie: impl Fn(&mut Builder, usize, Value) -> Value,
) {
    let mut returned = 0..;
    change_each(f, |b, store, value| {
        if !b.ty(value).is_float() {
            return value;
        }
        let value = b.value(Op::Detach, &[value], b.ty(value));
        let outputs: Vec<usize> = match store.and_then(|store| slot(b.f, store)) {
            Some(slot) => slot.lanes().filter_map(|lane| subject.output_of(lane)).collect(),
            None => returned.by_ref().take(b.ty(value).lanes().into()).collect(),
        };
        let lanes = outputs.into_iter().zip(b.lanes(value));
        let lanes: Vec<Value> = lanes.map(|(output, lane)| tie(b, output, lane)).collect();
        b.construct(&lanes)
    });
}

/// Refuses the derivatives of a function's outputs by some of its inputs.
pub struct Bar {
    refusal: Diagnostic,
    /// The parameters that are not barred. All other memory is.
    covered: Vec<usize>,
}

impl Bar {
    pub fn all(refusal: Diagnostic) -> Self {
        Self { refusal, covered: Vec::new() }
    }

    pub fn except(covered: Vec<usize>, refusal: Diagnostic) -> Self {
        Self { refusal, covered }
    }

    /// Cuts off the function's own derivative too.
    pub fn replace_derivative(&self, f: &mut Function) {
        detach(f, Type::is_float);
        self.put_on(f, &f.walk(f.body));
    }

    /// Ties every output to a sum of the barred inputs: parameters, and what `own` instructions read.
    pub fn put_on(&self, f: &mut Function, own: &[Inst]) {
        let sum = f.add_variable("barred", Space::Private, Variable::new(Layout::of(Type::F32)));
        let include = |b: &mut Builder, value: Value| {
            for lane in b.lanes(value) {
                let (old, term) = (b.load(sum, Type::F32), b.convert(lane, Scalar::F32));
                let new = b.add(old, term);
                b.store(sum, new);
            }
        };
        let own = FxHashSet::from_iter(own.iter().copied());
        f.rewrite(|b, inst| {
            let read = own.contains(&inst).then(|| self.barred_read(b.f, inst)).flatten()?;
            let value = b.copy(inst, &mut ValueMap::default());
            let value = b.f[value].results[0];
            let float = b.bitcast(value, read);
            include(b, float);
            Some(vec![value])
        });
        insert(f, f.body, 0, f.location, |b| {
            let zero = b.zero(Type::F32);
            b.store(sum, zero);
            for (index, param) in b.f.param_values().to_vec().into_iter().enumerate() {
                if b.ty(param).is_float() && !self.covered.contains(&index) {
                    include(b, param);
                }
            }
        });
        change_each(f, |b, _, value| {
            let ty = b.ty(value);
            let Some(scalar) = ty.scalar().filter(|scalar| scalar.is_float()) else { return value };
            let inputs = b.load(sum, Type::F32);
            let inputs = refuse(b, inputs, &self.refusal);
            let inputs = b.convert(inputs, scalar);
            let (inputs, one) = (b.splat(inputs, ty.lanes()), b.float(ty, 1.0));
            b.value(Op::Slope(None), &[value, inputs, one], ty)
        });
    }

    /// The type of the floats that `inst` reads from barred memory.
    fn barred_read(&self, f: &Function, inst: Inst) -> Option<Type> {
        let InstData { op, args, results, .. } = &f[inst];
        let (&[result], true) = (results.as_slice(), op.effects().reads) else { return None };
        let (root, ty) = (f.root(*args.first()?), f.ty(result));
        let is_input = match f.param_index(root) {
            Some(param) => !self.covered.contains(&param),
            None => outlives(f, root) && f.ty(root).space() != Some(Space::Constant),
        };
        let declared = f.root_layout(root).and_then(only_scalar).filter(|it| it.is_float());
        let as_bits = declared.filter(|it| it.bytes() == ty.element().bytes() && ty.is_int());
        let read = as_bits.map_or(ty, |scalar| ty.with_scalar(scalar));
        (is_input && read.is_float()).then_some(read)
    }
}

/// `value`, through which a derivative meets this refusal.
pub fn refuse(b: &mut Builder, value: Value, refusal: &Diagnostic) -> Value {
    let lines = [Some(&refusal.message), refusal.help.as_ref()].into_iter().flatten();
    let text = Vec::from_iter(lines.map(String::as_str)).join("\n");
    let b = &mut Builder { location: refusal.location, ..b.at(b.region) };
    b.value(Op::Refuse(text.into()), &[value], b.ty(value))
}

/// A flattened function as it would be if nothing that it called had a rule or a mark.
pub fn values_alone(f: &Function) -> Function {
    let mut f = f.clone();
    f.rewrite(|b, inst| {
        let is_copy = matches!(b.f[inst].op, Op::Detach | Op::Slope(_) | Op::Refuse(_));
        is_copy.then(|| vec![b.f[inst].args[0]])
    });
    kerngrad_opt::remove_dead_code(&mut f);
    f
}
