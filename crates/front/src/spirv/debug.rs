//! Source lines, names and types, as LLVM's metadata.
//!
//! A node of `OpenCL.DebugInfo.100` keeps its id. Nodes that are made up are numbered past all ids.

use std::fmt::Display;

use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as Remark, Op, OpenclDebuginfo100Op as Debug};
use rustc_hash::FxHashMap;

use super::binary::{ID_BOUND, Instruction};
use super::module::{Function, Module};
use super::transcript::{list, quoted};
use super::types::Type;
use super::{Id, Read};

pub struct Metadata<'m> {
    module: &'m Module<'m>,
    made_up: FxHashMap<String, u32>,
}

/// The kind and operands of `inst`, if it is of an instruction set whose name starts so.
fn extended<'m>(module: &Module, inst: &Instruction<'m>, set: &str) -> Option<(u32, &'m [u32])> {
    let (Op::ExtInst, &[own_set, kind, ref operands @ ..]) = (inst.op, inst.operands) else {
        return None;
    };
    module.string(own_set)?.starts_with(set).then_some((kind, operands))
}

fn nodes<'m>(module: &'m Module) -> impl Iterator<Item = (Id, Debug, &'m [u32])> {
    let declarations = module.instructions.iter().take_while(|inst| inst.op != Op::Function);
    declarations.filter_map(|inst| {
        let (kind, operands) = extended(module, inst, "OpenCL.DebugInfo.100")?;
        Some((inst.id, Debug::from_u32(kind)?, operands))
    })
}

/// For each function, the name and the debug type of each parameter, if all are described.
/// Producers wrap a kernel's body in a second function, so a kernel's are found by its name.
pub fn declared_params(module: &Module) -> Vec<Option<Vec<(String, Id)>>> {
    let (mut by_name, mut by_code) = (FxHashMap::default(), FxHashMap::default());
    let mut params = FxHashMap::default();
    for (id, kind, operands) in nodes(module) {
        match (kind, operands) {
            (Debug::DebugFunction, &[name, _, _, _, _, _, _, _, _, code, ..]) => {
                by_name.extend(module.string(name).map(|name| (name, id)));
                by_code.insert(code, id);
            }
            (Debug::DebugLocalVariable, &[name, ty, _, _, _, function, _, number]) => {
                params.insert((function, number as usize), (name, ty));
            }
            _ => {}
        }
    }
    let declared = |f: &Function| {
        let &function =
            if f.is_kernel { by_name.get(&f.symbol) } else { by_code.get(&f.header.id) }?;
        let param = |number| {
            let &(name, ty) = params.get(&(function, number))?;
            Some((module.string(name)?, ty))
        };
        // LLVM leaves out empty structs, and adds a pointer for a returned one.
        let are_all_passed = param(f.params.len() + 1).is_none();
        are_all_passed.then(|| (1..=f.params.len()).map(param).collect())?
    };
    module.functions.iter().map(declared).collect()
}

impl<'m> Metadata<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Self { module, made_up: FxHashMap::default() }
    }

    /// The definitions of all nodes.
    pub fn finish(mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for (id, kind, operands) in nodes(self.module) {
            lines.extend(self.debug_type(kind, operands).map(|body| format!("!{id} = {body}")));
        }
        lines.extend(self.made_up.iter().map(|(body, id)| format!("!{id} = {body}")));
        lines
    }

    fn node(&mut self, body: String) -> String {
        let next = ID_BOUND + self.made_up.len() as u32;
        format!("!{}", self.made_up.entry(body).or_insert(next))
    }

    pub fn tuple(&mut self, items: &[impl Display]) -> String {
        self.node(format!("!{{{}}}", list(items)))
    }

    /// The position that `inst` gives to the instructions after it.
    pub fn location(&mut self, inst: &Instruction) -> Option<String> {
        let (file, line, column) = self.position(inst)?;
        let scope = self.node(format!("!DISubprogram(file: {file})"));
        Some(self.node(format!("!DILocation(line: {line}, column: {column}, scope: {scope})")))
    }

    fn position(&mut self, inst: &Instruction) -> Option<(String, u64, u64)> {
        const LINE: u32 = Remark::DebugLine as u32;
        let module = self.module;
        let (file, line, column) = match (inst.op, inst.operands) {
            (Op::Line, &[file, line, column]) => (file, line.into(), column.into()),
            _ => match extended(module, inst, "NonSemantic.Shader.DebugInfo")? {
                (LINE, &[source, line, _, column, _]) => {
                    let file = module.definition(source).ok()?.word(2).ok()?;
                    (file, module.integer(line)?, module.integer(column)?)
                }
                _ => return None,
            },
        };
        let file = format!("!DIFile(filename: {})", quoted(&module.string(file)?));
        (line != 0).then(|| (self.node(file), line, column))
    }

    pub fn variable(&mut self, id: Id) -> String {
        // Clang keeps the parameter `x` in the variable `x.addr`.
        let name = self.module.name(id).map(|name| name.trim_end_matches(".addr"));
        let name = name.map(|name| format!("name: {}", quoted(name)));
        self.node(format!("!DILocalVariable({})", name.unwrap_or_default()))
    }

    pub fn function(&mut self, f: &Function) -> Read<String> {
        let mut params = Vec::new();
        for (index, param) in f.params.iter().enumerate() {
            let (name, ty) = match &f.declared_params {
                Some(declared) => (declared[index].0.clone(), format!("!{}", declared[index].1)),
                None => {
                    (param_name(self.module, f, index), self.handle(&self.module.ty(param.ty)?))
                }
            };
            let (name, number) = (quoted(&name), index + 1);
            params.push(
                self.node(format!("!DILocalVariable(name: {name}, arg: {number}, type: {ty})")),
            );
        }
        let (params, position) =
            (self.tuple(&params), f.body.iter().find_map(|it| self.position(it)));
        let position = position.map(|(file, line, _)| format!("file: {file}, line: {line}, "));
        Ok(self.node(format!(
            "!DISubprogram({}retainedNodes: {params})",
            position.unwrap_or_default()
        )))
    }

    /// How clang describes an image or sampler; for other types, nothing.
    fn handle(&mut self, ty: &Type) -> String {
        let name = match ty {
            Type::Image(shape, access) => format!("{shape}_{access}"),
            Type::Handle(name) => (*name).into(),
            _ => return "null".into(),
        };
        let object =
            self.node(format!("!DICompositeType(name: \"opencl_{name}_t\", flags: DIFlagFwdDecl)"));
        self.node(format!("!DIDerivedType(tag: DW_TAG_pointer_type, baseType: {object})"))
    }

    fn debug_type(&mut self, kind: Debug, operands: &[u32]) -> Option<String> {
        const FORWARD_DECLARATION: u32 = 1 << 4;
        let module = self.module;
        let named = |name| {
            Some(format!("name: {}", quoted(&module.string(name).filter(|it| !it.is_empty())?)))
        };
        let (tag, fields) = match (kind, operands) {
            (Debug::DebugTypeBasic, &[_, size, encoding]) => {
                let encoding = match encoding {
                    3 => "float",
                    4 | 5 => "signed",
                    _ => "unsigned",
                };
                (
                    "base_type",
                    format!("size: {}, encoding: DW_ATE_{encoding}", module.integer(size)?),
                )
            }
            (Debug::DebugTypePointer, &[base, ..]) => {
                ("pointer_type", format!("baseType: !{base}"))
            }
            (Debug::DebugTypeQualifier, &[base, 0]) => ("const_type", format!("baseType: !{base}")),
            (Debug::DebugTypeQualifier, &[base, _]) | (Debug::DebugTypeEnum, &[_, base, ..]) => {
                ("volatile_type", format!("baseType: !{base}"))
            }
            (Debug::DebugTypedef, &[name, base, ..]) => {
                ("typedef", format!("{}, baseType: !{base}", named(name)?))
            }
            (Debug::DebugTypeVector, &[base, lanes]) => {
                let ranges = self.ranges([lanes.into()]);
                (
                    "array_type",
                    format!("baseType: !{base}, flags: DIFlagVector, elements: {ranges}"),
                )
            }
            (Debug::DebugTypeArray, &[base, ref counts @ ..]) => {
                // llvm-spirv appends a lower bound for each dimension.
                let ranges = self.ranges(counts.iter().map_while(|&count| module.integer(count)));
                ("array_type", format!("baseType: !{base}, elements: {ranges}"))
            }
            (Debug::DebugTypeMember, &[_, base, _, _, _, _, offset, ..]) => {
                ("member", format!("baseType: !{base}, offset: {}", module.integer(offset)?))
            }
            (
                Debug::DebugTypeComposite,
                &[name, tag, _, _, _, _, _, size, flags, ref members @ ..],
            ) => {
                let members =
                    self.tuple(&Vec::from_iter(members.iter().map(|id| format!("!{id}"))));
                let contents = match flags & FORWARD_DECLARATION {
                    0 => format!("size: {}, elements: {members}", module.integer(size)?),
                    _ => "flags: DIFlagFwdDecl".into(),
                };
                let fields = list(&Vec::from_iter(named(name).into_iter().chain([contents])));
                (if tag == 2 { "union_type" } else { "structure_type" }, fields)
            }
            _ => return None,
        };
        Some(format!("!DIType(tag: DW_TAG_{tag}, {fields})"))
    }

    fn ranges(&mut self, counts: impl IntoIterator<Item = u64>) -> String {
        let range = |count| self.node(format!("!DISubrange(count: {count})"));
        let ranges = Vec::from_iter(counts.into_iter().map(range));
        self.tuple(&ranges)
    }
}

/// Where a kernel only hands its parameters to its body, the names may be there.
fn param_name(module: &Module, f: &Function, index: usize) -> String {
    let in_body = || {
        let call = f.body.iter().find(|inst| inst.op == Op::FunctionCall)?;
        let is_wrapper = call.rest(1).iter().eq(f.params.iter().map(|param| &param.id));
        module
            .name(module.function(call.word(0).ok()?)?.params.get(index).filter(|_| is_wrapper)?.id)
    };
    module
        .name(f.params[index].id)
        .or_else(in_body)
        .map_or_else(|| format!("arg{index}"), Into::into)
}
