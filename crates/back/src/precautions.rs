//! Which kernels could meet two faults in how Intel's CPU runtime (2026.2) keeps values across a barrier.
//!
//! It takes the result of a floating-point negation to be the same in all work-items, and fusing
//! `a * b - c` makes such a negation too. And it assumes that a pointer which it has saved and
//! restored cannot point into a local array whose address the source never stores.

use kerngrad_ir::{Function, Inst, Op};

use crate::{Dialect, SubGroups, Target};

#[derive(Clone, Copy)]
pub struct Precautions {
    /// Negate by `copysign`, and fuse nothing.
    pub negation: bool,
    /// Store the address of each local array.
    pub local_arrays: bool,
}

impl Precautions {
    pub fn of(f: &Function, target: &Target) -> Self {
        let insts = f.walk(f.body);
        let is_at_risk = target.sub_groups != SubGroups::Warps
            && insts.iter().any(|&inst| f[inst].op.effects().convergent);
        let negates = |&inst: &Inst| {
            matches!(f[inst].op, Op::Neg | Op::Sub) && f.ty(f[inst].args[0]).is_float()
        };
        Self {
            negation: is_at_risk && insts.iter().any(negates),
            local_arrays: is_at_risk && target.dialect == Dialect::OpenCl,
        }
    }
}
