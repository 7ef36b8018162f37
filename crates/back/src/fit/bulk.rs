//! Copies and fills become loops: OpenCL C has no `memcpy`.

use kerngrad_ir::{Access, Builder, Counting, Inst, IntOp, Op, Scalar, Type, Value};

use crate::Target;
use crate::memory::declared_number;

pub fn expand(b: &mut Builder, inst: Inst, _: &Target) -> Option<Vec<Value>> {
    let (Op::CopyBytes(access) | Op::FillBytes(access)) = b.f[inst].op else { return None };
    let &[to, source, bytes] = &b.f[inst].args[..] else { return None };
    let is_copy = b.ty(source).is_pointer();
    let unit = unit(b, access, to, bytes, is_copy || b.f.as_constant(source).is_some());
    let size = b.int(Type::I64, unit.bytes() as i64);
    let count = match b.f.as_int(bytes) {
        Some(bytes) => b.int(Type::I64, bytes / unit.bytes() as i64),
        None => b.int_op(IntOp::UDiv, &[bytes, size]),
    };
    let bounds = [b.zero(Type::I64), count, b.int(Type::I64, 1)];
    let access = Access { align: unit.bytes(), ..access };
    b.for_loop(Counting::default(), bounds, &[], |b, index, _| {
        let value = if is_copy {
            let from = b.offset(source, index, unit.bytes());
            b.value(Op::Load(access), &[from], unit)
        } else {
            let repeated = |byte: i64| i64::from_le_bytes([byte as u8; 8]);
            b.f.as_int(source).map_or(source, |byte| b.int(unit, repeated(byte)))
        };
        let to = b.offset(to, index, unit.bytes());
        b.effect(Op::Store(access), &[to, value]);
        Vec::new()
    });
    Some(Vec::new())
}

/// What one trip moves: the declared scalar if it fits, else the widest integer that does.
fn unit(b: &Builder, access: Access, to: Value, bytes: Value, may_be_wide: bool) -> Type {
    let known = b.f.as_int(bytes).filter(|_| may_be_wide).map_or(1, i64::unsigned_abs);
    let fits = |ty: &Type| access.align >= ty.bytes() && known.is_multiple_of(ty.bytes());
    let integers = [Scalar::I64, Scalar::I32, Scalar::I16].map(Type::from);
    let declared = declared_number(b.f, to).map(Type::element);
    declared.into_iter().chain(integers).find(fits).unwrap_or(Type::I8)
}
