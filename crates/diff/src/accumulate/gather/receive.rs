//! The code by which the owners of elements collect what they are sent.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::Stencil;
use super::pieces::{Piece, Sender};
use super::slice::{Role, Slice};
use crate::accumulate::lowering::name;
use crate::accumulate::memory::{self, Sum};
use crate::index::{Atom, Emitter, Geometry, Guard, Id, Poly};

/// `original` is the kernel's body, which the slices are taken from.
pub fn emit(
    b: &mut Builder,
    stencil: &Stencil,
    original: &[Inst],
    geometry: Geometry,
    guard: &mut Guard,
) {
    b.comment(&format!("Gather {}.", name(b.f, stencil.root)));
    let at = vec![b.zero(Type::I64); stencil.lattice.axes.len()];
    let mut receiver =
        Receiver { stencil, original, geometry, guard, at, sums: FxHashMap::default() };
    receiver.visit_elements(b, geometry.rank);
}

struct Receiver<'a> {
    stencil: &'a Stencil,
    original: &'a [Inst],
    geometry: Geometry,
    guard: &'a mut Guard,
    /// The coordinates of the element.
    at: Vec<Value>,
    sums: FxHashMap<Inst, Sum>,
}

impl Receiver<'_> {
    /// Gives each element an owner, along the dimensions below `rank`.
    fn visit_elements(&mut self, b: &mut Builder, rank: u8) {
        let Some(d) = rank.checked_sub(1) else { return self.collect(b) };
        let extent = &self.stencil.lattice.axes[usize::from(d)].extent;
        let size = self.geometry.size(Id::Global, d);
        let bounds = [Atom::id(Id::Global, d).into(), extent.clone(), size.clone()];
        let bounds = bounds.map(|bound| Emitter::default().value(b, &bound, self.guard));
        let spare = size - extent;
        if spare.range().low >= 0 || (self.is_centred(d) && spare.as_constant().is_none()) {
            self.guard.include(&Guard::at_least_zero(spare));
            self.at[usize::from(d)] = bounds[0];
            let is_inside = b.compare(Predicate::Lt, bounds[0], bounds[1]);
            b.when(is_inside, |b| self.visit_elements(b, d));
        } else {
            repeat(b, bounds, |b, index| {
                self.at[usize::from(d)] = index;
                self.visit_elements(b, d);
            });
        }
    }

    /// Whether the launch is likely to span the box. One that sends only forwards may well be a
    /// launch over the interior.
    fn is_centred(&self, d: u8) -> bool {
        let shifts = self.stencil.pieces.iter().filter_map(|(piece, _)| {
            match &piece.senders[usize::from(d)] {
                Sender::Shifted { sign: 1, shift } => Some(shift.as_constant()),
                _ => None,
            }
        });
        let shifts: Vec<Option<i128>> = shifts.collect();
        shifts.iter().any(|shift| matches!(shift, Some(..0)))
            || shifts.iter().all(|&shift| shift == Some(0))
    }

    fn collect(&mut self, b: &mut Builder) {
        let Stencil { root, lattice, sites, pieces } = self.stencil;
        let name = name(b.f, *root).to_owned();
        let mut parts: Vec<((u64, Type), Sum)> = Vec::new();
        for (&site, point) in sites.iter().zip(&lattice.points) {
            let part = (point.within, b.ty(b.f[site].args[1]));
            let position =
                parts.iter().position(|(other, ..)| *other == part).unwrap_or_else(|| {
                    parts.push((part, Sum::start(b, &name, part.1)));
                    parts.len() - 1
                });
            self.sums.insert(site, parts[position].1);
        }
        for (piece, slice) in pieces {
            self.visit_trips(b, piece, slice, Emitter::default());
        }
        let element = lattice.element(b, *root, &self.at, self.guard);
        for ((within, ty), sum) in parts {
            let (pointer, total) = (b.offset_bytes(element, within as i64), sum.total(b));
            let known = sites.iter().filter_map(|&site| memory::access(&b.f[site].op));
            let align = known.map(|access| access.align).chain([ty.align()]).min().unwrap_or(1);
            let align = align.min(1 << (lattice.element_bytes | within).trailing_zeros());
            b.effect(
                Op::Accumulate(Access::aligned(align), Contention::Scattered),
                &[pointer, total],
            );
        }
    }

    /// `emitter` has the trips of the outer loops.
    fn visit_trips(&mut self, b: &mut Builder, piece: &Piece, slice: &Slice, emitter: Emitter) {
        let Some(walk) = piece.loops.get(emitter.bound.len()) else {
            return self.visit_senders(b, piece, slice, emitter);
        };
        let bounds = [0.into(), walk.trips.clone(), 1.into()]
            .map(|bound| emitter.value(b, &bound, self.guard));
        repeat(b, bounds, |b, trip| {
            self.visit_trips(b, piece, slice, emitter.with(Atom::trip(walk.inst), trip))
        });
    }

    /// `emitter` has all trips, then the senders' ids in the first dimensions.
    fn visit_senders(&mut self, b: &mut Builder, piece: &Piece, slice: &Slice, emitter: Emitter) {
        let d = emitter.bound.len() - piece.loops.len();
        let id = Atom::id(Id::Global, d as u8);
        match piece.senders.get(d) {
            None => self.receive(b, piece, slice, &emitter),
            Some(Sender::Shifted { sign, shift }) => {
                let inverse = (Poly::from(id.clone()) - shift) * *sign;
                let sender = emitter.with(id.clone(), self.at[d]).value(b, &inverse, self.guard);
                self.visit_senders(b, piece, slice, emitter.with(id, sender));
            }
            Some(Sender::Pinned { coordinate, start, end }) => {
                let coordinate = emitter.value(b, coordinate, self.guard);
                let is_here = b.compare(Predicate::Eq, coordinate, self.at[d]);
                b.when(is_here, |b| {
                    let bounds =
                        [start, end, &1.into()].map(|bound| emitter.value(b, bound, self.guard));
                    repeat(b, bounds, |b, sender| {
                        self.visit_senders(b, piece, slice, emitter.with(id, sender))
                    });
                });
            }
        }
    }

    fn receive(&mut self, b: &mut Builder, piece: &Piece, slice: &Slice, emitter: &Emitter) {
        let in_launch = (0..self.geometry.rank).flat_map(|d| {
            let id = Poly::from(Atom::id(Id::Global, d));
            [self.geometry.size(Id::Global, d) - 1 - &id, id]
        });
        let tests: Vec<Poly> = in_launch.chain(piece.tests.iter().cloned()).collect();
        let sends = emitter.all(b, &tests, self.guard);
        b.when(sends, |b| {
            let mut map = ValueMap::default();
            for walk in &piece.loops {
                let index = b.f[b.f[walk.inst].regions[0]].params[0];
                let wide = emitter.value(b, &walk.index, self.guard);
                let scalar = b.ty(index).scalar().expect("an index is an integer");
                map.insert(index, b.convert(wide, scalar));
            }
            let ids: Vec<Value> =
                emitter.bound[piece.loops.len()..].iter().map(|&(_, id)| id).collect();
            slice.repeat(b, self.original, &mut Role { ids: &ids, sums: &self.sums, map });
        });
    }
}

fn repeat(b: &mut Builder, bounds: [Value; 3], body: impl FnOnce(&mut Builder, Value)) {
    b.for_loop(Counting::default(), bounds, &[], |b, index, _| {
        body(b, index);
        Vec::new()
    });
}
