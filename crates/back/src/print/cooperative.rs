//! Barriers, collectives and what a work-item knows of the launch.

use kerngrad_ir::{
    Collective, Combine, Fenced, GroupQuery, Inst, LaunchQuery, Layout, Op, Scope, Space, Type,
    Value,
};

use super::Printer;
use super::expr::Expr;
use super::statement::Statement;
use crate::SubGroups;
use crate::memory::group_size;
use crate::prelude::{CType, SLOTS, Specialization};

const WARPS_PER_GROUP: u64 = 32;
const WARP_WIDTH: u64 = 32;

fn flags(fenced: Fenced) -> &'static str {
    match (fenced.local, fenced.global) {
        (true, true) => "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE",
        (false, true) => "CLK_GLOBAL_MEM_FENCE",
        (true, false) => "CLK_LOCAL_MEM_FENCE",
        (false, false) => "0",
    }
}

/// SYCL's last dimension is the one along which neighbours lie.
fn sycl_query(query: LaunchQuery, dimension: u8) -> String {
    let name = match query {
        LaunchQuery::GlobalId => "global_id",
        LaunchQuery::GlobalSize => "global_range",
        LaunchQuery::LocalId => "local_id",
        LaunchQuery::LocalSize | LaunchQuery::EnqueuedLocalSize => "local_range",
        LaunchQuery::GroupId => "group",
        LaunchQuery::NumGroups => "group_range",
        LaunchQuery::GlobalOffset => return "0ULL".into(),
    };
    format!("kg_item.get_{name}({})", 2 - dimension)
}

fn slots_name(ty: CType) -> String {
    format!("kg_slots_{}", ty.opencl_name())
}

impl Printer<'_> {
    /// Whether the driver has sub-group built-ins. Asking enables them.
    fn has_native_sub_groups(&mut self) -> bool {
        match self.prelude.target.sub_groups {
            SubGroups::Intel => true,
            SubGroups::Khronos => {
                self.prelude.enable("cl_khr_subgroups");
                true
            }
            _ => false,
        }
    }

    fn call_plain_helper(&mut self, name: &str) -> String {
        format!("{}()", self.prelude.helper(name, Specialization::NONE))
    }

    pub(super) fn barrier(&mut self, scope: Scope, fenced: Fenced) {
        let on_warps = self.prelude.target.sub_groups == SubGroups::Warps;
        let call = match (scope, self.prelude.is_cuda()) {
            (Scope::SubGroup, true) if on_warps => "__syncwarp()".to_owned(),
            (Scope::SubGroup, _) if on_warps => self.call_plain_helper("sync_warp"),
            (Scope::SubGroup, _) if !self.prelude.is_cpp() && self.has_native_sub_groups() => {
                format!("sub_group_barrier({})", flags(fenced))
            }
            _ => self.prelude.group_barrier(flags(fenced)),
        };
        self.line(format!("{call};"));
    }

    pub(super) fn fence(&mut self, fenced: Fenced) {
        let call = match (fenced.global, self.prelude.is_cuda()) {
            _ if self.prelude.is_sycl() => {
                let scope = if fenced.global { "device" } else { "work_group" };
                format!(
                    "sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::{scope})"
                )
            }
            (true, true) => "__threadfence()".to_owned(),
            (false, true) => "__threadfence_block()".to_owned(),
            (true, false) => self.call_plain_helper("device_fence"),
            (false, false) => "mem_fence(CLK_LOCAL_MEM_FENCE)".to_owned(),
        };
        self.line(format!("{call};"));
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

    pub(super) fn launch_query(&mut self, query: LaunchQuery, dimension: u8) -> Expr {
        let long = CType::signed(Type::I64);
        if self.prelude.is_sycl() {
            // A `size_t` is another type than the `unsigned long long` that overloads expect.
            return self.cast(Expr::name(sycl_query(query, dimension), long.bits()), long);
        }
        if !self.prelude.is_cuda() {
            // OpenCL C 1.2 has only whole groups.
            let query = query.name().trim_start_matches("enqueued_");
            let call = Expr::name(format!("get_{query}({dimension})"), long.bits());
            return self.with_sign(call, false);
        }
        let axis = ["x", "y", "z"][usize::from(dimension)];
        let register =
            |name: &str| Expr::name(format!("{name}.{axis}"), CType::unsigned(Type::I32));
        let mut wide = |name| self.cast(register(name), long);
        match query {
            LaunchQuery::GlobalId => wide("blockIdx")
                .binary("*", &register("blockDim"))
                .binary("+", &register("threadIdx")),
            LaunchQuery::GlobalSize => wide("gridDim").binary("*", &register("blockDim")),
            LaunchQuery::LocalId => wide("threadIdx"),
            LaunchQuery::GroupId => wide("blockIdx"),
            LaunchQuery::LocalSize | LaunchQuery::EnqueuedLocalSize => wide("blockDim"),
            LaunchQuery::NumGroups => wide("gridDim"),
            LaunchQuery::GlobalOffset => Expr::name("0LL".into(), long),
        }
    }

    pub(super) fn group_query(&mut self, query: GroupQuery) -> Expr {
        if query == GroupQuery::WorkDim || self.has_native_sub_groups() {
            Expr::name(format!("get_{query}()"), CType::unsigned(Type::I32))
        } else {
            Expr::name(self.call_plain_helper(query.name()), CType::signed(Type::I32))
        }
    }
}
