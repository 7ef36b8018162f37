//! Collectives of a gang. Only its active lanes take part.

use kerngrad_ir::{Collective, Combine, Inst, Value};

use super::Printer;
use crate::prelude::CType;

impl Printer<'_> {
    pub(super) fn collective(&mut self, inst: Inst, kind: Collective) {
        let (args, result) = (&self.f[inst].args, self.f[inst].results[0]);
        let expression = match kind {
            Collective::Reduce(how) => self.combine("v_reduce", how, args[0]),
            Collective::InclusiveScan(how) | Collective::ExclusiveScan(how) => {
                let is_inclusive = matches!(kind, Collective::InclusiveScan(_));
                let name = if is_inclusive { "v_scan" } else { "v_scan_before" };
                format!("({}){}", self.type_of(result), self.combine(name, how, args[0]))
            }
            _ if self.varies(result) => {
                let name = self.helper("v_permute", self.held(result));
                format!("{name}({}, (kg_mask){})", self.vector(args[0]), self.vector(args[1]))
            }
            _ => {
                let lane = format!("(int)({} % KG_LANES)", self.operand(args[1]));
                self.lane(args[0], &lane)
            }
        };
        self.define(result, &expression);
    }

    pub(super) fn lockstep_max(&mut self, inst: Inst) {
        let greatest = self.combine("v_reduce", Combine::Max, self.f[inst].args[0]);
        self.define(self.f[inst].results[0], &greatest);
    }

    pub(super) fn combine(&mut self, template: &str, how: Combine, x: Value) -> String {
        let is_signed = matches!(how, Combine::Min | Combine::Max);
        let name = self.variant(template, how.name(), CType::new(self.f.ty(x), !is_signed));
        format!("{name}({}, {})", self.reading(x, true, is_signed), self.mask.clone())
    }
}
