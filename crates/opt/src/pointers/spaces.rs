//! On a device with [flat memory](GroupQuery::FlatMemory), `to_local` and its kin give pointers whose
//! type names another space than their root's. Such a kernel's pointers are all made generic, so
//! that each is traced to its root as usual.

use kerngrad_ir::{
    Builder, Def, Field, Function, GroupQuery, Layout, Op, Space, StructLayout, Value, Variable,
};
use rustc_hash::FxHashMap;

use crate::query::GENERIC;

/// Afterwards only roots and the results of casts and calls have a named space.
pub(crate) fn erase_spaces(f: &mut Function) {
    let insts = f.walk(f.body);
    if !insts.iter().any(|&inst| f[inst].op == Op::Group(GroupQuery::FlatMemory)) {
        return;
    }
    let mut declared = FxHashMap::default();
    let any_space = Vec::from_iter(insts.iter().copied().filter(|&it| takes_any_space(&f[it].op)));
    for inst in any_space {
        let params = f[inst].regions.iter().flat_map(|&region| &f[region].params);
        for value in Vec::from_iter(params.chain(&f[inst].results).copied()) {
            if f.ty(value).space().is_some_and(is_named) {
                declared.insert(value, std::mem::replace(&mut f[value].ty, GENERIC));
            }
        }
    }
    let due = |b: &Builder, value: Value, is_free: bool| match b.ty(value).space() {
        Some(space) if is_free && is_named(space) => GENERIC,
        _ => declared.get(&value).copied().filter(|_| !is_free).unwrap_or(b.ty(value)),
    };
    let cast_all = |b: &mut Builder, values: Vec<Value>, is_free| {
        let cast = |value| match due(b, value, is_free) {
            ty if ty == b.ty(value) => value,
            ty => b.value(Op::CastSpace, &[value], ty),
        };
        Vec::from_iter(values.into_iter().map(cast))
    };
    f.rewrite(|b, inst| {
        let (op, args) = (b.f[inst].op.clone(), b.f[inst].args.clone());
        if op == Op::CastSpace {
            return (b.ty(args[0]) == b.ty(b.f[inst].results[0])).then_some(args);
        }
        b.f[inst].args = cast_all(b, args, takes_any_space(&op));
        for region in b.f[inst].regions.clone() {
            let yields = b.f[region].yields.clone();
            b.f[region].yields = cast_all(&mut b.at(region), yields, true);
        }
        None
    });
    let (body, returned) = (f.body, f[f.body].yields.clone());
    f[body].yields = cast_all(&mut Builder::new(f, body), returned, false);
    for value in f.variables() {
        if let Some(variable) = f.as_variable(value).filter(|it| it.initial.is_none()) {
            let layout = erased(&variable.layout);
            f[value].def = Def::Variable(Variable { layout, ..variable.clone() }.into());
        }
    }
}

fn is_named(space: Space) -> bool {
    !matches!(space, Space::Generic | Space::Constant)
}

fn takes_any_space(op: &Op) -> bool {
    use Op::*;
    matches!(op, Offset { .. } | Select | Compare(_) | PointerToInt | IntToPointer)
        || op.has_regions()
        || (op.accesses_memory() && *op != Forget)
}

fn erased(layout: &Layout) -> Layout {
    match layout {
        &Layout::Pointer(space) if is_named(space) => Layout::Pointer(Space::Generic),
        Layout::Array(element, count) => Layout::array(erased(element), *count),
        Layout::Struct(record) => {
            let erase = |field: &Field| Field { layout: erased(&field.layout), ..*field };
            let fields = record.fields.iter().map(erase).collect();
            Layout::Struct(StructLayout { fields, ..StructLayout::clone(record) }.into())
        }
        _ => layout.clone(),
    }
}
