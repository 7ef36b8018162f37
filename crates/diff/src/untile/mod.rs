//! A stencil over a tile that is a plain copy of a buffer is differentiated as if it read the buffer.
//!
//! The reverse of reading a tile with a halo is an atomic addition for each tap, and more for the
//! halos that groups share. Without the tile the stencil can be gathered, and caches do its job.
//!
//! Legal when the group size is known and every store to the tile agrees with one [`Source`]: a rule
//! that gives each cell an element of a buffer that nobody writes, or a constant. A load then gets
//! what the rule says of its cell, since a cell that nobody stored has no defined value; a guard keeps
//! even those loads in the buffer. The plan has the derivative of the kernel as written for launches
//! that fail the guards.

mod cells;
mod source;
mod table;
#[cfg(test)]
mod tests;

use kerngrad_ir::*;
use kerngrad_opt::simplify;
use kerngrad_plan::{Expr, Operator, Step};
use source::Source;

use crate::accumulate::is_gathered;
use crate::edit::name_or;
use crate::index::{Facts, Geometry, Guard, Indexing, Poly, Site, Trust};
use crate::interface::param_name;
use crate::memory::written_roots;
use crate::steps::{add_kernel, relaunch};
use crate::{Derivative, Mode, Note, Request, Topic, barriers};

pub(crate) const PASS: &str = "untile";

/// `f` is `kernel`, simplified for the request. There is no answer unless the pass applies and pays.
pub(crate) fn differentiate(
    kernel: &Function,
    f: &Function,
    wrt: &[Value],
    request: &Request,
) -> Option<Result<Derivative, Diagnostic>> {
    let is_reverse = matches!(request.mode, Mode::Reverse | Mode::Split) && !request.is_foreign;
    if !is_reverse || !request.allows(PASS) || f.required_group_size.is_none() {
        return None;
    }
    let Untiled { f, guard, windows, notes } = Untiled::of(f, wrt)?;
    let request = request.without(PASS);
    let mut fast = crate::differentiate(&f, &request).ok()?;
    let is_gathered = |&location: &Location| {
        fast.notes.iter().any(|note| note.location == location && is_gathered(note))
    };
    if !windows.iter().all(is_gathered) {
        return None;
    }
    fast.notes.extend(notes);
    fast.notes.sort();
    fast.notes.dedup();
    Some(crate::differentiate(kernel, &request).map(|slow| either(guard, fast, slow)))
}

/// A kernel without its tiles.
struct Untiled {
    f: Function,
    /// The launches for which it does what the kernel did.
    guard: Expr,
    /// Where it reads the neighbours in a buffer that has a derivative.
    windows: Vec<Location>,
    notes: Vec<Note>,
}

/// What the replaced loads need of the launch.
#[derive(Default)]
struct Needs {
    guard: Guard,
    lengths: Vec<Expr>,
}

impl Untiled {
    fn of(original: &Function, wrt: &[Value]) -> Option<Self> {
        let mut tiles = written_roots(original);
        tiles.retain(|&root| original.ty(root).space() == Some(Space::Local));
        let barriers = barriers_of_one_phase(original).filter(|_| !tiles.is_empty())?;
        let indexing = Indexing::of(original, Geometry::new(original, Trust::Arguments, 3));
        let (mut f, mut needs) = (original.clone(), Needs::default());
        let (mut windows, mut notes) = (Vec::new(), Vec::new());
        for tile in tiles {
            let sites = indexing.sites(tile)?;
            let (stores, loads): (Vec<Site>, Vec<Site>) =
                sites.iter().cloned().partition(|site| matches!(f[site.inst].op, Op::Store(_)));
            let is_load = |site: &Site| matches!(f[site.inst].op, Op::Load(_));
            if !loads.iter().all(is_load) || sites.iter().any(|site| site.ty != sites[0].ty) {
                return None;
            }
            needs.guard.include(&sites.iter().map(|site| site.offset.guard.clone()).collect());
            let buffer = match table::copied_buffer(&indexing, &stores, &mut needs.guard) {
                Some(buffer) => table::read_through(&mut f, buffer, &loads, &mut needs)?,
                None => {
                    let source = Source::of(&indexing, &stores, loads.first()?, &mut needs.guard)?;
                    let buffer = source.read_through(&indexing, &mut f, &loads, &mut needs)?;
                    let active = loads.iter().filter(|_| wrt.contains(&buffer));
                    windows.extend(active.map(|site| original[site.inst].location));
                    buffer
                }
            };
            f.retain(f.body, &mut |_, inst| !stores.iter().any(|site| site.inst == inst));
            let [tile, buffer] = [tile, buffer].map(|root| name_or(&f, root, "memory"));
            let text =
                format!("`{tile}` is a copy of part of `{buffer}`, which is read in its place");
            let location = original[stores.first()?.inst].location;
            notes.push(Note { location, topic: Topic::Lowered, text });
        }
        if windows.is_empty()
            || barriers::remove_idle_among(&mut f, &barriers).len() < barriers.len()
        {
            return None;
        }
        simplify(&mut f);
        let guard = Expr::all([needs.guard.to_expr(original)].into_iter().chain(needs.lengths));
        Some(Self { f, guard, windows, notes })
    }
}

/// The barriers, if the group cooperates in no other way and none is in a loop.
fn barriers_of_one_phase(f: &Function) -> Option<Vec<Inst>> {
    let (nesting, mut barriers) = (Nesting::of(f), f.walk(f.body));
    barriers.retain(|&inst| f[inst].op.effects().convergent);
    let is_plain = |&inst: &Inst| {
        matches!(f[inst].op, Op::Barrier(..)) && nesting.loops(f, nesting.parent(inst)).count() == 0
    };
    barriers.iter().all(is_plain).then_some(barriers)
}

impl Needs {
    /// Requires that `buffer` is long enough for a load of `ty` at `offset`.
    fn reach(
        &mut self,
        f: &Function,
        buffer: Value,
        offset: &Poly,
        ty: Type,
        facts: &Facts,
    ) -> Option<()> {
        let ends = facts.upper_bounds(&(offset + i128::from(ty.bytes()))).into_iter().map(|end| {
            let fits =
                end.value.to_expr(f).apply(Operator::Le, Expr::bytes(&param_name(f, buffer)));
            Expr::all([end.guard.and(&Guard::computable(&end.value)).to_expr(f), fits])
        });
        let mut distinct: Vec<Expr> = Vec::new();
        for end in ends {
            distinct.extend(Some(end).filter(|end| !distinct.contains(end)));
        }
        let any = distinct.into_iter().reduce(|a, b| a.apply(Operator::Or, b))?;
        self.lengths.extend(Some(any).filter(|any| !self.lengths.contains(any)));
        Some(())
    }
}

/// The derivative that runs `fast` if `guard` holds, else `slow`.
fn either(guard: Expr, mut fast: Derivative, mut slow: Derivative) -> Derivative {
    if fast.plan.bindings != slow.plan.bindings {
        return slow;
    }
    let renamed = slow
        .kernels
        .into_iter()
        .map(|kernel| (kernel.name.clone(), add_kernel(&mut fast.kernels, kernel)));
    let renamed = renamed.collect();
    let parts = [
        (&mut fast.plan.steps, &mut slow.plan.steps),
        (&mut fast.plan.resume, &mut slow.plan.resume),
    ];
    for (steps, others) in parts.into_iter().filter(|(steps, _)| !steps.is_empty()) {
        relaunch(others, &renamed);
        let (then, otherwise) = (std::mem::take(steps), std::mem::take(others));
        steps.push(Step::If { condition: guard.clone(), then, otherwise });
    }
    fast
}
