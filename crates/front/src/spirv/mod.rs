//! Reads SPIR-V of the kernel flavour.
//!
//! SPIR-V mirrors LLVM almost instruction for instruction, so a module is transcribed into the text
//! that clang would have written for it, and shares the whole lowering with the other languages.

mod arithmetic;
mod binary;
mod body;
mod builtins;
mod composite;
mod constants;
mod cooperative;
mod debug;
mod elements;
mod images;
mod memory;
mod module;
mod transcript;
mod types;

use kerngrad_ir::{self as ir, Diagnostic, Function, Location, Op, ParamKind};

use crate::{Error, Reading, lower};
use module::Module;

/// The most bytes of a module.
pub const MAX_SPIRV_BYTES: usize = 64 << 20;

/// What names a type, value, block or function. None is zero.
type Id = u32;

/// Why a module, or a part of it, cannot be read.
#[derive(Clone, Debug)]
enum Fault {
    /// It breaks SPIR-V's rules, which spoils the whole module.
    Invalid(String),
    /// A phrase that names a feature. It spoils the kernels that use it.
    Unsupported(String),
    /// A valid module that holds no kernel for us: the cause, and the way out.
    Foreign(&'static str, &'static str),
}

type Read<T> = Result<T, Fault>;

fn invalid<T>(cause: impl Into<String>) -> Read<T> {
    Err(Fault::Invalid(cause.into()))
}

fn unsupported<T>(feature: impl Into<String>) -> Read<T> {
    Err(Fault::Unsupported(feature.into()))
}

impl Fault {
    fn in_module(self, name: &str) -> Diagnostic {
        let refusal = |message| Diagnostic::new(Location::default(), message);
        match self {
            Self::Invalid(cause) => refusal(format!("`{name}` is not valid SPIR-V: {cause}"))
                .with_help("produce the module again; `spirv-val` says more about a damaged one"),
            Self::Unsupported(feature) => {
                refusal(format!("`{name}` holds {feature}, which is not supported"))
            }
            Self::Foreign(cause, help) => refusal(format!("`{name}` {cause}")).with_help(help),
        }
    }
}

/// Reads a binary module, setting aside the kernels that cannot be translated. It runs no clang.
/// Messages call the module `name`.
pub fn read_spirv(bytes: &[u8], name: &str) -> Result<Reading, Error> {
    read(bytes, name).map_err(|fault| Error::Refused {
        diagnostic: fault.in_module(name),
        files: vec![name.into()],
    })
}

fn read(bytes: &[u8], name: &str) -> Read<Reading> {
    let words = binary::words(bytes)?;
    let instructions = binary::instructions(&words)?;
    let module = Module::new(&instructions)?;
    let text = transcript::write(&module)?;
    let mut reading = lower::read_llvm(&text, name).or_else(|fault| invalid(fault.message))?;
    check_calls(&reading.module)?;
    complete_signatures(&module, &mut reading.module);
    Ok(Reading { has_partial_groups: true, ..reading })
}

/// The IR's verifier sees one function at a time.
fn check_calls(module: &ir::Module) -> Read<()> {
    let types =
        |f: &Function, values: &[ir::Value]| Vec::from_iter(values.iter().map(|&v| f.ty(v)));
    for f in &module.functions {
        for call in f.walk(f.body).into_iter().map(|inst| &f[inst]) {
            if let Op::Call(name) = &call.op
                && let Some(callee) = module.function(name)
                && (types(f, &call.args) != types(callee, callee.param_values())
                    || types(f, &call.results) != types(callee, &callee[callee.body].yields))
            {
                return invalid(format!("a call of `{name}` does not match its signature"));
            }
        }
    }
    Ok(())
}

/// Adds what LLVM text has no words for.
fn complete_signatures(module: &Module, lowered: &mut ir::Module) {
    let uses = elements::Uses::of(module);
    for f in &mut lowered.functions {
        let Some(source) = module.functions.iter().find(|source| source.symbol == f.name) else {
            continue;
        };
        f.may_contract = source.may_contract;
        if source.declared_params.is_some() {
            continue;
        }
        for (param, declared) in f.params.iter_mut().zip(&source.params) {
            if let ParamKind::Buffer { element, is_const, .. } = &mut param.kind {
                *element = uses.element(declared.id);
                *is_const |= module.is_read_only(declared.id);
            }
        }
    }
}
