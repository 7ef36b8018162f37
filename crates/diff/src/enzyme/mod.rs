//! Derivatives that a kernel asks for itself, in Enzyme's spelling.

mod specialise;
mod width;

use std::sync::Arc;

use kerngrad_ir::{Builder, DerivativeCall, Diagnostic, Function, Inst, Module, Op, Value};

use self::width::Operands;
use crate::{in_place, unindex};

/// Each order of derivative multiplies the code.
const MAX_ORDER: usize = 6;

/// Replaces each [`Op::CallDerivative`] in a flattened function by the code of that derivative.
pub fn expand_calls(module: &Module, f: &mut Function) -> Result<(), Diagnostic> {
    Expansion { module, open: Vec::new() }.function(f)
}

struct Expansion<'m> {
    module: &'m Module,
    /// The functions being differentiated, from the outside in.
    open: Vec<Arc<str>>,
}

impl Expansion<'_> {
    fn function(&mut self, f: &mut Function) -> Result<(), Diagnostic> {
        let mut outcome = Ok(());
        let changed = f.rewrite(|b, inst| match b.f[inst].op.clone() {
            Op::CallDerivative(call) if outcome.is_ok() => {
                self.call(b, inst, &call).map_err(|refusal| outcome = Err(refusal)).ok()
            }
            _ => None,
        });
        if changed && outcome.is_ok() {
            f.holds_derivative = true;
            kerngrad_opt::simplify(f);
        }
        outcome
    }

    fn call(
        &mut self,
        b: &mut Builder,
        inst: Inst,
        call: &DerivativeCall,
    ) -> Result<Vec<Value>, Diagnostic> {
        let (name, location) = (&call.callee, b.location);
        let refusal = |message: String, help| Diagnostic::new(location, message).with_help(help);
        let callee = self.module.function(name).ok_or_else(|| {
            refusal(format!("`{name}` has no body to differentiate"), "define it in this file")
        })?;
        if self.open.contains(name) {
            let message = format!("`{name}` asks for its own derivative");
            return Err(refusal(message, "move the call into another function"));
        }
        if self.open.len() == MAX_ORDER {
            let message = format!("derivatives are nested over {MAX_ORDER} deep");
            return Err(refusal(message, "write the innermost derivative out"));
        }
        let args = specialise::operands(b, inst);
        let operands = Operands::new(&args, &call.passing);
        if let Some(position) = operands.mismatched(b.f) {
            let name = &callee.params[position].name;
            let message = format!("`{name}` and its shadow are in different address spaces");
            return Err(refusal(message, "keep both in one space"));
        }
        let first_lane = operands.first_lane();
        let special = specialise::for_call(b, &first_lane, callee, &call.passing);
        let mut special = kerngrad_opt::flatten(self.module, &special)?;
        self.open.push(name.clone());
        self.function(&mut special)?;
        self.open.pop();
        let whole_buffers = specialise::are_whole_buffers(b.f, &first_lane);
        let differentiate =
            |f: &Function| in_place::differentiate(f, call.direction, &call.passing, whole_buffers);
        let mut derivative = match differentiate(&special) {
            Err(_) if unindex::private_arrays(&mut special) => differentiate(&special)?,
            outcome => outcome?,
        };
        operands.widen(&mut derivative)?;
        Ok(kerngrad_opt::inline(b, &derivative, &args))
    }
}
