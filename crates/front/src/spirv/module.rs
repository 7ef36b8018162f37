//! An index of a module: what each id is, and what is said about it.

use rspirv::spirv::{
    AddressingModel, Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, Op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::binary::{Instruction, number, string, truncated};
use super::types::Type;
use super::{Fault, Id, Read, debug, invalid};
use crate::lower::KERNEL_BODY_PREFIX;

const COMPILE_FOR_OPENCL: &str = "compile OpenCL C or SYCL for the target `spirv64`";

#[derive(Default)]
pub struct Module<'m> {
    pub instructions: &'m [Instruction<'m>],
    /// Those that have a body.
    pub functions: Vec<Function<'m>>,
    /// Each type, or why it cannot be used.
    pub types: FxHashMap<Id, Read<Type>>,
    /// The variables outside functions.
    pub globals: Vec<&'m Instruction<'m>>,
    definitions: FxHashMap<Id, &'m Instruction<'m>>,
    names: FxHashMap<Id, String>,
    /// Each is a decoration or an execution mode, followed by its operands.
    decorations: FxHashMap<Id, Vec<&'m [u32]>>,
    modes: FxHashMap<Id, Vec<&'m [u32]>>,
    /// A distinct name for each function and global.
    symbols: FxHashMap<Id, String>,
}

#[derive(Clone)]
pub struct Function<'m> {
    pub header: &'m Instruction<'m>,
    pub symbol: String,
    pub is_kernel: bool,
    pub may_contract: bool,
    pub params: Vec<&'m Instruction<'m>>,
    /// The name and the debug type of each, where the module has debug information.
    pub declared_params: Option<Vec<(String, Id)>>,
    /// From the first label on.
    pub body: &'m [Instruction<'m>],
}

impl<'m> Module<'m> {
    pub fn new(instructions: &'m [Instruction<'m>]) -> Read<Self> {
        check_flavour(instructions)?;
        let mut module = Self { instructions, ..Self::default() };
        let mut open = None;
        for (position, inst) in instructions.iter().enumerate() {
            if inst.id != 0 && module.definitions.insert(inst.id, inst).is_some() {
                return invalid(format!("%{} is defined twice", inst.id));
            }
            match (inst.op, open) {
                (Op::Function, None) => open = Some(position),
                (Op::FunctionEnd, Some(start)) => {
                    module.add_function(&instructions[start..position]);
                    open = None;
                }
                (_, None) => module.declare(inst)?,
                (_, Some(_)) => {}
            }
        }
        if open.is_some() {
            return truncated();
        } else if module.functions.is_empty() {
            return invalid("it is truncated, or holds no code");
        }
        module.name_symbols()?;
        let declared = debug::declared_params(&module);
        module.functions.iter_mut().zip(declared).for_each(|(f, it)| f.declared_params = it);
        Ok(module)
    }

    fn declare(&mut self, inst: &'m Instruction<'m>) -> Read<()> {
        match inst.op {
            Op::Name => drop(self.names.insert(inst.word(0)?, string(inst.rest(1)))),
            Op::Decorate => self.decorations.entry(inst.word(0)?).or_default().push(inst.rest(1)),
            Op::ExecutionMode => self.modes.entry(inst.word(0)?).or_default().push(inst.rest(1)),
            Op::GroupDecorate => {
                let group = self.decorations.get(&inst.word(0)?).cloned().unwrap_or_default();
                for &target in inst.rest(1) {
                    let own = self.decorations.entry(target).or_default();
                    own.extend(Vec::from_iter(group.iter().filter(|it| !own.contains(it))));
                }
            }
            Op::Variable => self.globals.push(inst),
            Op::TypeForwardPointer => drop(self.types.insert(inst.word(0)?, Type::of(self, inst))),
            op if op.is_type() => drop(self.types.insert(inst.id, Type::of(self, inst))),
            _ => {}
        }
        Ok(())
    }

    fn add_function(&mut self, all: &'m [Instruction<'m>]) {
        let Some(start) = all.iter().position(|inst| inst.op == Op::Label) else { return };
        self.functions.push(Function {
            header: &all[0],
            symbol: String::new(),
            is_kernel: false,
            may_contract: self.mode(all[0].id, ExecutionMode::ContractionOff).is_none(),
            params: all[..start].iter().filter(|inst| inst.op == Op::FunctionParameter).collect(),
            declared_params: None,
            body: &all[start..],
        });
    }

    /// Kernels keep their names. The rest get a number where theirs is taken.
    fn name_symbols(&mut self) -> Read<()> {
        let mut taken = FxHashSet::default();
        for entry in self.instructions.iter().filter(|inst| inst.op == Op::EntryPoint) {
            let (id, symbol) = (entry.word(1)?, string(entry.rest(2)));
            let Some(position) = self.functions.iter().position(|f| f.header.id == id) else {
                return invalid(format!("it is truncated, or lacks the code of `{symbol}`"));
            };
            if !taken.insert(symbol.clone()) || symbol.starts_with(KERNEL_BODY_PREFIX) {
                return invalid(format!("the name `{symbol}` is taken"));
            }
            self.symbols.insert(id, symbol.clone());
            let kernel = Function { symbol, is_kernel: true, ..self.functions[position].clone() };
            if self.functions[position].is_kernel {
                self.functions.push(kernel);
            } else {
                self.functions[position] = kernel;
            }
        }
        let functions = self.instructions.iter().filter(|inst| inst.op == Op::Function);
        for &Instruction { id, .. } in functions.chain(self.globals.iter().copied()) {
            let linked = self.decoration(id, Decoration::LinkageAttributes).map(string);
            let name = linked.as_deref().or(self.name(id)).unwrap_or("unnamed");
            let mut symbol = name.replace(KERNEL_BODY_PREFIX, "");
            self.symbols.entry(id).or_insert_with(|| {
                while !taken.insert(symbol.clone()) {
                    symbol += &format!(".{id}");
                }
                symbol
            });
        }
        for f in self.functions.iter_mut().filter(|f| !f.is_kernel) {
            f.symbol.clone_from(&self.symbols[&f.header.id]);
        }
        Ok(())
    }

    pub fn definition(&self, id: Id) -> Read<&'m Instruction<'m>> {
        let found = self.definitions.get(&id).copied();
        found.map_or_else(|| invalid(format!("it is truncated, or never defines %{id}")), Ok)
    }

    pub fn function(&self, id: Id) -> Option<&Function<'m>> {
        self.functions.iter().find(|f| f.header.id == id)
    }

    pub fn ty(&self, id: Id) -> Read<Type> {
        self.types.get(&id).cloned().unwrap_or_else(|| invalid(format!("%{id} is not a type")))
    }

    pub fn type_of(&self, value: Id) -> Read<Type> {
        self.ty(self.definition(value)?.ty)
    }

    /// The type that the value `pointer` is declared to point to.
    pub fn pointee(&self, pointer: Id) -> Read<Type> {
        match self.type_of(pointer)? {
            Type::Pointer(_, pointee) => self.ty(pointee),
            _ => invalid(format!("%{pointer} is not a pointer")),
        }
    }

    /// The bits of a scalar constant.
    pub fn integer(&self, id: Id) -> Option<u64> {
        let inst = self.definitions.get(&id)?;
        let is_scalar = matches!(inst.op, Op::Constant | Op::SpecConstant | Op::ConstantNull);
        is_scalar.then(|| number(inst.operands))
    }

    /// The text of an `OpString` or the name of an imported instruction set.
    pub fn string(&self, id: Id) -> Option<String> {
        let inst = self.definitions.get(&id)?;
        matches!(inst.op, Op::String | Op::ExtInstImport).then(|| string(inst.operands))
    }

    pub fn name(&self, id: Id) -> Option<&str> {
        self.names.get(&id).map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn symbol(&self, id: Id) -> Option<&str> {
        self.symbols.get(&id).map(String::as_str)
    }

    /// The value that `pointer` is a cast of.
    pub fn without_casts(&self, pointer: Id) -> Id {
        const MOST: usize = 16;
        let source = |id: &Id| {
            let inst = self.definitions.get(id)?;
            let is_cast = matches!(inst.op, Op::Bitcast | Op::PtrCastToGeneric | Op::CopyObject);
            inst.word(0).ok().filter(|_| is_cast)
        };
        std::iter::successors(Some(pointer), source).take(MOST).last().unwrap_or(pointer)
    }

    /// The operands of a decoration, if `id` has it.
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<&'m [u32]> {
        self.decorations.get(&id)?.iter().find_map(|all| all.strip_prefix(&[decoration as u32]))
    }

    pub fn mode(&self, id: Id, mode: ExecutionMode) -> Option<&'m [u32]> {
        self.modes.get(&id)?.iter().find_map(|all| all.strip_prefix(&[mode as u32]))
    }

    pub fn has_attribute(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        let wanted = [Decoration::FuncParamAttr as u32, attribute as u32];
        self.decorations.get(&id).is_some_and(|all| all.contains(&&wanted[..]))
    }

    pub fn alignment(&self, id: Id) -> Option<u64> {
        self.decoration(id, Decoration::Alignment).map(number).filter(|it| it.is_power_of_two())
    }

    pub fn is_read_only(&self, param: Id) -> bool {
        use FunctionParameterAttribute::{NoReadWrite, NoWrite};
        self.has_attribute(param, NoWrite) || self.has_attribute(param, NoReadWrite)
    }
}

fn check_flavour(instructions: &[Instruction]) -> Read<()> {
    let all = |op| instructions.iter().filter(move |inst| inst.op == op);
    let Some(model) = all(Op::MemoryModel).next() else { return truncated() };
    let is_shader = |entry: &Instruction| entry.word(0).ok() != Some(ExecutionModel::Kernel as u32);
    match model.choice(0, AddressingModel::from_u32)? {
        AddressingModel::Physical64 if !all(Op::EntryPoint).any(is_shader) => Ok(()),
        AddressingModel::Physical32 => {
            Err(Fault::Foreign("has 32-bit pointers, which are not supported", COMPILE_FOR_OPENCL))
        }
        _ => Err(Fault::Foreign(
            "is SPIR-V of the graphics flavour, for Vulkan or OpenGL, and holds shaders, not kernels",
            COMPILE_FOR_OPENCL,
        )),
    }
}
