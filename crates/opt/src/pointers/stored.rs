//! Pointers that stay in memory: in large or local tables, and in linked structures.
//!
//! In private and local memory each becomes a word, whose top 16 bits name its root and whose others
//! are its distance from there in bytes. Null is zero. A load then chooses among the roots, like any
//! pointer that is chosen at run time.

use kerngrad_ir::{
    Builder, Function, Inst, IntOp, Layout, Op, Predicate, Scalar, Space, Type, Value,
};
use rustc_hash::FxHashMap;

use super::root::rewrite_with_parts;
use super::tables::has_union;
use super::targets::{Distances, Flow, Targets, starts_empty};
use crate::query::{gcd, is_zero};

const DISTANCE_BITS: i64 = 48;

pub(crate) fn encode_stored(f: &mut Function) -> bool {
    let Some(flow) = Flow::of(f) else { return false };
    let Some([loads, stores]) = encodable(f, &flow) else { return false };
    let mut tags = FxHashMap::default();
    for root in stores.iter().flat_map(|&it| flow.targets(f, f[it].args[1]).roots.into_keys()) {
        let tag = if is_zero(f, root) { 0 } else { tags.len() as i64 + 1 };
        tags.entry(root).or_insert(tag);
    }
    if tags.len() >= i16::MAX as usize {
        return false;
    }
    let held = |&load: &Inst| (load, flow.targets(f, f[load].results[0]));
    let held: FxHashMap<Inst, Targets> = loads.iter().map(held).collect();
    let decoded = f.rewrite(|b, inst| Some(vec![decode(b, inst, held.get(&inst)?, &tags)]));
    let encoded = rewrite_with_parts(f, tags, &stores, |b, store, [tag, bytes]| {
        let (tag, shift) = (b.convert(tag, Scalar::I64), b.int(Type::I64, DISTANCE_BITS));
        let top = b.int_op(IntOp::Shl, &[tag, shift]);
        let word = b.add(top, bytes);
        b.effect(b.f[store].op.clone(), &[b.f[store].args[0], word]);
    });
    decoded || encoded
}

/// The loads and stores of pointers in private and local memory, if all can be followed.
fn encodable(f: &Function, flow: &Flow) -> Option<[Vec<Inst>; 2]> {
    let mut holders = Vec::new();
    let mut internal = |accesses: &[Inst]| {
        let mut found = Vec::new();
        for &inst in accesses {
            let (address, pointer) = (f[inst].args[0], f[inst].args.get(1));
            if matches!(f.ty(address).space(), Some(Space::Global | Space::Constant)) {
                continue;
            }
            let pointer = pointer.copied().unwrap_or_else(|| f[inst].results[0]);
            let place = flow.targets(f, address);
            let is_closed = !place.is_open && !flow.targets(f, pointer).is_open;
            (is_closed && place.memory(f).all(|root| starts_empty(f, root))).then_some(())?;
            holders.extend(place.memory(f));
            found.push(inst);
        }
        Some(found)
    };
    let accesses = [internal(&flow.loads)?, internal(&flow.stores)?];
    let is_plain = |&root: &Value| f.root_layout(root).is_some_and(|layout| !has_union(layout));
    let is_hidden = holders.iter().all(is_plain)
        && !f.walk(f.body).into_iter().any(|inst| may_see_words(f, flow, inst, &holders));
    (!holders.is_empty() && is_hidden).then_some(accesses)
}

/// Whether `inst` could take the bytes of a pointer in `holders` for an address.
fn may_see_words(f: &Function, flow: &Flow, inst: Inst, holders: &[Value]) -> bool {
    let data = &f[inst];
    let places = |pointer: &Value| {
        let mut places = flow.targets(f, *pointer).roots;
        places.retain(|root, _| holders.contains(root));
        places
    };
    let mut pointers = data.args.iter().filter(|&&arg| f.ty(arg).is_pointer());
    match data.op {
        Op::Forget | Op::FillBytes(_) => false,
        Op::Load(_) | Op::Store(_) | Op::Atomic(..) => {
            let value = data.args.get(1).or(data.results.first());
            let number = value.filter(|&&it| !f.ty(it).is_pointer() && !is_zero(f, it));
            number.is_some_and(|&number| {
                places(&data.args[0]).into_iter().any(|(root, distances)| {
                    f.root_layout(root).is_some_and(|it| meets_pointer(it, distances, f.ty(number)))
                })
            })
        }
        Op::Call(_) | Op::CallDerivative(_) => true,
        Op::CopyBytes(_) => pointers.any(|pointer| !places(pointer).is_empty()),
        _ => false,
    }
}

/// Whether an access of type `ty` into an array of `layout` may touch a pointer. An index keeps a float
/// within its member, but an integer may be copying the whole struct.
fn meets_pointer(layout: &Layout, distances: Distances, ty: Type) -> bool {
    let step = gcd(if ty.is_float() { 0 } else { distances.step }, layout.size()).max(1);
    layout.leaves().iter().filter(|leaf| leaf.ty.is_pointer()).any(|leaf| {
        let ahead = (leaf.offset.cast_signed() - distances.offset).rem_euclid(step.cast_signed());
        let ahead = ahead.cast_unsigned();
        ahead < ty.bytes() || step - ahead < leaf.ty.bytes()
    })
}

fn decode(b: &mut Builder, load: Inst, held: &Targets, tags: &FxHashMap<Value, i64>) -> Value {
    let (op, place, ty) = (b.f[load].op.clone(), b.f[load].args[0], b.ty(b.f[load].results[0]));
    let word = b.value(op, &[place], Type::I64);
    let [shift, half] = [DISTANCE_BITS, 1 << (DISTANCE_BITS - 1)].map(|it| b.int(Type::I64, it));
    // A distance may be negative.
    let rounded = b.int_op(IntOp::WrappingAdd, &[word, half]);
    let tag = b.int_op(IntOp::UShr, &[rounded, shift]);
    let top = b.int_op(IntOp::Shl, &[tag, shift]);
    let bytes = b.int_op(IntOp::WrappingSub, &[word, top]);
    let mut pointer = b.zero(ty);
    for (&root, distances) in &held.roots {
        if is_zero(b.f, root) || ![b.ty(root), Type::Pointer(Space::Generic)].contains(&ty) {
            continue;
        }
        let [unit, own] = [distances.unit().max(1).cast_signed(), tags[&root]];
        let [unit, own] = [unit, own].map(|it| b.int(Type::I64, it));
        let index = b.int_op(IntOp::SDiv, &[bytes, unit]);
        let mut option = b.offset(root, index, distances.unit());
        if b.ty(option) != ty {
            option = b.value(Op::CastSpace, &[option], ty);
        }
        let is_meant = b.compare(Predicate::Eq, tag, own);
        pointer = b.select(is_meant, option, pointer);
    }
    pointer
}
