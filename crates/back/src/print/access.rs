//! Loads, stores and atomics.

use kerngrad_ir::{Access, AtomicOp, Contention, Layout, Scalar, Type, Value};

use super::Printer;
use super::expr::Expr;
use crate::memory::is_packed;
use crate::prelude::{CType, Specialization};

impl Printer<'_> {
    pub(super) fn load(&mut self, pointer: Value, ty: Type, access: Access) -> Expr {
        if is_packed(ty, access) && !self.prelude.is_cpp() {
            let lanes = self.pointer(pointer, &Layout::of(ty.element()));
            return Expr::name(format!("vload{}(0, {lanes})", ty.lanes()), CType::signed(ty));
        }
        self.place(pointer, ty, false, access.volatile)
    }

    pub(super) fn store(&mut self, pointer: Value, value: Value, access: Access) {
        let ty = self.f.ty(value);
        let statement = if is_packed(ty, access) && !self.prelude.is_cpp() {
            let lanes = self.pointer(pointer, &Layout::of(ty.element()));
            format!("vstore{}({}, 0, {lanes});", ty.lanes(), self.operand_as(value, false))
        } else {
            let place = self.place(pointer, ty, true, access.volatile);
            place.assignment(&self.operand_as(value, place.ty.unsigned))
        };
        self.line(statement);
    }

    pub(super) fn accumulate(&mut self, pointer: Value, value: Value, contention: Contention) {
        let name = match contention {
            Contention::Scattered => "accumulate",
            Contention::Shared => "accumulate_shared",
        };
        let call = self.float_atomic(name, "add", pointer, value);
        self.line(format!("{call};"));
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, args: &[Value], ty: Type) -> Expr {
        use AtomicOp::*;
        let (opencl, cuda, sycl) = match op {
            Add if ty.is_float() => return self.float_atomic("fetch_add", "add", args[0], args[1]),
            Min | Max if ty.is_float() => {
                return self.float_atomic("atomic", op.name(), args[0], args[1]);
            }
            Exchange => ("xchg", "atomicExch", "exchange"),
            CompareExchange => ("cmpxchg", "atomicCAS", "swap_if"),
            Add => ("add", "atomicAdd", "fetch_add"),
            Min | UMin => ("min", "atomicMin", "fetch_min"),
            Max | UMax => ("max", "atomicMax", "fetch_max"),
            And => ("and", "atomicAnd", "fetch_and"),
            Or => ("or", "atomicOr", "fetch_or"),
            Xor => ("xor", "atomicXor", "fetch_xor"),
            Load | Store | Sub => unreachable!("fitting leaves no atomic {op}"),
        };
        let scalar = CType::signed(ty).scalar();
        let unsigned = match (op, self.pointees.get(args[0])) {
            (UMin | UMax, _) => true,
            (Min | Max, _) => false,
            // CUDA's other 64-bit atomics are all unsigned.
            _ if self.prelude.is_cuda() && scalar == Scalar::I64 => true,
            (_, pointee) => matches!(pointee, Layout::Number { unsigned: true, .. }),
        };
        let ty = CType::new(ty, unsigned);
        let pointee = Layout::Number { scalar, lanes: 1, unsigned: ty.unsigned };
        let mut operands = vec![self.pointer(args[0], &pointee)];
        operands.extend(self.operands_as(&args[1..], unsigned));
        if self.prelude.is_cuda() {
            return Expr::call(cuda, &operands, ty);
        }
        if self.prelude.is_sycl() && op == CompareExchange {
            return Expr::call(&self.prelude.helper(sycl, Specialization::NONE), &operands, ty);
        }
        if self.prelude.is_sycl() {
            let helper = self.prelude.helper("atomic_at", Specialization::NONE);
            return Expr::call(&format!("{helper}({}).{sycl}", operands[0]), &operands[1..], ty);
        }
        if scalar == Scalar::I64 && !matches!(op, Exchange | CompareExchange | Add) {
            self.prelude.enable("cl_khr_int64_extended_atomics");
        }
        Expr::call(&format!("{}_{opencl}", self.prelude.atomic_prefix(scalar)), &operands, ty)
    }

    fn float_atomic(&mut self, name: &str, variant: &'static str, to: Value, x: Value) -> Expr {
        let ty = CType::signed(self.f.ty(x));
        let helper =
            self.prelude.helper(name, Specialization { ty, space: self.space(to), variant });
        Expr::call(&helper, &[self.pointer(to, &Layout::of(ty.ty)), self.operand(x)], ty)
    }
}
