//! Finds children whose results would depend on their order.
//!
//! Freedom from races cannot be decided, and is the kernel's duty between launches as within one.
//! This finds where it is surely broken: two accesses that nothing orders, whose addresses are the
//! same expression of the global id and the kernel's arguments.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::stages::{Known, Post, Stage};
use crate::edit::name_or;
use crate::prepare::Influence;

/// `CLK_ENQUEUE_FLAGS_NO_WAIT`.
const NO_WAIT: i64 = 0;

/// A plain load or store in a buffer. Equal digests are equal expressions, in whichever stage.
struct Access {
    inst: Inst,
    writes: bool,
    address: u64,
    /// The conditions that it runs under, unless one has no digest.
    guards: Option<Vec<(u64, bool)>>,
}

impl Access {
    fn conflicts(&self, other: &Self) -> bool {
        self.address == other.address && (self.writes || other.writes)
    }

    fn meets(&self, other: &Self) -> bool {
        self.conflicts(other) && self.guards.is_some() && self.guards == other.guards
    }
}

/// Refuses the races that every launch has. Gives for each stage a store at which its children
/// race if a batch has more than one.
pub(super) fn check(stages: &[Stage]) -> Result<Vec<Option<Location>>, Diagnostic> {
    let accesses = Vec::from_iter(stages.iter().map(accesses));
    for (stage, own) in stages.iter().zip(&accesses) {
        let (f, nesting, posts) = (&stage.f, Nesting::of(&stage.f), stage.posts());
        for (position, post) in posts.iter().enumerate() {
            let (child, region) = (&accesses[post.target], nesting.parent(post.inst));
            let is_unordered = |earlier: &&Post| {
                let other = nesting.parent(earlier.inst);
                earlier.target != post.target
                    && f.as_int(post.after) == Some(0)
                    && (nesting.encloses(other, region) || nesting.encloses(region, other))
            };
            for earlier in posts[..position].iter().filter(is_unordered) {
                let meets =
                    |it: &&Access| accesses[earlier.target].iter().any(|other| it.meets(other));
                if let Some(access) = child.iter().find(meets) {
                    let other =
                        format!("the one enqueued at line {}", f[earlier.inst].location.line);
                    return Err(race(&stages[post.target], access, &other)
                        .with_help("make it wait for that one's event"));
                }
            }
            let is_later = |it: &&Access| {
                nesting.parent(it.inst) == region
                    && nesting.position(it.inst) > nesting.position(post.inst)
            };
            for later in
                own.iter().filter(is_later).filter(|_| f.as_int(post.flags) == Some(NO_WAIT))
            {
                let meets = |it: &&Access| it.conflicts(later) && it.guards == Some(Vec::new());
                if let Some(access) = child.iter().find(meets) {
                    let other = format!("its parent at line {}", f[later.inst].location.line);
                    return Err(race(&stages[post.target], access, &other)
                        .with_help("enqueue it with `CLK_ENQUEUE_FLAGS_WAIT_KERNEL`"));
                }
            }
        }
    }
    Ok(stages.iter().zip(&accesses).map(|(stage, own)| collision(stages, stage, own)).collect())
}

fn race(child: &Stage, access: &Access, other: &str) -> Diagnostic {
    let InstData { args, location, .. } = &child.f[access.inst];
    let name = name_or(&child.f, child.f.root(args[0]), "memory");
    Diagnostic::new(*location, format!("this child races with {other} on `{name}`"))
}

/// A store to the same address in every child, of a value that depends on the child or on the order.
fn collision(stages: &[Stage], stage: &Stage, accesses: &[Access]) -> Option<Location> {
    let mut varying = Vec::new();
    for parent in stages {
        let (f, nesting, uniformity) =
            (&parent.f, Nesting::of(&parent.f), Uniformity::of(&parent.f));
        let varies = |value| {
            uniformity.value(value) != Level::Launch && f.producer(value).is_some()
                || nesting.loops(f, nesting.home(f, value)).next().is_some()
        };
        for post in parent.posts().iter().filter(|post| post.target == stage.number) {
            let fields = post.fields.iter().zip(&stage.fields);
            varying.extend(fields.filter(|(given, _)| varies(**given)).map(|(_, field)| *field));
        }
    }
    let (f, reached) = (&stage.f, Influence::of(&stage.f).reach(&varying));
    let collides = |store: &&Access| {
        let is_update = accesses.iter().any(|load| !load.writes && load.meets(store));
        store.writes
            && store.guards.is_some()
            && (is_update || reached.contains(&f[store.inst].args[1]))
    };
    accesses.iter().find(collides).map(|store| f[store.inst].location)
}

fn accesses(stage: &Stage) -> Vec<Access> {
    let (f, nesting, digests) = (&stage.f, Nesting::of(&stage.f), digests(stage));
    let access = |inst: Inst| {
        let InstData { op: op @ (Op::Load(_) | Op::Store(_)), args, .. } = &f[inst] else {
            return None;
        };
        let address =
            *digests.get(&args[0]).filter(|_| f.ty(args[0]).space() == Some(Space::Global))?;
        let guard = |(arm, branch): (Region, Inst)| {
            let condition = f[branch].args.first().filter(|_| f[branch].op == Op::If)?;
            Some((*digests.get(condition)?, f[branch].regions[0] == arm))
        };
        let region = nesting.parent(inst);
        let guards = nesting.outwards(region).zip(nesting.ancestors(region)).map(guard).collect();
        Some(Access { inst, writes: op.effects().writes, address, guards })
    };
    f.walk(f.body).into_iter().filter_map(access).collect()
}

/// Of the values that depend only on the kernel's arguments and on global ids with a known offset.
fn digests(stage: &Stage) -> FxHashMap<Value, u64> {
    fn digest(what: impl Hash) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one(what)
    }
    let f = &stage.f;
    let shared = f.param_values().iter().filter(|param| !stage.fields.contains(param));
    let mut digests = FxHashMap::from_iter(shared.map(|&param| (param, digest(param))));
    for inst in f.walk(f.body) {
        let InstData { op, args, results, .. } = &f[inst];
        digests.extend(args.iter().filter_map(|&it| Some((it, digest(f.as_constant(it)?)))));
        let found = match *op {
            Op::Launch(LaunchQuery::GlobalId, d) => {
                let none = Some(Known::Constant(Constant::int(Type::I64, 0)));
                let offset = stage.known.get(1 + usize::from(d)).copied().unwrap_or(none);
                offset.map(|offset| digest((op, offset)))
            }
            _ if op.is_pure() && !args.is_empty() => {
                let operands = args.iter().map(|arg| digests.get(arg)).collect::<Option<Vec<_>>>();
                operands.map(|operands| digest((op, f.ty(results[0]), operands)))
            }
            _ => None,
        };
        digests.extend(found.map(|found| (results[0], found)));
    }
    digests
}
