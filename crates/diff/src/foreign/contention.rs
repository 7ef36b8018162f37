//! Holds another engine's code to what is safe when work-items share shadows.
//!
//! Enzyme adds atomically only on targets that it knows. It reverses a store by a plain load and a
//! plain store of zero, which would count a value twice where two work-items store it.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::memory::{accessed_type, touches};

pub fn make_safe(
    f: &mut Function,
    shadows: &[Value],
    direction: Direction,
) -> Result<(), Diagnostic> {
    // Enzyme copies integers into shadows, which here hold only derivatives.
    f.retain(f.body, &mut |f, inst| {
        let is_integer = accessed_type(f, inst).is_some_and(Type::is_int);
        !(is_integer
            && matches!(f[inst].op, Op::Store(_))
            && shadows.contains(&f.root(f[inst].args[0])))
    });
    if direction == Direction::Forward {
        return Ok(());
    }
    let is_shared =
        |f: &Function, root| shadows.contains(&root) && f.ty(root).space() != Some(Space::Private);
    let accesses = touches(f).into_iter().filter(|touch| is_shared(f, touch.root));
    let accesses: Vec<Inst> = accesses.map(|touch| touch.inst).collect();
    let nesting = Nesting::of(f);
    let is_take = |pair: &&[Inst]| {
        matches!(f[pair[0]].op, Op::Load(_))
            && is_clear(f, pair[1])
            && nesting.parent(pair[0]) == nesting.parent(pair[1])
            && accessed_type(f, pair[0]) == accessed_type(f, pair[1])
            && f.address(f[pair[0]].args[0]) == f.address(f[pair[1]].args[0])
    };
    let takes = accesses.windows(2).filter(is_take);
    let (loads, clears): (Vec<Inst>, FxHashSet<Inst>) = takes.map(|it| (it[0], it[1])).unzip();
    for load in loads {
        if let Op::Load(access) = f[load].op {
            f[load].op = Op::Take(access);
        }
    }
    f.retain(f.body, &mut |_, inst| !clears.contains(&inst));

    // Of the plain accesses, only the clears are right in any order.
    let is_plain = |&inst: &Inst| match f[inst].op {
        Op::Take(_) | Op::Atomic(..) | Op::Accumulate(..) => false,
        Op::Load(_) => accessed_type(f, inst).is_some_and(Type::is_float),
        _ => !is_clear(f, inst),
    };
    accesses.into_iter().find(is_plain).map_or(Ok(()), |inst| {
        let message =
            "the engine's derivative updates memory that work-items share without atomics";
        Err(Diagnostic::new(f[inst].location, message).with_help("use kerngrad's own engine"))
    })
}

fn is_clear(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Store(_))
        && f.as_constant(f[inst].args[1]).is_some_and(|it| it.bits == 0)
}
