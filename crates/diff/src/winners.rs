//! A running maximum needs no history once it is known which trip won.
//!
//! The loop also finds the index of the last candidate that it took, and a second loop computes that
//! one again. Legal for any carried float that a `For` either keeps or replaces by a candidate, if the
//! candidate follows from the index, from values outside, and from memory that nobody writes.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::accumulate::{Repeatable, Role, Slice};
use crate::edit::{insert, name_or, position};
use crate::prepare::Activity;
use crate::{Note, Topic};

pub(crate) const PASS: &str = "winners";

/// The history of so few trips stays in registers.
const FEW_TRIPS: i64 = 16;

pub(crate) fn find_by_index(f: &mut Function, activity: &Activity) -> Vec<Note> {
    let mut notes = Vec::new();
    for inst in f.walk(f.body) {
        if !is_long(f, inst) {
            continue;
        }
        for carried in f.carried(inst) {
            let is_wanted = activity.is_active(carried.result) && !f.ty(carried.result).is_vector();
            if let Some(contest) = is_wanted.then(|| Contest::of(f, inst, carried)).flatten() {
                let name = name_or(f, carried.param, "the extremum");
                let text = format!("`{name}` needs no history: the trip that set it last is kept");
                notes.push(Note {
                    location: f[contest.choices[0].inst].location,
                    topic: Topic::Kept,
                    text,
                });
                contest.rewrite(f);
            }
        }
    }
    if !notes.is_empty() {
        kerngrad_opt::simplify(f);
    }
    notes
}

/// Whether it is a counted loop that may have more than a few trips.
fn is_long(f: &Function, inst: Inst) -> bool {
    let bound = |nth: usize| f.as_int(f[inst].args[nth]);
    let span = || bound(1)?.checked_sub(bound(0)?)?.checked_div(bound(2)?);
    matches!(f[inst].op, Op::For(_)) && span().is_none_or(|trips| trips > FEW_TRIPS)
}

/// A minimum, maximum, selection or branch on the way from the running value to the next.
struct Choice {
    inst: Inst,
    /// Which of its two alternatives is the running value.
    keeps: usize,
}

struct Contest {
    inst: Inst,
    carried: Carried,
    /// From the outside in: all but the last are branches.
    choices: Vec<Choice>,
    candidate: Value,
    slice: Slice,
}

impl Contest {
    fn of(f: &Function, inst: Inst, carried: Carried) -> Option<Self> {
        let body = f[inst].regions[0];
        let (mut choices, mut running) = (Vec::new(), vec![carried.param]);
        let (mut candidate, mut region) = (carried.next, Some(body));
        while let Some(choice) = f
            .producer(candidate)
            .filter(|choice| region.is_some_and(|it| f[it].insts.contains(choice)))
            && let Some(alternatives) = alternatives(f, choice, candidate)
            && let Some(keeps) = alternatives.iter().position(|&value| value == carried.param)
        {
            running.push(candidate);
            choices.push(Choice { inst: choice, keeps });
            (candidate, region) =
                (alternatives[1 - keeps], f[choice].regions.get(1 - keeps).copied());
        }
        // Were the running value needed for more than decisions, it would have a history anyway.
        let only_decides = |user: Inst| {
            matches!(f[user].op, Op::Compare(_))
                || choices.iter().any(|choice| choice.inst == user)
                || !f.uses(user).any(|used| running.contains(&used))
        };
        if choices.is_empty() || !f.walk(body).into_iter().all(only_decides) {
            return None;
        }
        let slice = Slice::of_value(f, &Nesting::of(f), &Repeatable::of(f), candidate, body)?;
        Some(Self { inst, carried, choices, candidate, slice })
    }

    fn rewrite(&self, f: &mut Function) {
        let (winner, location) = (self.track_winner(f), f[self.choices[0].inst].location);
        let outside = Nesting::of(f).parent(self.inst);
        let after = position(f, outside, self.inst) + 1;
        let again = insert(f, outside, after, location, |b| self.compute_again(b, winner));
        f[again].name = f[self.carried.result].name.clone();
        f.replace_uses(outside, |value| if value == self.carried.result { again } else { value });
    }

    /// The index of the last trip that took its candidate, or the loop's end if none did.
    fn track_winner(&self, f: &mut Function) -> Value {
        let (body, end) = (f[self.inst].regions[0], f[self.inst].args[1]);
        let (index, winner) = (f[body].params[0], f.add_carried(self.inst, end));
        let b = &mut Builder { location: f[self.choices[0].inst].location, f, region: body };
        let next = choose_alike(b, &self.choices, winner.param, index);
        b.named("winner", winner.param);
        f.set_next(self.inst, winner.param, next);
        winner.result
    }

    /// As a sum over the same range, its adjoint is a loop whose updates merge with others.
    fn compute_again(&self, b: &mut Builder, winner: Value) -> Value {
        let InstData { op: Op::For(counting), args, regions, .. } = b.f[self.inst].clone() else {
            unreachable!("contests are held in counted loops");
        };
        let RegionData { params, insts, .. } = b.f[regions[0]].clone();
        let entered: Vec<Region> = self
            .choices
            .iter()
            .filter_map(|choice| b.f[choice.inst].regions.get(1 - choice.keeps).copied())
            .collect();
        let nothing = b.float(b.ty(self.candidate), -0.0);
        let sum = b.for_loop(counting, [args[0], args[1], args[2]], &[nothing], |b, index, sum| {
            let won = b.compare(Predicate::Eq, index, winner);
            let candidate = |b: &mut Builder| {
                let mut role = Role {
                    ids: &[],
                    sums: &FxHashMap::default(),
                    places: &FxHashMap::default(),
                    entered: &entered,
                    map: ValueMap::default(),
                };
                role.map.insert(params[0], index);
                self.slice.repeat(b, &insts, &mut role);
                vec![role.map.get(self.candidate)]
            };
            let term = b.if_else(won, candidate, |_| vec![nothing])[0];
            vec![b.add(sum[0], term)]
        });
        let none_won = b.compare(Predicate::Eq, winner, args[1]);
        b.select(none_won, self.carried.initial, sum[0])
    }
}

/// The two values that the result `value` of `choice` is always one of.
fn alternatives(f: &Function, choice: Inst, value: Value) -> Option<[Value; 2]> {
    let InstData { op, args, results, regions, .. } = &f[choice];
    match (op, &args[..]) {
        (Op::Math(MathFn::Fmax | MathFn::Fmin, _), &[a, b]) | (Op::Select, &[_, a, b]) => {
            Some([a, b])
        }
        (Op::If, _) => {
            let nth = results.iter().position(|&result| result == value)?;
            Some([0, 1].map(|arm| f[regions[arm]].yields[nth]))
        }
        _ => None,
    }
}

/// `taken` where all of `choices` pass over the running value, else `kept`.
fn choose_alike(b: &mut Builder, choices: &[Choice], kept: Value, taken: Value) -> Value {
    let Some((&Choice { inst, keeps }, inner)) = choices.split_first() else { return taken };
    let mut alternatives = [kept; 2];
    let arms = b.f[inst].regions.clone();
    if arms.is_empty() {
        alternatives[1 - keeps] = taken;
        let takes_first = takes_first(b, inst);
        return b.select(takes_first, alternatives[0], alternatives[1]);
    }
    alternatives[1 - keeps] = choose_alike(&mut b.at(arms[1 - keeps]), inner, kept, taken);
    arms.into_iter().zip(alternatives).for_each(|(arm, value)| b.f[arm].yields.push(value));
    b.f.add_result(inst, b.ty(kept))
}

fn takes_first(b: &mut Builder, choice: Inst) -> Value {
    let InstData { op, args, .. } = b.f[choice].clone();
    let (low, high) = match op {
        Op::Math(MathFn::Fmin, _) => (args[0], args[1]),
        Op::Math(..) => (args[1], args[0]),
        _ => return args[0],
    };
    let (is_ahead, other_is_nan) =
        (b.compare(Predicate::Le, low, high), b.math(MathFn::Isnan, &[args[1]]));
    b.or(is_ahead, other_is_nan)
}
