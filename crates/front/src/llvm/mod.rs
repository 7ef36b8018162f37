//! Reads the LLVM text that clang 16 and newer write.
//!
//! The text is taken statement by statement, so what is not understood spoils only the instruction
//! or global that holds it.

mod constant;
mod cursor;
mod indirect;
mod lexer;
mod metadata;
mod module;
mod operand;
mod operation;

pub use indirect::INDIRECT;
use kerngrad_ir::Scalar;
pub use lexer::unescape;
pub use metadata::{Metadata, MetadataId, Node};
pub use module::parse;
use rustc_hash::FxHashMap;

/// The error is a phrase that names what was not understood.
pub type Parsed<T> = Result<T, String>;

#[derive(Debug, Default)]
pub struct Module<'a> {
    pub types: FxHashMap<&'a str, Type<'a>>,
    pub globals: FxHashMap<&'a str, Parsed<Global<'a>>>,
    /// Those that have a body.
    pub functions: Vec<Function<'a>>,
    pub metadata: Metadata<'a>,
    pub machine: Machine,
    /// The globals and functions that each function names.
    pub mentions: FxHashMap<&'a str, Vec<&'a str>>,
    /// The functions of C++ whose address is taken, numbered from 1.
    pub pointed_to: Vec<&'a str>,
}

/// What clang compiled for. Once parsed, address spaces have SPIR's numbers on either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Machine {
    #[default]
    Spir,
    /// For C++, where every pointer is generic, even one to a variable on the stack.
    Nvptx,
}

const CONSTANT_SPACE: u32 = 2;
const GENERIC_SPACE: u32 = 4;

impl Machine {
    fn space(self, number: u32) -> u32 {
        match (self, number) {
            (Self::Nvptx, 0) => GENERIC_SPACE,
            (Self::Nvptx, 4) => CONSTANT_SPACE,
            (Self::Nvptx, 5) => 0,
            _ => number,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type<'a> {
    Void,
    Int(u32),
    Float(Scalar),
    /// With its address space.
    Pointer(u32),
    Vector(u64, Box<Type<'a>>),
    Array(u64, Box<Type<'a>>),
    Struct {
        fields: Vec<Type<'a>>,
        packed: bool,
    },
    Named(&'a str),
    /// An image, sampler, event or other opaque object.
    Handle,
}

#[derive(Debug)]
pub struct Global<'a> {
    pub space: u32,
    pub ty: Type<'a>,
    /// `None` if it is only declared.
    pub initial: Option<Value<'a>>,
    pub align: Option<u64>,
    pub debug: Option<MetadataId>,
}

#[derive(Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub returns: Type<'a>,
    pub params: Vec<Argument<'a>>,
    pub attachments: Vec<(&'a str, MetadataId)>,
    pub blocks: Vec<Block<'a>>,
}

impl Function<'_> {
    pub fn attachment(&self, name: &str) -> Option<MetadataId> {
        self.attachments.iter().find(|(key, _)| *key == name).map(|&(_, id)| id)
    }

    fn calls(&self, callee: &str) -> bool {
        let mut instructions = self.blocks.iter().flat_map(|block| &block.instructions);
        instructions
            .any(|it| matches!(&it.operation, Ok(Operation::Call(call)) if call.callee == callee))
    }
}

#[derive(Debug, Default)]
pub struct Block<'a> {
    pub label: &'a str,
    /// The last one ends the block.
    pub instructions: Vec<Instruction<'a>>,
}

#[derive(Debug)]
pub struct Instruction<'a> {
    pub result: Option<&'a str>,
    pub operation: Parsed<Operation<'a>>,
    pub location: Option<MetadataId>,
}

#[derive(Clone, Debug)]
pub struct Operand<'a> {
    pub ty: Type<'a>,
    pub value: Value<'a>,
}

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Local(&'a str),
    Global(&'a str),
    /// An integer, or a float of the operand's width.
    Bits(u64),
    Zero,
    Undefined,
    Bytes(Vec<u8>),
    /// The lanes, elements or fields of a constant.
    List(Vec<Operand<'a>>),
    Splat(Box<Operand<'a>>),
    Expression(Box<Operation<'a>>),
}

/// A parameter of a function, or what a call passes for one.
#[derive(Clone, Debug)]
pub struct Argument<'a> {
    pub operand: Operand<'a>,
    pub attributes: Attributes<'a>,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes<'a> {
    pub align: Option<u64>,
    pub no_alias: bool,
    /// The pointer stands for a struct of this type that is passed by value.
    pub by_value: Option<Type<'a>>,
    /// The pointer is where a struct of this type is returned.
    pub returned: Option<Type<'a>>,
}

/// The words between an opcode and its operands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub no_signed_wrap: bool,
    pub contract: bool,
    pub volatile: bool,
    pub atomic: bool,
}

#[derive(Clone, Debug)]
pub struct Call<'a> {
    pub returns: Type<'a>,
    pub callee: &'a str,
    pub arguments: Vec<Argument<'a>>,
}

/// A statement of inline assembly, whose strings keep their escapes.
#[derive(Clone, Debug)]
pub struct Assembly<'a> {
    pub returns: Type<'a>,
    pub template: &'a str,
    pub constraints: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Debug)]
pub struct MemoryAccess<'a> {
    pub pointer: Operand<'a>,
    pub flags: Flags,
    pub ordering: Option<&'a str>,
    pub align: Option<u64>,
}

/// An instruction or a constant expression. Opcodes and predicates keep LLVM's spelling.
#[derive(Clone, Debug)]
pub enum Operation<'a> {
    /// Arithmetic, `select` and the vector operations: all that have nothing but operands.
    Plain {
        opcode: &'a str,
        flags: Flags,
        operands: Vec<Operand<'a>>,
    },
    Compare {
        predicate: &'a str,
        operands: [Operand<'a>; 2],
    },
    Cast {
        opcode: &'a str,
        operand: Operand<'a>,
        to: Type<'a>,
    },
    ElementPointer {
        pointee: Type<'a>,
        base: Operand<'a>,
        indices: Vec<Operand<'a>>,
    },
    ExtractValue {
        aggregate: Operand<'a>,
        path: Vec<u64>,
    },
    InsertValue {
        aggregate: Operand<'a>,
        part: Operand<'a>,
        path: Vec<u64>,
    },
    Phi {
        ty: Type<'a>,
        incoming: Vec<(Value<'a>, &'a str)>,
    },
    Alloca {
        ty: Type<'a>,
        align: Option<u64>,
    },
    Load {
        ty: Type<'a>,
        access: MemoryAccess<'a>,
    },
    Store {
        value: Operand<'a>,
        access: MemoryAccess<'a>,
    },
    /// `atomicrmw` with its operator, or `cmpxchg`.
    Atomic {
        operator: &'a str,
        operands: Vec<Operand<'a>>,
        access: MemoryAccess<'a>,
    },
    Call(Call<'a>),
    Assembly(Assembly<'a>),
    /// The source declares `variable` here, and it lives at this local address.
    Declare {
        address: &'a str,
        variable: MetadataId,
    },
    /// A debug record that says nothing of use.
    Nothing,
    Exit(Exit<'a>),
}

/// How a block ends.
#[derive(Clone, Debug)]
pub enum Exit<'a> {
    Jump(&'a str),
    Branch { condition: Operand<'a>, then: &'a str, otherwise: &'a str },
    Switch { value: Operand<'a>, default: &'a str, cases: Vec<(i64, &'a str)> },
    Return(Option<Operand<'a>>),
    Unreachable,
}

impl<'a> Block<'a> {
    pub fn successors(&self) -> Vec<&'a str> {
        let Some(Ok(Operation::Exit(exit))) = self.instructions.last().map(|last| &last.operation)
        else {
            return Vec::new();
        };
        match exit {
            Exit::Jump(target) => vec![target],
            Exit::Branch { then, otherwise, .. } => vec![then, otherwise],
            Exit::Switch { default, cases, .. } => {
                cases.iter().map(|&(_, target)| target).chain([*default]).collect()
            }
            Exit::Return(_) | Exit::Unreachable => Vec::new(),
        }
    }
}
