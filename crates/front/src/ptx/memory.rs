//! Loads, stores, atomics and fences, on global and generic addresses.

use kerngrad_ir::{Access, AtomicOp, Fenced, Op, Ordering, Value};

use super::registers::Registers;
use super::statement::{Instruction, parts};

const CACHE_HINTS: &[&str] = &["nc", "ca", "cg", "cs", "lu", "wb", "wt"];
const SCOPES: &[&str] = &["cta", "gl", "gpu", "sys"];

pub fn access(r: &mut Registers, it: &mut Instruction) -> Option<Vec<Value>> {
    it.flag(&["global"]);
    it.modifiers.retain(|word| {
        !CACHE_HINTS.contains(word) && !word.starts_with("L1") && !word.starts_with("L2")
    });
    if it.opcode == "prefetch" {
        return Some(Vec::new());
    }
    let (typed, volatile) = (it.ty().filter(|it| !it.ty.is_bool())?, it.flag(&["volatile", "cv"]));
    let lanes = it.take(|word| word.strip_prefix('v')?.parse().ok().filter(|n| matches!(n, 2 | 4)));
    let lanes = lanes.unwrap_or(1);
    let access = Access { align: typed.ty.bytes() * u64::from(lanes), volatile };
    let moved = |r: &Registers, operand| {
        Some(r.moved_type(parts(operand)[0], typed)).filter(|ty| !ty.is_pointer())
    };
    match (it.opcode, &it.operands.clone()[..]) {
        ("ld" | "ldu", &[to, from]) => {
            let (ty, pointer) = (moved(r, to)?.with_lanes(lanes), r.address(from)?);
            let loaded = r.b.value(Op::Load(access), &[pointer], ty);
            Some(r.b.lanes(loaded))
        }
        ("st", &[to, from]) if parts(from).len() == lanes.into() => {
            let (pointer, values) = (r.address(to)?, r.read_all(&parts(from), moved(r, from)?)?);
            let value = r.b.construct(&values);
            r.b.effect(Op::Store(access), &[pointer, value]);
            Some(Vec::new())
        }
        ("atom", &[_, at, ref operands @ ..]) | ("red", &[at, ref operands @ ..]) if lanes == 1 => {
            it.flag(SCOPES);
            let op = it.take(|word| atomic_op(word, typed.kind == 'u'))?;
            let ordering = it.take(Ordering::from_name).unwrap_or(Ordering::Relaxed);
            let args = [vec![r.address(at)?], r.read_all(operands, typed.ty)?].concat();
            let old = r.b.value(Op::Atomic(op, ordering), &args, typed.ty);
            Some(Vec::from_iter((it.opcode == "atom").then_some(old)))
        }
        _ => None,
    }
}

fn atomic_op(modifier: &str, unsigned: bool) -> Option<AtomicOp> {
    match modifier {
        "exch" => Some(AtomicOp::Exchange),
        "cas" => Some(AtomicOp::CompareExchange),
        "min" if unsigned => Some(AtomicOp::UMin),
        "max" if unsigned => Some(AtomicOp::UMax),
        _ => AtomicOp::from_name(modifier),
    }
}

pub fn order(r: &mut Registers, it: &mut Instruction) -> Option<Vec<Value>> {
    match (it.opcode, &it.operands[..]) {
        ("bar" | "barrier", ["0"]) if it.modifiers.contains(&"sync") => {
            it.flag(&["sync", "aligned", "cta"]);
            r.b.barrier(Fenced::ALL);
        }
        ("membar" | "fence", []) => {
            it.flag(SCOPES);
            it.flag(&["sc", "acq_rel"]);
            r.b.effect(Op::Fence(Fenced::ALL, Ordering::Sequential), &[]);
        }
        _ => return None,
    }
    Some(Vec::new())
}
