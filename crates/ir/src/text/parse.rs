//! Reads modules and functions, and verifies them.

use std::str::FromStr;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lexer::{Parsed, Tokens};
use super::parse_types::constant;
use super::{MAGIC, VERSION, mnemonic};
use crate::*;

impl FromStr for Module {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut tokens = Tokens::new(text)?;
        tokens.skip_line_ends();
        tokens.keyword(MAGIC)?;
        let supported = |word: &str| (word.parse() == Ok(VERSION)).then_some(());
        tokens.word(&format!("format version {VERSION}"), supported)?;
        let mut module = Self::default();
        loop {
            tokens.skip_line_ends();
            if tokens.is_empty() {
                return Ok(module);
            } else if tokens.eat_word("file") {
                module.files.push(tokens.quoted()?);
            } else {
                module.functions.push(function(&mut tokens)?);
            }
        }
    }
}

impl FromStr for Function {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut tokens = Tokens::new(text)?;
        tokens.skip_line_ends();
        let f = function(&mut tokens)?;
        tokens.skip_line_ends();
        if tokens.is_empty() { Ok(f) } else { Err(tokens.expected("the end of the text")) }
    }
}

fn function(tokens: &mut Tokens) -> Parsed<Function> {
    let is_kernel = tokens.peek_word() == Some("kernel");
    if !tokens.eat_word("kernel") && !tokens.eat_word("function") {
        return Err(tokens.expected("`kernel` or `function`"));
    }
    let f = Function::new(tokens.name()?, is_kernel);
    let mut parser = Parser { f, values: FxHashMap::default() };
    tokens.parenthesised(|tokens| parser.param(tokens))?;
    if tokens.eat_word("group_size") {
        let size = tokens.parenthesised(Tokens::number)?.try_into();
        parser.f.required_group_size = Some(size.map_err(|_| tokens.expected("three sizes"))?);
    }
    parser.f.may_contract = !tokens.eat_word("no_contract");
    parser.f.warps = tokens.eat_word("warps");
    parser.f.origin = origin(tokens)?;
    parser.f.holds_derivative = tokens.eat_word("holds_derivative");
    parser.f.location = source_location(tokens)?;
    parser.contents(tokens, parser.f.body, 0)?;
    verify(&parser.f)?;
    Ok(parser.f)
}

fn origin(tokens: &mut Tokens) -> Parsed<Origin> {
    Ok(Origin {
        name: tokens.eat_word("source").then(|| tokens.quoted()).transpose()?,
        returns_in_param: tokens.eat_word("returns_in_param"),
        supplied: if tokens.eat_word("supplied") { tokens.number()? } else { 0 },
        mark: Mark::ALL.iter().copied().find(|mark| tokens.eat_word(mark.name())),
        fault: tokens.eat_word("fault").then(|| tokens.quoted()).transpose()?,
    })
}

fn source_location(tokens: &mut Tokens) -> Parsed<Location> {
    if !tokens.eat_mark('@') {
        return Ok(Location::default());
    }
    let file = tokens.number()?;
    tokens.mark(':')?;
    let line = tokens.number()?;
    tokens.mark(':')?;
    Ok(Location { file, line, column: tokens.number()? })
}

/// What the text calls a value: its name, if it has one, and a number that tells namesakes apart.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Label(Option<Arc<str>>, u64);

fn label(tokens: &mut Tokens) -> Parsed<Label> {
    tokens.mark('%')?;
    if let Ok(number) = tokens.number() {
        return Ok(Label(None, number));
    }
    let name = tokens.name()?.into();
    Ok(Label(Some(name), if tokens.eat_mark('#') { tokens.number()? } else { 1 }))
}

fn declaration(tokens: &mut Tokens) -> Parsed<(Label, Type)> {
    let label = label(tokens)?;
    tokens.mark(':')?;
    Ok((label, tokens.ty()?))
}

fn hex_bytes(tokens: &mut Tokens) -> Parsed<Vec<u8>> {
    let (location, digits) = (tokens.location(), tokens.quoted()?);
    let byte = |start| u8::from_str_radix(digits.get(start..start + 2)?, 16).ok();
    let bytes: Option<Vec<u8>> = (0..digits.len()).step_by(2).map(byte).collect();
    bytes.ok_or_else(|| Diagnostic::new(location, "expected pairs of hexadecimal digits"))
}

struct Parser {
    f: Function,
    values: FxHashMap<Label, Value>,
}

impl Parser {
    fn define(&mut self, label: Label, value: Value) {
        self.f[value].name.clone_from(&label.0);
        self.values.insert(label, value);
    }

    fn param(&mut self, tokens: &mut Tokens) -> Parsed<()> {
        let label = label(tokens)?;
        tokens.mark(':')?;
        let (ty, unsigned) = tokens.type_and_sign()?;
        let at_layout = tokens.at_mark('*')
            || tokens.at_mark('[')
            || tokens.peek_word().is_some_and(|word| word != "named");
        let kind = match at_layout.then(|| tokens.layout()).transpose()? {
            None => ParamKind::Value { unsigned },
            Some(layout) if tokens.eat_word("by_value") => ParamKind::Struct(layout),
            Some(element) => ParamKind::Buffer {
                element,
                is_const: tokens.eat_word("const"),
                restrict: tokens.eat_word("restrict"),
            },
        };
        let name = tokens.eat_word("named").then(|| tokens.quoted()).transpose()?;
        let name = name.unwrap_or_else(|| label.0.as_deref().unwrap_or_default().into());
        let value = self.f.add_param(Param { name, kind }, ty);
        self.define(label, value);
        Ok(())
    }

    fn variable(&mut self, tokens: &mut Tokens) -> Parsed<()> {
        let label = label(tokens)?;
        tokens.mark(':')?;
        tokens.mark('*')?;
        let space = tokens.space()?;
        let mut variable = Variable::new(tokens.layout()?);
        if tokens.eat_word("align") {
            variable.align = tokens.number()?;
        }
        variable.symbol = tokens.eat_word("symbol").then(|| tokens.quoted()).transpose()?;
        variable.initial = tokens.eat_word("initial").then(|| hex_bytes(tokens)).transpose()?;
        let value = self.f.add_variable("", space, variable);
        self.define(label, value);
        Ok(())
    }

    fn contents(&mut self, tokens: &mut Tokens, region: Region, depth: usize) -> Parsed<()> {
        if depth > MAX_NESTING {
            return Err(Diagnostic::new(tokens.location(), "this region is nested too deeply"));
        }
        tokens.mark('{')?;
        loop {
            tokens.skip_line_ends();
            if tokens.eat_mark('}') {
                return Ok(());
            } else if tokens.eat_word("var") {
                self.variable(tokens)?;
            } else if tokens.eat_word(if depth == 0 { "return" } else { "yield" }) {
                self.f[region].yields = self.operands(tokens)?;
                tokens.skip_line_ends();
                return tokens.mark('}');
            } else {
                let (inst, results) = self.head(tokens)?;
                self.regions(tokens, inst, depth + 1)?;
                self.place(inst, results, region);
            }
        }
    }

    /// An instruction without its regions. Its results are not in scope until after those.
    fn head(&mut self, tokens: &mut Tokens) -> Parsed<(Inst, Vec<(Label, Type)>)> {
        let mut results = Vec::new();
        if tokens.at_mark('%') {
            results = tokens.list(declaration)?;
            tokens.mark('=')?;
        }
        let start = tokens.location();
        let (spelling, string) = (tokens.word("an operation", Some)?, tokens.eat_quoted());
        let args = self.operands(tokens)?;
        let types: Vec<Type> = results.iter().map(|&(_, ty)| ty).collect();
        let op = mnemonic::read(spelling, string, mnemonic::implied_align(&self.f, &args, &types))
            .ok_or_else(|| Diagnostic::new(start, format!("unknown operation `{spelling}`")))?;
        Ok((self.f.add_inst(op, args, Vec::new(), source_location(tokens)?), results))
    }

    fn regions(&mut self, tokens: &mut Tokens, inst: Inst, depth: usize) -> Parsed<()> {
        if self.f[inst].op.has_regions() {
            let region = self.add_region(inst);
            if tokens.at_mark('(') {
                for (label, ty) in tokens.parenthesised(declaration)? {
                    let value = self.f.add_region_param(region, ty);
                    self.define(label, value);
                }
            }
            self.contents(tokens, region, depth)?;
        }
        if self.f[inst].op == Op::If {
            let region = self.add_region(inst);
            if tokens.eat_word("else") {
                self.contents(tokens, region, depth)?;
            }
        }
        Ok(())
    }

    fn add_region(&mut self, inst: Inst) -> Region {
        let region = self.f.add_region();
        self.f[inst].regions.push(region);
        region
    }

    fn place(&mut self, inst: Inst, results: Vec<(Label, Type)>, region: Region) {
        for (label, ty) in results {
            let value = self.f.add_result(inst, ty);
            self.define(label, value);
        }
        self.f[region].insts.push(inst);
    }

    fn operands(&mut self, tokens: &mut Tokens) -> Parsed<Vec<Value>> {
        if tokens.at_mark('%') || tokens.peek_word().is_some() {
            tokens.list(|tokens| self.operand(tokens))
        } else {
            Ok(Vec::new())
        }
    }

    fn operand(&mut self, tokens: &mut Tokens) -> Parsed<Value> {
        let start = tokens.location();
        if tokens.at_mark('%') {
            let value = self.values.get(&label(tokens)?).copied();
            return value.ok_or_else(|| Diagnostic::new(start, "this value is not defined"));
        }
        let word = tokens.word("an operand", Some)?;
        let ty = match word {
            _ if tokens.eat_mark(':') => tokens.ty()?,
            "true" | "false" => Type::BOOL,
            _ => return Err(tokens.expected("`:` and the constant's type")),
        };
        match constant(word, ty) {
            Some(constant) => Ok(self.f.constant(constant)),
            None if word == "undefined" => Ok(self.f.undefined(ty)),
            None => Err(Diagnostic::new(start, format!("`{word}` is not a constant of {ty}"))),
        }
    }
}
