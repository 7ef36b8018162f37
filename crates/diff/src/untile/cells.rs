//! A tile as a box of cells, each with a position in the launch.
//!
//! Along each dimension of the group, a cell's position is the group's first global id plus the
//! cell's coordinate. What a halo holds depends on that alone. In polynomials *of positions*, the
//! atoms of global ids stand for them.

use std::cmp::Reverse;

use crate::index::{Atom, Derived, Facts, Geometry, Guard, Id, Poly, Risk, Site, Unknown};

pub struct Cells {
    geometry: Geometry,
    bytes: i128,
    /// The dimensions that the tile spans, with how many cells apart neighbours are. Rows come first.
    axes: Vec<(u8, i128)>,
}

impl Cells {
    /// The box in which neighbouring work-items make this load from neighbouring cells.
    pub fn of(load: &Site) -> Option<Self> {
        let (geometry, bytes) = (load.facts.geometry, i128::from(load.ty.bytes()));
        let mut cells = Self { geometry, bytes, axes: Vec::new() };
        let index = cells.split(&load.offset.value).divide_exactly(&bytes.into())?;
        for d in 0..3 {
            let stride = index.linear_in(&Atom::id(Id::Local, d))?.0.as_constant()?;
            cells.axes.extend((stride != 0).then_some((d, stride)));
        }
        cells.axes.sort_by_key(|&(_, stride)| Reverse(stride));
        (cells.axes.last()?.1 == 1).then_some(cells)
    }

    fn size(&self, dimension: u8) -> Poly {
        self.geometry.size(Id::Local, dimension)
    }

    /// `poly` without the global ids that differ within a group, nor the group ids that equal one.
    pub fn split(&self, poly: &Poly) -> Poly {
        poly.substitute(&|atom| self.split_atom(atom))
    }

    pub fn split_facts(&self, facts: &Facts) -> Facts {
        facts.substitute(&|atom| self.split_atom(atom))
    }

    fn split_atom(&self, atom: &Atom) -> Option<Poly> {
        let Atom::Own(Unknown::Id(id, d)) = *atom else { return None };
        match (id, self.size(d) == 1.into()) {
            (Id::Global, false) => Some(self.geometry.split_global_id(d)),
            (Id::Group, true) => Some(Atom::id(Id::Global, d).into()),
            _ => None,
        }
    }

    /// By axis. Each is proved to lie within its row, so one cell has only one set of them.
    pub fn coordinates(
        &self,
        offset: &Poly,
        facts: &Facts,
        guard: &mut Guard,
    ) -> Option<Vec<Poly>> {
        let mut rest = self.split(offset).divide_exactly(&self.bytes.into())?;
        let mut coordinates = Vec::new();
        for &(_, stride) in &self.axes[..self.axes.len() - 1] {
            let (rows, left) = rest.divide(&stride.into());
            let rows = rows + left.constant_term().div_euclid(stride);
            let guesses = [rows.clone(), rows + 1, rest.quotient(&stride.into())];
            let (rows, proof) = guesses.into_iter().find_map(|rows| {
                let left = &rest - &rows * stride;
                Some((rows, facts.within(&left, &0.into(), &(stride - 1).into(), Risk::Arguments)?))
            })?;
            guard.include(&proof);
            rest = rest - &rows * stride;
            coordinates.push(rows);
        }
        coordinates.push(rest);
        Some(coordinates)
    }

    /// What a polynomial of positions is at a cell, in terms of the ids of the group.
    pub fn at(&self, poly: &Poly, coordinates: &[Poly]) -> Poly {
        self.with_positions(poly, coordinates, |d| self.size(d) * Atom::id(Id::Group, d))
    }

    /// The same in terms of global ids. No local id is left if the cell moves with the work-item.
    pub fn near_own(&self, poly: &Poly, coordinates: &[Poly]) -> Poly {
        self.with_positions(poly, coordinates, |d| {
            Poly::from(Atom::id(Id::Global, d)) - Atom::id(Id::Local, d)
        })
    }

    fn with_positions(
        &self,
        poly: &Poly,
        coordinates: &[Poly],
        first: impl Fn(u8) -> Poly,
    ) -> Poly {
        poly.substitute(&|atom| {
            let axis = self.axes.iter().position(|&(d, _)| *atom == Atom::id(Id::Global, d))?;
            Some(first(self.axes[axis].0) + &coordinates[axis])
        })
    }

    /// `poly`, as it is where a cell is stored, as a polynomial of that cell's position.
    pub fn of_position(
        &self,
        poly: &Poly,
        coordinates: &[Poly],
        facts: &Facts,
        guard: &mut Guard,
    ) -> Option<Poly> {
        let mut poly = without_remainders(&self.without_groups(&self.split(poly), coordinates)?);
        // Only the first or the last member along an axis stores its halo.
        for &(d, _) in &self.axes {
            let id = Atom::id(Id::Local, d);
            let is_only = |edge: Poly| {
                Some((facts.within(&id.clone().into(), &edge, &edge, Risk::None)?, edge))
            };
            if poly.involves(&|atom| *atom == id) {
                let (proof, edge) = is_only(0.into()).or_else(|| is_only(self.size(d) - 1))?;
                guard.include(&proof);
                poly = poly.with(&id, &edge);
            }
        }
        is_given_by(&poly, &[]).then_some(poly)
    }

    fn without_groups(&self, poly: &Poly, coordinates: &[Poly]) -> Option<Poly> {
        let poly = poly.substitute(&|atom| {
            let derived = atom.as_derived()?;
            let operands = derived.operands().iter().map(|it| self.without_groups(it, coordinates));
            match (derived, &operands.collect::<Option<Vec<Poly>>>()?[..]) {
                (_, [test, a, b]) => Some(test.choose(a, b)),
                (Derived::Quotient(_), [a, b]) => Some(a.quotient(b)),
                (_, [a, b]) => Some(a.remainder(b)),
                _ => None,
            }
        });
        self.axes.iter().zip(coordinates).try_fold(poly, |poly, (&(d, _), coordinate)| {
            let (slope, rest) = poly.linear_in(&Atom::id(Id::Group, d))?;
            let first = -coordinate + Atom::id(Id::Global, d);
            Some(slope.divide_exactly(&self.size(d))? * first + rest)
        })
    }
}

/// Whether global ids, the host's numbers and `others` are all that `poly` depends on.
pub fn is_given_by(poly: &Poly, others: &[Atom]) -> bool {
    let is_foreign = |atom: &Atom| match atom {
        Atom::Own(Unknown::Id(Id::Global, _)) => false,
        _ => matches!(atom, Atom::Own(_)) && !others.contains(atom),
    };
    !poly.is_lost() && !poly.involves(&is_foreign)
}

/// Spells the column of a flat index into the tile in one way: by the row.
pub fn without_remainders(poly: &Poly) -> Poly {
    let is_local = |atom: &Atom| matches!(atom, Atom::Own(Unknown::Id(Id::Local, _)));
    poly.substitute(&|atom| match atom.as_derived()? {
        Derived::Remainder([a, b]) if b.as_constant().is_some() && a.involves(&is_local) => {
            let a = without_remainders(a);
            Some(&a - a.quotient(b) * b)
        }
        _ => None,
    })
}
