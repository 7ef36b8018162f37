//! What a work-item knows of the launch.

use kerngrad_ir::{GroupQuery, LaunchQuery, Type};

use super::Printer;
use super::expr::Expr;
use crate::prelude::CType;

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

impl Printer<'_> {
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
