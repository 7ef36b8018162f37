//! Derivatives that have the same bits on every run.
//!
//! Once a kernel is lowered, only its atomics can tell in which order work-items ran. Those that
//! may race are dealt with root by root:
//!
//! | what races | remedy |
//! |---|---|
//! | additions to a buffer that nothing reads afterwards | [`fixed_point`] sums |
//! | `Take`s from a buffer, the reverse of several stores of one value | an [`election`] |
//! | either, among the members of one group only | barriers or [`turns`] |
//! | anything else | a refusal |
//!
//! The first two run the kernel in several [`passes`].

mod election;
mod fixed_point;
mod parking;
mod passes;
mod races;
mod turns;

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Step};
pub(crate) use passes::{Finisher, Passes};
use races::Races;

use crate::accumulate::{ROTATE, Variant, on_callers_grid};
use crate::index::{Geometry, Guard, Indexing, Trust};
use crate::interface::Interface;
use crate::memory::touches;
use crate::{Note, Request, Topic};

/// A variant, with how to run its kernel and its sequel.
pub(crate) struct Ordered {
    pub variant: Variant,
    pub passes: [Passes; 2],
}

impl Ordered {
    pub fn as_it_comes(variant: Variant) -> Self {
        Self { variant, passes: Default::default() }
    }
}

/// Leaves out the passes whose atomics could not be ordered. Another grid comes after the ordering,
/// and rotation leaves an atomic for each sub-group in a loop that has collectives.
pub(crate) fn compatible(request: &Request) -> Request {
    if request.deterministic { on_callers_grid(request).without(ROTATE) } else { request.clone() }
}

/// Makes each variant of `original` deterministic, or drops it. If that leaves some launches
/// without a variant, it also says why.
pub(crate) fn order(
    original: &Function,
    mut variants: Vec<Variant>,
    interface: &mut Interface,
) -> (Vec<Ordered>, Option<Diagnostic>) {
    // The proofs here may give the last variant a guard, so one that trusts nothing follows it.
    let geometry = Geometry::new(original, Trust::Nothing, 3);
    variants.extend(variants.last().cloned().map(|last| Variant { geometry, ..last }));
    let (mut ordered, postponable) = (Vec::new(), races::postponable_roots(original));
    let mut refusal = Diagnostic::new(original.location, "the derivative is not deterministic");
    for variant in variants {
        match order_variant(variant, &postponable, interface) {
            Ok(found) if found.variant.guard == 1.into() => {
                ordered.push(found);
                return (ordered, None);
            }
            Ok(found) => ordered.push(found),
            Err(reason) => refusal = reason,
        }
    }
    (ordered, Some(refusal))
}

/// The step that stands in for the variants that were dropped.
pub(crate) fn refuse_at_launch(refusal: &Diagnostic) -> Step {
    let help = refusal.help.as_ref().map_or(String::new(), |help| format!("; {help}"));
    let message = format!("with this geometry and these arguments, {refusal}{help}");
    Step::Require { condition: 0.into(), message }
}

/// A rehearsal for atomic extremes runs as it comes, so no float sum may feed it.
pub(crate) fn check_rehearsal(f: &Function) -> Result<(), Diagnostic> {
    let touches = touches(f);
    let is_read = |root| touches.iter().any(|touch| touch.root == root && touch.observes);
    let sum = touches.iter().find(|touch| races::adds_floats(f, touch.inst) && is_read(touch.root));
    sum.map_or(Ok(()), |sum| {
        let message = "this sum is not deterministic, and an atomic extreme may depend on it";
        Err(Diagnostic::new(f[sum.inst].location, message)
            .with_help("take the minimum or maximum in another kernel"))
    })
}

fn order_variant(
    mut variant: Variant,
    postponable: &[Value],
    interface: &mut Interface,
) -> Result<Ordered, Diagnostic> {
    let Variant { kernel, sequel, geometry, guard, notes, .. } = &mut variant;
    notes.retain(|note| note.topic != Topic::Atomic);
    let mut findings = Findings { guard: Guard::default(), notes };
    let mut passes = <[Passes; 2]>::default();
    for (f, passes) in std::iter::once(&mut *kernel).chain(sequel).zip(&mut passes) {
        races::spell_sums_as_accumulations(f);
        let races = Races::of(&Indexing::of(f, *geometry), postponable, &mut findings.guard)?;
        turns::order(f, *geometry, &races, &mut findings)?;
        *passes = Passes::arrange(f, &races, interface, &mut findings)?;
    }
    *guard = Expr::all([guard.clone(), findings.guard.to_expr(kernel)]);
    Ok(Ordered { variant, passes })
}

/// What the remedies need of the launch, and what they tell `kerngrad explain`.
struct Findings<'a> {
    guard: Guard,
    notes: &'a mut Vec<Note>,
}

impl Findings<'_> {
    fn note(&mut self, f: &Function, access: Inst, topic: Topic, remedy: &str) {
        let text = format!("for determinism, updates of `{}` {remedy}", races::target(f, access));
        self.notes.push(Note { location: f[access].location, topic, text });
    }
}

/// The address of each lane of an access to `ty` at `pointer`.
fn lane_places(b: &mut Builder, pointer: Value, ty: Type) -> Vec<Value> {
    let lanes = (0..ty.lanes()).map(|lane| b.int(Type::I32, lane.into())).collect::<Vec<_>>();
    lanes.into_iter().map(|lane| b.offset(pointer, lane, ty.element().bytes())).collect()
}

fn update(b: &mut Builder, op: AtomicOp, place: Value, operand: Value) {
    b.value(Op::Atomic(op, Ordering::Relaxed), &[place, operand], b.ty(operand));
}
