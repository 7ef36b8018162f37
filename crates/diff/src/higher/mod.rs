//! Derivatives of derivatives.
//!
//! A kernel with its tangents is a kernel again. So each order but the last is a forward sweep that
//! [lifts](lift) the kernel, and the last is an ordinary one over the result, with all its history,
//! guards and passes. A forward sweep gives the next derivative along the same direction. A reverse
//! sweep gives the gradient of ⟨seed, J v⟩, which is H v by the inputs and Jᵀ seed by v.

mod reach;
pub(crate) mod singular;

use kerngrad_ir::{Diagnostic, Direction, Function, Space, Value};
use kerngrad_plan::Role;

use crate::accumulate::Initial;
use crate::interface::{Interface, param_name};
use crate::prepare::{Activity, prepare_again};
use crate::shadow::Shadows;
use crate::unwanted::drop_unwanted_work;
use crate::wiring::{Ports, connect};
use crate::{Mode, Request, forward};

/// The most instructions that a derivative above the second may be expected to have.
const LARGEST: f64 = 200_000.0;

/// The direction of the lifting sweeps, and the results that belong to it.
pub(crate) struct Directions(Ports);

impl Directions {
    /// Adds to the signature what `ports` lack. In forward mode the seeds are the direction,
    /// unless the derivative is mixed.
    pub fn add(
        f: &mut Function,
        interface: &mut Interface,
        request: &Request,
        ports: &Ports,
    ) -> Self {
        let inputs = match request.mode {
            Mode::Hvp => &ports.results,
            _ if request.mixed => &ports.seeds,
            _ => return Self(Ports { seeds: ports.seeds.clone(), results: Vec::new() }),
        };
        let mut add = |role, prefix| {
            let port = |&(input, _): &(Value, Value)| {
                let name = format!("{prefix}_{}", param_name(f, input));
                (input, interface.add_derivative(f, input, role, &name))
            };
            inputs.iter().map(port).collect()
        };
        let seeds = add(Role::Tangent, "tangent");
        let results = if request.gradient { add(Role::Gradient, "gradient") } else { Vec::new() };
        Self(Ports { seeds, results })
    }

    /// What vector mode repeats. All the products of a Hessian share one cotangent and one gradient.
    pub fn ports_with_lanes(&self, ports: &Ports) -> Vec<Value> {
        self.0.seeds.iter().chain(&ports.results).map(|&(_, port)| port).collect()
    }
}

/// What the last sweep differentiates.
pub(crate) struct Goal {
    pub wrt: Vec<Value>,
    pub of: Vec<Value>,
    pub ports: Ports,
    pub activity: Activity,
    /// The buffers whose final contents nobody wants.
    pub unwanted: Vec<Value>,
    /// The tangents in local memory, which may be spilled as shadows are.
    pub tiles: Vec<Value>,
}

/// Runs all the sweeps of the request but the last, for which it leaves `goal`.
pub(crate) fn lift(
    f: &mut Function,
    interface: &mut Interface,
    request: &Request,
    directions: &Directions,
    goal: &mut Goal,
) -> Result<(), Diagnostic> {
    let order = if request.mode == Mode::Hvp { 2 } else { request.order.unwrap_or(1) };
    for done in 0..order.saturating_sub(1) {
        check_growth(f, done, order)?;
        let shadows = sweep(f, interface, &directions.0.seeds, goal)?;
        goal.aim_at_tangents(f, interface, request, &shadows);
        goal.add_gradients(&directions.0, &shadows);
        drop_unwanted_work(f, |root| goal.unwanted.contains(&root) && !goal.of.contains(&root));
        kerngrad_opt::simplify(f);
        goal.activity = prepare_again(f, &goal.wrt, &goal.of)?;
    }
    let last = if request.mode == Mode::Forward { Direction::Forward } else { Direction::Reverse };
    singular::before_sweep(f, last, &goal.wrt, &goal.of, &mut goal.activity);
    Ok(())
}

/// Each of the sweeps that remain about doubles the code.
pub(crate) fn check_growth(f: &Function, done: u32, order: u32) -> Result<(), Diagnostic> {
    let room = (LARGEST / f.walk(f.body).len().max(1) as f64).log2() as u32;
    let highest = (done + room).max(2);
    if order <= highest {
        return Ok(());
    }
    let message = format!("the derivative of order {order} would be too large to build");
    let help = format!("the code doubles with each order, so ask for at most order {highest}");
    Err(Diagnostic::new(f.location, message).with_help(help))
}

/// Adds the tangents along `seeds`, in memory that belongs to the plan.
fn sweep(
    f: &mut Function,
    interface: &mut Interface,
    seeds: &[(Value, Value)],
    goal: &mut Goal,
) -> Result<Shadows, Diagnostic> {
    singular::before_sweep(f, Direction::Forward, &goal.wrt, &goal.of, &mut goal.activity);
    f.holds_derivative = true;
    let ports = Ports { seeds: seeds.to_vec(), results: Vec::new() };
    let request = Request { mode: Mode::Forward, ..Request::default() };
    let earlier = f.params.len();
    let wiring = connect(f, interface, &goal.activity, &ports, &request)?;
    let is_in = |root: &Value, space| f.ty(*root).space() == Some(space);
    goal.unwanted.extend(f.param_values()[earlier..].iter().filter(|it| is_in(it, Space::Global)));
    goal.tiles.extend(wiring.temporary.iter().filter(|it| is_in(it, Space::Local)));

    let by_value = Vec::from_iter(seeds.iter().copied().filter(|&(it, _)| f.ty(it).is_float()));
    forward::add_tangents(f, &goal.activity, &wiring.shadows, &by_value);
    forward::clear_struct_shadows(f, &wiring.shadows);
    Ok(wiring.shadows)
}

impl Goal {
    /// The tangents of the outputs become the outputs. One that has none is constant.
    fn aim_at_tangents(
        &mut self,
        f: &Function,
        interface: &mut Interface,
        request: &Request,
        shadows: &Shadows,
    ) {
        let is_forward = request.mode == Mode::Forward;
        let ports = if is_forward { &mut self.ports.results } else { &mut self.ports.seeds };
        ports.retain_mut(|(output, port)| {
            let tangent = shadows.get(*output).inspect(|&tangent| *output = tangent);
            if tangent.is_none() && is_forward && !request.accumulate {
                interface.prepare(f, *port, Initial::Zero, None);
            }
            tangent.is_some()
        });
        self.of = ports.iter().map(|&(output, _)| output).collect();
    }

    /// The gradient is the cotangent of the direction, wherever the kernel keeps that.
    fn add_gradients(&mut self, directions: &Ports, shadows: &Shadows) {
        for (&(input, tangent), &(_, gradient)) in directions.seeds.iter().zip(&directions.results)
        {
            let tangent = shadows.get(input).unwrap_or(tangent);
            self.wrt.push(tangent);
            self.ports.results.push((tangent, gradient));
        }
    }
}
