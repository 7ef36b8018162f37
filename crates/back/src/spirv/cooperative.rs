//! Barriers, the driver's own sub-group operations, and what a work-item knows of the launch.

use kerngrad_ir::{self as ir, Collective, Combine, Fenced, GroupQuery, LaunchQuery, Type, Value};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, GroupOperation, MemorySemantics, Op, Scope, Word};

use super::assembler::ids;
use super::kernel::Writer;
use crate::SubGroups;

/// The instruction for a reduction or scan of a sub-group, if SPIR-V 1.0 has one.
pub fn group_instruction(combine: Combine, ty: Type) -> Option<Op> {
    Some(match (combine, ty.is_float()) {
        _ if ty.bytes() < 4 => return None,
        (Combine::Add, true) => Op::GroupFAdd,
        (Combine::Min, true) => Op::GroupFMin,
        (Combine::Max, true) => Op::GroupFMax,
        (Combine::Add, false) => Op::GroupIAdd,
        (Combine::Min, false) => Op::GroupSMin,
        (Combine::Max, false) => Op::GroupSMax,
        (Combine::UMin, _) => Op::GroupUMin,
        (Combine::UMax, _) => Op::GroupUMax,
        _ => return None,
    })
}

impl Writer<'_> {
    fn semantics(&mut self, mut semantics: MemorySemantics, fenced: Fenced) -> Word {
        semantics.set(MemorySemantics::WORKGROUP_MEMORY, fenced.local);
        semantics.set(MemorySemantics::CROSS_WORKGROUP_MEMORY, fenced.global);
        self.asm.int(semantics.bits())
    }

    pub fn barrier(&mut self, scope: ir::Scope, fenced: Fenced) {
        let is_narrow = scope == ir::Scope::SubGroup && self.sub_groups != SubGroups::Emulated;
        let scope = self.asm.int(if is_narrow { Scope::Subgroup } else { Scope::Workgroup } as u32);
        let semantics = self.semantics(MemorySemantics::SEQUENTIALLY_CONSISTENT, fenced);
        self.effect(Op::ControlBarrier, ids(&[scope, scope, semantics]));
    }

    pub fn fence(&mut self, fenced: Fenced) {
        let scope =
            self.asm.int(if fenced.global { Scope::Device } else { Scope::Workgroup } as u32);
        let semantics =
            self.semantics(MemorySemantics::ACQUIRE_RELEASE, Fenced { local: true, ..fenced });
        self.effect(Op::MemoryBarrier, ids(&[scope, semantics]));
    }

    /// Expansion leaves only collectives of a sub-group, and shuffles only of `i32`.
    pub fn collective(&mut self, kind: Collective, args: &[Value], ty: Type) -> Option<Word> {
        let (operation, combine) = match kind {
            Collective::Reduce(combine) => (GroupOperation::Reduce, combine),
            Collective::InclusiveScan(combine) => (GroupOperation::InclusiveScan, combine),
            Collective::ExclusiveScan(combine) => (GroupOperation::ExclusiveScan, combine),
            _ => return Some(self.shuffle(args, ty)),
        };
        let op = group_instruction(combine, ty)?;
        self.asm.require(Capability::Groups);
        let (scope, x, ty) =
            (self.asm.int(Scope::Subgroup as u32), self.value(args[0]), self.asm.ty(ty));
        Some(self.emit(op, ty, vec![Operand::IdScope(scope), operation.into(), Operand::IdRef(x)]))
    }

    fn shuffle(&mut self, args: &[Value], ty: Type) -> Word {
        if self.sub_groups == SubGroups::Intel {
            self.asm.enable("SPV_INTEL_subgroups");
            self.asm.require(Capability::SubgroupShuffleINTEL);
            return self.apply(Op::SubgroupShuffleINTEL, ty, args);
        }
        self.asm.require(Capability::GroupNonUniformShuffle);
        let operands = [vec![self.asm.int(Scope::Subgroup as u32)], self.values(args)].concat();
        self.compute(Op::GroupNonUniformShuffle, ty, &operands)
    }

    fn read_built_in(&mut self, built_in: BuiltIn, ty: Type) -> Word {
        let pointee = self.asm.ty(ty);
        let variable = self.asm.built_in(built_in, pointee);
        self.interface.insert(variable);
        self.compute(Op::Load, ty, &[variable])
    }

    pub fn launch_query(&mut self, query: LaunchQuery, dimension: u8) -> Word {
        let built_in = match query {
            LaunchQuery::GlobalId => BuiltIn::GlobalInvocationId,
            LaunchQuery::LocalId => BuiltIn::LocalInvocationId,
            LaunchQuery::GroupId => BuiltIn::WorkgroupId,
            LaunchQuery::GlobalSize => BuiltIn::GlobalSize,
            LaunchQuery::LocalSize | LaunchQuery::EnqueuedLocalSize => BuiltIn::WorkgroupSize,
            LaunchQuery::NumGroups => BuiltIn::NumWorkgroups,
            LaunchQuery::GlobalOffset => BuiltIn::GlobalOffset,
        };
        let all = self.read_built_in(built_in, Type::I64.with_lanes(3));
        self.extract(all, dimension, Type::I64)
    }

    pub fn group_query(&mut self, query: GroupQuery) -> Word {
        let built_in = match query {
            GroupQuery::WorkDim => BuiltIn::WorkDim,
            GroupQuery::SubGroupId => BuiltIn::SubgroupId,
            GroupQuery::SubGroupLocalId => BuiltIn::SubgroupLocalInvocationId,
            GroupQuery::SubGroupSize => BuiltIn::SubgroupSize,
            GroupQuery::MaxSubGroupSize => BuiltIn::SubgroupMaxSize,
            GroupQuery::NumSubGroups => BuiltIn::NumSubgroups,
            GroupQuery::FlatMemory => unreachable!("fitting has made it a constant"),
        };
        self.read_built_in(built_in, Type::I32)
    }
}
