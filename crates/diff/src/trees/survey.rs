//! Finds the trees in one local array, and checks that all its other accesses can do without it.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::Reduction;
use super::machine::{Machine, accesses, reaches};
use crate::memory::accessed_type;

/// The rank and the number of a member must fit in 31 bits together.
const MAX_MEMBERS: u64 = 4096;

/// What an instruction becomes once each member keeps an element in a register.
#[derive(Clone, Copy)]
pub(super) enum Role {
    InTree,
    /// An access to that register.
    Own,
    /// A load of the first member's.
    First,
}

pub(super) struct Survey {
    pub ty: Type,
    /// By the first instruction of each tree.
    pub reductions: FxHashMap<Inst, Reduction>,
    pub roles: FxHashMap<Inst, Role>,
}

impl Survey {
    pub(super) fn of(f: &Function, root: Value) -> Option<Self> {
        let shape = f.required_group_size.filter(|shape| {
            let members =
                shape.iter().fold(1, |members: u64, &extent| members.saturating_mul(extent.into()));
            (2..=MAX_MEMBERS).contains(&members)
        })?;
        let ty = element_type(f, root)?;
        let mut surveyor = Surveyor {
            f,
            root,
            shape,
            nesting: Nesting::of(f),
            uniformity: Uniformity::of(f),
            machine: Machine::new(f, shape, root, ty),
            found: Self { ty, reductions: FxHashMap::default(), roles: FxHashMap::default() },
        };
        surveyor.region(f.body, Holds::Own)?;
        Some(surveyor.found).filter(|survey| !survey.reductions.is_empty())
    }

    pub(super) fn trees(&self) -> impl Iterator<Item = Inst> {
        self.reductions.keys().copied()
    }
}

/// The one type of all accesses to a local root, if they are plain loads and stores of floats.
fn element_type(f: &Function, root: Value) -> Option<Type> {
    let points_in = |value| f.ty(value).is_pointer() && f.roots_may_alias(f.root(value), root);
    let users = f.walk(f.body).into_iter().filter(|&inst| f.uses(inst).any(points_in));
    let mut types = users.filter(|&inst| !matches!(f[inst].op, Op::Offset { .. })).map(|inst| {
        let is_plain =
            matches!(f[inst].op, Op::Load(access) | Op::Store(access) if !access.volatile);
        accessed_type(f, inst).filter(|_| is_plain && accesses(f, inst, root))
    });
    let ty = types.next()??;
    let is_wanted =
        f.ty(root).space() == Some(Space::Local) && matches!(ty.element(), Type::F32 | Type::F64);
    (is_wanted && types.all(|other| other == Some(ty))).then_some(ty)
}

/// Which element a member's register equals. The first member's always equals the first.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Own,
    First,
    Neither,
}

impl Holds {
    fn meet(self, other: Self) -> Self {
        if self == other { self } else { Self::Neither }
    }
}

/// Which elements the members that may run an access reach.
struct Reach {
    is_own: bool,
    is_first: bool,
}

struct Surveyor<'f> {
    f: &'f Function,
    root: Value,
    shape: [u32; 3],
    nesting: Nesting,
    uniformity: Uniformity,
    /// It runs nothing, so what it knows is true everywhere.
    machine: Machine<'f>,
    found: Survey,
}

impl Surveyor<'_> {
    fn region(&mut self, region: Region, mut holds: Holds) -> Option<Holds> {
        let (f, mut rest) = (self.f, &self.f[region].insts[..]);
        while let Some(&inst) = rest.first() {
            let is_ready = holds == Holds::Own && self.is_converged(inst);
            let (length, next) = match is_ready.then(|| self.tree(rest)).flatten() {
                Some(length) => (length, Holds::First),
                None if accesses(f, inst, self.root) => (1, self.access(inst, holds)?),
                None if reaches(f, inst, self.root) => (1, self.control(inst, holds)?),
                None => (1, holds),
            };
            (rest, holds) = (&rest[length..], next);
        }
        Some(holds)
    }

    fn is_converged(&self, inst: Inst) -> bool {
        self.uniformity.control(self.nesting.parent(inst)) >= Level::WorkGroup
    }

    fn control(&mut self, inst: Inst, holds: Holds) -> Option<Holds> {
        let regions = &self.f[inst].regions;
        let first = self.region(regions[0], holds)?;
        if let [_, otherwise] = regions[..] {
            return Some(first.meet(self.region(otherwise, holds)?));
        }
        let again = holds.meet(first);
        if again != holds {
            self.region(regions[0], again)?;
        }
        Some(again)
    }

    fn access(&mut self, inst: Inst, holds: Holds) -> Option<Holds> {
        let Reach { is_own, is_first } = self.reach(inst);
        let is_load = matches!(self.f[inst].op, Op::Load(_));
        let role = match holds {
            _ if is_own && (is_first || !is_load) => Role::Own,
            Holds::Own if is_own => Role::Own,
            Holds::First if is_first && is_load => Role::Own,
            _ if is_first && is_load && self.is_converged(inst) => Role::First,
            _ => return None,
        };
        self.found.roles.insert(inst, role);
        Some(if is_load { holds } else { Holds::Own })
    }

    fn reach(&mut self, access: Inst) -> Reach {
        let (f, mut members) = (self.f, self.machine.everyone());
        for arm in self.nesting.outwards(self.nesting.parent(access)) {
            if let Some(branch) = self.nesting.owner(arm).filter(|&owner| f[owner].op == Op::If) {
                let condition = self.machine.get(f[branch].args[0]);
                members.retain(|&member| {
                    condition[member].truth() != Some(arm != f[branch].regions[0])
                });
            }
        }
        let addresses = self.machine.get(f[access].args[0]);
        let element = |member: usize| self.machine.element(&addresses[member]);
        Reach {
            is_own: members.iter().all(|&member| element(member) == Some(member)),
            is_first: members.iter().all(|&member| element(member) == Some(0)),
        }
    }

    /// Records the tree that starts `insts`, and returns how many of them it takes.
    fn tree(&mut self, insts: &[Inst]) -> Option<usize> {
        let (f, root) = (self.f, self.root);
        let mut inside =
            f.walk_from(&insts[..1]).into_iter().filter(|&inst| accesses(f, inst, root));
        inside
            .find(|&inst| matches!(self.reach(inst), Reach { is_own: false, is_first: false }))?;
        let mut machine = Machine::new(f, self.shape, root, self.found.ty);
        let everyone = machine.everyone();
        for (last, &inst) in insts.iter().enumerate() {
            machine.run(inst, &everyone)?;
            if let Some(reduction) = machine.reduction() {
                let parts = f.walk_from(&insts[..=last]).into_iter().filter(|&inst| {
                    accesses(f, inst, root) || matches!(f[inst].op, Op::Barrier(..))
                });
                self.found.roles.extend(parts.map(|inst| (inst, Role::InTree)));
                self.found.reductions.insert(insts[0], reduction);
                return Some(last + 1);
            }
        }
        None
    }
}
