//! Instructions and constant expressions.

use super::cursor::Cursor;
use super::lexer::Token;
use super::metadata::{attachments, reference};
use super::{
    Argument, Assembly, Attributes, Call, Exit, Flags, GENERIC_SPACE, INDIRECT, Instruction,
    Machine, MemoryAccess, Operand, Operation, Parsed, Type, Value,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The second operand of an instruction has no type of its own.
    Binary,
    Compare,
    Cast,
    ElementPointer,
    Plain,
}

fn form(opcode: &str) -> Option<Form> {
    Some(match opcode {
        "add" | "sub" | "mul" | "sdiv" | "udiv" | "srem" | "urem" | "shl" | "ashr" | "lshr"
        | "and" | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => Form::Binary,
        "icmp" | "fcmp" => Form::Compare,
        "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp"
        | "sitofp" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast" => {
            Form::Cast
        }
        "getelementptr" => Form::ElementPointer,
        "fneg" | "freeze" | "select" | "extractelement" | "insertelement" | "shufflevector" => {
            Form::Plain
        }
        _ => return None,
    })
}

pub fn is_expression_opcode(word: &str) -> bool {
    form(word).is_some()
}

pub fn instruction<'a>(tokens: &[Token<'a>], machine: Machine) -> Instruction<'a> {
    let (result, body) = match tokens {
        [Token::Local(name), Token::Mark('='), body @ ..] => (Some(*name), body),
        _ => (None, tokens),
    };
    let attached = attachments(body).find(|&(name, _)| name == "dbg").map(|(_, id)| id);
    let (operation, location) = match body {
        [Token::Hash("dbg_declare"), .., location, _] => {
            (Ok(declaration(body)), reference(location))
        }
        [Token::Hash(_), ..] => (Ok(Operation::Nothing), None),
        _ if body
            .iter()
            .any(|it| matches!(it, Token::Global(name) if name.starts_with("_ZTV"))) =>
        {
            (Err("a class with virtual functions".into()), attached)
        }
        _ => (Cursor::new(body, machine).operation(), attached),
    };
    Instruction { result, operation, location }
}

/// Reads `#dbg_declare`, or the call of `llvm.dbg.declare` that clang 18 and older write.
fn declaration<'a>(tokens: &[Token<'a>]) -> Operation<'a> {
    let address = tokens.iter().find(|token| matches!(token, Token::Local(_)));
    match (address, tokens.iter().find_map(reference)) {
        (Some(Token::Local(address)), Some(variable)) => Operation::Declare { address, variable },
        _ => Operation::Nothing,
    }
}

impl<'a> Cursor<'_, 'a> {
    fn operation(&mut self) -> Parsed<Operation<'a>> {
        let opcode = self.word()?;
        let flags = self.flags()?;
        match opcode {
            "tail" | "musttail" | "notail" | "call" => self.call(),
            "alloca" => self.alloca(),
            "load" => self.load(flags),
            "store" | "atomicrmw" | "cmpxchg" => self.write(opcode, flags),
            "phi" => self.phi(),
            "extractvalue" | "insertvalue" => self.aggregate_access(),
            "br" | "switch" | "ret" | "unreachable" => self.exit(opcode).map(Operation::Exit),
            // Not LLVM's: it stands for what could not be transcribed from SPIR-V.
            "unsupported" if let Some(Token::Text(what)) = self.peek() => {
                Err(super::unescape(what))
            }
            "indirectbr" => Err("a computed `goto`".into()),
            _ => self.computation(opcode, flags),
        }
    }

    pub fn expression(&mut self, opcode: &'a str) -> Parsed<Operation<'a>> {
        let flags = self.flags()?;
        self.computation(opcode, flags)
    }

    fn flags(&mut self) -> Parsed<Flags> {
        let mut flags = Flags::default();
        loop {
            match self.peek_word() {
                Some("nsw") => flags.no_signed_wrap = true,
                Some("contract" | "fast") => flags.contract = true,
                Some("volatile") => flags.volatile = true,
                Some("atomic") => flags.atomic = true,
                Some(
                    "nuw" | "nusw" | "exact" | "disjoint" | "nneg" | "samesign" | "inbounds"
                    | "weak" | "nnan" | "ninf" | "nsz" | "arcp" | "afn" | "reassoc",
                ) => {}
                _ => return Ok(flags),
            }
            self.advance()?;
        }
    }

    /// What an instruction and a constant expression, which is in parentheses, can both be.
    fn computation(&mut self, opcode: &'a str, flags: Flags) -> Parsed<Operation<'a>> {
        let form = form(opcode).ok_or_else(|| format!("the LLVM instruction `{opcode}`"))?;
        let predicate = if form == Form::Compare { self.word()? } else { "" };
        let is_constant = self.eat('(');
        let operation = match form {
            Form::Binary => {
                Operation::Plain { opcode, flags, operands: self.pair(is_constant)?.into() }
            }
            Form::Compare => Operation::Compare { predicate, operands: self.pair(is_constant)? },
            Form::Cast => {
                let operand = self.operand()?;
                self.expect_word("to")?;
                Operation::Cast { opcode, operand, to: self.ty()? }
            }
            Form::ElementPointer => {
                let (pointee, base) = (self.ty()?, self.next_operand()?);
                Operation::ElementPointer { pointee, base, indices: self.more(Self::operand)? }
            }
            Form::Plain => {
                let operands = [vec![self.operand()?], self.more(Self::operand)?].concat();
                Operation::Plain { opcode, flags, operands }
            }
        };
        if is_constant {
            self.expect(')')?;
        }
        Ok(operation)
    }

    fn pair(&mut self, both_typed: bool) -> Parsed<[Operand<'a>; 2]> {
        let first = self.operand()?;
        self.expect(',')?;
        let second = if both_typed { self.operand()? } else { self.operand_of(first.ty.clone())? };
        Ok([first, second])
    }

    fn next_operand(&mut self) -> Parsed<Operand<'a>> {
        self.expect(',')?;
        self.operand()
    }

    /// Any number of items, each after a comma.
    fn more<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        std::iter::from_fn(|| self.another().then(|| item(self))).collect()
    }

    fn call(&mut self) -> Parsed<Operation<'a>> {
        self.skip_to_type()?;
        let returns = self.ty()?;
        self.skip_group()?;
        let callee = match self.advance()? {
            Token::Global("llvm.dbg.declare") => return Ok(declaration(self.rest())),
            Token::Global(name) if name.starts_with("llvm.dbg.") => return Ok(Operation::Nothing),
            Token::Global(name) => name,
            Token::Local(name) if self.machine == Machine::Nvptx => {
                return self.indirect_call(returns, name);
            }
            Token::Word("asm") if self.machine == Machine::Nvptx => return self.assembly(returns),
            Token::Word("asm") => return Err("inline assembly".into()),
            _ => return Err("a call through a function pointer or block".into()),
        };
        self.expect('(')?;
        Ok(Operation::Call(Call { returns, callee, arguments: self.list(')', Self::argument)? }))
    }

    fn indirect_call(&mut self, returns: Type<'a>, pointer: &'a str) -> Parsed<Operation<'a>> {
        self.expect('(')?;
        let mut arguments = self.list(')', Self::argument)?;
        let operand = Operand { ty: Type::Pointer(GENERIC_SPACE), value: Value::Local(pointer) };
        arguments.push(Argument { operand, attributes: Attributes::default() });
        Ok(Operation::Call(Call { returns, callee: INDIRECT, arguments }))
    }

    fn assembly(&mut self, returns: Type<'a>) -> Parsed<Operation<'a>> {
        while self.word().is_ok() {}
        let template = self.text()?;
        self.expect(',')?;
        let constraints = self.text()?;
        self.expect('(')?;
        let operands = self.list(')', |cursor| Ok(cursor.argument()?.operand))?;
        Ok(Operation::Assembly(Assembly { returns, template, constraints, operands }))
    }

    fn alloca(&mut self) -> Parsed<Operation<'a>> {
        let ty = self.ty()?;
        if self.another() {
            return Err("an array whose length is not a constant".into());
        }
        Ok(Operation::Alloca { ty, align: self.alignment() })
    }

    fn load(&mut self, flags: Flags) -> Parsed<Operation<'a>> {
        let (ty, pointer) = (self.ty()?, self.next_operand()?);
        Ok(Operation::Load { ty, access: self.access(pointer, flags)? })
    }

    fn write(&mut self, opcode: &'a str, flags: Flags) -> Parsed<Operation<'a>> {
        let operator = if opcode == "atomicrmw" { self.word()? } else { opcode };
        let first = self.operand()?;
        if opcode == "store" {
            let pointer = self.next_operand()?;
            return Ok(Operation::Store { value: first, access: self.access(pointer, flags)? });
        }
        let operands = self.more(Self::operand)?;
        Ok(Operation::Atomic { operator, operands, access: self.access(first, flags)? })
    }

    fn access(&mut self, pointer: Operand<'a>, flags: Flags) -> Parsed<MemoryAccess<'a>> {
        if self.eat_word("syncscope") {
            self.skip_group()?;
        }
        Ok(MemoryAccess { pointer, flags, ordering: self.peek_word(), align: self.alignment() })
    }

    fn phi(&mut self) -> Parsed<Operation<'a>> {
        let ty = self.ty()?;
        let mut incoming = Vec::new();
        while incoming.is_empty() || self.another() {
            self.expect('[')?;
            let value = self.value(&ty)?;
            self.expect(',')?;
            incoming.push((value, self.local()?));
            self.expect(']')?;
        }
        Ok(Operation::Phi { ty, incoming })
    }

    fn aggregate_access(&mut self) -> Parsed<Operation<'a>> {
        let aggregate = self.operand()?;
        if matches!(self.rest(), [_, Token::Word(index), ..] if index.parse::<u64>().is_ok()) {
            return Ok(Operation::ExtractValue { aggregate, path: self.more(Self::number)? });
        }
        let part = self.next_operand()?;
        Ok(Operation::InsertValue { aggregate, part, path: self.more(Self::number)? })
    }

    fn exit(&mut self, opcode: &str) -> Parsed<Exit<'a>> {
        Ok(match opcode {
            "br" if self.eat_word("label") => Exit::Jump(self.local()?),
            "br" => Exit::Branch {
                condition: self.operand()?,
                then: self.next_label()?,
                otherwise: self.next_label()?,
            },
            "switch" => Exit::Switch {
                value: self.operand()?,
                default: self.next_label()?,
                cases: self.cases()?,
            },
            "ret" if self.eat_word("void") => Exit::Return(None),
            "ret" => Exit::Return(Some(self.operand()?)),
            _ => Exit::Unreachable,
        })
    }

    fn next_label(&mut self) -> Parsed<&'a str> {
        self.expect(',')?;
        self.expect_word("label")?;
        self.local()
    }

    fn cases(&mut self) -> Parsed<Vec<(i64, &'a str)>> {
        self.expect('[')?;
        let mut cases = Vec::new();
        while !self.eat(']') {
            let number = match self.operand()?.value {
                Value::Bits(bits) => bits.cast_signed(),
                Value::Zero => 0,
                _ => return Err("a case that is not a number".into()),
            };
            cases.push((number, self.next_label()?));
        }
        Ok(cases)
    }
}
