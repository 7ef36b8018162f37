//! The size of a sub-group is a constant where a kernel's groups are whole multiples of 32.

use kerngrad_ir::{Function, GroupQuery, Op, Type};

use crate::memory::group_size;
use crate::{SubGroups, Target};

const WIDTH: u64 = 32;

pub fn fold(f: &mut Function, target: &Target) {
    let has_fixed_width = matches!(target.sub_groups, SubGroups::Warps | SubGroups::Emulated);
    if !has_fixed_width || !group_size(f).is_some_and(|size| size.is_multiple_of(WIDTH)) {
        return;
    }
    f.rewrite(|b, inst| {
        let is_size = matches!(
            b.f[inst].op,
            Op::Group(GroupQuery::SubGroupSize | GroupQuery::MaxSubGroupSize)
        );
        is_size.then(|| vec![b.int(Type::I32, WIDTH as i64)])
    });
}
