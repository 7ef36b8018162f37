//! Barriers and fences.

use kerngrad_ir::{Fenced, Scope};

use super::Printer;
use crate::SubGroups;

fn flags(fenced: Fenced) -> &'static str {
    match (fenced.local, fenced.global) {
        (true, true) => "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE",
        (false, true) => "CLK_GLOBAL_MEM_FENCE",
        (true, false) => "CLK_LOCAL_MEM_FENCE",
        (false, false) => "0",
    }
}

impl Printer<'_> {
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
}
