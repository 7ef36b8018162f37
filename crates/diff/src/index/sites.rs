//! The accesses of a function to each buffer and variable.

use std::cell::OnceCell;
use std::rc::Rc;

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::epochs::Epochs;
use super::overlap::Meeting;
use super::users::Users;
use super::{Facts, Geometry, Guard, Guarded, Id, Overlap, Place, Poly, Risk, Unknown};
use crate::memory::accessed_type;

/// Comparing every pair of more accesses than this takes too long.
const MAX_SITES: usize = 400;

/// One access to memory.
#[derive(Clone)]
pub struct Site {
    pub inst: Inst,
    pub ty: Type,
    /// In bytes from the root.
    pub offset: Guarded<Poly>,
    pub facts: Rc<Facts>,
    /// Whether it runs whenever the facts hold.
    pub is_exact: bool,
}

/// The analysis of one function, for the launches of one [`Geometry`].
pub struct Indexing<'f> {
    pub f: &'f Function,
    pub geometry: Geometry,
    pub nesting: Nesting,
    pub uniformity: Uniformity,
    users: OnceCell<Users>,
    local_epochs: Epochs<'f>,
    global_epochs: Epochs<'f>,
}

impl<'f> Indexing<'f> {
    pub fn of(f: &'f Function, geometry: Geometry) -> Self {
        Self {
            f,
            geometry,
            nesting: Nesting::of(f),
            uniformity: Uniformity::of(f),
            users: OnceCell::new(),
            local_epochs: Epochs::of(f, Space::Local),
            global_epochs: Epochs::of(f, Space::Global),
        }
    }

    pub fn users(&self) -> &Users {
        self.users.get_or_init(|| Users::of(self.f))
    }

    pub fn place(&self, region: Region) -> Place<'f> {
        Place::of(self.f, &self.nesting, self.geometry, region)
    }

    /// Every access to the memory of `root` in program order, unless it may be reached in other
    /// ways: through another pointer, by a volatile access, or as bytes.
    pub fn sites(&self, root: Value) -> Option<Vec<Site>> {
        let f = self.f;
        let users = self.users().direct(root);
        let is_traced = f.is_kernel && f.root_layout(root).is_some();
        let is_aliased = || self.users().through_aliases(f, root).next().is_some();
        if !is_traced || users.len() > MAX_SITES || is_aliased() {
            return None;
        }
        let access = |&inst: &Inst| {
            let ty = accessed_type(f, inst).filter(|_| !is_volatile(&f[inst].op))?;
            (f.root(f[inst].args[0]) == root && !ty.is_pointer()).then_some((inst, ty))
        };
        let found = users.iter().map(access).collect::<Option<Vec<_>>>()?;
        let mut places = FxHashMap::default();
        let sites = found.into_iter().map(|(inst, ty)| {
            let (place, facts) =
                places.entry(self.nesting.parent(inst)).or_insert_with_key(|&region| {
                    let place = self.place(region);
                    let facts = Rc::new(place.facts.clone());
                    (place, facts)
                });
            let offset = place.offset(f[inst].args[0]);
            Site { inst, ty, offset, facts: Rc::clone(facts), is_exact: place.is_exact }
        });
        Some(sites.collect())
    }

    /// Whether conditions such as `id == 0` seem to let only one member of a group into `region`.
    pub fn has_one_member(&self, region: Region) -> bool {
        let facts = self.place(region).facts;
        let is_zero = |id, d| facts.prove(&-self.geometry.id(id, d), Risk::None).is_some();
        (0..3).all(|d| is_zero(Id::Local, d) || is_zero(Id::Global, d))
    }

    /// The loops around both instructions.
    fn common_loops(&self, a: Inst, b: Inst) -> Vec<Inst> {
        let loops = self.nesting.loops(self.f, self.nesting.parent(a));
        loops
            .filter(|&inst| self.nesting.encloses(self.f[inst].regions[0], self.nesting.parent(b)))
            .collect()
    }

    /// What follows if any two executions of these accesses to global memory touch the same byte.
    pub fn overlap(&self, a: &Site, b: &Site) -> Guarded<Overlap> {
        if self.are_alternatives(a.inst, b.inst) {
            return Guarded::always(Overlap::Never);
        }
        let is_shared = |unknown| matches!(unknown, Unknown::Opaque(it) if self.is_fixed(it.value));
        Meeting::overlap(a, b, &is_shared, &self.common_loops(a.inst, b.inst))
    }

    /// Whether a value is the same throughout a launch.
    fn is_fixed(&self, value: Value) -> bool {
        self.uniformity.value(value) == Level::Launch
            && self.nesting.loops(self.f, self.nesting.home(self.f, value)).next().is_none()
    }

    /// Whether a launch runs at most one of the two, as under a flag among the arguments.
    fn are_alternatives(&self, a: Inst, b: Inst) -> bool {
        let (f, nesting) = (self.f, &self.nesting);
        nesting.ancestors(nesting.parent(a)).filter(|&it| f[it].op == Op::If).any(|branch| {
            let holds_just_one = |&arm: &Region| {
                nesting.encloses(arm, nesting.parent(a)) != nesting.encloses(arm, nesting.parent(b))
            };
            f[branch].regions.iter().all(holds_just_one) && self.is_fixed(f[branch].args[0])
        })
    }

    /// Whether members of a group can run two accesses to one space with no barrier in between.
    pub fn may_coincide(&self, a: Inst, b: Inst) -> bool {
        match self.space(a) {
            Some(Space::Local) => self.local_epochs.may_coincide(a, b),
            Some(Space::Global) => self.global_epochs.may_coincide(a, b),
            _ => true,
        }
    }

    pub fn space(&self, access: Inst) -> Option<Space> {
        self.f.ty(self.f[access].args[0]).space()
    }

    /// A guard under which two work-items never touch one byte by these accesses at the same time.
    pub fn race_free(&self, a: &Site, b: &Site) -> Option<Guard> {
        let Guarded { value: overlap, guard } = match self.space(a.inst)? {
            Space::Local if !self.may_coincide(a.inst, b.inst) => return Some(Guard::default()),
            Space::Local => {
                let is_shared = |unknown| self.is_shared_in_epoch(unknown, a.inst, b.inst);
                Meeting::overlap(a, b, &is_shared, &[])
            }
            Space::Global => self.overlap(a, b),
            _ => return None,
        };
        let is_safe = match overlap {
            Overlap::Never | Overlap::SameTrip | Overlap::SameItem => true,
            Overlap::SameGroup => !self.may_coincide(a.inst, b.inst),
            Overlap::Anyone => false,
        };
        is_safe.then_some(guard)
    }

    /// Whether members of one group agree on `unknown` when they run `a` and `b` at the same time.
    fn is_shared_in_epoch(&self, unknown: Unknown, a: Inst, b: Inst) -> bool {
        let region = match unknown {
            Unknown::Id(id, _) => return id == Id::Group,
            Unknown::Opaque(reading)
                if self.uniformity.value(reading.value) >= Level::WorkGroup =>
            {
                self.nesting.home(self.f, reading.value)
            }
            Unknown::Trip(inst)
                if self.uniformity.control(self.f[inst].regions[0]) >= Level::WorkGroup =>
            {
                self.f[inst].regions[0]
            }
            _ => return false,
        };
        let common = self.common_loops(a, b);
        self.nesting.loops(self.f, region).all(|around| {
            common.contains(&around) && !self.local_epochs.may_straddle(&self.nesting, around, a, b)
        })
    }

    /// A guard under which `later` never touches a byte before `first` does, by the same work-item.
    pub fn never_before(&self, later: &Site, first: &Site) -> Option<Guard> {
        let Guarded { value: overlap, guard } = self.overlap(later, first);
        let in_order = || {
            let (later, first) = (later.inst, first.inst);
            self.nesting.position(first) <= self.nesting.position(later)
                || !self.nesting.may_follow(self.f, later, first)
        };
        (overlap == Overlap::Never || (overlap == Overlap::SameTrip && in_order())).then_some(guard)
    }
}

fn is_volatile(op: &Op) -> bool {
    use Op::*;
    matches!(op, Load(access) | Take(access) | Store(access) | Accumulate(access, _) if access.volatile)
}
