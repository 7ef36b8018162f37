//! Room for doubles in memory that held narrower floats.
//!
//! Every offset into such a root is multiplied by one factor, so that any arithmetic on bytes, and
//! any `sizeof` folded into it, still reaches the same number. That is right only if each byte is
//! always accessed as the type that it is declared with, which [`obstacle`] checks.

use std::sync::Arc;

use kerngrad_ir::*;

use super::{has_narrow_lanes, is_narrow, wide_type};
use crate::declared::declares;
use crate::edit::name_or;
use crate::memory::accessed_type;

/// The factor that makes room for a double in the place of the layout's smallest float.
fn factor(layout: &Layout) -> u64 {
    let held = [Scalar::F16, Scalar::F32].into_iter().find(|&it| layout.any_scalar(&|s| s == it));
    held.map_or(1, |scalar| Scalar::F64.bytes() / scalar.bytes())
}

fn factor_at(f: &Function, pointer: Value) -> u64 {
    f.root_layout(f.root(pointer)).map_or(1, factor)
}

pub(super) fn obstacle(f: &Function, inst: Inst) -> Option<String> {
    let InstData { op, args, .. } = &f[inst];
    let name = |pointer| name_or(f, f.root(pointer), "memory");
    let accessed = accessed_type(f, inst);
    // Stretching keeps the order of the addresses in a root, and none becomes null.
    let is_null = |&pointer: &Value| f.as_constant(pointer).is_some();
    if matches!(op, Op::Compare(_))
        && (args.iter().any(is_null) || f.root(args[0]) == f.root(args[1]))
    {
        return None;
    }
    let is_followed = accessed.is_some() || matches!(op, Op::Offset { .. } | Op::Forget);
    let mut others = f.uses(inst).skip(is_followed.into());
    if let Some(lost) = others.find(|&value| f.ty(value).is_pointer() && factor_at(f, value) > 1) {
        return Some(format!("this uses the bytes or the address of `{}`", name(lost)));
    }
    let ty = accessed?;
    let address = f.address(args[0]);
    let is_safe = match f.root_layout(address.root) {
        Some(layout) if factor(layout) > 1 => declares(layout, &address, ty),
        _ => !has_narrow_lanes(ty),
    };
    (!is_safe).then(|| format!("`{}` is not declared to hold the {ty} here", name(args[0])))
}

/// Stretches every root that holds narrow floats, and all addresses in it.
pub(super) fn stretch(f: &mut Function) {
    f.rewrite(split_scattered_lanes);
    for inst in f.walk(f.body) {
        let Some(&pointer) = f[inst].args.first() else { continue };
        let (factor, accessed) = (factor_at(f, pointer), accessed_type(f, inst));
        match (&mut f[inst].op, accessed) {
            (Op::Offset { stride }, _) => *stride *= factor,
            (Op::Load(it) | Op::Store(it) | Op::Take(it) | Op::Accumulate(it, _), Some(ty)) => {
                it.align = (it.align * factor).min(wide_type(ty).align());
            }
            _ => {}
        }
    }
    for param in &mut f.params {
        if let ParamKind::Buffer { element: layout, .. } | ParamKind::Struct(layout) =
            &mut param.kind
        {
            *layout = stretched(layout, factor(layout));
        }
    }
    for root in f.variables() {
        let Some(Variable { layout, align, initial, symbol }) = f.as_variable(root) else {
            continue;
        };
        f[root].def = Def::Variable(Arc::new(Variable {
            layout: stretched(layout, factor(layout)),
            align: align * factor(layout),
            initial: initial.as_ref().map(|bytes| widen_bytes(layout, bytes)),
            symbol: symbol.clone(),
        }));
    }
}

/// Lanes that do not grow as much as their root are no longer neighbours.
fn split_scattered_lanes(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    let ty = accessed_type(b.f, inst).filter(|ty| ty.is_vector())?;
    let InstData { mut op, args, results, .. } = b.f[inst].clone();
    let lane = ty.element();
    if lane.bytes() * factor_at(b.f, args[0]) == wide_type(lane).bytes() {
        return None;
    }
    if let Op::Load(it) | Op::Store(it) | Op::Take(it) | Op::Accumulate(it, _) = &mut op {
        it.align = it.align.min(lane.align());
    }
    let mut read = Vec::new();
    for at in 0..ty.lanes() {
        let mut operands = vec![b.offset_bytes(args[0], i64::from(at) * lane.bytes() as i64)];
        operands.extend(args.get(1).map(|&value| b.extract(value, at)));
        let part = b.inst(op.clone(), &operands, &vec![lane; results.len()], &[]);
        read.extend(&b.f[part].results);
    }
    Some(results.iter().map(|_| b.construct(&read)).collect())
}

/// The layout with the same numbers in the same order, each `factor` times as far from the start.
fn stretched(layout: &Layout, factor: u64) -> Layout {
    let spaced = |name: String, fields| {
        let (size, align) = (layout.size() * factor, layout.align() * factor);
        Layout::Struct(Arc::new(StructLayout { name, size, align, fields, is_union: false }))
    };
    match layout {
        _ if factor == 1 => layout.clone(),
        &Layout::Number { scalar, lanes, .. } => {
            let wide = wide_type(Type::Number(scalar, lanes));
            let (lane, step) = (wide.element(), scalar.bytes() * factor);
            if lane.bytes() == step {
                return Layout::of(wide);
            }
            let field = |at| Field { offset: u64::from(at) * step, layout: Layout::of(lane) };
            spaced(format!("spaced_{scalar}_{lanes}_{factor}"), (0..lanes).map(field).collect())
        }
        Layout::Pointer(_) => layout.clone(),
        Layout::Array(element, count) => Layout::array(stretched(element, factor), *count),
        Layout::Struct(members) => {
            let field = |Field { offset, layout }: &Field| Field {
                offset: offset * factor,
                layout: stretched(layout, factor),
            };
            let name = format!("{}_wide{factor}", members.name);
            spaced(name, members.fields.iter().map(field).collect())
        }
    }
}

/// Whole elements of `layout`, as the widened kernel holds them.
pub fn widen_bytes(layout: &Layout, bytes: &[u8]) -> Vec<u8> {
    let (size, factor) = (layout.size() as usize, factor(layout) as usize);
    if factor == 1 || size == 0 {
        return bytes.into();
    }
    let (mut wide, leaves) = (vec![0; bytes.len() * factor], layout.leaves());
    for (from, to) in bytes.chunks_exact(size).zip(wide.chunks_exact_mut(size * factor)) {
        for &Leaf { offset, ty } in &leaves {
            let (offset, mut word) = (offset as usize, [0; 8]);
            word[..ty.bytes() as usize].copy_from_slice(&from[offset..][..ty.bytes() as usize]);
            let number = Constant { ty, bits: u64::from_le_bytes(word) };
            if let Some(real) = number.real().filter(|_| ty.scalar().is_some_and(is_narrow)) {
                word = real.to_le_bytes();
            }
            let length = wide_type(ty).bytes() as usize;
            to[offset * factor..][..length].copy_from_slice(&word[..length]);
        }
    }
    wide
}
