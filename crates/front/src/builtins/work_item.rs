//! Facts about the launch, barriers and fences.

use kerngrad_ir::LaunchQuery::{self, *};
use kerngrad_ir::{Builder, Fenced, GroupQuery, Op, Ordering, Scope, Type, Value};

use super::Builtin;
use super::atomic::ordering;
use crate::lanes;

/// Work-groups are uniform, so the enqueued sizes are the actual ones.
pub fn query(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let name = call.name.strip_prefix("get_")?;
    let name = name.strip_prefix("enqueued_").unwrap_or(name);
    let value = match (name, &call.args[..]) {
        ("local_linear_id", []) => b.linear(LocalId, LocalSize),
        ("global_linear_id", []) => {
            let (id, origin) = (b.linear(GlobalId, GlobalSize), b.linear(GlobalOffset, GlobalSize));
            b.sub(id, origin)
        }
        (_, []) => b.group(GroupQuery::from_name(name)?),
        (_, &[dimension]) => in_dimension(b, LaunchQuery::from_name(name)?, dimension),
        _ => return None,
    };
    Some(vec![value])
}

fn in_dimension(b: &mut Builder, query: LaunchQuery, dimension: Value) -> Value {
    if let Some(dimension @ 0..3) = b.f.as_int(dimension) {
        return b.launch(query, dimension as u8);
    }
    let [x, y, z] = [0, 1, 2].map(|dimension| b.launch(query, dimension));
    let beyond = b.int(Type::I64, matches!(query, GlobalSize | LocalSize | NumGroups).into());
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
    const LOCAL: i64 = 1;
    const GLOBAL_OR_IMAGE: i64 = 2 | 4;
    let known = |flags| Fenced { local: flags & LOCAL != 0, global: flags & GLOBAL_OR_IMAGE != 0 };
    b.f.as_int(flags).map_or(Fenced::ALL, known)
}
