//! Inline PTX, which NVIDIA's compilers take in CUDA and in OpenCL C.

use kerngrad_ir::{Inst, Type};

use super::Printer;
use super::builtin::string_literal;
use crate::prelude::CType;

impl Printer<'_> {
    pub(super) fn assembly(&mut self, inst: Inst, text: &str) {
        let f = self.f;
        let (mut outputs, mut inputs) = (Vec::new(), Vec::new());
        for &result in &f[inst].results {
            let variable = self.new_variable(result, CType::signed(f.ty(result)));
            self.declare(result, &variable, None);
            outputs.push(format!("\"={}\"({variable})", constraint(f.ty(result))));
            self.exprs.insert(result, variable);
        }
        for &arg in &f[inst].args {
            inputs.push(format!(
                "\"{}\"({})",
                constraint(f.ty(arg)),
                self.operand_for(arg, arg, false)
            ));
        }
        let template = string_literal(with_registers_escaped(text).as_bytes());
        self.line(format!(
            "asm volatile({template} : {} : {} : \"memory\");",
            outputs.join(", "),
            inputs.join(", ")
        ));
    }
}

fn constraint(ty: Type) -> char {
    match ty {
        Type::F32 => 'f',
        Type::F64 => 'd',
        Type::I32 => 'r',
        _ if ty.bytes() == 2 => 'h',
        _ => 'l',
    }
}

/// A `%` before anything but an operand's number is doubled.
fn with_registers_escaped(text: &str) -> String {
    let mut pieces = text.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        text + if piece.starts_with(|c: char| c.is_ascii_digit()) { "%" } else { "%%" } + piece
    })
}
