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
mod stage;

pub use ids::recognise_global_ids;
use interior::Interior;
use kerngrad_ir::*;
pub use peel::{peel_interior, rows_in_strip};
use pieces::Piece;
pub use stage::stage;

use super::lattice::Lattice;
use super::lowering::{Lowering, Pass, name};
use super::memory::{self, Repeatable};
use super::owned::ownership;
use super::slice::{Operands, Slice};
use crate::Topic;
use crate::index::{Atom, Guard, Id, Indexing, Site, Trust, Unknown};

/// About as many instructions as a GPU runs in the time of one atomic add.
const ATOMIC_COST: usize = 40;

/// Likewise for clearing an element and reading it back, which gathering also spares.
const CLEAR_COST: usize = 80;

/// More would make too long a kernel.
const MAX_PIECES: usize = 128;

struct Stencil {
    root: Value,
    lattice: Lattice,
    /// In the order of the lattice's points.
    sites: Vec<Inst>,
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

pub fn lower(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    if !context.allows(Pass::Gather) || context.geometry.trust < Trust::Arguments {
        return false;
    }
    let roots = memory::roots(indexing.f, memory::is_accumulate);
    let stencils: Vec<Stencil> =
        roots.into_iter().filter_map(|root| Stencil::find(&indexing, root)).collect();
    let Lowering { f, context } = lowering;
    let original = f[f.body].insts.clone();
    for stencil in &stencils {
        context.guard.include(&stencil.lattice.guard);
        context.require_bytes(f, stencil.root, &[stencil.lattice.bytes()]);
        for &site in &stencil.sites {
            let text = format!(
                "`{}` is gathered: the owner of each element recomputes what it is sent",
                name(f, stencil.root)
            );
            context.note(f[site].location, Topic::Lowered, text);
        }
        let mut b = Builder { region: f.body, location: f[stencil.sites[0]].location, f };
        if receive::emit(&mut b, stencil, &original, context.geometry, &mut context.guard) {
            context.interior.extend(stencil.interior.tests.iter().cloned());
            context.window = context.window.max(stencil.window());
        }
    }
    f.retain(f.body, &mut |_, inst| !stencils.iter().any(|stencil| stencil.sites.contains(&inst)));
    !stencils.is_empty()
}

impl Stencil {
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

    fn find(indexing: &Indexing, root: Value) -> Option<Self> {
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
        let parts: Vec<Part> = parts.collect::<Option<_>>()?;
        let cost: usize = parts.iter().map(|part| part.slice.cost(f)).sum();
        let saving: usize = parts.iter().map(|part| part.sites.len() * ATOMIC_COST).sum();
        let sites = sites.iter().map(|site| site.inst).collect();
        let stencil = Self { root, lattice, sites, parts, interior };
        (cost <= saving + CLEAR_COST && stencil.is_parallel()).then_some(stencil)
    }
}
