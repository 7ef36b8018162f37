//! Refuses calls that cannot be inlined, before anything is copied.

use kerngrad_ir::{Diagnostic, Function, Inst, Location, MAX_NESTING, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Functions;

const MAX_INSTRUCTIONS: usize = 2_000_000;
const MAX_CALL_DEPTH: usize = 128;

pub(super) fn check(functions: &Functions, f: &Function) -> Result<(), Diagnostic> {
    Growth { functions, known: FxHashMap::default(), active: Vec::new() }.of_function(f).map(drop)
}

/// How large a function is once its calls are inlined.
#[derive(Clone, Copy, Default)]
struct Size {
    instructions: usize,
    nesting: usize,
    call_depth: usize,
}

struct Growth<'m> {
    functions: &'m Functions<'m>,
    known: FxHashMap<String, Size>,
    active: Vec<String>,
}

impl Growth<'_> {
    fn of_function(&mut self, f: &Function) -> Result<Size, Diagnostic> {
        self.active.push(f.name.clone());
        let mut size = Size::default();
        let mut pending: Vec<(Inst, usize)> = f[f.body].insts.iter().map(|&i| (i, 0)).collect();
        pending.reverse();
        while let Some((inst, depth)) = pending.pop() {
            let inner = f[inst].regions.iter().flat_map(|&region| &f[region].insts);
            pending.extend(inner.rev().map(|&inst| (inst, depth + 1)));
            let called = match &f[inst].op {
                Op::Call(name) => self.of_call(f, inst, name)?,
                _ => Size::default(),
            };
            size.instructions += 1 + called.instructions;
            size.nesting = size.nesting.max(depth + called.nesting);
            size.call_depth = size.call_depth.max(called.call_depth);
            size.check(f[inst].location)?;
        }
        self.active.pop();
        size.call_depth += 1;
        Ok(size)
    }

    fn of_call(&mut self, caller: &Function, call: Inst, name: &str) -> Result<Size, Diagnostic> {
        let location = caller[call].location;
        let Some(&callee) = self.functions.get(name) else {
            return Err(Diagnostic::new(location, format!("`{name}` is called but not defined"))
                .with_help("define it in this file, or in a file that it includes"));
        };
        let types = |f: &Function, values: &[Value]| -> Vec<Type> {
            values.iter().map(|&value| f.ty(value)).collect()
        };
        if types(caller, &caller[call].args) != types(callee, callee.param_values())
            || types(caller, &caller[call].results) != types(callee, &callee[callee.body].yields)
        {
            let message = format!("this call does not match the definition of `{name}`");
            return Err(Diagnostic::new(location, message)
                .with_help("declare the function with its parameters before calling it"));
        }
        if self.active.iter().any(|active| active == name) {
            return Err(Diagnostic::new(location, format!("this call of `{name}` is recursive"))
                .with_help("kernels cannot recurse; write the recursion as a loop"));
        }
        if let Some(&size) = self.known.get(name) {
            return Ok(size);
        }
        Size { call_depth: self.active.len(), ..Size::default() }.check(location)?;
        let size = self.of_function(callee)?;
        self.known.insert(name.to_owned(), size);
        Ok(size)
    }
}

impl Size {
    fn check(self, location: Location) -> Result<(), Diagnostic> {
        let excess = if self.instructions > MAX_INSTRUCTIONS {
            format!("has over {MAX_INSTRUCTIONS} operations")
        } else if self.nesting > MAX_NESTING {
            format!("nests over {MAX_NESTING} branches and loops")
        } else if self.call_depth > MAX_CALL_DEPTH {
            format!("is over {MAX_CALL_DEPTH} calls deep")
        } else {
            return Ok(());
        };
        Err(Diagnostic::new(location, format!("with its calls inlined, the kernel {excess}"))
            .with_help("write repeated calls as a loop, or split the kernel"))
    }
}
