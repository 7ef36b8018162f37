//! The order of the passes.

use kerngrad_ir::{Function, verify};

use crate::{
    atomics, branches, copies, dead_code, fold, forward, loops, pointers, promote, restore,
};

/// A pass returns whether it changed anything.
pub(crate) type Pass = (&'static str, fn(&mut Function) -> bool);

const PROMOTE: Pass = ("promote", promote::promote);
pub(crate) const CLEAN_UP: [Pass; 2] =
    [("fold", fold::fold), ("remove dead code", dead_code::sweep)];

/// A stage runs only when those before it have nothing left to do.
const STAGES: &[&[Pass]] = &[
    &[PROMOTE, ("type copies", copies::type_fixed_copies)],
    &[
        ("narrow indices", restore::narrow_indices),
        ("root pointers", pointers::root_pointers),
        ("flatten branches", branches::flatten_cheap),
        ("merge branches", branches::merge),
        ("forward memory", forward::forward),
        ("hoist", loops::hoist),
    ],
    &[
        ("recognise atomics", atomics::recognise),
        ("count loops", loops::count),
        ("count rotated loops", restore::count_rotated_loops),
        ("merge last values", restore::merge_last_values),
        ("rotate flag loops", loops::rotate_flag_loops),
        ("close inductions", loops::close_inductions),
    ],
    &[("unroll", loops::unroll), ("join branches", branches::join_nested)],
    &[
        ("expand pointer tables", pointers::expand_tables),
        ("type all copies", copies::type_all_copies),
        ("root all pointers", pointers::root_all_pointers),
    ],
    &[("encode stored pointers", pointers::encode_stored)],
    &[("assume global pointers", pointers::assume_global)],
];

/// Real kernels settle in under ten. Stopping early leaves correct code that is less simple.
const MAX_ROUNDS: usize = 200;

/// Simplifies `f` without changing any result.
pub fn simplify(f: &mut Function) {
    // Most of a front end's output is loads and stores of variables, which need not be folded.
    run(f, &[PROMOTE]);
    run(f, &CLEAN_UP);
    for _ in 0..MAX_ROUNDS {
        let advanced = STAGES.iter().any(|stage| run(f, stage));
        if !run(f, &CLEAN_UP) && !advanced {
            return;
        }
    }
}

pub(crate) fn run(f: &mut Function, passes: &[Pass]) -> bool {
    let mut changed = false;
    for (name, pass) in passes {
        if pass(f) {
            changed = true;
            debug_assert_eq!(verify(f), Ok(()), "after the pass `{name}`:\n{f}");
        }
    }
    changed
}
