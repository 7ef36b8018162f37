//! How the work-items of a group are dealt out to gangs. A sub-group is a gang.

use kerngrad_ir::{Function, GroupQuery, Op, Scope};

/// One register of AVX-512, two of AVX2 or four of NEON. Several hide each other's latency, and one
/// width for all gives sub-groups the same size on every processor.
const LANES: u32 = 16;
const WARP: u32 = 32;

#[derive(Clone, Copy)]
pub struct Gangs {
    pub lanes: u32,
    /// Whether each row of the group starts a new gang, whose ids then differ only along the row.
    /// Otherwise gangs take consecutive linear ids.
    pub by_rows: bool,
    pub group_size: Option<[u32; 3]>,
}

impl Gangs {
    pub fn of(f: &Function, lanes: u32) -> Self {
        let group_size = f.required_group_size;
        let by_rows = match group_size {
            Some([x, y, z]) if x.is_multiple_of(lanes) || (y, z) == (1, 1) => true,
            Some([x, ..]) if x < lanes / 2 => false,
            _ => !sees_sub_groups(f),
        };
        Self { lanes, by_rows, group_size }
    }

    /// Whether every lane of every gang is a work-item.
    pub fn are_full(self) -> bool {
        self.count_if_full().is_some()
    }

    pub fn count_if_full(self) -> Option<u32> {
        let [x, y, z] = self.group_size?;
        let items = x.wrapping_mul(y).wrapping_mul(z);
        (if self.by_rows { x } else { items })
            .is_multiple_of(self.lanes)
            .then(|| items / self.lanes)
    }
}

/// The lanes of the vectors in a file with these kernels.
pub fn width(kernels: &[Function]) -> u32 {
    if kernels.iter().any(|f| f.warps && sees_sub_groups(f)) { WARP } else { LANES }
}

fn sees_sub_groups(f: &Function) -> bool {
    use GroupQuery::*;
    f.walk(f.body).into_iter().any(|inst| match f[inst].op {
        Op::Collective(scope, _) | Op::Barrier(scope, _) => scope == Scope::SubGroup,
        Op::Group(SubGroupId | SubGroupLocalId | NumSubGroups) => true,
        Op::Group(SubGroupSize | MaxSubGroupSize) => true,
        _ => false,
    })
}
