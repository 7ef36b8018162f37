//! The launches that an analysis is about.

use kerngrad_ir::{Function, LaunchQuery};
use kerngrad_plan::{Expr, Fact, Operator};

use super::poly::{Monomial, cancel};
use super::{Atom, Id, Poly};

/// What a proof may ask the host to check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// There is no host to ask, and the launch may have a global offset.
    NoPlan,
    Nothing,
    /// What nearly always holds: indices do not wrap, and groups fit their tiles.
    Launch,
    /// Also relations between arguments, such as a pitch that covers the row.
    Arguments,
}

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub trust: Trust,
    /// The launch has one work-item in each dimension from this one on.
    pub rank: u8,
    required_group_size: Option<[u32; 3]>,
    /// How many of the first parameters are the caller's. A guard cannot name the others: the plan
    /// computes them, and some differ from slice to slice.
    pub bindings: usize,
}

impl Geometry {
    pub fn new(f: &Function, trust: Trust, rank: u8) -> Self {
        Self { trust, rank, required_group_size: f.required_group_size, bindings: f.params.len() }
    }

    pub fn with_bindings(self, bindings: usize) -> Self {
        Self { bindings, ..self }
    }

    /// What the host must check for `rank` to be true.
    pub fn guard(&self) -> Expr {
        Expr::all((self.rank..3).map(|d| Expr::from(Fact::GlobalSize(d)).apply(Operator::Eq, 1)))
    }

    /// Zero for an empty launch, else one. Proofs take it that some work-item runs.
    pub(super) fn is_launched(&self) -> Expr {
        (0..self.rank).fold(1.into(), |least, d| least.apply(Operator::Min, Fact::GlobalSize(d)))
    }

    /// How many values an id takes.
    pub fn size(&self, id: Id, dimension: u8) -> Poly {
        match (id, self.required_group_size) {
            _ if dimension >= self.rank => 1.into(),
            (Id::Local, Some(sizes)) => i128::from(sizes[usize::from(dimension)]).into(),
            (Id::Local, None) => Atom::LocalSize(dimension).into(),
            (Id::Group, _) => Atom::NumGroups(dimension).into(),
            (Id::Global, _) => self.size(Id::Local, dimension) * self.size(Id::Group, dimension),
        }
    }

    pub fn id(&self, id: Id, dimension: u8) -> Poly {
        let is_flat = self.size(id, dimension).as_constant() == Some(1);
        if is_flat { 0.into() } else { Atom::id(id, dimension).into() }
    }

    /// The global id in terms of the other two.
    pub fn split_global_id(&self, dimension: u8) -> Poly {
        self.id(Id::Group, dimension) * self.size(Id::Local, dimension)
            + self.id(Id::Local, dimension)
    }

    pub(super) fn query(&self, query: LaunchQuery, dimension: u8) -> Option<Poly> {
        use LaunchQuery::*;
        Some(match query {
            GlobalId | GlobalOffset if self.trust == Trust::NoPlan => return None,
            GlobalOffset => 0.into(),
            GlobalId => self.id(Id::Global, dimension),
            LocalId => self.id(Id::Local, dimension),
            GroupId => self.id(Id::Group, dimension),
            GlobalSize => self.size(Id::Global, dimension),
            LocalSize | EnqueuedLocalSize => self.size(Id::Local, dimension),
            NumGroups => self.size(Id::Group, dimension),
        })
    }
}

/// The dimensions whose global size is a factor of `monomial`, and its other factors.
pub(super) fn without_global_sizes(monomial: &[Atom]) -> (Vec<u8>, Monomial) {
    let (mut dimensions, mut others) = (Vec::new(), monomial.to_vec());
    for d in 0..3 {
        while let Some(rest) = cancel(&others, &[Atom::LocalSize(d), Atom::NumGroups(d)]) {
            dimensions.push(d);
            others = rest;
        }
    }
    (dimensions, others)
}
