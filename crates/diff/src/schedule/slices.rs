//! A launch cut into slices of whole work-groups, so that one tape serves each slice in turn.
//!
//! A slice is launched as one row of groups. The kernel still sees the ids and sizes of the whole.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Fact, Grid, Operator, Step};

use super::geometry::{Groups, make_virtual};
use super::{groups, on_grid};
use crate::edit::insert;
use crate::interface::Interface;

/// The plan's names for the number of groups in a slice, and for a slice's first group.
pub(super) const SLICE_GROUPS: &str = "slice_groups";
pub(super) const FIRST_GROUP: &str = "first_group";

pub(crate) struct Slices {
    /// The parameter that has the linear id of the slice's first group.
    pub(super) first_group: Value,
}

impl Slices {
    pub(super) fn repeat(&self, launch: Step) -> Step {
        let stride = Expr::variable(SLICE_GROUPS);
        let count = stride.clone().apply(Operator::Min, groups() - Expr::variable(FIRST_GROUP));
        let local = [0, 1, 2].map(|dimension| Expr::from(Fact::LocalSize(dimension)));
        let mut global = local.clone();
        global[0] = count * Fact::LocalSize(0);
        let body = vec![on_grid(launch, Grid { global, local })];
        Step::For { name: FIRST_GROUP.into(), end: groups(), stride, body }
    }

    pub(super) fn make_geometry_virtual(&self, f: &mut Function, interface: &mut Interface) {
        let (counts, queries) = (Groups::of_caller().add_counts(f, interface), f.walk(f.body));
        let ids = insert(f, f.body, 0, f.location, |b| {
            let physical = b.launch(LaunchQuery::GroupId, 0);
            let linear = b.add(self.first_group, physical);
            group_ids(b, linear, counts)
        });
        make_virtual(f, &queries, ids, counts);
    }
}

/// The three ids of a group. The division is in 32 bits, which GPUs do many times faster.
fn group_ids(b: &mut Builder, linear: Value, counts: [Value; 3]) -> [Value; 3] {
    let [linear, columns, rows] = [linear, counts[0], counts[1]].map(|x| b.convert(x, Scalar::I32));
    let x = b.int_op(IntOp::URem, &[linear, columns]);
    let row = b.int_op(IntOp::UDiv, &[linear, columns]);
    let y = b.int_op(IntOp::URem, &[row, rows]);
    let z = b.int_op(IntOp::UDiv, &[row, rows]);
    [x, y, z].map(|id| b.convert_with(Conversion::UNSIGNED, id, Scalar::I64))
}
