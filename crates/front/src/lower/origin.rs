//! What the source says of functions and variables beyond their code: names and annotations.

use kerngrad_ir::{Diagnostic, Function, Inst, Layout, Mark, Op, Origin, Value};

use super::body::Body;
use super::markers::without_casts;
use super::{Lowered, Unit};
use crate::llvm::{self, Call, unescape};

/// Stands for a variable's annotation until the function is structured.
const MARKED_VARIABLE: &str = "llvm.var.annotation";

pub fn of(unit: &Unit, source: &llvm::Function) -> Origin {
    let is_plain = !source.is_kernel;
    Origin {
        name: qualified_name(unit, source)
            .filter(|name| is_plain && *name != unescape(source.name)),
        returns_in_param: source.params.iter().any(|param| param.attributes.returned.is_some()),
        supplied: unit.supplied.reached_from(source.name).len(),
        mark: mark(unit.module, source.name),
        fault: None,
    }
}

/// What stays of a function that cannot be translated, in case it is a rule or is asked for.
pub fn unread(unit: &Unit, source: &llvm::Function, refusal: Diagnostic) -> Function {
    let mut f = Function::new(unescape(source.name), false);
    f.location = refusal.location;
    f.origin = Origin { name: of(unit, source).name, fault: Some(refusal.message), ..f.origin };
    f
}

fn qualified_name(unit: &Unit, source: &llvm::Function) -> Option<String> {
    let metadata = &unit.module.metadata;
    let function = metadata.node(source.attachment("dbg")?)?;
    let scopes = std::iter::successors(Some(function), |node| metadata.child(node, "scope"));
    let mut parts: Vec<String> =
        scopes.filter_map(|node| node.text("name").map(unescape)).collect();
    parts.reverse();
    Some(parts.join("::")).filter(|name| !name.is_empty())
}

fn mark(module: &llvm::Module, symbol: &str) -> Option<Mark> {
    let Some(llvm::Value::List(entries)) = initial(module, "llvm.global.annotations") else {
        return None;
    };
    entries.iter().find_map(|entry| {
        let llvm::Value::List(fields) = &entry.value else { return None };
        let [subject, text, ..] = fields.as_slice() else { return None };
        matches!(without_casts(&subject.value), llvm::Value::Global(name) if *name == symbol)
            .then(|| mark_named(module, &text.value))?
    })
}

fn initial<'m>(module: &'m llvm::Module, symbol: &str) -> Option<&'m llvm::Value<'m>> {
    module.globals.get(symbol)?.as_ref().ok()?.initial.as_ref()
}

fn mark_named(module: &llvm::Module, text: &llvm::Value) -> Option<Mark> {
    let llvm::Value::Global(symbol) = without_casts(text) else { return None };
    let llvm::Value::Bytes(bytes) = initial(module, symbol)? else { return None };
    Mark::from_name(std::str::from_utf8(bytes).ok()?.trim_end_matches('\0'))
}

impl<'a> Body<'a, '_> {
    /// Lowers the call if it annotates a variable. Annotations of other tools mean nothing here.
    pub fn annotation(&mut self, call: &Call<'a>) -> Option<Lowered<Vec<Value>>> {
        let [variable, text, ..] = call.arguments.as_slice() else { return None };
        call.callee.starts_with(MARKED_VARIABLE).then(|| {
            if mark_named(self.unit.module, &text.operand.value) == Some(Mark::NonDifferentiable) {
                let variable = self.value(&variable.operand)?;
                self.b.effect(Op::Call(MARKED_VARIABLE.into()), &[variable]);
            }
            Ok(Vec::new())
        })
    }
}

/// Detaches all that is read from the variables that are marked as having no derivative.
pub fn detach_marked_variables(f: &mut Function) -> Result<(), Diagnostic> {
    let is_mark =
        |f: &Function, inst: Inst| matches!(&f[inst].op, Op::Call(it) if &**it == MARKED_VARIABLE);
    for mark in f.walk(f.body).into_iter().filter(|&inst| is_mark(f, inst)).collect::<Vec<_>>() {
        let variable = base(f, f[mark].args[0]);
        let escapes = f.walk(f.body).into_iter().any(|inst| {
            let address_operands = match f[inst].op {
                Op::Load(_) | Op::Store(_) | Op::Forget | Op::Offset { .. } | Op::CastSpace => 1,
                Op::CopyBytes(_) | Op::FillBytes(_) => 1,
                _ => usize::from(is_mark(f, inst)),
            };
            f.uses(inst).skip(address_operands).any(|used| base(f, used) == variable)
        });
        let leaves = f.root_layout(variable).map(Layout::leaves).unwrap_or_default();
        if escapes || leaves.iter().any(|leaf| leaf.ty.is_pointer()) {
            let message = "a `non_differentiable` variable must hold numbers, and be read directly";
            return Err(Diagnostic::new(f[mark].location, message).with_help(
                "pass the values through a function that is marked `non_differentiable`",
            ));
        }
        f.rewrite(|b, inst| {
            let (op, args) = (b.f[inst].op.clone(), b.f[inst].args.clone());
            if !matches!(op, Op::Load(_)) || base(b.f, args[0]) != variable {
                return (inst == mark).then(Vec::new);
            }
            let ty = b.ty(b.f[inst].results[0]);
            let value = b.value(op, &args, ty);
            Some(vec![b.value(Op::Detach, &[value], ty)])
        });
    }
    Ok(())
}

fn base(f: &Function, pointer: Value) -> Value {
    match f.definition(pointer) {
        Some((Op::Offset { .. } | Op::CastSpace, args)) => base(f, args[0]),
        _ => pointer,
    }
}
