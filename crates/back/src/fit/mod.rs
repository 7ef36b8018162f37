//! Rewrites a kernel until the target can spell each operation.

mod access;
mod atomic;
mod bulk;
mod constants;
mod convert;
mod counters;
mod counting;
mod flat_memory;
mod geometric;
mod half;
mod predicate;
mod printf;
mod scalarize;
mod spelling;
mod struct_arguments;
mod sub_group_size;
mod support;

use kerngrad_ir::{Builder, Diagnostic, Function, Inst, Value, verify};
use kerngrad_opt::images;

use crate::{Dialect, SubGroups, Target};

/// Gives the values that replace an instruction's results, or `None` to keep it.
type Rule = fn(&mut Builder, Inst, &Target) -> Option<Vec<Value>>;

/// Each rule sees what those before it have built.
const RULES: &[Rule] = &[
    counting::unit_steps,
    bulk::expand,
    spelling::expand_shorthands,
    printf::fit,
    atomic::split,
    half::widen,
    geometric::fit,
    atomic::fit,
    access::fit,
    convert::fit,
    scalarize::scalarize,
    spelling::shorten,
];

pub fn fit(kernel: &Function, target: &Target) -> Result<Function, Diagnostic> {
    let mut f = if target.dialect != Dialect::OpenCl && images::takes_images(kernel) {
        images::lower(kernel, &images::Known::default())?
    } else {
        kernel.clone()
    };
    support::check(&f, target)?;
    if f.is_kernel && matches!(target.dialect, Dialect::OpenCl | Dialect::C) {
        struct_arguments::copy_written(&mut f);
    }
    flat_memory::fold(&mut f, target);
    sub_group_size::fold(&mut f, target);
    if target.sub_groups == SubGroups::Emulated {
        predicate::converge(&mut f);
        counters::vary_for_pocl(&mut f);
    }
    if target.sub_groups == SubGroups::Warps {
        counters::vary_for_nvidia(&mut f);
    }
    constants::flatten(&mut f);
    for rule in RULES {
        f.rewrite(|b, inst| rule(b, inst, target));
    }
    kerngrad_opt::remove_dead_code(&mut f);
    debug_assert_eq!(verify(&f), Ok(()));
    Ok(f)
}
