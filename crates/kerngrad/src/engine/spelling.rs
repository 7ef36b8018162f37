//! LLVM's names for types, constants and operations.

use kerngrad_ir::*;

/// Constant memory is global, since a pointer and its shadow must have one type.
pub fn ty(ty: Type) -> String {
    match ty {
        Type::Number(scalar, 1) => match scalar {
            Scalar::F16 => "half".into(),
            Scalar::F32 => "float".into(),
            Scalar::F64 => "double".into(),
            _ => format!("i{}", scalar.bits()),
        },
        Type::Number(_, lanes) => format!("<{lanes} x {}>", self::ty(ty.element())),
        Type::Pointer(Space::Global | Space::Constant) => "ptr addrspace(1)".into(),
        Type::Pointer(Space::Local) => "ptr addrspace(3)".into(),
        _ => "ptr".into(),
    }
}

pub fn constant(constant: Constant) -> String {
    let element = constant.ty.element();
    let lane = match (element, constant.real()) {
        _ if constant.bits == 0 => return "zeroinitializer".into(),
        (Type::F16, _) => format!("0xH{:04X}", constant.bits),
        (_, Some(real)) => format!("0x{:016X}", real.to_bits()),
        _ => constant.signed().to_string(),
    };
    match constant.ty.lanes() {
        1 => lane,
        lanes => format!("<{}>", vec![format!("{} {lane}", ty(element)); lanes.into()].join(", ")),
    }
}

/// The opcode of an operation on two operands of this type.
pub fn binary(op: &Op, ty: Type) -> Option<&'static str> {
    Some(match (op, ty.is_float()) {
        (Op::Add, true) => "fadd contract",
        (Op::Sub, true) => "fsub contract",
        (Op::Mul, true) => "fmul contract",
        (Op::Div, true) => "fdiv",
        (Op::Add, _) => "add nsw",
        (Op::Sub, _) => "sub nsw",
        (Op::Mul, _) => "mul nsw",
        (Op::Int(IntOp::WrappingAdd), _) => "add",
        (Op::Int(IntOp::WrappingSub), _) => "sub",
        (Op::Int(IntOp::WrappingMul), _) => "mul",
        (Op::Int(op @ (IntOp::And | IntOp::Or | IntOp::Xor | IntOp::Shl)), _) => op.name(),
        (Op::Compare(Predicate::Eq), true) => "fcmp oeq",
        (Op::Compare(Predicate::Ne), true) => "fcmp une",
        (Op::Compare(Predicate::Lt), true) => "fcmp olt",
        (Op::Compare(Predicate::Le), true) => "fcmp ole",
        (Op::Compare(Predicate::Eq), _) => "icmp eq",
        (Op::Compare(Predicate::Ne), _) => "icmp ne",
        (Op::Compare(Predicate::Lt), _) => "icmp slt",
        (Op::Compare(Predicate::Le), _) => "icmp sle",
        (Op::Compare(Predicate::ULt), _) => "icmp ult",
        (Op::Compare(Predicate::ULe), _) => "icmp ule",
        _ => return None,
    })
}

/// The opcode of a plain change of width, within the floats or within the integers.
pub fn cast(conversion: Conversion, from: Type, to: Type) -> Option<&'static str> {
    let is_plain = !conversion.saturate && conversion.rounding == Rounding::Default;
    let is_alike = from.is_float() == to.is_float();
    let widens = from.scalar()?.bits() < to.scalar()?.bits();
    (is_plain && is_alike && from != to).then_some(match (from.is_float(), widens) {
        (true, true) => "fpext",
        (true, false) => "fptrunc",
        (false, true) if conversion.from_signed => "sext",
        (false, true) => "zext",
        (false, false) => "trunc",
    })
}

/// The name of a built-in on scalars: an intrinsic, or else a function of the C library.
pub fn function(function: MathFn, scalar: Scalar) -> String {
    use MathFn::*;
    let bits = scalar.bits();
    match function {
        Fmin => format!("llvm.minnum.f{bits}"),
        Fmax => format!("llvm.maxnum.f{bits}"),
        Sin | Cos | Exp | Exp2 | Log | Log2 | Log10 | Sqrt | Pow | Fabs | Fma | Copysign => {
            format!("llvm.{function}.f{bits}")
        }
        _ if scalar == Scalar::F64 => function.to_string(),
        _ if scalar == Scalar::F32 => format!("{function}f"),
        _ => format!("{function}.f{bits}"),
    }
}
