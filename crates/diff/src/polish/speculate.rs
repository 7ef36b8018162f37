//! Plain products first, and zero-absorbing ones only if that gave a NaN.
//!
//! [`Op::Scale`] differs from a product only where the product is NaN, and costs three times as
//! much. In code that has no effects, and whose derivatives pass only through operations that keep
//! a NaN, a result that is not NaN is therefore the same either way.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::nan::{keeps_nans, last_of, reach_of_nans};
use crate::edit::uses_in;
use crate::{Note, Request, Topic};

/// Code must run at least this many products for each result that has to be tested.
const PRODUCTS_PER_TEST: i64 = 3;
/// Straight-line code with fewer products is not worth a branch. With more, holding all their
/// factors for the second try would take too many registers.
const STRAIGHT_PRODUCTS: std::ops::RangeInclusive<i64> = 8..=32;
/// What a loop of unknown length counts as.
const USUAL_TRIPS: i64 = 64;

/// Instructions to try plainly.
struct Attempt {
    insts: Vec<Inst>,
    /// What they give to the rest of the kernel, and those of them that a NaN could reach.
    outputs: Vec<Value>,
    tested: Vec<Value>,
    /// Who must decide together, if there are collectives.
    vote: Option<Scope>,
}

pub(super) fn plain_products(f: &mut Function, request: &Request, notes: &mut Vec<Note>) {
    let mut uses = FxHashMap::default();
    for value in uses_in(f, f.body) {
        *uses.entry(value).or_default() += 1;
    }
    let (uniformity, checked) = (Uniformity::of(f), ValueMap::default());
    let mut pass = Pass { is_for_lanes: request.is_for_lanes, uniformity, uses, checked, notes };
    pass.region(f, f.body);
    f.replace_uses(f.body, |value| pass.checked.get(value));
}

struct Pass<'a> {
    is_for_lanes: bool,
    uniformity: Uniformity,
    uses: FxHashMap<Value, usize>,
    checked: ValueMap,
    notes: &'a mut Vec<Note>,
}

impl Pass<'_> {
    /// Products and what follows from them are held back until something else needs one.
    /// For lanes, sums to memory wait too, so that all of a trip's products are tried at once.
    fn region(&mut self, f: &mut Function, region: Region) {
        let (mut held, mut sums, mut results) = (Vec::new(), Vec::new(), FxHashSet::default());
        for inst in std::mem::take(&mut f[region].insts) {
            let op = &f[inst].op;
            let inside = f.walk_from(&[inst]);
            let needs_held =
                inside.iter().flat_map(|&inner| f.uses(inner)).any(|used| results.contains(&used));
            let continues =
                needs_held && op.is_pure() && keeps_nans(op) && f.ty(f[inst].results[0]).is_float();
            if *op == Op::Scale || continues {
                held.push(inst);
                results.insert(f[inst].results[0]);
                continue;
            }
            if self.is_for_lanes && matches!(op, Op::Accumulate(..)) && !held.is_empty() {
                sums.push(inst);
                continue;
            }
            let follows_sums = !sums.is_empty() && !op.is_pure();
            if needs_held || follows_sums || op.has_regions() || op.effects().convergent {
                self.release(f, region, std::mem::take(&mut held));
                f[region].insts.append(&mut sums);
                results.clear();
            }
            match whole_loop(f, inst, self.uniformity.control(region)) {
                Some(attempt) => self.try_plainly(f, region, &attempt),
                None => {
                    f[inst].regions.clone().into_iter().for_each(|inner| self.region(f, inner));
                    f[region].insts.push(inst);
                }
            }
        }
        self.release(f, region, held);
        f[region].insts.append(&mut sums);
    }

    fn release(&mut self, f: &mut Function, region: Region, insts: Vec<Inst>) {
        let count: i64 = insts.iter().map(|&inst| products(f, inst)).sum();
        if STRAIGHT_PRODUCTS.contains(&count) {
            let own: Vec<Value> = insts.iter().flat_map(|&inst| f.uses(inst)).collect();
            let escapes = |value: &Value| {
                self.uses
                    .get(value)
                    .is_some_and(|&uses| uses > own.iter().filter(|used| *used == value).count())
            };
            let outputs: Vec<Value> =
                insts.iter().map(|&inst| f[inst].results[0]).filter(escapes).collect();
            let tested =
                if self.is_for_lanes { last_of(f, &insts, &outputs) } else { outputs.clone() };
            if pays(f, count, &tested) {
                let attempt = Attempt { insts, tested, outputs, vote: None };
                return self.try_plainly(f, region, &attempt);
            }
        }
        f[region].insts.extend(insts);
    }

    fn try_plainly(&mut self, f: &mut Function, region: Region, attempt: &Attempt) {
        let location = f[attempt.insts[0]].location;
        let text = "products are plain, and are taken again with care if a NaN comes out".into();
        self.notes.push(Note { location, topic: Topic::Lowered, text });
        let copy = |b: &mut Builder| {
            let mut map = ValueMap::default();
            let copies: Vec<Inst> =
                attempt.insts.iter().map(|&inst| b.copy(inst, &mut map)).collect();
            (copies, map)
        };
        let b = &mut Builder { f, region, location };
        let (plain, map) = copy(b);
        for inst in b.f.walk_from(&plain) {
            if b.f[inst].op == Op::Scale {
                b.f[inst].op = Op::Mul;
            }
        }
        let failed = any_nan(b, &map.get_all(&attempt.tested), attempt.vote);
        let carefully = |b: &mut Builder| copy(b).1.get_all(&attempt.outputs);
        let outputs = b.if_else(failed, carefully, |_| map.get_all(&attempt.outputs));
        for (&old, new) in attempt.outputs.iter().zip(outputs) {
            f[new].name = f[old].name.clone();
            self.checked.insert(old, new);
        }
    }
}

fn any_nan(b: &mut Builder, values: &[Value], vote: Option<Scope>) -> Value {
    let lanes: Vec<Value> = values.iter().flat_map(|&value| b.lanes(value)).collect();
    let tests: Vec<Value> = lanes.into_iter().map(|lane| b.math(MathFn::Isnan, &[lane])).collect();
    let any = tests.into_iter().reduce(|any, test| b.or(any, test)).expect("something is tested");
    vote.map_or(any, |scope| b.collective(scope, Collective::Reduce(Combine::Or), &[any]))
}

fn whole_loop(f: &Function, inst: Inst, control: Level) -> Option<Attempt> {
    if !f[inst].op.is_loop() {
        return None;
    }
    let (inside, mut vote) = (f.walk_from(&[inst]), None);
    for &inner in &inside {
        match f[inner].op {
            Op::Collective(scope, _) => vote = vote.max(Some(scope)),
            Op::Comment(_) => {}
            ref op if op.effects().observable => return None,
            _ => {}
        }
    }
    let needed = match vote {
        Some(Scope::WorkGroup) => Level::WorkGroup,
        Some(Scope::SubGroup) => Level::SubGroup,
        None => Level::Varying,
    };
    let (reached, outputs) = (reach_of_nans(f, &inside)?, f[inst].results.clone());
    let tested: Vec<Value> =
        outputs.iter().copied().filter(|result| reached.contains(result)).collect();
    let is_worthwhile = control >= needed && pays(f, products(f, inst), &tested);
    is_worthwhile.then(|| Attempt { insts: vec![inst], outputs, tested, vote })
}

fn pays(f: &Function, products: i64, tested: &[Value]) -> bool {
    let tests: i64 = tested.iter().map(|&value| i64::from(f.ty(value).lanes())).sum();
    tests > 0 && products >= PRODUCTS_PER_TEST * tests
}

/// About how many zero-absorbing products one run of `inst` makes.
fn products(f: &Function, inst: Inst) -> i64 {
    let InstData { op, args, regions, .. } = &f[inst];
    let inner = regions.iter().flat_map(|&region| &f[region].insts);
    let inside = inner.fold(0, |sum: i64, &inner| sum.saturating_add(products(f, inner)));
    match op {
        Op::Scale => f.ty(args[0]).lanes().into(),
        Op::For(_) => match [0, 1, 2].map(|i| f.as_int(args[i])) {
            [Some(start), Some(end), Some(step @ 1..)] => {
                inside.saturating_mul(end.saturating_sub(start) / step)
            }
            _ => inside.saturating_mul(USUAL_TRIPS),
        },
        Op::Loop => inside.saturating_mul(USUAL_TRIPS),
        _ => inside,
    }
}
