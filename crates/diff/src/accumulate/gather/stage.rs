//! A stencil whose sums go through a costly function is gathered by a second launch.
//!
//! The first stores the few values that all of a work-item's accumulations derive from, such as the
//! derivative before an activation. The second loads them where it would have had to recompute them.
//!
//! The weights' accumulations go with the second if they can [ride](riders) there.
//!
//! Legal when the buffers are only accumulated to, and all else that decides the accumulations follows
//! from memory that the first launch does not write.

use kerngrad_ir::analysis::Level;
use kerngrad_ir::*;
use kerngrad_plan::Step;
use rustc_hash::FxHashSet;

use super::{may_ride, riders};
use crate::Topic;
use crate::accumulate::lattice::Lattice;
use crate::accumulate::lowering::{Context, Lowering, Pass};
use crate::accumulate::memory::{self, Repeatable};
use crate::accumulate::slice::{Operands, Slice};
use crate::accumulate::{Buffer, Variant};
use crate::edit::{insert, position};
use crate::index::{Emitter, Guard, Id, Indexing, Poly, Site, Trust};
use crate::interface::{add_buffer, param_name};

/// Storing a value and loading it again takes about as long as this many atomic adds.
const ATOMICS_PER_VALUE: usize = 6;
/// What a loop around an accumulation counts as.
const USUAL_TRIPS: usize = 9;

/// Both launches, if the stencil is staged.
struct Staging {
    first: Function,
    second: Gathering,
    allocations: Vec<Step>,
    guard: Guard,
}

/// The second launch. The first reads the window that this one gathers, and so has its interior.
struct Gathering {
    variant: Variant,
    interior: Vec<Poly>,
    window: i128,
}

pub fn stage(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    let f = indexing.f;
    let may_stop = f[f.body].insts.iter().any(|&inst| f[inst].op == Op::AbandonIf);
    let is_allowed = context.allows(Pass::Gather) && context.allows(Pass::Stage);
    if !is_allowed || context.geometry.trust < Trust::Arguments || may_stop {
        return false;
    }
    let mut roots = memory::roots(f, memory::is_accumulate).into_iter();
    let Some((root, sites, staging)) = roots.find_map(|root| {
        let hosts = stencil(&indexing, root)?;
        let sites: Vec<Inst> = hosts.iter().map(|site| site.inst).collect();
        let values = values_to_stage(&indexing, &sites)?;
        let riders = riders::find(&indexing, &hosts).into_iter().map(|rider| rider.inst);
        let riders = riders
            .filter(|&rider| may_ride(context) && !context.is_scratch(f.root(f[rider].args[0])));
        let all: Vec<Inst> = sites.iter().copied().chain(riders).collect();
        let attempt = |sites: &[Inst]| Staging::of(&indexing, context, root, sites, &values);
        let staging = attempt(&all).or_else(|| (all != sites).then(|| attempt(&sites))?)?;
        Some((root, sites, staging))
    }) else {
        return false;
    };
    let text =
        format!("what `{}` is sent is stored, for a second launch to gather", param_name(f, root));
    context.note(f[sites[0]].location, Topic::Lowered, text);
    context.buffers.retain(|entry| entry.0 != root);
    context.guard.include(&staging.guard);
    context.setup.extend(staging.allocations);
    context.interior.extend(staging.second.interior);
    context.window = context.window.max(staging.second.window);
    context.follow_with(staging.second.variant);
    lowering.f = staging.first;
    true
}

/// The accumulations to `root`, if it has no other accesses and they reach to neighbours.
fn stencil(indexing: &Indexing, root: Value) -> Option<Vec<Site>> {
    let sites = indexing.sites(root).filter(|_| indexing.f.param_index(root).is_some())?;
    let only_accumulates =
        sites.iter().all(|site| memory::is_accumulate(&indexing.f[site.inst].op));
    (only_accumulates && !Lattice::of(&sites)?.is_identity()).then_some(sites)
}

/// The last floats, made once by each work-item, from which what is added follows by loops and by
/// factors common to all; if they are few enough.
fn values_to_stage(indexing: &Indexing, sites: &[Inst]) -> Option<Vec<Value>> {
    let Indexing { f, nesting, uniformity, .. } = indexing;
    let varies =
        |value: &Value| f.ty(*value).is_float() && uniformity.value(*value) < Level::Launch;
    let is_in_loop = |inst| nesting.loops(f, nesting.parent(inst)).next().is_some();
    let mut pending: Vec<Value> =
        sites.iter().map(|&site| f[site].args[1]).filter(varies).collect();
    let (mut seen, mut staged) = (FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        let inst = f.producer(value)?;
        let inputs: Vec<Value> = f.uses(inst).filter(varies).collect();
        let is_linear = matches!(f[inst].op, Op::Neg | Op::Mul | Op::Scale) && inputs.len() == 1;
        match seen.insert(value) {
            false => {}
            true if is_linear || is_in_loop(inst) => pending.extend(inputs),
            true => staged.push(value),
        }
    }
    let atomics: usize =
        sites.iter().map(|&site| if is_in_loop(site) { USUAL_TRIPS } else { 1 }).sum();
    (!staged.is_empty() && staged.len() * ATOMICS_PER_VALUE <= atomics).then_some(staged)
}

impl Staging {
    fn of(
        indexing: &Indexing,
        context: &Context,
        root: Value,
        sites: &[Inst],
        values: &[Value],
    ) -> Option<Self> {
        let (f, geometry) = (indexing.f, indexing.geometry);
        let (item, items) =
            (0..geometry.rank).fold((Poly::default(), Poly::from(1)), |(item, items), d| {
                (item + &items * geometry.id(Id::Global, d), items * geometry.size(Id::Global, d))
            });
        let (mut first, mut second) = (f.clone(), f.clone());
        let (mut guard, mut allocations, mut loaded) =
            (Guard::default(), Vec::new(), ValueMap::default());
        for &value in values {
            let (inst, ty) = (f.producer(value)?, f.ty(value));
            let region = indexing.nesting.parent(inst);
            let mut after_definition =
                |kernel: &mut Function, access: &mut dyn FnMut(&mut Builder, Value)| {
                    let buffer = add_buffer(
                        kernel,
                        &format!("{}_staged", param_name(f, root)),
                        Space::Global,
                        Layout::of(ty),
                        false,
                    );
                    insert(
                        kernel,
                        region,
                        position(kernel, region, inst) + 1,
                        f[inst].location,
                        |b| {
                            let index = Emitter::narrow().value(b, &item, &mut guard);
                            let pointer = b.offset(buffer, index, ty.align());
                            access(b, pointer);
                        },
                    );
                    param_name(kernel, buffer)
                };
            after_definition(&mut first, &mut |b, pointer| _ = b.store(pointer, value));
            let buffer = after_definition(&mut second, &mut |b, pointer| {
                loaded.insert(value, b.load(pointer, ty))
            });
            allocations
                .push(Step::Allocate { buffer, bytes: items.to_expr(f) * ty.align() as i64 });
        }
        first.retain(f.body, &mut |_, inst| !sites.contains(&inst));
        second.replace_uses(f.body, |value| loaded.get(value));
        Some(Self { first, second: gathering(&second, context, root, sites)?, allocations, guard })
    }
}

/// The lowered kernel that makes only these accumulations, if none is left atomic.
fn gathering(f: &Function, context: &Context, root: Value, sites: &[Inst]) -> Option<Gathering> {
    let slice = Slice::of(f, &Nesting::of(f), &Repeatable::of(f), sites, Operands::All)?;
    let own = context.buffers.iter().filter(|entry| entry.0 == root);
    let buffers: Vec<Buffer> = own.map(|entry| entry.1.clone()).collect();
    let others = [Pass::Stage, Pass::Strays].map(|pass| Pass::NAMES[pass as usize]);
    let request =
        others.iter().fold(context.request.clone(), |request, pass| request.without(pass));
    let is_self_contained = !slice.insts().any(|inst| context.is_load_of_prepared(f, inst));
    let bindings = context.geometry.bindings;
    let mut lowering = is_self_contained
        .then(|| Lowering::new(slice.kernel(f), bindings, &buffers, &request, Trust::Arguments))?;
    lowering.lower();
    let Context { interior, window, shared, .. } = &lowering.context;
    let is_gathered = shared.iter().all(|sums| sums.buffer != root);
    let (interior, window, variant) = (interior.clone(), *window, lowering.finish());
    let atomics = memory::roots(&variant.kernel, memory::is_accumulate);
    (is_gathered && variant.sequel.is_none() && atomics.is_empty()).then_some(Gathering {
        variant,
        interior,
        window,
    })
}
