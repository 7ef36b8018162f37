//! Proofs that a trip reads from a tile only what it has itself stored there.
//!
//! The address of a load is solved for the work-item, and the trips of inner loops, in which a
//! store has that address. That store's conditions must then follow from the load's.

use kerngrad_ir::analysis::Level;
use kerngrad_ir::*;

use crate::index::{
    Atom, Derived, Facts, Geometry, Guarded, Id, Indexing, Poly, Risk, Site, Trust, Unknown,
};

/// Whether one of the `stores` in `frame`, all of which come first, covers each of the `loads`.
pub(super) fn reads_only_fresh(
    f: &Function,
    frame: Region,
    stores: &[Inst],
    loads: &[Inst],
) -> bool {
    // With no plan to ask, no proof comes with a guard.
    let indexing = Indexing::of(f, Geometry::new(f, Trust::NoPlan, 3));
    let root = f.root(f[loads[0]].args[0]);
    let Some(sites) = indexing.sites(root).filter(|_| f.ty(root).space() == Some(Space::Local))
    else {
        return false;
    };
    let among = |insts| sites.iter().filter(move |site| <[Inst]>::contains(insts, &site.inst));
    among(loads)
        .all(|load| among(stores).any(|store| covers(&indexing, frame, store, load).is_some()))
}

fn covers(indexing: &Indexing, frame: Region, store: &Site, load: &Site) -> Option<()> {
    let Indexing { f, nesting, uniformity, geometry, .. } = indexing;
    let is_inner = |inst: Inst| nesting.encloses(frame, nesting.parent(inst));
    let is_free = |atom: &Atom| match *atom {
        Atom::Own(Unknown::Id(Id::Local, _)) => true,
        Atom::Own(Unknown::Trip(inst)) => is_inner(inst),
        _ => false,
    };
    let solution = solve(store, load, is_free).filter(|_| store.is_exact)?;
    let solved =
        |atom: &Atom| solution.iter().find(|(other, _)| other == atom).map(|(_, x)| x.clone());

    // What the load's work-item cannot know of the store's.
    let is_hidden = |atom: &Atom| match *atom {
        Atom::Own(Unknown::Opaque(reading)) => {
            uniformity.value(reading.value) < Level::WorkGroup
                || nesting.loops(f, nesting.home(f, reading.value)).any(is_inner)
        }
        Atom::Own(Unknown::Trip(inst)) => is_inner(inst) && solved(atom).is_none(),
        Atom::Own(Unknown::Id(id, _)) => id == Id::Global,
        _ => false,
    };
    let conditions: Vec<&Poly> = store.facts.known.iter().map(|fact| &fact.value).collect();
    if conditions.iter().chain([&&store.offset.value]).any(|poly| poly.involves(&is_hidden)) {
        return None;
    }
    let mut goals: Vec<Poly> = conditions.iter().map(|poly| poly.substitute(&solved)).collect();
    for (atom, value) in &solution {
        goals.push(value.clone());
        if let Atom::Own(Unknown::Id(id, dimension)) = *atom {
            goals.push(geometry.size(id, dimension) - 1 - value);
        }
    }
    let facts = load.facts.and(&split_extrema(&load.facts));
    goals.iter().try_for_each(|goal| facts.prove(goal, Risk::None).map(drop))
}

/// Values of the free unknowns for which the store's bytes include the load's.
fn solve(store: &Site, load: &Site, is_free: impl Fn(&Atom) -> bool) -> Option<Vec<(Atom, Poly)>> {
    let (slopes, start) = store.offset.value.affine(|atom| atom.involves(&is_free))?;
    let stride = |(atom, slope): (Atom, Poly)| {
        Some((slope.as_constant().filter(|&slope| slope > 0 && is_free(&atom))?, atom))
    };
    let mut strides: Vec<(i128, Atom)> = slopes.into_iter().map(stride).collect::<Option<_>>()?;
    strides.sort();
    let (mut rest, mut solution) = (&load.offset.value - &start, Vec::new());
    for (stride, atom) in strides.into_iter().rev() {
        let stride = Poly::from(stride);
        let (whole, part) = rest.divide(&stride);
        let value = whole + part.quotient(&stride);
        rest = rest - &value * &stride;
        solution.push((atom, value));
    }
    let slack = Poly::from(i128::from(store.ty.bytes()) - i128::from(load.ty.bytes()));
    load.facts.within(&rest, &0.into(), &slack, Risk::None).map(|_| solution)
}

/// From `j < min(a, b)`, that `j < a` and `j < b`; and the same for maxima.
fn split_extrema(facts: &Facts) -> Vec<Poly> {
    let mut split = Vec::new();
    for Guarded { value: fact, .. } in &facts.known {
        for atom in fact.atoms() {
            if let Some((sign, a, b)) = atom.as_derived().and_then(Derived::as_extremum)
                && let Some((slope, _)) = fact.linear_in(atom)
                && slope.as_constant().is_some_and(|slope| slope.signum() == sign)
            {
                split.extend([a, b].map(|side| fact.with(atom, side)));
            }
        }
    }
    split
}
