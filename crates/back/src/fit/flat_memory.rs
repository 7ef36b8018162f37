//! Whether memory is flat is a constant of the target.

use kerngrad_ir::{Function, GroupQuery, Op, Type};

use crate::Target;

pub fn fold(f: &mut Function, target: &Target) {
    let asked = f.rewrite(|b, inst| {
        let asks = b.f[inst].op == Op::Group(GroupQuery::FlatMemory);
        asks.then(|| vec![b.int(Type::I32, target.has_flat_memory.into())])
    });
    if asked {
        kerngrad_opt::fold_constants(f);
    }
}
