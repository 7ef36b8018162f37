//! Turns copies and fills of bytes into typed loads and stores, so that floats stay floats.
//!
//! Every byte is moved whatever the types are, so a layout that misdescribes the memory costs only
//! the typing. Padding is skipped where both ends agree that it is padding.

mod pieces;

use kerngrad_ir::{
    Access, Builder, Constant, Counting, Function, Inst, IntOp, Op, Scalar, Type, Value,
};

use self::pieces::{Piece, Position};
use crate::query::{align_after, gcd, resize};

/// Types the copies whose size and layouts are all known.
pub(crate) fn type_fixed_copies(f: &mut Function) -> bool {
    f.rewrite(|b, inst| {
        let transfer = Transfer::of(b.f, inst)?;
        let bytes = b.f.as_constant(b.f[inst].args[2])?.bits;
        transfer.ends(b.f).all(|end| end.is_some()).then_some(())?;
        transfer.fixed(b, bytes)
    })
}

/// Types the copies that have a known layout at either end.
pub(crate) fn type_all_copies(f: &mut Function) -> bool {
    f.rewrite(|b, inst| {
        let (transfer, bytes) = (Transfer::of(b.f, inst)?, b.f[inst].args[2]);
        match b.f.as_constant(bytes) {
            Some(bytes) => transfer.fixed(b, bytes.bits),
            None => transfer.variable(b, bytes),
        }
    })
}

#[derive(Clone, Copy)]
struct Transfer {
    to: Value,
    /// A pointer to copy from, or the byte to fill with.
    source: Value,
    access: Access,
}

impl Transfer {
    fn of(f: &Function, inst: Inst) -> Option<Self> {
        let (Op::CopyBytes(access) | Op::FillBytes(access)) = f[inst].op else { return None };
        Some(Self { to: f[inst].args[0], source: f[inst].args[1], access })
    }

    fn ends(self, f: &Function) -> impl Iterator<Item = Option<Position<'_>>> {
        let pointers = [self.to, self.source].into_iter().filter(|&end| f.ty(end).is_pointer());
        pointers.map(|pointer| Position::of(f, pointer))
    }

    /// The better of the two ends' descriptions, and whether they agree. Floats in a buffer count most.
    fn describe(
        self,
        f: &Function,
        bytes: impl Fn(&Position) -> u64,
    ) -> Option<(u64, Vec<Piece>, bool)> {
        let describe = |end: Position| (bytes(&end), end.pieces(bytes(&end)), end.is_buffer);
        let options: Vec<_> = self.ends(f).flatten().map(describe).collect();
        let agree = matches!(&options[..], [first, second] if first.1 == second.1);
        let rank = |(_, pieces, is_buffer): &(u64, Vec<Piece>, bool)| {
            (pieces.iter().any(Piece::has_float), *is_buffer)
        };
        options.into_iter().rev().max_by_key(rank).map(|(bytes, pieces, _)| (bytes, pieces, agree))
    }

    fn fixed(self, b: &mut Builder, bytes: u64) -> Option<Vec<Value>> {
        let (_, pieces, agree) = self.describe(b.f, |_| bytes)?;
        self.pieces(b, &pieces, agree);
        Some(Vec::new())
    }

    fn variable(self, b: &mut Builder, bytes: Value) -> Option<Vec<Value>> {
        let divisor = known_divisor(b.f, bytes, 4);
        let (stride, pieces, agree) = self.describe(b.f, |end| end.period(divisor))?;
        let (zero, size) = (b.zero(Type::I64), b.int(Type::I64, stride as i64));
        let count = b.int_op(IntOp::SDiv, &[bytes, size]);
        self.each(b, [zero, count], stride, |b, element| element.pieces(b, &pieces, agree));
        if !divisor.is_multiple_of(stride) {
            let done = b.mul(count, size);
            self.each(b, [done, bytes], 1, |b, byte| byte.value(b, Type::I8));
        }
        Some(Vec::new())
    }

    fn pieces(self, b: &mut Builder, pieces: &[Piece], skip_padding: bool) {
        for piece in pieces {
            match *piece {
                Piece::Value { is_padding: true, .. } if skip_padding => {}
                Piece::Value { offset, ty, .. } => self.after(b, offset).value(b, ty),
                Piece::Repeat { offset, count, stride, ref pieces } => {
                    let ty = if i32::try_from(count).is_ok() { Type::I32 } else { Type::I64 };
                    let range = [b.zero(ty), b.int(ty, count as i64)];
                    self.after(b, offset).each(b, range, stride, |b, element| {
                        element.pieces(b, pieces, skip_padding)
                    });
                }
            }
        }
    }

    fn each(
        self,
        b: &mut Builder,
        [start, end]: [Value; 2],
        stride: u64,
        body: impl FnOnce(&mut Builder, Self),
    ) {
        let step = b.int(b.ty(start), 1);
        b.for_loop(Counting::default(), [start, end, step], &[], |b, index, _| {
            let element = self.moved(b, index, stride, stride);
            body(b, element);
            Vec::new()
        });
    }

    fn after(self, b: &mut Builder, bytes: u64) -> Self {
        let index = b.int(Type::I64, bytes as i64);
        self.moved(b, index, 1, bytes)
    }

    /// Both ends, `index * stride` bytes on, which is a multiple of `multiple`.
    fn moved(self, b: &mut Builder, index: Value, stride: u64, multiple: u64) -> Self {
        let [to, source] = [self.to, self.source]
            .map(|end| if b.ty(end).is_pointer() { b.offset(end, index, stride) } else { end });
        Self {
            to,
            source,
            access: Access { align: align_after(self.access.align, multiple), ..self.access },
        }
    }

    fn value(self, b: &mut Builder, ty: Type) {
        let access = Access { align: self.access.align.min(ty.align()), ..self.access };
        let value = if b.ty(self.source).is_pointer() {
            b.value(Op::Load(access), &[self.source], ty)
        } else {
            repeated_byte(b, self.source, ty)
        };
        b.effect(Op::Store(access), &[self.to, value]);
    }
}

fn repeated_byte(b: &mut Builder, byte: Value, ty: Type) -> Value {
    let word =
        ty.scalar().and_then(|scalar| Scalar::int_of(scalar.bits())).map_or(Type::I64, Type::from);
    let ones = b.f.constant(Constant::int(word, 0x0101_0101_0101_0101));
    let wide = resize(b, byte, word, false);
    let bits = b.int_op(IntOp::WrappingMul, &[wide, ones]);
    if ty.is_pointer() {
        return b.value(Op::IntToPointer, &[bits], ty);
    }
    let lane = b.bitcast(bits, ty.element());
    b.splat(lane, ty.lanes())
}

/// A number that divides a size in bytes, judged by at most `depth` operations.
fn known_divisor(f: &Function, size: Value, depth: u32) -> u64 {
    let of = |value| known_divisor(f, value, depth - 1);
    match f.definition(size).filter(|_| depth > 0) {
        Some((Op::Mul | Op::Int(IntOp::WrappingMul), &[x, y])) => {
            of(x).checked_mul(of(y)).unwrap_or(1)
        }
        Some((Op::Add | Op::Sub | Op::Int(IntOp::WrappingAdd | IntOp::WrappingSub), &[x, y])) => {
            gcd(of(x), of(y))
        }
        Some((Op::Int(IntOp::Shl), &[_, by])) => {
            f.as_int(by).filter(|by| (0..32).contains(by)).map_or(1, |by| 1 << by)
        }
        Some((Op::Convert(_), &[x]))
            if f.ty(x).is_int() && f.ty(x).bytes() <= f.ty(size).bytes() =>
        {
            of(x)
        }
        _ => f.as_int(size).map_or(1, i64::unsigned_abs),
    }
}
