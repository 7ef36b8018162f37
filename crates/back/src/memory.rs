//! How the generated source declares memory.

use kerngrad_ir::{
    Access, Constant, Field, Function, Layout, Op, Scalar, Space, StructLayout, Type, Value,
};

pub const BYTE: Layout = Layout::Number { scalar: Scalar::I8, lanes: 1, unsigned: true };

/// What is left of `layout` without its array dimensions.
pub fn element(layout: &Layout) -> &Layout {
    match layout {
        Layout::Array(inner, _) => element(inner),
        _ => layout,
    }
}

/// The declared type of the numbers that `pointer` points among, if they are all of one type.
pub fn declared_number(f: &Function, pointer: Value) -> Option<Type> {
    match element(f.root_layout(f.root(pointer))?) {
        &Layout::Number { scalar, lanes, .. } => Some(Type::Number(scalar, lanes)),
        _ => None,
    }
}

/// Whether an access needs `vloadN` or `vstoreN`. C would also touch the padding of three lanes.
pub fn is_packed(ty: Type, access: Access) -> bool {
    ty.is_vector() && (ty.lanes() == 3 || access.align < ty.align())
}

/// The fields that the C struct has, with their names. Packed ones are left as plain bytes, since
/// the dialects do not agree on how to ask for packing.
pub fn members(layout: &StructLayout) -> impl Iterator<Item = (String, &Field)> {
    let is_member = |field: &Field| {
        let align = field.layout.align().max(1);
        field.layout.size() > 0 && align <= layout.align && field.offset.is_multiple_of(align)
    };
    let fields = layout.fields.iter().enumerate().filter(move |(_, field)| is_member(field));
    fields.map(|(index, field)| (format!("f{index}"), field))
}

/// The scalars that these little-endian bytes hold.
pub fn scalars(scalar: Scalar, bytes: &[u8]) -> impl Iterator<Item = Constant> {
    bytes.chunks(scalar.bytes() as usize).map(move |bytes| Constant {
        ty: scalar.into(),
        bits: bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    })
}

/// The number of work-items that a kernel requires in each group.
pub fn group_size(f: &Function) -> Option<u64> {
    Some(f.required_group_size?.into_iter().map(u64::from).fold(1, u64::saturating_mul))
}

/// Whether work-items may pass values to each other through `root`. It must then not be declared
/// `restrict`, or compilers conclude that it does not change across a barrier.
pub fn is_handed_over(f: &Function, root: Value) -> bool {
    let insts = || f.walk(f.body).into_iter().map(|inst| &f[inst]);
    let is_written = insts().any(|inst| {
        inst.op.accesses_memory() && inst.op.effects().writes && f.root(inst.args[0]) == root
    });
    let is_fenced = insts().any(|inst| match inst.op {
        Op::Barrier(_, fenced) | Op::Fence(fenced, _) => fenced.global,
        _ => false,
    });
    f.ty(root).space() == Some(Space::Local) || (is_written && is_fenced)
}
