//! Turns copies and fills of bytes into loads and stores of words.

use kerngrad_ir::{
    Access, Builder, Conversion, Counting, Function, Inst, InstData, IntOp, Op, Scalar, Type, Value,
};

use crate::prepare::Activity;
use crate::prepare::contents::element;

/// So many bytes are moved without a loop, which keeps the members of a struct apart.
const MAX_UNROLLED: u64 = 256;

pub fn expand(f: &mut Function, suspects: &Activity) -> bool {
    f.rewrite(|b, inst| {
        let (access, pointers) = match b.f[inst].op {
            Op::CopyBytes(access) => (access, &b.f[inst].args[..2]),
            Op::FillBytes(access) => (access, &b.f[inst].args[..1]),
            _ => return None,
        };
        let roots: Vec<Value> = pointers.iter().map(|&pointer| b.f.root(pointer)).collect();
        if !roots.iter().any(|&root| suspects.is_active(root)) {
            return None;
        }
        let size = b.f[inst].args[2];
        let (word, chunk) = choose_units(b.f, &roots, size)?;
        let access = Access { align: access.align.min(word.bytes()), ..access };
        let (zero, step) = (b.zero(Type::I64), b.int(Type::I64, chunk as i64));
        if size == step {
            move_chunk(b, inst, zero, chunk, word, access);
        } else {
            let count = b.int_op(IntOp::UDiv, &[size, step]);
            let one = b.int(Type::I64, 1);
            b.for_loop(Counting::default(), [zero, count, one], &[], |b, index, _| {
                move_chunk(b, inst, index, chunk, word, access);
                Vec::new()
            });
        }
        Some(Vec::new())
    })
}

/// A word that holds whole floats, and the bytes to move on each trip.
fn choose_units(f: &Function, roots: &[Value], size: Value) -> Option<(Type, u64)> {
    let layouts: Vec<_> = roots.iter().filter_map(|&root| f.root_layout(root)).collect();
    let divisor = known_divisor(f, size, 8);
    let has_double = layouts.iter().any(|layout| layout.any_scalar(&|s| s == Scalar::F64));
    let words = [Type::I64, Type::I32, Type::I16];
    let mut words = words.into_iter().skip(usize::from(!has_double));
    let word = words.find(|word| divisor.is_multiple_of(word.bytes()))?;
    let whole = f.as_int(size).map(|size| size as u64);
    let mut chunks = whole.into_iter().chain(layouts.iter().map(|layout| element(layout).size()));
    let chunk = chunks.find(|&chunk| {
        (1..=MAX_UNROLLED).contains(&chunk)
            && chunk.is_multiple_of(word.bytes())
            && divisor.is_multiple_of(chunk)
    });
    Some((word, chunk.unwrap_or(word.bytes())))
}

/// A number that `value` is a multiple of.
fn known_divisor(f: &Function, value: Value, depth: u32) -> u64 {
    if let Some(constant) = f.as_int(value) {
        return constant.unsigned_abs();
    }
    let of = |value| known_divisor(f, value, depth - 1);
    let product = |a: u64, b: u64| a.checked_mul(b).unwrap_or(a);
    match f.definition(value).filter(|_| depth > 0) {
        Some((Op::Mul | Op::Int(IntOp::WrappingMul), &[a, b])) => product(of(a), of(b)),
        Some((Op::Int(IntOp::Shl), &[a, by])) => {
            product(of(a), 1 << f.as_int(by).unwrap_or(0).clamp(0, 32))
        }
        Some((Op::Convert(_), &[a])) if f.ty(a).is_int() && f.ty(a).bytes() <= 4 => of(a),
        Some((Op::Add | Op::Sub | Op::Select, &[.., a, b])) => gcd(of(a), of(b)),
        _ => 1,
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn move_chunk(b: &mut Builder, inst: Inst, index: Value, chunk: u64, word: Type, access: Access) {
    let InstData { op, args, .. } = b.f[inst].clone();
    for offset in (0..chunk as i64).step_by(word.bytes() as usize) {
        let place = |b: &mut Builder, pointer| {
            let start = b.offset(pointer, index, chunk);
            b.offset_bytes(start, offset)
        };
        let value = if let Op::CopyBytes(_) = op {
            let from = place(b, args[1]);
            b.value(Op::Load(access), &[from], word)
        } else {
            let byte = b.value(Op::Convert(Conversion::UNSIGNED), &[args[1]], word);
            let spread = b.int(word, 0x0101_0101_0101_0101);
            b.int_op(IntOp::WrappingMul, &[byte, spread])
        };
        let to = place(b, args[0]);
        b.effect(Op::Store(access), &[to, value]);
    }
}
