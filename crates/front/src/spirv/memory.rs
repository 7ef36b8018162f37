//! Private variables, addresses, loads, stores and copies.

use rspirv::spirv::{MemoryAccess, Op};

use super::binary::Instruction;
use super::body::Body;
use super::constants::Operand;
use super::transcript::list;
use super::types::Type;
use super::{Id, Read};

struct Access {
    volatile: bool,
    align: u64,
}

impl Access {
    /// Reads the optional memory operands at the start of `words`, and gives the words after them.
    fn read<'w>(words: &'w [u32], ty: &Type) -> (Self, &'w [u32]) {
        let flags = MemoryAccess::from_bits_truncate(words.first().copied().unwrap_or(0));
        let stated = words.get(1).filter(|_| flags.contains(MemoryAccess::ALIGNED));
        let align = stated.map_or_else(|| ty.layout().align(), |&align| align.into());
        let rest = words.get(1 + usize::from(stated.is_some())..).unwrap_or_default();
        (Self { volatile: flags.contains(MemoryAccess::VOLATILE), align }, rest)
    }

    fn keyword(&self) -> &'static str {
        if self.volatile { "volatile" } else { "" }
    }
}

impl Body<'_, '_> {
    pub fn variable(&mut self, inst: &Instruction) -> Read<()> {
        let (ty, id) = (self.module.pointee(inst.id)?, inst.id);
        let align = ty.layout().align().max(self.module.alignment(id).unwrap_or(1));
        self.line(&format!("%v{id} = alloca {ty}, align {align}"));
        if self.module.name(id).is_some() {
            self.begin_lifetime(id);
        }
        if let Some(&initial) = inst.operands.get(1) {
            let initial = self.value(initial)?;
            self.line(&format!("store {initial}, ptr %v{id}, align {align}"));
        }
        Ok(())
    }

    /// A declaration names a variable, and leaves its contents undefined.
    pub fn begin_lifetime(&mut self, pointer: Id) {
        let id = self.module.without_casts(pointer);
        if self.module.definition(id).is_ok_and(|inst| inst.op == Op::Variable) {
            let variable = self.metadata.variable(id);
            self.record(&format!("#dbg_declare(ptr %v{id}, {variable}, null)"));
        }
    }

    pub fn memory(&mut self, inst: &Instruction) -> Read<Option<String>> {
        Ok(Some(match inst.op {
            Op::Load => {
                let (ty, pointer) = (self.result_type(inst)?, self.operand(inst, 0)?);
                let (access, _) = Access::read(inst.rest(1), &ty);
                format!("load {} {ty}, {pointer}, align {}", access.keyword(), access.align)
            }
            Op::Store => {
                let (pointer, value) = (self.operand(inst, 0)?, self.operand(inst, 1)?);
                let (access, _) = Access::read(inst.rest(2), &value.ty);
                format!("store {} {value}, {pointer}, align {}", access.keyword(), access.align)
            }
            Op::AccessChain | Op::InBoundsAccessChain => self.chain(inst, vec![Operand::int(0)])?,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.chain(inst, Vec::new())?,
            Op::CopyMemory => {
                let ty = self.module.pointee(inst.word(0)?)?;
                self.copy(inst, &Operand::int(ty.layout().size()), &ty, inst.rest(2))?
            }
            Op::CopyMemorySized => {
                let bytes = self.operand(inst, 2)?;
                self.copy(inst, &bytes, &Type::Void, inst.rest(3))?
            }
            _ => return Ok(None),
        }))
    }

    fn chain(&mut self, inst: &Instruction, mut indices: Vec<Operand>) -> Read<String> {
        let (base, pointee) = (self.operand(inst, 0)?, self.module.pointee(inst.word(0)?)?);
        indices.extend(self.operands(inst.rest(1))?);
        Ok(format!("getelementptr {pointee}, {}", list(&[vec![base], indices].concat())))
    }

    /// A second set of memory operands, if there is one, is the source's.
    fn copy(
        &mut self,
        inst: &Instruction,
        bytes: &Operand,
        ty: &Type,
        words: &[u32],
    ) -> Read<String> {
        let (to, from) = (self.operand(inst, 0)?, self.operand(inst, 1)?);
        let (first, rest) = Access::read(words, ty);
        let (second, _) = Access::read(if rest.is_empty() { words } else { rest }, ty);
        let argument = |pointer: &Operand, access: &Access| {
            format!("{} align {} {}", pointer.ty, access.align, pointer.value)
        };
        let (to, from) = (argument(&to, &first), argument(&from, &second));
        let volatile = first.volatile || second.volatile;
        Ok(format!("call void @llvm.memcpy({to}, {from}, {bytes}, i1 {volatile})"))
    }
}
