//! The annotations that say how to differentiate a function, a variable or a field.

use kerngrad_ir::{Diagnostic, Function, Inst, Layout, Mark, Op, Space, Value};

use super::body::Body;
use super::{Lowered, Unit};
use crate::llvm::{self, Call, unescape};

/// Calls that stand for a mark until the function is structured. A field's gives its address.
const MARKED_VARIABLE: &str = "llvm.var.annotation";
const MARKED_FIELD: &str = "llvm.ptr.annotation";

const USE_A_FUNCTION: &str =
    "pass the values through a function that is marked `non_differentiable`";

/// The mark of a function or a global variable.
pub fn on_symbol(module: &llvm::Module, symbol: &str) -> Option<Mark> {
    module.annotations().find_map(|annotation| {
        let [subject, text, ..] = annotation else { return None };
        let is_its_own = unescape(subject.value.symbol()?) == symbol;
        mark_named(module, &text.value).filter(|_| is_its_own)
    })
}

fn mark_named(module: &llvm::Module, text: &llvm::Value) -> Option<Mark> {
    Mark::from_name(&module.text_at(text)?)
}

impl<'a> Body<'a, '_> {
    /// Lowers the call if it annotates a variable or a field. Annotations of other tools mean
    /// nothing here.
    pub fn annotation(&mut self, call: &Call<'a>) -> Option<Lowered<Vec<Value>>> {
        let [place, text, ..] = call.arguments.as_slice() else { return None };
        let name =
            [MARKED_VARIABLE, MARKED_FIELD].into_iter().find(|&it| call.callee.starts_with(it))?;
        let mark = mark_named(self.unit.module, &text.operand.value);
        Some(self.value(&place.operand).map(|place| {
            let mut results = Vec::from_iter((name == MARKED_FIELD).then_some(place));
            if mark == Some(Mark::NonDifferentiable) {
                let types = self.b.types(&results);
                let call = self.b.inst(Op::Call(name.into()), &[place], &types, &[]);
                results = self.b.f[call].results.clone();
            }
            results
        }))
    }
}

/// Any function may read local or program-scope memory, so a mark there could not be kept to.
pub fn refuse_on_shared_memory(
    unit: &Unit,
    source: &llvm::Function,
    f: &Function,
) -> Result<(), Diagnostic> {
    let supplied = unit.supplied.reached_from(source.name).iter().rev().map(|it| unescape(it));
    let supplied = f.param_values().iter().rev().copied().zip(supplied);
    let variables = f.all_variables().filter(|&it| f.ty(it).space() != Some(Space::Constant));
    let variables = variables.filter_map(|it| Some((it, f.as_variable(it)?.symbol.clone()?)));
    let is_marked = |symbol: &str| on_symbol(unit.module, symbol) == Some(Mark::NonDifferentiable);
    let Some((root, _)) = supplied.chain(variables).find(|(_, symbol)| is_marked(symbol)) else {
        return Ok(());
    };
    let first_use = f.walk(f.body).into_iter().find(|&inst| f[inst].args.contains(&root));
    let location = first_use.map(|inst| f[inst].location).filter(|it| it.is_known());
    let message = "a variable that work-items share cannot be marked `non_differentiable`";
    Err(Diagnostic::new(location.unwrap_or(f.location), message).with_help(USE_A_FUNCTION))
}

/// Detaches all that is read from the variables and fields that are marked as having no derivative.
pub fn detach_reads(f: &mut Function) -> Result<(), Diagnostic> {
    let marks = Vec::from_iter(f.walk(f.body).into_iter().filter(|&inst| is_mark(f, inst)));
    // A marked field hides its reads from the mark of what holds it, so the last goes first.
    for mark in marks.into_iter().rev() {
        let marked = f[mark].results.first().copied().unwrap_or_else(|| base(f, f[mark].args[0]));
        if !is_read_directly(f, marked) {
            let message = "a `non_differentiable` variable must hold numbers, and be read directly";
            return Err(Diagnostic::new(f[mark].location, message).with_help(USE_A_FUNCTION));
        }
        let is_read = |inst: &Inst| matches!(f[*inst].op, Op::Load(_));
        let mut reads = f.walk(f.body);
        reads.retain(|inst| is_read(inst) && base(f, f[*inst].args[0]) == marked);
        f.rewrite(|b, inst| {
            let (op, args) = (b.f[inst].op.clone(), b.f[inst].args.clone());
            if !reads.contains(&inst) {
                return (inst == mark).then_some(args);
            }
            let ty = b.ty(b.f[inst].results[0]);
            let value = b.value(op, &args, ty);
            Some(vec![b.value(Op::Detach, &[value], ty)])
        });
    }
    Ok(())
}

fn is_mark(f: &Function, inst: Inst) -> bool {
    matches!(&f[inst].op, Op::Call(name) if [MARKED_VARIABLE, MARKED_FIELD].contains(&&**name))
}

/// Whether only loads of numbers can see what is at this address.
fn is_read_directly(f: &Function, marked: Value) -> bool {
    let leaves = f.root_layout(marked).map(Layout::leaves).unwrap_or_default();
    let escapes = |inst: Inst| {
        let address_operands = match f[inst].op {
            Op::Load(_) => usize::from(!f.ty(f[inst].results[0]).is_pointer()),
            Op::Store(_) | Op::Forget | Op::Offset { .. } | Op::CastSpace => 1,
            Op::CopyBytes(_) | Op::FillBytes(_) => 1,
            _ => usize::from(is_mark(f, inst)),
        };
        f.uses(inst).skip(address_operands).any(|used| base(f, used) == marked)
    };
    !leaves.iter().any(|leaf| leaf.ty.is_pointer()) && !f.walk(f.body).into_iter().any(escapes)
}

fn base(f: &Function, pointer: Value) -> Value {
    match f.definition(pointer) {
        Some((Op::Offset { .. } | Op::CastSpace, args)) => base(f, args[0]),
        _ => pointer,
    }
}
