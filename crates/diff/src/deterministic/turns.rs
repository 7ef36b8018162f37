//! Orders the updates that race only within a group, and makes them plain.
//!
//! An update that does not race with itself needs only a barrier on each side. For any other, the
//! members run the statement around it one after another. Both are orders in which the kernel could
//! have run anyway; turns are legal for a statement that has no barrier or collective.

use kerngrad_ir::analysis::Level;
use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Findings;
use super::parking::{self, Parked};
use super::races::{Races, target};
use crate::Topic;
use crate::accumulate::{ownership, perform_plainly};
use crate::index::{Geometry, Indexing};

pub(super) fn order(
    f: &mut Function,
    geometry: Geometry,
    races: &Races,
    findings: &mut Findings,
) -> Result<(), Diagnostic> {
    if !races.in_group.is_empty() {
        let indexing = Indexing::of(f, geometry);
        let is_local = |&update: &Inst| indexing.space(update) == Some(Space::Local);
        let fenced = if races.in_group.iter().all(is_local) { Fenced::LOCAL } else { Fenced::ALL };
        Separation::plan(&indexing, &races.in_group, fenced, findings)?.perform(f, fenced);
    }
    f.rewrite(|b, inst| {
        let (Op::Accumulate(access, _) | Op::Take(access)) = b.f[inst].op else { return None };
        let is_alone = races.owned.contains(&inst) || races.in_group.contains(&inst);
        is_alone.then(|| perform_plainly(b, inst, b.f[inst].args[0], access))
    });
    Ok(())
}

/// What is done to which statements.
#[derive(Default)]
struct Separation {
    /// Those that get a barrier on each side.
    fenced_off: FxHashSet<Inst>,
    /// Updates, each with the fenced-off statement that it leaves.
    leaving: FxHashMap<Inst, Inst>,
    serial: FxHashSet<Inst>,
}

impl Separation {
    /// Tries barriers on a copy of the kernel, and sees what still races.
    fn plan(
        indexing: &Indexing,
        updates: &[Inst],
        fenced: Fenced,
        findings: &mut Findings,
    ) -> Result<Self, Diagnostic> {
        let (f, mut trial) = (indexing.f, indexing.f.clone());
        let fenced_off = updates.iter().map(|&update| common_statement(indexing, update)).collect();
        let mut plan = Self { fenced_off, ..Self::default() };
        plan.perform(&mut trial, fenced);
        let trial = Indexing::of(&trial, indexing.geometry);
        for &update in updates {
            let statement = common_statement(indexing, update);
            let sites = trial.sites(f.root(f[update].args[0])).unwrap_or_default();
            let site = sites.iter().find(|site| site.inst == update);
            if let Some(proof) = site.and_then(|site| ownership(&trial, site, &sites).ok()) {
                findings.guard.include(&proof);
            } else if let Some(proof) = site.and_then(|site| trial.race_free(site, site))
                && parking::may_leave(indexing, update, statement)
            {
                findings.guard.include(&proof);
                plan.leaving.insert(update, statement);
            } else {
                plan.serial.insert(serial_statement(indexing, update)?);
            }
        }
        let in_serial = f.walk_from(&Vec::from_iter(plan.serial.iter().copied()));
        plan.fenced_off.retain(|inst| !in_serial.contains(inst));
        plan.leaving.retain(|inst, _| !in_serial.contains(inst));
        for &update in updates {
            let remedy = match in_serial.contains(&update) {
                true => "are made by one work-item of the group at a time, which is slow",
                false => "are ordered by barriers",
            };
            findings.note(f, update, Topic::Lowered, remedy);
        }
        Ok(plan)
    }

    fn perform(&self, f: &mut Function, fenced: Fenced) {
        let mut parked = FxHashMap::<Inst, Vec<Parked>>::default();
        f.rewrite(|b, inst| {
            if let Some(&statement) = self.leaving.get(&inst) {
                parked.entry(statement).or_default().push(Parked::park(b, inst));
                Some(Vec::new())
            } else if self.fenced_off.contains(&inst) {
                Some(between_barriers(b, inst, &parked.remove(&inst).unwrap_or_default(), fenced))
            } else {
                self.serial.contains(&inst).then(|| in_turns(b, inst, fenced))
            }
        });
    }
}

/// `inst` and the statements around it that the whole group reaches together, from the inside out.
fn common_statements(indexing: &Indexing, inst: Inst) -> impl Iterator<Item = Inst> {
    let Indexing { f, nesting, uniformity, .. } = indexing;
    // A loop whose count comes from a tape looks divergent, but its barriers show that it is not.
    let is_common = |region: Region| {
        let is_barrier = |&inst: &Inst| matches!(f[inst].op, Op::Barrier(Scope::WorkGroup, _));
        uniformity.control(region) >= Level::WorkGroup || f[region].insts.iter().any(is_barrier)
    };
    let around = std::iter::once(inst).chain(nesting.ancestors(nesting.parent(inst)));
    around.filter(move |&inst| is_common(nesting.parent(inst)))
}

fn common_statement(indexing: &Indexing, inst: Inst) -> Inst {
    common_statements(indexing, inst).next().expect("the whole group enters the kernel")
}

/// The largest statement around `update` that a work-item can run alone: it takes fewest barriers.
fn serial_statement(indexing: &Indexing, update: Inst) -> Result<Inst, Diagnostic> {
    let f = indexing.f;
    let is_solitary =
        |&inst: &Inst| !f.walk_from(&[inst]).iter().any(|&inner| f[inner].op.effects().convergent);
    common_statements(indexing, update).take_while(is_solitary).last().ok_or_else(|| {
        let message = format!(
            "`{}` is not deterministic: work-items may meet at this address, in a branch or \
             loop where they cannot take turns",
            target(f, update)
        );
        Diagnostic::new(f[update].location, message).with_help(
            "move the access out of the branch or loop that has a collective or a barrier",
        )
    })
}

fn between_barriers(b: &mut Builder, inst: Inst, parked: &[Parked], fenced: Fenced) -> Vec<Value> {
    parked.iter().for_each(|update| update.reset(b));
    b.barrier(fenced);
    b.append(inst);
    b.barrier(fenced);
    for update in parked {
        update.perform(b);
        b.barrier(fenced);
    }
    b.f[inst].results.clone()
}

fn in_turns(b: &mut Builder, inst: Inst, fenced: Fenced) -> Vec<Value> {
    let results = b.f[inst].results.clone();
    let zeros: Vec<Value> = results.iter().map(|&result| b.zero(b.ty(result))).collect();
    let member = b.member(Scope::WorkGroup);
    let bounds = [b.zero(Type::I32), b.members(Scope::WorkGroup), b.int(Type::I32, 1)];
    b.barrier(fenced);
    b.for_loop(Counting::default(), bounds, &zeros, |b, turn, kept| {
        b.named("turn", turn);
        let is_own = b.compare(Predicate::Eq, turn, member);
        let run = |b: &mut Builder| {
            b.append(inst);
            results
        };
        let next = b.if_else(is_own, run, |_| kept.to_vec());
        b.barrier(fenced);
        next
    })
}
