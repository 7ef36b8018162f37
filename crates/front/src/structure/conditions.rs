//! The conditions under which control is on its way to a node. One becomes a value, and adds results
//! to the instructions it depends on, only when it is asked for.

use kerngrad_ir::{Constant, Function, Inst, Type, Value};

use super::escapes::add_exit_value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    Always,
    Never,
    Is(Value),
    /// A position in [`Conditions`].
    Deferred(usize),
}

/// What holds after `inst`, given what holds at the end of each of its regions.
struct Outcome {
    inst: Inst,
    inner: Vec<Condition>,
    value: Option<Value>,
}

#[derive(Default)]
pub(super) struct Conditions(Vec<Outcome>);

impl Conditions {
    /// The condition after an `If` or `Loop` whose regions end with the conditions `inner`.
    pub fn after(&mut self, f: &Function, inst: Inst, inner: &[Condition]) -> Condition {
        if inner == [Condition::Always, Condition::Never] {
            return Condition::Is(f[inst].args[0]);
        }
        self.0.push(Outcome { inst, inner: inner.to_vec(), value: None });
        Condition::Deferred(self.0.len() - 1)
    }

    pub fn value(&mut self, f: &mut Function, condition: Condition) -> Value {
        // A chain of conditions can be as long as the function, so yields are filled in by a loop.
        let mut unfilled = Vec::new();
        let value = self.declare(f, condition, &mut unfilled);
        while let Some((index, position)) = unfilled.pop() {
            let Outcome { inst, ref inner, .. } = self.0[index];
            for (region, inner) in f[inst].regions.clone().into_iter().zip(inner.clone()) {
                let slot = position + f[region].yields.len() - f[inst].results.len();
                f[region].yields[slot] = self.declare(f, inner, &mut unfilled);
            }
        }
        value
    }

    /// `unfilled` gets each outcome that is given a result, with the position of that result.
    fn declare(
        &mut self,
        f: &mut Function,
        condition: Condition,
        unfilled: &mut Vec<(usize, usize)>,
    ) -> Value {
        match condition {
            Condition::Always => f.constant(Constant::int(Type::BOOL, 1)),
            Condition::Never => f.constant(Constant::int(Type::BOOL, 0)),
            Condition::Is(value) => value,
            Condition::Deferred(index) => {
                let Outcome { inst, value, .. } = &mut self.0[index];
                *value.get_or_insert_with(|| {
                    unfilled.push((index, f[*inst].results.len()));
                    add_exit_value(f, *inst, Type::BOOL)
                })
            }
        }
    }
}
