//! Gather in place of scatter, for stencils.
//!
//! Each element of the buffer gets one owner, which works out who would have sent to it, repeats
//! their computation, and makes one accumulation. The other passes then turn that into a store.
//!
//! Legal when the buffer is only accumulated to; every execution lands in the [`Lattice`]'s box and
//! belongs to exactly one [`Piece`]; and what is sent can be recomputed by anyone ([`Slice`]).
//! Elements of the box that nobody sends to are now touched, so a guard checks that they are there.

mod ids;
mod interior;
mod peel;
mod pieces;
mod receive;
mod riders;
mod stage;

pub use ids::recognise_global_ids;
use interior::Interior;
use kerngrad_ir::*;
pub use peel::{peel_interior, rows_in_strip};
use pieces::Piece;
use riders::Rider;
pub use stage::stage;

use super::lattice::Lattice;
use super::lowering::{Context, Lowering, Pass};
use super::memory::{self, Repeatable};
use super::owned::ownership;
use super::slice::{Operands, Slice};
use crate::index::{Atom, Guard, Id, Indexing, Site, Trust, Unknown};
use crate::interface::param_name;
use crate::{Note, Topic};

/// About as many instructions as a GPU runs in the time of one atomic add.
const ATOMIC_COST: usize = 40;

/// Likewise for clearing an element and reading it back, which gathering also spares.
const CLEAR_COST: usize = 80;

/// More would make too long a kernel.
const MAX_PIECES: usize = 128;

const GATHERED: &str = "is gathered: the owner of each element recomputes what it is sent";

struct Stencil {
    root: Value,
    lattice: Lattice,
    /// In the order of the lattice's points.
    sites: Vec<Inst>,
    riders: Vec<Rider>,
    parts: Vec<Part>,
    interior: Interior,
}

/// The sites that have one piece in common.
struct Part {
    piece: Piece,
    sites: Vec<Inst>,
    slice: Slice,
    /// Unless it is a matter of the edges, the regions that it enters for interior elements.
    entered: Option<Vec<Region>>,
}

/// Whether `note` says that the reverse of the load at its location was gathered.
pub fn is_gathered(note: &Note) -> bool {
    note.text.ends_with(GATHERED)
}

pub fn lower(lowering: &mut Lowering) -> bool {
    if !lowering.context.allows(Pass::Gather) || lowering.context.geometry.trust < Trust::Arguments
    {
        return false;
    }
    let stencils = loop {
        let (indexing, context) = lowering.analyse();
        let stencils = Stencil::all(&indexing, context);
        let riders = Vec::from_iter(stencils.iter().flat_map(|stencil| stencil.riders.clone()));
        if !riders::split(&mut lowering.f, &riders) {
            break stencils;
        }
    };
    let Lowering { f, context } = lowering;
    let original = f[f.body].insts.clone();
    for stencil in &stencils {
        context.guard.include(&stencil.lattice.guard);
        context.require_bytes(f, stencil.root, &[stencil.lattice.bytes()]);
        for &site in &stencil.sites {
            let text = format!("`{}` {GATHERED}", param_name(f, stencil.root));
            context.note(f[site].location, Topic::Lowered, text);
        }
        for rider in &stencil.riders {
            context.guard.include(&rider.guard);
            let [own, host] =
                [f.root(f[rider.inst].args[0]), stencil.root].map(|root| param_name(f, root));
            let text =
                format!("updates of `{own}` are made where `{host}` is gathered, from its loads");
            context.note(f[rider.inst].location, Topic::Lowered, text);
        }
        let mut b = Builder { region: f.body, location: f[stencil.sites[0]].location, f };
        if let Some(tests) =
            receive::emit(&mut b, stencil, &original, context.geometry, &mut context.guard)
        {
            context.interior.extend(stencil.interior.tests.iter().cloned().chain(tests));
            context.window = context.window.max(stencil.window());
        }
    }
    f.retain(f.body, &mut |_, inst| !stencils.iter().any(|stencil| stencil.takes(inst)));
    !stencils.is_empty()
}

impl Stencil {
    fn all(indexing: &Indexing, context: &Context) -> Vec<Self> {
        let mut stencils: Vec<Self> = Vec::new();
        for root in memory::roots(indexing.f, memory::is_accumulate) {
            let may_ride =
                |inst| may_ride(context) && !stencils.iter().any(|other| other.takes(inst));
            stencils.extend(Self::find(indexing, root, &may_ride));
        }
        stencils
    }

    /// Whether the gather makes this accumulation.
    fn takes(&self, inst: Inst) -> bool {
        self.sites.contains(&inst) || self.riders.iter().any(|rider| rider.inst == inst)
    }

    fn loop_axes(&self) -> usize {
        self.lattice
            .axes
            .iter()
            .filter(|axis| matches!(axis.counter, Atom::Own(Unknown::Trip(_))))
            .count()
    }

    /// How many senders an interior element has, if that is a constant and they lie in several rows.
    fn window(&self) -> i128 {
        let rows = self.lattice.axis_of(&Atom::id(Id::Global, 1));
        if rows.is_none_or(|axis| self.lattice.is_identity_along(axis)) {
            return 0;
        }
        let senders = self.parts.iter().filter(|part| part.entered.is_some()).map(|part| {
            let mut counts = part.piece.free.iter().map(|(_, count)| count.as_constant());
            counts.try_fold(1, |product: i128, count| product.checked_mul(count?))
        });
        senders.map(|count| count.unwrap_or(i128::MAX)).fold(0, i128::saturating_add)
    }

    /// Whether enough work-items would own elements. Sums over a whole dimension with no stencil
    /// in them are left to the passes that keep everyone busy.
    fn is_parallel(&self) -> bool {
        let absent = &self.lattice.absent;
        absent.is_empty()
            || (!self.lattice.is_identity() && (absent[0] != 0 || self.loop_axes() > 0))
    }

    fn find(indexing: &Indexing, root: Value, may_ride: &dyn Fn(Inst) -> bool) -> Option<Self> {
        let f = indexing.f;
        let sites = indexing.sites(root).filter(|_| f.ty(root).space() == Some(Space::Global))?;
        let is_owned = |site: &Site| ownership(indexing, site, &sites).is_ok();
        let only_accumulates = sites.iter().all(|site| memory::is_accumulate(&f[site.inst].op));
        if f.param_index(root).is_none() || !only_accumulates || sites.iter().all(is_owned) {
            return None;
        }
        let mut lattice = Lattice::of(&sites)?;
        let mut groups: Vec<(Piece, Vec<Inst>)> = Vec::new();
        let mut guard = Guard::default();
        for (site, point) in sites.iter().zip(&lattice.points) {
            for piece in pieces::of(indexing, &lattice, site, point, &mut guard)? {
                match groups.iter_mut().find(|(other, _)| *other == piece) {
                    Some((_, members)) => members.push(site.inst),
                    None => groups.push((piece, vec![site.inst])),
                }
            }
        }
        lattice.guard.include(&guard);
        if groups.len() > MAX_PIECES {
            return None;
        }
        let (repeatable, mut interior) = (Repeatable::of(f), Interior::default());
        let parts = groups.into_iter().map(|(piece, sites)| {
            let slice = Slice::of(f, &indexing.nesting, &repeatable, &sites, Operands::Value);
            let slice = slice.filter(|slice| slice.is_portable(f))?;
            let entered = interior.admit(indexing, &mut lattice, &piece, &sites);
            Some(Part { piece, sites, slice, entered })
        });
        let mut parts: Vec<Part> = parts.collect::<Option<_>>()?;
        let cost: usize = parts.iter().map(|part| part.slice.cost(f)).sum();
        let saving: usize = parts.iter().map(|part| part.sites.len() * ATOMIC_COST).sum();
        if cost > saving + CLEAR_COST {
            return None;
        }
        let mut riders = riders::find(indexing, &sites);
        riders.retain(|rider| may_ride(rider.inst));
        let slices = parts.iter().map(|part| part.with_riders(indexing, &repeatable, &riders));
        match slices.collect::<Option<Vec<Slice>>>() {
            Some(slices) => parts.iter_mut().zip(slices).for_each(|(part, new)| part.slice = new),
            None => riders.clear(),
        }
        let sites = sites.iter().map(|site| site.inst).collect();
        Some(Self { root, lattice, sites, riders, parts, interior }).filter(Self::is_parallel)
    }
}

impl Part {
    /// Its slice with those of `riders` whose hosts it has, unless they cost much to repeat.
    fn with_riders(
        &self,
        indexing: &Indexing,
        repeatable: &Repeatable,
        riders: &[Rider],
    ) -> Option<Slice> {
        let Indexing { f, nesting, .. } = indexing;
        let own = riders.iter().filter(|rider| self.sites.contains(&rider.host));
        let own: Vec<Inst> = own.map(|rider| rider.inst).collect();
        let addresses = own.iter().map(|&rider| f[rider].args[0]).collect();
        let slice =
            Slice::of(f, nesting, repeatable, &[&self.sites[..], &own].concat(), Operands::Value)?
                .and(f, nesting, repeatable, addresses)?;
        let is_cheap = slice.cost(f) <= self.slice.cost(f) + own.len() * ATOMIC_COST;
        (is_cheap && slice.is_portable(f)).then_some(slice)
    }
}

/// Riders pay only if their sums can stay with the work-item that makes them.
fn may_ride(context: &Context) -> bool {
    context.allows(Pass::Riders) && context.allows(Pass::Coarsen)
}
