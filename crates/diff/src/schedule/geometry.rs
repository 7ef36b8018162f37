//! Lets a kernel see the caller's ids and sizes, on whatever grid it is really launched.

use kerngrad_ir::*;

use super::groups_along;
use crate::interface::Interface;

/// Adds parameters for the number of groups in each dimension of the caller's launch.
pub(super) fn add_group_counts(f: &mut Function, interface: &mut Interface) -> [Value; 3] {
    [("groups_x", 0), ("groups_y", 1), ("groups_z", 2)]
        .map(|(name, dimension)| interface.add_long(f, name, groups_along(dimension)))
}

/// Makes `queries` answer as in the group `ids`, of a launch of `counts` groups.
pub(super) fn make_virtual(
    f: &mut Function,
    queries: &[Inst],
    ids: [Value; 3],
    counts: [Value; 3],
) {
    f.rewrite(|b, inst| {
        let Op::Launch(query, dimension) = b.f[inst].op else { return None };
        let (id, count) = (ids[usize::from(dimension)], counts[usize::from(dimension)]);
        let in_items = |b: &mut Builder, groups| {
            let size = b.launch(LaunchQuery::LocalSize, dimension);
            b.mul(groups, size)
        };
        Some(vec![match query {
            _ if !queries.contains(&inst) => return None,
            LaunchQuery::GroupId => id,
            LaunchQuery::NumGroups => count,
            LaunchQuery::GlobalSize => in_items(b, count),
            LaunchQuery::GlobalId => {
                let (first, own) = (in_items(b, id), b.launch(LaunchQuery::LocalId, dimension));
                b.add(first, own)
            }
            _ => return None,
        }])
    });
}
