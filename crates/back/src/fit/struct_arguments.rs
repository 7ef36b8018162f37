//! A struct that a kernel takes by value is each work-item's own. PoCL 3.1, Intel's CPU runtime
//! (for SPIR-V) and the `cpu` device hold one for all of them.

use kerngrad_ir::{Access, Builder, Function, Op, ParamKind, Space, Type, Variable};

/// Gives each work-item a copy of the structs that it may write to.
pub fn copy_written(f: &mut Function) {
    let insts = f.walk(f.body).into_iter().map(|inst| &f[inst]);
    let writes = insts.filter(|inst| inst.op.accesses_memory() && inst.op.effects().writes);
    let written = Vec::from_iter(writes.map(|inst| f.root(inst.args[0])));
    for (param, value) in f.params.clone().into_iter().zip(f.param_values().to_vec()) {
        let ParamKind::Struct(layout) = param.kind else { continue };
        if !written.iter().any(|&root| f.roots_may_alias(root, value)) {
            continue;
        }
        let (body, access, bytes) = (f.body, Access::aligned(layout.align()), layout.size());
        let copy = f.add_variable(&param.name, Space::Private, Variable::new(layout));
        f.replace_uses(body, |used| if used == value { copy } else { used });
        let rest = std::mem::take(&mut f[body].insts);
        let mut b = Builder::new(f, body);
        let bytes = b.int(Type::I64, bytes as i64);
        b.effect(Op::CopyBytes(access), &[copy, value, bytes]);
        f[body].insts.extend(rest);
    }
}
