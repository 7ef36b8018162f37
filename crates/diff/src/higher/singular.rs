//! Points where a first derivative is zero by convention or infinite, as that of `sqrt` at zero.
//!
//! A higher derivative there must be true or NaN, and the rules alone do not see to that. In
//! `cos(sqrt(x * x))` at zero, the tangent that arrives at `sqrt` is zero and so is the cotangent.
//! Each absorbs the singular slope, which leaves 0 for a second derivative of -1. So in a function
//! that [holds a derivative](Function::holds_derivative):
//!
//! - a tangent is NaN wherever the direction [reaches](super::reach) a singular slope, even if it
//!   arrives as zero, and so is its derivative;
//! - the slopes of the reverse sweep are NaN where they would be zero by convention.
//!
//! The gradient that comes with a Hessian's product uses neither, and keeps its conventions.

use std::collections::BTreeSet;

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reach::flags;
use crate::prepare::Activity;
use crate::shadow::Shadows;

/// The instructions that a function had before a forward sweep, if that is not its first.
pub(crate) struct Earlier(Option<FxHashSet<Inst>>);

impl Earlier {
    pub fn of(f: &Function) -> Self {
        Self(f.holds_derivative.then(|| f.walk(f.body).into_iter().collect()))
    }

    /// Makes the tangents that were added since NaN at singular points.
    pub fn poison_tangents(self, f: &mut Function, activity: &Activity, shadows: &Shadows) {
        let Some(earlier) = self.0 else { return };
        let is_new = |inst| !earlier.contains(&inst);
        let is_fixed = |f: &Function, factor| {
            !f.producer(factor).is_some_and(is_new) && !activity.is_varied(factor)
        };
        let roots = f.param_values().iter().copied().chain(f.variables());
        let shadows: Vec<Value> = roots.filter_map(|root| shadows.get(root)).collect();
        let products = singular_products(f, is_new, is_fixed, Some(&shadows));
        poison(f, &products);
        // The poison has taken over their part, and a later sweep need not see to them again.
        for inst in f.walk(f.body) {
            if let Some(product) = products.get(&inst).filter(|product| is_new(product.slope)) {
                make_ordinary(f, product.slope);
            }
        }
    }
}

/// Readies the derivatives that the kernel itself asked for, in Enzyme's spelling, for one more
/// sweep. They were written without knowing of it. Before a forward sweep they keep their values.
pub(crate) fn before_sweep(
    f: &mut Function,
    direction: Direction,
    wrt: &[Value],
    of: &[Value],
    activity: &mut Activity,
) {
    if !f.holds_derivative {
        return;
    }
    let is_active = |inst: Inst| f[inst].results.iter().any(|&it| activity.is_active(it));
    let active: BTreeSet<Inst> = f.walk(f.body).into_iter().filter(|&it| is_active(it)).collect();
    let is_fixed = |_: &Function, factor| !activity.is_varied(factor);
    let products = singular_products(f, |inst| active.contains(&inst), is_fixed, None);
    match direction {
        Direction::Forward => mark(f, &products),
        Direction::Reverse => {
            poison(f, &products);
            void_conventions(f, &active);
        }
    }
    *activity = Activity::of(f, wrt, of);
}

/// Makes the slopes of a reverse sweep NaN where they are zero by convention, unless it is the first.
pub(crate) fn after_reverse_sweep(f: &mut Function, sweep: Region) {
    if f.holds_derivative {
        f.walk(sweep).into_iter().for_each(|inst| replace_convention(f, inst, f64::NAN));
    }
}

/// Makes these slopes NaN where they are zero by convention. The operation stays, for the sake of its
/// own derivative: with a constant seed it is in no product that could be poisoned.
fn void_conventions(f: &mut Function, insts: &BTreeSet<Inst>) {
    f.rewrite(|b, inst| {
        let (Op::ZeroWhere, &[condition, formula]) = (&b.f[inst].op, &b.f[inst].args[..]) else {
            return None;
        };
        insts.contains(&inst).then(|| {
            let ty = b.ty(formula);
            let (nan, zero) = (b.float(ty, f64::NAN), b.zero(ty));
            let slope = b.value(Op::ZeroWhere, &[condition, formula], ty);
            let void = b.select(condition, nan, zero);
            vec![b.add(slope, void)]
        })
    });
}

fn replace_convention(f: &mut Function, inst: Inst, number: f64) {
    if f[inst].op == Op::ZeroWhere {
        let number = f.constant(Constant::float(f.ty(f[inst].args[1]), number));
        f[inst].op = Op::Select;
        f[inst].args.insert(1, number);
    }
}

/// Where a slope is zero by convention, infinite or NaN, and its formula at all other points.
fn singularity(f: &Function, slope: Inst) -> Option<[Value; 2]> {
    match (&f[slope].op, &f[slope].args[..]) {
        (Op::ZeroWhere, &[condition, formula]) => Some([condition, formula]),
        (Op::Select, &[condition, there, formula]) => {
            (!f.as_constant(there)?.real()?.is_finite()).then_some([condition, formula])
        }
        _ => None,
    }
}

/// Keeps the value of a singular slope. Where the rules say infinity, so does their formula.
fn make_ordinary(f: &mut Function, slope: Inst) {
    if f.as_constant(f[slope].args[1]).and_then(Constant::real) == Some(f64::INFINITY) {
        f[slope].args[1] = *f[slope].args.last().expect("a slope has a formula");
    }
    replace_convention(f, slope, 0.0);
}

/// A product of a derivative and a slope that is singular somewhere.
struct Product {
    /// Whether the direction reaches the derivative.
    reached: Value,
    /// What defines the slope, or the one number that all its lanes have.
    slope: Inst,
}

fn singular_products(
    f: &mut Function,
    is_candidate: impl Fn(Inst) -> bool,
    is_fixed: impl Fn(&Function, Value) -> bool,
    shadows: Option<&[Value]>,
) -> FxHashMap<Inst, Product> {
    let site = |inst: Inst| {
        let (Op::Scale, &[derivative, factor]) = (&f[inst].op, &f[inst].args[..]) else {
            return None;
        };
        let slope = f.producer(match f.definition(factor) {
            Some((Op::Construct, lanes)) if lanes.iter().all(|&lane| lane == lanes[0]) => lanes[0],
            _ => factor,
        })?;
        (is_candidate(inst) && singularity(f, slope).is_some()).then_some((inst, derivative, slope))
    };
    let sites: Vec<_> = f.walk(f.body).into_iter().filter_map(site).collect();
    let derivatives: Vec<Value> = sites.iter().map(|&(_, derivative, _)| derivative).collect();
    let reached = flags(f, &derivatives, is_fixed, shadows);
    let products = sites.into_iter().zip(reached);
    products.map(|((inst, _, slope), reached)| (inst, Product { reached, slope })).collect()
}

/// Makes each product NaN where it is reached at a singular point, and its derivative too.
fn poison(f: &mut Function, products: &FxHashMap<Inst, Product>) {
    wrap(f, products, |b, product, hit, slope| {
        let (nan, zero) = (b.float(b.ty(product), f64::NAN), b.zero(b.ty(product)));
        let weight = b.select(hit, nan, zero);
        (Op::Add, vec![product, b.scale(weight, slope)])
    });
}

/// Makes only the derivative of each product NaN there.
fn mark(f: &mut Function, products: &FxHashMap<Inst, Product>) {
    wrap(f, products, |b, product, hit, _| {
        let zero = b.zero(b.ty(product));
        let is_zero = b.compare(Predicate::Eq, product, zero);
        (Op::ZeroWhere, vec![b.and(hit, is_zero), product])
    });
}

/// Gives each product's result to the operation that `outer` makes of the product, of whether it is
/// reached at a singular point, and of the slope without its convention.
fn wrap(
    f: &mut Function,
    products: &FxHashMap<Inst, Product>,
    outer: impl Fn(&mut Builder, Value, Value, Value) -> (Op, Vec<Value>),
) {
    f.rewrite(|b, inst| {
        let &Product { reached, slope } = products.get(&inst)?;
        let singularity = singularity(b.f, slope)?;
        let product = b.scale(b.f[inst].args[0], b.f[inst].args[1]);
        let [condition, slope] =
            singularity.map(|value| b.splat(value, b.ty(product).lanes() / b.ty(value).lanes()));
        let hit = b.and(condition, reached);
        (b.f[inst].op, b.f[inst].args) = outer(b, product, hit, slope);
        None
    });
}
