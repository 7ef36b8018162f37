//! Derivatives whose sweeps another engine makes.
//!
//! The engine sees one work-item's code, and a shadow for each piece of active memory, as in
//! Enzyme's convention. The refusals, the shadows and the plan around it are the usual ones.

mod contention;

use kerngrad_ir::*;
use kerngrad_plan::{FORMAT_VERSION, Plan};

use crate::edit::{insert, name_or};
use crate::interface::Interface;
use crate::memory::{drop_printing, float_places, outlives, redirect};
use crate::prepare::{order_dependence, prepare};
use crate::schedule::Program;
use crate::shadow::{clear_all, first_use, widening};
use crate::unwanted::drop_unwanted_work;
use crate::wiring::{Ports, Wiring, connect};
use crate::{Derivative, Mode, Request, arguments, declared, group_size};

/// What an engine is asked to differentiate.
pub struct Task<'f> {
    /// It is flattened.
    pub function: &'f Function,
    /// The mode of the sweeps.
    pub direction: Direction,
    /// The parameters and variables that the body gets from outside, and whether each has a shadow.
    pub inputs: Vec<(Value, bool)>,
}

/// The engine gives a flattened function that takes each input, followed by its shadow if it has
/// one. It may take constant memory as global.
pub fn differentiate(
    kernel: &Function,
    request: &Request,
    engine: impl FnOnce(&Task) -> Result<Function, Diagnostic>,
) -> Result<Derivative, Diagnostic> {
    let direction = direction(kernel, request)?;
    // With no optional pass, the result owes as little as it can to the usual engine.
    let disabled = crate::optional_passes().into_iter().map(String::from).collect();
    let request = &Request { disabled, ..request.clone() };
    let mut f = kernel.clone();
    let [wrt, of] = arguments::resolve(&mut f, request)?;
    let size_check = group_size::fix(&mut f, request)?;
    drop_printing(&mut f);
    kerngrad_opt::simplify(&mut f);
    let mut interface = Interface::of(&f, request);
    let mut unwanted = f.param_values().to_vec();
    unwanted.retain(|&param| !request.keep_primal && outlives(&f, param));
    let ports = Ports::add(&mut f, &mut interface, request, &wrt, &of);
    let mut program = Program::new(&f, request, kernel.params.len());

    let activity = prepare(&mut f, &wrt, &of)?;
    declared::check(&f, &[&wrt[..], &of].concat(), &activity)?;
    if let Some(refusal) =
        order_dependence(&f, &activity, &of).filter(|_| direction == Direction::Reverse)
    {
        return Err(refusal);
    }
    let mut wiring = connect(&mut f, &mut interface, &activity, &ports, request)?;
    let held = hold_in_memory(&mut f, &wrt, &mut wiring)?;
    let inputs = inputs(&f, kernel.params.len(), &held, &wiring)?;
    let sweeps = engine(&Task { function: &f, direction, inputs: inputs.clone() })?;

    let sizes = interface.add_local_sizes(&mut f);
    let body = f.body;
    f[body].insts.clear();
    let b = &mut Builder::new(&mut f, body);
    let shadows: Vec<Value> = inputs.iter().filter_map(|&(it, _)| wiring.shadows.get(it)).collect();
    let with_shadow = |&(input, _): &(Value, bool)| [Some(input), wiring.shadows.get(input)];
    call(b, sweeps, &Vec::from_iter(inputs.iter().flat_map(with_shadow).flatten()));
    contention::make_safe(&mut f, &shadows, direction)?;
    // These come only now, since a struct is cleared as integers, which `make_safe` drops.
    insert(&mut f, body, 0, kernel.location, |b| {
        clear_all(b, &wiring.temporary, &sizes);
        fill_held(b, &held, &ports, &wiring);
    });
    if direction == Direction::Reverse {
        sum_by_value(&mut Builder::new(&mut f, body), &held, &ports, &wiring);
    }
    kerngrad_opt::simplify(&mut f);
    arguments::check_writes(&f)?;
    drop_unwanted_work(&mut f, |root| unwanted.contains(&root));
    interface.protect(&mut f, &unwanted);

    let steps = program.launch(&f, direction.name(), &wiring.temporary, &mut interface, None);
    let steps = size_check.into_iter().chain(program.with_sums(&f, &wiring.sums, steps)).collect();
    let (kernel, bindings) = (kernel.name.clone(), interface.bindings);
    let plan = Plan { version: FORMAT_VERSION, kernel, bindings, steps, resume: Vec::new() };
    let derivative = program.finish(plan)?;
    derivative.kernels.iter().try_for_each(verify).map(|()| derivative)
}

fn direction(kernel: &Function, request: &Request) -> Result<Direction, Diagnostic> {
    let is_plain = request.width.is_none() && request.order.is_none() && !request.deterministic;
    match request.mode {
        Mode::Forward if is_plain => Ok(Direction::Forward),
        Mode::Reverse if is_plain => Ok(Direction::Reverse),
        _ => {
            let message = "this engine gives only plain forward and reverse mode";
            Err(Diagnostic::new(kernel.location, message)
                .with_help("use kerngrad's own for other modes, widths, orders and determinism"))
        }
    }
}

/// Moves the floats of `wrt` that are passed by value into variables with shadows, so that every
/// active input is memory. Returns the pairs `(parameter, variable)`.
fn hold_in_memory(
    f: &mut Function,
    wrt: &[Value],
    wiring: &mut Wiring,
) -> Result<Vec<(Value, Value)>, Diagnostic> {
    let mut held = Vec::new();
    for &param in wrt {
        let (ty, body) = (f.ty(param), f.body);
        if ty.is_float() {
            let name = name_or(f, param, "value");
            let variable = f.add_variable(&name, Space::Private, Variable::new(Layout::of(ty)));
            let loaded = insert(f, body, 0, f.location, |b| b.load(variable, ty));
            f.replace_uses(body, |value| if value == param { loaded } else { value });
            wiring.temporary.push(wiring.shadows.add_variable(f, variable)?);
            held.push((param, variable));
        }
    }
    Ok(held)
}

fn fill_held(b: &mut Builder, held: &[(Value, Value)], ports: &Ports, wiring: &Wiring) {
    for &(param, variable) in held {
        b.store(variable, param);
        let seed = ports.seeds.iter().find(|(primal, _)| *primal == param);
        if let Some((&(_, seed), shadow)) = seed.zip(wiring.shadows.get(variable)) {
            b.store(shadow, seed);
        }
    }
}

/// The engine makes the shadows of the body's own private variables itself.
fn inputs(
    f: &Function,
    arguments: usize,
    held: &[(Value, Value)],
    wiring: &Wiring,
) -> Result<Vec<(Value, bool)>, Diagnostic> {
    let shared = f.variables().into_iter().filter(|&it| f.ty(it).space() != Some(Space::Private));
    let all = f.param_values()[..arguments].iter().copied().chain(shared);
    let all = all.chain(held.iter().map(|&(_, variable)| variable));
    let describe = |input| match wiring.shadows.get(input) {
        Some(_) if widening(f, input) != 1 => Err(Diagnostic::new(
            first_use(f, input),
            "this engine takes no derivatives of `half` memory",
        )
        .with_help("use `float`, or kerngrad's own engine")),
        shadow => Ok((input, shadow.is_some())),
    };
    all.map(describe).collect()
}

/// Inlines the engine's function, giving constant memory its own address space back.
fn call(b: &mut Builder, mut sweeps: Function, args: &[Value]) {
    let mut args = args.to_vec();
    for index in 0..args.len() {
        let (param, arg) = (sweeps.param_values()[index], args[index]);
        if sweeps.ty(param) != b.ty(arg) {
            let twin = sweeps.add_param(sweeps.params[index].clone(), b.ty(arg));
            redirect(&mut sweeps, param, twin);
            args.push(arg);
            args[index] = b.f.undefined(sweeps.ty(param));
        }
    }
    kerngrad_opt::inline(b, &sweeps, &args);
}

/// Every work-item adds the shadows of its by-value arguments to their results.
fn sum_by_value(b: &mut Builder, held: &[(Value, Value)], ports: &Ports, wiring: &Wiring) {
    for &(primal, result) in &ports.results {
        let memory = held.iter().find(|(param, _)| *param == primal).map_or(primal, |it| it.1);
        let shadow =
            wiring.shadows.get(memory).filter(|&it| b.ty(it).space() == Some(Space::Private));
        let Some((shadow, layout)) = shadow.zip(b.f.root_layout(memory).cloned()) else { continue };
        let places = float_places(b, shadow, &layout).into_iter();
        for ((from, ty), (to, _)) in places.zip(float_places(b, result, &layout)) {
            let term = b.load(from, ty);
            b.effect(Op::Accumulate(Access::aligned(ty.align()), Contention::Shared), &[to, term]);
        }
    }
}
