//! Turns integer stores and atomics on the bytes of floats into float ones.

use kerngrad_ir::{
    Access, AtomicOp, Builder, Function, Inst, InstData, Op, Ordering, Scalar, Type, Value,
};

use super::words::slice;
use crate::memory::accessed_type;
use crate::prepare::affine::distance;
use crate::prepare::contents::Contents;
use crate::prepare::links::atomic_only_reads;

pub fn retype(f: &mut Function, contents: &Contents) -> bool {
    f.rewrite(|b, inst| {
        let is_candidate = b.f[inst].op.effects().writes && accessed_type(b.f, inst)?.is_int();
        let floats: Vec<_> = is_candidate.then(|| contents.under(b.f, inst))?.into_iter().collect();
        match b.f[inst].op {
            _ if floats.is_empty() => None,
            Op::Store(access) => store(b, inst, access, &floats).map(|()| Vec::new()),
            Op::Atomic(kind, ordering) => atomic(b, inst, kind, ordering, &floats),
            _ => None,
        }
    })
}

fn store(b: &mut Builder, inst: Inst, access: Access, floats: &[(i64, Scalar)]) -> Option<()> {
    let (pointer, value) = (b.f[inst].args[0], b.f[inst].args[1]);
    let Some(pieces) = pieces(floats, b.ty(value).bytes()) else {
        return join_halves(b, inst, access, floats);
    };
    let (_, first) = pieces[0];
    let lanes = pieces.len();
    if matches!(lanes, 1..=4 | 8 | 16) && pieces.iter().all(|&(_, scalar)| scalar == first) {
        let whole = b.bitcast(value, Type::Number(first, lanes as u8));
        b.effect(Op::Store(access), &[pointer, whole]);
        return Some(());
    }
    for (offset, scalar) in pieces {
        let (place, piece) =
            (b.offset_bytes(pointer, offset as i64), slice(b, value, offset, scalar));
        let align = 1 << (access.align | offset).trailing_zeros();
        b.effect(Op::Store(Access { align, ..access }), &[place, piece]);
    }
    Some(())
}

/// Cuts `bytes` into the given floats and integers between them, if the floats lie wholly inside.
fn pieces(floats: &[(i64, Scalar)], bytes: u64) -> Option<Vec<(u64, Scalar)>> {
    let mut pieces = Vec::new();
    let mut floats = floats.iter().peekable();
    let mut at = 0;
    while at < bytes {
        let room = floats.peek().map_or(bytes as i64, |&&(offset, _)| offset) - at as i64;
        let scalar = match floats.next_if(|_| room == 0) {
            Some(&(_, float)) => float,
            None => [Scalar::I32, Scalar::I16, Scalar::I8]
                .into_iter()
                .find(|int| int.bytes() as i64 <= room && at % int.bytes() == 0)?,
        };
        pieces.push((at, scalar));
        at += scalar.bytes();
    }
    let aligned = pieces.iter().all(|(at, scalar)| at % scalar.bytes() == 0);
    (aligned && at == bytes && floats.next().is_none()).then_some(pieces)
}

/// Merges a store of one word of a `double` with the store of its other word just before it.
fn join_halves(
    b: &mut Builder,
    inst: Inst,
    access: Access,
    floats: &[(i64, Scalar)],
) -> Option<()> {
    let &[(start @ (0 | -4), Scalar::F64)] = floats else { return None };
    let f = &*b.f;
    let root = f.root(f[inst].args[0]);
    let interferes = |&other: &Inst| match &f[other].op {
        Op::Load(_) => f.roots_may_alias(root, f.root(f[other].args[0])),
        op => !op.is_pure(),
    };
    let position = f[b.region].insts.iter().rposition(interferes)?;
    let before = f[b.region].insts[position];
    let [low, high] = if start == 0 { [inst, before] } else { [before, inst] };
    let is_word =
        |store: Inst| matches!(f[store].op, Op::Store(_)) && f.ty(f[store].args[1]) == Type::I32;
    if !(is_word(low) && is_word(high) && distance(f, f[low].args[0], f[high].args[0]) == Some(4)) {
        return None;
    }
    let (place, words) = (f[low].args[0], [f[low].args[1], f[high].args[1]]);
    b.f[b.region].insts.remove(position);
    let pair = b.construct(&words);
    let double = b.bitcast(pair, Type::F64);
    b.effect(Op::Store(Access { align: access.align.min(4), ..access }), &[place, double]);
    Some(())
}

fn atomic(
    b: &mut Builder,
    inst: Inst,
    kind: AtomicOp,
    ordering: Ordering,
    floats: &[(i64, Scalar)],
) -> Option<Vec<Value>> {
    let InstData { args, results, .. } = b.f[inst].clone();
    let int = accessed_type(b.f, inst)?;
    let &[(0, scalar)] = floats else { return None };
    let float = Type::from(scalar);
    let (kind, operands) = match kind {
        _ if float.bytes() != int.bytes() => return None,
        _ if atomic_only_reads(b.f, inst) => (AtomicOp::Load, vec![args[0]]),
        AtomicOp::Store | AtomicOp::Exchange => (kind, vec![args[0], b.bitcast(args[1], float)]),
        _ => return None,
    };
    let retyped = b.inst(Op::Atomic(kind, ordering), &operands, &vec![float; results.len()], &[]);
    Some(b.f[retyped].results.clone().into_iter().map(|old| b.bitcast(old, int)).collect())
}
