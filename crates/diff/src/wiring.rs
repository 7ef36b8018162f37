//! Connects a kernel's shadows to the caller's seeds and results.
//!
//! In either mode the shadow of a buffer starts as its seed, or as zero, and ends as its result.

use kerngrad_ir::*;
use kerngrad_plan::Role;

use crate::accumulate::Initial;
use crate::interface::{Interface, add_buffer, param_name};
use crate::memory::written_roots;
use crate::prepare::Activity;
use crate::shadow::{Shadows, shadow_layout};
use crate::{Mode, Request};

/// The seeds and results of a kernel, by the primal parameter that they belong to.
pub(crate) struct Ports {
    pub seeds: Vec<(Value, Value)>,
    pub results: Vec<(Value, Value)>,
}

impl Ports {
    pub fn add(
        f: &mut Function,
        interface: &mut Interface,
        request: &Request,
        wrt: &[Value],
        of: &[Value],
    ) -> Self {
        let mode = request.mode;
        let (seeded, answered) = if mode == Mode::Forward { (wrt, of) } else { (of, wrt) };
        let mut seeded = seeded.to_vec();
        seeded.retain(|&primal| !request.is_in_place(f, primal));
        let mut add = |primal: Value, role: Role| {
            let prefix = match role {
                Role::Seed if mode == Mode::Hvp => "cotangent",
                Role::Seed if answered.contains(&primal) => "seed",
                _ => "d",
            };
            let name = format!("{prefix}_{}", param_name(f, primal));
            (primal, interface.add_derivative(f, primal, role, &name))
        };
        let seeds = seeded.iter().map(|&primal| add(primal, Role::Seed)).collect();
        let results = answered.iter().map(|&primal| add(primal, Role::Result)).collect();
        Self { seeds, results }
    }
}

fn port(ports: &[(Value, Value)], primal: Value) -> Option<Value> {
    ports.iter().find(|(other, _)| *other == primal).map(|(_, port)| *port)
}

#[derive(Default)]
pub(crate) struct Wiring {
    pub shadows: Shadows,
    /// Private and local shadows that start undefined.
    pub temporary: Vec<Value>,
    /// Pairs `(shadow, result)`: the first is added to the second after the launch.
    pub sums: Vec<(Value, Value)>,
}

pub(crate) fn connect(
    f: &mut Function,
    interface: &mut Interface,
    activity: &Activity,
    ports: &Ports,
    request: &Request,
) -> Result<Wiring, Diagnostic> {
    let mut wiring = Wiring::default();
    let mut roots = wiring.shadows.missing(f, activity);
    roots.extend(ports.results.iter().map(|(primal, _)| *primal));
    roots.sort_unstable();
    roots.dedup();
    let written = written_roots(f);
    for root in roots {
        let (seed, result) = (port(&ports.seeds, root), port(&ports.results, root));
        let is_param = f.param_index(root).is_some();
        match f.ty(root).space() {
            Some(Space::Global | Space::Constant) if is_param => {
                let buffer =
                    BufferShadow { root, seed, result, is_written: written.contains(&root) };
                buffer.connect(f, interface, request, &mut wiring);
                continue;
            }
            Some(Space::Local) if is_param => {
                let name = format!("d_{}", param_name(f, root));
                let bytes = interface.shadow_bytes(f, root);
                let shadow = interface.add_local(f, &name, shadow_layout(f, root), bytes);
                wiring.shadows.insert(f, root, shadow);
                wiring.temporary.push(shadow);
            }
            Some(_) => match seed {
                Some(seed) => wiring.shadows.insert(f, root, seed),
                None => {
                    let shadow = wiring.shadows.add_variable(f, root)?;
                    wiring.temporary.push(shadow);
                }
            },
            None => {}
        }
        if let Some(result) = result {
            let is_given = request.accumulate || request.is_in_place(f, root);
            let initial = if is_given { Initial::Given } else { Initial::Zero };
            interface.prepare(f, result, initial, None);
        }
    }
    Ok(wiring)
}

struct BufferShadow {
    root: Value,
    seed: Option<Value>,
    result: Option<Value>,
    is_written: bool,
}

impl BufferShadow {
    fn connect(
        self,
        f: &mut Function,
        interface: &mut Interface,
        request: &Request,
        wiring: &mut Wiring,
    ) {
        let Self { root, seed, result, is_written } = self;
        let is_forward = request.mode == Mode::Forward;
        let initial = seed.map_or(Initial::Zero, |seed| Initial::CopyOf(param_name(f, seed)));
        let only_adds = !is_forward && !is_written && seed.is_none();
        let shadow = match (seed, result) {
            (_, Some(result)) if request.is_in_place(f, root) => {
                interface.prepare(f, result, Initial::Given, None);
                result
            }
            (Some(seed), None) if is_forward && !is_written => seed,
            (_, Some(result)) if !request.accumulate || only_adds => {
                let initial = if request.accumulate { Initial::Given } else { initial };
                interface.prepare(f, result, initial, None);
                result
            }
            _ => {
                let name = format!("{}_shadow", param_name(f, root));
                let shadow = add_buffer(f, &name, Space::Global, shadow_layout(f, root), false);
                let bytes = interface.shadow_bytes(f, root);
                match result {
                    // What is read after the launch must be written in full, so it is no scratch.
                    Some(result) => {
                        wiring.sums.push((shadow, result));
                        interface.prepare(f, shadow, initial, None);
                    }
                    None => interface.prepare(f, shadow, initial, Some(bytes)),
                }
                shadow
            }
        };
        wiring.shadows.insert(f, root, shadow);
    }
}
