//! Shuffles and votes.

use kerngrad_ir::{Builder, Collective, Fenced, IntOp, Op, Predicate, Scope, Type, Value};

use super::registers::Registers;
use super::statement::Instruction;
use crate::builtins::ballot;

pub fn exchange(r: &mut Registers, it: &mut Instruction) -> Option<Vec<Value>> {
    let operands = it.operands.clone();
    let typed = it.ty();
    if it.opcode == "activemask" {
        let all = r.b.bool(true);
        return Some(vec![ballot(&mut r.b, all)]);
    }
    let mask = it.flag(&["sync"]).then(|| r.read(operands.last()?, Type::I32))??;
    let mode = it.take(Some)?;
    r.b.effect(Op::Rendezvous, &[mask]);
    match (it.opcode, &operands[..]) {
        ("bar", [_]) if mode == "warp" => {
            r.b.effect(Op::Barrier(Scope::SubGroup, Fenced::ALL), &[]);
            Some(Vec::new())
        }
        ("shfl", &[_, x, lane, bounds, _]) => {
            let x = r.read(x, r.moved_type(x, typed?))?;
            let (lane, bounds) = (r.read(lane, Type::I32)?, r.read(bounds, Type::I32)?);
            shuffle(&mut r.b, mode, x, lane, bounds)
        }
        ("vote", &[_, holds, _]) => {
            let holds = r.read(holds, Type::BOOL)?;
            let b = &mut r.b;
            let counted = if mode == "all" { b.not(holds) } else { holds };
            let (votes, none) = (ballot(b, counted), b.zero(Type::I32));
            let votes = b.and(votes, mask);
            Some(vec![match mode {
                "ballot" => votes,
                "any" => b.compare(Predicate::Ne, votes, none),
                "all" => b.compare(Predicate::Eq, votes, none),
                _ => return None,
            }])
        }
        _ => None,
    }
}

/// The value, and whether its source was in range. Bits 0 to 4 of `bounds` are the last lane in
/// range, and bits 8 to 12 are the bits of the lane that pick its segment.
fn shuffle(
    b: &mut Builder,
    mode: &str,
    x: Value,
    operand: Value,
    bounds: Value,
) -> Option<Vec<Value>> {
    let (own, low_bits, eight) =
        (b.member(Scope::SubGroup), b.int(Type::I32, 31), b.int(Type::I32, 8));
    let high = b.int_op(IntOp::UShr, &[bounds, eight]);
    let [operand, limit, segment_bits] = [operand, bounds, high].map(|it| b.and(it, low_bits));
    let (first, place_bits) = (b.and(own, segment_bits), b.not(segment_bits));
    let in_segment = |b: &mut Builder, place| {
        let place = b.and(place, place_bits);
        b.or(first, place)
    };
    let limit = in_segment(b, limit);
    let source = match mode {
        "up" => b.sub(own, operand),
        "down" => b.add(own, operand),
        "bfly" => b.int_op(IntOp::Xor, &[own, operand]),
        "idx" => in_segment(b, operand),
        _ => return None,
    };
    let (low, high) = if mode == "up" { (limit, source) } else { (source, limit) };
    let in_range = b.compare(Predicate::Le, low, high);
    let read = b.collective(Scope::SubGroup, Collective::Shuffle, &[x, source]);
    Some(vec![b.select(in_range, read, x), in_range])
}
