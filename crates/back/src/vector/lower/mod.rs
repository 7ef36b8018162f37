//! Rewrites a kernel into the few operations that the vector printer knows.

mod addresses;
mod arithmetic;
pub mod cache;
mod checks;
mod collectives;
mod counters;
mod ids;
mod loops;
mod private;
mod scalars;
mod serial;
mod wide_sums;

use kerngrad_ir::{Builder, Diagnostic, Function, Inst, Param, Type, Value};
use kerngrad_opt::remove_dead_code;
use rustc_hash::{FxHashMap, FxHashSet};

use self::cache::CacheHint;
use super::gangs::Gangs;
use super::shape::Shapes;
use crate::{Target, fit};

/// A kernel without vectors or work-group collectives. A checked one has an `i64` parameter more
/// for each of its own, which is that argument's bytes, and reports a fault by an `Op::Call`.
pub struct Lowered {
    pub f: Function,
    /// The parameters as the caller passes them.
    pub signature: Vec<(Param, Type)>,
    pub gangs: Gangs,
    pub shapes: Shapes,
    /// The private variables in which the lanes' copies of each number lie side by side.
    pub interleaved: FxHashSet<Value>,
    /// Addresses that serve one access, as a uniform base and a vector of 32-bit indices.
    pub indexed: FxHashSet<Value>,
    pub hints: FxHashMap<Inst, CacheHint>,
}

pub fn lower(
    kernel: &Function,
    gangs: Gangs,
    checked: Option<&[String]>,
) -> Result<Lowered, Diagnostic> {
    let mut f = kernel.clone();
    collectives::converge(&mut f);
    let mut f = fit::fit(&f, &Target::C)?;
    let types = f.param_values().iter().map(|&value| f.ty(value));
    let signature = f.params.iter().cloned().zip(types).collect();
    if let Some(files) = checked {
        checks::insert(&mut f, files)?;
    }
    arithmetic::expand(&mut f);
    scalars::split_vectors(&mut f);
    collectives::expand(&mut f);
    ids::expand(&mut f, gangs);
    let interleaved = private::widen(&mut f, gangs)?;
    counters::step_always(&mut f);
    serial::take_turns(&mut f, gangs);
    loops::align_descending(&mut f);
    wide_sums::defer(&mut f, gangs);
    let mut widened = addresses::copy_extensions(&mut f);
    let indexed = addresses::separate_indices(&mut f, &widened);
    remove_dead_code(&mut f);
    let hints = cache::hints(&mut f, gangs, &mut widened, &indexed);
    Ok(Lowered {
        shapes: Shapes::of(&f, &widened),
        f,
        signature,
        gangs,
        interleaved,
        indexed,
        hints,
    })
}

/// Builds at the start of the kernel.
fn at_start<T>(f: &mut Function, build: impl FnOnce(&mut Builder) -> T) -> T {
    let body = f.body;
    let rest = std::mem::take(&mut f[body].insts);
    let built = build(&mut Builder::new(f, body));
    f[body].insts.extend(rest);
    built
}
