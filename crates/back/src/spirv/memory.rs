//! Variables, addresses, loads, stores and atomics.
//!
//! The IR's pointers are untyped and SPIR-V's are not, so each is cast to what its user needs.

use kerngrad_ir::{Access, AtomicOp, Constant, Layout, Scalar, Space, Type, Value, Variable};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    Capability, Decoration, MemoryAccess, Op, OpenclStd100Op, Scope, StorageClass, Word,
};

use super::assembler::ids;
use super::kernel::Writer;
use super::types::storage_class;
use crate::memory::{BYTE, element, is_packed};
use crate::precautions::Precautions;

fn memory_operands(operands: &[Word], access: Access) -> Vec<Operand> {
    let mut flags = MemoryAccess::ALIGNED;
    flags.set(MemoryAccess::VOLATILE, access.volatile);
    [ids(operands), vec![flags.into(), (access.align.min(1 << 16) as u32).into()]].concat()
}

impl Writer<'_> {
    pub fn declare_variables(&mut self, precautions: Precautions) {
        let f = self.f;
        for value in f.variables() {
            let Some(variable) = f.as_variable(value) else { continue };
            let (id, pointee) = self.variable(self.space(value), variable);
            self.asm.decorate(id, Decoration::Alignment, [(variable.align as u32).into()]);
            if let Some(name) = &f[value].name {
                self.asm.name(id, name);
            }
            self.ids.insert(value, id);
            self.pointees.insert(value, pointee);
            if precautions.local_arrays && self.space(value) == Space::Local {
                let (cell, address) =
                    (self.temporary(Type::I64), self.compute(Op::ConvertPtrToU, Type::I64, &[id]));
                let access = Access { align: 8, volatile: true };
                self.effect(Op::Store, memory_operands(&[cell, address], access));
            }
        }
    }

    /// The variable, and the type that it points to.
    fn variable(&mut self, space: Space, variable: &Variable) -> (Word, Word) {
        if let (Space::Constant, &Layout::Number { scalar, .. }) =
            (space, element(&variable.layout))
        {
            return self.asm.constant_data(scalar, variable.initial.as_deref().unwrap_or_default());
        }
        let (class, pointee) = (storage_class(space), self.asm.layout(&variable.layout));
        if space == Space::Private {
            return (self.private(pointee), pointee);
        }
        let pointer = self.asm.pointer_type(class, pointee);
        (self.asm.add_global(Op::Variable, Some(pointer), vec![class.into()]), pointee)
    }

    fn private(&mut self, pointee: Word) -> Word {
        let (class, id) = (StorageClass::Function, self.asm.fresh());
        let pointer = self.asm.pointer_type(class, pointee);
        self.variables.push(Instruction::new(
            Op::Variable,
            Some(pointer),
            Some(id),
            vec![class.into()],
        ));
        id
    }

    pub fn temporary(&mut self, ty: Type) -> Word {
        let pointee = self.asm.ty(ty);
        self.private(pointee)
    }

    fn space(&self, pointer: Value) -> Space {
        self.f.ty(pointer).space().unwrap_or(Space::Private)
    }

    pub fn pointer_to(&mut self, pointer: Value, pointee: Word) -> Word {
        let id = self.ids.get(&pointer).copied().unwrap_or_else(|| self.value(pointer));
        if pointee == self.pointees.get(&pointer).copied().unwrap_or_else(|| self.asm.ty(Type::I8))
        {
            return id;
        }
        let ty = self.asm.pointer_type(storage_class(self.space(pointer)), pointee);
        self.emit(Op::Bitcast, ty, ids(&[id]))
    }

    fn place(&mut self, pointer: Value, ty: Type) -> Word {
        let pointee = self.asm.ty(ty);
        self.pointer_to(pointer, pointee)
    }

    /// Steps over the declared elements if they have the size of the stride, and else over bytes.
    pub fn offset(&mut self, base: Value, index: Value, stride: u64, result: Value) -> Word {
        let f = self.f;
        let step = match f.root_layout(f.root(base)).map(element) {
            _ if stride == 0 => return self.value(base),
            Some(declared) if declared.size() == stride => declared.clone(),
            _ if stride == 1 => BYTE,
            _ => Layout::array(BYTE, stride),
        };
        let pointee = self.asm.layout(&step);
        let ty = self.asm.pointer_type(storage_class(self.space(base)), pointee);
        let base = self.pointer_to(base, pointee);
        let index = match f.ty(index) {
            Type::I64 => self.value(index),
            _ => self.apply(Op::SConvert, Type::I64, &[index]),
        };
        self.pointees.insert(result, pointee);
        self.emit(Op::InBoundsPtrAccessChain, ty, ids(&[base, index]))
    }

    /// The operands with which `vloadn` and `vstoren` reach the vector at `pointer`.
    fn lanes_at(&mut self, pointer: Value, ty: Type) -> Vec<Operand> {
        ids(&[self.asm.constant(Constant::int(Type::I64, 0)), self.place(pointer, ty.element())])
    }

    pub fn load(&mut self, pointer: Value, ty: Type, access: Access) -> Word {
        if is_packed(ty, access) {
            let operands =
                [self.lanes_at(pointer, ty), vec![u32::from(ty.lanes()).into()]].concat();
            return self.extended(OpenclStd100Op::vloadn, Some(ty), operands);
        }
        let (place, ty) = (self.place(pointer, ty), self.asm.ty(ty));
        self.emit(Op::Load, ty, memory_operands(&[place], access))
    }

    pub fn store(&mut self, pointer: Value, value: Value, access: Access) {
        let (ty, value) = (self.f.ty(value), self.value(value));
        if is_packed(ty, access) {
            let operands = [ids(&[value]), self.lanes_at(pointer, ty)].concat();
            self.extended(OpenclStd100Op::vstoren, None, operands);
        } else {
            let place = self.place(pointer, ty);
            self.effect(Op::Store, memory_operands(&[place, value], access));
        }
    }

    /// Fitting leaves only relaxed atomics, and expansion no arithmetic on floats.
    pub fn atomic(&mut self, op: AtomicOp, args: &[Value], ty: Type) -> Option<Word> {
        let op = match op {
            AtomicOp::Exchange => Op::AtomicExchange,
            AtomicOp::CompareExchange => Op::AtomicCompareExchange,
            AtomicOp::Add => Op::AtomicIAdd,
            AtomicOp::Min => Op::AtomicSMin,
            AtomicOp::Max => Op::AtomicSMax,
            AtomicOp::UMin => Op::AtomicUMin,
            AtomicOp::UMax => Op::AtomicUMax,
            AtomicOp::And => Op::AtomicAnd,
            AtomicOp::Or => Op::AtomicOr,
            AtomicOp::Xor => Op::AtomicXor,
            AtomicOp::Load | AtomicOp::Store | AtomicOp::Sub => return None,
        };
        if ty.scalar().map(Scalar::bits) == Some(64) {
            self.asm.require(Capability::Int64Atomics);
        }
        let scope =
            if self.space(args[0]) == Space::Local { Scope::Workgroup } else { Scope::Device };
        let (scope, relaxed) = (self.asm.int(scope as u32), self.asm.int(0));
        let rest = match self.values(&args[1..])[..] {
            [expected, desired] => vec![relaxed, desired, expected],
            ref operand => operand.to_vec(),
        };
        let operands = [vec![self.place(args[0], ty), scope, relaxed], rest].concat();
        Some(self.compute(op, ty, &operands))
    }
}
