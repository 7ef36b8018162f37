//! Plain products first, and zero-absorbing ones only if that gave a NaN.
//!
//! [`Op::Scale`] differs from a product only where the product is NaN, and costs three times as
//! much. In a loop that has no effects, and whose derivatives pass only through operations that
//! keep a NaN, a result that is not NaN is therefore the same either way.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::{Note, Topic};

pub(crate) const SPECULATE: &str = "speculate";

/// A loop must run at least this many products for each result that has to be tested.
const PRODUCTS_PER_TEST: i64 = 8;
/// What a loop of unknown length counts as.
const USUAL_TRIPS: i64 = 64;

pub(crate) fn plain_products(f: &mut Function, notes: &mut Vec<Note>) {
    let mut chosen = Vec::new();
    choose(f, f.body, &Uniformity::of(f), &mut chosen);
    f.rewrite(|b, inst| {
        let (_, tested, vote) = chosen.iter().find(|(other, ..)| *other == inst)?;
        let text = "the loop multiplies plainly, and runs again with care if a NaN comes out";
        notes.push(Note { location: b.location, topic: Topic::Lowered, text: text.into() });
        Some(try_plainly(b, inst, tested, *vote))
    });
}

/// A loop, the positions of its results that a NaN could reach, and who must decide together.
type Choice = (Inst, Vec<usize>, Option<Scope>);

fn choose(f: &Function, region: Region, uniformity: &Uniformity, chosen: &mut Vec<Choice>) {
    for &inst in &f[region].insts {
        match f[inst].op.is_loop().then(|| choice(f, inst, uniformity.control(region))).flatten() {
            Some(choice) => chosen.push(choice),
            None => f[inst].regions.iter().for_each(|&inner| choose(f, inner, uniformity, chosen)),
        }
    }
}

fn choice(f: &Function, inst: Inst, control: Level) -> Option<Choice> {
    let insts = f.walk_from(&[inst]);
    let mut vote = None;
    for &inner in &insts {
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
    let reached = reach_of_nans(f, &insts)?;
    let results = f[inst].results.iter().enumerate();
    let tested: Vec<usize> =
        results.filter(|(_, result)| reached.contains(result)).map(|(i, _)| i).collect();
    let pays = products(f, inst) >= PRODUCTS_PER_TEST * tested.len() as i64;
    (control >= needed && pays && !tested.is_empty()).then_some((inst, tested, vote))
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

/// The values that a NaN from a product could reach, unless something could hide it on the way.
fn reach_of_nans(f: &Function, insts: &[Inst]) -> Option<FxHashSet<Value>> {
    let mut reached = FxHashSet::default();
    loop {
        let before = reached.len();
        for &inst in insts {
            let InstData { op, args, results, regions, .. } = &f[inst];
            let flows: Vec<(Value, Value)> = match op {
                Op::If => regions
                    .iter()
                    .flat_map(|&arm| f[arm].yields.iter().copied().zip(results.iter().copied()))
                    .collect(),
                Op::For(_) | Op::Loop => (f.carried(inst).into_iter())
                    .flat_map(|c| [(c.initial, c.param), (c.next, c.param), (c.param, c.result)])
                    .collect(),
                _ if *op != Op::Scale && !args.iter().any(|arg| reached.contains(arg)) => continue,
                _ if keeps_nans(op) && f.ty(results[0]).is_float() => {
                    reached.insert(results[0]);
                    continue;
                }
                _ => return None,
            };
            for (from, to) in flows {
                if reached.contains(&from) {
                    reached.insert(to);
                }
            }
        }
        if reached.len() == before {
            return Some(reached);
        }
    }
}

/// Whether the result is NaN wherever it depends on a NaN operand.
fn keeps_nans(op: &Op) -> bool {
    use Op::*;
    use kerngrad_ir::Collective::*;
    match op {
        Neg | Add | Sub | Mul | Div | Scale | ZeroWhere | Select | Convert(_) | Construct
        | Extract(_) => true,
        Math(MathFn::Fma | MathFn::Mad | MathFn::Dot | MathFn::Cross, _) => true,
        Op::Collective(_, Reduce(combine) | InclusiveScan(combine) | ExclusiveScan(combine)) => {
            *combine == Combine::Add
        }
        Op::Collective(_, Broadcast | Shuffle | ShuffleXor) => true,
        _ => false,
    }
}

fn try_plainly(b: &mut Builder, inst: Inst, tested: &[usize], vote: Option<Scope>) -> Vec<Value> {
    let plain = b.copy(inst, &mut ValueMap::default());
    for inner in b.f.walk_from(&[plain]) {
        if b.f[inner].op == Op::Scale {
            b.f[inner].op = Op::Mul;
        }
    }
    let results = b.f[plain].results.clone();
    let mut failed = b.bool(false);
    for &position in tested {
        for lane in b.lanes(results[position]) {
            let is_nan = b.math(MathFn::Isnan, &[lane]);
            failed = b.or(failed, is_nan);
        }
    }
    if let Some(scope) = vote {
        failed = b.collective(scope, Collective::Reduce(Combine::Or), &[failed]);
    }
    let carefully = |b: &mut Builder| {
        let careful = b.copy(inst, &mut ValueMap::default());
        b.f[careful].results.clone()
    };
    b.if_else(failed, carefully, |_| results)
}
