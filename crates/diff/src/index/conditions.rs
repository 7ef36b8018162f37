//! What follows from a condition, by logic alone.

use kerngrad_ir::{Function, Inst, IntOp, Op, Value};

const MAX_DEPTH: usize = 32;

/// Conditions whose values are known.
#[derive(Clone, Debug, Default)]
pub struct Truths {
    known: Vec<(Value, bool)>,
}

impl Truths {
    /// What holds on the trips of a `Loop` that go round `again`, or on the one that does not.
    pub fn of_trip(f: &Function, inst: Inst, again: bool) -> Self {
        let mut truths = Self::default();
        truths.assume(f, f[f[inst].regions[0]].yields[0], again);
        truths
    }

    pub fn iter(&self) -> impl Iterator<Item = (Value, bool)> {
        self.known.iter().copied()
    }

    /// Records a condition's value, and returns simpler ones that together say the same.
    pub fn assume(&mut self, f: &Function, condition: Value, truth: bool) -> Vec<(Value, bool)> {
        let (mut pending, mut simplest) = (vec![(condition, truth)], Vec::new());
        while let Some((given, truth)) = pending.pop() {
            let condition = self.resolve(f, given);
            // Another choice may test the condition as it was given.
            self.known.extend((given != condition).then_some((given, truth)));
            if self.value(f, condition) == Some(truth) {
                continue;
            }
            match self.parts(f, condition, truth) {
                Some(parts) => pending.extend(parts.into_iter().rev()),
                None => simplest.push((condition, truth)),
            }
            self.known.push((condition, truth));
        }
        simplest
    }

    fn parts(&self, f: &Function, condition: Value, truth: bool) -> Option<Vec<(Value, bool)>> {
        match (f.definition(condition)?, truth) {
            ((Op::Int(IntOp::Not), &[x]), _) => Some(vec![(x, !truth)]),
            ((Op::Int(IntOp::And), &[a, b]), true) | ((Op::Int(IntOp::Or), &[a, b]), false) => {
                Some(vec![(a, truth), (b, truth)])
            }
            _ => match choice(f, condition)? {
                [test, a, b] if self.value(f, b) == Some(!truth) => {
                    Some(vec![(test, true), (a, truth)])
                }
                [test, a, b] if self.value(f, a) == Some(!truth) => {
                    Some(vec![(test, false), (b, truth)])
                }
                _ => None,
            },
        }
    }

    fn value(&self, f: &Function, condition: Value) -> Option<bool> {
        let recorded =
            || self.iter().find(|&(other, _)| other == condition).map(|(_, truth)| truth);
        f.as_bool(condition).or_else(recorded)
    }

    /// Looks through the selections and branches whose outcome is known.
    pub fn resolve(&self, f: &Function, mut value: Value) -> Value {
        for _ in 0..MAX_DEPTH {
            let Some([test, a, b]) = choice(f, value) else { break };
            let Some(truth) = self.value(f, test) else { break };
            value = if truth { a } else { b };
        }
        value
    }
}

/// The condition and the two candidates of a selection, or of the result of an `If`.
pub fn choice(f: &Function, value: Value) -> Option<[Value; 3]> {
    let inst = &f[f.producer(value)?];
    match inst.op {
        Op::Select => inst.args.as_slice().try_into().ok(),
        Op::If => {
            let position = inst.results.iter().position(|&result| result == value)?;
            let [a, b] = [0, 1].map(|arm| f[inst.regions[arm]].yields[position]);
            Some([inst.args[0], a, b])
        }
        _ => None,
    }
}
