//! The atomics of OpenCL C 1.2 and of C11.

use kerngrad_ir::{AtomicOp, Builder, Op, Ordering, Predicate, Scalar, Type, Value};

use super::{Builtin, is_nonzero};

/// `atomic_add`, `atom_add` and their kin.
pub fn classic(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let name = call.name.strip_prefix("atomic_").or(call.name.strip_prefix("atom_"))?;
    let ty = call.result?;
    let (op, args) = match (name, &call.args[..]) {
        ("inc", &[pointer]) => (AtomicOp::Add, vec![pointer, b.int(ty, 1)]),
        ("dec", &[pointer]) => (AtomicOp::Sub, vec![pointer, b.int(ty, 1)]),
        ("xchg", [_, _]) => (AtomicOp::Exchange, call.args.clone()),
        ("cmpxchg", [_, _, _]) => (AtomicOp::CompareExchange, call.args.clone()),
        (_, [_, _]) => (update(name, call)?, call.args.clone()),
        _ => return None,
    };
    Some(vec![b.value(Op::Atomic(op, Ordering::Relaxed), &args, ty)])
}

fn update(name: &str, call: &Builtin) -> Option<AtomicOp> {
    match name {
        "min" => Some(call.by_sign(AtomicOp::Min, AtomicOp::UMin)),
        "max" => Some(call.by_sign(AtomicOp::Max, AtomicOp::UMax)),
        "add" | "sub" | "and" | "or" | "xor" => AtomicOp::from_name(name),
        _ => None,
    }
}

/// Every scope is widened to the device's.
pub fn c11(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let name = call.name.strip_prefix("atomic_")?;
    let name = name.strip_suffix("_explicit").unwrap_or(name);
    let operand_count = match name {
        "load" | "flag_test_and_set" | "flag_clear" => 1,
        "compare_exchange_strong" | "compare_exchange_weak" => 3,
        _ => 2,
    };
    let (args, orders) = call.args.split_at_checked(operand_count)?;
    let order = orders.first().map_or(Ordering::Sequential, |&order| ordering(b, order));
    let atomic = |op| Op::Atomic(op, order);
    let inst = match (name, args) {
        ("init", &[pointer, value]) => b.store(pointer, value),
        ("load", _) => b.inst(atomic(AtomicOp::Load), args, &[call.result?], &[]),
        ("store", _) => b.effect(atomic(AtomicOp::Store), args),
        ("exchange", _) => b.inst(atomic(AtomicOp::Exchange), args, &[call.result?], &[]),
        ("flag_clear", &[pointer]) => {
            let clear = b.zero(Type::I32);
            b.effect(atomic(AtomicOp::Store), &[pointer, clear])
        }
        ("flag_test_and_set", &[pointer]) => {
            let set = b.int(Type::I32, 1);
            let old = b.value(atomic(AtomicOp::Exchange), &[pointer, set], Type::I32);
            return Some(vec![is_nonzero(b, old)]);
        }
        (_, &[pointer, expected, desired]) => {
            return Some(vec![compare_exchange(b, order, [pointer, expected, desired])?]);
        }
        _ => {
            b.inst(atomic(update(name.strip_prefix("fetch_")?, call)?), args, &[call.result?], &[])
        }
    };
    Some(b.f[inst].results.clone())
}

/// Gives whether the exchange happened, and leaves the old value where the expected one was.
fn compare_exchange(b: &mut Builder, order: Ordering, args: [Value; 3]) -> Option<Value> {
    let [pointer, expected_at, desired] = args;
    let ty = b.ty(desired);
    let bits = Scalar::int_of(ty.scalar()?.bits())?.into();
    let [expected, desired] = [b.load(expected_at, ty), desired].map(|x| b.bitcast(x, bits));
    let op = Op::Atomic(AtomicOp::CompareExchange, order);
    let old = b.value(op, &[pointer, expected, desired], bits);
    let found = b.bitcast(old, ty);
    b.store(expected_at, found);
    Some(b.compare(Predicate::Eq, old, expected))
}

/// Reads a `memory_order`. One that is chosen at run time becomes the strongest.
pub fn ordering(b: &Builder, order: Value) -> Ordering {
    match b.f.as_int(order) {
        Some(0) => Ordering::Relaxed,
        Some(2) => Ordering::Acquire,
        Some(3) => Ordering::Release,
        Some(4) => Ordering::AcquireRelease,
        _ => Ordering::Sequential,
    }
}
