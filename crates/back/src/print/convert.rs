//! Conversions of value, of bits and of signedness.

use kerngrad_ir::{Conversion, Rounding, Scalar, Type, Value};

use super::Printer;
use super::expr::{Expr, Shape};
use crate::Dialect;
use crate::prelude::{CType, Specialization};

impl Printer<'_> {
    /// The same bits with this signedness. Only integers have one.
    pub(super) fn with_sign(&mut self, expr: Expr, unsigned: bool) -> Expr {
        let ty = self.prelude.declared_type(expr.ty.ty, unsigned);
        match (expr.constant, &expr.shape) {
            _ if ty == expr.ty => expr,
            (Some(constant), _) => self.constant(constant, unsigned),
            (_, Shape::Reinterpreted(original)) => (**original).clone(),
            _ if ty.ty.is_vector() => Expr::call(&format!("as_{}", ty.opencl_name()), &[expr], ty),
            _ => self.cast(expr.clone(), ty).shaped(Shape::Reinterpreted(Box::new(expr))),
        }
    }

    /// C's conversion of a scalar.
    pub(super) fn cast(&mut self, expr: Expr, ty: CType) -> Expr {
        if expr.ty == ty { expr } else { expr.cast(&self.prelude.type_name(ty), ty) }
    }

    pub(super) fn convert(&mut self, conversion: Conversion, value: Value, ty: Type) -> Expr {
        let (from, dialect) = (CType::signed(self.f.ty(value)), self.prelude.target.dialect);
        let has_range = conversion.saturate || from.ty.is_float();
        let to = CType::new(ty, has_range && !conversion.to_signed);
        let truncates = ty.is_int() && !has_range && to.scalar().bits() <= from.scalar().bits();
        let operand = match self.operand(value) {
            Expr { shape: Shape::Reinterpreted(original), .. } if truncates => *original,
            operand if truncates => operand,
            operand => self.with_sign(operand, !conversion.from_signed),
        };
        let saturate = conversion.saturate && ty.is_int();
        let rounding = match conversion.rounding {
            _ if from.ty.is_int() && ty.is_int() => Rounding::Default,
            Rounding::NearestEven if ty.is_float() => Rounding::Default,
            rounding => rounding,
        };
        let name = match (from.scalar(), to.scalar()) {
            (Scalar::F16, _) => self.prelude.helper("from_half", Specialization::NONE),
            (_, Scalar::F16) => {
                let variant = half_rounding(rounding, dialect);
                self.prelude
                    .helper("to_half", Specialization { variant, ..Specialization::of(from) })
            }
            (Scalar::F32, Scalar::I32) if dialect == Dialect::Cuda && saturate => {
                let mode = cuda_rounding(rounding).unwrap_or(if rounding == Rounding::Default {
                    "rz"
                } else {
                    "rn"
                });
                format!("__float2{}_{mode}", to.opencl_name())
            }
            _ if dialect == Dialect::Sycl && rounding != Rounding::Default => {
                let helper = self.prelude.helper("convert", Specialization::NONE);
                format!("{helper}<{}, sycl::rounding_mode::{rounding}>", self.prelude.type_name(to))
            }
            _ if dialect.is_cpp() => match cuda_intrinsic(operand.ty, to, rounding) {
                Some(name) => name,
                None => return self.cast(operand, to),
            },
            _ if !ty.is_vector() && !saturate && rounding == Rounding::Default => {
                return self.cast(operand, to);
            }
            _ => {
                let saturation = if saturate { "_sat" } else { "" };
                let rounding =
                    if rounding == Rounding::Default { "" } else { &format!("_{rounding}") };
                format!("convert_{}{saturation}{rounding}", self.prelude.type_name(to))
            }
        };
        Expr::call(&name, &[operand], to)
    }

    pub(super) fn bitcast(&mut self, value: Value, ty: Type) -> Expr {
        let (operand, ty) = (self.operand(value), CType::signed(ty));
        let name = self.prelude.type_name(ty);
        let function = if self.prelude.is_cuda() {
            format!("{}<{name}>", self.prelude.helper("bitcast", Specialization::NONE))
        } else if self.prelude.is_sycl() {
            format!("sycl::bit_cast<{name}>")
        } else {
            format!("as_{name}")
        };
        Expr::call(&function, &[operand], ty)
    }
}

/// The rounding mode as `vstore_half` or PTX names it, or the function that rounds so.
fn half_rounding(rounding: Rounding, dialect: Dialect) -> &'static str {
    let (opencl, ptx, function) = match rounding {
        Rounding::Default | Rounding::NearestEven => ("rte", "rn", "rint"),
        Rounding::TowardZero => ("rtz", "rz", "trunc"),
        Rounding::Up => ("rtp", "rp", "ceil"),
        Rounding::Down => ("rtn", "rm", "floor"),
    };
    match dialect {
        Dialect::OpenCl => opencl,
        Dialect::Cuda => ptx,
        Dialect::Sycl | Dialect::C => function,
    }
}

/// How an intrinsic's name ends, if the rounding has a direction.
fn cuda_rounding(rounding: Rounding) -> Option<&'static str> {
    match rounding {
        Rounding::Default | Rounding::NearestEven => None,
        Rounding::TowardZero => Some("rz"),
        Rounding::Up => Some("ru"),
        Rounding::Down => Some("rd"),
    }
}

/// The intrinsic for a conversion to a float that a cast would round otherwise.
fn cuda_intrinsic(from: CType, to: CType, rounding: Rounding) -> Option<String> {
    let mode = cuda_rounding(rounding)?;
    let sign = if from.unsigned { "u" } else { "" };
    let source = match (from.scalar(), to.scalar()) {
        (Scalar::I32, Scalar::F32) => "int",
        (Scalar::I64, Scalar::F32 | Scalar::F64) => "ll",
        (Scalar::F64, Scalar::F32) => "double",
        _ => return None,
    };
    Some(format!("__{sign}{source}2{}_{mode}", to.opencl_name()))
}
