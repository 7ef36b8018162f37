//! Facts about the launch and about address spaces, barriers and fences.

use kerngrad_ir::LaunchQuery::{self, *};
use kerngrad_ir::{
    Builder, Fenced, GroupQuery, IntOp, Op, Ordering, Predicate, Scalar, Scope, Space, Type, Value,
};

use super::atomic::ordering;
use super::{Builtin, is_nonzero};
use crate::lanes;

const LOCAL_FENCE: i64 = 1;
const GLOBAL_FENCE: i64 = 2;
const IMAGE_FENCE: i64 = 4;

pub fn query(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let name = call.name.strip_prefix("get_")?;
    let value = match (name, &call.args[..]) {
        ("local_linear_id", []) => b.linear(LocalId, LocalSize),
        ("global_linear_id", []) => {
            let (id, origin) = (b.linear(GlobalId, GlobalSize), b.linear(GlobalOffset, GlobalSize));
            b.sub(id, origin)
        }
        ("enqueued_num_sub_groups", []) => enqueued_sub_groups(b),
        ("fence", &[pointer]) => fence_for(b, pointer),
        (_, []) => b.group(GroupQuery::from_name(name)?),
        (_, &[dimension]) => in_dimension(b, LaunchQuery::from_name(name)?, dimension),
        _ => return None,
    };
    Some(vec![value])
}

/// A group that is cut short works out how many a whole one has.
fn enqueued_sub_groups(b: &mut Builder) -> Value {
    let (whole, own) = (b.volume(EnqueuedLocalSize), b.volume(LocalSize));
    let is_whole = b.compare(Predicate::Eq, whole, own);
    let [count, width] =
        [GroupQuery::NumSubGroups, GroupQuery::MaxSubGroupSize].map(|it| b.group(it));
    let (whole, one) = (b.convert(whole, Scalar::I32), b.int(Type::I32, 1));
    let last_member = b.sub(whole, one);
    let last = b.int_op(IntOp::UDiv, &[last_member, width]);
    let needed = b.add(last, one);
    b.select(is_whole, count, needed)
}

/// `to_global`, `to_local` and `to_private`. Where memory is flat, any address is in every space.
pub fn to_space(b: &mut Builder, pointer: Value, ty: Type) -> Value {
    let (flat, address) =
        (b.group(GroupQuery::FlatMemory), b.value(Op::PointerToInt, &[pointer], Type::I64));
    let (same, checked) =
        (b.value(Op::IntToPointer, &[address], ty), b.value(Op::CastSpace, &[pointer], ty));
    let is_flat = is_nonzero(b, flat);
    b.select(is_flat, same, checked)
}

/// Private memory needs no fence, so any flag is valid for it.
fn fence_for(b: &mut Builder, pointer: Value) -> Value {
    let [local, global] = [LOCAL_FENCE, GLOBAL_FENCE].map(|flag| b.int(Type::I32, flag));
    match b.ty(pointer).space() {
        Some(Space::Generic) => {
            let as_local = b.value(Op::CastSpace, &[pointer], Type::Pointer(Space::Local));
            let is_local = is_nonzero(b, as_local);
            b.select(is_local, local, global)
        }
        Some(Space::Local) => local,
        _ => global,
    }
}

fn in_dimension(b: &mut Builder, query: LaunchQuery, dimension: Value) -> Value {
    if let Some(dimension @ 0..3) = b.f.as_int(dimension) {
        return b.launch(query, dimension as u8);
    }
    let [x, y, z] = [0, 1, 2].map(|dimension| b.launch(query, dimension));
    let is_size = matches!(query, GlobalSize | LocalSize | EnqueuedLocalSize | NumGroups);
    let beyond = b.int(Type::I64, is_size.into());
    lanes::pick(b, &[x, y, z, beyond], dimension)
}

pub fn synchronise(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    if let ("rendezvous", &[mask]) = (call.name, &call.args[..]) {
        b.effect(Op::Rendezvous, &[mask]);
        return Some(Vec::new());
    }
    let fenced = fenced(b, *call.args.first()?);
    let op = match call.name {
        "barrier" | "work_group_barrier" => Op::Barrier(Scope::WorkGroup, fenced),
        "sub_group_barrier" => Op::Barrier(Scope::SubGroup, fenced),
        "mem_fence" => Op::Fence(fenced, Ordering::AcquireRelease),
        "read_mem_fence" => Op::Fence(fenced, Ordering::Acquire),
        "write_mem_fence" => Op::Fence(fenced, Ordering::Release),
        "atomic_work_item_fence" => Op::Fence(fenced, ordering(b, *call.args.get(1)?)),
        _ => return None,
    };
    b.effect(op, &[]);
    Some(Vec::new())
}

/// Flags that are chosen at run time fence everything.
fn fenced(b: &Builder, flags: Value) -> Fenced {
    let known = |flags| Fenced {
        local: flags & LOCAL_FENCE != 0,
        global: flags & (GLOBAL_FENCE | IMAGE_FENCE) != 0,
    };
    b.f.as_int(flags).map_or(Fenced::ALL, known)
}
