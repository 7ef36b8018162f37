//! Operators, comparisons and selections.

use kerngrad_ir::{IntOp, Predicate, Scalar, Type, Value};

use super::Printer;
use super::expr::{Expr, Shape};
use crate::prelude::CType;

/// C computes on these as `int`.
fn is_promoted(ty: Type) -> bool {
    [Type::I8, Type::I16, Type::F16].contains(&ty)
}

impl Printer<'_> {
    pub(super) fn operator(
        &mut self,
        operator: &'static str,
        args: &[Value],
        unsigned: bool,
    ) -> Expr {
        let (mut left, right) =
            (self.operand_as(args[0], unsigned), self.operand_as(args[1], unsigned));
        let ty = left.ty;
        if is_promoted(ty.ty) && unsigned && matches!(operator, "*" | "<<") {
            left = self.cast(left, CType::unsigned(Type::I32));
        }
        self.demoted(left.binary(operator, &right), ty)
    }

    fn demoted(&mut self, expr: Expr, ty: CType) -> Expr {
        if is_promoted(ty.ty) { expr.cast(&self.prelude.type_name(ty), ty) } else { expr }
    }

    pub(super) fn multiply(&mut self, args: &[Value]) -> Expr {
        let ty = self.f.ty(args[0]);
        if self.f.may_contract || !self.prelude.is_cuda() || !ty.is_float() {
            return self.operator("*", args, false);
        }
        // CUDA has no pragma for it, but never fuses these.
        let product = if ty == Type::F32 { "__fmul_rn" } else { "__dmul_rn" };
        Expr::call(product, &self.operands_as(args, false), CType::signed(ty))
    }

    /// The signedness that needs the fewest casts, for an operation that works with either.
    fn prevailing_sign(&self, args: &[Value]) -> bool {
        args.iter().find_map(|arg| self.exprs.get(arg)).is_some_and(|expr| expr.ty.unsigned)
    }

    pub(super) fn int_op(&mut self, op: IntOp, args: &[Value]) -> Expr {
        use IntOp::*;
        let (is_bool, either) = (self.f.ty(args[0]) == Type::BOOL, self.prevailing_sign(args));
        let (operator, unsigned) = match op {
            Not if is_bool => return self.operand(args[0]).negated(),
            Not => {
                let operand = self.operand(args[0]);
                return self.demoted(operand.prefixed("~"), operand.ty);
            }
            And if is_bool => ("&&", false),
            Or if is_bool => ("||", false),
            Xor if is_bool => ("!=", false),
            And => ("&", either),
            Or => ("|", either),
            Xor => ("^", either),
            WrappingAdd => ("+", true),
            WrappingSub => ("-", true),
            WrappingMul => ("*", true),
            SDiv | UDiv => ("/", op == UDiv),
            SRem | URem => ("%", op == URem),
            Shl => ("<<", true),
            SShr | UShr => (">>", op == UShr),
            _ => return self.int_builtin(op, args),
        };
        self.operator(operator, args, unsigned)
    }

    pub(super) fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Expr {
        use Predicate::*;
        let ty = self.f.ty(a);
        let unsigned = match predicate {
            Eq | Ne => self.prevailing_sign(&[a, b]),
            Lt | Le => false,
            ULt | ULe => true,
        };
        let (left, right) = (self.operand_for(a, a, unsigned), self.operand_for(b, a, unsigned));
        let swapped = left.constant.is_some();
        let (operator, opposite) = match (predicate, swapped) {
            (Eq, _) => ("==", "!="),
            (Ne, _) => ("!=", "=="),
            (Lt | ULt, false) => ("<", ">="),
            (Le | ULe, false) => ("<=", ">"),
            (Lt | ULt, true) => (">", "<="),
            (Le | ULe, true) => (">=", "<"),
        };
        let (left, right) = if swapped { (right, left) } else { (left, right) };
        let comparison = left.binary(operator, &right);
        if ty.is_vector() {
            self.mask_from(comparison, ty)
        } else if ty.is_float() && !matches!(predicate, Eq | Ne) {
            comparison
        } else {
            comparison.shaped(Shape::Opposite(Box::new(left.binary(opposite, &right))))
        }
    }

    /// A vector of booleans from OpenCL's answer to a test of `tested`, whose lanes are as wide.
    pub(super) fn mask_from(&mut self, answer: Expr, tested: Type) -> Expr {
        let ty = CType::signed(tested.with_scalar(Scalar::Bool));
        match CType::signed(tested).bits().scalar() {
            Scalar::I32 => answer.typed(ty),
            _ => Expr::call(&format!("convert_{}", ty.opencl_name()), &[answer], ty),
        }
    }

    pub(super) fn select(&mut self, args: &[Value], result: Value) -> Expr {
        let (condition, unsigned) = (self.operand(args[0]), self.prevailing_sign(&args[1..]));
        let [then, otherwise] = [1, 2].map(|arm| self.operand_for(args[arm], result, unsigned));
        if !condition.ty.ty.is_vector() {
            return self.demoted(condition.conditional(&then, &otherwise), then.ty);
        }
        let (ty, mask_type) = (then.ty, CType::signed(then.ty.bits().ty));
        let mask = match mask_type.scalar() {
            Scalar::I32 => condition,
            _ => {
                Expr::call(&format!("convert_{}", mask_type.opencl_name()), &[condition], mask_type)
            }
        };
        Expr::call("select", &[otherwise, then, mask], ty)
    }
}
