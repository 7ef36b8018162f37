//! The blocks of one function: operands, control flow and calls.
//!
//! The value `%N` is written `%vN`, and the block `%N` is `%bN`.

use rspirv::spirv::{Decoration, Op};
use rustc_hash::FxHashSet;

use super::binary::{Instruction, number};
use super::constants::{Operand, constant, global};
use super::debug::Metadata;
use super::module::{Function, Module};
use super::transcript::{list, quoted, refusal};
use super::types::Type;
use super::{Fault, Id, Read, invalid, unsupported};

/// Constant expressions nested deeper are refused, to bound the stack.
const MAX_DEPTH: u32 = 32;

pub struct Body<'b, 'm> {
    pub module: &'m Module<'m>,
    pub metadata: &'b mut Metadata<'m>,
    text: String,
    /// A block before the first, for what SPIR-V defines outside functions and LLVM inside them.
    prologue: String,
    in_prologue: FxHashSet<Id>,
    depth: u32,
    temporaries: u32,
    /// What follows each instruction to give its source position.
    location: String,
}

impl<'b, 'm> Body<'b, 'm> {
    pub fn transcribe(
        module: &'m Module<'m>,
        f: &Function,
        metadata: &'b mut Metadata<'m>,
    ) -> Read<String> {
        let (text, prologue, in_prologue, location) = Default::default();
        let mut body = Self {
            module,
            metadata,
            text,
            prologue,
            in_prologue,
            depth: 0,
            temporaries: 0,
            location,
        };
        for inst in f.body {
            if let Some(location) = body.metadata.location(inst) {
                body.location = format!(", !dbg {location}");
            }
            match body.define(inst) {
                Err(Fault::Unsupported(feature)) => body.line(&refusal(&feature)),
                outcome => outcome?,
            }
        }
        Ok(format!("prologue:\n{}br label %b{}\n{}", body.prologue, f.body[0].id, body.text))
    }

    fn define(&mut self, inst: &Instruction) -> Read<()> {
        match inst.op {
            Op::Label => self.text += &format!("b{}:\n", inst.id),
            Op::Variable if self.module.symbol(inst.id).is_some() => self.launch_variable(inst)?,
            Op::Variable => self.variable(inst)?,
            Op::LifetimeStart => self.begin_lifetime(inst.word(0)?),
            Op::ExtInst if self.is_only_a_remark(inst) => {}
            Op::Nop | Op::Line | Op::NoLine | Op::LoopMerge | Op::SelectionMerge => {}
            Op::LifetimeStop | Op::AssumeTrueKHR | Op::LoopControlINTEL => {}
            // Whoever uses these looks at their definitions.
            Op::Undef | Op::SampledImage => {}
            _ => {
                let operation = self.operation(inst)?;
                let result = if inst.id == 0 { String::new() } else { format!("%v{} = ", inst.id) };
                self.line(&(result + &operation));
            }
        }
        Ok(())
    }

    /// The last LLVM instruction for `inst`, which gives its result.
    fn operation(&mut self, inst: &Instruction) -> Read<String> {
        let families = [
            Self::memory,
            Self::control,
            Self::arithmetic,
            Self::composite,
            Self::built_in,
            Self::cooperative,
            Self::image,
        ];
        let found = families.into_iter().find_map(|family| family(self, inst).transpose());
        found.unwrap_or_else(|| inst.unsupported())
    }

    fn control(&mut self, inst: &Instruction) -> Read<Option<String>> {
        Ok(Some(match inst.op {
            Op::Branch => format!("br label %b{}", inst.word(0)?),
            Op::BranchConditional => {
                let condition = self.operand(inst, 0)?;
                format!("br {condition}, label %b{}, label %b{}", inst.word(1)?, inst.word(2)?)
            }
            Op::Switch => self.switch(inst)?,
            Op::Return => "ret void".into(),
            Op::ReturnValue => format!("ret {}", self.operand(inst, 0)?),
            Op::Unreachable => "unreachable".into(),
            Op::Phi => {
                let mut incoming = Vec::new();
                for &[value, block] in inst.operands.as_chunks().0 {
                    incoming.push(format!("[{}, %b{block}]", self.value(value)?.value));
                }
                format!("phi {} {}", self.result_type(inst)?, list(&incoming))
            }
            Op::FunctionCall => {
                let (callee, args) = (self.function(inst.word(0)?)?, self.operands(inst.rest(1))?);
                format!("call {} {callee}({})", self.result_type(inst)?, list(&args))
            }
            _ => return Ok(None),
        }))
    }

    fn switch(&mut self, inst: &Instruction) -> Read<String> {
        let selector = self.operand(inst, 0)?;
        let width = if selector.ty.number()?.bytes() > 4 { 2 } else { 1 };
        let mut text = format!("switch {selector}, label %b{} [\n", inst.word(1)?);
        for case in inst.rest(2).chunks_exact(width + 1) {
            let number = number(&case[..width]).cast_signed();
            text += &format!("{} {number}, label %b{}\n", selector.ty, case[width]);
        }
        Ok(text + "  ]")
    }

    fn function(&self, id: Id) -> Read<String> {
        match (self.module.definition(id)?.op, self.module.symbol(id)) {
            (Op::Function, Some(symbol)) => Ok(format!("@{}", quoted(symbol))),
            _ => invalid(format!("%{id} is not a function")),
        }
    }

    pub fn line(&mut self, instruction: &str) {
        self.text.extend([instruction, &self.location, "\n"]);
    }

    /// Adds a debug record, which takes no attachments.
    pub fn record(&mut self, record: &str) {
        self.text.extend([record, "\n"]);
    }

    pub fn temporary(&mut self, ty: Type, operation: &str) -> Operand {
        self.temporaries += 1;
        let value = format!("%t{}", self.temporaries);
        self.line(&format!("{value} = {operation}"));
        Operand { ty, value }
    }

    pub fn result_type(&self, inst: &Instruction) -> Read<Type> {
        self.module.ty(inst.ty)
    }

    pub fn operand(&mut self, inst: &Instruction, index: usize) -> Read<Operand> {
        self.value(inst.word(index)?)
    }

    pub fn operands(&mut self, ids: &[Id]) -> Read<Vec<Operand>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub fn value(&mut self, id: Id) -> Read<Operand> {
        let module = self.module;
        let inst = module.definition(id)?;
        match inst.op {
            Op::ConstantFunctionPointerINTEL => {
                return Ok(Operand {
                    ty: Type::Pointer(0, 0),
                    value: self.function(inst.word(0)?)?,
                });
            }
            Op::SpecConstantOp => {
                let op = inst.choice(0, Op::from_u32)?;
                self.define_in_prologue(&Instruction { op, operands: inst.rest(1), ..*inst })?;
            }
            Op::ConstantSampler => self.define_in_prologue(inst)?,
            Op::Variable if module.decoration(id, Decoration::BuiltIn).is_some() => {
                self.define_in_prologue(inst)?;
            }
            Op::Variable if let Some(symbol) = module.symbol(id) => {
                if self.in_prologue.insert(id) {
                    global(module, inst)?;
                }
                return Ok(Operand {
                    ty: module.ty(inst.ty)?,
                    value: format!("@{}", quoted(symbol)),
                });
            }
            op if op.is_constant() || op == Op::Undef => return constant(module, inst),
            _ => {}
        }
        Ok(Operand { ty: module.ty(inst.ty)?, value: format!("%v{id}") })
    }

    fn define_in_prologue(&mut self, inst: &Instruction) -> Read<()> {
        if self.depth == MAX_DEPTH {
            return unsupported("so deeply nested a constant");
        } else if !self.in_prologue.insert(inst.id) {
            return Ok(());
        }
        let outer = (std::mem::take(&mut self.text), std::mem::take(&mut self.location));
        self.depth += 1;
        let outcome = self.define(inst);
        self.depth -= 1;
        self.prologue += &self.text;
        (self.text, self.location) = outer;
        outcome
    }
}
