//! Rules of differentiation that the source gives for its own functions.
//!
//! A function with a rule is rewritten into ordinary IR, before anything is differentiated. It
//! still computes its own results, but detached. [`Op::Slope`] then ties each result to a
//! *surrogate*: a value that is always zero, and whose derivative is what the rule says. The slopes
//! in a surrogate are computed by the rule's code, so a derivative of the derivative goes through
//! that code. The back end drops every `Slope`, and the surrogates with them.
//!
//! A fault in a rule becomes an [`Op::Refuse`], so it stops only the derivatives that need the rule.

mod additions;
mod find;
mod linear;
pub(crate) mod numerical;
mod outputs;
mod overlap;
pub(crate) mod places;
mod pullback;
mod pushforward;
mod repeats;
mod rule;
pub(crate) mod signature;
pub(crate) mod subject;

use std::borrow::Cow;

use find::Ruled;
use kerngrad_ir::*;
use outputs::{Bar, Surrogates};
pub(crate) use outputs::{converted, values_alone};
pub(crate) use rule::blank_like;
use subject::Subject;

use crate::edit::insert;
use crate::enzyme::expand_calls;

/// A rule may call its own function, whose rule then gives the next order. This many are written out.
const ORDERS: usize = 3;

/// The module with every rule and mark built into the function that it belongs to.
pub fn apply_rules(source: &Module) -> Cow<'_, Module> {
    let (ruled, stray) = find::rules(source);
    let is_opaque = |f: &Function| f.origin.mark == Some(Mark::NonDifferentiable);
    if ruled.is_empty() && stray.is_none() && !source.functions.iter().any(is_opaque) {
        return Cow::Borrowed(source);
    }
    // Integers too, since they may be the bits of floats.
    let is_number = |ty: Type| ty.is_float() || ty.is_int();
    let mut plain = source.clone();
    rewrite_each(&mut plain, |_, f| is_opaque(f), |_, f| outputs::detach(f, is_number));

    let rules_of = |index| ruled.iter().find(|ruled| ruled.function == index);
    let mut module = plain.clone();
    rewrite_each(
        &mut module,
        |index, _| rules_of(index).is_some(),
        |_, f| beyond_reach(f).replace_derivative(f),
    );
    for _ in 0..ORDERS {
        let mut next = plain.clone();
        rewrite_each(
            &mut next,
            |index, _| rules_of(index).is_some(),
            |index, f| match rules_of(index).map(|ruled| expand(&module, f, ruled)) {
                Some(Ok(expanded)) => *f = expanded,
                Some(Err(fault)) => Bar::all(fault).replace_derivative(f),
                None => {}
            },
        );
        module = next;
    }
    if let Some(fault) = stray {
        rewrite_each(
            &mut module,
            |_, f| f.is_kernel,
            |_, f| Bar::all(fault.clone()).replace_derivative(f),
        );
    }
    Cow::Owned(module)
}

/// Flattens and changes some functions. One that cannot be flattened is refused wherever it is used.
fn rewrite_each(
    module: &mut Module,
    is_chosen: impl Fn(usize, &Function) -> bool,
    change: impl Fn(usize, &mut Function),
) {
    let chosen = module.functions.iter().enumerate().filter(|(index, f)| is_chosen(*index, f));
    let flat: Vec<(usize, Function)> =
        chosen.filter_map(|(at, f)| Some((at, kerngrad_opt::flatten(module, f).ok()?))).collect();
    for (index, mut f) in flat {
        change(index, &mut f);
        kerngrad_opt::simplify(&mut f);
        module.functions[index] = f;
    }
}

fn beyond_reach(f: &Function) -> Bar {
    let message =
        format!("the rules of `{}` give derivatives up to order {ORDERS}", f.source_name());
    let help = "write its rule without calling a function that has one";
    Bar::all(Diagnostic::new(f.location, message).with_help(help))
}

/// `lower` holds the functions as the rules see them: with one order less.
fn expand(lower: &Module, f: &Function, ruled: &Ruled) -> Result<Function, Diagnostic> {
    if let Some(fault) = &ruled.fault {
        return Err(fault.clone());
    }
    let mut f = f.clone();
    expand_calls(lower, &mut f)?;
    let subject = Subject::of(f)?;
    let flat = |index: usize| {
        let mut rule = kerngrad_opt::flatten(lower, &lower.functions[index])?;
        expand_calls(lower, &mut rule).map(|()| rule)
    };
    let forward = ruled.pushforward.map(|rule| pushforward::surrogates(&subject, flat(rule)?));
    let reverse = ruled.pullback.map(|rule| pullback::surrogates(&subject, flat(rule)?));
    let sets = match (forward.transpose()?, reverse.transpose()?) {
        (Some(forward), Some(reverse)) => {
            vec![(Some(Direction::Forward), forward), (Some(Direction::Reverse), reverse)]
        }
        (Some(only), None) | (None, Some(only)) => vec![(None, only)],
        (None, None) => vec![(None, numerical::surrogates(&subject))],
    };

    let mut f = subject.f.clone();
    let (params, body, location) = (f.param_values().to_vec(), f.body, f.location);
    let own = f.walk(body);
    let is_apart = overlap::watch(&mut f, &subject);
    let values: Vec<Vec<Value>> = insert(&mut f, body, 0, location, |b| {
        sets.iter().map(|(_, set)| kerngrad_opt::inline(b, &set.function, &params)).collect()
    });
    outputs::attach(&mut f, &subject, |b, output, value| {
        let one = b.load(is_apart, Type::F32);
        let one = converted(b, one, b.ty(value));
        sets.iter().zip(&values).fold(value, |value, ((only, _), surrogates)| {
            b.value(Op::Slope(*only), &[value, surrogates[output], one], b.ty(value))
        })
    });
    for (_, Surrogates { omitted, .. }) in sets {
        omitted.put_on(&mut f, &own);
    }
    kerngrad_opt::simplify(&mut f);
    repeats::share(&mut f);
    Ok(f)
}
