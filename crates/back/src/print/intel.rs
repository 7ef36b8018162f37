//! How source code takes the [`Precautions`](crate::precautions::Precautions) that Intel's CPU runtime needs.

use kerngrad_ir::{Space, Type, Value};

use super::Printer;
use super::expr::Expr;
use super::statement::Statement;
use crate::prelude::CType;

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
