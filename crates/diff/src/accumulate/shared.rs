//! Weights that many groups share are summed close at hand, and reach their buffer once.
//!
//! Accumulations go to a private or local stand-in for the buffer, at the same offsets. The schedule
//! then [coarsens](crate::schedule) the launch, so that one stand-in serves many groups, and adds it
//! to the buffer at the end. Legal when the buffer is only accumulated to, in floats of one size, and
//! every offset lies in the stand-in: by proof, or because a guard says that the whole buffer does.

use std::ops::Range;

use kerngrad_ir::analysis::Level;
use kerngrad_ir::*;
use kerngrad_plan::{Expr, Operator};

use super::lowering::{Context, Lowering, Pass};
use super::memory;
use super::owned::ownership;
use crate::Topic;
use crate::index::{Atom, Derived, Guard, Guarded, Id, Indexing, Site, Trust, Unknown};
use crate::interface::{add_buffer, param_name};
use crate::memory::{only_scalar, redirect};
use crate::schedule::group_size;

/// A larger private stand-in could not stay in registers.
pub const PRIVATE_BYTES: u64 = 512;
/// With a larger local one for each member, too few groups would run at a time.
const LOCAL_BYTES_EACH: i64 = 256;
/// A larger bound on the offsets is too loose to say how many weights there are.
const LOOSE_BYTES: u64 = 1 << 16;
/// Loops that index a private stand-in are unrolled if they make no more trips together.
const MAX_UNROLLED: i64 = 128;

/// What the schedule must do to finish a kernel that has stand-ins.
#[derive(Clone, Debug)]
pub struct Coarsening {
    /// One for each buffer that has a stand-in.
    pub sums: Vec<SharedSums>,
    /// The launch has one group in each dimension from this one on.
    pub rank: u8,
}

/// The sums to one buffer that a group gathers before it adds them there.
#[derive(Clone, Debug)]
pub struct SharedSums {
    /// The parameter that gets them in the end.
    pub buffer: Value,
    /// A parameter that the schedule must replace by memory of its space.
    pub stand_in: Value,
    /// Likewise, for the sums of code that seldom runs. It need not stay in registers.
    pub spare: Option<Value>,
    /// The type of each sum.
    pub scalar: Scalar,
    /// How much of the buffer it stands for.
    pub bytes: Expr,
    /// An index is a remainder. To own its address would take a guard that it never repeats.
    pub comes_round: bool,
}

pub fn set_aside(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    let f = indexing.f;
    let may_coarsen = f.is_kernel && can_run_repeatedly(f);
    if !may_coarsen || !context.allows(Pass::Coarsen) || context.geometry.trust < Trust::Launch {
        return false;
    }
    let roots = memory::roots(f, memory::is_accumulate).into_iter();
    let choices: Vec<Choice> =
        roots.filter_map(|root| Choice::of(&indexing, context, root)).collect();
    let changes = !choices.is_empty();
    choices.into_iter().for_each(|choice| choice.apply(&mut lowering.f, &mut lowering.context));
    changes
}

/// Gives `region`, which seldom runs and is not in the body, spares for the stand-ins in registers.
/// Its loops then need no unrolling, and its branches carry no sums.
pub fn sum_apart(f: &mut Function, region: Region, shared: &mut [SharedSums]) {
    let (body, insts) = (f.body, f.walk(region));
    let swap = |f: &mut Function| {
        let inside = std::mem::take(&mut f[region].insts);
        f[region].insts = std::mem::replace(&mut f[body].insts, inside);
    };
    for sums in shared {
        if f.ty(sums.stand_in).space() != Some(Space::Private)
            || !matches!(sums.bytes, Expr::Number(_))
        {
            continue;
        }
        let layout = f.root_layout(sums.stand_in).expect("it is a parameter").clone();
        let name = format!("{}_spare", param_name(f, sums.buffer));
        let spare = add_buffer(f, &name, Space::Private, layout, false);
        swap(f);
        redirect(f, sums.stand_in, spare);
        swap(f);
        sums.spare = Some(spare);
        for &inst in &insts {
            if let Op::For(counting) = &mut f[inst].op {
                counting.unroll = false;
            }
        }
    }
}

/// Whether a work-item that has finished is as good as a new one.
fn can_run_repeatedly(f: &Function) -> bool {
    let is_struct =
        |root| f.param_index(root).is_some() && f.ty(root).space() == Some(Space::Private);
    !memory::roots(f, |op| op.effects().writes).into_iter().any(is_struct)
        && !f[f.body].insts.iter().any(|&inst| f[inst].op == Op::AbandonIf)
}

struct Choice {
    buffer: Value,
    scalar: Scalar,
    space: Space,
    /// The bytes that the accumulations reach, if that is a small constant.
    extent: Option<Guarded<u64>>,
    comes_round: bool,
    sites: Vec<Inst>,
}

impl Choice {
    fn of(indexing: &Indexing, context: &Context, buffer: Value) -> Option<Self> {
        let f = indexing.f;
        f.param_index(buffer).filter(|_| {
            f.ty(buffer).space() == Some(Space::Global) && !context.is_scratch(buffer)
        })?;
        let sites = indexing.sites(buffer)?;
        let scalar = only_scalar(f.root_layout(buffer)?)
            .filter(|scalar| matches!(scalar, Scalar::F32 | Scalar::F64))?;
        let is_plain = |site: &Site| {
            memory::is_accumulate(&f[site.inst].op) && site.ty.scalar() == Some(scalar)
        };
        if !sites.iter().all(is_plain) {
            return None;
        }
        let mut extent = extent(&sites);
        let is_large = extent.take_if(|extent| extent.value > PRIVATE_BYTES).is_some();
        let is_common =
            |site: &Site| indexing.uniformity.value(f[site.inst].args[0]) == Level::Launch;
        let space = if extent.is_some() || (!is_large && sites.iter().all(is_common)) {
            Space::Private
        } else {
            sites.iter().all(|site| recurs(indexing, site)).then_some(Space::Local)?
        };
        let comes_round = sites.iter().any(|site| site.offset.value.atoms().any(is_periodic));
        let is_contended =
            comes_round || sites.iter().any(|site| ownership(indexing, site, &sites).is_err());
        let sites = sites.iter().map(|site| site.inst).collect();
        is_contended.then_some(Self { buffer, scalar, space, extent, comes_round, sites })
    }

    fn apply(self, f: &mut Function, context: &mut Context) {
        let Self { buffer, scalar, space, extent, comes_round, sites } = self;
        let name = param_name(f, buffer);
        let layout = match f.root_layout(buffer) {
            Some(number @ Layout::Number { .. }) => number.clone(),
            _ => Layout::of(scalar.into()),
        };
        let text = format!(
            "updates of `{name}` are summed in {space} memory while one work-group does the work of several"
        );
        for &site in &sites {
            context.note(f[site].location, Topic::Lowered, text.clone());
            if let Op::Accumulate(access, _) = &mut f[site].op {
                access.align = access.align.min(layout.align());
            }
        }
        let bytes = if let Some(extent) = extent {
            unroll_around(f, &sites);
            Expr::from(extent.under(&mut context.guard).next_multiple_of(scalar.bytes()) as i64)
        } else {
            let limit = match space {
                Space::Private => Expr::from(PRIVATE_BYTES as i64),
                _ => group_size() * LOCAL_BYTES_EACH,
            };
            context.require(Expr::bytes(&name).apply(Operator::Le, limit));
            Expr::bytes(&name)
        };
        let stand_in = add_buffer(f, &format!("{name}_part"), space, layout, false);
        redirect(f, buffer, stand_in);
        context.shared.push(SharedSums {
            buffer,
            stand_in,
            spare: None,
            scalar,
            bytes,
            comes_round,
        });
    }
}

/// Whether registers could hold the sums of all that `sites` reach, if that is known.
pub fn are_few(sites: &[Site]) -> Option<bool> {
    extent(sites).map(|extent| extent.value <= PRIVATE_BYTES)
}

fn extent(sites: &[Site]) -> Option<Guarded<u64>> {
    let (mut extent, mut guard) = (0, Guard::default());
    for site in sites {
        let bounds = site.facts.upper_bounds(&(&site.offset.value + i128::from(site.ty.bytes())));
        let constants =
            bounds.into_iter().filter_map(|bound| Some((bound.value.as_constant()?, bound.guard)));
        let (end, proof) = constants.min()?;
        extent = extent.max(u64::try_from(end).ok().filter(|end| (1..=LOOSE_BYTES).contains(end))?);
        guard = guard.and(&proof).and(&site.offset.guard);
    }
    Some(Guarded { value: extent, guard })
}

/// Whether many groups seem to have the same addresses: those along the launch's last dimension, or
/// all of one plane, as with the weights of a channel.
fn recurs(indexing: &Indexing, site: &Site) -> bool {
    let rank = indexing.geometry.rank;
    is_same_along(indexing, site, rank - 1..rank)
        || (rank == 3 && is_same_along(indexing, site, 0..2))
}

fn is_same_along(indexing: &Indexing, site: &Site, dimensions: Range<u8>) -> bool {
    let varies = |atom: &Atom| match *atom {
        Atom::Own(Unknown::Id(Id::Group | Id::Global, dimension)) => {
            dimensions.contains(&dimension)
        }
        Atom::Own(Unknown::Opaque(reading)) => {
            indexing.uniformity.value(reading.value) < Level::Launch
        }
        _ => false,
    };
    site.offset.value.atoms().all(|atom| is_periodic(atom) || !atom.involves(&varies))
}

fn is_periodic(atom: &Atom) -> bool {
    matches!(atom.as_derived(), Some(Derived::Remainder(_)))
}

/// A private array stays in registers only if its indices become constants.
fn unroll_around(f: &mut Function, sites: &[Inst]) {
    let nesting = Nesting::of(f);
    for &site in sites {
        let mut copies = 1;
        let home = nesting.home(f, f[site].args[0]);
        for inst in nesting.loops(f, home).collect::<Vec<_>>() {
            let bounds: Option<Vec<i64>> =
                f[inst].args.iter().take(3).map(|&bound| f.as_int(bound)).collect();
            let (Op::For(counting), Some(&[start, end, step])) =
                (&mut f[inst].op, bounds.as_deref())
            else {
                break;
            };
            let trips = end.saturating_sub(start).max(1).saturating_sub(1) / step.max(1) + 1;
            copies = trips.saturating_mul(copies);
            if copies > MAX_UNROLLED {
                break;
            }
            counting.unroll = true;
        }
    }
}
