//! The top level: types, globals and functions.

use super::cursor::Cursor;
use super::indirect::{addresses_in, number_functions};
use super::lexer::{Token, statements, tokens};
use super::metadata::attachments;
use super::operation::instruction;
use super::{Block, CONSTANT_SPACE, Function, GENERIC_SPACE, Global, Machine, Module, Parsed};

/// Fails only on the header of a function, without which nothing can be said about it.
pub fn parse(text: &str) -> Parsed<Module<'_>> {
    let (mut module, mut addresses) = (Module::default(), Vec::new());
    let mut statements = statements(text);
    while let Some(statement) = statements.next() {
        if statement.starts_with('!') {
            module.metadata.define(statement);
        } else if statement.starts_with("target triple = \"nvptx") {
            module.machine = Machine::Nvptx;
        } else if statement.starts_with("define ") {
            let mut function = header(&tokens(statement), module.machine)?;
            let body = statements.by_ref().take_while(|line| !line.starts_with('}'));
            let mentions = module.mentions.entry(function.name).or_default();
            let global =
                |token: &_| if let &Token::Global(name) = token { Some(name) } else { None };
            let body = body.map(tokens).inspect(|line| {
                mentions.extend(line.iter().filter_map(global));
                addresses.extend(addresses_in(line));
            });
            function.blocks = blocks(body, module.machine);
            module.functions.push(function);
        } else if statement.starts_with(['%', '@']) {
            define(&mut module, &tokens(statement));
        }
    }
    if module.machine == Machine::Nvptx {
        number_functions(&mut module, &addresses);
    }
    Ok(module)
}

fn define<'a>(module: &mut Module<'a>, tokens: &[Token<'a>]) {
    match tokens {
        [Token::Local(name), _, Token::Word("type"), body @ ..] => {
            module.types.extend(Cursor::new(body, module.machine).ty().map(|ty| (*name, ty)));
        }
        [Token::Global(name), _, body @ ..] => {
            module.globals.insert(name, global(&mut Cursor::new(body, module.machine)));
        }
        _ => {}
    }
}

fn global<'a>(cursor: &mut Cursor<'_, 'a>) -> Parsed<Global<'a>> {
    let (mut space, mut is_defined) = (cursor.machine.space(0), true);
    while !matches!(cursor.peek_word(), Some("global" | "constant")) {
        if cursor.peek_word() == Some("addrspace") {
            space = cursor.address_space()?;
        } else if matches!(cursor.word()?, "external" | "extern_weak") {
            is_defined = false;
        }
    }
    if cursor.word()? == "constant" && space == GENERIC_SPACE {
        space = CONSTANT_SPACE;
    }
    let ty = cursor.ty()?;
    let initial = is_defined.then(|| cursor.value(&ty)).transpose()?;
    let debug = attachments(cursor.rest()).find(|&(name, _)| name == "dbg").map(|(_, id)| id);
    Ok(Global { space, ty, initial, align: cursor.alignment(), debug })
}

fn header<'a>(tokens: &[Token<'a>], machine: Machine) -> Parsed<Function<'a>> {
    let mut cursor = Cursor::new(tokens, machine);
    cursor.skip_to_type()?;
    let (returns, name) = (cursor.ty()?, cursor.global()?);
    cursor.expect('(')?;
    let params = cursor.list(')', |cursor| {
        if cursor.eat_word("...") { Ok(None) } else { cursor.argument().map(Some) }
    })?;
    Ok(Function {
        name,
        is_kernel: tokens.contains(&Token::Word("spir_kernel")),
        returns,
        params: params.into_iter().flatten().collect(),
        attachments: attachments(cursor.rest()).collect(),
        blocks: Vec::new(),
    })
}

fn blocks<'a>(
    statements: impl Iterator<Item = Vec<Token<'a>>>,
    machine: Machine,
) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    let mut block = Block::default();
    for statement in statements {
        match statement[..] {
            [] => {}
            [Token::Word(label) | Token::Text(label), Token::Mark(':')] => {
                blocks.push(std::mem::replace(&mut block, Block { label, ..Block::default() }));
            }
            ref tokens => block.instructions.push(instruction(tokens, machine)),
        }
    }
    blocks.push(block);
    blocks.retain(|block| !block.instructions.is_empty());
    blocks
}
