//! Which values and which memory lie on a path from `wrt` to `of`.

use kerngrad_ir::{Function, ImageOp, Inst, InstData, Op, Value};
use rustc_hash::FxHashSet;

use super::links::{Edges, Pointees, handed_on};
use crate::rules;

/// OpenCL's `CLK_FILTER_LINEAR`.
const FILTER_LINEAR: u64 = 0x20;

/// A root stands for all of its memory at all times.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    varied: FxHashSet<Value>,
    useful: FxHashSet<Value>,
}

impl Activity {
    /// `wrt` holds parameters, and `of` pointer parameters. The floats that `f` returns are useful too.
    pub fn of(f: &Function, wrt: &[Value], of: &[Value]) -> Self {
        Flow::of(f, Carriers::Floats).between(f, wrt, of)
    }

    /// What would be active if integers had derivatives.
    pub(crate) fn through_integers(f: &Function, wrt: &[Value], of: &[Value]) -> Self {
        Flow::of(f, Carriers::Numbers).between(f, wrt, of)
    }

    /// For a float, whether it needs a derivative; for a root, whether it needs a shadow.
    pub fn is_active(&self, value: Value) -> bool {
        self.is_varied(value) && self.is_useful(value)
    }

    /// Whether `value` depends on `wrt`.
    pub fn is_varied(&self, value: Value) -> bool {
        self.varied.contains(&value)
    }

    /// Whether `of` depends on `value`.
    pub fn is_useful(&self, value: Value) -> bool {
        self.useful.contains(&value)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Carriers {
    Floats,
    Numbers,
}

struct Flow {
    carriers: Carriers,
    forward: Edges,
    backward: Edges,
}

impl Flow {
    fn of(f: &Function, carriers: Carriers) -> Self {
        let mut flow = Self { carriers, forward: Edges::default(), backward: Edges::default() };
        let pointees = Pointees::of(f);
        for inst in f.walk(f.body) {
            for (from, to) in flow.edges(f, &pointees, inst) {
                flow.forward.add(from, to);
                flow.backward.add(to, from);
            }
        }
        flow
    }

    fn between(&self, f: &Function, wrt: &[Value], of: &[Value]) -> Activity {
        let returned = f[f.body].yields.iter().filter(|&&value| f.ty(value).is_float());
        Activity {
            varied: self.forward.reach(wrt.iter().copied()),
            useful: self.backward.reach(of.iter().chain(returned).copied()),
        }
    }

    /// Constants are shared by unrelated uses, and never carry anything.
    fn carries(&self, f: &Function, value: Value) -> bool {
        let ty = f.ty(value);
        f.as_constant(value).is_none()
            && (ty.is_float() || (ty.is_int() && self.carriers == Carriers::Numbers))
    }

    fn edges(&self, f: &Function, pointees: &Pointees, inst: Inst) -> Vec<(Value, Value)> {
        let InstData { op, args, results, .. } = &f[inst];
        let carried = |values: &[Value]| -> Vec<Value> {
            values.iter().copied().filter(|&value| self.carries(f, value)).collect()
        };
        let through = |memory: &[Value], written: &[Value]| {
            [all_pairs(&carried(written), memory), all_pairs(memory, &carried(results))].concat()
        };
        match op {
            Op::If | Op::For(_) | Op::Loop => {
                handed_on(f, inst).into_iter().filter(|&(from, _)| self.carries(f, from)).collect()
            }
            Op::CopyBytes(_) => all_pairs(&pointees.roots(f, args[1]), &pointees.roots(f, args[0])),
            Op::FillBytes(_) => through(&pointees.roots(f, args[0]), &args[1..2]),
            _ if op.accesses_memory() => through(&pointees.roots(f, args[0]), &args[1..]),
            Op::Image(ImageOp::Sample) if may_interpolate(f, args[1]) => {
                [through(&args[..1], &[]), all_pairs(&carried(&args[2..]), results)].concat()
            }
            Op::Image(ImageOp::Read | ImageOp::Sample) => through(&args[..1], &[]),
            Op::Image(ImageOp::Write) => through(&args[..1], &args[2..]),
            _ => {
                let passing = (0..args.len()).filter(|&operand| self.passes(f, inst, operand));
                let passing: Vec<Value> = passing.map(|operand| args[operand]).collect();
                all_pairs(&carried(&passing), &carried(results))
            }
        }
    }

    fn passes(&self, f: &Function, inst: Inst, operand: usize) -> bool {
        let moves_bits = match f[inst].op {
            Op::Collective(..) => operand == 0,
            Op::Add | Op::Sub | Op::Mul | Op::Int(_) | Op::Convert(_) | Op::Bitcast => true,
            Op::Select | Op::Construct | Op::Extract(_) | Op::Assembly(_) => true,
            _ => false,
        };
        rules::is_differentiable(f, inst, operand)
            || (moves_bits && self.carriers == Carriers::Numbers)
    }
}

fn all_pairs(from: &[Value], to: &[Value]) -> Vec<(Value, Value)> {
    from.iter().flat_map(|&from| to.iter().map(move |&to| (from, to))).collect()
}

fn may_interpolate(f: &Function, sampler: Value) -> bool {
    f.as_constant(sampler).is_none_or(|flags| flags.bits & FILTER_LINEAR != 0)
}
