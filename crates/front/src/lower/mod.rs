//! Turns LLVM functions into IR functions.
//!
//! Nothing is optimised here: every source variable stays a variable in private memory.

mod aggregate;
mod arithmetic;
mod assembly;
mod blocks;
mod body;
mod call;
mod call_graph;
mod cxx;
mod debug_types;
mod enqueue;
mod enzyme;
mod globals;
mod indirect;
mod locations;
mod markers;
mod marks;
mod memory;
mod origin;
mod parameter_names;
mod pipes;
mod printf;
mod signature;
mod tables;
mod types;

use debug_types::DebugTypes;
use kerngrad_ir::{Diagnostic, Function, Location, Module};
use locations::Locations;
use rustc_hash::FxHashMap;
use types::Types;
pub use types::struct_of;

use crate::{Reading, llvm};

/// Newer clangs move the body of each kernel into a plain function with this prefix.
pub const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

/// Why something cannot be lowered. Whoever knows its line makes a diagnostic of it.
struct Refusal {
    message: String,
    help: Option<String>,
}

type Lowered<T> = Result<T, Refusal>;

impl Refusal {
    fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None }
    }

    fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::new(format!("{what} is not supported"))
    }

    fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    fn at(self, location: Location) -> Diagnostic {
        Diagnostic { location, message: self.message, help: self.help }
    }
}

/// What the functions of one LLVM module share.
struct Unit<'a> {
    module: &'a llvm::Module<'a>,
    functions: FxHashMap<&'a str, &'a llvm::Function<'a>>,
    types: Types<'a>,
    debug_types: DebugTypes<'a>,
    locations: Locations<'a>,
    supplied: cxx::Supplied<'a>,
}

impl<'a> Unit<'a> {
    fn is_cxx(&self) -> bool {
        self.module.machine == llvm::Machine::Nvptx
    }

    fn function(&self, symbol: &str) -> Option<&'a llvm::Function<'a>> {
        self.functions.get(symbol.strip_prefix(KERNEL_BODY_PREFIX).unwrap_or(symbol)).copied()
    }
}

/// `main_file` is the name of the source that clang compiled to `text`.
pub fn read_llvm(text: &str, main_file: &str) -> Result<Reading, Diagnostic> {
    let module =
        llvm::parse(text).map_err(|what| Refusal::unsupported(what).at(Location::default()))?;
    Ok(lower_module(module, main_file))
}

pub fn lower_module(module: llvm::Module, main_file: &str) -> Reading {
    let mut reading = lower_functions(module, main_file);
    reading.module.functions.iter_mut().filter(|f| f.is_kernel).for_each(parameter_names::settle);
    reading
}

fn lower_functions(mut module: llvm::Module, main_file: &str) -> Reading {
    merge_kernel_bodies(&mut module.functions);
    for function in &mut module.functions {
        function.is_kernel &= blocks::launched_by(function).is_none();
    }
    let mut unit = Unit {
        module: &module,
        functions: module.functions.iter().map(|function| (function.name, function)).collect(),
        types: Types::new(&module),
        debug_types: DebugTypes::new(&module.metadata, module.machine),
        locations: Locations::new(&module.metadata, main_file),
        supplied: cxx::Supplied::default(),
    };
    if unit.is_cxx() {
        unit.supplied = cxx::Supplied::find(&mut unit);
    }
    let lowered: Vec<_> =
        module.functions.iter().map(|function| lower_function(&mut unit, function)).collect();
    let names: Vec<_> = module.functions.iter().map(|f| llvm::unescape(f.name)).collect();
    let settled = call_graph::settle(&names, lowered);
    if unit.is_cxx() {
        return cxx::with_kernels(unit, settled);
    }

    let (mut functions, mut refused) = (Vec::new(), Vec::new());
    for ((source, name), outcome) in module.functions.iter().zip(names).zip(settled) {
        match outcome {
            Ok(function) => functions.push(function),
            Err(diagnostic) if source.is_kernel => refused.push((name, diagnostic)),
            Err(diagnostic) => functions.push(origin::unread(&unit, source, diagnostic)),
        }
    }
    let module = Module { functions, files: unit.locations.into_files() };
    Reading { module, refused, ..Reading::default() }
}

fn merge_kernel_bodies(functions: &mut Vec<llvm::Function>) {
    let mut bodies: FxHashMap<&str, llvm::Function> = functions
        .extract_if(.., |function| function.name.starts_with(KERNEL_BODY_PREFIX))
        .map(|body| (&body.name[KERNEL_BODY_PREFIX.len()..], body))
        .collect();
    for kernel in functions {
        if let Some(body) = bodies.remove(kernel.name) {
            (kernel.params, kernel.blocks) = (body.params, body.blocks);
            kernel.attachments.splice(..0, body.attachments);
        }
    }
}

fn lower_function<'a>(
    unit: &mut Unit<'a>,
    source: &'a llvm::Function<'a>,
) -> Result<Function, Diagnostic> {
    let location = unit.locations.of(source.attachment("dbg"));
    if let Some(block) = blocks::launched_by(source) {
        return blocks::launcher(unit, source, block).map_err(|refusal| refusal.at(location));
    }
    let mut f = signature::declare(unit, source).map_err(|refusal| refusal.at(location))?;
    f.location = location;
    let cfg = body::lower(unit, source, &mut f)?;
    crate::structure::structure(&mut f, cfg)?;
    marks::refuse_on_shared_memory(unit, source, &f)?;
    marks::detach_reads(&mut f)?;
    f.origin = origin::of(unit, source);
    kerngrad_ir::verify(&f)?;
    Ok(f)
}

#[cfg(test)]
mod tests;
