//! A loop that leaves some elements of its rows alone stores their zeros itself, in place of a clear.
//!
//! Each trip stores the sum of what it would have added. A loop whose length depends on data is
//! drawn out to the end of the row, which also keeps neighbours that count down on the same trip.
//!
//! Legal when the buffer starts as zero, all its accesses are accumulations in one loop, and no two
//! trips of any work-items have the same address. A guard checks that the added stores are in bounds.

use std::rc::Rc;

use kerngrad_ir::*;
use kerngrad_opt::trips;
use kerngrad_plan::Expr;

use super::Initial;
use super::lowering::{Lowering, Pass};
use super::memory::{self, Sum};
use crate::Topic;
use crate::edit::{insert, position};
use crate::index::{
    Atom, Emitter, Facts, Guard, Indexing, Overlap, Poly, Risk, Site, Trust, Unknown, covered_bytes,
};
use crate::interface::param_name;

struct Fill {
    root: Value,
    /// The loop, then those around it.
    loops: Vec<Inst>,
    /// Where the loop must reach to, if that is not its own end.
    end: Option<Poly>,
    /// Each accumulation with its offset. Here and in `tests`, trips stand for the loops' indices.
    sites: Vec<(Inst, Poly)>,
    /// A trip stores if these are at least zero.
    tests: Vec<Poly>,
    covered: Expr,
    /// No store reaches past any of these.
    limits: Vec<Poly>,
    guard: Guard,
}

pub fn lower(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    if !context.allows(Pass::Fill) || context.geometry.trust < Trust::Arguments {
        return false;
    }
    let zeroed = context.buffers.iter().filter(|(_, buffer)| buffer.initial == Initial::Zero);
    let mut fills: Vec<Fill> =
        zeroed.filter_map(|&(root, _)| Fill::find(&indexing, root)).collect();
    // A loop is drawn out before anything is added to its body.
    let Lowering { f, context } = lowering;
    let mut drawn_out: Vec<(Inst, Poly)> = Vec::new();
    fills.retain(|fill| {
        let Some(end) = &fill.end else { return true };
        if let Some((_, known)) = drawn_out.iter().find(|(inst, _)| *inst == fill.loops[0]) {
            return known == end;
        }
        draw_out(f, fill.loops[0], end, &mut context.guard);
        drawn_out.push((fill.loops[0], end.clone()));
        true
    });
    for fill in &fills {
        context.guard.include(&fill.guard);
        context.require_bytes(f, fill.root, &fill.limits);
        context.filled.push((fill.root, fill.covered.clone()));
        let text = format!(
            "`{}` is stored to on every trip, zeros included, in place of a clear",
            param_name(f, fill.root)
        );
        context.note(f[fill.sites[0].0].location, Topic::Lowered, text);
        fill.store_on_each_trip(f, &mut context.guard);
    }
    !fills.is_empty()
}

fn is_from_data(poly: &Poly) -> bool {
    poly.involves(&|atom| matches!(atom, Atom::Own(Unknown::Opaque(_))))
}

impl Fill {
    fn find(indexing: &Indexing, root: Value) -> Option<Self> {
        let Indexing { f, nesting, .. } = indexing;
        let sites = indexing.sites(root)?;
        let around = |site: &Site| nesting.loops(f, nesting.parent(site.inst)).collect::<Vec<_>>();
        let loops = around(sites.first()?);
        let inst = *loops.first().filter(|&&inst| f[inst].op != Op::Loop)?;
        let is_alike =
            |site: &Site| memory::is_accumulate(&f[site.inst].op) && around(site) == loops;
        if !sites.iter().all(is_alike) || covered_bytes(f, &Vec::from_iter(&sites)).is_some() {
            return None;
        }

        let (place, mut guard) = (indexing.place(f[inst].regions[0]), Guard::default());
        let (mut facts, given) = (place.facts, sites[0].facts.known.clone());
        let inner = given.into_iter().skip(facts.known.len()).filter(|fact| {
            let is_stated =
                |site: &Site| site.facts.known.iter().any(|other| other.value == fact.value);
            is_upper_bound(&fact.value) && sites.iter().all(is_stated)
        });
        let inner: Vec<_> = inner.collect();
        let is_ragged = facts.known.pop_if(|own| is_from_data(&own.value)).is_some();
        facts.known.extend(inner.iter().cloned());
        let end = if is_ragged { Some(row_end(f, inst, &facts, &mut guard)?) } else { None };

        let facts = Rc::new(facts);
        let widened = sites.iter().map(|site| Site {
            facts: Rc::clone(&facts),
            is_exact: place.is_exact,
            ..site.clone()
        });
        let widened: Vec<Site> = widened.collect();
        let covered = covered_bytes(f, &Vec::from_iter(&widened))?.0.under(&mut guard);
        guard.include(&each_address_once(indexing, &widened)?);
        let limits = limits(&widened, &mut guard)?;

        let mut restate = |poly: &Poly| in_indices(indexing, &loops, poly, &mut guard);
        let tests = inner.iter().map(|fact| restate(&fact.value)).collect::<Option<_>>()?;
        let sites = sites
            .iter()
            .map(|site| Some((site.inst, restate(&site.offset.value)?)))
            .collect::<Option<_>>()?;
        Some(Self { root, loops, end, sites, tests, covered, limits, guard })
    }

    fn store_on_each_trip(&self, f: &mut Function, guard: &mut Guard) {
        let (body, name) = (f[self.loops[0]].regions[0], param_name(f, self.root));
        for (site, offset) in &self.sites {
            let InstData { op, args, location, .. } = f[*site].clone();
            let rest = std::mem::take(&mut f[body].insts);
            let mut b = Builder { f, region: body, location };
            let ty = b.ty(args[1]);
            let sum = Sum::start(&mut b, &name, ty);
            b.f[body].insts.extend(rest);
            let emitter = self.loops.iter().fold(Emitter::default(), |emitter, &inst| {
                let index = b.f[b.f[inst].regions[0]].params[0];
                let is_unsigned = matches!(b.f[inst].op, Op::For(Counting { unsigned: true, .. }));
                let conversion =
                    if is_unsigned { Conversion::UNSIGNED } else { Conversion::SIGNED };
                emitter.with(Atom::trip(inst), b.convert_with(conversion, index, Scalar::I64))
            });
            let is_in_row = emitter.all(&mut b, &self.tests, guard);
            b.when(is_in_row, |b| {
                let (pointer, total) =
                    (emitter.address(b, self.root, offset, ty, guard), sum.total(b));
                let align = memory::access(&op).map_or(1, |access| access.align);
                b.effect(
                    Op::Store(Access::aligned(align.min(1 << offset.trailing_zeros()))),
                    &[pointer, total],
                );
            });
            f.rewrite(|b, inst| {
                (inst == *site).then(|| sum.add(b, args[1]))?;
                Some(Vec::new())
            });
        }
    }
}

/// Whether a fact only keeps ids and trips from being too large.
fn is_upper_bound(fact: &Poly) -> bool {
    let slopes = fact.affine(|atom| !atom.is_known_to_host()).map(|(slopes, _)| slopes);
    !is_from_data(fact)
        && slopes.is_some_and(|slopes| slopes.iter().all(|(_, slope)| slope.leading_sign() < 0))
}

/// For a loop that counts from zero by ones, an end that is past all the trips that `facts` allow.
/// It is one more than need be, since a loop that tests first makes a last, empty trip.
fn row_end(f: &Function, inst: Inst, facts: &Facts, guard: &mut Guard) -> Option<Poly> {
    let args = &f[inst].args;
    let bound = facts.upper_bounds(&Atom::trip(inst).into()).into_iter().next()?;
    let end = bound.under(guard) + 2;
    let most = (1i128 << (f.ty(args[0]).scalar()?.bits() - 1)) - 1;
    guard.include(&facts.within(&end, &0.into(), &most.into(), Risk::Routine)?);
    (f.as_int(args[0]) == Some(0) && f.as_int(args[2]) == Some(1)).then_some(end)
}

fn each_address_once(indexing: &Indexing, sites: &[Site]) -> Option<Guard> {
    let pairs = sites.iter().enumerate().flat_map(|(i, a)| sites[i..].iter().map(move |b| (a, b)));
    let proofs = pairs.map(|(a, b)| {
        let overlap = indexing.overlap(a, b);
        let allowed = if a.inst == b.inst { Overlap::SameTrip } else { Overlap::Never };
        (overlap.value <= allowed).then_some(overlap.guard)
    });
    proofs.collect()
}

/// Bounds on the end of the last byte that the sites touch. They must lie within one element, of
/// which the first byte is never before the buffer.
fn limits(sites: &[Site], guard: &mut Guard) -> Option<Vec<Poly>> {
    let Site { offset, facts, .. } = &sites[0];
    let beyond = |site: &Site| (&site.offset.value - &offset.value).as_constant();
    let ends = sites.iter().map(|site| Some(beyond(site)? + i128::from(site.ty.bytes())));
    let end = ends.collect::<Option<Vec<i128>>>()?.into_iter().max()?;
    for site in sites {
        guard.include(&facts.prove(&site.offset.value, Risk::Routine)?.and(&site.offset.guard));
    }
    let bounds = facts.upper_bounds(&(&offset.value + end));
    (!bounds.is_empty()).then(|| bounds.into_iter().map(|bound| bound.under(guard)).collect())
}

/// `poly` with each loop's trip standing for its index.
fn in_indices(indexing: &Indexing, loops: &[Inst], poly: &Poly, guard: &mut Guard) -> Option<Poly> {
    let restated = loops.iter().try_fold(poly.clone(), |poly, &inst| {
        let [start, _, step] = indexing.place(indexing.nesting.parent(inst)).bounds(inst, guard);
        let (slope, rest) = poly.linear_in(&Atom::trip(inst))?;
        Some(slope.divide_exactly(&step)? * (-start + Atom::trip(inst)) + rest)
    });
    let is_plain = |poly: &Poly| poly.unknowns().iter().all(|atom| atom.as_derived().is_none());
    restated.filter(|poly| !poly.is_lost() && !is_from_data(poly) && is_plain(poly))
}

/// Makes a `For` go on to `end` at least, doing nothing on the added trips.
fn draw_out(f: &mut Function, inst: Inst, end: &Poly, guard: &mut Guard) {
    let (own, region, location) = (f[inst].args[1], Nesting::of(f).parent(inst), f[inst].location);
    let is_unsigned = matches!(f[inst].op, Op::For(Counting { unsigned: true, .. }));
    let (greater, less) =
        if is_unsigned { (IntOp::UMax, Predicate::ULt) } else { (IntOp::SMax, Predicate::Lt) };
    f[inst].args[1] = insert(f, region, position(f, region, inst), location, |b| {
        let wide = Emitter::default().value(b, end, guard);
        let end = b.convert(wide, b.ty(own).scalar().expect("an index is an integer"));
        b.int_op(greater, &[own, end])
    });
    trips::guard(f, inst, true, |b, index| b.compare(less, index, own));
}
