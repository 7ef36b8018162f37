//! Gives each access to a small private table of pointers a fixed place, by selecting among all
//! its entries. The table can then leave memory, and its pointers be rooted.

use kerngrad_ir::{Builder, Function, Inst, Layout, Leaf, Op, Predicate, Type, Value};

use crate::query::{distance_from_root, is_private_variable};

const MAX_TABLE_BYTES: u64 = 512;

pub(crate) fn expand_tables(f: &mut Function) -> bool {
    f.rewrite(|b, inst| match (&b.f[inst].op, &b.f[inst].args[..]) {
        (Op::Load(access), &[pointer]) if !access.volatile => load(b, inst, pointer),
        (Op::Store(access), &[pointer, value]) if !access.volatile => {
            for (entry, is_meant) in entries(b, pointer, b.ty(value))? {
                let old = b.load(entry, b.ty(value));
                let new = b.select(is_meant, value, old);
                b.store(entry, new);
            }
            Some(Vec::new())
        }
        _ => None,
    })
}

fn load(b: &mut Builder, inst: Inst, pointer: Value) -> Option<Vec<Value>> {
    let ty = b.ty(b.f[inst].results[0]);
    let entries = entries(b, pointer, ty)?;
    let none = b.f.undefined(ty);
    let chosen = entries.into_iter().rfold(none, |otherwise, (entry, is_meant)| {
        let value = b.load(entry, ty);
        b.select(is_meant, value, otherwise)
    });
    Some(vec![chosen])
}

/// The address of each entry of type `ty`, and whether `pointer` is that address.
fn entries(b: &mut Builder, pointer: Value, ty: Type) -> Option<Vec<(Value, Value)>> {
    let address = ty.is_pointer().then(|| b.f.address(pointer))?;
    let layout = &b.f.as_variable(address.root)?.layout;
    if address.terms.is_empty()
        || !is_private_variable(b.f, address.root)
        || layout.size() > MAX_TABLE_BYTES
    {
        return None;
    }
    let leaves: Vec<_> = layout.leaves().into_iter().filter(|leaf| leaf.ty == ty).collect();
    if leaves.is_empty() || has_union(layout) {
        return None;
    }
    let distance = distance_from_root(b, pointer, 1);
    let entry = |leaf: Leaf| {
        let offset = b.int(Type::I64, leaf.offset as i64);
        (b.offset(address.root, offset, 1), b.compare(Predicate::Eq, distance, offset))
    };
    Some(leaves.into_iter().map(entry).collect())
}

/// A union may hold pointers that its layout does not list.
pub(super) fn has_union(layout: &Layout) -> bool {
    match layout {
        Layout::Array(element, _) => has_union(element),
        Layout::Struct(layout) => {
            layout.is_union || layout.fields.iter().any(|field| has_union(&field.layout))
        }
        _ => false,
    }
}
