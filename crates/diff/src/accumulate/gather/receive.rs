//! The code by which the owners of elements collect what they are sent.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::pieces::{Route, Sender};
use super::{Part, Stencil};
use crate::accumulate::lattice::{Axis, Lattice};
use crate::accumulate::memory::{self, Sum};
use crate::accumulate::slice::Role;
use crate::edit::for_each;
use crate::index::{Atom, Emitter, Geometry, Guard, Id, Poly, Unknown};
use crate::interface::param_name;

/// `original` is the kernel's body, which the slices are taken from. If it has an interior, and the
/// counters of all axes are ids, returns what is at least zero for the work-items that own only the element with theirs.
pub fn emit(
    b: &mut Builder,
    stencil: &Stencil,
    original: &[Inst],
    geometry: Geometry,
    guard: &mut Guard,
) -> Option<Vec<Poly>> {
    b.comment(&format!("Gather {}.", param_name(b.f, stencil.root)));
    let at = vec![b.zero(Type::I32); stencil.lattice.axes.len()];
    let mut receiver = Receiver {
        stencil,
        original,
        geometry,
        guard,
        at,
        sums: FxHashMap::default(),
        places: FxHashMap::default(),
        owns_one: Some(Vec::new()),
    };
    let idle = stencil.lattice.absent.iter().skip(stencil.loop_axes());
    let is_first: Vec<Poly> = idle.map(|&d| -Poly::from(Atom::id(Id::Global, d))).collect();
    let takes_part = Emitter::narrow().all(b, &is_first, receiver.guard);
    b.when(takes_part, |b| receiver.visit_elements(b, stencil.lattice.axes.len()));
    receiver.owns_one.filter(|_| stencil.parts.iter().any(|part| part.entered.is_some()))
}

struct Receiver<'a> {
    stencil: &'a Stencil,
    original: &'a [Inst],
    geometry: Geometry,
    guard: &'a mut Guard,
    /// The coordinates of the element.
    at: Vec<Value>,
    sums: FxHashMap<Inst, Sum>,
    /// Where each rider's load finds the element.
    places: FxHashMap<Inst, Value>,
    owns_one: Option<Vec<Poly>>,
}

impl Receiver<'_> {
    /// Gives each element an owner, along the first so many axes.
    fn visit_elements(&mut self, b: &mut Builder, axes: usize) {
        let Some(d) = axes.checked_sub(1) else { return self.collect(b) };
        let Lattice { axes, absent, .. } = &self.stencil.lattice;
        let Axis { counter, extent, .. } = &axes[d];
        // The axes of loops are spread over the dimensions that have none of their own.
        let dimension = match *counter {
            Atom::Own(Unknown::Id(_, dimension)) => Some(dimension),
            _ => absent.get(axes.len() - 1 - d).copied(),
        };
        let (start, step): (Poly, Poly) = dimension.map_or((0.into(), 1.into()), |dimension| {
            (Atom::id(Id::Global, dimension).into(), self.geometry.size(Id::Global, dimension))
        });
        let bounds =
            [&start, extent, &step].map(|bound| Emitter::narrow().value(b, bound, self.guard));
        Emitter::narrow().require_room(&(&step + extent), self.guard);
        let spare = &step - extent;
        let is_likely = self.is_centred(d) && spare.as_constant().is_none();
        let is_own_id = start == counter.clone().into();
        if is_own_id && (is_likely || spare.range().low >= 0) {
            self.guard.include(&Guard::at_least_zero(spare));
            self.at[d] = bounds[0];
            let is_inside = b.compare(Predicate::Lt, bounds[0], bounds[1]);
            b.when(is_inside, |b| self.visit_elements(b, d));
        } else {
            match &mut self.owns_one {
                Some(tests) if is_own_id => tests.extend([extent - 1 - &start, spare + start]),
                tests => *tests = None,
            }
            for_each(b, Counting::default(), bounds, |b, index| {
                self.at[d] = index;
                self.visit_elements(b, d);
            });
        }
    }

    /// Whether the launch is likely to span the box. One that sends only forwards may well be a
    /// launch over the interior.
    fn is_centred(&self, d: usize) -> bool {
        let senders = self.stencil.parts.iter().map(|part| &part.piece.senders[d].route);
        let shifts = senders.filter_map(|sender| match sender {
            Route::Shifted { sign: 1, shift } => {
                let first =
                    shift.substitute(&|atom| (!atom.is_known_to_host()).then(Poly::default));
                Some(first.leading_sign())
            }
            _ => None,
        });
        shifts.min().is_some_and(|least| least < 0) || self.stencil.lattice.is_identity_along(d)
    }

    fn collect(&mut self, b: &mut Builder) {
        let Stencil { root, lattice, sites, riders, parts, interior } = self.stencil;
        let name = param_name(b.f, *root);
        let mut fields: Vec<((u64, Type), Sum)> = Vec::new();
        for (&site, point) in sites.iter().zip(&lattice.points) {
            let field = (point.within, b.ty(b.f[site].args[1]));
            let position =
                fields.iter().position(|(other, _)| *other == field).unwrap_or_else(|| {
                    fields.push((field, Sum::start(b, &name, field.1)));
                    fields.len() - 1
                });
            self.sums.insert(site, fields[position].1);
            for rider in riders.iter().filter(|rider| rider.host == site) {
                let buffer = b.f.root(b.f[rider.read].args[0]);
                let element = lattice.element(b, buffer, &self.at, self.guard);
                self.places.insert(rider.inst, b.offset_bytes(element, point.within as i64));
            }
        }

        let is_interior = lattice.emitter(&self.at, self.guard).all(b, &interior.tests, self.guard);
        let arms = [true, false].map(|is_interior| {
            b.region(&[], |b, _| {
                for part in parts.iter().filter(|part| part.entered.is_some()) {
                    let entered = part.entered.as_deref().filter(|_| is_interior);
                    self.visit_free(b, part, entered, Emitter::narrow());
                }
                Vec::new()
            })
        });
        b.branch(is_interior, arms);
        for part in parts.iter().filter(|part| part.entered.is_none()) {
            let is_here = self.is_on_edge_of(b, part);
            b.when(is_here, |b| self.visit_free(b, part, None, Emitter::narrow()));
        }

        let element = lattice.element(b, *root, &self.at, self.guard);
        let accesses = sites.iter().filter_map(|&site| memory::access(&b.f[site].op));
        let least = accesses.map(|access| access.align).min().unwrap_or(1);
        for ((within, _), sum) in fields {
            let (pointer, total) = (b.offset_bytes(element, within as i64), sum.total(b));
            let access =
                Access::aligned(least.min(1 << (lattice.element_bytes | within).trailing_zeros()));
            b.effect(Op::Accumulate(access, Contention::Scattered), &[pointer, total]);
        }
    }

    /// Whether the element has the fixed coordinates that the part sends to, if there are any.
    fn is_on_edge_of(&mut self, b: &mut Builder, part: &Part) -> Value {
        let mut is_here = b.bool(true);
        for (sender, &at) in part.piece.senders.iter().zip(&self.at) {
            if let Route::Pinned { coordinate, .. } = &sender.route
                && coordinate.is_known_to_host()
            {
                let coordinate = Emitter::narrow().value(b, coordinate, self.guard);
                let is_same = b.compare(Predicate::Eq, coordinate, at);
                is_here = b.and(is_here, is_same);
            }
        }
        is_here
    }

    /// `emitter` has the first free counters. `entered` is given for interior elements.
    fn visit_free(
        &mut self,
        b: &mut Builder,
        part: &Part,
        entered: Option<&[Region]>,
        emitter: Emitter,
    ) {
        let mut free = part.piece.free.iter();
        let Some((counter, count)) = free.find(|(counter, _)| emitter.bound(counter).is_none())
        else {
            return self.visit_senders(b, part, entered, emitter);
        };
        let bounds = [&0.into(), count, &1.into()].map(|bound| emitter.value(b, bound, self.guard));
        for_each(b, Counting::default(), bounds, |b, each| {
            let emitter = emitter.with_at_most(counter.clone(), each, count, self.guard);
            self.visit_free(b, part, entered, emitter);
        });
    }

    /// `emitter` has the free counters, and the senders' counters along the first axes.
    fn visit_senders(
        &mut self,
        b: &mut Builder,
        part: &Part,
        entered: Option<&[Region]>,
        emitter: Emitter,
    ) {
        let is_open = |sender: &Sender| emitter.bound(&sender.counter).is_none();
        let Some(d) = part.piece.senders.iter().position(is_open) else {
            return self.receive(b, part, entered, &emitter);
        };
        let (sender, at) = (&part.piece.senders[d], self.at[d]);
        let (counter, extent) = (|| sender.counter.clone(), &self.stencil.lattice.axes[d].extent);
        if let Some(only) = sender.only() {
            let here = emitter.with_at_most(counter(), at, extent, self.guard);
            let value = here.value(b, &only, self.guard);
            let emitter = here.with_at_most(counter(), value, &only, self.guard);
            self.visit_senders(b, part, entered, emitter);
        } else if let Route::Strided { step, shift } = &sender.route {
            let here = emitter.with_at_most(counter(), at, extent, self.guard);
            let distance = -shift + counter();
            let operands =
                [&distance, &Poly::from(*step)].map(|poly| here.value(b, poly, self.guard));
            let (left, none) = (b.int_op(IntOp::SRem, &operands), b.zero(Type::I32));
            let is_reached = b.compare(Predicate::Eq, left, none);
            b.when(is_reached, |b| {
                let value = b.int_op(IntOp::SDiv, &operands);
                let emitter = here.with_at_most(counter(), value, &distance, self.guard);
                self.visit_senders(b, part, entered, emitter);
            });
        } else if let Route::Pinned { coordinate, start, end } = &sender.route {
            let coordinate = emitter.value(b, coordinate, self.guard);
            let is_here = b.compare(Predicate::Eq, coordinate, at);
            b.when(is_here, |b| {
                let bounds =
                    [start, end, &1.into()].map(|bound| emitter.value(b, bound, self.guard));
                for_each(b, Counting::default(), bounds, |b, each| {
                    let emitter = emitter.with_at_most(counter(), each, &sender.count, self.guard);
                    self.visit_senders(b, part, entered, emitter);
                });
            });
        }
    }

    fn receive(
        &mut self,
        b: &mut Builder,
        part: &Part,
        entered: Option<&[Region]>,
        emitter: &Emitter,
    ) {
        let Part { piece, slice, .. } = part;
        let tests = if entered.is_some() { Vec::new() } else { piece.all_tests() };
        let sends = emitter.all(b, &tests, self.guard);
        b.when(sends, |b| {
            let mut map = ValueMap::default();
            for walk in &piece.loops {
                let index = b.f[b.f[walk.inst].regions[0]].params[0];
                let value = emitter.value(b, &walk.index, self.guard);
                let scalar = b.ty(index).scalar().expect("an index is an integer");
                map.insert(index, b.convert(value, scalar));
            }
            let ids = (0..3).map_while(|d| emitter.bound(&Atom::id(Id::Global, d)));
            let ids: Vec<Value> = ids.map(|id| b.convert(id, Scalar::I64)).collect();
            // For another part's senders, a rider's load is of another element.
            let riders =
                self.stencil.riders.iter().filter(|rider| part.sites.contains(&rider.host));
            let places = riders.map(|rider| (rider.read, self.places[&rider.inst])).collect();
            let mut role = Role {
                ids: &ids,
                sums: &self.sums,
                places: &places,
                entered: entered.unwrap_or_default(),
                map,
            };
            slice.repeat(b, self.original, &mut role);
        });
    }
}
