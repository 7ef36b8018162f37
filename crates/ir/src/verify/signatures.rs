//! The types that each operation takes and gives.

use crate::*;

pub(super) fn is_well_typed(f: &Function, inst: Inst) -> bool {
    let InstData { op, args, results, regions, .. } = &f[inst];
    let types = |values: &[Value]| values.iter().map(|&value| f.ty(value)).collect::<Vec<_>>();
    let (operands, results) = (types(args), types(results));
    if op.has_regions() {
        let signature = |&region: &Region| [types(&f[region].params), types(&f[region].yields)];
        let regions: Vec<_> = regions.iter().map(signature).collect();
        return control(op, &operands, &results, &regions);
    }
    let fits = match (op, &results[..]) {
        (Op::Call(_) | Op::CallDerivative(_) | Op::Assembly(_), _) => true,
        (Op::Queue(op), _) => queue(op, &operands, &results),
        (_, []) | (_, [_]) if op.accesses_memory() => memory(op, &operands, &results),
        (_, []) => effect(op, &operands),
        (_, &[result]) => value(op, &operands, result),
        _ => false,
    };
    fits && regions.is_empty()
}

/// Each of `regions` is the types of its parameters and of its yields.
fn control(op: &Op, args: &[Type], results: &[Type], regions: &[[Vec<Type>; 2]]) -> bool {
    let after = |first: &[Type]| [first, results].concat();
    match (op, args, regions) {
        (Op::If, [Type::BOOL], [_, _]) => {
            regions.iter().all(|[params, yields]| params.is_empty() && yields == results)
        }
        (Op::For(_), &[index, ..], [[params, yields]]) => {
            (index.is_int() && !index.is_vector() && args == after(&[index; 3]))
                && (*params == after(&[index]) && yields == results)
        }
        (Op::Loop, _, [[params, yields]]) => {
            args == results && params == results && *yields == after(&[Type::BOOL])
        }
        _ => false,
    }
}

fn effect(op: &Op, args: &[Type]) -> bool {
    match (op, args) {
        (Op::Barrier(..) | Op::Fence(..) | Op::Comment(_), []) => true,
        (Op::AbandonIf, [Type::BOOL]) | (Op::Rendezvous, [Type::I32]) => true,
        (Op::Image(ImageOp::Write), &[Type::Image(_, access), at, texel]) => {
            access != ImageAccess::Read && at.is_int() && is_arithmetic(texel)
        }
        _ => false,
    }
}

fn value(op: &Op, args: &[Type], result: Type) -> bool {
    let all_like_result = |count| args.len() == count && args.iter().all(|&ty| ty == result);
    match (op, args) {
        (Op::Neg | Op::Refuse(_), _) => all_like_result(1) && result.is_float(),
        (Op::Detach, _) => all_like_result(1),
        (Op::Slope(_), _) => all_like_result(3) && result.is_float(),
        (Op::Gauge, _) => all_like_result(3) && result.is_float(),
        (Op::LockstepMax, _) => all_like_result(1) && matches!(result, Type::I32 | Type::I64),
        (Op::Add | Op::Sub | Op::Mul, _) => all_like_result(2) && is_arithmetic(result),
        (Op::Div | Op::Scale, _) => all_like_result(2) && result.is_float(),
        (Op::Int(op), _) => {
            let is_logic = matches!(op, IntOp::And | IntOp::Or | IntOp::Xor | IntOp::Not);
            all_like_result(op.arity()) && (result.is_int() || (is_logic && result.is_bool()))
        }
        (&Op::Math(function, _), _) => math(function, args, result),
        (&Op::Compare(predicate), &[a, b]) => {
            a == b && result == a.with_scalar(Scalar::Bool) && is_comparable(predicate, a)
        }
        (Op::ZeroWhere, &[condition, x]) => chooses(condition, x) && x == result && x.is_float(),
        (Op::Select, &[condition, a, b]) => chooses(condition, a) && a == result && b == result,
        (Op::Convert(_), &[Type::Number(_, lanes)]) => {
            matches!(result, Type::Number(_, same) if same == lanes)
        }
        (Op::Bitcast, &[x]) => {
            is_arithmetic(x) && is_arithmetic(result) && x.bytes() == result.bytes()
        }
        (Op::Construct, _) => {
            result.is_vector() && args == vec![result.element(); result.lanes().into()]
        }
        (&Op::Extract(lane), &[x]) => x.is_vector() && lane < x.lanes() && result == x.element(),
        (Op::Offset { .. }, &[base @ Type::Pointer(_), Type::I32 | Type::I64]) => result == base,
        (Op::CastSpace, &[Type::Pointer(from)]) => {
            result.space().is_some_and(|to| [from, to].contains(&Space::Generic))
        }
        (Op::PointerToInt, [Type::Pointer(_)]) => result == Type::I64,
        (Op::IntToPointer, [Type::I64]) => result.is_pointer(),
        (&Op::Collective(_, kind), &[x, ref rest @ ..]) => x == result && collective(kind, x, rest),
        (Op::Launch(_, 0..=2), []) => result == Type::I64,
        (Op::Group(_), []) => result == Type::I32,
        (Op::Printf(format), _) => result == Type::I32 && Format::parse(format).is_ok(),
        (&Op::Image(op), &[Type::Image(_, access), ref rest @ ..]) => {
            image(op, access, rest, result)
        }
        _ => false,
    }
}

fn queue(op: &QueueOp, args: &[Type], results: &[Type]) -> bool {
    let rest = args.strip_prefix(&[Type::I64, Type::I32, Type::I64]).unwrap_or_default();
    match op {
        QueueOp::Enqueue(_) => {
            rest.starts_with(&[Type::I64; RANGE_WORDS]) && results == [Type::I32, Type::I64]
        }
        QueueOp::SetEvent => args == [Type::I64, Type::I32] && results.is_empty(),
        QueueOp::Post(_) => matches!((rest, results), ([Type::I64, _, ..], [Type::I32])),
        QueueOp::Runs(_) => args.iter().all(|ty| ty.is_pointer()) && results == [Type::BOOL],
    }
}

fn is_arithmetic(ty: Type) -> bool {
    ty.is_int() || ty.is_float()
}

fn chooses(condition: Type, chosen: Type) -> bool {
    condition == Type::BOOL || condition == chosen.with_scalar(Scalar::Bool)
}

fn is_comparable(predicate: Predicate, ty: Type) -> bool {
    match predicate {
        Predicate::Eq | Predicate::Ne => true,
        Predicate::Lt | Predicate::Le => is_arithmetic(ty),
        Predicate::ULt | Predicate::ULe => ty.is_int() || ty.is_pointer(),
    }
}

fn math(function: MathFn, args: &[Type], result: Type) -> bool {
    let Some(&float) = args.iter().find(|ty| ty.is_float()) else { return false };
    let fits = |(position, &ty): (usize, &Type)| match function.int_operand() {
        Some(int) if int == position => {
            ty == float.with_scalar(Scalar::I32) || (function, ty) == (MathFn::Polygamma, Type::I32)
        }
        _ => ty == float,
    };
    (args.len() == function.arity() && args.iter().enumerate().all(fits))
        && (function != MathFn::Cross || matches!(float.lanes(), 3 | 4))
        && result == function.result_type(float)
}

fn collective(kind: Collective, x: Type, rest: &[Type]) -> bool {
    use Collective::*;
    let (Reduce(combine) | InclusiveScan(combine) | ExclusiveScan(combine)) = kind else {
        return x.scalar().is_some() && rest == [Type::I32];
    };
    let combines = match combine {
        Combine::Add | Combine::Mul | Combine::Min | Combine::Max => is_arithmetic(x),
        Combine::UMin | Combine::UMax => x.is_int(),
        Combine::And | Combine::Or | Combine::Xor => x.is_int() || x.is_bool(),
    };
    combines && rest.is_empty()
}

fn image(op: ImageOp, access: ImageAccess, rest: &[Type], result: Type) -> bool {
    match (op, rest) {
        (ImageOp::Read, &[at]) | (ImageOp::Sample, &[Type::Sampler, at]) => {
            access != ImageAccess::Write && is_arithmetic(at) && is_arithmetic(result)
        }
        (ImageOp::Read | ImageOp::Sample | ImageOp::Write, _) => false,
        _ => rest.is_empty() && result == Type::I32,
    }
}

fn memory(op: &Op, args: &[Type], results: &[Type]) -> bool {
    let &[Type::Pointer(space), ref rest @ ..] = args else { return false };
    let (access, fits) = match (op, rest, results) {
        (Op::Forget, [], []) => return space == Space::Private,
        (&Op::Atomic(op, _), ..) => return atomic(op, rest, results),
        (Op::Load(access), [], [ty]) | (Op::Store(access), [ty], []) => (access, !ty.is_bool()),
        (Op::Take(access), [], [ty]) | (Op::Accumulate(access, _), [ty], []) => {
            (access, ty.is_float())
        }
        (Op::CopyBytes(access), [Type::Pointer(_), Type::I64], [])
        | (Op::FillBytes(access), [Type::I8, Type::I64], []) => (access, true),
        _ => return false,
    };
    fits && access.align.is_power_of_two() && !(space == Space::Constant && op.effects().writes)
}

fn atomic(op: AtomicOp, operands: &[Type], results: &[Type]) -> bool {
    use AtomicOp::*;
    let Some(&ty) = results.first().or(operands.first()) else { return false };
    let counts = match op {
        Load => (0, 1),
        Store => (1, 0),
        CompareExchange => (2, 1),
        _ => (1, 1),
    };
    let takes_floats = matches!(op, Load | Store | Exchange | Add | Sub | Min | Max);
    ((operands.len(), results.len()) == counts && operands.iter().all(|&other| other == ty))
        && (!ty.is_vector() && (ty.is_int() || (takes_floats && ty.is_float())))
}
