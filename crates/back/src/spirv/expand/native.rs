//! The sub-group collectives that a driver lacks, from its shuffles. The last sub-group may be partial.

use kerngrad_ir::{
    Builder, Collective, Combine, Conversion, IntOp, Predicate, Scalar, Scope, Type, Value,
};

use super::bits;
use crate::formulas::{combine, identity};
use crate::spirv::cooperative::group_instruction;

/// `None` if the driver has it.
pub fn expand(b: &mut Builder, kind: Collective, args: &[Value]) -> Option<Value> {
    use Collective::*;
    let (x, ty) = (args[0], b.ty(args[0]));
    Some(match kind {
        Reduce(how) | InclusiveScan(how) | ExclusiveScan(how)
            if group_instruction(how, ty).is_some() =>
        {
            return None;
        }
        InclusiveScan(how) => scan_inclusive(b, how, x),
        ExclusiveScan(how) => {
            let (totals, one) = (scan_inclusive(b, how, x), b.int(Type::I32, 1));
            let ((lower, exists), identity) = (from_below(b, totals, one), identity(b, how, ty));
            b.select(exists, lower, identity)
        }
        Reduce(how) => {
            let (totals, size, one) =
                (scan_inclusive(b, how, x), b.members(Scope::SubGroup), b.int(Type::I32, 1));
            let last = b.sub(size, one);
            shuffle(b, totals, last)
        }
        _ => shuffle(b, x, args[1]),
    })
}

/// Moves any number as 32-bit words, which every driver can shuffle.
fn shuffle(b: &mut Builder, x: Value, member: Value) -> Value {
    let ty = b.ty(x);
    let words = if ty.bytes() == 8 {
        b.bitcast(x, Type::I32.with_lanes(2))
    } else {
        let narrow = b.bitcast(x, bits(ty));
        b.convert_with(Conversion::UNSIGNED, narrow, Scalar::I32)
    };
    let mut words = b.lanes(words);
    for word in &mut words {
        *word = b.collective(Scope::SubGroup, Collective::Shuffle, &[*word, member]);
    }
    let mut moved = b.construct(&words);
    if let Type::Number(narrow @ (Scalar::I8 | Scalar::I16), _) = bits(ty) {
        moved = b.convert(moved, narrow);
    }
    b.bitcast(moved, ty)
}

/// The value of the member `distance` below, and whether there is such a member.
fn from_below(b: &mut Builder, x: Value, distance: Value) -> (Value, Value) {
    let (lane, zero) = (b.member(Scope::SubGroup), b.zero(Type::I32));
    let below = b.sub(lane, distance);
    let member = b.int_op(IntOp::SMax, &[below, zero]);
    (shuffle(b, x, member), b.compare(Predicate::Le, zero, below))
}

fn scan_inclusive(b: &mut Builder, how: Combine, x: Value) -> Value {
    let (size, one) = (b.members(Scope::SubGroup), b.int(Type::I32, 1));
    b.repeat(&[one, x], |b, carried| {
        let (distance, x) = (carried[0], carried[1]);
        let (lower, exists) = from_below(b, x, distance);
        let (combined, doubled) = (combine(b, how, lower, x), b.add(distance, distance));
        (b.compare(Predicate::Lt, doubled, size), vec![doubled, b.select(exists, combined, x)])
    })[1]
}
