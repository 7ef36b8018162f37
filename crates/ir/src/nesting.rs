//! Where each instruction and region sits in the tree.

use cranelift_entity::SecondaryMap;

use crate::{Def, Function, Inst, Region, Value};

/// Readers refuse regions nested deeper than this, so that passes may recurse.
pub const MAX_NESTING: usize = 256;

/// A snapshot: it knows only what the body held when it was made.
pub struct Nesting {
    body: Region,
    places: SecondaryMap<Inst, Option<Place>>,
    owners: SecondaryMap<Region, Option<Inst>>,
}

#[derive(Clone, Copy)]
struct Place {
    region: Region,
    position: usize,
}

impl Nesting {
    /// Walks the body once.
    pub fn of(f: &Function) -> Self {
        let mut nesting =
            Self { body: f.body, places: SecondaryMap::new(), owners: SecondaryMap::new() };
        nesting.visit(f, f.body, &mut 0);
        nesting
    }

    fn visit(&mut self, f: &Function, region: Region, seen: &mut usize) {
        for &inst in &f[region].insts {
            self.places[inst] = Some(Place { region, position: *seen });
            *seen += 1;
            for &inner in &f[inst].regions {
                self.owners[inner] = Some(inst);
                self.visit(f, inner, seen);
            }
        }
    }

    fn place(&self, inst: Inst) -> Place {
        self.places[inst].expect("the body held this instruction")
    }

    /// The region that holds `inst`.
    pub fn parent(&self, inst: Inst) -> Region {
        self.place(inst).region
    }

    /// The instruction that holds `region`; the body has none.
    pub fn owner(&self, region: Region) -> Option<Inst> {
        self.owners[region]
    }

    /// The index of `inst` in program order.
    pub fn position(&self, inst: Inst) -> usize {
        self.place(inst).position
    }

    /// The region that defines `value`. Constants and variables belong to the body.
    pub fn home(&self, f: &Function, value: Value) -> Region {
        match f[value].def {
            Def::Result(inst) => self.parent(inst),
            Def::Param(region) => region,
            _ => self.body,
        }
    }

    /// `region` and the regions around it, from the inside out.
    pub fn outwards(&self, region: Region) -> impl Iterator<Item = Region> {
        std::iter::successors(Some(region), |&region| {
            self.owner(region).map(|inst| self.parent(inst))
        })
    }

    /// The instructions around `region`, from the inside out.
    pub fn ancestors(&self, region: Region) -> impl Iterator<Item = Inst> {
        self.outwards(region).filter_map(|region| self.owner(region))
    }

    /// The loops around `region`, from the inside out.
    pub fn loops(&self, f: &Function, region: Region) -> impl Iterator<Item = Inst> {
        self.ancestors(region).filter(|&inst| f[inst].op.is_loop())
    }

    /// Whether `inner` is `outer` or lies inside it.
    pub fn encloses(&self, outer: Region, inner: Region) -> bool {
        self.outwards(inner).any(|region| region == outer)
    }

    /// Whether one work-item can run `second` at some time after `first`.
    pub fn may_follow(&self, f: &Function, first: Inst, second: Inst) -> bool {
        let (from, to) = (self.parent(first), self.parent(second));
        let around_both = |&inst: &Inst| self.ancestors(to).any(|other| other == inst);
        if self.loops(f, from).any(|inst| around_both(&inst)) {
            return true;
        }
        let in_other_arm = self.outwards(from).any(|arm| {
            self.owner(arm).is_some_and(|inst| around_both(&inst)) && !self.encloses(arm, to)
        });
        !in_other_arm && self.position(first) < self.position(second)
    }
}
