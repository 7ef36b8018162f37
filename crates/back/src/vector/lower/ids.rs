//! The ids of a work-item, from its gang (`SubGroupId`) and its lane (`SubGroupLocalId`).

use kerngrad_ir::*;

use super::at_start;
use crate::vector::gangs::Gangs;

struct Ids {
    size: [Value; 3],
    local: [Value; 3],
    global: [Value; 3],
    /// The work-items in this gang, and in the first.
    members: Value,
    most_members: Value,
}

pub fn expand(f: &mut Function, gangs: Gangs) {
    let asked = rustc_hash::FxHashSet::from_iter(f.walk(f.body));
    let ids = at_start(f, |b| Ids::new(b, gangs));
    f.rewrite(|b, inst| {
        let value = match b.f[inst].op {
            _ if !asked.contains(&inst) => return None,
            Op::Launch(LaunchQuery::GlobalOffset, _) => b.zero(Type::I64),
            Op::Launch(LaunchQuery::LocalSize | LaunchQuery::EnqueuedLocalSize, axis) => {
                ids.size[usize::from(axis)]
            }
            Op::Launch(LaunchQuery::LocalId, axis) => ids.local[usize::from(axis)],
            Op::Launch(LaunchQuery::GlobalId, axis) => ids.global[usize::from(axis)],
            Op::Launch(LaunchQuery::GlobalSize, axis) => {
                let groups = b.launch(LaunchQuery::NumGroups, axis);
                b.mul(groups, ids.size[usize::from(axis)])
            }
            Op::Group(GroupQuery::SubGroupSize) => ids.members,
            Op::Group(GroupQuery::MaxSubGroupSize) => ids.most_members,
            _ => return None,
        };
        Some(vec![value])
    });
}

impl Ids {
    fn new(b: &mut Builder, gangs: Gangs) -> Self {
        let size = [0, 1, 2].map(|axis| match gangs.group_size {
            Some(size) => b.int(Type::I64, size[usize::from(axis)].into()),
            None => b.launch(LaunchQuery::LocalSize, axis),
        });
        let [x, y, z] = size.map(|extent| match b.f.as_int(extent) {
            Some(extent) => b.int(Type::I32, extent),
            None => b.convert(extent, Scalar::I32),
        });
        let (gang, lane) = (b.group(GroupQuery::SubGroupId), b.group(GroupQuery::SubGroupLocalId));
        let lanes = b.int(Type::I32, gangs.lanes.into());
        let (span, first, local) = if gangs.by_rows {
            let per_row = match b.f.as_int(x) {
                Some(x) => b.int(Type::I32, (x as u32).div_ceil(gangs.lanes).into()),
                None => {
                    let spare = b.int(Type::I32, (gangs.lanes - 1).into());
                    let padded = b.add(x, spare);
                    b.int_op(IntOp::UDiv, &[padded, lanes])
                }
            };
            let [column, y, z] = digits(b, gang, [per_row, y, z]);
            let first = b.mul(column, lanes);
            let [start, lane, y, z] = [first, lane, y, z].map(|id| widen(b, id));
            (x, first, [b.add(start, lane), y, z])
        } else {
            let (area, first) = (b.mul(x, y), b.mul(gang, lanes));
            let id = b.add(first, lane);
            (b.mul(area, z), first, digits(b, id, [x, y, z]).map(|id| widen(b, id)))
        };
        let global = [0, 1, 2].map(|axis| {
            let group = b.launch(LaunchQuery::GroupId, axis as u8);
            let start = b.mul(group, size[axis]);
            b.add(start, local[axis])
        });
        let left = b.sub(span, first);
        let [members, most_members] = [left, span].map(|count| match gangs.are_full() {
            true => lanes,
            false => b.int_op(IntOp::SMin, &[count, lanes]),
        });
        Self { size, local, global, members, most_members }
    }
}

fn widen(b: &mut Builder, id: Value) -> Value {
    match b.f.as_int(id) {
        Some(id) => b.int(Type::I64, id),
        None => b.convert_with(Conversion::UNSIGNED, id, Scalar::I64),
    }
}

/// The position of `number` in a block of these extents, the first fastest.
fn digits(b: &mut Builder, mut number: Value, extents: [Value; 3]) -> [Value; 3] {
    let [zero, one] = [0, 1].map(|number| b.int(Type::I32, number));
    [0, 1, 2].map(|axis| match extents[axis] {
        extent if extent == one => zero,
        _ if extents[axis + 1..].iter().all(|&extent| extent == one) => number,
        extent => {
            let digit = b.int_op(IntOp::URem, &[number, extent]);
            number = b.int_op(IntOp::UDiv, &[number, extent]);
            digit
        }
    })
}
