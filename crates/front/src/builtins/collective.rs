//! Sub-group and work-group functions, Khronos's and Intel's.

use kerngrad_ir::{
    Builder, Collective, Combine, Conversion, GroupQuery, IntOp, LaunchQuery, Predicate, Scalar,
    Scope, Type, Value,
};

use super::{Builtin, is_nonzero};

pub fn lower(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let (&x, operands) = call.args.split_first()?;
    if call.name == "ballot" {
        return Some(vec![ballot(b, x)]);
    }
    let name = call.name.strip_prefix("intel_").unwrap_or(call.name);
    let (scope, name) = Scope::ALL
        .iter()
        .find_map(|&scope| Some((scope, name.strip_prefix(scope.name())?.strip_prefix('_')?)))?;
    let value = match (name, operands) {
        (_, []) => combine(b, call, scope, name, x)?,
        ("broadcast", _) => {
            let member = member_at(b, operands)?;
            b.collective(scope, Collective::Broadcast, &[x, member])
        }
        _ if scope == Scope::SubGroup => shuffle(b, name, x, operands)?,
        _ => return None,
    };
    Some(vec![value])
}

/// A bit for each lane of a warp in which the condition holds.
pub fn ballot(b: &mut Builder, holds: Value) -> Value {
    let (lane, zero, one) = (b.member(Scope::SubGroup), b.zero(Type::I32), b.int(Type::I32, 1));
    let own = b.int_op(IntOp::Shl, &[one, lane]);
    let vote = b.select(holds, own, zero);
    b.collective(Scope::SubGroup, Collective::Reduce(Combine::Or), &[vote])
}

fn combine(b: &mut Builder, call: &Builtin, scope: Scope, name: &str, x: Value) -> Option<Value> {
    let name = match name {
        "all" => "reduce_logical_and",
        "any" => "reduce_logical_or",
        _ => name,
    };
    let (kind, operator) = name.rsplit_once('_')?;
    let operator = match Combine::from_name(operator)? {
        Combine::Min => call.by_sign(Combine::Min, Combine::UMin),
        Combine::Max => call.by_sign(Combine::Max, Combine::UMax),
        other => other,
    };
    let logical_kind = kind.strip_suffix("_logical");
    let collective = match logical_kind.unwrap_or(kind) {
        "reduce" => Collective::Reduce(operator),
        "scan_inclusive" => Collective::InclusiveScan(operator),
        "scan_exclusive" => Collective::ExclusiveScan(operator),
        _ => return None,
    };
    let operand = if logical_kind.is_some() { is_nonzero(b, x) } else { x };
    let combined = b.collective(scope, collective, &[operand]);
    Some(b.convert_with(Conversion::UNSIGNED, combined, b.ty(x).scalar()?))
}

/// The member with these local ids, of which there are one to three.
fn member_at(b: &mut Builder, ids: &[Value]) -> Option<Value> {
    let (&outermost, inner) = ids.split_last().filter(|_| ids.len() <= 3)?;
    let linear = inner.iter().enumerate().rfold(outermost, |outer, (dimension, &id)| {
        let size = b.launch(LaunchQuery::LocalSize, dimension as u8);
        let rows = b.mul(outer, size);
        b.add(rows, id)
    });
    Some(b.convert(linear, Scalar::I32))
}

fn shuffle(b: &mut Builder, name: &str, x: Value, operands: &[Value]) -> Option<Value> {
    let own = b.member(Scope::SubGroup);
    let member = match (name, operands) {
        ("shuffle", &[member]) => member,
        // Only a constant mask is known to be the same for all.
        ("shuffle_xor", &[mask]) if b.f.as_int(mask).is_some() => {
            return Some(b.collective(Scope::SubGroup, Collective::ShuffleXor, &[x, mask]));
        }
        ("shuffle_xor", &[mask]) => b.int_op(IntOp::Xor, &[own, mask]),
        ("shuffle_up", &[delta]) => b.int_op(IntOp::WrappingSub, &[own, delta]),
        ("shuffle_down", &[delta]) => b.int_op(IntOp::WrappingAdd, &[own, delta]),
        ("shuffle_up", &[current, delta]) => {
            let (size, index) = (b.group(GroupQuery::MaxSubGroupSize), b.sub(own, delta));
            let index = b.add(index, size);
            return Some(shuffle_pair(b, [x, current], index));
        }
        ("shuffle_down", &[next, delta]) => {
            let index = b.add(own, delta);
            return Some(shuffle_pair(b, [x, next], index));
        }
        ("rotate", &[delta]) => {
            let size = b.group(GroupQuery::MaxSubGroupSize);
            rotated(b, own, delta, size)
        }
        ("clustered_rotate", &[delta, size]) => rotated(b, own, delta, size),
        _ => return None,
    };
    Some(b.collective(Scope::SubGroup, Collective::Shuffle, &[x, member]))
}

/// Element `index` of two sub-groups' worth of values laid end to end.
fn shuffle_pair(b: &mut Builder, halves: [Value; 2], index: Value) -> Value {
    let size = b.group(GroupQuery::MaxSubGroupSize);
    let (in_first, beyond) = (b.compare(Predicate::Lt, index, size), b.sub(index, size));
    let member = b.select(in_first, index, beyond);
    let [first, second] =
        halves.map(|half| b.collective(Scope::SubGroup, Collective::Shuffle, &[half, member]));
    b.select(in_first, first, second)
}

/// The member `delta` places on from `own`, going round within its cluster of `size`.
fn rotated(b: &mut Builder, own: Value, delta: Value, size: Value) -> Value {
    let (place, turn) =
        (b.int_op(IntOp::URem, &[own, size]), b.int_op(IntOp::SRem, &[delta, size]));
    let (cluster, forward) = (b.sub(own, place), b.add(turn, size));
    let moved = b.add(place, forward);
    let wrapped = b.int_op(IntOp::URem, &[moved, size]);
    b.add(cluster, wrapped)
}
