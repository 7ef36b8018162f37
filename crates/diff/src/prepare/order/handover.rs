//! Refuses active values that work-items hand to each other by other means than barriers. The
//! reverse sweep would have to wait for the reader, and only a barrier has a reverse.

use kerngrad_ir::{AtomicOp, Diagnostic, Function, Inst, InstData, Op, Ordering, Space, Value};
use rustc_hash::FxHashSet;

use super::influence::Influence;
use super::polling::racing_loads;
use crate::memory::accessed_type;
use crate::prepare::Activity;
use crate::prepare::links::{atomic_only_reads, controls, name_of};

pub fn refuse_handovers(f: &Function, activity: &Activity) -> Result<(), Diagnostic> {
    let insts = f.walk(f.body);
    let signals: Vec<Inst> = insts.iter().copied().filter(|&inst| is_signal(f, inst)).collect();
    if signals.is_empty() {
        return Ok(());
    }
    let is_shared_float = |&inst: &Inst| {
        accessed_type(f, inst).is_some_and(|ty| ty.is_float())
            && f.ty(f[inst].args[0]).space() != Some(Space::Private)
            && activity.is_active(f.root(f[inst].args[0]))
    };
    let accesses: Vec<Inst> = insts.iter().copied().filter(is_shared_float).collect();
    let influence = Influence::of(f);
    let signals: Vec<Signal> =
        signals.into_iter().filter_map(|inst| Signal::new(f, &influence, inst)).collect();
    let reads =
        accesses.iter().filter(|&&inst| f[inst].results.iter().any(|&v| activity.is_active(v)));
    let polls = racing_loads(f);
    for &read in reads {
        let root = f.root(f[read].args[0]);
        let writes = accesses.iter().filter(|&&write| {
            f.root(f[write].args[0]) == root
                && influence.writes(write)
                && !atomic_only_reads(f, write)
        });
        let mut pairs =
            writes.map(|&write| Pair { f, insts: &insts, influence: &influence, write, read });
        let is_handed =
            |pair: &Pair, signal| pair.is_ordered_by(signal) || pair.is_announced_to(signal);
        if polls.contains(&read)
            || pairs.any(|pair| pair.races() || signals.iter().any(|it| is_handed(&pair, it)))
        {
            let name = name_of(f, root);
            let message = format!(
                "this reads values of {name} that other work-groups or work-items hand over within the launch"
            );
            return Err(Diagnostic::new(f[read].location, message).with_help(
                "read them in a second kernel; within a work-group, wait for them at a barrier",
            ));
        }
    }
    Ok(())
}

/// Whether `inst` can learn how far another work-item has come.
fn is_signal(f: &Function, inst: Inst) -> bool {
    match f[inst].op {
        Op::Atomic(kind, _) => {
            let layout = f.root_layout(f.root(f[inst].args[0]));
            kind != AtomicOp::Store && !layout.is_some_and(|it| it.hands_out_slots())
        }
        Op::Load(access) => {
            access.volatile && f.ty(f[inst].args[0]).space() != Some(Space::Private)
        }
        _ => false,
    }
}

struct Signal {
    inst: Inst,
    reached: FxHashSet<Value>,
    /// It is repeated until another work-item changes the memory.
    waits: bool,
}

impl Signal {
    fn new(f: &Function, influence: &Influence, inst: Inst) -> Option<Self> {
        let InstData { op, args, results, .. } = &f[inst];
        let reached = Some(influence.reach(results)).filter(|reached| reached.len() > 1)?;
        // A compare-and-swap that expects what it last saw is an update, and waits for nobody.
        let polls = match op {
            Op::Atomic(AtomicOp::CompareExchange, _) => !reached.contains(&args[1]),
            Op::Atomic(AtomicOp::Exchange | AtomicOp::Or | AtomicOp::And, _) | Op::Load(_) => true,
            _ => atomic_only_reads(f, inst),
        };
        let nesting = &influence.nesting;
        let waits = nesting.loops(f, nesting.parent(inst)).next().is_some_and(|around| {
            let updates = |other: Inst| {
                matches!(f[other].op, Op::Atomic(AtomicOp::CompareExchange, _))
                    && other != inst
                    && f[other].args[0] == args[0]
                    && reached.contains(&f[other].args[1])
            };
            f[around].op == Op::Loop
                && reached.contains(&controls(f, around)[0])
                && !f.walk_from(&[around]).into_iter().any(|other| {
                    updates(other) || matches!(f[other].op, Op::Barrier(..) if is_local(f, inst))
                })
        });
        Some(Self { inst, reached, waits: polls && waits })
    }
}

fn is_local(f: &Function, inst: Inst) -> bool {
    f.ty(f[inst].args[0]).space() == Some(Space::Local)
}

/// A write and an active read of the same shared memory.
struct Pair<'a> {
    f: &'a Function,
    insts: &'a [Inst],
    influence: &'a Influence<'a>,
    write: Inst,
    read: Inst,
}

impl Pair<'_> {
    fn in_order(&self, insts: &[Inst]) -> bool {
        insts.windows(2).all(|pair| self.influence.nesting.may_follow(self.f, pair[0], pair[1]))
    }

    fn any_between(&self, first: Inst, last: Inst, test: impl Fn(&Op) -> bool) -> bool {
        self.insts.iter().any(|&inst| test(&self.f[inst].op) && self.in_order(&[first, inst, last]))
    }

    fn has_barrier(&self, first: Inst, last: Inst) -> bool {
        self.any_between(first, last, |op| matches!(op, Op::Barrier(..)))
    }

    /// An atomic read that sees whatever atomic writes happen to come first.
    fn races(&self) -> bool {
        let Self { f, write, read, .. } = *self;
        [write, read].iter().all(|&inst| matches!(f[inst].op, Op::Atomic(..)))
            && matches!(f[write].op, Op::Atomic(kind, _) if kind != AtomicOp::Store)
            && !self.has_barrier(write, read)
            && !self.has_barrier(read, write)
    }

    /// The writer raises a flag, and the reader reads only if it finds the flag raised.
    fn is_announced_to(&self, signal: &Signal) -> bool {
        let Self { f, influence, write, read, .. } = *self;
        let raises = |&flag: &Inst| {
            let Op::Atomic(_, ordering) = f[flag].op else { return false };
            flag != signal.inst
                && f.root(f[flag].args[0]) == f.root(f[signal.inst].args[0])
                && !atomic_only_reads(f, flag)
                && self.in_order(&[write, flag])
                && !self.has_barrier(flag, signal.inst)
                && (ordering != Ordering::Relaxed
                    || self.any_between(write, flag, |op| matches!(op, Op::Fence(..))))
        };
        influence.guards(read).any(|guard| signal.reached.contains(&guard))
            && !influence.is_placed_by(read, &signal.reached)
            && !self.has_barrier(write, read)
            && self.insts.iter().any(raises)
    }

    fn is_ordered_by(&self, signal: &Signal) -> bool {
        let Self { f, write, read, .. } = *self;
        if signal.waits {
            return self.in_order(&[signal.inst, read])
                && !(is_local(f, read) && self.has_barrier(signal.inst, read));
        }
        // Whoever draws the last ticket reads what the others wrote before they drew theirs.
        let is_ticket = matches!(f[signal.inst].op, Op::Atomic(..))
            && self.in_order(&[write, signal.inst, read])
            && self.influence.guards(read).any(|guard| signal.reached.contains(&guard));
        let within_group = is_local(f, signal.inst) || is_local(f, read);
        if !is_ticket || (within_group && self.has_barrier(write, read)) {
            return false;
        }
        // In a queue of work, the ticket names memory that only its holder touches.
        let is_queue = self.influence.is_placed_by(read, &signal.reached);
        let is_fenced = self.any_between(write, signal.inst, |op| matches!(op, Op::Fence(..)))
            || !matches!(
                f[signal.inst].op,
                Op::Atomic(_, Ordering::Relaxed | Ordering::Sequential)
            );
        is_fenced || !is_queue
    }
}
