//! Reads OpenCL C through the clang that is installed; `KERNGRAD_CLANG` chooses another.

mod builtins;
mod driver;
mod enzyme;
mod language;
mod refusals;

use kerngrad_front::{Error, Options, Source, Standard, read_opencl};
use kerngrad_ir::{Diagnostic, Function, InstData, Module, Op};

fn try_read(text: &str, standard: Option<Standard>) -> Result<Module, Error> {
    read_opencl(&Source::from_text("test.cl", text), &Options { standard, ..Options::default() })
}

fn read_as(text: &str, standard: Option<Standard>) -> Module {
    try_read(text, standard).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn read(text: &str) -> Module {
    read_as(text, None)
}

/// The kernel `k` of `text`.
fn kernel(text: &str) -> Function {
    read(text).function("k").expect("there is a kernel `k`").clone()
}

fn refusal(text: &str, standard: Option<Standard>) -> Diagnostic {
    match try_read(text, standard) {
        Err(Error::Refused { diagnostic, .. }) => diagnostic,
        other => panic!("not refused: {other:?}\n{text}"),
    }
}

fn insts(f: &Function) -> Vec<&InstData> {
    f.walk(f.body).into_iter().map(|inst| &f[inst]).collect()
}

fn ops(f: &Function) -> Vec<Op> {
    insts(f).into_iter().map(|inst| inst.op.clone()).collect()
}
