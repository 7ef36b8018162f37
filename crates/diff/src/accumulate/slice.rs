//! The instructions that decide what some accumulations do, to be repeated elsewhere.

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{Repeatable, Sum};

#[derive(Default)]
pub struct Slice {
    insts: FxHashSet<Inst>,
    values: FxHashSet<Value>,
}

/// What a slice decides: all about the accumulations, or what they add on a given trip.
#[derive(Clone, Copy)]
pub enum Operands {
    All,
    Value,
}

/// For whom a slice is repeated.
pub struct Role<'a> {
    /// The global ids by dimension, if they are not the work-item's own.
    pub ids: &'a [Value],
    /// Where accumulations add, if not to memory.
    pub sums: &'a FxHashMap<Inst, Sum>,
    /// The addresses of some loads, if they are known in a simpler form.
    pub places: &'a FxHashMap<Inst, Value>,
    /// Branches that are known to be taken.
    pub entered: &'a [Region],
    /// Starts with the indices of the loops around the accumulations.
    pub map: ValueMap,
}

impl Slice {
    /// There is none unless they depend only on the launch, the indices of the loops around them,
    /// and memory that nobody writes.
    pub fn of(
        f: &Function,
        nesting: &Nesting,
        repeatable: &Repeatable,
        sites: &[Inst],
        operands: Operands,
    ) -> Option<Self> {
        Self::inside(f, nesting, repeatable, sites, operands, None)
    }

    /// The part of a slice that lies in `region`. It may depend on anything outside.
    pub fn within(
        f: &Function,
        nesting: &Nesting,
        repeatable: &Repeatable,
        site: Inst,
        region: Region,
    ) -> Option<Self> {
        Self::inside(f, nesting, repeatable, &[site], Operands::All, Some(region))
    }

    fn inside(
        f: &Function,
        nesting: &Nesting,
        repeatable: &Repeatable,
        sites: &[Inst],
        operands: Operands,
        limit: Option<Region>,
    ) -> Option<Self> {
        let is_inside = |region| limit.is_none_or(|limit| nesting.encloses(limit, region));
        let (mut slice, mut pending) = (Self::default(), Vec::<Value>::new());
        for &site in sites {
            pending.extend(&f[site].args[operands as usize..]);
            slice.insts.insert(site);
            for around in nesting
                .ancestors(nesting.parent(site))
                .filter(|&around| is_inside(nesting.parent(around)))
            {
                slice.insts.insert(around);
                match (&f[around].op, operands) {
                    (Op::If, _) => pending.push(f[around].args[0]),
                    (Op::For(_), Operands::All) => pending.extend(&f[around].args[..3]),
                    (Op::For(_), Operands::Value) => {}
                    _ => return None,
                }
            }
        }
        slice.with_sources(f, nesting, repeatable, pending, limit)
    }

    /// What computes `value` inside `region`, given that the branches around it are entered.
    pub fn of_value(
        f: &Function,
        nesting: &Nesting,
        repeatable: &Repeatable,
        value: Value,
        region: Region,
    ) -> Option<Self> {
        let around = nesting.ancestors(nesting.home(f, value));
        let insts = around.filter(|&inst| nesting.encloses(region, nesting.parent(inst))).collect();
        Self { insts, ..Self::default() }.with_sources(
            f,
            nesting,
            repeatable,
            vec![value],
            Some(region),
        )
    }

    /// With these values too.
    pub fn and(
        self,
        f: &Function,
        nesting: &Nesting,
        repeatable: &Repeatable,
        values: Vec<Value>,
    ) -> Option<Self> {
        self.with_sources(f, nesting, repeatable, values, None)
    }

    fn with_sources(
        mut self,
        f: &Function,
        nesting: &Nesting,
        repeatable: &Repeatable,
        mut pending: Vec<Value>,
        limit: Option<Region>,
    ) -> Option<Self> {
        let is_outside = |region| limit.is_some_and(|limit| !nesting.encloses(limit, region));
        while let Some(value) = pending.pop() {
            match f[value].def {
                _ if is_outside(nesting.home(f, value)) || !self.values.insert(value) => {}
                Def::Param(region) if region != f.body && f[region].params[0] != value => {
                    return None;
                }
                Def::Result(inst) => {
                    pending.extend(sources(f, repeatable, inst, value)?);
                    self.insts.insert(inst);
                }
                _ => {}
            }
        }
        Some(self)
    }

    pub fn insts(&self) -> impl Iterator<Item = Inst> {
        self.insts.iter().copied()
    }

    /// Whether a work-item's global ids are all that another needs to repeat it.
    pub fn is_portable(&self, f: &Function) -> bool {
        !self.insts().any(|inst| {
            matches!(
                f[inst].op,
                Op::Launch(LaunchQuery::LocalId | LaunchQuery::GroupId, _) | Op::Group(_)
            )
        })
    }

    /// Roughly how many machine instructions it takes.
    pub fn cost(&self, f: &Function) -> usize {
        let cost = |op: &Op| match op {
            Op::Offset { .. }
            | Op::Convert(_)
            | Op::Launch(..)
            | Op::Extract(_)
            | Op::Construct => 0,
            Op::Load(_) => 2,
            Op::Math(..) | Op::Div => 8,
            Op::Int(op) if op.is_division() => 16,
            _ => 1,
        };
        self.insts.iter().map(|&inst| cost(&f[inst].op)).sum()
    }

    /// `f` with nothing else in it.
    pub fn kernel(&self, f: &Function) -> Function {
        let mut kernel = f.clone();
        kernel.rewrite(|b, inst| {
            let InstData { op, results, .. } = &f[inst];
            let goes = !self.insts.contains(&inst) && !op.has_regions();
            goes.then(|| results.iter().map(|&result| b.f.undefined(f.ty(result))).collect())
        });
        kerngrad_opt::simplify(&mut kernel);
        kernel
    }

    /// Repeats those of `insts` that are in the slice. A loop gives the one trip that `role` names.
    pub fn repeat(&self, b: &mut Builder, insts: &[Inst], role: &mut Role) {
        for &inst in insts.iter().filter(|inst| self.insts.contains(inst)) {
            let InstData { op, args, results, regions, location } = b.f[inst].clone();
            b.location = location;
            match op {
                Op::Accumulate(..) if role.sums.contains_key(&inst) => {
                    role.sums[&inst].add(b, role.map.get(args[1]))
                }
                Op::Load(_) if role.places.contains_key(&inst) => {
                    let value = b.value(op, &[role.places[&inst]], b.ty(results[0]));
                    role.map.insert(results[0], value);
                }
                Op::Launch(LaunchQuery::GlobalId, d) if usize::from(d) < role.ids.len() => {
                    role.map.insert(results[0], role.ids[usize::from(d)]);
                }
                Op::For(_) => self.repeat(b, &b.f[regions[0]].insts.clone(), role),
                Op::If => self.repeat_branch(b, inst, role),
                _ => _ = b.copy(inst, &mut role.map),
            }
        }
    }

    fn repeat_branch(&self, b: &mut Builder, inst: Inst, role: &mut Role) {
        let InstData { args, results, regions, .. } = b.f[inst].clone();
        let kept: Vec<usize> =
            (0..results.len()).filter(|&i| self.values.contains(&results[i])).collect();
        let arm = |b: &mut Builder, role: &mut Role, region: Region| {
            let RegionData { insts, yields, .. } = b.f[region].clone();
            self.repeat(b, &insts, role);
            kept.iter().map(|&i| role.map.get(yields[i])).collect::<Vec<Value>>()
        };
        let values = match regions.iter().find(|region| role.entered.contains(region)) {
            Some(&region) => arm(b, role, region),
            None => {
                let arms = [0, 1].map(|i| b.region(&[], |b, _| arm(b, role, regions[i])));
                b.branch(role.map.get(args[0]), arms)
            }
        };
        kept.iter().zip(values).for_each(|(&i, value)| role.map.insert(results[i], value));
    }
}

/// What the result `value` of `inst` is computed from, if it can be computed again.
fn sources(f: &Function, repeatable: &Repeatable, inst: Inst, value: Value) -> Option<Vec<Value>> {
    let InstData { op, args, results, regions, .. } = &f[inst];
    match op {
        Op::If => {
            let position = results.iter().position(|&result| result == value)?;
            Some(regions.iter().map(|&arm| f[arm].yields[position]).chain([args[0]]).collect())
        }
        Op::Load(_) if f.ty(args[0]).space() == Some(Space::Local) => None,
        _ => repeatable.contains(f, inst).then(|| args.clone()),
    }
}
