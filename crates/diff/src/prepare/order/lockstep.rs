//! Refuses values that work-items exchange through local memory with no barrier, counting on a warp
//! to run in lockstep. That is a data race, and the reverse sweep would not keep its order.
//!
//! Races in general are the user's to avoid. This kind announces itself, by `volatile` or a fence.

use kerngrad_ir::{Diagnostic, Function, Inst, Nesting, Op, Space};

use crate::index::{Geometry, Indexing, Trust};
use crate::prepare::Activity;
use crate::prepare::affine::distance;
use crate::prepare::links::name_of;

pub fn refuse_lockstep(f: &Function, activity: &Activity) -> Result<(), Diagnostic> {
    let order = Order { f, insts: f.walk(f.body), nesting: Nesting::of(f) };
    let local = |test: fn(&Op) -> bool| {
        order.insts.iter().copied().filter(move |&inst| {
            test(&f[inst].op) && f.ty(f[inst].args[0]).space() == Some(Space::Local)
        })
    };
    let is_hint = |&inst: &Inst| is_volatile_load(f, inst) || is_fence(f, inst);
    if !order.insts.iter().any(is_hint) {
        return Ok(());
    }
    let plain = as_plain_kernel(f);
    let indexing = Indexing::of(&plain, Geometry::new(&plain, Trust::Arguments, 1));
    let loads = local(|op| matches!(op, Op::Load(_)));
    for load in loads.filter(|&load| activity.is_active(f[load].results[0])) {
        let root = f.root(f[load].args[0]);
        let suspects: Vec<Inst> = local(|op| matches!(op, Op::Store(_)))
            .filter(|&store| f.root(f[store].args[0]) == root)
            .filter(|&store| distance(f, f[store].args[0], f[load].args[0]) != Some(0))
            .filter(|&store| order.counts_on_lockstep(store, load))
            .collect();
        if suspects.is_empty() {
            continue;
        }
        let sites = indexing.sites(root).unwrap_or_default();
        let site = |inst| sites.iter().find(|site| site.inst == inst);
        if suspects.into_iter().any(|store| {
            site(store).zip(site(load)).and_then(|(a, b)| indexing.race_free(a, b)).is_none()
        }) {
            let name = name_of(f, root);
            let message = format!(
                "this may read what another work-item stored in {name}, with no barrier between them"
            );
            return Err(Diagnostic::new(f[load].location, message).with_help(
                "put a `barrier` or `sub_group_barrier` after each step, or use a sub-group reduction",
            ));
        }
    }
    Ok(())
}

fn is_volatile_load(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Load(access) if access.volatile)
}

fn is_fence(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Fence(..))
}

/// A copy in the form whose addresses [`Indexing`] compares.
pub(super) fn as_plain_kernel(f: &Function) -> Function {
    let mut plain = f.clone();
    plain.is_kernel = true;
    for inst in f.walk(f.body) {
        if let Op::Load(access) | Op::Store(access) = &mut plain[inst].op {
            access.volatile = false;
        }
    }
    plain
}

struct Order<'f> {
    f: &'f Function,
    insts: Vec<Inst>,
    nesting: Nesting,
}

impl Order<'_> {
    fn counts_on_lockstep(&self, store: Inst, load: Inst) -> bool {
        let Self { f, nesting, .. } = self;
        // A barrier in a branch of its own may be skipped.
        let separates = |&inst: &Inst| {
            let is_shared =
                |arm| [store, load].iter().any(|&end| nesting.encloses(arm, nesting.parent(end)));
            let mut arms = nesting
                .outwards(nesting.parent(inst))
                .filter(|&region| nesting.owner(region).is_some_and(|owner| f[owner].op == Op::If));
            matches!(f[inst].op, Op::Barrier(..)) && arms.all(is_shared)
        };
        self.between(store, load).is_some_and(|between| {
            (is_volatile_load(f, load) || between.iter().any(|&inst| is_fence(f, inst)))
                && !between.iter().any(separates)
        })
    }

    /// The instructions on the shortest way from `first` to `second`, round a loop if need be.
    fn between(&self, first: Inst, second: Inst) -> Option<Vec<Inst>> {
        let Self { f, insts, nesting } = self;
        let [from, to] = [first, second].map(|inst| nesting.position(inst));
        if from < to {
            return nesting.may_follow(f, first, second).then(|| insts[from..to].to_vec());
        }
        let mut bodies = nesting.loops(f, nesting.parent(first)).map(|inst| f[inst].regions[0]);
        let mut around =
            f.walk(bodies.find(|&body| nesting.encloses(body, nesting.parent(second)))?);
        around.retain(|&inst| !(to..from).contains(&nesting.position(inst)));
        Some(around)
    }
}
