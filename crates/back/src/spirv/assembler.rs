//! The sections of a module, and the ids in them.

use std::collections::BTreeSet;

use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Module, ModuleHeader, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, MemoryModel, Op, StorageClass, Word,
};
use rustc_hash::FxHashMap;

pub struct Assembler {
    /// Without its header, capabilities, extensions and functions.
    pub module: Module,
    /// The instructions of all finished functions.
    pub code: Vec<Instruction>,
    /// The instruction set `OpenCL.std`.
    pub opencl: Word,
    last_id: Word,
    capabilities: BTreeSet<Capability>,
    extensions: BTreeSet<&'static str>,
    declared: FxHashMap<(Op, Option<Word>, Vec<Operand>), Word>,
    built_ins: FxHashMap<BuiltIn, Word>,
}

pub fn ids(ids: &[Word]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}

/// An instruction without a result.
pub fn statement(op: Op, operands: Vec<Operand>) -> Instruction {
    Instruction::new(op, None, None, operands)
}

impl Assembler {
    pub fn new() -> Self {
        let (mut module, opencl) = (Module::new(), 1);
        let import =
            Instruction::new(Op::ExtInstImport, None, Some(opencl), vec!["OpenCL.std".into()]);
        module.ext_inst_imports.push(import);
        let model = vec![AddressingModel::Physical64.into(), MemoryModel::OpenCL.into()];
        module.memory_model = Some(statement(Op::MemoryModel, model));
        let (code, extensions, declared, built_ins) = Default::default();
        let capabilities = [Capability::Addresses, Capability::Kernel].into();
        Self {
            module,
            code,
            opencl,
            last_id: opencl,
            capabilities,
            extensions,
            declared,
            built_ins,
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        if self.module.entry_points.is_empty() {
            self.require(Capability::Linkage);
        }
        let mut header = ModuleHeader::new(self.last_id + 1);
        let shuffles = self.capabilities.contains(&Capability::GroupNonUniformShuffle);
        header.set_version(1, if shuffles { 3 } else { 0 });
        let capability = |&needed: &Capability| statement(Op::Capability, vec![needed.into()]);
        let extension = |&name: &&str| statement(Op::Extension, vec![name.into()]);
        let mut words = Module {
            header: Some(header),
            capabilities: self.capabilities.iter().map(capability).collect(),
            extensions: self.extensions.iter().map(extension).collect(),
            ..self.module
        }
        .assemble();
        self.code.iter().for_each(|inst| inst.assemble_into(&mut words));
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    pub fn fresh(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub fn enable(&mut self, extension: &'static str) {
        self.extensions.insert(extension);
    }

    /// A type or constant. Equal ones have one id.
    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let key = (op, ty, operands);
        self.declared.get(&key).copied().unwrap_or_else(|| {
            let id = self.add_global(op, ty, key.2.clone());
            self.declared.insert(key, id);
            id
        })
    }

    pub fn add_global(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.fresh();
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    /// The variable through which a fact about the launch is read, as `ty`.
    pub fn built_in(&mut self, built_in: BuiltIn, ty: Word) -> Word {
        self.built_ins.get(&built_in).copied().unwrap_or_else(|| {
            let pointer = self.pointer_type(StorageClass::Input, ty);
            let id = self.add_global(Op::Variable, Some(pointer), vec![StorageClass::Input.into()]);
            self.decorate(id, Decoration::BuiltIn, [built_in.into()]);
            self.decorate(id, Decoration::Constant, []);
            self.name(id, &format!("__spirv_BuiltIn{built_in:?}"));
            self.built_ins.insert(built_in, id);
            id
        })
    }

    pub fn decorate<const N: usize>(
        &mut self,
        id: Word,
        decoration: Decoration,
        rest: [Operand; N],
    ) {
        let operands = [Operand::IdRef(id), decoration.into()].into_iter().chain(rest);
        self.module.annotations.push(statement(Op::Decorate, operands.collect()));
    }

    pub fn name(&mut self, id: Word, name: &str) {
        const LONGEST: usize = 256;
        let name = String::from_iter(name.chars().filter(|&c| c != '\0').take(LONGEST));
        self.module.debug_names.push(statement(Op::Name, vec![Operand::IdRef(id), name.into()]));
    }
}
