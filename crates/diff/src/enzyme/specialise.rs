//! A function as one call sees it: with that call's constants, address spaces and aliasing.

use kerngrad_ir::{Builder, Function, Inst, Op, Param, ParamKind, Passing, Space, Type, Value};

/// The operands of a call, with pointers in the spaces that they are known to be in.
pub fn operands(b: &mut Builder, call: Inst) -> Vec<Value> {
    b.f[call].args.clone().into_iter().map(|arg| named_space(b, arg)).collect()
}

/// A function with the parameters of `callee` that only calls it, given the operands for its
/// derivative.
pub fn for_call(
    b: &Builder,
    operands: &[Value],
    callee: &Function,
    passing: &[Passing],
) -> Function {
    let mut special = Function::new(format!("{} as called", callee.name), false);
    special.location = b.location;
    (special.may_contract, special.holds_derivative) =
        (callee.may_contract, callee.holds_derivative);
    let body = special.body;
    let inner = &mut Builder::new(&mut special, body);
    let (mut position, mut args) = (0, Vec::new());
    for ((param, &declared), &passing) in
        callee.params.iter().zip(callee.param_values()).zip(passing)
    {
        let count =
            1 + usize::from(matches!(passing, Passing::Duplicated | Passing::DuplicatedNoNeed));
        let given = operands[position];
        let is_alone = (position..position + count).all(|at| is_alone(b.f, operands, at));
        let value = inner.f.add_param(with_restrict(param, is_alone), b.ty(given));
        args.push(match b.f.as_constant(given) {
            _ if b.ty(given) != callee.ty(declared) => {
                inner.value(Op::CastSpace, &[value], callee.ty(declared))
            }
            Some(constant) if passing == Passing::Const => inner.f.constant(constant),
            _ => value,
        });
        position += count;
    }
    let returned: Vec<Type> =
        callee[callee.body].yields.iter().map(|&value| callee.ty(value)).collect();
    let called = inner.inst(Op::Call(callee.name.as_str().into()), &args, &returned, &[]);
    special[body].yields = special[called].results.clone();
    special
}

/// A generic pointer in the space that it was cast from, where that is known.
fn named_space(b: &mut Builder, value: Value) -> Value {
    match b.f.definition(b.f.root(value)) {
        Some((Op::CastSpace, &[original])) if b.ty(value) == Type::Pointer(Space::Generic) => {
            b.rebase(value, original, 1)
        }
        _ => value,
    }
}

/// Whether the callee can reach the memory of this operand in no other way.
fn is_alone(f: &Function, operands: &[Value], position: usize) -> bool {
    let root = f.root(operands[position]);
    let mut others = operands
        .iter()
        .enumerate()
        .filter(|&(at, &other)| at != position && f.ty(other).is_pointer());
    let is_program_scope = f.as_variable(root).is_some_and(|variable| variable.symbol.is_some());
    !is_program_scope && !others.any(|(_, &other)| f.roots_may_alias(root, f.root(other)))
}

/// Whether operands that may share memory are all kernel arguments, which cannot overlap in part.
pub fn are_whole_buffers(f: &Function, operands: &[Value]) -> bool {
    operands.iter().enumerate().all(|(position, &operand)| {
        !f.ty(operand).is_pointer()
            || is_alone(f, operands, position)
            || f.is_kernel && f.param_index(operand).is_some()
    })
}

fn with_restrict(param: &Param, is_alone: bool) -> Param {
    let mut param = param.clone();
    if let ParamKind::Buffer { restrict, .. } = &mut param.kind {
        *restrict |= is_alone;
    }
    param
}
