//! Literals that give back exactly the constant's bits.

use kerngrad_ir::{Constant, Scalar, Type};

use super::{CType, Prelude};

impl Prelude {
    /// A number of exactly this type, which binds at least as tightly as a unary operator.
    pub fn literal(&mut self, constant: Constant, unsigned: bool) -> String {
        let ty = self.declared_type(constant.ty, unsigned);
        let name = self.type_name(ty);
        let lane = self.lane_literal(constant, ty.element());
        match ty.ty.lanes() {
            1 if matches!(ty.scalar().bits(), 8 | 16) => format!("({name}){lane}"),
            1 => lane,
            lanes if self.is_cpp() => format!("{name}{{{}}}", vec![lane; lanes.into()].join(", ")),
            _ => format!("({name})({lane})"),
        }
    }

    /// One lane, for a place where the type is given.
    pub fn lane_literal(&mut self, constant: Constant, ty: CType) -> String {
        let Constant { bits, .. } = constant;
        match ty.scalar() {
            Scalar::Bool if constant.ty.is_vector() && !self.is_cpp() => {
                (-(bits as i64)).to_string()
            }
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::F16 => format!("{bits:#06x}"),
            Scalar::F32 | Scalar::F64 => self.float_literal(constant),
            _ => self.int_literal(constant, ty),
        }
    }

    fn int_literal(&self, constant: Constant, ty: CType) -> String {
        let long = if self.is_cpp() { "LL" } else { "L" };
        let suffix = match (ty.scalar(), ty.unsigned) {
            (Scalar::I64, true) => &format!("U{long}"),
            (Scalar::I64, false) => long,
            (Scalar::I32, true) => "u",
            _ => "",
        };
        match (ty.unsigned, constant.bits, constant.signed()) {
            (true, bits @ 0x1_0000.., _) => format!("{bits:#x}{suffix}"),
            (true, bits, _) => format!("{bits}{suffix}"),
            // C has no negative literals, and the lowest number has no positive twin.
            (false, bits, value) if bits == ty.lowest().bits && ty.scalar().bits() >= 32 => {
                format!("({}{suffix} - 1)", value + 1)
            }
            (false, _, value) => format!("{value}{suffix}"),
        }
    }

    fn float_literal(&mut self, constant: Constant) -> String {
        let (single, bits) = (constant.ty.element() == Type::F32, constant.bits);
        let value = constant.real().unwrap_or_default();
        let sign = if value < 0.0 { "-" } else { "" };
        match (single, self.is_cpp()) {
            (true, _) if value.is_finite() => format!("{:?}f", value as f32),
            (false, _) if value.is_finite() => format!("{value:?}"),
            (_, _) if self.is_c() && value.is_infinite() => {
                format!("{sign}({})INFINITY", if single { "float" } else { "double" })
            }
            (true, _) if self.is_c() => {
                format!("(union {{ unsigned b; float f; }}){{{bits:#x}}}.f")
            }
            (false, _) if self.is_c() => {
                format!("(union {{ unsigned long long b; double f; }}){{{bits:#x}}}.f")
            }
            (true, _) if self.is_sycl() => format!("sycl::bit_cast<float>({bits:#x}u)"),
            (false, _) if self.is_sycl() => format!("sycl::bit_cast<double>({bits:#x}ULL)"),
            (true, false) if value.is_infinite() => format!("{sign}INFINITY"),
            (false, false) if value.is_infinite() => format!("{sign}(double)INFINITY"),
            (true, false) => format!("as_float({bits:#x}u)"),
            (false, false) => format!("as_double({bits:#x}UL)"),
            (true, true) => format!("__uint_as_float({bits:#x}u)"),
            (false, true) => format!("__longlong_as_double((long long){bits:#x}ULL)"),
        }
    }
}
