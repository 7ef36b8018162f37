//! Plain products for a whole strip, behind one test that their factors are finite.
//!
//! [`Op::Scale`] differs from a product only if its factor is infinite or NaN. A stencil has few
//! factors, its weights and the owner's element, and many products.
//!
//! Legal when a factor follows from ids, trips and memory that nobody writes, so that it can be
//! computed ahead, and a strip that fails the test runs other code.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::accumulate::{Repeatable, Slice};
use crate::{Note, Topic};

pub(crate) const FINITE_FACTORS: &str = "finite-factors";

/// A factor that differs from row to row must have this many products for each test.
const PRODUCTS_PER_TEST: i64 = 4;

#[derive(Default)]
pub(super) struct Factors {
    /// Those that all work-items share, and those of one row.
    common: Tested,
    own: Tested,
}

#[derive(Default)]
struct Tested {
    values: Vec<Value>,
    /// What computes them, with the loops around that.
    sources: FxHashSet<Inst>,
}

impl Factors {
    /// Makes the products of `region` plain where testing their factors pays.
    pub fn assume_finite(f: &mut Function, region: Region, notes: &mut Vec<Note>) -> Self {
        let repeatable = Repeatable::of(f);
        lift_loads(f, region, &repeatable);
        let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
        let runs = |place: Region| {
            let counts = nesting.loops(f, place).map(|inst| trips(f, inst).unwrap_or(1));
            counts.fold(1, i64::saturating_mul)
        };
        let mut products = f.walk(region);
        products.retain(|&inst| f[inst].op == Op::Scale);
        let mut counts: FxHashMap<Value, i64> = FxHashMap::default();
        for &inst in &products {
            let count = counts.entry(f[inst].args[1]).or_default();
            *count = count.saturating_add(runs(nesting.parent(inst)));
        }
        let is_simple = |inst: Inst| !f[inst].op.has_regions() || trips(f, inst).is_some();
        let ahead = |value| {
            let slice = Slice::of_value(f, &nesting, &repeatable, value, region);
            slice.filter(|slice| slice.insts().all(is_simple))
        };
        let mut factors = Self::default();
        products.retain(|&inst| {
            let factor = f[inst].args[1];
            let is_common = uniformity.value(factor) == Level::Launch;
            let pays = counts[&factor] / PRODUCTS_PER_TEST >= runs(nesting.home(f, factor));
            let Some(slice) = ahead(factor).filter(|_| is_common || pays) else { return false };
            let tested = if is_common { &mut factors.common } else { &mut factors.own };
            tested.include(factor, &slice);
            true
        });
        // A strip that waits for its own elements should have its seeds on their way meanwhile. Only
        // a use keeps a compiler from moving those loads behind the test.
        if !factors.own.values.is_empty() {
            let is_loaded = |&seed: &Value| matches!(f.definition(seed), Some((Op::Load(_), _)));
            for seed in products.iter().map(|&inst| f[inst].args[0]).filter(is_loaded) {
                ahead(seed).iter().for_each(|slice| factors.own.include(seed, slice));
            }
        }
        for inst in products {
            f[inst].op = Op::Mul;
            let text = "products are plain in a strip whose factors are all finite".into();
            notes.push(Note { location: f[inst].location, topic: Topic::Lowered, text });
        }
        factors
    }

    /// Whether all are finite, in the rows for which `maps` give the values from outside `region`.
    /// It tests their sum, which may raise a false alarm. A chain of tests would wait for each load.
    pub fn test(&self, b: &mut Builder, region: Region, maps: &[ValueMap]) -> Value {
        if self.common.values.is_empty() && self.own.values.is_empty() {
            return b.bool(true);
        }
        let (inside, mut sum) = (b.f.walk(region), b.zero(Type::F32));
        let rows = maps.iter().map(|map| (&self.own, map));
        for (tested, map) in rows.chain(maps.first().map(|map| (&self.common, map))) {
            for &value in &tested.values {
                if b.f.producer(value).is_none_or(|inst| !inside.contains(&inst)) {
                    sum = add(b, sum, map.get(value));
                }
            }
            sum = tested.add_within(b, region, &mut map.clone(), sum);
        }
        let sum = b.named("factors", sum);
        b.math(MathFn::Isfinite, &[sum])
    }
}

impl Tested {
    fn include(&mut self, value: Value, slice: &Slice) {
        self.values.push(value);
        self.sources.extend(slice.insts());
    }

    fn add_within(
        &self,
        b: &mut Builder,
        region: Region,
        map: &mut ValueMap,
        mut sum: Value,
    ) -> Value {
        for inst in b.f[region].insts.clone().into_iter().filter(|inst| self.sources.contains(inst))
        {
            let InstData { op, args, results, regions, .. } = b.f[inst].clone();
            if let Op::For(counting) = op {
                sum = b.for_loop(counting, [args[0], args[1], args[2]], &[sum], |b, index, sum| {
                    map.insert(b.f[regions[0]].params[0], index);
                    vec![self.add_within(b, regions[0], map, sum[0])]
                })[0];
                continue;
            }
            b.copy(inst, map);
            for result in results.into_iter().filter(|result| self.values.contains(result)) {
                sum = add(b, sum, map.get(result));
            }
        }
        sum
    }
}

fn add(b: &mut Builder, sum: Value, value: Value) -> Value {
    b.lanes(value).into_iter().fold(sum, |sum, lane| {
        let lane = b.convert(lane, Scalar::F32);
        b.add(sum, lane)
    })
}

/// How many a `For` with constant bounds makes, if that is at least one.
fn trips(f: &Function, inst: Inst) -> Option<i64> {
    kerngrad_opt::trips::constant(f, inst)?.try_into().ok().filter(|&trips| trips > 0)
}

/// Takes a load that is the same on each trip out of the loops that are certain to make it.
fn lift_loads(f: &mut Function, region: Region, repeatable: &Repeatable) {
    for inst in std::mem::take(&mut f[region].insts) {
        if trips(f, inst).is_some() {
            let body = f[inst].regions[0];
            lift_loads(f, body, repeatable);
            let is_fixed = |&inner: &Inst| {
                matches!(f[inner].op, Op::Load(_))
                    && repeatable.contains(f, inner)
                    && !f[body].params.contains(&f[inner].args[0])
                    && f.producer(f[inner].args[0]).is_none_or(|at| !f[body].insts.contains(&at))
            };
            let (lifted, rest): (Vec<Inst>, _) = f[body].insts.iter().copied().partition(is_fixed);
            f[body].insts = rest;
            f[region].insts.extend(lifted);
        }
        f[region].insts.push(inst);
    }
}
