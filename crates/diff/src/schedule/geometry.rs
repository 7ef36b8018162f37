//! Lets a kernel see the caller's ids and sizes, on whatever grid it is really launched.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Fact, Grid};

use super::{groups_along, product};
use crate::interface::Interface;

/// The work-groups of a launch, by dimension.
#[derive(Clone)]
pub(super) struct Groups {
    pub counts: [Expr; 3],
    pub size: [Expr; 3],
}

impl Groups {
    pub fn of_caller() -> Self {
        let size = [0, 1, 2].map(|dimension| Fact::LocalSize(dimension).into());
        Self { counts: [0, 1, 2].map(groups_along), size }
    }

    pub fn total(&self) -> Expr {
        product(|dimension| self.counts[usize::from(dimension)].clone())
    }

    pub fn members(&self) -> Expr {
        product(|dimension| self.size[usize::from(dimension)].clone())
    }

    pub fn grid(self) -> Grid {
        let global = [0, 1, 2].map(|d| self.counts[d].clone() * self.size[d].clone());
        Grid { global, local: self.size }
    }

    /// Adds parameters for the counts.
    pub fn add_counts(&self, f: &mut Function, interface: &mut Interface) -> [Value; 3] {
        let names = ["groups_x", "groups_y", "groups_z"];
        [0, 1, 2].map(|d| interface.add_long(f, names[d], self.counts[d].clone()))
    }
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
