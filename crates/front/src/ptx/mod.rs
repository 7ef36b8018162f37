//! The common instructions of PTX, as IR.

mod arithmetic;
mod memory;
mod registers;
mod statement;
mod warp;

use kerngrad_ir::{Builder, Type, Value};
use registers::Registers;
use statement::{Instruction, Statement};

/// Gives the values for the instruction's destinations, or `None` if it is not one of its own.
type Family = fn(&mut Registers, &mut Instruction) -> Option<Vec<Value>>;

const FAMILIES: &[Family] = &[
    arithmetic::data,
    arithmetic::float,
    arithmetic::integer,
    memory::access,
    memory::order,
    warp::exchange,
];

/// The results of `text`, in which `%0` onwards are the results and then `args`. Builds nothing
/// unless all of it is understood.
pub fn translate(
    b: &mut Builder,
    text: &str,
    results: &[Type],
    args: &[Value],
) -> Option<Vec<Value>> {
    let region = b.f.add_region();
    let mut registers = Registers::new(b.at(region), results, args);
    for statement in statement::split(&statement::without_comments(text)) {
        match statement? {
            Statement::Declaration(names) => registers.declare(names),
            Statement::Instruction(instruction) => run(&mut registers, &instruction)?,
        }
    }
    let values = registers.results(results)?;
    std::mem::take(&mut b.f[region].insts).into_iter().for_each(|inst| b.append(inst));
    Some(values)
}

fn run(registers: &mut Registers, instruction: &Instruction) -> Option<()> {
    let start = registers.b.f[registers.b.region].insts.len();
    let values = FAMILIES.iter().find_map(|family| {
        let mut instruction = instruction.clone();
        let values = family(registers, &mut instruction)?;
        // A modifier that nobody took would have changed the meaning.
        Some(instruction.modifiers.is_empty().then_some(values))
    })??;
    let Some(guard) = instruction.guard else {
        return registers.write(instruction.operands.first().copied(), &values, None);
    };
    let f = &registers.b.f;
    if !f[registers.b.region].insts[start..].iter().all(|&inst| f[inst].op.is_speculatable()) {
        return None;
    }
    let guard = registers.read(guard, Type::BOOL)?;
    registers.write(instruction.operands.first().copied(), &values, Some(guard))
}
