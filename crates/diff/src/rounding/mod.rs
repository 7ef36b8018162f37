//! First-order bounds on the rounding error of each output.
//!
//! An output's bound is the sum, over every operation that is executed, of the magnitude of its
//! adjoint times the error that it may make. [`gauges`] marks the operations so that the ordinary
//! reverse sweep adds their terms to the cotangents of [`meters`], and [`rounds`] keeps the adjoints
//! of different outputs apart.

pub(crate) mod gauges;
mod meters;
mod model;
mod output;
mod owners;
mod roots;
mod rounds;
mod schedule;

use kerngrad_ir::*;
use kerngrad_plan::{FORMAT_VERSION, Plan};
pub use meters::{STRIPES, Source};
pub use model::{Model, Operation, Roundoff, unit_roundoff};
use output::Work;
pub use owners::Owner;

use crate::edit::uses_in;
use crate::interface::Interface;
use crate::memory::drop_printing;
use crate::schedule::Program;
use crate::{Derivative, Request, arguments};

/// For each of `of`, the plan takes a seed that is not zero at the outputs to bound, and gives two
/// results: their bounds, and a table with a row of [`STRIPES`] partial sums for each source.
pub struct Analysis {
    /// The kernels and that plan.
    pub derivative: Derivative,
    /// The rows of each table.
    pub sources: Vec<Vec<Source>>,
    /// The type of the tables' numbers.
    pub sum: Scalar,
}

/// The request's `wrt` names the inputs that were rounded before the launch, and may be empty.
pub fn analyse(kernel: &Function, request: &Request, model: Model) -> Result<Analysis, Diagnostic> {
    // Errors pass through the code that runs, whatever a custom rule says of its derivative. Rules
    // serve only where that code has none.
    let mut bare = kernel.clone();
    let has_rules = bare.rewrite(|b, inst| {
        let InstData { op, args, .. } = &b.f[inst];
        let is_rule = matches!(op, Op::Detach | Op::Slope(_) | Op::Refuse(_));
        (is_rule && b.ty(args[0]).is_float()).then(|| vec![args[0]])
    });
    match analyse_as_it_is(&bare, request, model) {
        Err(_) if has_rules => analyse_as_it_is(kernel, request, model),
        outcome => outcome,
    }
}

fn analyse_as_it_is(
    kernel: &Function,
    request: &Request,
    model: Model,
) -> Result<Analysis, Diagnostic> {
    let mut f = kernel.clone();
    let [inexact, of] = arguments::resolve(&mut f, request)?;
    drop_printing(&mut f);
    // The launches must agree on every branch and address that a float decides.
    f.may_contract = false;
    kerngrad_opt::simplify(&mut f);
    let has_double = uses_in(&f, f.body).iter().any(|&it| f.ty(it).scalar() == Some(Scalar::F64));
    let mut work = Work {
        request,
        model,
        inexact,
        sum: if has_double { Scalar::F64 } else { Scalar::F32 },
        interface: Interface::of(&f, request),
        program: Program::new(&f, request, f.params.len()),
        sweeps: Vec::new(),
    };
    let (mut steps, mut sources) = (Vec::new(), Vec::new());
    for output in of {
        sources.push(work.bound(f.clone(), output, &mut steps)?);
    }
    let mut bindings = work.interface.bindings;
    bindings.sort_by_key(|binding| binding.role as u8);
    let (kernel, resume) = (kernel.name.clone(), Vec::new());
    let mut derivative =
        work.program.finish(Plan { version: FORMAT_VERSION, kernel, bindings, steps, resume })?;
    for Derivative { kernels, notes, .. } in work.sweeps {
        derivative.kernels.extend(kernels);
        derivative.notes.extend(notes);
    }
    derivative.kernels.iter_mut().for_each(gauges::remove);
    derivative.kernels.iter().try_for_each(verify)?;
    Ok(Analysis { derivative, sources, sum: work.sum })
}
