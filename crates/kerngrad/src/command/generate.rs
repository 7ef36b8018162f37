//! `compile`, `diff` and `explain`: the commands that need no device.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use kerngrad::{Location, Note};

use crate::command::failure::{Failure, Result};
use crate::command::options::{CompileOptions, DerivativeOptions, DiffOptions, EmitOptions, Mode};
use crate::command::{estimates, output};

pub fn compile(CompileOptions { source, emit }: &CompileOptions) -> Result<()> {
    let target = emit.emit.target();
    if source.kernel.is_none() && source.images.is_empty() {
        return deliver(&source.file, emit, source.bundle()?.emit_bytes(target)?);
    }
    let kernel = source.kernel()?;
    match (kernel.emit_bytes(target)?, kernel.plan_json()?) {
        (code, Some(plan)) => deliver_with_plan(&source.file, emit, code, plan),
        (code, None) => deliver(&source.file, emit, code),
    }
}

fn deliver(input: &Path, emit: &EmitOptions, code: Vec<u8>) -> Result<()> {
    match &emit.output {
        Some(path) => save(input, &[(path.clone(), code)]),
        None => output::print_code(&code),
    }
}

fn diff_function(name: &str, options: &DerivativeOptions, emit: &EmitOptions) -> Result<()> {
    let (target, source) = (emit.emit.target(), options.source.source()?);
    let mut bundle = source.build()?;
    if !bundle.has_function(name) {
        // C++ gives no code to a template or an inline function until something names it.
        bundle = source.register(name).build().unwrap_or(bundle);
    }
    let code = match options.mode {
        Some(Mode::Error | Mode::Numerical) => {
            estimates::of_function(&bundle, name, options, target)?
        }
        _ => bundle.emit_function(name, &options.request()?, target)?,
    };
    deliver(&options.source.file, emit, code.into())
}

pub fn diff(DiffOptions { derivative: options, function, emit }: &DiffOptions) -> Result<()> {
    if let Some(name) = function {
        return diff_function(name, options, emit);
    }
    let target = emit.emit.target();
    let (code, plan) = if options.mode == Some(Mode::Error) {
        let analysis = estimates::analysis(options, &options.source.kernel()?)?;
        (analysis.emit_bytes(target)?, analysis.plan_json())
    } else {
        let request = options.request()?.for_cpu(target == kerngrad::Target::C);
        let derivative = options.source.kernel()?.derivative(&request)?;
        (derivative.emit_bytes(target)?, derivative.plan_json())
    };
    deliver_with_plan(&options.source.file, emit, code, plan)
}

fn deliver_with_plan(input: &Path, emit: &EmitOptions, code: Vec<u8>, plan: String) -> Result<()> {
    let Some(path) = &emit.output else { return output::print_code(&code) };
    let plan_path = path.with_extension("json");
    if plan_path == *path {
        return Err(Failure::wrong_call("the source and its plan cannot share one file")
            .with_help("give -o the name of the source: the plan takes the ending .json"));
    }
    let mut files = vec![(path.clone(), code)];
    if !output::is_stream(path) {
        files.push((plan_path, plan.into()));
    }
    save(input, &files)
}

fn save(input: &Path, files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let input = input.canonicalize().ok().filter(|input| input.is_file());
    match files.iter().find(|(path, _)| input.is_some() && path.canonicalize().ok() == input) {
        Some((path, _)) => Err(Failure::wrong_call(format!(
            "writing `{}` would replace the source",
            path.display()
        ))),
        None => output::write_files(files),
    }
}

pub fn explain(options: &DerivativeOptions) -> Result<()> {
    let request = (options.mode != Some(Mode::Error)).then(|| options.request()).transpose()?;
    let kernel = options.source.kernel()?;
    let notes = match request {
        Some(request) => kernel.derivative(&request)?.notes(),
        None => estimates::analysis(options, &kernel)?.notes(),
    };
    output::print_lines(explanation(kernel.name(), &notes))
}

/// The lines that `explain` prints for a kernel of this name.
pub fn explanation(kernel: &str, notes: &[Note]) -> Vec<String> {
    if notes.is_empty() {
        return vec!["nothing is taped, recomputed or accumulated atomically".into()];
    }
    let mut lines = Vec::new();
    for notes in notes.chunk_by(|a, b| line_of(a) == line_of(b)) {
        lines.push(notes[0].location().map_or_else(|| format!("{kernel}:"), heading));
        let mut said = HashSet::new();
        let texts = notes.iter().map(|note| format!("    {:<11}{}", note.topic(), note.text()));
        lines.extend(texts.filter(|text| said.insert(text.clone())));
    }
    lines
}

fn line_of(note: &Note) -> Option<(&str, u32)> {
    note.location().map(|location| (location.file(), location.line()))
}

fn heading(location: &Location) -> String {
    let text = location.text().unwrap_or_default().trim();
    format!("{}:{}: {text}", location.file(), location.line())
}
