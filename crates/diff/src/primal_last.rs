//! Runs a function's primal after its reverse sweep, where a loop stores to memory that it may read.
//!
//! Such a loop would need a history as long as itself. But if no load can see what the function
//! stores, the reverse sweep finds all that it needs in memory as long as the stores have not run.
//!
//! Legal where no work-item waits for another, and each load either cannot follow a store to memory
//! that it may share, or reads just the element that its own trip stores later.

use kerngrad_ir::*;

use crate::interface::add_buffer;
use crate::memory::{Touch, accessed_type, outlives, touches};
use crate::shadow::Shadows;
use crate::unwanted::drop_unwanted_work;

pub(crate) struct PostponedPrimal(Function);

impl PostponedPrimal {
    /// There is none unless postponing is both needed and legal. With `whole_buffers`, any two
    /// parameters are either equal or point to separate memory.
    pub fn of(f: &Function, unwanted: &[Value], whole_buffers: bool) -> Option<Self> {
        let (nesting, touches) = (Nesting::of(f), touches(f));
        let is_repeatable = |touch: &Touch| match f.param_index(touch.root) {
            Some(_) if outlives(f, touch.root) => matches!(f[touch.inst].op, Op::Store(_)),
            Some(_) => false,
            None => f.as_variable(touch.root).is_some() && !outlives(f, touch.root),
        };
        let is_ordered = |&inst: &Inst| {
            matches!(f[inst].op, Op::Barrier(..) | Op::Fence(..) | Op::Atomic(..) | Op::Printf(_))
        };
        if !touches.iter().all(|touch| !touch.writes || is_repeatable(touch))
            || f.walk(f.body).iter().any(is_ordered)
        {
            return None;
        }
        let mut is_needed = false;
        for store in touches.iter().filter(|touch| touch.writes && outlives(f, touch.root)) {
            let reads = touches.iter().filter(|touch| !touch.writes);
            for load in reads.filter(|load| f.roots_may_alias(load.root, store.root)) {
                if !nesting.may_follow(f, store.inst, load.inst) {
                    continue;
                }
                let has_one_base = whole_buffers || load.root == store.root;
                let is_param = f.param_index(load.root).is_some();
                if !(has_one_base && is_param && is_update(f, &nesting, load.inst, store.inst)) {
                    return None;
                }
                is_needed = true;
            }
        }
        is_needed.then(|| {
            let mut primal = f.clone();
            drop_unwanted_work(&mut primal, |root| unwanted.contains(&root));
            Self(primal)
        })
    }

    /// Ends `f` with the primal, and removes the stand-ins of [`divert_stores`].
    pub fn append_to(self, f: &mut Function) {
        let (count, body) = (self.0.params.len(), f.body);
        f.params.truncate(count);
        f[body].params.truncate(count);
        let params = f.param_values().to_vec();
        kerngrad_opt::inline(&mut Builder::new(f, body), &self.0, &params);
    }
}

/// Sends the stores to each buffer to a stand-in with the same shadow. Nothing reads it or wants
/// it, so the stores are reversed and then dropped.
pub(crate) fn divert_stores(
    f: &mut Function,
    shadows: &mut Shadows,
    of: &mut Vec<Value>,
    unwanted: &mut Vec<Value>,
) {
    let mut stand_ins = ValueMap::default();
    f.rewrite(|b, inst| {
        let pointer = *b.f[inst].args.first().filter(|_| matches!(b.f[inst].op, Op::Store(_)))?;
        let root = Some(b.f.root(pointer)).filter(|&root| outlives(b.f, root))?;
        if !stand_ins.contains(root) {
            let (space, layout) = (b.ty(root).space()?, b.f.root_layout(root)?.clone());
            let stand_in = add_buffer(b.f, "stored", space, layout, false);
            stand_ins.insert(root, stand_in);
            unwanted.push(stand_in);
            if let Some(shadow) = shadows.get(root) {
                shadows.insert(b.f, stand_in, shadow);
                of.push(stand_in);
            }
        }
        b.f[inst].args[0] = b.rebase(pointer, stand_ins.get(root), 1);
        None
    });
}

/// Whether each trip of the one loop around both loads an element of its own, and then stores to it.
fn is_update(f: &Function, nesting: &Nesting, load: Inst, store: Inst) -> bool {
    let [read, written] = [load, store].map(|inst| f.address(f[inst].args[0]));
    let loops: Vec<Inst> = nesting.loops(f, nesting.parent(store)).collect();
    let &[around] = loops.as_slice() else { return false };
    let trip = Trip { f, nesting, body: f[around].regions[0] };
    let mut moving = written.terms.iter().filter(|&&(index, _)| trip.varies(index));
    let (Some(&(index, stride)), None) = (moving.next(), moving.next()) else { return false };
    let fits = |inst, address: &Address| {
        let start = address.constant - written.constant.div_euclid(stride as i64) * stride as i64;
        accessed_type(f, inst).is_some_and(|ty| start >= 0 && start as u64 + ty.bytes() <= stride)
    };
    matches!(f[around].op, Op::For(_))
        && nesting.position(load) < nesting.position(store)
        && read.terms == written.terms
        && stride > 0
        && fits(load, &read)
        && fits(store, &written)
        && trip.tells_apart(index)
}

struct Trip<'a> {
    f: &'a Function,
    nesting: &'a Nesting,
    body: Region,
}

impl Trip<'_> {
    fn varies(&self, value: Value) -> bool {
        self.nesting.encloses(self.body, self.nesting.home(self.f, value))
    }

    /// Whether `value` differs on any two trips, given that indices do not wrap.
    fn tells_apart(&self, mut value: Value) -> bool {
        use IntOp::{WrappingAdd, WrappingMul, WrappingSub};
        let f = self.f;
        while value != f[self.body].params[0] {
            value = match f.definition(value).filter(|_| f.ty(value).is_int()) {
                Some((Op::Convert(_), &[x])) if f.ty(value).bytes() >= 4 => x,
                Some((Op::Add | Op::Sub | Op::Int(WrappingAdd | WrappingSub), &[x, y]))
                    if self.varies(x) != self.varies(y) =>
                {
                    if self.varies(x) {
                        x
                    } else {
                        y
                    }
                }
                Some((Op::Mul | Op::Int(WrappingMul), &[x, y])) if is_never_zero(f, y) => x,
                Some((Op::Mul | Op::Int(WrappingMul), &[x, y])) if is_never_zero(f, x) => y,
                _ => return false,
            };
        }
        true
    }
}

fn is_never_zero(f: &Function, value: Value) -> bool {
    use LaunchQuery::{GlobalSize, LocalSize, NumGroups};
    match f.definition(value) {
        Some((Op::Launch(GlobalSize | LocalSize | NumGroups, _), _)) => true,
        Some((Op::Convert(_), &[size])) if f.ty(value).bytes() >= 4 => is_never_zero(f, size),
        _ => f.as_int(value).is_some_and(|number| number != 0),
    }
}
