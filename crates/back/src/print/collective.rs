//! Collectives, and the local memory through which they exchange values.

use kerngrad_ir::{Collective, Combine, Inst, Layout, Op, Scope, Space, Value};

use super::Printer;
use super::expr::Expr;
use super::statement::Statement;
use crate::SubGroups;
use crate::memory::group_size;
use crate::prelude::{CType, SLOTS, Specialization};

const WARPS_PER_GROUP: u64 = 32;
const WARP_WIDTH: u64 = 32;

fn slots_name(ty: CType) -> String {
    format!("kg_slots_{}", ty.opencl_name())
}

impl Printer<'_> {
    /// Whether the driver has sub-group built-ins. Asking enables them.
    pub(super) fn has_native_sub_groups(&mut self) -> bool {
        match self.prelude.target.sub_groups {
            SubGroups::Intel => true,
            SubGroups::Khronos => {
                self.prelude.enable("cl_khr_subgroups");
                true
            }
            _ => false,
        }
    }

    /// Whether the collective asks if a condition, widened to all ones, holds anywhere in a warp.
    fn is_warp_vote(&self, scope: Scope, kind: Collective, value: Value) -> bool {
        let is_condition = match self.f.definition(value) {
            Some((Op::Select, &[_, yes, no])) => {
                [yes, no].map(|side| self.f.as_int(side)) == [Some(-1), Some(0)]
            }
            _ => false,
        };
        self.prelude.target.sub_groups == SubGroups::Warps
            && (scope, kind) == (Scope::SubGroup, Collective::Reduce(Combine::Or))
            && is_condition
    }

    pub(super) fn collective(&mut self, scope: Scope, kind: Collective, args: &[Value]) -> Expr {
        let (name, combine) = match kind {
            Collective::Reduce(combine) => ("reduce", combine),
            Collective::InclusiveScan(combine) => ("scan_inclusive", combine),
            Collective::ExclusiveScan(combine) => ("scan_exclusive", combine),
            Collective::Broadcast if scope == Scope::WorkGroup => ("broadcast", Combine::Add),
            _ => ("shuffle", Combine::Add),
        };
        let name = format!("{scope}_{name}");
        let unsigned = !matches!(combine, Combine::Min | Combine::Max);
        let ty = CType::new(self.f.ty(args[0]), unsigned);
        let mut operands = vec![self.operand_as(args[0], unsigned)];
        operands.extend(self.operands_as(&args[1..], false));
        if self.is_warp_vote(scope, kind, args[0]) {
            let helper = self.prelude.helper("sub_group_any", Specialization::of(ty));
            return Expr::call(&helper, &operands, ty);
        }
        if scope == Scope::WorkGroup || self.prelude.target.sub_groups == SubGroups::Emulated {
            operands.push(self.reserve_slots(kind, ty));
        } else if self.has_native_sub_groups() && args.len() == 1 && ty.scalar().bits() >= 32 {
            let operation = combine.name().trim_start_matches("u_");
            if matches!(operation, "add" | "min" | "max") {
                return Expr::call(&format!("{name}_{operation}"), &operands, ty);
            }
        }
        let has_whole_warps = self.prelude.target.sub_groups == SubGroups::Warps
            && group_size(self.f).is_some_and(|size| size.is_multiple_of(WARP_WIDTH));
        let is_whole = has_whole_warps && matches!(kind, Collective::Reduce(_));
        let name = if is_whole { format!("whole_{name}") } else { name };
        let instance = Specialization { variant: combine.name(), ..Specialization::of(ty) };
        Expr::call(&self.prelude.helper(&name, instance), &operands, ty)
    }

    /// The array for this width, which all the collectives of a kernel share.
    fn reserve_slots(&mut self, kind: Collective, ty: CType) -> Expr {
        let target = self.prelude.target;
        let needed = match target.max_group_size {
            _ if target.sub_groups == SubGroups::Warps && kind != Collective::Shuffle => {
                WARPS_PER_GROUP
            }
            Some(most) => group_size(self.f).unwrap_or(most),
            None => SLOTS,
        };
        let count = self.slots.entry(ty.bits().ty).or_default();
        *count = needed.max(*count);
        Expr::name(slots_name(ty.bits()), ty)
    }

    pub(super) fn slot_names(&self) -> impl Iterator<Item = String> {
        self.slots.keys().map(|&ty| slots_name(CType::unsigned(ty)))
    }

    pub(super) fn slot_declarations(&mut self) -> Vec<Statement> {
        let declared = self.slots.clone();
        let declaration = |(ty, count)| {
            let ty = CType::unsigned(ty);
            let slot =
                Layout::Number { scalar: ty.scalar(), lanes: ty.ty.lanes(), unsigned: ty.unsigned };
            let slots = Layout::Array(slot.into(), count);
            Statement::Line(self.declaration(Space::Local, &slots, 1, &slots_name(ty)) + ";")
        };
        declared.into_iter().map(declaration).collect()
    }

    /// Tells CUDA the required size, so that the helpers of collectives need no loops.
    pub(super) fn group_shape_hints(&self) -> Vec<Statement> {
        let is_collective = |inst: Inst| matches!(self.f[inst].op, Op::Collective(..));
        let matters =
            self.prelude.is_cuda() && self.f.walk(self.f.body).into_iter().any(is_collective);
        let extents = self.f.required_group_size.filter(|_| matters).into_iter().flatten();
        let hint = |(extent, axis)| {
            Statement::Line(format!("__builtin_assume(blockDim.{axis} == {extent});"))
        };
        extents.zip(["x", "y", "z"]).map(hint).collect()
    }
}
