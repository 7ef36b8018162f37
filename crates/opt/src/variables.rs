//! Program-scope variables in global memory.

use kerngrad_ir::{Def, Function, Module, Op, Param, ParamKind, StandIn, Value, ValueMap};

use crate::inline::inline_calls;
use crate::query::GLOBAL;

/// Gives a flattened kernel a further buffer parameter in place of each program-scope variable that
/// it uses, in order of name.
pub fn hoist_variables(f: &mut Function) {
    let mut globals = global_variables(f);
    globals.sort_by_key(|&global| f[global].name.clone());
    // An earlier launch may have left the address of a variable where this one finds it.
    let restrict = f.walk(f.body).into_iter().all(|inst| {
        !f[inst].op.accesses_memory() || f.root_layout(f.root(f[inst].args[0])).is_some()
    });
    let mut params = ValueMap::default();
    for global in globals {
        let Def::Variable(variable) = f[global].def.clone() else { continue };
        let (position, name) =
            (f.params.len(), f[global].name.as_deref().unwrap_or("variable").to_owned());
        let element = variable.layout.element().clone();
        let kind = ParamKind::Buffer { element, is_const: false, restrict };
        params.insert(global, f.add_param(Param { name: unused_name(f, &name), kind }, GLOBAL));
        f.stand_ins.push(StandIn { position, name, variable, is_hidden: true });
    }
    f.replace_uses(f.body, |value| params.get(value));
}

/// `name`, with a number if a parameter has it.
pub(crate) fn unused_name(f: &Function, name: &str) -> String {
    let mut names = [name.into()].into_iter().chain((2..).map(|count| format!("{name}_{count}")));
    names.find(|name| f.params.iter().all(|param| param.name != *name)).unwrap_or_default()
}

fn global_variables(f: &Function) -> Vec<Value> {
    Vec::from_iter(f.variables().into_iter().filter(|&variable| f.ty(variable) == GLOBAL))
}

/// The program-scope variables that `f` and all the kernels of `module` only ever load from.
pub(crate) fn never_written(module: &Module, f: &Function) -> Vec<Value> {
    let symbol = |f: &Function, value| f.as_variable(value).and_then(|it| it.symbol.clone());
    let mut globals = global_variables(f);
    globals.retain(|&global| is_only_loaded(f, global));
    for kernel in module.kernels().filter(|kernel| kernel.name != f.name) {
        if globals.is_empty() {
            break;
        }
        let mut other = kernel.clone();
        let twin = |other: &Function, global| {
            global_variables(other).into_iter().find(|&it| symbol(other, it) == symbol(f, global))
        };
        // A kernel that cannot be inlined cannot be launched.
        if inline_calls(module, &mut other).is_ok()
            && globals.iter().any(|&global| twin(&other, global).is_some())
        {
            crate::simplify(&mut other);
            globals.retain(|&it| twin(&other, it).is_none_or(|twin| is_only_loaded(&other, twin)));
        }
    }
    globals
}

fn is_only_loaded(f: &Function, variable: Value) -> bool {
    f.walk(f.body).into_iter().all(|inst| {
        matches!(f[inst].op, Op::Load(_) | Op::Offset { .. })
            || f.uses(inst).all(|value| f.root(value) != variable)
    })
}
