//! Carries a frame's kept values from the forward sweep to the reverse sweep.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use kerngrad_plan::Expr;
use rustc_hash::FxHashSet;

use super::replay::Replay;
use super::stack::storage_bytes;
use super::{Provider, Setting};
use crate::edit::insert;
use crate::prepare::controls;
use crate::{Note, Topic};

/// A loop is replayed into private arrays if it has at most this many trips…
const REPLAY_TRIPS: u64 = 64;
/// …and the arrays take at most this many bytes, unless there is no other memory.
const REPLAY_BYTES: u64 = 1024;

/// The bytes that a span of a checkpointed loop may keep, which should fit in registers.
const SPAN_BYTES: u64 = 256;
const LONGEST_SPAN: u64 = 32;
const SHORTEST_SPAN: u64 = 4;

/// Replay beats the tape while it takes fewer operations than this for each byte that it saves:
/// about what a GPU computes while it writes a byte and reads it back.
const OPERATIONS_PER_BYTE: u64 = 12;

impl Provider<'_> {
    /// Returns what stands for each kept value in the mirror, and whether the stacks are now in use.
    pub(super) fn keep(
        &mut self,
        f: &mut Function,
        frame: Region,
        kept: &[Value],
        uses_stacks: bool,
    ) -> (ValueMap, bool) {
        let mut map = ValueMap::default();
        if kept.is_empty() {
            return (map, uses_stacks);
        }
        let lifted: Vec<Value> = kept.iter().map(|&value| self.lift(f, frame, value)).collect();
        let at_hand = if self.is_in_scope(f, frame) {
            Some(lifted.clone())
        } else if uses_stacks {
            None
        } else {
            self.replay(f, frame, &lifted)
        };
        let is_taped = at_hand.is_none();
        let found = at_hand.unwrap_or_else(|| self.tape(f, frame, &lifted));
        for (&value, &stand_in) in kept.iter().zip(&found) {
            f[stand_in].name = f[value].name.clone();
            if !self.is_in_scope(f, frame) {
                self.note_kept(f, frame, value, is_taped);
            }
        }
        map.insert_all(kept, &found);
        (map, uses_stacks || is_taped)
    }

    /// Passes `value` out of the arms around it, so that the frame itself defines it.
    fn lift(&mut self, f: &mut Function, frame: Region, mut value: Value) -> Value {
        while let Some(arm) = self.primal.home(value).filter(|&home| home != frame) {
            let inst = self.primal.nesting.owner(arm).expect("the arm is inside the frame");
            let nothing = f.undefined(f.ty(value));
            for other in f[inst].regions.clone() {
                f[other].yields.push(if other == arm { value } else { nothing });
            }
            value = f.add_result(inst, f.ty(value));
            self.primal.set_home(value, self.primal.nesting.parent(inst));
        }
        value
    }

    fn replay(&mut self, f: &mut Function, frame: Region, kept: &[Value]) -> Option<Vec<Value>> {
        let inst = self.primal.nesting.owner(frame).filter(|_| self.job.may_replay)?;
        let replay = Replay::of(f, &self.primal, inst, kept)?;
        let bytes: u64 = kept.iter().map(|&value| storage_bytes(f.ty(value))).sum();
        let is_private = self.job.setting == Setting::InPlace;
        match self.primal.few_trips(inst, REPLAY_TRIPS) {
            Some(trips) if is_private || trips * bytes <= REPLAY_BYTES => {
                Some(replay.into_arrays(f, &self.primal, self.mirrors, trips))
            }
            _ if is_private => {
                self.history.long_loops.push((inst, 0));
                Some(replay.for_each_trip(f, self.mirrors))
            }
            _ => {
                let span = worthwhile_span(f, &self.uniformity, inst, &replay, bytes);
                self.history.long_loops.extend(span.map(|span| (inst, span)));
                None
            }
        }
    }

    fn tape(&mut self, f: &mut Function, frame: Region, kept: &[Value]) -> Vec<Value> {
        let entries = self.primal.entries(f, frame);
        self.history.is_overestimated |= entries.as_ref().is_some_and(is_vast)
            || self.primal.nesting.loops(f, frame).any(|inst| depends_on_data(f, inst));
        for &value in kept {
            let location = self.location(f, frame, value);
            self.stacks.push(&mut Builder { f, region: frame, location }, value, entries.as_ref());
        }
        let location = self.location(f, frame, kept[0]);
        let mut popped: Vec<Value> = insert(f, self.mirrors.regions[&frame], 0, location, |b| {
            kept.iter().rev().map(|&value| self.stacks.pop(b, b.ty(value))).collect()
        });
        popped.reverse();
        popped
    }

    fn location(&self, f: &Function, frame: Region, value: Value) -> Location {
        let inst = f.producer(value).or(self.primal.nesting.owner(frame));
        inst.map_or(f.location, |inst| f[inst].location)
    }

    fn note_kept(&mut self, f: &Function, frame: Region, value: Value, is_taped: bool) {
        let what = match (&f[value].name, f.definition(value)) {
            (Some(name), _) => format!("`{name}`"),
            (None, Some((Op::Load(_), _))) => "a value that is later overwritten".into(),
            (None, _) if f.ty(value).is_bool() => "a condition".into(),
            (None, _) => "a value".into(),
        };
        let bytes = storage_bytes(f.ty(value));
        let unit = if frame == f.body { "work-item" } else { "trip of each work-item" };
        let (topic, text) = match is_taped {
            true => (Topic::Taped, format!("{what} is taped: {bytes} bytes for each {unit}")),
            false => (Topic::Kept, format!("{what} is replayed into private memory")),
        };
        self.history.notes.push(Note { location: self.location(f, frame, value), topic, text });
    }
}

/// The span at which checkpoints would beat taping `bytes` on each trip, if they would.
fn worthwhile_span(
    f: &Function,
    uniformity: &Uniformity,
    inst: Inst,
    replay: &Replay,
    bytes: u64,
) -> Option<u32> {
    let span = 1 << (SPAN_BYTES / bytes).clamp(1, LONGEST_SPAN).ilog2();
    let body = f.walk(f[inst].regions[0]);
    if span < SHORTEST_SPAN
        || f[inst].op == Op::Loop
        || body.iter().any(|&inner| f[inner].op.is_loop())
    {
        return None;
    }
    let operations = |inner: Inst| match f[inner].op {
        // Reading a stream again costs as much as the tape that it would save.
        Op::Load(_) if uniformity.value(f[inner].args[0]) == Level::Varying => {
            f.ty(f[inner].results[0]).bytes() * OPERATIONS_PER_BYTE
        }
        Op::Math(..) | Op::Div => 8,
        _ => 1,
    };
    (replay.insts().map(operations).sum::<u64>() < bytes * OPERATIONS_PER_BYTE)
        .then_some(span as u32)
}

/// Whether a bound is huge even for the least of launches. It then only reflects the width of an
/// integer that the host cannot compute, such as `(int)(time / step)`.
fn is_vast(bound: &Expr) -> bool {
    bound.evaluate(&|_| Ok::<_, ()>(1)).is_ok_and(|least| least >= 1 << 16)
}

/// Whether memory or an exit, and not the arguments alone, may decide how long a loop runs.
fn depends_on_data(f: &Function, inst: Inst) -> bool {
    let (mut pending, mut seen) = (controls(f, inst).to_vec(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        match f.definition(value) {
            _ if !seen.insert(value) => {}
            Some((op, args)) if op.is_pure() => pending.extend(args),
            Some(_) => return true,
            None if matches!(f[value].def, Def::Param(region) if region != f.body) => return true,
            None => {}
        }
    }
    f[inst].op == Op::Loop
}
