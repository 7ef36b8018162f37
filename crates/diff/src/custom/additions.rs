//! What a pullback adds to the cotangents of arrays.

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::sloped;
use crate::edit::{insert, uses_in};
use crate::memory::touches;

/// For each `[shadow, primal]` pair of parameters, turns `shadow[i] += slope` into a term of a
/// surrogate that has this slope by `primal[i]`. The rule then returns that surrogate last.
pub fn slope_additions(
    rule: &mut Function,
    arrays: &[[Value; 2]],
    wide: Scalar,
) -> Result<(), Diagnostic> {
    let (body, ty) = (rule.body, Type::from(wide));
    let primal_of = |root| arrays.iter().find(|pair| pair[0] == root).map(|pair| pair[1]);
    let accesses = touches(rule).into_iter().filter(|touch| primal_of(touch.root).is_some());
    let accesses: Vec<Inst> = accesses.map(|touch| touch.inst).collect();
    let additions = additions(rule, &accesses)?;

    let sum = rule.add_variable("surrogate", Space::Private, Variable::new(Layout::of(ty)));
    rule.rewrite(|b, inst| {
        accesses.contains(&inst).then_some(())?;
        let InstData { args, results, .. } = b.f[inst].clone();
        if let Some(terms) = additions.get(&inst) {
            let place = b.rebase(args[0], primal_of(b.f.root(args[0]))?, 1);
            let access = Access::aligned(b.ty(args[1]).element().align());
            let input = b.value(Op::Load(access), &[place], b.ty(args[1]));
            for &(term, is_negative) in terms {
                let slope = if is_negative { b.neg(term) } else { term };
                let term = sloped(b, input, slope);
                for lane in b.lanes(term) {
                    let (old, lane) = (b.load(sum, ty), b.convert(lane, wide));
                    let new = b.add(old, lane);
                    b.store(sum, new);
                }
            }
        }
        Some(results.into_iter().map(|result| b.zero(b.ty(result))).collect())
    });
    insert(rule, body, 0, rule.location, |b| {
        let zero = b.zero(ty);
        b.store(sum, zero);
    });
    let total = Builder::new(rule, body).load(sum, ty);
    rule[body].yields.push(total);
    Ok(())
}

/// A value, and whether it is subtracted.
type Term = (Value, bool);

/// What each write of floats adds. Refuses any other use of the cotangents.
fn additions(rule: &Function, accesses: &[Inst]) -> Result<FxHashMap<Inst, Vec<Term>>, Diagnostic> {
    let nesting = Nesting::of(rule);
    let innermost = |inst| nesting.loops(rule, nesting.parent(inst)).next();
    let refusal = |inst: Inst| {
        let message =
            format!("`{}` may only add to the derivative of an array", rule.source_name());
        Diagnostic::new(rule[inst].location, message).with_help("write `d_x[i] += …`")
    };
    // What a place is known to hold, until a store adds to it.
    let mut held: Vec<(Inst, Value)> = Vec::new();
    let (mut additions, mut links) = (FxHashMap::default(), Vec::new());
    for &inst in accesses {
        let InstData { op, args, results, .. } = &rule[inst];
        let is_float = args[1..].iter().chain(results).any(|&value| rule.ty(value).is_float());
        match op {
            Op::Load(_) | Op::Store(_) if !is_float => {}
            Op::Load(_) => held.push((inst, results[0])),
            Op::Accumulate(..) | Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _) if is_float => {
                additions.insert(inst, vec![(args[1], matches!(op, Op::Atomic(AtomicOp::Sub, _)))]);
                links.extend(results.iter().map(|&result| (inst, result, 0)));
            }
            Op::Store(_) => {
                let is_here = |other: Inst| {
                    rule.address(rule[other].args[0]) == rule.address(args[0])
                        && innermost(other) == innermost(inst)
                };
                let found = held.iter().enumerate().rev().find_map(|(at, &(other, old))| {
                    Some((at, is_here(other).then(|| chain(rule, args[1], old))??))
                });
                let (at, (terms, sums)) = found.ok_or_else(|| refusal(inst))?;
                let (other, old) = std::mem::replace(&mut held[at], (inst, args[1]));
                let is_stored = usize::from(!matches!(rule[other].op, Op::Load(_)));
                links.push((other, old, 1 + is_stored));
                links.extend(sums.into_iter().skip(1).map(|sum| (inst, sum, 1)));
                additions.insert(inst, terms);
            }
            _ => return Err(refusal(inst)),
        }
    }
    let last =
        held.into_iter().map(|(inst, it)| (inst, it, usize::from(rule[inst].results.is_empty())));
    let (uses, mut seen) = (uses_in(rule, rule.body), FxHashSet::default());
    for (inst, value, allowed) in links.into_iter().chain(last) {
        if seen.insert(value) && uses.iter().filter(|&&used| used == value).count() > allowed {
            return Err(refusal(inst));
        }
    }
    Ok(additions)
}

/// If `new` is `old` plus some terms: those, and the partial sums from `new` down.
fn chain(f: &Function, new: Value, old: Value) -> Option<(Vec<Term>, Vec<Value>)> {
    if new == old {
        return Some((Vec::new(), Vec::new()));
    }
    let ways = match f.definition(new)? {
        (Op::Add, &[x, y]) => vec![(x, (y, false)), (y, (x, false))],
        (Op::Sub, &[x, y]) => vec![(x, (y, true))],
        _ => return None,
    };
    // Only the first operand is followed further, which keeps the search linear.
    let direct = ways.iter().find(|(rest, _)| *rest == old).unwrap_or(&ways[0]);
    let (terms, sums) = chain(f, direct.0, old)?;
    Some(([terms, vec![direct.1]].concat(), [vec![new], sums].concat()))
}
