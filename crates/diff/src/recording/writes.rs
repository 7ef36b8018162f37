//! What a kernel's writes leave of a buffer's initial contents.

use std::rc::Rc;

use kerngrad_ir::*;
use kerngrad_plan::Expr;

use crate::edit::uses_in;
use crate::index::{Indexing, Site, covered_bytes};
use crate::memory::touches;

/// How many bytes from the start are certain to be stored to before they are read.
pub(super) fn replaced_bytes(indexing: &Indexing, root: Value) -> Option<Expr> {
    let (f, sites) = (indexing.f, indexing.sites(root)?);
    let reads = Vec::from_iter(sites.iter().filter(|site| f[site.inst].op.effects().reads));
    let mut stores = sites.clone();
    stores.retain(|site| matches!(f[site.inst].op, Op::Store(_)));
    if reads.is_empty() {
        let mut joined = Vec::new();
        certain_stores(indexing, &stores, f.body, &mut joined);
        stores.splice(0..0, joined);
    }
    let (mut bytes, covering) = covered_bytes(f, &Vec::from_iter(&stores))?;
    for read in reads {
        for store in &covering {
            bytes.guard.include(&indexing.never_before(read, store)?);
        }
    }
    Some(Expr::all([indexing.geometry.guard(), bytes.guard.to_expr(f)]) * bytes.value)
}

/// The stores that are made whenever `region` is entered. A branch whose arms both store to one
/// place, as at the edge of a stencil and inside it, counts as one store, which `joined` gets too.
fn certain_stores(
    indexing: &Indexing,
    stores: &[Site],
    region: Region,
    joined: &mut Vec<Site>,
) -> Vec<Site> {
    let (f, place) = (indexing.f, indexing.place(region));
    let (facts, mut certain) = (Rc::new(place.facts), Vec::new());
    for &inst in &f[region].insts {
        certain.extend(stores.iter().find(|site| site.inst == inst).cloned());
        let inner = f[inst].regions.iter().map(|&it| certain_stores(indexing, stores, it, joined));
        let (Op::If, [then, otherwise]) = (&f[inst].op, &Vec::from_iter(inner)[..]) else {
            continue;
        };
        for site in then {
            let is_twin = |it: &&Site| (it.ty, &it.offset.value) == (site.ty, &site.offset.value);
            if let Some(twin) = otherwise.iter().find(is_twin) {
                let (facts, is_exact) = (facts.clone(), place.is_exact);
                let mut both = Site { facts, is_exact, ..site.clone() };
                both.offset.guard.include(&twin.offset.guard);
                joined.insert(0, both.clone());
                certain.push(both);
            }
        }
    }
    certain
}

/// Whether every access is part of `*p += term`, atomic or not, and nothing else sees `*p`.
pub(super) fn only_adds(f: &Function, root: Value) -> bool {
    let uses = uses_in(f, f.body);
    let count = |value: Value| uses.iter().filter(|&&used| used == value).count();
    let accesses = touches(f).into_iter().filter(|touch| touch.root == root);
    let (mut loads, mut updated) = (Vec::new(), Vec::new());
    for inst in accesses.map(|touch| touch.inst) {
        let InstData { op, args, results, .. } = &f[inst];
        match op {
            Op::Load(_) => loads.push(results[0]),
            Op::Store(_) => match carried_load(f, args[0], args[1], &count) {
                Some(load) => updated.push(load),
                None => return false,
            },
            Op::Accumulate(..) => {}
            Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _)
                if f.ty(args[1]).is_float() && count(results[0]) == 0 => {}
            _ => return false,
        }
    }
    loads.iter().all(|load| updated.contains(load))
}

/// The load from `pointer` that is a term of `sum`, if `sum` is all that it goes into.
fn carried_load(
    f: &Function,
    pointer: Value,
    sum: Value,
    count: &impl Fn(Value) -> usize,
) -> Option<Value> {
    let terms = match f.definition(sum).filter(|_| count(sum) == 1 && f.ty(sum).is_float())? {
        (Op::Load(_), &[from]) => return (from == pointer).then_some(sum),
        (Op::Add, terms) => terms,
        (Op::Sub, terms) => &terms[..1],
        (Op::Math(MathFn::Fma | MathFn::Mad, _), terms) => &terms[2..],
        _ => return None,
    };
    terms.iter().find_map(|&term| carried_load(f, pointer, term, count))
}
