//! One kernel: its signature, its values, and the choice of who writes each operation.

use std::collections::BTreeSet;

use kerngrad_ir::{self as ir, Constant, Def, Diagnostic, Function, Inst, ParamKind, Type, Value};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    Decoration, ExecutionMode, ExecutionModel, FunctionControl, FunctionParameterAttribute, Op,
    Word,
};
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, ids, statement};
use super::types::storage_class;
use crate::SubGroups;
use crate::memory::is_handed_over;
use crate::precautions::Precautions;

pub struct Writer<'a> {
    pub f: &'a Function,
    pub asm: &'a mut Assembler,
    pub sub_groups: SubGroups,
    pub code: Vec<Instruction>,
    /// The private variables, which must open the first block.
    pub variables: Vec<Instruction>,
    /// The built-in variables that are read.
    pub interface: BTreeSet<Word>,
    /// The label of the open block.
    pub block: Word,
    pub ids: FxHashMap<Value, Word>,
    /// The type that each pointer points to, unless that is a byte.
    pub pointees: FxHashMap<Value, Word>,
}

pub fn write(
    f: &Function,
    sub_groups: SubGroups,
    precautions: Precautions,
    asm: &mut Assembler,
) -> Result<(), Diagnostic> {
    let (id, entry) = (asm.fresh(), asm.fresh());
    let (code, variables, interface, ids, pointees) = Default::default();
    let mut writer =
        Writer { f, asm, sub_groups, code, variables, interface, block: entry, ids, pointees };
    let head = writer.signature(id);
    writer.declare_variables(precautions);
    writer.region(f.body)?;
    let Writer { code, variables, interface, .. } = writer;
    let entry = Instruction::new(Op::Label, None, Some(entry), Vec::new());
    let end = [Op::Return, Op::FunctionEnd].map(|op| statement(op, Vec::new()));
    asm.code.extend(head.into_iter().chain([entry]).chain(variables).chain(code).chain(end));
    add_entry_point(f, id, interface, precautions, asm);
    Ok(())
}

fn add_entry_point(
    f: &Function,
    id: Word,
    interface: BTreeSet<Word>,
    precautions: Precautions,
    asm: &mut Assembler,
) {
    let mut operands =
        vec![ExecutionModel::Kernel.into(), Operand::IdRef(id), f.name.as_str().into()];
    operands.extend(interface.into_iter().map(Operand::IdRef));
    asm.module.entry_points.push(statement(Op::EntryPoint, operands));
    let mut add_mode = |mode: ExecutionMode, numbers: &[u32]| {
        let mut operands = vec![Operand::IdRef(id), mode.into()];
        operands.extend(numbers.iter().copied().map(Operand::from));
        asm.module.execution_modes.push(statement(Op::ExecutionMode, operands));
    };
    if let Some(size) = f.required_group_size {
        add_mode(ExecutionMode::LocalSize, &size);
    }
    if !f.may_contract || precautions.negation {
        add_mode(ExecutionMode::ContractionOff, &[]);
    }
}

impl Writer<'_> {
    /// The instructions before the first label.
    fn signature(&mut self, id: Word) -> Vec<Instruction> {
        let params = Vec::from_iter((0..self.f.params.len()).map(|index| self.parameter(index)));
        let void = self.asm.void();
        let types = [void].into_iter().chain(params.iter().filter_map(|param| param.result_type));
        let ty = self.asm.declare(Op::TypeFunction, None, types.map(Operand::IdRef).collect());
        let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(ty)];
        [vec![Instruction::new(Op::Function, Some(void), Some(id), operands)], params].concat()
    }

    fn parameter(&mut self, index: usize) -> Instruction {
        use FunctionParameterAttribute::{ByVal, NoAlias};
        let (f, id) = (self.f, self.asm.fresh());
        let (param, value) = (&f.params[index], f.param_values()[index]);
        let attribute = match param.kind {
            ParamKind::Struct(_) => Some(ByVal),
            ParamKind::Buffer { restrict: true, .. } if !is_handed_over(f, value) => Some(NoAlias),
            _ => None,
        };
        if let Some(attribute) = attribute {
            self.asm.decorate(id, Decoration::FuncParamAttr, [attribute.into()]);
        }
        let ty = match f.root_layout(value).zip(f.ty(value).space()) {
            Some((layout, space)) => {
                let pointee = self.asm.layout(layout);
                self.pointees.insert(value, pointee);
                self.asm.decorate(id, Decoration::Alignment, [(layout.align() as u32).into()]);
                self.asm.pointer_type(storage_class(space), pointee)
            }
            None => self.asm.ty(f.ty(value)),
        };
        self.asm.name(id, &param.name);
        self.ids.insert(value, id);
        Instruction::new(Op::FunctionParameter, Some(ty), Some(id), Vec::new())
    }

    pub fn instruction(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let f = self.f;
        let args = f[inst].args.as_slice();
        match f[inst].op {
            ir::Op::If => self.branch(inst)?,
            ir::Op::For(counting) => self.counted_loop(inst, counting)?,
            ir::Op::Loop => self.general_loop(inst)?,
            ir::Op::AbandonIf => self.abandon_if(args[0]),
            ir::Op::Comment(_) | ir::Op::Forget => {}
            ir::Op::Store(access) => self.store(args[0], args[1], access),
            ir::Op::Barrier(scope, fenced) => self.barrier(scope, fenced),
            ir::Op::Fence(fenced, _) => self.fence(fenced),
            ir::Op::Image(ir::ImageOp::Write) => self.write_image(args),
            _ => {
                let Some(id) = f[inst].results.first().and_then(|&it| self.expression(inst, it))
                else {
                    let message = "this operation cannot be written as SPIR-V";
                    return Err(Diagnostic::new(f[inst].location, message)
                        .with_help("choose another target"));
                };
                self.ids.insert(f[inst].results[0], id);
            }
        }
        Ok(())
    }

    fn expression(&mut self, inst: Inst, result: Value) -> Option<Word> {
        let f = self.f;
        let (args, ty) = (f[inst].args.as_slice(), f.ty(result));
        Some(match f[inst].op {
            ir::Op::Neg => self.apply(Op::FNegate, ty, args),
            ir::Op::Add => self.operator([Op::FAdd, Op::IAdd], args),
            ir::Op::Sub => self.operator([Op::FSub, Op::ISub], args),
            ir::Op::Mul => self.operator([Op::FMul, Op::IMul], args),
            ir::Op::Div => self.apply(Op::FDiv, ty, args),
            ir::Op::Int(op) => self.int_op(op, args)?,
            ir::Op::Math(function, accuracy) => self.math(function, accuracy, args, ty)?,
            ir::Op::Compare(predicate) => self.compare(predicate, args, ty),
            ir::Op::Select => self.select(args, ty),
            ir::Op::Convert(conversion) => self.convert(conversion, args[0], ty)?,
            ir::Op::Bitcast if self.asm.ty(f.ty(args[0])) == self.asm.ty(ty) => self.value(args[0]),
            ir::Op::Bitcast => self.apply(Op::Bitcast, ty, args),
            ir::Op::Construct => self.apply(Op::CompositeConstruct, ty, args),
            ir::Op::Extract(lane) => {
                let vector = self.value(args[0]);
                self.extract(vector, lane, ty)
            }
            ir::Op::Offset { stride } => self.offset(args[0], args[1], stride, result),
            ir::Op::PointerToInt => self.apply(Op::ConvertPtrToU, ty, args),
            ir::Op::IntToPointer => self.apply(Op::ConvertUToPtr, ty, args),
            ir::Op::Load(access) => self.load(args[0], ty, access),
            ir::Op::Atomic(op, _) => self.atomic(op, args, ty)?,
            ir::Op::Collective(_, kind) => self.collective(kind, args, ty)?,
            ir::Op::Launch(query, dimension) => self.launch_query(query, dimension),
            ir::Op::Group(query) => self.group_query(query),
            ir::Op::Image(op) => self.image(op, args, ty)?,
            ir::Op::Printf(ref format) => self.printf(format, args),
            _ => return None,
        })
    }

    /// `value` in the type that [`Assembler::ty`] gives it.
    pub fn value(&mut self, value: Value) -> Word {
        let ty = self.f.ty(value);
        match self.f[value].def {
            Def::Constant(constant) => self.asm.constant(constant),
            Def::Undefined => self.asm.constant(Constant::int(ty, 0)),
            _ if ty.is_pointer() => {
                let byte = self.asm.ty(Type::I8);
                self.pointer_to(value, byte)
            }
            _ => self.ids[&value],
        }
    }

    pub fn values(&mut self, values: &[Value]) -> Vec<Word> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub fn emit(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.asm.fresh();
        self.code.push(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    pub fn effect(&mut self, op: Op, operands: Vec<Operand>) {
        self.code.push(statement(op, operands));
    }

    /// An instruction whose operands are these ids.
    pub fn compute(&mut self, op: Op, ty: Type, operands: &[Word]) -> Word {
        let ty = self.asm.ty(ty);
        self.emit(op, ty, ids(operands))
    }

    /// An instruction whose operands are these values.
    pub fn apply(&mut self, op: Op, ty: Type, args: &[Value]) -> Word {
        let operands = self.values(args);
        self.compute(op, ty, &operands)
    }

    pub fn extract(&mut self, vector: Word, lane: u8, ty: Type) -> Word {
        let ty = self.asm.ty(ty);
        self.emit(Op::CompositeExtract, ty, vec![Operand::IdRef(vector), u32::from(lane).into()])
    }
}
