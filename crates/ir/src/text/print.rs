//! Prints modules and functions, whether or not they verify.

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::FxHashMap;

use super::lexer::is_word_char;
use super::print_types::{list, with_sign};
use super::{MAGIC, VERSION, mnemonic};
use crate::*;

impl Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "{MAGIC} {VERSION}")?;
        if out.alternate() {
            self.files.iter().try_for_each(|path| writeln!(out, "file {path:?}"))?;
        }
        self.functions.iter().try_for_each(|function| {
            writeln!(out)?;
            function.fmt(out)
        })
    }
}

impl Display for Function {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        Printer::new(self, out.alternate()).function(out)
    }
}

/// One instruction without its regions, for messages.
pub(crate) fn describe(f: &Function, inst: Inst) -> String {
    let mut printer = Printer::new(f, false);
    // Printing the whole function first gives the values the labels that they have in a dump.
    printer.function(&mut String::new()).expect("writing to a string succeeds");
    printer.head(inst)
}

/// A name as one token, which cannot be taken for a number.
fn token(name: &str) -> String {
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
    if starts_well && name.chars().all(is_word_char) { name.into() } else { format!("{name:?}") }
}

fn origin(out: &mut dyn Write, origin: &Origin) -> fmt::Result {
    origin.name.iter().try_for_each(|name| write!(out, " source {name:?}"))?;
    if origin.returns_in_param {
        out.write_str(" returns_in_param")?;
    }
    if origin.supplied > 0 {
        write!(out, " supplied {}", origin.supplied)?;
    }
    origin.mark.iter().try_for_each(|mark| write!(out, " {mark}"))?;
    origin.fault.iter().try_for_each(|fault| write!(out, " fault {fault:?}"))
}

struct Printer<'f> {
    f: &'f Function,
    with_locations: bool,
    labels: FxHashMap<Value, String>,
    times_used: FxHashMap<Option<&'f str>, usize>,
}

impl<'f> Printer<'f> {
    fn new(f: &'f Function, with_locations: bool) -> Self {
        Self { f, with_locations, labels: FxHashMap::default(), times_used: FxHashMap::default() }
    }

    fn function(&mut self, out: &mut dyn Write) -> fmt::Result {
        let f = self.f;
        let params = list(f.params.iter().zip(f.param_values()).map(|(p, &v)| self.param(p, v)));
        let keyword = if f.is_kernel { "kernel" } else { "function" };
        write!(out, "{keyword} {}({params})", token(&f.name))?;
        if let Some(size) = f.required_group_size {
            write!(out, " group_size({})", list(size))?;
        }
        if !f.may_contract {
            out.write_str(" no_contract")?;
        }
        if f.warps {
            out.write_str(" warps")?;
        }
        origin(out, &f.origin)?;
        if f.holds_derivative {
            out.write_str(" holds_derivative")?;
        }
        writeln!(out, "{} {{", self.location(f.location))?;
        for value in f.variables() {
            self.variable(out, value)?;
        }
        self.contents(out, f.body, 1)?;
        writeln!(out, "}}")
    }

    fn param(&mut self, param: &Param, value: Value) -> String {
        let ty = self.f.ty(value);
        let mut text = format!("{}: ", self.operand(value));
        text += &match &param.kind {
            ParamKind::Value { unsigned } => with_sign(ty, *unsigned),
            ParamKind::Struct(layout) => format!("{ty} {layout} by_value"),
            ParamKind::Buffer { element, is_const, restrict } => {
                let is_const = if *is_const { " const" } else { "" };
                let restrict = if *restrict { " restrict" } else { "" };
                format!("{ty} {element}{is_const}{restrict}")
            }
        };
        if self.f[value].name.as_deref() != Some(&param.name) {
            text += &format!(" named {:?}", param.name);
        }
        text
    }

    fn variable(&mut self, out: &mut dyn Write, value: Value) -> fmt::Result {
        let variable = self.f.as_variable(value).expect("the value is a variable");
        write!(out, "  var {} {}", self.declarations(&[value]), variable.layout)?;
        if variable.align != variable.layout.align() {
            write!(out, " align {}", variable.align)?;
        }
        if let Some(symbol) = &variable.symbol {
            write!(out, " symbol {symbol:?}")?;
        }
        if let Some(bytes) = &variable.initial {
            let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            write!(out, " initial \"{digits}\"")?;
        }
        writeln!(out)
    }

    fn contents(&mut self, out: &mut dyn Write, region: Region, depth: usize) -> fmt::Result {
        let RegionData { insts, yields, .. } = &self.f[region];
        for &inst in insts {
            self.inst(out, inst, depth)?;
        }
        if !yields.is_empty() {
            let keyword = if region == self.f.body { "return" } else { "yield" };
            writeln!(out, "{}{keyword} {}", "  ".repeat(depth), self.operands(yields))?;
        }
        Ok(())
    }

    fn inst(&mut self, out: &mut dyn Write, inst: Inst, depth: usize) -> fmt::Result {
        let (data, indent) = (&self.f[inst], "  ".repeat(depth));
        write!(out, "{indent}{}{}", self.head(inst), self.location(data.location))?;
        for (index, &region) in data.regions.iter().enumerate() {
            let RegionData { params, insts, yields } = &self.f[region];
            if index > 0 {
                if insts.is_empty() && yields.is_empty() {
                    continue;
                }
                out.write_str(" else")?;
            }
            if !params.is_empty() {
                write!(out, " ({})", self.declarations(params))?;
            }
            writeln!(out, " {{")?;
            self.contents(out, region, depth + 1)?;
            write!(out, "{indent}}}")?;
        }
        writeln!(out)
    }

    fn head(&mut self, inst: Inst) -> String {
        let InstData { op, args, results, .. } = &self.f[inst];
        let types: Vec<Type> = results.iter().map(|&result| self.f.ty(result)).collect();
        let mut text = mnemonic::spell(op, mnemonic::implied_align(self.f, args, &types));
        if !results.is_empty() {
            text = format!("{} = {text}", self.declarations(results));
        }
        if !args.is_empty() {
            text = format!("{text} {}", self.operands(args));
        }
        text
    }

    fn location(&self, location: Location) -> String {
        if self.with_locations && location != Location::default() {
            format!(" @{}:{}:{}", location.file, location.line, location.column)
        } else {
            String::new()
        }
    }

    fn declarations(&mut self, values: &[Value]) -> String {
        list(values.iter().map(|&value| format!("{}: {}", self.operand(value), self.f.ty(value))))
    }

    fn operands(&mut self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.operand(value)))
    }

    fn operand(&mut self, value: Value) -> String {
        let data = &self.f[value];
        let new_label = || {
            let name = data.name.as_deref();
            let count = self.times_used.entry(name).or_default();
            *count += 1;
            match (name, *count) {
                (None, count) => format!("%{}", count - 1),
                (Some(name), 1) => format!("%{}", token(name)),
                (Some(name), count) => format!("%{}#{count}", token(name)),
            }
        };
        match data.def {
            Def::Constant(constant) => constant.to_string(),
            Def::Undefined => format!("undefined:{}", data.ty),
            _ => self.labels.entry(value).or_insert_with(new_label).clone(),
        }
    }
}
