//! Ways around two faults in how Intel's CPU runtime (2026.2) keeps values across a barrier.
//!
//! It takes the result of a floating-point negation to be the same in all work-items, and fusing
//! `a * b - c` makes such a negation too. And it assumes that a pointer which it has saved and
//! restored cannot point into a local array whose address the source never stores.

use kerngrad_ir::{Function, Inst, Op, Space, Type, Value};

use super::Printer;
use super::expr::Expr;
use super::statement::Statement;
use crate::prelude::CType;
use crate::{Dialect, SubGroups, Target};

#[derive(Clone, Copy)]
pub struct Precautions {
    negation: bool,
    local_arrays: bool,
}

impl Precautions {
    pub fn of(f: &Function, target: &Target) -> Self {
        let insts = f.walk(f.body);
        let is_at_risk = target.sub_groups != SubGroups::Warps
            && insts.iter().any(|&inst| f[inst].op.effects().convergent);
        let negates = |&inst: &Inst| {
            matches!(f[inst].op, Op::Neg | Op::Sub) && f.ty(f[inst].args[0]).is_float()
        };
        Self {
            negation: is_at_risk && insts.iter().any(negates),
            local_arrays: is_at_risk && target.dialect == Dialect::OpenCl,
        }
    }
}

fn only_on_intel(lines: Vec<String>) -> Vec<Statement> {
    if lines.is_empty() {
        return Vec::new();
    }
    let guarded = [vec!["#ifdef __INTEL_LLVM_COMPILER".into()], lines, vec!["#endif".into()]];
    guarded.into_iter().flatten().map(Statement::Line).collect()
}

impl Printer<'_> {
    pub(super) fn negate(&mut self, x: Value) -> Expr {
        if self.precautions.negation {
            self.call_helper("negate", CType::signed(self.f.ty(x)), &[x])
        } else {
            self.operand(x).prefixed("-")
        }
    }

    /// What the body must start with.
    pub(super) fn contraction_precaution(&self) -> Vec<Statement> {
        only_on_intel(Vec::from_iter(self.precautions.negation.then(|| self.no_contraction())))
    }

    /// Stores the address of each local array, once they are all declared.
    pub(super) fn local_array_precaution(&self) -> Vec<Statement> {
        let is_local = |&variable: &Value| self.f.ty(variable) == Type::Pointer(Space::Local);
        let variables = self.f.variables().into_iter().filter(is_local);
        let names =
            variables.map(|variable| self.exprs[&variable].text.clone()).chain(self.slot_names());
        let escape = |(index, name)| {
            format!("volatile size_t kg_escape{index} = (size_t)&{name}; (void)kg_escape{index};")
        };
        only_on_intel(
            names.filter(|_| self.precautions.local_arrays).enumerate().map(escape).collect(),
        )
    }
}
