//! The head and the end of a function that is no kernel.

use kerngrad_ir::{Param, ParamKind, Value};

use super::Printer;
use crate::memory::BYTE;
use crate::prelude::CType;

impl Printer<'_> {
    /// What stands before its name.
    pub(super) fn plain_head(&mut self) -> String {
        let f = self.f;
        let result = match f[f.body].yields.first() {
            Some(&value) => self.prelude.type_name(CType::signed(f.ty(value))),
            None => "void".to_owned(),
        };
        let place = if self.prelude.is_cuda() { " __device__" } else { "" };
        format!("static{place} inline {result}")
    }

    /// A pointer to bytes is declared `void*`, so that the caller can pass its own structs.
    pub(super) fn plain_pointer(
        &mut self,
        param: &Param,
        value: Value,
        name: &str,
    ) -> Option<String> {
        let ParamKind::Buffer { ref element, is_const, .. } = param.kind else { return None };
        let qualifier = self.prelude.qualifier(self.space(value));
        let start = format!(
            "{qualifier}{}",
            if is_const && !qualifier.starts_with("constant") { "const " } else { "" }
        );
        let ty = format!("{start}{}*", self.prelude.element_name(element));
        if *element != BYTE {
            return Some(format!("{ty} {name}"));
        }
        let given = self.names.fresh(Some(&format!("{name}_address")));
        self.line(format!("{ty} {name} = ({ty}){given};"));
        Some(format!("{start}void* {given}"))
    }

    pub(super) fn body_and_return(&mut self, value: Value) {
        let f = self.f;
        f[f.body].insts.iter().for_each(|&inst| self.instruction(inst));
        let value = self.operand(value);
        self.line(format!("return {value};"));
    }
}
