//! Barriers, atomics and what a group does together.

use kerngrad_ir as ir;
use rspirv::spirv::{GroupOperation, MemorySemantics, Op, Scope};

use super::binary::Instruction;
use super::body::Body;
use super::builtins::{call, mangled};
use super::constants::Operand;
use super::transcript::list;
use super::types::Type;
use super::{Id, Read, unsupported};

/// From the strongest: each order with LLVM's word and OpenCL C's number for it.
const ORDERS: &[(MemorySemantics, &str, u32)] = &[
    (MemorySemantics::SEQUENTIALLY_CONSISTENT, "seq_cst", 5),
    (MemorySemantics::ACQUIRE_RELEASE, "acq_rel", 4),
    (MemorySemantics::RELEASE, "release", 3),
    (MemorySemantics::ACQUIRE, "acquire", 2),
];

/// Each kind of memory with OpenCL C's flag for a fence on it.
const FENCES: &[(MemorySemantics, u32)] = &[
    (MemorySemantics::WORKGROUP_MEMORY, 1),
    (MemorySemantics::CROSS_WORKGROUP_MEMORY, 2),
    (MemorySemantics::IMAGE_MEMORY, 4),
];

/// The operator of LLVM's `atomicrmw`.
fn update(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::AtomicExchange => "xchg",
        Op::AtomicIAdd | Op::AtomicIIncrement => "add",
        Op::AtomicISub | Op::AtomicIDecrement => "sub",
        Op::AtomicSMin => "min",
        Op::AtomicSMax => "max",
        Op::AtomicUMin => "umin",
        Op::AtomicUMax => "umax",
        Op::AtomicAnd => "and",
        Op::AtomicOr => "or",
        Op::AtomicXor => "xor",
        Op::AtomicFAddEXT => "fadd",
        Op::AtomicFMinEXT => "fmin",
        Op::AtomicFMaxEXT => "fmax",
        _ => return None,
    })
}

/// How the name of a reduction or scan ends. Those that only some members join are left out.
fn combiner(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd => "add",
        Op::GroupIMulKHR | Op::GroupFMulKHR => "mul",
        Op::GroupSMin | Op::GroupUMin | Op::GroupFMin => "min",
        Op::GroupSMax | Op::GroupUMax | Op::GroupFMax => "max",
        Op::GroupBitwiseAndKHR | Op::GroupLogicalAndKHR => "and",
        Op::GroupBitwiseOrKHR | Op::GroupLogicalOrKHR => "or",
        Op::GroupBitwiseXorKHR | Op::GroupLogicalXorKHR => "xor",
        _ => return None,
    })
}

/// How the name ends of a collective whose operands are a scope and then those of the built-in.
fn exchange(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupAll => "all",
        Op::GroupAny => "any",
        Op::GroupBroadcast => "broadcast",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

fn intel_shuffle(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::SubgroupShuffleINTEL => "intel_sub_group_shuffle",
        Op::SubgroupShuffleXorINTEL => "intel_sub_group_shuffle_xor",
        Op::SubgroupShuffleUpINTEL => "intel_sub_group_shuffle_up",
        Op::SubgroupShuffleDownINTEL => "intel_sub_group_shuffle_down",
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub fn cooperative(&mut self, inst: &Instruction) -> Read<Option<String>> {
        Ok(Some(match inst.op {
            Op::ControlBarrier => {
                let name = format!("{}_barrier", self.scope(inst)?);
                call(&Type::Void, &name, true, &[self.fences(inst.word(2)?)])
            }
            Op::MemoryBarrier => {
                let args = [self.fences(inst.word(1)?), Operand::int(self.order(inst.word(1)?).1)];
                call(&Type::Void, "atomic_work_item_fence", true, &args)
            }
            Op::GroupAsyncCopy => self.async_copy(inst)?,
            Op::GroupWaitEvents => {
                call(&Type::Void, "wait_group_events", false, &self.operands(inst.rest(1))?)
            }
            op if let Some(combiner) = combiner(op) => {
                let kind = match inst.choice(1, GroupOperation::from_u32)? {
                    GroupOperation::Reduce => "reduce",
                    GroupOperation::InclusiveScan => "scan_inclusive",
                    GroupOperation::ExclusiveScan => "scan_exclusive",
                    other => return unsupported(format!("the group operation `{other:?}`")),
                };
                let name = format!("{}_{kind}_{combiner}", self.scope(inst)?);
                let unsigned = matches!(op, Op::GroupUMin | Op::GroupUMax);
                call(&self.result_type(inst)?, &name, unsigned, &[self.operand(inst, 2)?])
            }
            op if let Some(exchange) = exchange(op) => {
                // A broadcast names its source by a vector of local ids.
                let others = self.operands(inst.rest(2))?;
                let args = [vec![self.operand(inst, 1)?], self.all_lanes(&others)?].concat();
                let clustered =
                    if exchange == "rotate" && args.len() > 2 { "clustered_" } else { "" };
                let name = format!("{}_{clustered}{exchange}", self.scope(inst)?);
                call(&self.result_type(inst)?, &name, false, &args)
            }
            op if let Some(name) = intel_shuffle(op) => {
                call(&self.result_type(inst)?, name, false, &self.operands(inst.operands)?)
            }
            _ => return self.atomic(inst),
        }))
    }

    /// Every scope is widened to the device's.
    fn atomic(&mut self, inst: &Instruction) -> Read<Option<String>> {
        let one = |ty| Operand { ty, value: "1".into() };
        let operation = match inst.op {
            op if let Some(operator) = update(op) => {
                let x = match op {
                    Op::AtomicIIncrement | Op::AtomicIDecrement => one(self.result_type(inst)?),
                    _ => self.operand(inst, 3)?,
                };
                format!("atomicrmw {operator} {}, {x}", self.operand(inst, 0)?)
            }
            Op::AtomicLoad => {
                format!("load atomic {}, {}", self.result_type(inst)?, self.operand(inst, 0)?)
            }
            Op::AtomicStore => {
                format!("store atomic {}, {}", self.operand(inst, 3)?, self.operand(inst, 0)?)
            }
            Op::AtomicFlagClear => format!("store atomic i32 0, {}", self.operand(inst, 0)?),
            Op::AtomicFlagTestAndSet => format!("atomicrmw xchg {}, i32 1", self.operand(inst, 0)?),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let args = self.operands(&[inst.word(0)?, inst.word(5)?, inst.word(4)?])?;
                format!("cmpxchg {}", list(&args))
            }
            _ => return Ok(None),
        };
        let operation = format!("{operation} {}", self.order(inst.word(2)?).0);
        Ok(Some(match inst.op {
            Op::AtomicFlagTestAndSet => {
                format!("icmp ne {}, 0", self.temporary(Type::I32, &operation))
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let pair = self.temporary(Type::Void, &operation).value;
                format!("extractvalue {{ {}, i1 }} {pair}, 0", self.result_type(inst)?)
            }
            _ => operation,
        }))
    }

    fn async_copy(&mut self, inst: &Instruction) -> Read<String> {
        let mut args = self.operands(inst.rest(1))?;
        let name = if self.module.integer(inst.word(4)?) == Some(1) {
            args.remove(3);
            "async_work_group_copy"
        } else {
            "async_work_group_strided_copy"
        };
        if self.scope(inst)? != ir::Scope::WorkGroup {
            return unsupported("an asynchronous copy by a sub-group");
        }
        let element = self.module.pointee(inst.word(1)?)?.number()?;
        let symbol = mangled(name, Some(element), false);
        Ok(format!("call {} @{symbol}({})", self.result_type(inst)?, list(&args)))
    }

    /// Who executes `inst` together.
    fn scope(&self, inst: &Instruction) -> Read<ir::Scope> {
        let scope = self.module.integer(inst.word(0)?);
        match scope.and_then(|scope| Scope::from_u32(scope.try_into().ok()?)) {
            Some(Scope::Workgroup) => Ok(ir::Scope::WorkGroup),
            Some(Scope::Subgroup) => Ok(ir::Scope::SubGroup),
            _ => unsupported("a collective of other than a work-group or a sub-group"),
        }
    }

    /// Semantics that are chosen at run time become the strongest.
    fn semantics(&self, id: Id) -> MemorySemantics {
        MemorySemantics::from_bits_truncate(self.module.integer(id).unwrap_or(u64::MAX) as u32)
    }

    fn order(&self, semantics: Id) -> (&'static str, u32) {
        let row = ORDERS.iter().find(|row| self.semantics(semantics).contains(row.0));
        row.map_or(("monotonic", 0), |&(_, word, number)| (word, number))
    }

    fn fences(&self, semantics: Id) -> Operand {
        let rows = FENCES.iter().filter(|row| self.semantics(semantics).contains(row.0));
        Operand::int(rows.map(|row| row.1).sum::<u32>())
    }
}
