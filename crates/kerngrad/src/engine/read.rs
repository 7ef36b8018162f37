//! Reads Enzyme's derivative back.

use kerngrad_ir::*;

use super::write::{DERIVATIVE, External};
use super::{USE_OWN, needs_heap, spelling};

/// The most that Enzyme's caches may take of a work-item's private memory.
const PRIVATE_BYTES: u64 = 16 * 1024;

const HEAP: [(&str, &[Type], Option<Type>); 3] = [
    ("malloc", &[Type::I64], Some(POINTER)),
    ("realloc", &[POINTER, Type::I64], Some(POINTER)),
    ("free", &[POINTER], None),
];
const POINTER: Type = Type::Pointer(Space::Private);

/// `written` are the functions that the text had before Enzyme added to it.
pub fn derivative(
    text: &str,
    written: &[External],
    location: Location,
) -> Result<Function, Diagnostic> {
    let unreadable = |cause: &str| {
        Diagnostic::new(location, format!("Enzyme's derivative cannot be read: {cause}"))
            .with_help(USE_OWN)
    };
    let mut externals = written.to_vec();
    externals.extend(library().filter(|it| !written.iter().any(|other| other.name == it.name)));
    externals.retain(|external| text.contains(&format!("@{}(", external.name)));
    // With a body, each is read as a call. Without the target, pointers are OpenCL's.
    let bodies = externals.iter().map(|it| format!("define {} {{\n  unreachable\n}}", it.head()));
    let lines = text.lines().filter(|line| !line.starts_with("target ")).map(String::from);
    let text = Vec::from_iter(lines.chain(bodies)).join("\n");
    let mut module =
        kerngrad_front::read_llvm(&text, "").map_err(|it| unreadable(&it.message))?.module;

    for f in &mut module.functions {
        f.rewrite(|b, inst| {
            if let Op::Call(name) = &b.f[inst].op
                && let Some(external) = externals.iter().find(|it| it.name == **name)
            {
                b.f[inst].op = external.op.clone();
            }
            None
        });
        kerngrad_opt::simplify(f);
        move_caches(f, location)?;
        f.may_contract = true;
    }
    let f = module.function(DERIVATIVE).ok_or_else(|| unreadable("it is missing"))?;
    match &f.origin.fault {
        Some(fault) => Err(unreadable(fault)),
        None => kerngrad_opt::flatten(&module, f),
    }
}

/// What Enzyme's rules may call.
fn library() -> impl Iterator<Item = External> {
    let heap = HEAP.map(|(name, params, result)| External {
        name: name.into(),
        op: Op::Call(name.into()),
        params: params.to_vec(),
        result,
    });
    let of_floats = MathFn::ALL
        .iter()
        .filter(|it| it.int_operand().is_none() && it.result_type(Type::F32) == Type::F32);
    let math = of_floats.flat_map(|&function| {
        [Scalar::F32, Scalar::F64].map(|scalar| External {
            name: spelling::function(function, scalar),
            op: Op::Math(function, Accuracy::Full),
            params: vec![scalar.into(); function.arity()],
            result: Some(scalar.into()),
        })
    });
    math.chain(heap)
}

/// Turns allocations of a small, fixed size into private memory, and refuses the others.
fn move_caches(f: &mut Function, location: Location) -> Result<(), Diagnostic> {
    let (nesting, mut spent, mut is_left) = (Nesting::of(f), 0, false);
    f.rewrite(|b, inst| {
        let Op::Call(name) = b.f[inst].op.clone() else { return None };
        let is_repeated = nesting.loops(b.f, nesting.parent(inst)).next().is_some();
        let bytes =
            b.f[inst].args.first().and_then(|&size| b.f.as_constant(size)).map(|it| it.bits);
        match (&*name, bytes) {
            ("free", _) => Some(Vec::new()),
            ("malloc", Some(bytes)) if !is_repeated && bytes <= PRIVATE_BYTES - spent => {
                spent += bytes;
                let layout = Layout::array(Layout::of(Type::I8), bytes.max(1));
                let variable = Variable { align: 128, ..Variable::new(layout) };
                Some(vec![b.f.add_variable("cache", Space::Private, variable)])
            }
            (name, _) => {
                is_left |= name.ends_with("alloc");
                None
            }
        }
    });
    if is_left { Err(needs_heap(location)) } else { Ok(()) }
}
