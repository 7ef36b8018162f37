//! A sub-group sums a whole row of weights at once, and each lane ends with the sum for one of them.
//!
//! Where there are too many weights to keep in registers, each would take a reduction and an atomic
//! addition of its own. Here lanes trade half of their terms at each step of one reduction, which
//! costs about one shuffle a weight, and then make their additions together.
//!
//! Legal when the buffer is only accumulated to, the whole sub-group reaches the loops, and the address
//! follows from their indices and from values that it agrees on. A sum of zero is not added, so no
//! address is touched that would not have been.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;

use super::lowering::{Lowering, Pass};
use super::{memory, shared, sink};
use crate::Topic;
use crate::edit::{for_each, insert, position};
use crate::index::{Indexing, Site, Trust};
use crate::interface::param_name;

const LANES: u32 = 32;
/// Fewer terms save little, and more would not stay in registers.
const TERMS: std::ops::RangeInclusive<i64> = 4..=64;

/// An accumulation with the loops that walk its weights.
struct Row {
    site: Inst,
    /// From the inside out, each with its trips.
    loops: Vec<(Inst, i64)>,
}

pub fn lower(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    let f = indexing.f;
    let has_warps =
        f.required_group_size.is_some_and(|size| size.iter().product::<u32>() % LANES == 0);
    let is_wanted = context.allows(Pass::Transpose) && !context.request.deterministic;
    if !has_warps || !is_wanted || context.geometry.trust < Trust::Launch {
        return false;
    }
    let roots = memory::roots(f, memory::is_accumulate).into_iter();
    let shared = roots.filter(|&root| f.ty(root).space() != Some(Space::Private));
    let sites = shared.filter_map(|root| indexing.sites(root)).filter(|sites| {
        sites.iter().all(|site| memory::is_accumulate(&f[site.inst].op))
            && shared::are_few(sites) != Some(true)
    });
    let rows: Vec<Row> = sites.flatten().filter_map(|site| Row::of(&indexing, &site)).collect();
    if rows.is_empty() {
        return false;
    }
    let Lowering { f, context } = lowering;
    rows.iter().for_each(|row| sink::leave_branches(f, row.outermost()));
    let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
    let recipes = Vec::from_iter(rows.iter().map(|row| row.recipe(f, &nesting, &uniformity)));
    for (row, recipe) in rows.iter().zip(recipes) {
        let Some(recipe) = recipe else { continue };
        let text = format!(
            "updates of `{}` are summed across the sub-group, {} at a time",
            param_name(f, f.root(f[row.site].args[0])),
            row.terms()
        );
        context.note(f[row.site].location, Topic::Lowered, text);
        row.perform(f, &nesting, &recipe);
    }
    true
}

impl Row {
    fn of(indexing: &Indexing, site: &Site) -> Option<Self> {
        let Indexing { f, nesting, uniformity, .. } = indexing;
        let (pointer, mut row) =
            (f[site.inst].args[0], Self { site: site.inst, loops: Vec::new() });
        for inst in nesting.loops(f, nesting.home(f, pointer)) {
            let Op::For(_) = f[inst].op else { break };
            let [Some(start), Some(end), Some(1)] = [0, 1, 2].map(|i| f.as_int(f[inst].args[i]))
            else {
                break;
            };
            let is_signed = matches!(f[inst].op, Op::For(Counting { unsigned: false, .. }));
            let trips = end.saturating_sub(start);
            if !(1..=TERMS.end() / row.terms()).contains(&trips) || (start < 0 && !is_signed) {
                break;
            }
            row.loops.push((inst, trips));
        }
        let is_common = uniformity.value(pointer) >= Level::WorkGroup
            && !indexing.has_one_member(nesting.parent(site.inst));
        (is_common && !site.ty.is_vector() && TERMS.contains(&row.terms())).then_some(row)
    }

    fn terms(&self) -> i64 {
        self.loops.iter().map(|&(_, trips)| trips).product()
    }

    fn outermost(&self) -> Inst {
        self.loops[self.loops.len() - 1].0
    }

    /// The instructions in the loops that compute the address, if any lane can run them afterwards.
    fn recipe(
        &self,
        f: &Function,
        nesting: &Nesting,
        uniformity: &Uniformity,
    ) -> Option<Vec<Inst>> {
        let body = f[self.outermost()].regions[0];
        let is_index =
            |value| self.loops.iter().any(|&(inst, _)| f[f[inst].regions[0]].params[0] == value);
        let (mut pending, mut recipe) = (vec![f[self.site].args[0]], Vec::new());
        while let Some(value) = pending.pop() {
            if uniformity.value(value) < Level::SubGroup {
                return None;
            }
            if nesting.encloses(body, nesting.home(f, value)) && !is_index(value) {
                let inst = f.producer(value).filter(|&inst| f[inst].op.is_pure())?;
                if !recipe.contains(&inst) {
                    recipe.push(inst);
                    pending.extend(&f[inst].args);
                }
            }
        }
        recipe.sort_by_key(|&inst| nesting.position(inst));
        (uniformity.control(nesting.parent(self.outermost())) >= Level::SubGroup).then_some(recipe)
    }

    fn perform(&self, f: &mut Function, nesting: &Nesting, recipe: &[Inst]) {
        let InstData { args, location, .. } = f[self.site].clone();
        let (ty, region, home) =
            (f.ty(args[1]), nesting.parent(self.outermost()), nesting.parent(self.site));
        let layout = Layout::array(Layout::of(ty), self.terms() as u64);
        let terms = f.add_variable("terms", Space::Private, Variable::new(layout));
        let at = |b: &mut Builder, term: Value| b.offset(terms, term, ty.bytes());
        insert(f, region, position(f, region, self.outermost()), location, |b| {
            self.each_term(b, |b, term| {
                let (place, zero) = (at(b, term), b.zero(ty));
                b.store(place, zero);
            });
        });
        let slot = position(f, home, self.site);
        f[home].insts.remove(slot);
        insert(f, home, slot, location, |b| {
            let term = self.current_term(b);
            let place = at(b, term);
            memory::perform_plainly(b, self.site, place, Access::aligned(ty.align()));
        });
        insert(f, region, position(f, region, self.outermost()) + 1, location, |b| {
            let own = |b: &mut Builder, term: Value| {
                let place = at(b, term);
                b.load(place, ty)
            };
            let together = b.region(&[], |b, _| {
                let terms = (0..self.terms()).map(|term| {
                    let term = b.int(Type::I32, term);
                    own(b, term)
                });
                let (terms, lane) = (terms.collect(), b.member(Scope::SubGroup));
                for (round, sum) in (0..).zip(sums_by_lane(b, terms, lane)) {
                    let first = b.int(Type::I32, round * i64::from(LANES));
                    let term = b.add(first, lane);
                    self.deliver(b, recipe, term, sum);
                }
                Vec::new()
            });
            let alone = b.region(&[], |b, _| {
                self.each_term(b, |b, term| {
                    let sum = own(b, term);
                    self.deliver(b, recipe, term, sum);
                });
                Vec::new()
            });
            let (width, full) = (b.members(Scope::SubGroup), b.int(Type::I32, LANES.into()));
            let is_full = b.compare(Predicate::Eq, width, full);
            b.branch(is_full, [together, alone]);
        });
        for &(inst, _) in &self.loops {
            if let Op::For(counting) = &mut f[inst].op {
                counting.unroll = true;
            }
        }
    }

    fn each_term(&self, b: &mut Builder, visit: impl FnOnce(&mut Builder, Value)) {
        let bounds = [0, self.terms(), 1].map(|bound| b.int(Type::I32, bound));
        for_each(b, Counting::default(), bounds, visit);
    }

    /// The number of the term of the current trips.
    fn current_term(&self, b: &mut Builder) -> Value {
        self.loops.iter().rev().fold(b.zero(Type::I32), |outer, &(inst, trips)| {
            let trip = b.sub(b.f[b.f[inst].regions[0]].params[0], b.f[inst].args[0]);
            let (trip, trips) = (b.convert(trip, Scalar::I32), b.int(Type::I32, trips));
            let first = b.mul(outer, trips);
            b.add(first, trip)
        })
    }

    /// Adds `sum` to the address of the trips that have this term.
    fn deliver(&self, b: &mut Builder, recipe: &[Inst], term: Value, sum: Value) {
        let matters = memory::is_nonzero(b, sum);
        b.when(matters, |b| {
            let (mut map, mut rest) = (ValueMap::default(), term);
            for &(inst, trips) in &self.loops {
                let (index, trips) = (b.f[b.f[inst].regions[0]].params[0], b.int(Type::I32, trips));
                let trip = b.int_op(IntOp::URem, &[rest, trips]);
                rest = b.int_op(IntOp::UDiv, &[rest, trips]);
                let trip = b.convert(trip, b.ty(index).scalar().expect("an index is an integer"));
                map.insert(index, b.add(b.f[inst].args[0], trip));
            }
            recipe.iter().for_each(|&inst| _ = b.copy(inst, &mut map));
            b.effect(b.f[self.site].op.clone(), &[map.get(b.f[self.site].args[0]), sum]);
        });
    }
}

/// The `n`th result is the sub-group's sum of `terms[n * LANES + lane]`, or zero beyond their end.
fn sums_by_lane(b: &mut Builder, terms: Vec<Value>, lane: Value) -> Vec<Value> {
    (0..LANES.ilog2()).fold(terms, |terms, step| {
        let (bit, none) = (b.int(Type::I32, 1 << step), b.zero(Type::I32));
        let own_bit = b.and(lane, bit);
        let is_first = b.compare(Predicate::Eq, own_bit, none);
        let halved = terms.chunks(2).map(|pair| {
            let second = pair.get(1).copied().unwrap_or_else(|| b.zero(b.ty(pair[0])));
            let (kept, given) =
                (b.select(is_first, pair[0], second), b.select(is_first, second, pair[0]));
            let received = b.collective(Scope::SubGroup, Collective::ShuffleXor, &[given, bit]);
            b.add(kept, received)
        });
        halved.collect()
    })
}
