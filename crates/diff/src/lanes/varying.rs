//! Which values and which memory may differ from one lane to the next.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::edit::name_or;
use crate::memory::outlives;
use crate::prepare::{controls, handed_on};

/// A root stands for all of its memory at all times.
pub(crate) struct Varying(FxHashSet<Value>);

impl Varying {
    /// All that depends on the parameters `sources`, through data or through control. Any variable
    /// may, but of the other parameters only those that `can_be_repeated`.
    pub fn of(
        f: &Function,
        sources: impl IntoIterator<Item = Value>,
        can_be_repeated: impl Fn(Value) -> bool,
    ) -> Result<Self, Diagnostic> {
        let (mut varying, insts) = (Self(sources.into_iter().collect()), f.walk(f.body));
        let can_vary = |root| match f.param_index(root) {
            Some(_) => can_be_repeated(root),
            None => f.as_variable(root).is_some() && !outlives(f, root),
        };
        loop {
            let known = varying.0.len();
            for &inst in &insts {
                for (write, root) in varying.spread(f, inst) {
                    if varying.0.insert(root) && !can_vary(root) {
                        return Err(refusal(f, write, root));
                    }
                }
            }
            if varying.0.len() == known {
                return Ok(varying);
            }
        }
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0.contains(&value)
    }

    /// Whether each lane must run `inst` for itself, with all that it holds.
    pub fn decides(&self, f: &Function, inst: Inst) -> bool {
        controls(f, inst).iter().any(|&value| self.contains(value))
    }

    /// Passes variation through `inst`. Returns the writes in it that each lane makes, and their roots.
    fn spread(&mut self, f: &Function, inst: Inst) -> Vec<(Inst, Value)> {
        if self.decides(f, inst) {
            self.0.extend(&f[inst].results);
            let writes = f.walk_from(&[inst]).into_iter().filter(|&inner| writes(&f[inner].op));
            return writes.map(|write| (write, f.root(f[write].args[0]))).collect();
        }
        for (from, to) in handed_on(f, inst) {
            if self.contains(from) {
                self.0.insert(to);
            }
        }
        Vec::new()
    }
}

fn writes(op: &Op) -> bool {
    op.effects().writes && (op.accesses_memory() || matches!(op, Op::Image(_)))
}

fn refusal(f: &Function, write: Inst, root: Value) -> Diagnostic {
    let name = name_or(f, root, "memory");
    let message = format!("the lanes of this derivative would each need their own `{name}`");
    Diagnostic::new(f[write].location, message).with_help("launch it once for each seed")
}
