//! Cuts a module into instructions.
//!
//! rspirv's own parser panics on some damaged modules, so only its grammar is used.

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use super::{Fault, Id, Read, invalid, unsupported};

const HEADER_WORDS: usize = 5;
/// The specification's universal limit: every id is below it.
pub const ID_BOUND: Id = 0x3f_ffff;

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'m> {
    pub op: Op,
    /// The type of the result, or zero.
    pub ty: Id,
    /// The result, or zero.
    pub id: Id,
    pub operands: &'m [u32],
}

impl<'m> Instruction<'m> {
    pub fn word(&self, index: usize) -> Read<u32> {
        self.operands.get(index).copied().ok_or_else(|| self.malformed())
    }

    /// The operands from `index` on, of which there may be none.
    pub fn rest(&self, index: usize) -> &'m [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// An operand that is a member of one of the specification's enumerations.
    pub fn choice<T>(&self, index: usize, from_word: fn(u32) -> Option<T>) -> Read<T> {
        from_word(self.word(index)?).ok_or_else(|| self.malformed())
    }

    pub fn malformed(&self) -> Fault {
        Fault::Invalid(format!("an `Op{:?}` has the wrong operands", self.op))
    }

    pub fn unsupported<T>(&self) -> Read<T> {
        unsupported(format!("the instruction `Op{:?}`", self.op))
    }
}

/// The string at the start of `words`.
pub fn string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
}

/// A number of one or two words, the low one first.
pub fn number(words: &[u32]) -> u64 {
    words.iter().take(2).rfold(0, |high, &low| high << 32 | u64::from(low))
}

/// The words after the header, in either byte order.
pub fn words(bytes: &[u8]) -> Read<Vec<u32>> {
    let (words, spare) = bytes.as_chunks();
    let from_bytes = [u32::from_le_bytes, u32::from_be_bytes]
        .into_iter()
        .find(|from_bytes| words.first().is_some_and(|&first| from_bytes(first) == MAGIC_NUMBER))
        .ok_or(Fault::Foreign(
            "is not a SPIR-V module: it does not start with the magic number",
            "give the binary form; `spirv-as` makes it from assembly text",
        ))?;
    if !spare.is_empty() || words.len() < HEADER_WORDS {
        return truncated();
    }
    Ok(words[HEADER_WORDS..].iter().copied().map(from_bytes).collect())
}

pub fn truncated<T>() -> Read<T> {
    invalid("it is truncated")
}

pub fn instructions(mut words: &[u32]) -> Read<Vec<Instruction<'_>>> {
    let grammar: FxHashMap<u32, _> =
        INSTRUCTION_TABLE.iter().map(|rule| (rule.opcode as u32, rule)).collect();
    let mut instructions = Vec::new();
    while let Some(&first) = words.first() {
        let (length, opcode) = ((first >> 16) as usize, first & 0xffff);
        let Some((whole, rest)) = words.split_at_checked(length) else { return truncated() };
        let (Some(rule), [_, operands @ ..]) = (grammar.get(&opcode), whole) else {
            return invalid(format!("the word {first:#010x} starts no known instruction"));
        };
        let mut instruction = Instruction { op: rule.opcode, ty: 0, id: 0, operands };
        for operand in rule.operands {
            let id = instruction.word(0).ok().filter(|id| (1..ID_BOUND).contains(id));
            let id = id.ok_or_else(|| instruction.malformed());
            match operand.kind {
                OperandKind::IdResultType => instruction.ty = id?,
                OperandKind::IdResult => instruction.id = id?,
                _ => break,
            }
            instruction.operands = instruction.rest(1);
        }
        instructions.push(instruction);
        words = rest;
    }
    Ok(instructions)
}
