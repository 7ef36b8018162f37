//! Writes a function as LLVM text, with a caller that asks Enzyme for its derivative.
//!
//! An operation that carries no derivative becomes a call that Enzyme leaves alone, and turns back
//! into that operation on reading.

use kerngrad_diff::foreign::Task;
use kerngrad_diff::rules::is_differentiable;
use kerngrad_ir::*;

use super::USE_OWN;
use super::spelling::{self, ty};

pub const DERIVATIVE: &str = "derivative";
pub const BARRIER: &str = "llvm.nvvm.barrier0";

/// In a value's name, this comes before its file and line, so that Enzyme's messages can be placed.
pub const PLACE: &str = ".at.";

/// How the names start of the calls that Enzyme leaves alone.
const OPAQUE: &str = "kerngrad.";
const INACTIVE: &str = r#"nounwind nofree willreturn "enzyme_inactive""#;

pub struct Unit {
    pub text: String,
    pub externals: Vec<External>,
}

/// A function that is only declared, and the operation that it stands for.
#[derive(Clone, PartialEq)]
pub struct External {
    pub name: String,
    pub op: Op,
    pub params: Vec<Type>,
    pub result: Option<Type>,
}

impl External {
    pub fn head(&self) -> String {
        let params = self.params.iter().enumerate().map(|(at, &it)| format!("{} %p{at}", ty(it)));
        let result = self.result.map_or("void".into(), ty);
        format!("{result} @{}({})", self.name, list(params))
    }

    fn attributes(&self) -> String {
        match self.op {
            Op::Barrier(..) => "convergent nounwind".into(),
            _ if !self.name.starts_with(OPAQUE) => "readnone nounwind willreturn".into(),
            _ if self.op.is_pure() => format!(r#"readnone "enzyme_shouldrecompute" {INACTIVE}"#),
            _ => format!("argmemonly {INACTIVE}"),
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

pub fn unit(f: &Function, task: &Task) -> Result<Unit, Diagnostic> {
    let mut writer = Writer { f, entry: Vec::new(), lines: Vec::new(), externals: Vec::new() };
    for variable in f.variables() {
        if !task.inputs.iter().any(|&(input, _)| input == variable) {
            writer.allocate(variable);
        }
    }
    writer.contents(f.body)?;

    let (mut own, mut outer, mut passed) = (Vec::new(), Vec::new(), Vec::new());
    for &(input, has_shadow) in &task.inputs {
        if matches!(f.ty(input), Type::Image(..) | Type::Sampler) {
            return Err(unsupported(f.location, "an image or a sampler"));
        }
        let exclusive = if is_exclusive(f, input) { " noalias" } else { "" };
        own.push(format!("{}{exclusive} {}", ty(f.ty(input)), writer.name(input)));
        let marker = if has_shadow { "enzyme_dup" } else { "enzyme_const" };
        let operands = ["", ".shadow"].map(|suffix| writer.typed(input) + suffix);
        let operands = &operands[..1 + usize::from(has_shadow)];
        outer.extend_from_slice(operands);
        passed.push(format!(", metadata !\"{marker}\", {}", operands.join(", ")));
    }
    let entry = match task.direction {
        Direction::Forward => "__enzyme_fwddiff",
        Direction::Reverse => "__enzyme_autodiff",
    };
    let declarations =
        writer.externals.iter().map(|it| format!("declare {} {}\n", it.head(), it.attributes()));
    let text = format!(
        "target triple = \"nvptx64-nvidia-cuda\"\n{}declare void @{entry}(...)\n\
         define internal void @primal({}) {{\n{}\n  ret void\n}}\n\
         define void @{DERIVATIVE}({}) {{\n  call void (...) @{entry}(ptr @primal{})\n  ret void\n}}\n",
        String::from_iter(declarations),
        own.join(", "),
        [&writer.entry[..], &writer.lines].concat().join("\n"),
        outer.join(", "),
        passed.concat(),
    );
    Ok(Unit { text, externals: writer.externals })
}

/// LLVM would carry what a `noalias` pointer holds across a barrier.
fn is_exclusive(f: &Function, input: Value) -> bool {
    let insts = || f.walk(f.body).into_iter().map(|inst| &f[inst]);
    let is_written = insts().any(|inst| {
        inst.op.accesses_memory() && inst.op.effects().writes && f.root(inst.args[0]) == input
    });
    f.ty(input).is_pointer() && !(is_written && insts().any(|inst| inst.op.effects().convergent))
}

fn unsupported(location: Location, what: &str) -> Diagnostic {
    Diagnostic::new(location, format!("{what} cannot be handed to Enzyme")).with_help(USE_OWN)
}

pub struct Writer<'f> {
    pub f: &'f Function,
    /// The allocations, which come first.
    pub entry: Vec<String>,
    pub lines: Vec<String>,
    externals: Vec<External>,
}

impl Writer<'_> {
    pub fn name(&self, value: Value) -> String {
        match self.f[value].def {
            Def::Constant(constant) => spelling::constant(constant),
            Def::Undefined => "zeroinitializer".into(),
            Def::Result(inst) => {
                let Location { file, line, .. } = self.f[inst].location;
                format!("%{value}{PLACE}{file}.{line}.n")
            }
            _ => format!("%{value}.n"),
        }
    }

    pub fn typed(&self, value: Value) -> String {
        format!("{} {}", ty(self.f.ty(value)), self.name(value))
    }

    fn allocate(&mut self, value: Value) {
        if let Some(Variable { layout, align, .. }) = self.f.as_variable(value) {
            let (name, bytes) = (self.name(value), layout.size());
            self.entry.push(format!("  {name} = alloca [{bytes} x i8], align {align}"));
        }
    }

    pub fn contents(&mut self, region: Region) -> Result<(), Diagnostic> {
        let f = self.f;
        for &inst in &f[region].insts {
            match f[inst].op {
                Op::Forget | Op::Comment(_) => {}
                Op::If => self.branch(inst)?,
                Op::For(_) | Op::Loop => self.repetition(inst)?,
                _ => {
                    let text = self.instruction(inst)?;
                    let target = f[inst].results.first().map(|&it| format!("{} = ", self.name(it)));
                    self.lines.push(format!("  {}{text}", target.unwrap_or_default()));
                }
            }
        }
        Ok(())
    }

    /// The text of an instruction without regions, after any that it needs first.
    fn instruction(&mut self, inst: Inst) -> Result<String, Diagnostic> {
        let f = self.f;
        let InstData { op, args, results, location, .. } = &f[inst];
        let all = list(args.iter().map(|&arg| self.typed(arg)));
        let [first, result] =
            [args, results].map(|it| it.first().map_or(Type::BOOL, |&it| f.ty(it)));
        let has_derivative = (0..args.len())
            .any(|it| is_differentiable(f, inst, it) && f.as_constant(args[it]).is_none());
        Ok(match *op {
            _ if let Some(opcode) = spelling::binary(op, first) => {
                format!("{opcode} {}, {}", self.typed(args[0]), self.name(args[1]))
            }
            Op::Convert(how) if let Some(opcode) = spelling::cast(how, first, result) => {
                format!("{opcode} {all} to {}", ty(result))
            }
            Op::Neg => format!("fneg {all}"),
            Op::Select => format!("select {all}"),
            Op::Extract(lane) => format!("extractelement {all}, i32 {lane}"),
            Op::Construct => self.construct(inst),
            Op::Offset { stride } => format!("getelementptr inbounds [{stride} x i8], {all}"),
            Op::Load(access) => format!("load {}, {all}, align {}", ty(result), access.align),
            Op::Store(access) => {
                format!(
                    "store {}, {}, align {}",
                    self.typed(args[1]),
                    self.typed(args[0]),
                    access.align
                )
            }
            Op::Atomic(kind @ (AtomicOp::Add | AtomicOp::Sub), _) if result.is_float() => {
                format!("atomicrmw f{kind} {all} monotonic")
            }
            Op::Atomic(..) if args.iter().chain(results).any(|&it| f.ty(it).is_float()) => {
                return Err(unsupported(*location, "a float atomic that is no sum"));
            }
            Op::Barrier(Scope::WorkGroup, _) => {
                self.call(inst, Some(BARRIER.into()), Op::Barrier(Scope::WorkGroup, Fenced::ALL))
            }
            Op::Math(function, _) if has_derivative => {
                let name = result.scalar().map(|scalar| spelling::function(function, scalar));
                self.call(inst, name, Op::Math(function, Accuracy::Full))
            }
            Op::Slope(_) | Op::Refuse(_) => return Err(unsupported(*location, "a custom rule")),
            Op::Collective(..) | Op::Barrier(..) => {
                return Err(unsupported(*location, "a collective"));
            }
            _ if has_derivative
                || result.is_pointer()
                || results.len() > 1
                || !(op.is_pure()
                    || matches!(op, Op::Atomic(..) | Op::CopyBytes(_) | Op::FillBytes(_))) =>
            {
                return Err(unsupported(*location, "this operation"));
            }
            _ => self.call(inst, None, op.clone()),
        })
    }

    fn construct(&mut self, inst: Inst) -> String {
        let (f, result) = (self.f, self.f[inst].results[0]);
        let (vector, mut text) = (ty(f.ty(result)), String::new());
        for (lane, &arg) in f[inst].args.iter().enumerate() {
            let mut earlier = "zeroinitializer".to_owned();
            if lane > 0 {
                earlier = format!("%{result}.lanes{lane}");
                self.lines.push(format!("  {earlier} = {text}"));
            }
            text = format!("insertelement {vector} {earlier}, {}, i32 {lane}", self.typed(arg));
        }
        text
    }

    /// Without a name, Enzyme is told that the call has no derivative.
    fn call(&mut self, inst: Inst, name: Option<String>, op: Op) -> String {
        let f = self.f;
        let params: Vec<Type> = f[inst].args.iter().map(|&arg| f.ty(arg)).collect();
        let result = f[inst].results.first().map(|&value| f.ty(value));
        let is_same = |other: &&External| match &name {
            Some(name) => other.name == *name,
            None => {
                other.name.starts_with(OPAQUE)
                    && (&other.op, &other.params, other.result) == (&op, &params, result)
            }
        };
        let known = self.externals.iter().find(is_same).map(|external| external.name.clone());
        let name = known.unwrap_or_else(|| {
            let name = name.unwrap_or_else(|| format!("{OPAQUE}{}", self.externals.len()));
            self.externals.push(External { name: name.clone(), op, params, result });
            name
        });
        let args = list(f[inst].args.iter().map(|&arg| self.typed(arg)));
        format!("call {} @{name}({args})", result.map_or("void".into(), ty))
    }
}
